"""TFCE, sign flips, summaries of maps, and bootstrap intervals."""

from .controls import control_contrasts, region_peak
from .group import group_test, layer_contrasts
from .intervals import paired_bootstrap, peak_intervals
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
    "group_test",
    "layer_contrasts",
    "layer_table",
    "map_peak",
    "paired_bootstrap",
    "peak_intervals",
    "propose_bottleneck",
    "region_peak",
]
