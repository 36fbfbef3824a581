import mne
import numpy as np
import pytest
import scipy.stats
from oracle import line_patches, smooth_maps
from scipy import sparse

from brainnb import stats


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
