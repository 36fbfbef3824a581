"""Representational similarity analysis: RDMs, the searchlight, and fits for regions."""

from .brains import brain_rdms
from .ceilings import noise_ceiling, searchlight_ceiling
from .comparison import compare
from .cost import estimate_cost
from .methods import describe_patches, describe_test, headline, map_summary, methods_paragraph
from .pairs import pair_coords
from .rdms import control_rdms, join_models, model_rdms, read_rdms, square, suitable_metric
from .resampling import bootstrap, permute_words
from .search import searchlight
from .significance import map_test
from .study import fit_study, study_rdms, window_starts_ms

__all__ = [
    "bootstrap",
    "brain_rdms",
    "compare",
    "control_rdms",
    "describe_patches",
    "describe_test",
    "estimate_cost",
    "fit_study",
    "headline",
    "join_models",
    "map_summary",
    "map_test",
    "methods_paragraph",
    "model_rdms",
    "noise_ceiling",
    "pair_coords",
    "permute_words",
    "read_rdms",
    "searchlight",
    "searchlight_ceiling",
    "square",
    "study_rdms",
    "suitable_metric",
    "window_starts_ms",
]
