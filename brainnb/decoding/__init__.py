"""Language models, the decoding graph, beam search and scoring."""

from .graph import Graph, sentence_graph
from .scoring import word_error_rate, word_errors
from .search import Weights, decode, recognise_words, tune

__all__ = [
    "Graph",
    "Weights",
    "decode",
    "recognise_words",
    "sentence_graph",
    "tune",
    "word_error_rate",
    "word_errors",
]
