import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from brainnb import speech
from brainnb.speech.audio import read_blocks
from brainnb.speech.utterances import sounding_stretches

WHITE = np.random.default_rng(0).normal(0, 0.02, 16_000 * 40)
QUIET = {
    "zeros": 0 * WHITE,
    "hiss": WHITE,
    "rumble": signal.lfilter([0.1], [1, -0.999], WHITE),
    "hum": 0.1 * np.sin(np.arange(len(WHITE)) * np.pi / 160) + WHITE / 100,
    "hiss that starts": WHITE * (np.arange(len(WHITE)) > 150_000),
    "clicks": WHITE / 10 + (np.arange(len(WHITE)) % 50_000 == 99) / 2,
    "a moment": WHITE[:50],
}


@pytest.mark.parametrize("name", QUIET)
def test_nobody_speaks_in_silence_or_steady_noise(name, tmp_path):
    soundfile.write(tmp_path / "a.wav", QUIET[name], 16_000)
    assert not list(sounding_stretches(tmp_path / "a.wav"))


@pytest.mark.parametrize(("gain", "hiss"), [(1, 0), (0.01, 0), (1, 0.5)])
def test_all_speech_lies_in_short_stretches_at_its_own_time(gain, hiss, tmp_path):
    parts = [one.audio() for one in speech.read_corpus("sample", n_utterances=30)]
    clean = np.concatenate([*parts[:20], np.zeros(16_000 * 45), *parts[20:]])
    audio = gain * (clean + hiss * np.resize(WHITE, len(clean)))
    soundfile.write(tmp_path / "a.wav", audio, 16_000, "FLOAT")
    n_times = np.zeros(len(audio))
    for start_ms, samples in sounding_stretches(tmp_path / "a.wav"):
        own = slice(16 * start_ms, 16 * start_ms + len(samples))
        np.testing.assert_allclose(samples, audio[own], atol=1e-6)
        assert len(samples) <= 16_000 * 30
        n_times[own] += 1
    assert n_times.max() == 1 and (n_times == 0).sum() > 16_000 * 43
    assert np.square(clean[n_times == 0]).sum() < 1e-3 * np.square(clean).sum()


def test_blocks_make_up_the_whole_file(tmp_path):
    audio = soxr.resample(np.tile(WHITE, 2), 16_000, 22_050)
    soundfile.write(tmp_path / "a.flac", np.c_[audio, -audio], 22_050)
    joined = np.concatenate(list(read_blocks(tmp_path / "a.flac")))
    np.testing.assert_allclose(joined, speech.read_audio(tmp_path / "a.flac"), atol=1e-5)
