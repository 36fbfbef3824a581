"""Long recordings, made of sentences whose own alignments are known."""

import dataclasses

import numpy as np
import pytest
from speech_files import write_audio

from brainnb import hmm, speech
from brainnb.hmm import first_pass, pieces


def word_starts_ms(utterance):
    spoken = utterance.segments.query("word_number >= 0")
    return spoken.groupby("word_number").start_ms.first().to_numpy()


def joined(sentences, pauses_s, path):
    """One recording, and where its words start by the sentences' alignments."""
    random, parts, starts_ms = np.random.default_rng(0), [], []
    for number, one in enumerate(sentences):
        parts.append(random.normal(0, 1e-4, 16_000 * pauses_s.get(number, 0)))
        starts_ms += list(word_starts_ms(one) + sum(map(len, parts)) / 16)
        parts.append(one.audio())
    words = tuple(word for one in sentences for word in one.words)
    return speech.Utterance("story", write_audio(path, np.concatenate(parts)), words), starts_ms


def test_a_story_is_aligned_as_its_sentences_are(data, tmp_path, monkeypatch):
    sentences = speech.read_corpus(data / "aligned")[::7]
    story, expected_ms = joined(sentences, {0: 20, 4: 45}, tmp_path / "story.wav")
    searched_ms, decode = [], pieces.decode

    def measured(decoder, samples):
        searched_ms.append(len(samples) / 32)
        decode(decoder, samples)

    monkeypatch.setattr(pieces, "decode", measured)
    monkeypatch.setattr(first_pass, "decode", measured)
    (found,) = hmm.align([story])
    rows, errors_ms = found.segments, abs(word_starts_ms(found) - expected_ms)
    assert rows.end_ms.iloc[-1] == len(story.audio()) // 16 > 120_000 and rows.start_ms[0] == 0
    assert (rows.start_ms.values[1:] == rows.end_ms.values[:-1]).all()
    assert (errors_ms <= 30).mean() > 0.85 and errors_ms.max() < 400
    assert max(searched_ms) < 31_000 and sum(searched_ms) < 4 * rows.end_ms.iloc[-1]


def test_a_story_with_words_left_over_is_left_out(split, tmp_path):
    story, _ = joined(split.train[:2], {1: 70}, tmp_path / "story.wav")
    with pytest.warns(UserWarning, match="did not fit their transcripts.*story"):
        assert not hmm.align([dataclasses.replace(story, words=40 * story.words)])
