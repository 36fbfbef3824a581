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
_SHARED = uint64(2**63)  # marks a word in which two values share a place
_QUANTILES = (0.02, 0.14, 0.86, 0.98)
_SHARES = (0.045, 0.125, 0.66, 0.125, 0.045)  # the tails get extra room, being far from straight
_MAX_BEYOND = 100
_AHEAD = 64
_CHUNK = 128


def as_keys(distances: np.ndarray) -> np.ndarray:
    """Rows of finite distances as whole numbers: 12 decimals of the power of ten above them."""
    largest = np.abs(distances).max(axis=-1, keepdims=True).astype(float)
    unit = 10 ** np.ceil(np.log10(np.where(largest > 0, largest, 2) / 2.001))
    return np.rint(distances * (KEYS_PER_UNIT / unit), order="C")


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
    """``unit_ranks`` of each row of ``keys``, written into float32 ``ranks``.

    The keys are whole numbers in float64. Their rows may be padded beyond the length of ``ranks``.
    """
    n = ranks.shape[1]
    # A word holds 32 places in its low half. Its high half counts its values, later those below.
    words = np.empty(n + 2, np.uint64)
    places, sharers = np.zeros(n + _AHEAD, np.uint32), np.empty(n + 1, np.uint32)
    previous, doubled = np.empty(n, np.int32), np.empty(n, np.int32)
    for row in range(len(keys)):
        own = keys[row, :n]
        _spread_evenly(own, places)
        _mark(places, words)
        _accumulate(words)
        n_sharers = _count_below(places, words, doubled, sharers)
        may_tie = _settle(own, places, words, sharers[:n_sharers], previous, doubled)
        _scale(doubled, may_tie, ranks[row])


