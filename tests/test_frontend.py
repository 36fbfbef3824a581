import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from brainnb import frontend, speech

TIMES_S = np.arange(16_000) / 16_000
TABLE_1 = """73.2 107.7 146.0 188.7 236.3 289.4 348.4 414.2 487.5 569.1 660.1 761.4 874.3 1000.0
1140.1 1296.1 1469.9 1663.5 1879.2 2119.4 2387.1 2685.2 3017.3 3387.3 3799.4 4258.5 4770.0 5339.7
5974.4 6681.4"""


@pytest.fixture(scope="module")
def audio():
    return speech.read_corpus(n_utterances=1)[0].audio()


@pytest.mark.parametrize("n_bands", [24, 40])
def test_log_mel_equals_librosa(audio, n_bands):
    options = {"n_fft": 512, "hop_length": 160, "win_length": 400, "window": np.hamming(400)}
    power = librosa.feature.melspectrogram(
        y=np.pad(audio, 56), sr=16_000, center=False, n_mels=n_bands, htk=True, norm=None, **options
    )
    np.testing.assert_allclose(frontend.log_mel(audio, n_bands), np.log(power.T + 1e-6), atol=2e-3)


@given(st.integers(1, 20), st.integers(0, 5))
def test_context_repeats_the_edges(n_frames, context):
    features = np.random.default_rng(0).normal(size=(n_frames, 3))
    rows = (np.arange(n_frames)[:, None] + np.arange(-context, context + 1)).clip(0, n_frames - 1)
    np.testing.assert_array_equal(
        frontend.stack_context(features, context), features[rows].reshape(n_frames, -1)
    )


def test_centres_equal_table_1():
    np.testing.assert_allclose(
        frontend.gammatone_centres(), np.array(TABLE_1.split(), float), atol=0.051
    )


def test_peaks_and_bandwidths_match_equations_2_to_4():
    gains = abs(np.fft.fft(frontend.gammatone(np.eye(1, 2**17)[0]), axis=0))
    step_hz, centres_hz = 16_000 / 2**17, frontend.gammatone_centres()
    widths_hz = (24.7 + centres_hz / 9.265) * 2 * np.sqrt(2**0.25 - 1) / (np.pi * 720 / 64 / 36)
    np.testing.assert_allclose(gains.argmax(axis=0) * step_hz, centres_hz, atol=1)
    np.testing.assert_allclose(
        (gains >= gains.max(axis=0) / 2**0.5).sum(axis=0) * step_hz, widths_hz, rtol=0.01
    )
    alpha = 10 ** (-3 / 40)
    p = (-2 + 2 * alpha * np.cos(np.pi * widths_hz / 16_000)) / (1 - alpha)
    np.testing.assert_allclose(
        abs(frontend.gammatone_poles()), -p / 2 - np.sqrt(p**2 / 4 - 1), rtol=3e-3
    )


def test_filters_equal_scipy_cascades(audio):
    ours = frontend.gammatone(audio)
    for band, pole in enumerate(frontend.gammatone_poles()):
        theirs = signal.sosfilt([[1, 0, 0, 1, -pole, 0]] * 4, audio * 2 * (1 - abs(pole)) ** 4)
        np.testing.assert_allclose(ours[:, band], theirs, atol=1e-6)


@pytest.mark.parametrize("band", [0, 13, 29])
@pytest.mark.parametrize("offset_hz", [0, 12])
def test_deviation_is_the_distance_from_the_centre(band, offset_hz):
    tone = np.cos(2 * np.pi * (frontend.gammatone_centres()[band] + offset_hz) * TIMES_S)
    _, deviation_hz = frontend.envelope_and_deviation(tone)
    assert deviation_hz[8000:, band].mean() == pytest.approx(offset_hz, abs=0.1)
    # Near 8 kHz, a little of the tone's mirror image gets through, and makes a ripple.
    assert deviation_hz[8000:, band].std() < (15 if band == 29 else 0.5)


def test_am_and_fm_tones_peak_in_their_bins():
    slow = 2 * np.pi * frontend.modulation_rates_hz()[16] * TIMES_S
    carrier = 2 * np.pi * 1000 * TIMES_S
    am, fm = (
        frontend.phone_modulations(tone, [300], [900])[0, 13]
        for tone in (
            (1 + 0.5 * np.sin(slow)) * np.cos(carrier),
            np.cos(carrier + 0.5 * np.sin(slow)),
        )
    )
    assert am[frontend.AM][1:].argmax() + 1 == 16 and fm[frontend.FM].argmax() == 16
    assert am[frontend.FM].max() < 0.05 * fm[frontend.FM].max()


def test_features_equal_an_fft_of_each_segment(audio):
    envelope, deviation_hz = (
        part[1600:3200].astype(float) for part in frontend.envelope_and_deviation(audio)
    )
    am = abs(np.fft.fft(envelope, 8192, axis=0))[:50] / envelope.mean(axis=0)
    am[0] = envelope.mean(axis=0) / abs(audio[1600:3200]).mean()
    fm = abs(np.fft.fft(deviation_hz * 2 * np.pi / 16_000, 8192, axis=0))[:50]
    ours = frontend.phone_modulations(audio, [0, 100], [70, 200])[1, :, frontend.WHOLE_PHONE]
    np.testing.assert_allclose(ours, np.vstack([am, fm]).T, rtol=1e-3, atol=1e-2)


def test_silence_and_tiny_segments_give_no_nan(audio):
    for sound in (np.zeros(4000), np.append(audio[:2000], np.zeros(90_000))):
        spans_ms = [0, 50, 60, 200, 9000], [50, 50.0625, 60, 5000, 9100]
        assert np.isfinite(frontend.phone_modulations(sound, *spans_ms)).all()
        assert all(np.isfinite(x).all() for x in frontend.short_time_modulations(sound).values())
