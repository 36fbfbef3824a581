"""Exact average ranks, in time that is linear in the number of values, and without sorting.

Values are spread evenly over 32 times as many places, each of which is one bit. A value's rank is
then the number of set bits below its own. The few that share a place are compared directly.
"""

import numpy as np
from numba import uint32, uint64

from .simd import count_bits, inner, kernel, lowest_bit, prefetch, top_bits

# Distances are ranked as whole multiples of 1e-12, so that rounding error breaks no true tie.
KEYS_PER_UNIT = 1e12
_SHARED = uint64(2**31)
_QUANTILES = np.array([0, 0.02, 0.14, 0.86, 0.98, 0.9999])
_SHARES = (0.045, 0.125, 0.66, 0.125, 0.045)  # the tails get extra room, being far from straight
_MAX_BEYOND = 100
_UNTIED, _TIED, _GAVE_UP = range(3)
_AT_ONCE = 8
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


def rank_keys(keys: np.ndarray, ranks: np.ndarray) -> None:
    """``unit_ranks`` of each row of ``keys``, written into float32 ``ranks``.

    The keys are whole numbers in float64. Their rows may be padded beyond the length of ``ranks``.
    """
    n = ranks.shape[1]
    # What turns doubled ranks, from 0 and without ties, into centred ranks of length one.
    scale = np.float32(1 / np.sqrt(max(n**3 - n, 1) / 3))
    # A word has two halves. The first counts its values, and the second has a bit for each place.
    words, outcomes = np.empty(n + 1, np.uint64), np.empty(len(keys), np.uint32)
    _rank_rows(keys, *_pieces(keys[:, :n]), scale, words, words.view(np.uint32), ranks, outcomes)
    for row in np.flatnonzero(outcomes):
        if outcomes[row] == _GAVE_UP:
            _by_sorting(keys[row, :n], ranks[row])
        _restore_length(ranks[row])


