import dataclasses

from brainnb import hmm, speech


def test_words_are_aligned_to_their_own_names_only(cache):
    stimuli = speech.read_stimuli(n_stimuli=12).stimuli
    assert [word.name for word in hmm.align_names(stimuli, cache)] == [w.name for w in stimuli]
    misnamed = [
        dataclasses.replace(word, words=other.words)
        for word, other in zip(stimuli, stimuli[1:] + stimuli[:1], strict=True)
    ]
    assert hmm.align_names(misnamed, cache) == []


def test_other_sounds_are_not_aligned_even_with_english_names(data, cache):
    sounds = speech.read_stimuli(data / "ecog-sounds" / "wav").stimuli
    assert hmm.align_names(sounds, cache) == []
    named = [dataclasses.replace(sound, words=sound.words[1:]) for sound in sounds]
    assert named[0].words == ("crumpling", "paper") and hmm.align_names(named, cache) == []
