import numpy as np
import pandas as pd
import pytest
import xarray as xr

from brainnb import plots


@pytest.mark.parametrize("n_people", [1, 4])
def test_a_region_has_intervals_and_bars_and_its_best_layer_is_no_control(n_people):
    levels = {"L2": 0.1, "L3": 0.2, "untrained L2": 0.05, "untrained L3": 0.07, "envelope": 0.5}
    roles = ["model", "model", "untrained", "untrained", "acoustic"]
    coords = {"layer": list(levels), "role": ("layer", roles), "latency_ms": [0, 10, 20]}
    mean = xr.DataArray(np.outer([*levels.values()], [0, 1, 0.5]), coords, ("layer", "latency_ms"))
    draws = mean + xr.DataArray(np.linspace(-0.1, 0.1, 201), dims="draw")
    ceiling = mean[:2].rename(layer="bound") + (0.3 if n_people > 1 else np.nan)
    figure = plots.region_fit(mean.expand_dims(subject=n_people), draws, mean > 0.15, ceiling, "")
    keys = [[text.get_text() for text in axis.get_legend().texts] for axis in figure.axes]
    assert keys[:2] == [["L2", "L3"], ["L3", "untrained L3", "envelope"]]
    assert [key[-1] for key in keys[2:]] == ["best layer, L3"] * (n_people > 1)
    _, no_bars, band, bars = figure.axes[0].collections
    assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(0.295)
    assert not no_bars.get_paths() and [*bars.get_paths()[0].get_extents().intervalx] == [5, 15]


def test_the_line_of_latencies_takes_each_layers_higher_peak():
    peaks = pd.DataFrame(
        {
            "hemisphere": ["lh", "lh", "rh", "rh"],
            "layer": ["L2", "FBK"] * 2,
            "peak_rho": [0.3, 0.1, 0.2, 0.2],
            "latency_ms": [10, 20, 30, 40],
            "peak_p": [0.001, 0.5, 0.001, 0.001],
        }
    )
    (line,) = plots.latency_by_depth(peaks, 0.01).axes[0].lines
    assert line.get_xydata().tolist() == [[0, 10], [1, 40]]
