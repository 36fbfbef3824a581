import numpy as np
import pytest

from brainnb import decoding, models
from brainnb.decoding import search
from brainnb.decoding.search import Weights


@pytest.fixture(scope="module")
def graph(network, split, cache):
    return decoding.sentence_graph(network.tying, None, [one.words for one in split.train], cache)


def error_rate(graph, scores, part, weights):
    heard = decoding.decode(graph, scores, weights)
    return decoding.word_error_rate(decoding.word_errors([one.words for one in part], heard))


@pytest.mark.parametrize("best", [Weights(4, 8), Weights(16, -8), Weights(8, 0)])
def test_tuning_finds_planted_weights(graph, monkeypatch, best):
    said = ("word",) * 100

    def decode(graph, scores, weights):
        n_lost = round(2 * np.abs(np.subtract(weights, best)).sum())
        return [said[n_lost:]]

    monkeypatch.setattr(search, "decode", decode)
    weights, tried = decoding.tune(graph, [np.zeros((1, 1))], [said])
    assert weights == best and tried.wer.min() == 0


def test_tuning_makes_up_for_scores_that_are_too_weak(graph, network, split, cache):
    few = split.validation[:4]
    weak, weak_test = (
        [scores / 3 for scores in models.corpus_scores(network, part, cache)]
        for part in (few, split.test)
    )
    weights, _ = decoding.tune(graph, weak, [one.words for one in few])
    tuned, untuned = (error_rate(graph, weak_test, split.test, one) for one in (weights, Weights()))
    assert weights.language_weight < 8 and tuned < 0.5 and tuned < untuned - 0.1
