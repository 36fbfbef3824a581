"""Encoding models: predicting each site from a layer's recent frames."""

from .ceilings import noise_ceiling
from .fitting import fit
from .scores import held_out_scores
from .significance import best_on_others, intervals, is_group, map_test, region_scores

__all__ = [
    "best_on_others",
    "fit",
    "held_out_scores",
    "intervals",
    "is_group",
    "map_test",
    "noise_ceiling",
    "region_scores",
]
