import numpy as np
import pandas as pd
import xarray as xr

from brainnb import stats


def test_peak_intervals_hold_the_spread_of_height_and_of_latency():
    random, latencies_ms = np.random.default_rng(0), np.arange(0, 201, 5)
    heights, peaks_ms = random.normal(0.3, 0.05, (4000, 1)), random.normal(100, 10, (4000, 1))
    heights[0], peaks_ms[0] = 0.3, 100
    tall = heights * np.exp(-(((latencies_ms - 60) / 40) ** 2))
    late = 0.2 * np.exp(-(((latencies_ms - peaks_ms) / 40) ** 2))
    coords = {"layer": ["tall", "late", "dead"], "latency_ms": latencies_ms}
    draws = xr.DataArray([tall, late, np.nan * late], coords, ("layer", "draw", "latency_ms"))
    table = stats.peak_intervals(draws[:, 0], draws)
    assert table.index.tolist() == ["tall", "late"]
    np.testing.assert_allclose(table.loc["tall"], [0.3, 0.202, 0.398, 60, 60, 60], atol=0.005)
    np.testing.assert_allclose(table.loc["late"][3:], [100, 80, 120])


def test_an_interval_over_people_is_students():
    found = stats.mean_intervals(pd.DataFrame({"a": [1.0, 2, 3], "b": [0.0, 0, 3]}))
    reach = 4.3027 * np.array([3**-0.5, 1])
    np.testing.assert_allclose(found, np.c_[[2, 1], [2, 1] - reach, [2, 1] + reach], atol=1e-3)
