"""What nodes and layers know about phones."""

from .claims import check_claims
from .clustering import davies_bouldin, sammon
from .electrodes import (
    Electrodes,
    electrode_groups,
    electrode_measures,
    electrode_psi,
    electrode_responses,
)
from .errors import confusions, shared_feature_test, silencing
from .indices import choose_phone, f_ratio, f_ratio_over_time, psi, rare_labels
from .likeness import layer_likeness
from .structure import by_feature, selective_nodes, upgma, variants, with_profiles
from .tables import (
    davies_bouldin_table,
    f_ratio_table,
    nagamine_labellings,
    own_layers,
    psi_table,
    sparsity_table,
)

__all__ = [
    "Electrodes",
    "by_feature",
    "check_claims",
    "choose_phone",
    "confusions",
    "davies_bouldin",
    "davies_bouldin_table",
    "electrode_groups",
    "electrode_measures",
    "electrode_psi",
    "electrode_responses",
    "f_ratio",
    "f_ratio_over_time",
    "f_ratio_table",
    "layer_likeness",
    "nagamine_labellings",
    "own_layers",
    "psi",
    "psi_table",
    "rare_labels",
    "sammon",
    "selective_nodes",
    "shared_feature_test",
    "silencing",
    "sparsity_table",
    "upgma",
    "variants",
    "with_profiles",
]
