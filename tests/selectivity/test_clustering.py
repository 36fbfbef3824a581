import numpy as np
from planted_classes import unbalanced
from scipy import stats
from scipy.spatial.distance import pdist

from brainnb import selectivity
from brainnb.selectivity.clustering import davies_bouldin_test


def test_shuffles_find_real_clusters_and_hold_their_rate():
    assert davies_bouldin_test(*unbalanced(0), 199)[1] == 1 / 200
    labels = unbalanced(0)[1]
    noise = np.random.default_rng(0).normal(size=(200, len(labels), 5))
    p = [davies_bouldin_test(values, labels, 39, seed)[1] for seed, values in enumerate(noise)]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_sammon_recovers_distances_that_fit_on_a_page():
    angles = np.array([0, 0.5, 1.1])[:, None]  # three points always do, if they make a triangle
    means = np.cos(angles * 2 + np.arange(12) * np.pi / 6) + 2 * np.eye(3, 12)
    points = selectivity.sammon(means, list("abc"))
    np.testing.assert_allclose(pdist(points), pdist(means, "correlation"), atol=1e-3)
