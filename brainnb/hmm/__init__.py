"""Forced alignment and state tying."""

from .first_pass import align, align_split, unknown_words
from .lexicon import lexicon
from .states import Tying, frame_states, monophone_states
from .tying import phonetic_questions, tie_states
from .viterbi import best_path, realign
