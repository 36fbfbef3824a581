import numpy as np
import pytest
import xarray as xr
from oracle import random_layers, words
from scipy.spatial.distance import pdist

from brainnb import rsa


def study_with(random, shared, n_people=10, n_words=14):
    pairs = rsa.pair_coords(words(n_words))

    def rdm(*shape):
        return np.apply_along_axis(
            lambda x: pdist(x.reshape(n_words, -1)), -1, random.normal(size=(*shape, 3 * n_words))
        )

    brains = xr.DataArray(
        shared * rdm() + rdm(n_people, 1), {"time_ms": [0]} | pairs, ("subject", "time_ms", "pair")
    )
    return brains, xr.DataArray(rdm(), pairs, "pair")


@pytest.mark.parametrize("shared", [0, 1.5])
def test_word_tests_hold_their_rate_even_if_people_share_structure(shared):
    random, shuffles, draws = np.random.default_rng(9), [], []
    for seed in range(300):
        study, options = study_with(random, shared), {"latencies_ms": [0], "seed": seed}
        shuffles.append(rsa.permute_words(*study, n_permutations=200, **options).p.item() <= 0.05)
        draws.append(rsa.bootstrap(*study, n_draws=200, **options).quantile(0.05).item() > 0)
    print(
        f"shared {shared}: shuffles reject {np.mean(shuffles):.3f}, the bootstrap "
        f"{np.mean(draws):.3f}"
    )
    assert 0.02 <= np.mean(shuffles) <= 0.08
    assert np.mean(draws) <= 0.06


def test_word_tests_find_a_real_effect_despite_missing_words():
    brains, model = study_with(np.random.default_rng(10), 0)
    brains = (brains + model).where((brains.subject > 2) | (brains.stimulus_a != "w00"))
    fit = rsa.compare(brains, model, latencies_ms=[0]).mean().item()
    test = rsa.permute_words(brains, model, latencies_ms=[0], n_permutations=200)
    assert test.p.item() == 1 / 200 and test.rho.item() == pytest.approx(fit, abs=0.02)
    low, high = rsa.bootstrap(brains, model, latencies_ms=[0]).quantile([0.025, 0.975])
    assert 0 < low < fit < high


def test_controls_do_not_change_the_models_p_and_words_that_nobody_heard_are_not_shuffled():
    random = np.random.default_rng(0)
    brains, _ = study_with(random, 0, n_people=1)
    brains = brains.where(brains.stimulus_a != "w00")
    own, control = (rsa.model_rdms(random_layers(random, 14, [0], x)) for x in ("AB", "CDEF"))
    alone = rsa.permute_words(brains, own, latencies_ms=[0])
    joined = rsa.permute_words(brains, rsa.join_models(own, control), latencies_ms=[0])
    np.testing.assert_array_equal(joined.p_corrected[:2], alone.p_corrected)
    assert (alone.p_corrected > alone.p).all()
    np.testing.assert_allclose(alone.rho, rsa.compare(brains, own, latencies_ms=[0])[0], atol=1e-6)
