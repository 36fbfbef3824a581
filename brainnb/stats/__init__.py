"""TFCE, sign flips, summaries of maps, and bootstrap intervals."""

from .group import group_test, layer_contrasts
from .intervals import paired_bootstrap, peak_intervals
from .summaries import best_layer, cluster_extent, cluster_table, layer_table, propose_bottleneck

__all__ = [
    "best_layer",
    "cluster_extent",
    "cluster_table",
    "group_test",
    "layer_contrasts",
    "layer_table",
    "paired_bootstrap",
    "peak_intervals",
    "propose_bottleneck",
]
