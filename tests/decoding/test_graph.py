import gzip
import itertools

import numpy as np
import pytest

from brainnb import decoding, hmm, phones
from brainnb.decoding.search import Weights
from brainnb.hmm.lexicon import lexicon

UNIGRAMS = {"at": -0.5, "cat": -0.7, "to": -0.9, "two": -1.0, "</s>": -0.6}


ARPA = "\n".join(
    ["\\data\\", "ngram 1=7", "ngram 2=1", "", "\\1-grams:", "-99 <s> 0", "-2 zzyzxq 0"]
    + [f"{p} {word} 0" for word, p in UNIGRAMS.items()]
    + ["", "\\2-grams:", "-0.1 at two", "", "\\end\\", ""]
)


@pytest.fixture(scope="module")
def tying():
    table = np.random.default_rng(0).integers(1, 30, (40, 40, 40, 3)).astype(np.int32)
    table[:, 0] = 0
    return hmm.Tying(phones.inventory(), table)


def exhaustive(scores, tying, weights):
    """Score every sentence, pronunciation and placing of pauses that fits in the frames."""
    found = {}
    for words in (w for n in range(4) for w in itertools.product(list(UNIGRAMS)[:-1], repeat=n)):
        steps = itertools.pairwise(["<s>", *words, "</s>"])
        language = np.log(10) * sum(
            -0.1 if step == ("at", "two") else UNIGRAMS[step[1]] for step in steps
        )
        language -= np.log(2) * (len(words) + 1)
        choices = [[(), ("sil",)]] + [
            part for w in words for part in (lexicon()[w], [(), ("sil",)])
        ]
        for parts in itertools.product(*choices):
            row = [0, *(tying.phones.index(phone) for part in parts for phone in part), 0]
            if not 0 < 3 * (len(row) - 2) <= len(scores):
                continue
            outputs = np.concatenate(
                [tying.table[tuple(row[n : n + 3])] for n in range(len(row) - 2)]
            )
            best = np.append(0, np.full(len(outputs), -np.inf))
            for frame in scores:
                best = np.append(-np.inf, np.maximum(best[1:], best[:-1]) + frame[outputs])
            total = (
                best[-1]
                + weights.language_weight * language
                - weights.insertion_penalty * len(words)
            )
            found[words] = max(total, found.get(words, -np.inf))
    return max(found, key=found.get)


def test_search_equals_exhaustive_search(tying, tmp_path):
    (tmp_path / "LM.ARPA.GZ").write_bytes(
        gzip.compress(ARPA.upper().replace("\n", "\r\n").encode())
    )
    graph, random, seen = (
        decoding.sentence_graph(tying, tmp_path / "LM.ARPA.GZ"),
        np.random.default_rng(1),
        set(),
    )
    for _ in range(40):
        scores = random.normal(0, 4, (random.integers(8, 23), 30)).astype(np.float32)
        weights = Weights(random.uniform(0.5, 3), random.uniform(-8, 8))
        (words,) = decoding.decode(graph, [scores], weights, beam=1000)
        assert words == exhaustive(scores, tying, weights)
        seen.add(words)
    assert len(seen) > 8
