"""Language models, the decoding graph, beam search and scoring."""

from .graph import Graph, sentence_graph
from .scoring import word_by_word, word_error_rate, word_errors
from .search import Weights, decode, recognise_words, tune