def _pieces(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Five straight pieces that follow each row's distribution: its middle, and knots from that."""
    n = keys.shape[1]
    sample = np.sort(keys[:, :: 1 + n // (300 if n > 8192 else 50)])
    middles = sample[:, sample.shape[1] // 2].copy()
    knots = sample.take((_QUANTILES * sample.shape[1]).astype(int), axis=1) - middles[:, None]
    # Guessing the ends saves a pass through memory. Whatever lies beyond them shares one place.
    knots[:, 0] -= 2 * (knots[:, 2] - knots[:, 1])
    knots[:, 5] += 2 * (knots[:, 4] - knots[:, 3])
    return middles, knots.astype(np.float32)


@kernel()
def _rank_rows(
    keys: np.ndarray,
    middles: np.ndarray,
    knots: np.ndarray,
    scale: np.float32,
    words: np.ndarray,
    halves: np.ndarray,
    ranks: np.ndarray,
    outcomes: np.ndarray,
) -> None:
    n = ranks.shape[1]
    places, sharers = np.empty(n, np.uint32), np.empty(n + _AT_ONCE, np.uint32)
    for row in range(len(keys)):
        own, out = keys[row, :n], ranks[row]
        if _place(own, middles[row], knots[row], places) > _MAX_BEYOND:
            for key in own:  # the sample has missed a crowd of outliers
                knots[row, 0] = min(knots[row, 0], key - middles[row])
                knots[row, 5] = max(knots[row, 5], key - middles[row])
            _place(own, middles[row], knots[row], places)
        _mark(places, words)
        _accumulate(halves)
        n_sharers = _count_below(places, words, scale, out, sharers)
        outcomes[row] = _settle(own, places, halves, sharers[:n_sharers], scale, out)


@inner(fastmath={"nnan", "nsz"})
def _place(keys: np.ndarray, middle: float, knots: np.ndarray, places: np.ndarray) -> int:
    """No step here can swap two values. Returns how many lie beyond the ends."""
    slopes, narrow, n_beyond = np.empty(5, np.float32), np.empty(_CHUNK, np.float32), np.int32(0)
    for piece in range(5):
        slopes[piece] = (
            31.99 * len(keys) * _SHARES[piece] / max(knots[piece + 1] - knots[piece], 1.0)
        )
    k0, k1, k2, k3, k4, k5 = knots[0], knots[1], knots[2], knots[3], knots[4], knots[5]
    s0, s1, s2, s3, s4 = slopes[0], slopes[1], slopes[2], slopes[3], slopes[4]
    for first in range(0, len(keys), _CHUNK):
        # A loop of its own for the doubles lets the next one take twice as many values at a time.
        own, out = keys[first : first + _CHUNK], places[first : first + _CHUNK]
        for i in range(len(own)):
            narrow[i] = own[i] - middle
        for i in range(0, _CHUNK, 8):
            prefetch(own, 8 * _CHUNK + i)
        for i in range(len(own)):
            key = min(max(narrow[i], k0), k5)
            n_beyond = np.int32(n_beyond + (key != narrow[i]))
            place = s0 * (min(key, k1) - k0) + s1 * (min(max(key, k1), k2) - k1)
            place += s2 * (min(max(key, k2), k3) - k2) + s3 * (min(max(key, k3), k4) - k3)
            out[i] = np.int32(place + s4 * (max(key, k4) - k4))
    return int(n_beyond)


@inner()
def _mark(places: np.ndarray, words: np.ndarray) -> None:
    """Add each value to both halves at once. Two in one place carry, and so leave too few bits."""
    words[:] = 0
    for i in range(len(places)):
        words[places[i] >> uint32(5)] += (uint64(2**32) << uint64(places[i] & 31)) + uint64(1)


@inner()
def _accumulate(halves: np.ndarray) -> None:
    """Turn the counts into running totals, and flag the words in which a place is shared."""
    total = uint64(0)
    for word in range(len(halves) // 2):
        count = uint64(halves[2 * word])
        total += count
        halves[2 * word] = total | (count_bits(uint64(halves[2 * word + 1])) - count) & _SHARED


@inner()
def _count_below(
    places: np.ndarray, words: np.ndarray, scale: np.float32, ranks: np.ndarray, sharers: np.ndarray
) -> int:
    """Write the ranks, and list the values in flagged words, whose ranks are not yet right."""
    centre, fetched = np.int32(len(ranks) - 1), np.empty(_CHUNK, np.uint64)
    fetched_halves, below = fetched.view(np.uint32), np.empty(_CHUNK, np.uint32)
    n_sharers = uint64(0)
    for first in range(0, len(ranks), _CHUNK):
        own, out = places[first:], ranks[first : first + _CHUNK]
        # The scattered reads get a loop of their own, so that the arithmetic is vectorised.
        for i in range(len(out)):
            fetched[i] = words[own[i] >> uint32(5)]
        for i in range(len(out)):
            from_here = uint32(fetched_halves[2 * i + 1] >> uint32(own[i] & 31))
            below[i] = count = uint32(fetched_halves[2 * i] - count_bits(from_here))
            out[i] = np.float32(np.int32(2 * count - centre)) * scale
        below[len(out) :] = 0
        for part in range(0, _CHUNK, 64):
            flags, end = top_bits(below, part), n_sharers
            n_sharers += count_bits(flags)
            while True:  # to write too many, and overwrite them later, beats a mispredicted branch
                for _ in range(_AT_ONCE):
                    sharers[end] = first + part + lowest_bit(flags)
                    flags, end = flags & (flags - uint64(1)), end + uint64(1)
                if not flags:
                    break
    return int(n_sharers)


@inner()
def _settle(
    keys: np.ndarray,
    places: np.ndarray,
    halves: np.ndarray,
    sharers: np.ndarray,
    scale: np.float32,
    ranks: np.ndarray,
) -> int:
    """Compare each sharer with the earlier ones of its word, which form a linked list."""
    n = len(sharers)
    own, settled = np.empty(n + 1), np.empty(n + 1, np.int32)
    heads, previous = np.empty(n + 1, np.uint32), np.empty(n + 1, np.uint32)
    for new in range(1, n + 1):  # 0 ends a list
        sharer = sharers[uint64(new - 1)]
        home = uint64(2) * uint64(places[sharer] >> uint32(5))
        own[new], settled[new] = keys[sharer], 2 * np.int64(halves[home] ^ _SHARED) - 2
        heads[new], halves[home + uint64(1)] = home + uint64(1), 0
    # All lists are walked together, a step in each round, since their lengths defeat prediction.
    news, others, n_walking = np.empty(n + 1, np.uint32), np.empty(n + 1, np.uint32), uint64(0)
    for new in range(1, n + 1):
        previous[new] = others[n_walking] = other = halves[heads[new]]
        halves[heads[new]] = news[n_walking] = new
        n_walking += uint64(other > 0)
    budget, may_tie = 20 * n, False
    while n_walking:
        budget -= int(n_walking)
        if budget < 0:  # so many ties, or so uneven a spread, that sorting is faster
            return _GAVE_UP
        n_steps, n_walking = n_walking, uint64(0)
        for step in range(n_steps):
            later, earlier = news[step], others[step]
            sign = (own[later] > own[earlier]) - (own[later] < own[earlier])
            settled[later] += sign - 1
            settled[earlier] -= sign + 1
            may_tie |= sign == 0
            news[n_walking], others[n_walking] = later, previous[earlier]
            n_walking += uint64(previous[earlier] > 0)
    for new in range(n):
        ranks[sharers[new]] = np.float32(settled[new + 1] - (len(ranks) - 1)) * scale
    return _TIED if may_tie else _UNTIED


@kernel()
def _by_sorting(keys: np.ndarray, ranks: np.ndarray) -> None:
    """Centred ranks, at any length."""
    order, first, n = np.argsort(keys, kind="mergesort"), 0, len(keys)
    for stop in range(1, n + 1):
        if stop == n or keys[order[stop]] != keys[order[first]]:
            for i in range(first, stop):
                ranks[order[i]] = first + stop - n
            first = stop


@kernel(fastmath={"reassoc"})
def _restore_length(ranks: np.ndarray) -> None:
    power = 0.0
    for i in range(len(ranks)):
        power += np.float64(ranks[i]) ** 2
    scale = power**-0.5 if power > 0 else np.nan
    for i in range(len(ranks)):
        ranks[i] *= scale
