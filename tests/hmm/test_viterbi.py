import itertools

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from speech_files import onset_errors_ms

from brainnb import hmm, models, speech
from brainnb.hmm.viterbi import best_path


@given(st.integers(1, 4), st.integers(0, 5), st.integers(0, 99))
def test_viterbi_equals_exhaustive_search(n_states, n_spare, seed):
    random, n_frames = np.random.default_rng(seed), n_states + n_spare
    scores, outputs = random.normal(size=(n_frames, 6)), random.permutation(6)[:n_states]

    def total(starts):
        return scores[range(n_frames), np.repeat(outputs, np.diff([*starts, n_frames]))].sum()

    paths = [(0, *rest) for rest in itertools.combinations(range(1, n_frames), n_states - 1)]
    found = best_path(scores, outputs, np.zeros(n_states, int), np.full(n_states, n_frames))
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