@numba.njit(nogil=True, cache=True)
def _spread_evenly(keys: np.ndarray, places: np.ndarray) -> None:
    """Give each key a place, by five straight pieces that follow the distribution."""
    sample = np.sort(keys[:: 1 + len(keys) // (300 if len(keys) > 8192 else 50)])
    middle, knots = sample[len(sample) // 2], np.empty(6, np.float32)
    for piece in range(4):
        knots[piece + 1] = sample[int(_QUANTILES[piece] * len(sample))] - middle
    # Guessing the ends saves a pass through memory, unless the sample missed a crowd of outliers.
    knots[0] = sample[0] - middle - 2 * (knots[2] - knots[1])
    knots[5] = sample[-1] - middle + 2 * (knots[4] - knots[3])
    if _place(keys, middle, knots, places) > _MAX_BEYOND:
        knots[0], knots[5] = keys.min() - middle, keys.max() - middle
        _place(keys, middle, knots, places)


@numba.njit(nogil=True, cache=True, fastmath={"nnan", "nsz"})
def _place(keys: np.ndarray, middle: float, knots: np.ndarray, places: np.ndarray) -> int:
    """No step here can swap two values. Returns how many lie beyond the ends."""
    slopes, narrow = np.empty(5, np.float32), np.empty(_CHUNK, np.float32)
    for piece in range(5):
        slopes[piece] = 31.99 * len(keys) * _SHARES[piece] / max(knots[piece + 1] - knots[piece], 1)
    k0, k1, k2, k3, k4, k5 = knots
    s0, s1, s2, s3, s4 = slopes
    n_beyond = np.int32(0)
    for first in range(0, len(keys), _CHUNK):
        # A loop of its own for the doubles lets the next one take twice as many values at a time.
        own, out = keys[first : first + _CHUNK], places[first : first + _CHUNK]
        for i in range(len(own)):
            narrow[i] = own[i] - middle
        for i in range(0, _CHUNK, 8):
            prefetch(own, 2 * _CHUNK + i)
        for i in range(len(own)):
            key = min(max(narrow[i], k0), k5)
            n_beyond = np.int32(n_beyond + (key != narrow[i]))
            place = s0 * (min(key, k1) - k0) + s1 * (min(max(key, k1), k2) - k1)
            place += s2 * (min(max(key, k2), k3) - k2) + s3 * (min(max(key, k3), k4) - k3)
            out[i] = np.int32(place + s4 * (max(key, k4) - k4))
    return int(n_beyond)


@numba.njit(nogil=True, cache=True)
def _mark(places: np.ndarray, words: np.ndarray) -> None:
    words[:] = 0
    for i in range(len(places) - _AHEAD):
        prefetch(words, places[i + _AHEAD] >> uint32(5))
        home, bit = places[i] >> uint32(5), uint64(places[i] & 31)
        word = words[home]
        words[home] = (word | uint64(1) << bit | word >> bit << uint64(63)) + (uint64(1) << _HALF)


@numba.njit(nogil=True, cache=True)
def _accumulate(words: np.ndarray) -> None:
    below = uint64(0)
    for i in range(len(words)):
        count = words[i] & ~(_LOW | _SHARED)
        words[i] += below - count
        below += count


@numba.njit(nogil=True, cache=True)
def _count_below(
    places: np.ndarray, words: np.ndarray, doubled: np.ndarray, sharers: np.ndarray
) -> int:
    """Write doubled ranks, and list the values in words where two share a place."""
    n_sharers = uint64(0)
    for i in range(len(doubled)):
        prefetch(words, places[i + _AHEAD] >> uint32(5))
        word = words[places[i] >> uint32(5)]
        lower = count_bits(word & (uint64(1) << uint64(places[i] & 31)) - uint64(1))
        doubled[i] = uint64(2) * ((word >> _HALF) + lower)
        sharers[n_sharers] = i
        n_sharers += word >> uint64(63)
    return np.int64(n_sharers)


@numba.njit(nogil=True, cache=True)
def _settle(
    keys: np.ndarray,
    places: np.ndarray,
    words: np.ndarray,
    sharers: np.ndarray,
    previous: np.ndarray,
    doubled: np.ndarray,
) -> bool:
    """Compare each sharer with the earlier ones of its word, which form a linked list.

    Returns whether any values may be tied.
    """
    own, homes = keys[sharers], places[sharers] >> uint32(5)
    budget, may_tie = 20 * len(sharers), False
    settled = np.empty(len(sharers), np.int32)
    for new in range(len(sharers)):
        settled[new] = words[homes[new]] >> uint64(31) & ~uint64(1)
    for home in homes:
        words[home] = 0
    for new in range(len(sharers)):
        previous[new], words[homes[new]] = np.int32(words[homes[new]]) - 1, new + 1
    for new in range(len(sharers)):
        other = previous[new]
        while other >= 0:
            sign = (own[new] > own[uint32(other)]) - (own[new] < own[uint32(other)])
            settled[new] += 1 + sign
            settled[uint32(other)] += 1 - sign
            may_tie |= sign == 0
            other, budget = previous[uint32(other)], budget - 1
        if budget < 0:  # so many ties, or so uneven a spread, that sorting is faster
            _by_sorting(keys, doubled)
            return True
    for new in range(len(sharers)):
        doubled[sharers[new]] = settled[new]
    return may_tie


@numba.njit(nogil=True, cache=True)
def _by_sorting(keys: np.ndarray, doubled: np.ndarray) -> None:
    order, first, n = np.argsort(keys, kind="mergesort"), 0, len(keys)
    for stop in range(1, n + 1):
        if stop == n or keys[order[stop]] != keys[order[first]]:
            for i in range(first, stop):
                doubled[order[i]] = first + stop - 1
            first = stop


@numba.njit(nogil=True, cache=True, fastmath={"reassoc"})
def _scale(doubled: np.ndarray, may_tie: bool, ranks: np.ndarray) -> None:
    middle, power = np.int32(len(doubled) - 1), (float(len(doubled)) ** 3 - len(doubled)) / 3
    if may_tie:
        power = 0.0
        for i in range(len(doubled)):
            power += float(doubled[i] - middle) ** 2
    scale = np.float32(power**-0.5 if power > 0 else np.nan)
    for i in range(len(doubled)):
        ranks[i] = np.float32(np.int32(doubled[i] - middle)) * scale
