import numpy as np
import pytest
from scipy import signal

from brainnb import frontend, speech
from brainnb.frontend.filterbank import gammatone_poles

TIMES_S = np.arange(16_000) / 16_000


TABLE_1 = """73.2 107.7 146.0 188.7 236.3 289.4 348.4 414.2 487.5 569.1 660.1 761.4 874.3 1000.0
1140.1 1296.1 1469.9 1663.5 1879.2 2119.4 2387.1 2685.2 3017.3 3387.3 3799.4 4258.5 4770.0 5339.7
5974.4 6681.4"""


@pytest.fixture(scope="module")
def audio():
    return speech.read_corpus(n_utterances=1)[0].audio()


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
    np.testing.assert_allclose(abs(gammatone_poles()), -p / 2 - np.sqrt(p**2 / 4 - 1), rtol=3e-3)


def test_filters_equal_scipy_cascades(audio):
    ours = frontend.gammatone(audio)
    for band, pole in enumerate(gammatone_poles()):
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
