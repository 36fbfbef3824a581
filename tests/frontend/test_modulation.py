import numpy as np
import pytest

from brainnb import frontend, speech
from brainnb.frontend.modulation import WHOLE_PHONE

TIMES_S = np.arange(16_000) / 16_000


@pytest.fixture(scope="module")
def audio():
    return speech.read_corpus(n_utterances=1)[0].audio()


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
    ours = frontend.phone_modulations(audio, [0, 100], [70, 200])[1, :, WHOLE_PHONE]
    np.testing.assert_allclose(ours, np.vstack([am, fm]).T, rtol=1e-3, atol=1e-2)


def test_silence_and_tiny_segments_give_no_nan(audio):
    for sound in (np.zeros(4000), np.append(audio[:2000], np.zeros(90_000))):
        spans_ms = [0, 50, 60, 200, 9000], [50, 50.0625, 60, 5000, 9100]
        assert np.isfinite(frontend.phone_modulations(sound, *spans_ms)).all()
        assert all(np.isfinite(x).all() for x in frontend.short_time_modulations(sound).values())
