"""Figures. Each function draws what it is given and returns a Matplotlib figure."""

from .canvas import lines, matrix, use_style
from .checks import cleaning_check, cleaning_steps
from .contest import standings
from .electrodes import electrodes_beside_layer
from .encoding import lag_scores, layer_scores, response_functions, score_maps
from .fits import cluster_extent, latency_by_depth, onset_check, rdms, region_fit
from .maps import best_layer_map, layer_maps, peak_maps, site_map
from .networks import (
    decision_tree,
    depth_comparison,
    differences,
    learning_curves,
)
from .nodes import (
    by_layer,
    onset_responses,
    psi_matrix,
    sammon_maps,
    silencing,
    variants,
)
from .sound import band_modulations, features, frame_input, gammatone_bank, mel_bank

__all__ = [
    "band_modulations",
    "best_layer_map",
    "by_layer",
    "cleaning_check",
    "cleaning_steps",
    "cluster_extent",
    "decision_tree",
    "depth_comparison",
    "differences",
    "electrodes_beside_layer",
    "features",
    "frame_input",
    "gammatone_bank",
    "lag_scores",
    "latency_by_depth",
    "layer_maps",
    "layer_scores",
    "learning_curves",
    "lines",
    "matrix",
    "mel_bank",
    "onset_check",
    "onset_responses",
    "peak_maps",
    "psi_matrix",
    "rdms",
    "region_fit",
    "response_functions",
    "sammon_maps",
    "score_maps",
    "silencing",
    "site_map",
    "standings",
    "use_style",
    "variants",
]
