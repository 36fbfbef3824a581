import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainnb import hmm, models, speech


def onset_errors_ms(ours, reference):
    errors = []
    for one, other in zip(ours, reference, strict=True):
        for row in other.segments.query("phone != 'sil'").itertuples():
            same = one.segments.start_ms[one.segments.phone == row.phone] - row.start_ms
            errors.append(min(same, key=abs, default=999))
    return np.array(errors)


def test_first_alignment_agrees_with_another_aligner(data):
    reference = speech.read_corpus(data / "aligned")[::10]
    errors_ms = onset_errors_ms(
        hmm.align([dataclasses.replace(u, alignment=None) for u in reference]), reference
    )
    assert np.median(errors_ms) == 0 and (abs(errors_ms) <= 20).mean() > 0.85


def test_an_unknown_word_leaves_the_rest_of_its_utterance(split):
    known = next(
        u for u in split.train if "conference" in u.words[1:-1] and not hmm.unknown_words([u])
    )
    words = tuple("konferrens" if word == "conference" else word for word in known.words)
    (odd,) = hmm.align([dataclasses.replace(known, words=words, alignment=None)])
    assert set(hmm.unknown_words([odd])) == {"konferrens"}
    assert set(odd.segments.word[odd.segments.phone == "spn"]) == {"konferrens"}
    targets = hmm.monophone_states().targets(odd.segments, int(odd.segments.end_ms.max()) // 10 - 2)
    assert 0 < (targets < 0).mean() < 0.6


@given(st.integers(1, 4), st.integers(0, 5), st.integers(0, 99))
def test_viterbi_equals_exhaustive_search(n_states, n_spare, seed):
    random, n_frames = np.random.default_rng(seed), n_states + n_spare
    scores, outputs = random.normal(size=(n_frames, 6)), random.permutation(6)[:n_states]

    def total(starts):
        return scores[range(n_frames), np.repeat(outputs, np.diff([*starts, n_frames]))].sum()

    paths = [(0, *rest) for rest in itertools.combinations(range(1, n_frames), n_states - 1)]
    found = hmm.best_path(scores, outputs, np.zeros(n_states, int), np.full(n_states, n_frames))
    assert tuple(found) == max(paths, key=total)


def test_realignment_stays_close_and_keeps_a_users_boundaries(split, network, cache, tmp_path):
    scores = list(models.corpus_scores(network, split.test, cache))
    moved = hmm.realign(split.test, scores, network.tying)
    errors_ms = abs(onset_errors_ms(moved, split.test))
    assert errors_ms.max() > 0 and (errors_ms <= 30).mean() > 0.85
    speech.write_examples(split.test, tmp_path)
    own = speech.read_corpus(tmp_path)
    for before, after in zip(split.test, hmm.realign(own, scores, network.tying), strict=True):
        pd.testing.assert_frame_equal(
            before.segments, after.segments.iloc[:, :5], check_dtype=False
        )


def test_the_tree_finds_a_planted_context_effect():
    random, corpus, log_mels = np.random.default_rng(0), [], []
    for left in ["m", "n", "p", "s", "l", "iy"] * 10:
        rows = pd.DataFrame({"start_ms": [0, 100], "end_ms": [100, 400], "phone": [left, "aa"]})
        corpus.append(speech.Utterance("", None, (), alignment=rows))
        log_mels.append(random.normal(size=(39, 40)))
        log_mels[-1][10:18, :20] += 3 * (left in "mn")
    tying = hmm.tie_states(corpus, log_mels, 121)
    assert tying.n_outputs == 121 and tying.trees["aa/1"]["question"] == "left is nasal?"
    aa, m, ng, p = map(tying.phones.index, ["aa", "m", "ng", "p"])
    assert tying.table[ng, aa, 0, 0] == tying.table[m, aa, 0, 0] != tying.table[p, aa, 0, 0]
    with pytest.raises(ValueError, match="monophone states alone are 118"):
        hmm.tie_states(corpus, log_mels, 50)
