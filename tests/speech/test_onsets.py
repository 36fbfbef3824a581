import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from brainnb import speech
from brainnb.speech.corpora import SAMPLE_FOLDER
from brainnb.speech.onsets import sound_onset_ms

MS = 16


def silence(ms):
    return np.zeros(ms * MS)


def sound(kind, ms, down_db=0, seed=0):
    """Noise, hum or a vowel, this far under a power of 0.01."""
    seconds, white = np.arange(ms * MS) / 16_000, np.random.default_rng(seed).normal(size=ms * MS)
    if kind in ("hum", "vowel"):
        pitch_hz, first = (50, 1) if kind == "hum" else (140, 2)
        wave = sum(np.sin(2 * np.pi * pitch_hz * k * seconds + k) / k for k in range(first, 20))
    else:
        poles = {"white": [1], "rumble": [1, -0.95], "hiss": [1, 0.8]}[kind]
        wave = signal.lfilter([1], poles, white)
    return 0.1 * wave / wave.std() * 10 ** (-down_db / 20)


@pytest.fixture(scope="module")
def word():
    """A real word that starts loudly in its first millisecond, at the level of ``sound``."""
    audio = speech.read_audio(SAMPLE_FOLDER / "words" / "alpha.opus")
    audio = audio[np.argmax(np.abs(audio) > 0.1 * np.abs(audio).max()) :]
    return 0.1 * audio / np.sqrt(np.convolve(audio**2, np.ones(80) / 80).max())


@given(
    kind=st.sampled_from(["white", "rumble", "hum"]),
    down_db=st.integers(25, 60),
    lead_ms=st.integers(120, 1500),
    padding_ms=st.sampled_from([0, 100]),
    seed=st.integers(0, 100),
)
def test_a_background_is_not_the_word(word, kind, down_db, lead_ms, padding_ms, seed):
    audio = np.r_[silence(lead_ms), word]
    audio += sound(kind, len(audio) // MS + 1, down_db, seed)[: len(audio)]
    onset_ms = sound_onset_ms(np.r_[silence(padding_ms), audio])
    assert onset_ms == pytest.approx(padding_ms + lead_ms, abs=8)


@pytest.mark.parametrize("down_db", [25, 30, 35])
def test_noise_that_stops_where_the_word_starts(word, down_db):
    assert sound_onset_ms(np.r_[sound("white", 365, down_db), word]) == pytest.approx(365, abs=8)


@pytest.mark.parametrize("pause_ms", [0, 100])
def test_a_start_that_is_weaker_than_the_noise_before_it_is_kept(pause_ms):
    word = np.r_[sound("white", 120, 38, seed=1), sound("vowel", 300), silence(100)]
    audio = np.r_[sound("white", 365, 25), silence(pause_ms), word]
    assert sound_onset_ms(audio) == pytest.approx(365 + pause_ms, abs=20)


@pytest.mark.parametrize("down_db", [30, 200])
@pytest.mark.parametrize("n_samples", [1, 16, 160])
@pytest.mark.parametrize("click_ms", [0, 40, 240])
def test_a_click_is_not_the_word(word, click_ms, n_samples, down_db):
    audio = np.r_[silence(365), word]
    audio += sound("white", 2000, down_db)[: len(audio)]
    audio[click_ms * MS :][:n_samples] = 1
    assert sound_onset_ms(audio) == pytest.approx(365, abs=8)


@pytest.mark.parametrize("lead_ms", [0, 150])
@pytest.mark.parametrize(
    "start",
    [
        pytest.param(sound("white", 130, 33), id="f"),
        pytest.param(sound("rumble", 90, 28), id="h"),
        pytest.param(sound("hiss", 180, 22), id="s"),
        pytest.param(np.r_[sound("white", 5, 20), silence(40)], id="burst"),
        pytest.param(np.r_[sound("white", 8, 10), sound("white", 80, 35)], id="aspirated"),
    ],
)
def test_a_weak_start_is_kept(start, lead_ms):
    audio = np.r_[silence(lead_ms), start, sound("vowel", 300), silence(100)]
    audio += sound("white", len(audio) // MS, 65, seed=1)
    assert sound_onset_ms(audio) == pytest.approx(lead_ms, abs=4)


def test_a_very_weak_f_is_kept_where_it_rises_from_silence():
    audio = np.r_[silence(150), sound("white", 120, 48), sound("vowel", 300), silence(100)]
    assert sound_onset_ms(audio) == pytest.approx(150, abs=5)


@pytest.mark.parametrize("lead_ms", [0, 120])
@pytest.mark.parametrize(
    "clip",
    [
        pytest.param(sound("white", 1000), id="noise"),
        pytest.param(np.tile(np.r_[sound("white", 3), silence(200)], 5), id="ticks"),
        pytest.param(np.r_[sound("white", 400, 10), sound("vowel", 300)], id="loud lead-in"),
        pytest.param(np.sin(np.arange(8000) * 2 * np.pi * 100 / 16_000), id="low tone"),
    ],
)
def test_other_sounds_start_where_they_rise_from_silence(clip, lead_ms):
    assert sound_onset_ms(np.r_[silence(lead_ms), clip]) == pytest.approx(lead_ms, abs=2)


def test_neither_gain_nor_an_offset_moves_the_onset(word):
    audio = np.r_[silence(200), word]
    assert sound_onset_ms(audio / 1000) == sound_onset_ms(audio + 0.3) == 200


def test_real_words_after_room_noise(data):
    """The times were read from spectrograms."""
    seen_ms = {"bug": 305, "cart": 255, "find": 120, "flash": 205, "hat": 165, "sick": 145}
    for name, onset_ms in seen_ms.items():
        audio = speech.read_audio(data / "words" / f"{name}.ogg")
        assert sound_onset_ms(audio) == pytest.approx(onset_ms, abs=15), name


def test_natural_sounds_are_all_read_and_start_early(data):
    clips = speech.read_stimuli(data / "ecog-sounds" / "wav").stimuli
    onsets_ms = [clip.onset_ms for clip in clips]
    assert len(clips) == 165 and np.median(onsets_ms) < 20 and max(onsets_ms) < 110
