"""Correlation distances between words, for every patch of a block in one window.

Cross-products add over sites. So for one small tile of word pairs, each site's products are made
once and stay in the cache, and each patch's sum is the previous patch's plus and minus a few
sites. Everything is float64, so the running sums do not drift.
"""

import functools

import numba
import numpy as np

from .blocks import Block, Tour
from .distances import correlation_distances
from .ranking import KEYS_PER_UNIT
from .simd import LANES, load, prefetch, spread, store

_ROWS = 8  # a tile pairs this many words with LANES words
_TILE = _ROWS * LANES
_MIN_VALUES = 8
_MIN_SHARE = 1e-6


@functools.lru_cache(8)
def _tiles(n_words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each tile's first row word, first column word and first pair; and each pair's two words."""
    rows, columns = np.triu_indices(n_words, 1)
    # Four columns of tiles at a time, so that their words stay in the last-level cache.
    order = np.lexsort((columns, rows, columns // LANES, rows // _ROWS, columns // (4 * LANES)))
    rows, columns = rows[order], columns[order]
    corners = np.column_stack([rows // _ROWS * _ROWS, columns // LANES * LANES])
    starts = np.flatnonzero(np.diff(corners, axis=0, prepend=-1).any(axis=1))
    return np.column_stack([corners[starts], starts]), rows, columns


def pair_order(n_words: int) -> tuple[np.ndarray, np.ndarray]:
    """The two words of each pair, in the order in which ``patch_keys`` writes them."""
    return _tiles(n_words)[1:]


def _aligned(n_values: int) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    padded = np.empty(n_values + 8)
    return padded[-padded.ctypes.data % 64 // 8 :][:n_values]


def patch_keys(window: np.ndarray, block: Block, keys: np.ndarray) -> np.ndarray:
    """Fill ``keys`` (patch x pair) with distances x 1e12; return which patches have them.

    ``window`` is word x site x sample. A patch has none if a pattern is constant or holds a NaN.
    """
    n_words, n_sites, n_samples = window.shape
    n_groups = -(-n_words // LANES)
    packed = _aligned(n_groups * n_sites * n_samples * LANES).reshape(n_groups, n_sites, -1, LANES)
    moments = np.zeros((2, n_sites, n_groups * LANES))
    is_finite = _pack(window, block.tour.arrivals, packed, moments)

    n_values = block.members.sum(axis=1, keepdims=True) * n_samples
    sums, squares = block.members @ moments
    with np.errstate(invalid="ignore", divide="ignore"):
        spreads = squares - sums**2 / n_values
        inverse_norms = np.where(spreads > 0, 1 / np.sqrt(spreads), 0)
        unit_means = np.nan_to_num(sums * inverse_norms / np.sqrt(n_values))
    by_group = np.stack([inverse_norms, unit_means], axis=1).reshape(len(sums), 2, n_groups, LANES)
    tiles, rows, columns = _tiles(n_words)
    _slide(
        packed,
        np.ascontiguousarray(by_group.transpose(2, 0, 1, 3)),
        tiles,
        rows % _ROWS * LANES + columns % LANES,
        block.tour,
        _aligned(n_sites * _TILE),
        keys,
    )

    # Where the sums lose digits (a tiny or nearly flat pattern, or far louder neighbours), the
    # patch is done again from the definition.
    is_usable = (block.members @ ~is_finite == 0) & (n_values[:, 0] > 1)
    is_faint = (spreads <= _MIN_SHARE * squares.max(axis=0))[:, :n_words].any(axis=1)
    for patch in np.flatnonzero(is_usable & (is_faint | (n_values[:, 0] < _MIN_VALUES))):
        patterns = window[:, block.members[patch] > 0].reshape(n_words, -1)
        distances = correlation_distances(patterns)[rows, columns]
        is_usable[patch] = np.isfinite(distances).all()
        keys[patch] = np.rint(np.nan_to_num(distances) * KEYS_PER_UNIT)
    keys[~is_usable] = 0
    return is_usable


@numba.njit(nogil=True, cache=True)
def _pack(
    window: np.ndarray, order: np.ndarray, packed: np.ndarray, moments: np.ndarray
) -> np.ndarray:
    """Lay the window out as word group x site x sample x word, and sum each site's values."""
    n_words, n_sites, n_samples = window.shape
    is_finite = np.ones(n_sites, np.bool_)
    packed[-1] = 0
    offsets = np.zeros(n_words)
    for word in range(n_words):
        # An offset that all of a word's values share changes no correlation, and costs digits.
        lowest, highest = np.inf, -np.inf
        for value in window[word, :, 0]:
            if np.isfinite(value):
                lowest, highest = min(lowest, value), max(highest, value)
        offsets[word] = lowest if lowest > 0 else min(highest, 0.0)
    for group in range(len(packed)):
        for place, site in enumerate(order):
            for word in range(group * LANES, min((group + 1) * LANES, n_words)):
                total = squares = 0.0
                for sample in range(n_samples):
                    value = window[word, site, sample] - offsets[word]
                    packed[group, place, sample, word - group * LANES] = value
                    total += value
                    squares += value * value
                if np.isfinite(squares):
                    moments[0, site, word], moments[1, site, word] = total, squares
                else:
                    is_finite[site] = False
                    packed[group, place, :, word - group * LANES] = 0
    return is_finite


@numba.njit(nogil=True, cache=True, inline="always")
def _site_products(
    values: np.ndarray, rows: int, columns: int, n_values: int, products: np.ndarray, slot: int
) -> None:
    """One site's tile; ``rows`` and ``columns`` are where its words start in ``values``."""
    for row in range(0, _ROWS, 4):
        a = b = c = d = spread(0.0)
        for at in range(0, n_values, LANES):
            right, first = load(values, columns + at), numba.uint64(rows + at + row)
            if row:
                prefetch(values, columns + at + 2 * n_values)
                prefetch(values, columns + at + 2 * n_values + 8)
            else:
                prefetch(values, rows + at + 2 * n_values)
            a = a + spread(values[first]) * right
            b = b + spread(values[first + numba.uint64(1)]) * right
            c = c + spread(values[first + numba.uint64(2)]) * right
            d = d + spread(values[first + numba.uint64(3)]) * right
        at = slot * _TILE + row * LANES
        store(products, at, a)
        store(products, at + LANES, b)
        store(products, at + 2 * LANES, c)
        store(products, at + 3 * LANES, d)


@numba.njit(nogil=True, cache=True)
def _slide(
    packed: np.ndarray,
    scales: np.ndarray,
    tiles: np.ndarray,
    cells: np.ndarray,
    tour: Tour,
    products: np.ndarray,
    keys: np.ndarray,
) -> None:
    _, slots, n_arrived, restarts, changes, bounds = tour
    n_pairs, values, per_group, per_site = (
        keys.shape[1],
        packed.ravel(),
        packed[0].size,
        packed[0, 0].size,
    )
    sums, edge = np.zeros(_TILE), np.empty(_TILE, np.int64)
    for tile in range(len(tiles)):
        row_word, column_word, first = tiles[tile]
        n_cells = (tiles[tile + 1, 2] if tile + 1 < len(tiles) else n_pairs) - first
        lane = row_word % LANES
        rows, columns = row_word // LANES * per_group + lane, column_word // LANES * per_group
        row_scales, column_scales = scales[row_word // LANES], scales[column_word // LANES]
        for patch in range(len(restarts)):
            for line in range(0, _TILE, 8):
                prefetch(keys, (patch + 4) * n_pairs + first + line)
            for site in range(n_arrived[patch - 1] if patch else 0, n_arrived[patch]):
                at = site * per_site
                _site_products(values, rows + at, columns + at, per_site, products, slots[site])
            if restarts[patch]:
                sums[:] = 0
            for at in range(0, _TILE, 4 * LANES):
                a, b = load(sums, at), load(sums, at + LANES)
                c, d = load(sums, at + 2 * LANES), load(sums, at + 3 * LANES)
                for change in range(bounds[2 * patch], bounds[2 * patch + 2]):
                    sign = spread(1.0 if change < bounds[2 * patch + 1] else -1.0)
                    site = changes[numba.uint64(change)] * _TILE + at
                    a = a + sign * load(products, site)
                    b = b + sign * load(products, site + LANES)
                    c = c + sign * load(products, site + 2 * LANES)
                    d = d + sign * load(products, site + 3 * LANES)
                store(sums, at, a)
                store(sums, at + LANES, b)
                store(sums, at + 2 * LANES, c)
                store(sums, at + 3 * LANES, d)
            inverse_norms = load(column_scales, patch * 2 * LANES)
            unit_means = load(column_scales, patch * 2 * LANES + LANES)
            for row in range(_ROWS):
                r = (
                    load(sums, row * LANES)
                    * inverse_norms
                    * spread(row_scales[patch, 0, lane + row])
                )
                r = r - unit_means * spread(row_scales[patch, 1, lane + row])
                rounded = (spread(1.0) - r) * spread(KEYS_PER_UNIT) + spread(0.5)
                if n_cells == _TILE:
                    store(keys, patch * n_pairs + first + row * LANES, rounded)
                else:
                    store(edge, row * LANES, rounded)
            if n_cells < _TILE:
                for pair in range(numba.uint64(first), numba.uint64(first + n_cells)):
                    keys[patch, pair] = edge[numba.uint64(cells[pair])]
