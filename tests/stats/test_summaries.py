import numpy as np
import pytest
from oracle import line_patches, smooth_maps

from brainnb import stats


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


@pytest.mark.parametrize("drop", [True, False])
@pytest.mark.parametrize("absent", [["layer"], ["latency_ms"], ["layer", "latency_ms"]])
def test_a_test_without_layers_or_latencies_has_its_tables(absent, drop):
    rho, neighbours = smooth_maps(np.random.default_rng(0)) / 10, line_patches(12, 1)
    rho[:, :, 4:7] += np.array([[0.5], [1], [0.5]])
    test = stats.group_test(rho.isel(dict.fromkeys(absent, 0), drop=drop), neighbours)
    best = stats.cluster_table(test, neighbours).iloc[0]
    assert (best.peak_site, best.extent_sites) == (5, 3)
    assert best.layer == ("" if drop and "layer" in absent else "A")
    table = stats.layer_table(test, stats.cluster_extent(test, neighbours))
    assert table.largest_extent.tolist() == [3] and stats.map_peak(test)["peak_site"] == "5"
    assert stats.cluster_extent(test, line_patches(12, 0)).max() == 3  # no site has a neighbour


def test_the_peaks_latency_and_p_belong_to_one_point():
    rho = smooth_maps(np.random.default_rng(1)) / 100
    rho[:, 0, 2, 6] += 0.1  # small and steady
    rho[:, 0, 9, 1] += np.resize([3, -1], 10)  # large and erratic
    test = stats.group_test(rho, line_patches(12, 1))
    peak = stats.map_peak(test)
    assert (peak["peak_site"], peak["peak_latency_ms"]) == ("9", 10)
    assert peak["peak_p"] == test.p_corrected[0, 9, 1] > 0.05 > test.p_corrected.min()
