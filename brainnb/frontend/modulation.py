"""Modulation features: the spectra of each band's envelope (AM) and frequency deviation (FM)."""

import functools
import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .filterbank import N_BANDS, FilterBank
from .mel import SAMPLE_RATE_HZ

N_FFT = 8192
N_BINS = 50
_THIRDS_STRIDE = 5  # a third of a phone is too short to tell neighbouring bins apart
# The columns of ``phone_modulations``.
AM, FM, WHOLE_PHONE = slice(0, N_BINS), slice(N_BINS, 2 * N_BINS), slice(0, 2 * N_BINS)
N_FEATURES = 2 * N_BINS + 3 * 2 * N_BINS // _THIRDS_STRIDE
WITH_THIRDS = slice(0, N_FEATURES)

_POOL = SAMPLE_RATE_HZ // 200  # 5 ms


def modulation_rates_hz() -> np.ndarray:
    """Give the modulation rates of `phone_modulations`.

    Returns
    -------
    ndarray, shape (50,)
        In Hz, from 0 to 96.
    """
    return np.arange(N_BINS) * SAMPLE_RATE_HZ / N_FFT


@functools.cache
def _waves(stride: int) -> np.ndarray:
    """Cosines, then sines, sample x bin. For so few bins a product is faster than an FFT."""
    angles = 2 * np.pi / N_FFT * np.outer(np.arange(N_FFT), np.arange(0, N_BINS, stride))
    return np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)


def _spectra(signals: np.ndarray, level: float, stride: int = 1) -> np.ndarray:
    """AM and FM bins, band x feature, from a segment's sample x (envelopes, deviations)."""
    cosines, sines = np.split(_waves(stride)[: len(signals)].T @ signals, 2)
    am, fm = np.split(np.sqrt(cosines**2 + sines**2), 2, axis=1)
    band_level = am[0] / max(len(signals), 1)
    am /= np.where(band_level > 0, band_level, 1)
    am[0] = band_level / level if level > 0 else 0
    return np.vstack([am, fm * np.float32(2 * np.pi / SAMPLE_RATE_HZ)]).T


def phone_modulations(audio: np.ndarray, starts_ms: np.ndarray, ends_ms: np.ndarray) -> np.ndarray:
    """Compute Höge's AM and FM spectra for each segment and band.

    Columns ``AM`` and ``FM`` are the first 50 bins of 8192-point spectra; a longer segment is cut.
    AM's first bin is the band's level relative to the sound's, and its others are relative to the
    band's level. The columns after them are our extension: every fifth bin again, for the segment's
    onset, middle and end.

    Parameters
    ----------
    audio : ndarray, shape (sample,)
        At 16 kHz.
    starts_ms, ends_ms : array-like, shape (segment,)
        In order of time.

    Returns
    -------
    ndarray, segment x band x feature
        160 features; ``AM``, ``FM`` and ``WITH_THIRDS`` are slices of them.
    """
    bounds = np.rint(np.array([starts_ms, ends_ms], float) * SAMPLE_RATE_HZ / 1000).astype(int)
    features = np.empty((bounds.shape[1], N_BANDS, N_FEATURES), np.float32)
    bank, done = FilterBank(), 0
    for own, (start, end) in zip(features, bounds.clip(0, len(audio)).T, strict=True):
        end = min(end, start + N_FFT)
        if not 0 <= start - done <= N_FFT:  # the filters forget long before that
            bank, done = FilterBank(), max(0, start - N_FFT)
        signals = bank.modulations(audio[done:end])[start - done :].reshape(-1, 2 * N_BANDS)
        done, level = end, float(np.abs(audio[start:end]).sum()) / max(end - start, 1)
        thirds = (signals[a:b] for a, b in itertools.pairwise(np.arange(4) * len(signals) // 3))
        own[:] = np.hstack(
            [_spectra(signals, level), *(_spectra(t, level, _THIRDS_STRIDE) for t in thirds)]
        )
    return features


def short_time_modulations(audio: np.ndarray, with_spectra: bool = True) -> dict[str, np.ndarray]:
    """Compute gammatone frames of 25 ms every 10 ms, which see nothing after their own end.

    Parameters
    ----------
    audio : ndarray, shape (sample,)
        At 16 kHz.
    with_spectra : bool
        Also give "modulation".

    Returns
    -------
    dict of ndarray, frame x feature
        "bands" is the log envelope of each band. "modulation" holds each band's AM spectrum from 10
        to 50 Hz and FM spectrum from 0 to 20 Hz, over the 100 ms up to the frame's end.
    """
    audio = np.pad(audio, (0, max(0, 5 * _POOL - len(audio))))
    audio, bank, piece = audio[: len(audio) // _POOL * _POOL], FilterBank(), 50 * _POOL
    pieces = (bank.modulations(audio[at : at + piece]) for at in range(0, len(audio), piece))
    pooled = np.concatenate([part.reshape(-1, _POOL, 2, N_BANDS).mean(axis=1) for part in pieces])
    floor = np.float32(1e-5)
    frames = {
        "bands": np.log(sliding_window_view(pooled[:, 0], 5, axis=0)[::2].mean(axis=-1) + floor)
    }
    if with_spectra:
        history = sliding_window_view(np.pad(pooled, ((15, 0), (0, 0), (0, 0))), 20, axis=0)[::2]
        spectra = np.abs(np.fft.rfft(history)[..., :6]) / 20
        am, fm = spectra[:, 0, :, 1:] / (spectra[:, 0, :, :1] + floor), spectra[:, 1, :, :3] / 100
        frames["modulation"] = np.concatenate([am, fm], axis=2).reshape(len(am), -1)
    return frames
