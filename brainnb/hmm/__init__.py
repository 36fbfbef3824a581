"""Forced alignment and state tying."""

from .first_pass import align, align_split, unknown_words
from .lexicon import lexicon
from .names import align_names
from .states import Tying, frame_states, monophone_states
from .tying import phonetic_questions, tie_states
from .viterbi import best_path, realign

__all__ = [
    "Tying",
    "align",
    "align_names",
    "align_split",
    "best_path",
    "frame_states",
    "lexicon",
    "monophone_states",
    "phonetic_questions",
    "realign",
    "tie_states",
    "unknown_words",
]
