"""What nodes and layers know about phones."""

from .claims import check_claims
from .clustering import davies_bouldin, davies_bouldin_test, sammon
from .errors import confusions, shared_feature_test, silencing
from .indices import f_ratio, f_ratio_over_time, psi, rare_labels, selective_threshold
from .structure import by_feature, selective_nodes, top_split, upgma, variants, with_profiles
from .tables import (
    davies_bouldin_table,
    f_ratio_table,
    nagamine_labellings,
    own_layers,
    psi_table,
    sparsity_table,
)

__all__ = [
    "by_feature",
    "check_claims",
    "confusions",
    "davies_bouldin",
    "davies_bouldin_table",
    "davies_bouldin_test",
    "f_ratio",
    "f_ratio_over_time",
    "f_ratio_table",
    "nagamine_labellings",
    "own_layers",
    "psi",
    "psi_table",
    "rare_labels",
    "sammon",
    "selective_nodes",
    "selective_threshold",
    "shared_feature_test",
    "silencing",
    "sparsity_table",
    "top_split",
    "upgma",
    "variants",
    "with_profiles",
]
