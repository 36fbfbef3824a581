import dataclasses

import pytest

from brainnb import models, speech


@pytest.fixture(scope="module")
def words():
    return speech.read_stimuli("sample", 5).stimuli


def test_words_that_say_their_names_are_aligned_to_them(words, cache):
    aligned = models.align_heard(words, True, cache)
    assert [set(one.segments.word) - {""} for one in aligned] == [{one.name} for one in words]


def test_sounds_that_do_not_say_their_names_are_refused(words, cache):
    misnamed = [
        dataclasses.replace(one, path=other.path, onset_ms=other.onset_ms)
        for one, other in zip(words, words[1:] + words[:1], strict=True)
    ]
    with pytest.raises(ValueError, match=r"do not say their names.*\.TextGrid"):
        models.align_heard(misnamed, True, cache)


def test_a_story_without_a_transcript_is_left_out_and_all_are_refused(words, cache):
    bare = dataclasses.replace(words[0], words=())
    with pytest.warns(UserWarning, match="1 of 2 sounds have no transcript"):
        assert [one.name for one in models.align_heard([bare, words[1]], False, cache)] == [
            words[1].name
        ]
    with pytest.raises(ValueError, match=r"no transcript or TextGrid.*\.txt"):
        models.align_heard([bare], False, cache)
    with pytest.raises(ValueError, match="Saved features"):
        models.align_heard([], False, cache)
