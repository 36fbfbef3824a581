import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.metrics import davies_bouldin_score

from brainnb import phones, selectivity


def unbalanced(seed, sizes=(10, 25, 60, 14)):
    random = np.random.default_rng(seed)
    codes = random.permutation(np.repeat(range(len(sizes)), sizes))
    values = (
        random.normal(size=(len(sizes), 7))[codes]
        + random.normal(size=(len(codes), 7)) * (1 + codes[:, None]) / 2
    )
    return values, np.array(list("bdgkp"))[codes]


@given(st.integers(0, 999), st.booleans())
def test_indices_equal_scipy_and_scikit_learn(seed, two_sided):
    values, labels = unbalanced(seed)
    groups = [values[labels == name] for name in "bdgk"]
    side = "two-sided" if two_sided else "greater"
    expected = [
        sum(
            stats.ttest_ind(a, b, equal_var=False, alternative=side).pvalue < 0.01 / 3
            for b in groups
        )
        for a in groups
    ]
    turned = xr.DataArray(values.T, dims=("node", "instance"))
    np.testing.assert_array_equal(selectivity.psi(turned, labels, two_sided=two_sided), expected)
    np.testing.assert_allclose(
        selectivity.f_ratio(values, labels), stats.f_oneway(*groups).statistic
    )
    assert selectivity.davies_bouldin(values, labels) == pytest.approx(
        davies_bouldin_score(values, labels)
    )


def test_dead_nodes_and_layers_are_nan_and_rare_phones_are_reported():
    values, labels = unbalanced(0, (10, 25, 60, 14, 3))
    values[:, 2] = 0.1
    with pytest.warns(UserWarning, match="under 10 instances: p"):
        table = selectivity.psi(values, labels)
    assert list(table.index) == list("bdgk") and table.attrs["left_out"] == ["p"]
    assert (
        table.isna().all().tolist()
        == np.isnan(selectivity.f_ratio(values, labels)).tolist()
        == [n == 2 for n in range(7)]
    )
    assert np.isnan(selectivity.davies_bouldin_test(np.full_like(values, 0.1), labels)).all()


def test_shuffles_find_real_clusters_and_hold_their_rate():
    assert selectivity.davies_bouldin_test(*unbalanced(0), 199)[1] == 1 / 200
    labels = unbalanced(0)[1]
    noise = np.random.default_rng(0).normal(size=(200, len(labels), 5))
    p = [
        selectivity.davies_bouldin_test(values, labels, 39, seed)[1]
        for seed, values in enumerate(noise)
    ]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_the_f_table_equals_the_plain_ratio_inside_its_interval():
    values, labels = unbalanced(1)
    layers = {"untrained/L2": xr.Dataset({"peak": (("instance", "node"), values)})}
    labellings = {
        "phone": np.where(labels == "b", "", labels),
        "one class": np.full(len(labels), "f"),
    }
    table = selectivity.f_ratio_table(layers, labellings, pd.Series(np.arange(len(labels)) % 6))
    expected = selectivity.f_ratio(values[labels != "b"], labels[labels != "b"]).mean()
    assert table.f_ratio[0] == pytest.approx(expected) and table.low[0] < expected < table.high[0]
    assert table.role[0] == "untrained" and np.isnan(table.f_ratio[1])


def test_sammon_recovers_distances_that_fit_on_a_page():
    angles = np.array([0, 0.5, 1.1])[:, None]  # three points always do, if they make a triangle
    means = np.cos(angles * 2 + np.arange(12) * np.pi / 6) + 2 * np.eye(3, 12)
    points = selectivity.sammon(means, list("abc"))
    np.testing.assert_allclose(pdist(points), pdist(means, "correlation"), atol=1e-3)


@pytest.fixture(scope="module")
def feature_layer():
    """Six noisy nodes for each phonetic feature."""
    random, features = np.random.default_rng(0), phones.features()
    labels = np.repeat(features.index.to_numpy(str), 30)
    centres = np.repeat(features.to_numpy(float), 6, axis=1)
    values = np.repeat(centres, 30, axis=0) + random.normal(0, 0.8, (len(labels), centres.shape[1]))

    def readout(rows):
        return features.index.to_numpy(str)[
            (rows @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        ]

    return values, labels, selectivity.psi(values, labels), readout


def test_errors_and_silencing_follow_planted_features(feature_layer):
    values, labels, psi, readout = feature_layer
    assert (
        selectivity.shared_feature_test(selectivity.confusions(labels, readout(values)), 199)["p"]
        == 1 / 200
    )
    at_random = selectivity.confusions(labels, np.random.default_rng(0).permutation(labels))
    assert selectivity.shared_feature_test(at_random, 199)["p"] > 0.05
    damage = selectivity.silencing(readout, values, labels, psi, share=0.05).set_index("feature")
    assert damage.p["stop"] == 1 / 40 and (damage.loss_selective > damage.loss_random).all()


def test_the_top_split_follows_the_planted_scheme():
    table, random = phones.table(), np.random.default_rng(0)
    sonorant = (table.sonority == "sonorant").to_numpy()[:, None]
    trees = selectivity.upgma(
        pd.DataFrame(
            20 * (sonorant ^ (np.arange(40) < 15)) + random.integers(5, size=(39, 40)), table.index
        )
    )
    assert (
        selectivity.top_split(trees, "sonority") == 1 > 0.9 > selectivity.top_split(trees, "kind")
    )


def test_variants_recover_planted_subgroups():
    sizes, random = [50, 30, 20, 40], np.random.default_rng(0)
    values = np.repeat([[9, 5, 5], [5, 9, 5], [5, 5, 9], [0, 0, 0]], sizes, axis=0) + random.normal(
        0, 0.2, (140, 3)
    )
    labels = pd.Series(["t"] * 100 + ["s"] * 40)
    found = selectivity.variants(values, labels, selectivity.psi(values, labels))
    assert list(found[:100]) == list(np.repeat(["t/1", "t/2", "t/3"], sizes[:3]))
