import numpy as np
import xarray as xr

from brainnb import stats


def test_the_paired_bootstrap_agrees_with_the_delta_method():
    random = np.random.default_rng(4)
    n_words = random.integers(5, 30, 300)
    base, changes = random.binomial(n_words, 0.3), random.integers(-1, 3, 300)
    rate = changes.sum() / n_words.sum()
    reach = 1.96 * np.linalg.norm(changes - rate * n_words) / n_words.sum()
    found = stats.paired_bootstrap(base + changes, base, n_words)
    np.testing.assert_allclose(found, [rate, rate - reach, rate + reach], atol=1e-3)
    np.testing.assert_equal(stats.paired_bootstrap([3], [1], [4]), (0.5, np.nan, np.nan))
    assert stats.paired_bootstrap(base, base, n_words) == (0, 0, 0)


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
