import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from planted_classes import unbalanced
from scipy import stats
from sklearn.metrics import davies_bouldin_score

from brainnb import selectivity
from brainnb.selectivity.clustering import davies_bouldin_test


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
    assert np.isnan(davies_bouldin_test(np.full_like(values, 0.1), labels)).all()
