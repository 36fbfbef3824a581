from pathlib import Path

import numpy as np
import pytest

from brainnb import decoding, models
from brainnb.decoding import Graph, Weights, search


@pytest.mark.parametrize("best", [Weights(4, 8), Weights(16, -8), Weights(8, 0)])
def test_tuning_finds_planted_weights(monkeypatch, best):
    said = ("word",) * 100

    def decode(graph, scores, weights):
        n_lost = round(2 * np.abs(np.subtract(weights, best)).sum())
        return [said[n_lost:]]

    monkeypatch.setattr(search, "decode", decode)
    weights, tried = decoding.tune(Graph(Path("graph"), None), [np.zeros((1, 1))], [said])
    assert weights == best and tried.wer.min() == 0


def test_real_sentences_are_mostly_right(network, split, cache):
    graph = decoding.sentence_graph(network.tying, None, [one.words for one in split.train], cache)
    heard = decoding.decode(graph, models.corpus_scores(network, split.test, cache))
    errors = decoding.word_errors([one.words for one in split.test], heard)
    assert decoding.word_error_rate(errors) < 0.45
