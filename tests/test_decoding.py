import gzip
import itertools

import numpy as np
import pytest

from brainnb import decoding, hmm, models, phones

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
            part for w in words for part in (hmm.lexicon()[w], [(), ("sil",)])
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
        weights = decoding.Weights(random.uniform(0.5, 3), random.uniform(-8, 8))
        (words,) = decoding.decode(graph, [scores], weights, beam=1000)
        assert words == exhaustive(scores, tying, weights)
        seen.add(words)
    assert len(seen) > 8


@pytest.mark.parametrize(
    "content",
    [
        ARPA[:-20],
        ARPA.replace("-0.7 cat", "oops cat"),
        ARPA.replace("ngram 1=7", "ngram 1=9"),
        "hello",
        ARPA.replace("ngram 2=1", "ngram 2=9000000"),
        ARPA.replace("ngram 2=1", "ngram 5=1"),
    ],
)
def test_a_damaged_or_huge_language_model_is_named(tying, tmp_path, content):
    (tmp_path / "bad.arpa").write_text(content)
    (tmp_path / "bad.arpa.gz").write_bytes(gzip.compress(ARPA.encode())[:-15])
    for name in ("bad.arpa", "bad.arpa.gz"):
        with pytest.raises(ValueError, match=name):
            decoding.sentence_graph(tying, tmp_path / name)


def test_real_sentences_are_mostly_right_and_tuning_does_no_harm(network, split, cache):
    graph = decoding.sentence_graph(network.tying, None, [u.words for u in split.train], cache)
    weights, tried = decoding.tune(
        graph,
        models.corpus_scores(network, split.validation, cache),
        [u.words for u in split.validation],
    )
    assert tried.set_index(list(weights._fields)).wer[weights] <= tried.wer[0]
    heard = decoding.decode(graph, models.corpus_scores(network, split.test, cache), weights)
    assert (
        decoding.word_error_rate(decoding.word_errors([u.words for u in split.test], heard)) < 0.45
    )


def test_errors_are_counted_by_kind():
    errors = decoding.word_errors([["a", "b", "c"], ["d"]], [["a", "x", "c", "y"], []])
    assert errors[["substitutions", "deletions", "insertions"]].sum().tolist() == [1, 1, 1]
    assert decoding.word_error_rate(errors) == 0.75
