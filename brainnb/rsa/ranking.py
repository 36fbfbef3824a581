"""Exact average ranks, in time that is linear in the number of values, and without sorting.

Values are spread evenly over 32 times as many places, each of which is one bit. A value's rank is
then the number of set bits below its own. The few that share a place are compared directly.
"""

import numba
import numpy as np
from numba import uint32, uint64

from .simd import count_bits, prefetch

# Distances are ranked as whole multiples of 1e-12, so that rounding error breaks no true tie.
KEYS_PER_UNIT = 1e12
_HALF = uint64(32)
_LOW = uint64(2**32 - 1)
_QUANTILES = (0.02, 0.14, 0.86, 0.98)
_SHARES = (0.045, 0.125, 0.66, 0.125, 0.045)  # the tails get extra room, being far from straight
_AHEAD = 64


def as_keys(distances: np.ndarray) -> np.ndarray:
    """Rows of finite distances as int64, to 12 decimals of the power of ten that holds them."""
    largest = np.abs(distances).max(axis=-1, keepdims=True).astype(float)
    unit = 10 ** np.ceil(np.log10(np.where(largest > 0, largest, 2) / 2.001))
    return np.rint(distances * (KEYS_PER_UNIT / unit)).astype(np.int64, order="C")


def unit_ranks(distances: np.ndarray) -> np.ndarray:
    """Centred ranks of length one along the last axis, so that a dot product is Spearman's rho.

    A row that is constant, or holds a NaN, comes back as NaN.
    """
    rows = distances.reshape(-1, distances.shape[-1])
    ranks = np.empty(rows.shape, np.float32)
    step = max(1, 2**20 // rows.shape[1])
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        is_finite = np.isfinite(part).all(axis=1, keepdims=True)
        rank_keys(as_keys(np.where(is_finite, part, 0)), ranks[start : start + step])
    return ranks.reshape(distances.shape)


@numba.njit(nogil=True, cache=True)
def rank_keys(keys: np.ndarray, ranks: np.ndarray) -> None:
    """``unit_ranks`` of each row of int64 ``keys``, written into float32 ``ranks``."""
    n = keys.shape[1]
    # A word holds 32 places in its low half. Its high half counts its values, later those below.
    words = np.empty(n + 2, np.uint64)
    places, sharers = np.zeros(n + _AHEAD, np.uint32), np.empty(n + 1, np.uint32)
    previous = np.empty(n, np.int32)
    for row in range(len(keys)):
        _spread_evenly(keys[row], places)
        _mark(places, words)
        _accumulate(words)
        n_sharers = _count_below(places, words, ranks[row], sharers)
        _settle(keys[row], places, words, sharers[:n_sharers], previous, ranks[row])
        _scale(ranks[row])


@numba.njit(nogil=True, cache=True, fastmath={"nnan", "nsz"})
def _spread_evenly(keys: np.ndarray, places: np.ndarray) -> None:
    """Map through five straight pieces that follow the distribution. None can swap two values."""
    n = len(keys)
    lowest = highest = keys[0]
    for i in range(n):
        lowest, highest = min(lowest, keys[i]), max(highest, keys[i])
    sample = np.sort(keys[:: 1 + n // (300 if n > 8192 else 50)])
    knots, slopes = np.empty(6), np.empty(5)
    knots[0], knots[5] = lowest, highest
    for piece in range(5):
        if piece < 4:
            knots[piece + 1] = sample[int(_QUANTILES[piece] * len(sample))]
        slopes[piece] = 32 * n * _SHARES[piece] / max(knots[piece + 1] - knots[piece], 1.0)
    k0, k1, k2, k3, k4, _ = knots
    s0, s1, s2, s3, s4 = slopes
    for i in range(n):
        key = float(keys[i])
        place = s0 * (min(key, k1) - k0) + s1 * (min(max(key, k1), k2) - k1)
        place += s2 * (min(max(key, k2), k3) - k2) + s3 * (min(max(key, k3), k4) - k3)
        places[i] = np.uint32(place + s4 * (max(key, k4) - k4))


@numba.njit(nogil=True, cache=True)
def _mark(places: np.ndarray, words: np.ndarray) -> None:
    words[:] = 0
    for i in range(len(places) - _AHEAD):
        prefetch(words, places[i + _AHEAD] >> uint32(5))
        word = places[i] >> uint32(5)
        words[word] = (words[word] | uint64(1) << uint64(places[i] & 31)) + (uint64(1) << _HALF)


@numba.njit(nogil=True, cache=True)
def _accumulate(words: np.ndarray) -> None:
    below = uint64(0)
    for i in range(len(words)):
        word = words[i]
        words[i] = below | word & _LOW
        below += word & ~_LOW


@numba.njit(nogil=True, cache=True)
def _count_below(
    places: np.ndarray, words: np.ndarray, ranks: np.ndarray, sharers: np.ndarray
) -> int:
    """Write doubled centred ranks, and list the values in words where two share a place."""
    n, n_sharers = len(ranks), 0
    found, counts = np.empty(64, np.uint64), np.empty(64, np.uint64)
    for first in range(0, n, 64):
        # Only the look-up is scalar. The arithmetic has its own loop, which becomes vector code.
        own, out = places[first : first + 128], ranks[first : first + 64]
        for i in range(len(out)):
            prefetch(words, own[i + _AHEAD] >> uint32(5))
            home = own[i] >> uint32(5)
            found[i], counts[i] = words[home], words[home + uint32(1)]
        flags = uint64(0)
        for i in range(len(out)):
            below, bits = found[i] >> _HALF, found[i] & _LOW
            lower = count_bits(bits & (uint64(1) << uint64(own[i] & 31)) - uint64(1))
            out[i] = np.int32(2 * np.int32(below + lower) + 1 - n)
            flags |= uint64((counts[i] >> _HALF) - below != count_bits(bits)) << uint64(i)
        while flags:
            sharers[uint64(n_sharers)] = first + np.int64(count_bits(~flags & (flags - uint64(1))))
            flags &= flags - uint64(1)
            n_sharers += 1
    return n_sharers


@numba.njit(nogil=True, cache=True)
def _settle(
    keys: np.ndarray,
    places: np.ndarray,
    words: np.ndarray,
    sharers: np.ndarray,
    previous: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Compare each sharer with the earlier ones of its word, which form a linked list."""
    own, homes = keys[sharers], places[sharers] >> uint32(5)
    budget = 20 * len(sharers)
    doubled = np.empty(len(sharers), np.int32)
    for new in range(len(sharers)):
        doubled[new] = 2 * np.int32(words[homes[new]] >> _HALF) + 1 - len(keys)
    for home in homes:
        words[home] = 0
    for new in range(len(sharers)):
        previous[new], words[homes[new]] = np.int32(words[homes[new]]) - 1, new + 1
    for new in range(len(sharers)):
        other = previous[new]
        while other >= 0:
            sign = (own[new] > own[uint32(other)]) - (own[new] < own[uint32(other)])
            doubled[new] += 1 + sign
            doubled[uint32(other)] += 1 - sign
            other, budget = previous[uint32(other)], budget - 1
        if budget < 0:  # so many ties, or so uneven a spread, that sorting is faster
            _by_sorting(keys, ranks)
            return
    for new in range(len(sharers)):
        ranks[sharers[new]] = doubled[new]


@numba.njit(nogil=True, cache=True)
def _by_sorting(keys: np.ndarray, ranks: np.ndarray) -> None:
    order, first, n = np.argsort(keys, kind="mergesort"), 0, len(keys)
    for stop in range(1, n + 1):
        if stop == n or keys[order[stop]] != keys[order[first]]:
            for i in range(first, stop):
                ranks[order[i]] = first + stop - n
            first = stop


@numba.njit(nogil=True, cache=True, fastmath={"reassoc"})
def _scale(ranks: np.ndarray) -> None:
    power = 0.0
    for i in range(len(ranks)):
        power += float(ranks[i]) * float(ranks[i])
    scale = np.float32(power**-0.5 if power > 0 else np.nan)
    for i in range(len(ranks)):
        ranks[i] *= scale
