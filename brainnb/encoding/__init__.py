"""Encoding models: predicting each site from a layer's recent frames."""

from .ceilings import noise_ceiling
from .fitting import fit
from .inputs import join_features, lower_rate
from .reports import headline, methods_paragraph
from .scores import held_out_scores
from .significance import best_against, best_on_others, intervals, is_group, map_test, region_scores

__all__ = [
    "best_against",
    "best_on_others",
    "fit",
    "headline",
    "held_out_scores",
    "intervals",
    "is_group",
    "join_features",
    "lower_rate",
    "map_test",
    "methods_paragraph",
    "noise_ceiling",
    "region_scores",
]
