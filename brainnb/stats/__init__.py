"""TFCE, sign flips, summaries of maps, and bootstrap intervals."""

from .controls import control_contrasts, region_peak
from .error_rates import error_difference
from .group import group_test, layer_contrasts
from .intervals import mean_intervals, peak_intervals
from .summaries import (
    best_layer,
    cluster_extent,
    cluster_table,
    layer_table,
    map_peak,
    propose_bottleneck,
)

__all__ = [
    "best_layer",
    "cluster_extent",
    "cluster_table",
    "control_contrasts",
    "error_difference",
    "group_test",
    "layer_contrasts",
    "layer_table",
    "map_peak",
    "mean_intervals",
    "peak_intervals",
    "propose_bottleneck",
    "region_peak",
]
