from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainnb import speech
from brainnb.speech.splits import split_corpus


def test_librispeech_is_split_by_speaker(data):
    split = speech.read_split(
        str(data / "LibriSpeech/train-clean-5"), str(data / "LibriSpeech/test-clean")
    )
    train, validation, test = ({(u.speaker, u.sex) for u in part} for part in split)
    assert (len(train), len(validation), len(train | validation | test)) == (26, 2, 48)
    assert sum(sex == "f" for _, sex in test) == 10
    with pytest.raises(ValueError, match="share 461"):
        split_corpus(split.test, split.test)


def read_aloud(sentences_of_speakers):
    return [
        speech.Utterance(f"{speaker}/{n}", Path(), ("sentence", str(n)), str(speaker))
        for speaker, numbers in enumerate(sentences_of_speakers)
        for n in numbers
    ]


def texts(part):
    return {one.words for one in part}


def test_in_a_corpus_like_timit_every_test_sentence_stays_and_leaves_the_training_text():
    split = split_corpus(read_aloud([[0, 1, 10 + n // 7, 100 + n, 200 + n] for n in range(40)]))
    apart = speech.separate_sentences(split)
    assert texts(split.train) & texts(split.test)
    assert apart[1:] == split[1:]
    assert texts(apart.train) == texts(split.train) - texts(split.validation + split.test)


def test_where_all_read_the_same_sentences_some_are_kept_for_testing():
    apart = speech.separate_sentences(split_corpus(read_aloud([range(50)] * 6)))
    assert (len(texts(apart.train)), len(texts(apart.test))) == (40, 10)
    assert not texts(apart.train) & texts(apart.validation + apart.test)
    with pytest.raises(ValueError, match="too few different sentences.*language_model"):
        speech.separate_sentences(split_corpus(read_aloud([[0]] * 6)))


@given(st.lists(st.sets(st.integers(0, 30), min_size=5), min_size=4, max_size=12))
def test_no_held_out_sentence_is_ever_training_text(sentences_of_speakers):
    apart = speech.separate_sentences(split_corpus(read_aloud(sentences_of_speakers)))
    assert all(apart) and not texts(apart.train) & texts(apart.validation + apart.test)
