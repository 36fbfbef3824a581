import numpy as np
import pandas as pd
import pytest
import xarray as xr
from planted_classes import unbalanced

from brainnb import selectivity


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
