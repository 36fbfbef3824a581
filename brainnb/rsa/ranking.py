"""Exact average ranks, in time that is linear in the number of pairs.

A counting sort into bins of equal expected size leaves every value within a few places of its
own. Comparing each value with its nearest neighbours, without branches, then settles its rank.
"""

import numba
import numpy as np
from numba import uint32, uint64

# Distances are ranked as whole multiples of 1e-12, so that rounding error breaks no true tie.
KEYS_PER_UNIT = 1e12
_REACH = 4  # neighbours compared on each side; a fuller bin is ranked on its own
_CELL_BITS = 9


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
    cell_edges = np.empty(2**_CELL_BITS + 1, np.uint64)
    bin_starts = np.empty(n + 2, np.uint32)
    places = np.empty(n, np.uint32)
    binned = np.empty(n + 2 * _REACH, np.int64)
    binned[:_REACH], binned[-_REACH:] = -(2**62), 2**62
    doubled = np.empty(n, np.int32)
    crowded = np.empty((n // _REACH + 1, 2), np.int64)
    for row in range(len(keys)):
        _count_bins(keys[row], cell_edges, bin_starts, places)
        n_crowded = _accumulate(bin_starts, crowded)
        _scatter(keys[row], bin_starts, places, binned[_REACH:])
        _compare_neighbours(binned, doubled)
        for first, stop in crowded[:n_crowded]:
            _rank_bin(binned[_REACH + first : _REACH + stop], doubled[first:stop], first + stop - n)
        _gather(doubled, places, ranks[row])


@numba.njit(nogil=True, cache=True)
def _count_bins(keys: np.ndarray, edges: np.ndarray, counts: np.ndarray, bins: np.ndarray) -> None:
    """Bin by a piecewise-linear estimate of the distribution; integers keep it monotonic."""
    n = len(keys)
    lowest = highest = keys[0]
    for i in range(n):
        lowest, highest = min(lowest, keys[i]), max(highest, keys[i])
    cell_bits = _CELL_BITS if n > 8192 else _CELL_BITS - 3
    shift = uint64(0)
    while uint64(highest - lowest) >> shift >= uint64(2**cell_bits):
        shift += uint64(1)
    edges[: 2**cell_bits + 1] = 0
    stride = 7 if n > 8192 else 3
    for i in range(0, n, stride):
        edges[(uint64(keys[uint64(i)] - lowest) >> shift) + uint64(1)] += uint64(stride)
    for cell in range(2**cell_bits):
        edges[cell + 1] = min(edges[cell + 1] + edges[cell], uint64(n))
    mask = (uint64(1) << shift) - uint64(1)
    counts[:] = 0
    for i in range(n):
        offset = uint64(keys[i] - lowest)
        first, stop = edges[offset >> shift], edges[(offset >> shift) + uint64(1)]
        bins[i] = chosen = first + (((offset & mask) * (stop - first)) >> shift)
        counts[chosen] += uint32(1)


@numba.njit(nogil=True, cache=True)
def _accumulate(counts: np.ndarray, crowded: np.ndarray) -> int:
    total = n_crowded = 0
    for i in range(len(counts)):
        count = counts[i]
        counts[i] = total
        if count > _REACH + 1:
            crowded[n_crowded, 0], crowded[n_crowded, 1] = total, total + count
            n_crowded += 1
        total += count
    return n_crowded


@numba.njit(nogil=True, cache=True)
def _scatter(keys: np.ndarray, starts: np.ndarray, places: np.ndarray, binned: np.ndarray) -> None:
    for i in range(len(keys)):
        chosen = places[i]
        place = starts[chosen]
        starts[chosen] = place + uint32(1)
        places[i] = place
        binned[place] = keys[i]


@numba.njit(nogil=True, cache=True)
def _compare_neighbours(binned: np.ndarray, doubled: np.ndarray) -> None:
    """Twice a centred rank is the number of smaller values less the number of larger ones."""
    n = len(doubled)
    for place in range(n):
        key, balance = binned[place + _REACH], 2 * place + 1 - n
        for step in range(2 * _REACH + 1):
            balance += (key > binned[place + step]) - (key < binned[place + step])
        doubled[place] = balance


@numba.njit(nogil=True, cache=True)
def _rank_bin(keys: np.ndarray, doubled: np.ndarray, outside: int) -> None:
    n = len(keys)
    if n <= 128:
        for i in range(n):
            balance = outside
            for j in range(n):
                balance += (keys[i] > keys[j]) - (keys[i] < keys[j])
            doubled[i] = balance
        return
    order = np.argsort(keys, kind="mergesort")
    first = 0
    for stop in range(1, n + 1):
        if stop == n or keys[order[stop]] != keys[order[first]]:
            for i in range(first, stop):
                doubled[order[i]] = outside + first + stop - n
            first = stop


@numba.njit(nogil=True, cache=True, fastmath={"reassoc"})
def _gather(doubled: np.ndarray, places: np.ndarray, ranks: np.ndarray) -> None:
    power = 0.0
    for i in range(len(doubled)):
        power += float(doubled[i]) ** 2
    scale = np.float32(power**-0.5 if power > 0 else np.nan)
    for i in range(len(places)):
        ranks[i] = np.float32(doubled[places[i]]) * scale
