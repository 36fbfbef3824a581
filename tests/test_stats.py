import mne
import numpy as np
import pytest
import scipy.stats
import xarray as xr
from oracle import line_patches
from scipy import ndimage, sparse

from brainnb import stats


def smooth_maps(random, n_people=10, n_layers=1):
    noise = ndimage.gaussian_filter(random.normal(size=(n_people, n_layers, 12, 8)), (0, 0, 1, 1))
    coords = {"layer": list("ABC")[:n_layers], "site": range(12), "latency_ms": range(0, 80, 10)}
    return xr.DataArray(noise, coords, ("subject", *coords))


def test_t_and_tfce_agree_with_scipy_and_mne():
    rho = smooth_maps(np.random.default_rng(0))[:, 0] + 0.1
    ours = stats.group_test(rho, line_patches(12, 1), n_permutations=1024)
    np.testing.assert_allclose(ours.t, scipy.stats.ttest_1samp(rho, 0).statistic)
    graph = mne.stats.combine_adjacency(sparse.coo_array(line_patches(12, 1)), 8)
    options = {"n_permutations": 200, "tail": 1, "adjacency": graph, "rng": 0, "verbose": "error"}
    theirs, _, p, _ = mne.stats.permutation_cluster_1samp_test(
        rho.values, {"start": 0, "step": 0.03}, **options
    )
    np.testing.assert_allclose(ours.tfce, theirs, atol=0.02 * theirs.max())
    np.testing.assert_allclose(ours.p.values.ravel(), p, atol=0.1)


def test_null_studies_reject_about_one_time_in_twenty():
    random, sides = np.random.default_rng(1), ("site", ["lh"] * 6 + ["rh"] * 6)
    tests = [
        stats.group_test(
            smooth_maps(random, n_layers=2).assign_coords(hemisphere=sides),
            line_patches(12, 1),
            n_permutations=200,
            seed=seed,
        )
        for seed in range(400)
    ]
    one_map = np.mean([test.p[0, :6].min() < 0.05 for test in tests])
    all_maps = np.mean([test.p_corrected.min() < 0.05 for test in tests])
    print(f"one map {one_map:.3f}, corrected across four {all_maps:.3f}")
    assert 0.02 <= one_map <= 0.08 and 0.02 <= all_maps <= 0.08
    assert np.mean([test.p.min() < 0.05 for test in tests]) > 0.1


def test_few_people_get_every_flip_and_nan_stays_local():
    rho = abs(smooth_maps(np.random.default_rng(2), 5)) + 1
    rho[0, 0, 3], rho[:, 0, 7] = np.nan, 0.5
    with pytest.warns(UserWarning, match="16 of 96"):
        test = stats.group_test(rho, line_patches(12, 1))
    assert test.n_permutations == 32 and test.p.min() == 1 / 32
    assert test.p.isnull().all("latency_ms").values.nonzero()[1].tolist() == [3, 7]


def test_tables_and_contrasts_describe_a_planted_effect():
    rho, neighbours = smooth_maps(np.random.default_rng(3), 14, 3) / 10, line_patches(12, 1)
    bump = np.outer(
        np.isin(range(12), [4, 5, 6]) * np.hanning(11)[[*range(11), 0]],
        [0, 0, 0.5, 1, 0.5, 0, 0, 0],
    )
    rho += np.multiply.outer([0.5, 1, 0], bump)
    test = stats.group_test(rho, neighbours)
    best = stats.cluster_table(test, neighbours).query("layer == 'B'").iloc[0]
    assert (best.peak_site, best.latency_ms, best.extent_sites, best.first_ms) == (5, 30, 3, 20)
    extent = stats.cluster_extent(test, neighbours)
    assert stats.layer_table(test, extent).half_height_width_ms[1] == pytest.approx(20, abs=1)
    assert stats.propose_bottleneck(test, extent, ("A", "B", "C")).index[0] == "C"
    assert stats.best_layer(test)[5] == 1
    contrasts = stats.group_test(stats.layer_contrasts(rho), neighbours)
    assert set(stats.cluster_table(contrasts, neighbours).layer) == {"B > A", "B > C"}


def test_paired_bootstrap_agrees_with_scipy():
    random = np.random.default_rng(4)
    n_words = random.integers(5, 30, 300)
    base = random.binomial(n_words, 0.3)
    errors = base + random.integers(-1, 3, 300)
    theirs = scipy.stats.bootstrap(
        (errors - base, n_words),
        lambda a, n: a.sum() / n.sum(),
        paired=True,
        method="percentile",
        rng=0,
    )
    np.testing.assert_allclose(
        stats.paired_bootstrap(errors, base, n_words)[1:], theirs.confidence_interval, atol=1e-3
    )
