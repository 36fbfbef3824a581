import numpy as np
import pytest
import rsatoolbox
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from oracle import line_patches, random_layers, random_responses
from scipy.stats import rankdata, spearmanr

from brainnb import rsa
from brainnb.rsa._engine import sources
from brainnb.rsa._engine.pooling import pooled_fits
from brainnb.rsa._engine.ranking import unit_ranks

LATENCIES_MS = [-10, 0, 15, 30]


def test_noise_ceilings_equal_rsatoolbox():
    random = np.random.default_rng(4)
    shared = random_responses(random, 12)
    people = {f"p{n}": shared + random_responses(random, 12) for n in range(5)}
    models = rsa.model_rdms(random_layers(random, 12))
    rdms = rsa.study_rdms(people, line_patches(9), np.array([0.0, 10]), models)
    theirs = [
        rsatoolbox.inference.boot_noise_ceiling(
            rsatoolbox.rdm.RDMs(rdms.values[:, 3, t]), "spearman"
        )
        for t in (0, 1)
    ]
    ours = rsa.noise_ceiling(rdms, models, latencies_ms=[0])
    np.testing.assert_allclose(ours[:, 3, 0], np.mean(theirs, axis=0), atol=1e-6)
    np.testing.assert_allclose(
        rsa.searchlight_ceiling(people, models, line_patches(9), latencies_ms=[0]), ours
    )


@pytest.mark.parametrize("distance", ["correlation", "euclidean", "crossnobis"])
def test_a_map_of_ceilings_uses_the_pairs_that_everyone_has(distance, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 5000)
    random = np.random.default_rng(10)
    shared, models = random_responses(random, 12), rsa.model_rdms(random_layers(random, 12))
    a, b, c = (
        xr.concat([shared + random_responses(random, 12) for _ in "12"], "repetition")
        for _ in "abc"
    )
    people = {"a": a.isel(stimulus=slice(None, 0, -1)), "b": b.where(b.stimulus != "w05")}
    people["c"] = c.where(c.site != 8)
    patches, search = line_patches(9, 1), {"latencies_ms": LATENCIES_MS}
    starts_ms = rsa.window_starts_ms(models, LATENCIES_MS)
    rdms = rsa.study_rdms(people, patches, starts_ms, models, distance=distance)
    expected = rsa.noise_ceiling(rdms, models, **search)
    assert list(np.flatnonzero(expected.isnull().any(["bound", "latency_ms"]))) == [7, 8]
    from_responses = rsa.searchlight_ceiling(people, models, patches, distance=distance, **search)
    np.testing.assert_allclose(from_responses, expected, atol=1e-6)
    from_rdms = rsa.searchlight_ceiling(
        {name: rdms.sel(subject=name) for name in people}, models, line_patches(9, 0), **search
    )
    np.testing.assert_allclose(from_rdms, expected, atol=1e-6)


@given(st.integers(2, 9), st.integers(3, 3000), st.sampled_from([3, 40, 10**9]), st.integers(0, 99))
def test_pooled_fits_equal_scipy_with_any_ties(n_people, n_pairs, n_levels, seed):
    values = np.random.default_rng(seed).integers(n_levels, size=(n_people, n_pairs))
    values[:, :2] = -1, n_levels  # so that nobody's RDM is constant
    ranks = rankdata(values, axis=1)
    total = ranks.sum(axis=0)
    expected = [[spearmanr(own, total - own)[0], spearmanr(own, total)[0]] for own in ranks]
    ours = pooled_fits(unit_ranks(values.astype(float)))
    np.testing.assert_allclose(ours, np.mean(expected, axis=0), atol=1e-6)


def test_one_person_has_no_ceiling():
    random = np.random.default_rng(0)
    models = rsa.model_rdms(random_layers(random, 8, [0]))
    rdms = rsa.study_rdms({"ann": random_responses(random, 8)}, line_patches(9), [0], models)
    assert rsa.noise_ceiling(rdms, models, latencies_ms=[0]).isnull().all()
