"""From a waveform to a network's input: log-mel, level removal, deltas and context."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

SAMPLE_RATE_HZ = 16_000
FRAME_MS = 25
STEP_MS = 10
_FRAME = FRAME_MS * SAMPLE_RATE_HZ // 1000
_STEP = STEP_MS * SAMPLE_RATE_HZ // 1000
_N_FFT = 512
POWER_FLOOR = 1e-6  # about the noise of a quiet recording, so digital silence is no outlier
_PRIOR_FRAMES = 100


def mel_edges_hz(n_bands: int = 40) -> np.ndarray:
    """The corners of the triangular filters, evenly spaced on HTK's mel scale up to 8 kHz."""
    return 700 * np.expm1(np.linspace(0, np.log1p(SAMPLE_RATE_HZ / 2 / 700), n_bands + 2))


@functools.cache
def mel_filters(n_bands: int = 40) -> np.ndarray:
    """Make triangular filters that are evenly spaced on HTK's mel scale.

    Parameters
    ----------
    n_bands : int
        The number of filters, up to 8 kHz.

    Returns
    -------
    ndarray, band x FFT bin
        Weights from 0 to 1, for 257 bins from 0 to 8 kHz.
    """
    bins_hz, edges_hz = fft.rfftfreq(_N_FFT, 1 / SAMPLE_RATE_HZ), mel_edges_hz(n_bands)
    filters = [
        np.interp(bins_hz, corners, [0, 1, 0]) for corners in sliding_window_view(edges_hz, 3)
    ]
    return np.array(filters, dtype=np.float32)


def frames(audio: np.ndarray) -> np.ndarray:
    """Stretches of 25 ms every 10 ms, frame x sample. Frame ``t`` starts at ``10 t`` ms."""
    audio = np.pad(np.asarray(audio, np.float32), (0, max(0, _FRAME - len(audio))))
    return sliding_window_view(audio, _FRAME)[::_STEP]


def power_spectra(audio: np.ndarray) -> np.ndarray:
    """Take the power spectrum of 25 ms every 10 ms, under a Hamming window.

    Parameters
    ----------
    audio : ndarray, shape (sample,)
        At 16 kHz.

    Returns
    -------
    ndarray, frame x FFT bin
        257 bins from 0 to 8 kHz. Frame ``t`` starts at ``10 t`` ms.
    """
    spectra = fft.rfft(frames(audio) * np.hamming(_FRAME).astype(np.float32), _N_FFT)
    return spectra.real**2 + spectra.imag**2


def log_mel(audio: np.ndarray, n_bands: int = 40) -> np.ndarray:
    """Take the log of the power in each mel band.

    Parameters
    ----------
    audio : ndarray, shape (sample,)
        At 16 kHz.
    n_bands : int
        The number of filters, up to 8 kHz.

    Returns
    -------
    ndarray, frame x band
        Natural logs. Frame ``t`` covers 25 ms from ``10 t`` ms.
    """
    return np.log(power_spectra(audio) @ mel_filters(n_bands).T + np.float32(POWER_FLOOR))


def long_log_mel(audio: np.ndarray, n_bands: int = 40) -> np.ndarray:
    """``log_mel`` a minute at a time, since an hour's spectra would take gigabytes."""
    minute = 60 * SAMPLE_RATE_HZ
    starts = range(0, max(1, len(audio) - _FRAME + 1), minute)
    return np.vstack([log_mel(audio[at : at + minute + _FRAME - _STEP], n_bands) for at in starts])


def remove_running_mean(features: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Subtract each band's mean so far.

    This takes out the microphone and the level. The usual mean over the whole utterance would let
    every frame see the end of the word, and so void the latencies of an RSA.

    Parameters
    ----------
    features : ndarray, frame x band
        One frame every 10 ms.
    prior : ndarray, shape (band,)
        The mean to start from, which counts as one second of frames.

    Returns
    -------
    ndarray, frame x band
        No frame depends on a later one.
    """
    counts = np.arange(1, len(features) + 1, dtype=np.float32)[:, None] + _PRIOR_FRAMES
    centred = features - prior
    return centred - np.cumsum(centred, axis=0) / counts


def deltas(features: np.ndarray) -> np.ndarray:
    """Take half the change from the frame before to the frame after.

    Parameters
    ----------
    features : ndarray, frame x band
        One frame every 10 ms.

    Returns
    -------
    ndarray, frame x band
        The first and last frames are repeated at the edges.
    """
    padded = repeat_edges(features, 1)
    return (padded[2:] - padded[:-2]) / 2


def repeat_edges(features: np.ndarray, n_frames: int) -> np.ndarray:
    return np.concatenate([features[[0] * n_frames], features, features[[-1] * n_frames]])


def stack_context(features: np.ndarray, context: int = 4) -> np.ndarray:
    """Join each frame with its neighbours.

    Parameters
    ----------
    features : ndarray, frame x band
        One frame every 10 ms.
    context : int
        Frames on either side. The first and last are repeated at the edges.

    Returns
    -------
    ndarray, frame x (band x (2 context + 1))
        A read-only view, with the earliest frame first in each row.
    """
    width = features.shape[1]
    flat = repeat_edges(features, context).ravel()
    return sliding_window_view(flat, width * (2 * context + 1))[::width]


@dataclass(frozen=True)
class FrontEnd:
    """The shape of a network's input. The default is Wingfield's 720 values.

    Attributes
    ----------
    n_bands : int
        Mel bands.
    n_deltas : int
        1 adds deltas, and 2 their deltas too.
    context : int
        Frames on either side.
    is_causal : bool
        All of the context comes before the frame, and deltas are changes since earlier frames.
    """

    n_bands: int = 40
    n_deltas: int = 1
    context: int = 4
    is_causal: bool = False

    @property
    def n_inputs(self) -> int:
        return self.n_bands * (1 + self.n_deltas) * (2 * self.context + 1)

    @property
    def lookahead_ms(self) -> int:
        return 0 if self.is_causal else STEP_MS * (self.context + self.n_deltas)

    def with_deltas(self, features: np.ndarray) -> np.ndarray:
        orders = [features]
        for _ in range(self.n_deltas):
            last = orders[-1]
            orders.append(
                np.diff(last, axis=0, prepend=last[:1]) if self.is_causal else deltas(last)
            )
        return np.hstack(orders)

    def padded(self, features: np.ndarray) -> np.ndarray:
        """With its edges repeated, so that frame ``t``'s input is the rows from ``t`` on."""
        n_after = 0 if self.is_causal else self.context
        return np.pad(features, ((2 * self.context - n_after, n_after), (0, 0)), "edge")

    def stacked(self, features: np.ndarray) -> np.ndarray:
        """Each frame with its context, as a read-only view."""
        return sliding_window_view(self.padded(features).ravel(), self.n_inputs)[
            :: features.shape[1]
        ]
