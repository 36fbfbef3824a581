import dataclasses

import numpy as np
import pandas as pd
from speech_files import onset_errors_ms, write_audio

from brainnb import hmm, speech
from brainnb.hmm import first_pass
from brainnb.store import Cache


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


def test_an_utterance_is_aligned_once_and_alike_in_any_company(tmp_path, monkeypatch):
    corpus = sorted(speech.read_corpus(n_utterances=12), key=lambda one: len(one.words))[:6]
    cache, aligned_now = Cache(tmp_path), []
    align_one = first_pass._align_one

    def counted(decoder, utterance):
        aligned_now.append(utterance.name)
        return align_one(decoder, utterance)

    monkeypatch.setattr(first_pass, "_align_one", counted)
    first = hmm.align(corpus[1:5], cache)
    hmm.align(corpus[::-2], cache)
    hmm.align(corpus, cache)
    assert sorted(aligned_now) == sorted(one.name for one in corpus)

    monkeypatch.setattr(first_pass, "_VERSION", "another")
    again = hmm.align(corpus[4:0:-1], cache)[::-1]
    assert len(aligned_now) == 10
    for one, other in zip(first, again, strict=True):
        pd.testing.assert_frame_equal(one.alignment, other.alignment)


def test_a_tag_gets_no_phones(tmp_path):
    one = next(one for one in speech.read_corpus(n_utterances=12) if 3 < len(one.words) < 12)
    hiss = np.random.default_rng(0).normal(0, 0.003, 8000)
    audio = write_audio(tmp_path / "a.wav", np.r_[hiss, one.audio(), hiss])
    audio.with_suffix(".txt").write_text(f"[noise] {' '.join(one.words)} [cough]")
    spoken = hmm.align(speech.read_corpus(tmp_path))[0].alignment.query("phone != 'sil'")
    assert tuple(spoken.groupby("word_number").word.first()) == one.words
    assert spoken.start_ms.min() > 450
