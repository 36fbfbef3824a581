import shutil

import numpy as np
import pytest
import soundfile
from speech_files import tone, write_audio

from brainnb import models, speech
from brainnb.models.training_speech import mark_recordings
from brainnb.speech.stimuli import check_sounds


def test_stimuli_start_with_their_sound_and_have_one_file_each(tmp_path):
    soundfile.write(tmp_path / "Cat.wav", np.append(np.zeros(1920), tone()), 16_000)
    (cat,) = speech.read_stimuli(tmp_path).stimuli
    assert (cat.name, cat.onset_ms, len(cat.audio())) == ("cat", 120, 32_000)
    shutil.copy(tmp_path / "Cat.wav", tmp_path / "cat.flac")
    with pytest.raises(ValueError, match="more than one audio file for: cat"):
        speech.read_stimuli(tmp_path)


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (tone(seconds=0.04), r"under 200 ms.*odd.wav \(40 ms\)"),
        (np.r_[np.zeros(16_000), tone(seconds=0.06)], r"odd.wav \(60 ms\)"),
        (np.zeros(16_000), "silent: .*odd.wav"),
        (np.full(16_000, 0.2), "silent: .*odd.wav"),
        (np.random.default_rng(0).normal(0, 2e-4, 16_000), "silent: .*odd.wav"),
    ],
)
def test_a_short_or_silent_stimulus_is_named(tmp_path, audio, message):
    for name in ("cat", "dog"):
        write_audio(tmp_path / f"{name}.wav")
    write_audio(tmp_path / "odd.wav", audio)
    with pytest.raises(ValueError, match=message):
        speech.read_stimuli(tmp_path)


def test_stimuli_that_are_all_brief_or_all_quiet_are_fine(tmp_path):
    for name in ("low", "high"):
        write_audio(tmp_path / f"{name}.wav", tone(seconds=0.05) / 200)
    assert len(speech.read_stimuli(tmp_path).stimuli) == 2
    with pytest.raises(ValueError, match="silent: a, b"):
        check_sounds({"a": np.zeros(8000), "b": np.zeros(0)})


def test_labels_leave_out_folders_suffixes_and_case():
    names = ["stimuli\\Cat.WAV", "words/cat.m4a", " CAT ", "cat.2"]
    assert list(map(speech.stimulus_label, names)) == ["cat", "cat", "cat", "cat.2"]


def test_stimuli_are_never_trained_on(network, cache):
    words = speech.read_stimuli()
    assert len(words.stimuli) == 60
    assert not any(mark_recordings(speech.read_corpus()).includes(words.stimuli))

    few = speech.StimulusSet(words.stimuli, words.others[:3])
    learned_from = models.adapt_to_speaker(network, few, cache).training_speech
    assert all(learned_from.includes(few.others)) and not any(learned_from.includes(few.stimuli))
    assert not any(mark_recordings(words.others).includes(words.stimuli))
