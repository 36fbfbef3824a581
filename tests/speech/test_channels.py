import numpy as np
import pytest
from speech_files import write_audio

from brainnb import speech
from brainnb.speech.corpora import SAMPLE_FOLDER

WORD = 0.5 * speech.read_audio(SAMPLE_FOLDER / "words" / "seventh.opus")
SECONDS = np.arange(len(WORD)) / 16_000
SINE = np.sin(2 * np.pi * 1000 * SECONDS)
BESIDE = {
    "pulse": 0.9 * (SECONDS < 0.01),
    "negative click": -1.0 * (SECONDS == 0.1),
    "beep": 0.9 * SINE * (SECONDS < 0.05),
    "gate": 0.8 * ((SECONDS > 0.03) & (SECONDS < 0.6)),
    "long tone": 0.5 * SINE * (SECONDS < 0.4),
    "pulse train": 0.9 * (SECONDS % 0.04 < 0.005),
    "nothing": 0 * SECONDS,
    "inverted": -WORD,
}


def read_channels(tmp_path, *channels):
    path = write_audio(tmp_path / "a.wav", np.column_stack(channels), subtype="FLOAT")
    return speech.read_audio(path)


@pytest.mark.parametrize("kind", BESIDE)
@pytest.mark.parametrize("hiss", [0, 1e-4])
def test_the_speech_is_read_without_the_other_channel(tmp_path, kind, hiss):
    other = BESIDE[kind] + np.random.default_rng(0).normal(0, hiss, len(WORD))
    np.testing.assert_allclose(read_channels(tmp_path, WORD, other), WORD, atol=1e-3)
    np.testing.assert_allclose(abs(read_channels(tmp_path, other, WORD)), abs(WORD), atol=1e-3)
    np.testing.assert_allclose(read_channels(tmp_path, WORD, WORD, other), WORD, atol=1e-3)


def test_a_trigger_is_found_after_lossy_coding(tmp_path):
    both = write_audio(tmp_path / "both.ogg", np.c_[WORD, BESIDE["pulse"]])
    assert np.corrcoef(speech.read_audio(both), WORD)[0, 1] > 0.98


@pytest.mark.parametrize(
    "right",
    [
        pytest.param(0.2 * WORD, id="panned"),
        pytest.param(np.roll(WORD, 3) + 0.3 * np.roll(WORD, 500), id="two microphones"),
        pytest.param(WORD[::-1], id="another voice"),
        pytest.param(np.random.default_rng(0).normal(0, 0.05, len(WORD)), id="masking noise"),
    ],
)
def test_ordinary_stereo_is_averaged(tmp_path, right):
    np.testing.assert_allclose(read_channels(tmp_path, WORD, right), (WORD + right) / 2, atol=1e-6)
