import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from oracle import line_patches, random_layers, random_responses
from scipy.stats import spearmanr

from brainnb import rsa
from brainnb.rsa._engine.crossnobis import defined_distances

CASES = {
    "plain": lambda x: x,
    "tiny float32 on an offset": lambda x: (1e-12 * (x + 100)).astype(np.float32),
    "a flat site": lambda x: x.where(x.site != 3, 0),
    "a site with hardly any noise": lambda x: x.where(x.site != 0, x + 1e6 * x[0]),
    "a gap in one trial": lambda x: x.where((x.site != 8) | (x != x.isel(site=8, time_ms=9).max())),
    "a trial lost at some sites": lambda x: x.where(
        (x.site > 3) | (x.repetition != 1) | (x.stimulus != "w01")
    ),
}


def check(trials, random):
    patches, n_words = line_patches(9), trials.sizes["stimulus"]
    start_ms = float(trials.time_ms[8])
    window = trials.sel(time_ms=slice(start_ms, start_ms + 24.9)).values
    pairs = np.triu_indices(n_words, 1)
    expected = np.array([defined_distances(window, row)[pairs] for row in patches.toarray()])
    found = rsa.brain_rdms(trials, patches, [start_ms], distance="crossnobis")[:, 0]
    sizes = np.nanmax(abs(expected), axis=1, keepdims=True)
    np.testing.assert_allclose(found / sizes, expected / sizes, atol=1e-6)
    models = rsa.model_rdms(random_layers(random, n_words, [0]))
    rho = rsa.searchlight(trials, models, patches, latencies_ms=[start_ms], distance="crossnobis")
    wanted = [spearmanr(own, models[0, 0]).statistic for own in expected]
    np.testing.assert_allclose(rho[0, :, 0], wanted, atol=1e-4)


def repeated(random, n_words, n_repetitions):
    signal = random_responses(random, n_words)
    trials = [signal + random_responses(random, n_words) for _ in range(n_repetitions)]
    return xr.concat(trials, "repetition")


@pytest.mark.parametrize("case", CASES)
def test_the_kernel_equals_the_definition(case):
    random = np.random.default_rng(0)
    check(CASES[case](repeated(random, 21, 3)), random)


@given(st.integers(4, 40), st.integers(2, 5), st.floats(0, 1), st.integers(0, 99))
def test_any_words_may_lack_repetitions(n_words, n_repetitions, share, seed):
    random = np.random.default_rng(seed)
    trials = repeated(random, n_words, n_repetitions)
    for word in range(n_words):
        lost = random.permutation(n_repetitions)[2:]
        trials[lost[random.random(len(lost)) < share], word] = np.nan
    check(trials, random)
