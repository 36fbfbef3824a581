"""Sums of products of lagged features and responses, made without the lagged matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

_VALUES_AT_ONCE = 2**20


@dataclass
class Sums:
    """Sums over some samples. A column is a (lag, component) of the lagged features."""

    n: int
    x: np.ndarray  # column
    y: np.ndarray  # site
    xx: np.ndarray  # column x column
    yx: np.ndarray  # site x column
    yy: np.ndarray  # site

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(own + vars(other)[name] for name, own in vars(self).items()))

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(*(own - vars(other)[name] for name, own in vars(self).items()))


def sums_over(
    is_used: np.ndarray, features: np.ndarray, people: Sequence[np.ndarray], lags: np.ndarray
) -> Sums:
    """The sums over the samples that are used. Everyone's sites lie side by side."""
    at_first_lag = np.roll(features, lags[0], axis=0)
    ones = np.ones((len(features), 1))
    x, first_rows, *yx = _lagged_products(is_used, features, [ones, at_first_lag, *people], lags)
    y, yy = np.hstack([_sum_and_squares(person, is_used) for person in people])
    xx = _from_first_rows(first_rows, is_used, features, lags)
    return Sums(int(is_used.sum()), x[0], y, xx, np.vstack(yx), yy)


def _sum_and_squares(values: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    totals = np.zeros((2, values.shape[1]))
    for rows in _in_parts(np.flatnonzero(is_used), values.shape[1]):
        part = values[rows].astype(float)
        totals += part.sum(axis=0), np.einsum("ts,ts->s", part, part)
    return totals


def _in_parts(items: np.ndarray, values_each: int, fewest: int = 1) -> list[np.ndarray]:
    step = max(fewest, _VALUES_AT_ONCE // values_each)
    return [items[first : first + step] for first in range(0, len(items), step)]


def _lagged_products(
    is_used: np.ndarray, features: np.ndarray, signals: Sequence[np.ndarray], lags: np.ndarray
) -> list[np.ndarray]:
    """For each signal, its columns times the lagged features, as its column x (lag, component).

    These are cross-correlations, so they are summed as spectra of short blocks.
    """
    n_fft = fft.next_fast_len(max(64, 4 * len(lags)), real=True)
    block = n_fft - len(lags) + 1
    starts = block * np.unique(np.flatnonzero(is_used) // block)
    shapes = [(n_fft // 2 + 1, signal.shape[1], features.shape[1]) for signal in signals]
    spectra = [np.zeros(shape, complex) for shape in shapes]
    widest = max(signal.shape[1] for signal in signals)
    for some in _in_parts(starts, n_fft * widest, fewest=16):
        rows = np.arange(n_fft)[:, None] + some
        x = fft.rfft(features.take(rows - lags[-1], axis=0, mode="clip"), axis=0).conj()
        is_kept = is_used.take(rows, mode="clip")
        is_kept[block:] = False
        for spectrum, signal in zip(spectra, signals, strict=True):
            y = signal.take(rows, axis=0, mode="clip").astype(float)
            y[~is_kept] = 0
            spectrum += fft.rfft(y, axis=0).swapaxes(1, 2) @ x
    shifts = lags - lags[-1]
    products = (fft.irfft(spectrum, n_fft, axis=0)[shifts] for spectrum in spectra)
    return [product.swapaxes(0, 1).reshape(product.shape[1], -1) for product in products]


def _from_first_rows(
    first_rows: np.ndarray, is_used: np.ndarray, features: np.ndarray, lags: np.ndarray
) -> np.ndarray:
    """The lagged features' products with themselves, from those of the first lag.

    Making both lags one longer moves every run of used samples one sample back: it gains the
    sample before its first, and loses its last. But for those, the matrix is block Toeplitz.
    """
    width, n_columns = first_rows.shape
    xx = np.zeros((n_columns, n_columns))
    changes = np.diff(is_used.astype(np.int8))
    for edges in _in_parts(np.flatnonzero(changes), n_columns):
        rows = features[edges[:, None] - lags[:-1]].reshape(len(edges), n_columns - width)
        xx[width:, width:] += (rows.T * changes[edges]) @ rows
    xx[:width], xx[:, :width] = first_rows, first_rows.T
    for row in range(width, n_columns, width):
        xx[row : row + width, width:] += xx[row - width : row, :-width]
    return xx
