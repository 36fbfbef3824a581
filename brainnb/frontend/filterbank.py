"""Hohmann's complex fourth-order gammatone filters, one ERB apart, as in Höge's Table 1."""

import math

import numba
import numpy as np

from .mel import SAMPLE_RATE_HZ

N_BANDS = 30
_ORDER = 4
_MIN_ERB_HZ = 24.7
_Q = 9.265
_LANES = 32  # the bands, padded to whole vectors
_QUIET = 1e-10  # an envelope below this has no frequency


def gammatone_centres() -> np.ndarray:
    """Give the centre frequencies of the gammatone bands, one ERB apart.

    Returns
    -------
    ndarray, shape (30,)
        In Hz; the 14th is 1000 Hz.
    """
    corner_hz = _MIN_ERB_HZ * _Q
    return (1000 + corner_hz) * np.exp((np.arange(N_BANDS) - 13) / _Q) - corner_hz


def gammatone_poles() -> np.ndarray:
    """Each filter's pole, lambda x exp(i beta), from equations 3 and 4."""
    centres_hz = gammatone_centres()
    a = np.pi * math.factorial(2 * _ORDER - 2) / 4 ** (_ORDER - 1) / math.factorial(_ORDER - 1) ** 2
    widths_hz = (_MIN_ERB_HZ + centres_hz / _Q) / a
    return np.exp(2 * np.pi * (1j * centres_hz - widths_hz) / SAMPLE_RATE_HZ)


_POLES = np.pad(gammatone_poles(), (0, _LANES - N_BANDS), "edge")
# The gain of 2 gives a tone at a band's centre an envelope equal to its amplitude.
_COEFFICIENTS = np.array([_POLES.real, _POLES.imag, 2 * (1 - abs(_POLES)) ** _ORDER])


class FilterBank:
    """The bank with its memory, so that long audio can go through it piece by piece."""

    def __init__(self) -> None:
        self._state = np.zeros(2 * _ORDER * _LANES)

    def analytic(self, audio: np.ndarray) -> np.ndarray:
        """The next complex outputs, sample x band."""
        output = np.empty((len(audio), _LANES), np.complex64)
        _filter(
            np.asarray(audio, np.float32),
            _COEFFICIENTS,
            self._state,
            output.view(np.float32),
            False,
        )
        return output[:, :N_BANDS]

    def modulations(self, audio: np.ndarray) -> np.ndarray:
        """The next envelopes and frequency deviations (Hz), as sample x 2 x band."""
        output = np.empty((len(audio), 2 * _LANES), np.float32)
        _filter(np.asarray(audio, np.float32), _COEFFICIENTS, self._state, output, True)
        return output.reshape(len(audio), 2, _LANES)[..., :N_BANDS]


def gammatone(audio: np.ndarray) -> np.ndarray:
    """Split a sound into 30 critical bands.

    Parameters
    ----------
    audio : ndarray, shape (sample,)
        At 16 kHz.

    Returns
    -------
    ndarray of complex, sample x band
        The real part is that band's sound, and the size its envelope.
    """
    return FilterBank().analytic(audio)


def envelope_and_deviation(audio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Demodulate each gammatone band.

    Parameters
    ----------
    audio : ndarray, shape (sample,)
        At 16 kHz.

    Returns
    -------
    ndarray, sample x band
        The envelope, in the audio's units.
    ndarray, sample x band
        How far the frequency is above the band's centre, in Hz.
    """
    both = FilterBank().modulations(audio)
    return both[:, 0], both[:, 1]


@numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _filter(
    audio: np.ndarray,
    coefficients: np.ndarray,
    state: np.ndarray,
    output: np.ndarray,
    demodulate: bool,
) -> None:
    """The inner loops run across bands, which are independent, so they become vector code."""
    pole_re, pole_im, gain = coefficients[0], coefficients[1], coefficients[2]
    own, last = state.copy(), 2 * (_ORDER - 1) * _LANES
    before = np.empty(2 * _LANES)
    for sample in range(len(audio)):
        value = audio[sample] + 1e-30  # keeps digital silence clear of slow denormal numbers
        for lane in range(2 * _LANES):
            before[lane] = own[last + lane]
        for band in range(_LANES):
            re, im = value * gain[band], 0.0
            for stage in range(_ORDER):
                at = 2 * stage * _LANES + band
                re += pole_re[band] * own[at] - pole_im[band] * own[at + _LANES]
                im += pole_re[band] * own[at + _LANES] + pole_im[band] * own[at]
                own[at], own[at + _LANES] = re, im
        row = output[sample]
        if not demodulate:
            for band in range(_LANES):
                row[2 * band], row[2 * band + 1] = own[last + band], own[last + _LANES + band]
            continue
        for band in range(_LANES):
            re, im = own[last + band], own[last + _LANES + band]
            # Where the phase would be had it moved at the centre frequency since the last sample.
            ahead_re = before[band] * pole_re[band] - before[_LANES + band] * pole_im[band]
            ahead_im = before[band] * pole_im[band] + before[_LANES + band] * pole_re[band]
            envelope, earlier = np.sqrt(re**2 + im**2), np.sqrt(ahead_re**2 + ahead_im**2)
            sine = (im * ahead_re - re * ahead_im) / (envelope * earlier + 1e-100)
            angle = sine * (1 + sine**2 / 6 + 3 * sine**4 / 40)  # arcsine, to 0.01% at 900 Hz
            row[band] = envelope if envelope > _QUIET else 0
            row[_LANES + band] = angle * (SAMPLE_RATE_HZ / (2 * np.pi)) if earlier > _QUIET else 0
    for at in range(len(own)):  # a slice would take seconds to compile
        state[at] = own[at]
