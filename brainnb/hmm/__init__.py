"""Forced alignment and state tying."""

from .first_pass import align, align_split, unknown_words
from .names import align_names
from .states import Tying, monophone_states
from .tying import tie_states
from .viterbi import realign

__all__ = [
    "Tying",
    "align",
    "align_names",
    "align_split",
    "monophone_states",
    "realign",
    "tie_states",
    "unknown_words",
]
