"""Language models, the decoding graph, beam search and scoring."""

from .graph import Graph, sentence_graph, word_graph
from .scoring import isolated_word_errors, word_by_word, word_error_rate, word_errors
from .search import Weights, decode, tune
