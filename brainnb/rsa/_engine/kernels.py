"""Distances between words, for every patch of a block in one window.

Cross-products add over sites. So for a panel of word pairs, each site's products are made once, and
each patch's sum is the previous patch's plus and minus a few sites. That walk is made for one tile
of the panel at a time, whose sums fit in registers and whose products fit in the cache. Everything
is float64, so the running sums do not drift. Squared differences add over sites in the same way,
and take the products' place for Euclidean distances.
"""

import numpy as np
from numba import uint64

from .blocks import Block, Tour
from .definition import correlation_distances, euclidean_distances
from .ranking import KEYS_PER_UNIT
from .simd import LANES, fence, inner, kernel, load, prefetch, spread, store, stream
from .tiles import PANEL_TILES, TILE, Layout, layout_of

# Adding this to a smaller double, and taking it away again, rounds that to a whole number.
_ROUNDER = 1.5 * 2**52
_MIN_VALUES = 8
MIN_SHARE = 1e-6


def aligned(n_values: int) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    padded = np.empty(n_values + LANES)
    return padded[-padded.ctypes.data % 64 // 8 :][:n_values]


class Scratch:
    """The arrays that the kernels fill. Reuse them: fresh pages cost more than filling them."""

    def __init__(self, n_words: int, block: Block) -> None:
        n_pairs = n_words * (n_words - 1) // 2
        n_padded = -(-n_pairs // LANES) * LANES
        self.block = block
        self.padded_keys = aligned(len(block.patches) * n_padded).reshape(-1, n_padded)
        self.keys = self.padded_keys[:, :n_pairs]
        self.products = aligned(PANEL_TILES * len(block.sites) * TILE)
        self._packed = np.empty(0)

    def room(self, n_values: int) -> np.ndarray:
        """Where a window's values are packed."""
        if len(self._packed) < n_values:
            self._packed = aligned(n_values)
        return self._packed[:n_values]


def correlation_keys(window: np.ndarray, scratch: Scratch) -> np.ndarray:
    """Fill ``scratch.keys`` (patch x pair) with distances x 1e12; return which patches have them.

    ``window`` is word x site x sample. A patch has none if a pattern is constant or holds a NaN.
    """
    n_words, _, n_samples = window.shape
    block, keys, layout = scratch.block, scratch.keys, layout_of(n_words)
    packed, moments, is_finite = _packed(window, _shared_offsets(window), scratch)
    n_values = block.members.sum(axis=1) * n_samples
    scales = _new_scales(len(packed), len(keys))
    spreads, loudest = np.empty((len(keys), moments.shape[2])), np.zeros(moments.shape[2])
    _scales(moments, n_values, block.tour, scales, spreads, loudest)
    is_faint = (spreads <= MIN_SHARE * loudest)[:, :n_words].any(axis=1)
    _fill(packed, scales, layout, block.tour, scratch.products, scratch.padded_keys, False)

    # Where the sums lose digits (a tiny or nearly flat pattern, or far louder neighbours), the
    # patch is done again from the definition.
    is_usable = is_finite & (n_values > 1)
    for patch in np.flatnonzero(is_usable & (is_faint | (n_values < _MIN_VALUES))):
        patterns = window[:, block.members[patch] > 0].reshape(n_words, -1)
        distances = correlation_distances(patterns)[layout.rows, layout.columns]
        is_usable[patch] = np.isfinite(distances).all()
        keys[patch] = np.rint(np.nan_to_num(distances) * KEYS_PER_UNIT)
    keys[~is_usable] = 0
    return is_usable


def euclidean_keys(window: np.ndarray, scratch: Scratch, n_decimals: int = 12) -> np.ndarray:
    """Fill ``scratch.keys`` with 1e12 + squared distance / step, and return each patch's step.

    A step is ``n_decimals`` below the patch's typical squared distance, whatever the data's unit.
    It is NaN for a patch that holds a NaN.
    """
    n_words = len(window)
    block, keys, layout = scratch.block, scratch.keys, layout_of(n_words)
    packed, _, is_finite = _packed(window, np.zeros(n_words), scratch)
    samples = _successive_squares(packed, block.tour, n_words)
    typical = np.median(samples, axis=1)
    steps = key_steps(typical, n_decimals)
    scales = step_scales(steps, len(packed))
    _fill(packed, scales, layout, block.tour, scratch.products, scratch.padded_keys, True)

    # As for correlations, a patch beside far louder ones is done again from the definition.
    is_drowned = np.maximum(samples, typical[:, None]) <= MIN_SHARE * samples.max(axis=0)
    is_usable = is_finite & block.members.any(axis=1)
    for patch in np.flatnonzero(is_usable & (is_drowned.any(axis=1) | (typical <= 0))):
        patterns = window[:, block.members[patch] > 0].reshape(n_words, -1)
        squares = euclidean_distances(patterns)[layout.rows, layout.columns] ** 2
        steps[patch] = key_steps(
            np.median(squares[squares > 0]) if squares.any() else 0, n_decimals
        )
        keys[patch] = KEYS_PER_UNIT + np.rint(squares / steps[patch])
    keys[~is_usable] = 0
    return np.where(is_usable, steps, np.nan)


def key_steps(typical: np.ndarray | float, n_decimals: int) -> np.ndarray:
    """Powers of ten, so that whole or decimal data keep their ties."""
    return 10 ** (np.ceil(np.log10(np.where(typical > 0, typical, 1))) - n_decimals)


def step_scales(steps: np.ndarray, n_groups: int) -> np.ndarray:
    """``slide`` writes 1e12 x (1 - sum x scale x scale). These suit sums of minus a distance."""
    scales = _new_scales(n_groups, len(steps))
    scales[:, :, 0], scales[:, :, 1] = (KEYS_PER_UNIT * steps[:, None]) ** -0.5, 0
    return scales


def _new_scales(n_groups: int, n_patches: int) -> np.ndarray:
    return aligned(n_groups * n_patches * 2 * LANES).reshape(n_groups, n_patches, 2, LANES)


def _packed(
    window: np.ndarray, offsets: np.ndarray, scratch: Scratch
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``_pack``'s values and moments, and which patches are finite throughout."""
    n_words, n_sites, n_samples = window.shape
    n_groups = -(-n_words // LANES)
    packed = scratch.room(n_groups * n_sites * n_samples * LANES)
    packed = packed.reshape(n_groups, n_sites, n_samples, LANES)
    moments = np.zeros((2, n_sites, n_groups * LANES))
    is_finite, packed[-1] = np.ones(n_sites, bool), 0
    _pack(window, offsets, scratch.block.tour.arrivals, packed, moments, is_finite)
    return packed, moments, scratch.block.members[:, ~is_finite].sum(axis=1) == 0


@kernel()
def _shared_offsets(window: np.ndarray) -> np.ndarray:
    """An offset that all of a word's values share changes no correlation, and costs digits."""
    offsets = np.empty(len(window))
    for word in range(len(window)):
        lowest, highest = np.inf, -np.inf
        for value in window[word, :, 0]:
            if np.isfinite(value):
                lowest, highest = min(lowest, value), max(highest, value)
        offsets[word] = lowest if lowest > 0 else min(highest, 0.0)
    return offsets


@kernel()
def _successive_squares(packed: np.ndarray, tour: Tour, n_words: int) -> np.ndarray:
    """A sample of squared distances, patch x word: from each word to the one before it."""
    by_site = np.zeros((packed.shape[1], n_words))
    for word in range(n_words):
        group, lane = divmod(word, LANES)
        other_group, other_lane = divmod((word - 1) % n_words, LANES)
        for site in range(packed.shape[1]):
            own, other = packed[group, site, :, lane], packed[other_group, site, :, other_lane]
            for sample in range(len(own)):
                by_site[site, word] += (own[sample] - other[sample]) ** 2
    by_patch = np.zeros((len(tour.restarts), n_words))
    for patch in range(len(by_patch)):
        if not tour.restarts[patch]:
            by_patch[patch] = by_patch[patch - 1]
        for change in range(tour.bounds[patch], tour.bounds[patch + 1]):
            by_patch[patch] += tour.signs[change] * by_site[tour.changes[change]]
    return by_patch


@kernel()
def _pack(
    window: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    packed: np.ndarray,
    moments: np.ndarray,
    is_finite: np.ndarray,
) -> None:
    """Lay the window out as word group x site x sample x word, and sum each site's values."""
    n_words, n_sites, n_samples = window.shape
    for group in range(len(packed)):
        for place, site in enumerate(order):
            for word in range(group * LANES, min((group + 1) * LANES, n_words)):
                total = squares = 0.0
                ahead = window[word, order[min(place + 2, n_sites - 1)]]
                prefetch(ahead, 0)
                prefetch(ahead, n_samples // 2)
                prefetch(ahead, n_samples - 1)
                for sample in range(n_samples):
                    value = window[word, site, sample] - offsets[word]
                    packed[group, place, sample, word - group * LANES] = value
                    total += value
                    squares += value * value
                if np.isfinite(squares):
                    moments[0, place, word], moments[1, place, word] = total, squares
                else:
                    is_finite[site] = False
                    packed[group, place, :, word - group * LANES] = 0


@kernel(error_model="numpy")
def _scales(
    moments: np.ndarray,
    n_values: np.ndarray,
    tour: Tour,
    scales: np.ndarray,
    spreads: np.ndarray,
    loudest: np.ndarray,
) -> None:
    """Each pattern's inverse norm and scaled mean, its spread, and each word's largest power."""
    sums, squares = np.empty(len(loudest)), np.empty(len(loudest))
    for patch, n in enumerate(n_values):
        if tour.restarts[patch]:
            sums[:] = squares[:] = 0
        for change in range(tour.bounds[patch], tour.bounds[patch + 1]):
            sign, place = tour.signs[change], tour.changes[change]
            for word in range(len(sums)):
                sums[word] += sign * moments[0, place, word]
                squares[word] += sign * moments[1, place, word]
        for word in range(len(sums)):
            loudest[word] = max(loudest[word], squares[word])
            spreads[patch, word] = variation = squares[word] - sums[word] ** 2 / max(n, 1)
            inverse_norm = 1 / np.sqrt(variation) if variation > 0 else 0.0
            group, lane = divmod(word, LANES)
            scales[group, patch, 0, lane] = inverse_norm
            scales[group, patch, 1, lane] = sums[word] * inverse_norm / np.sqrt(max(n, 1))


@kernel()
def _fill(
    packed: np.ndarray,
    scales: np.ndarray,
    layout: Layout,
    tour: Tour,
    products: np.ndarray,
    keys: np.ndarray,
    subtracts: bool,
) -> None:
    for panel in range(len(layout.panels) - 1):
        tiles = layout.tiles[layout.panels[panel] : layout.panels[panel + 1]]
        multiply(packed, tiles, products, subtracts)
        for number, tile in enumerate(tiles):
            own = products[number * packed.shape[1] * TILE :]
            slide(own, scales, tile, layout.cells, tour, keys)
    fence()


@inner()
def multiply(packed: np.ndarray, tiles: np.ndarray, products: np.ndarray, subtracts: bool) -> None:
    """Each site's cross-products, or minus its squared differences, as tile x site x cell."""
    n_sites, per_group, per_site = packed.shape[1], packed[0].size, packed[0, 0].size
    values = packed.ravel()
    for site in range(n_sites):
        for number in range(len(tiles)):
            row_word, column_word = uint64(tiles[number, 0]), uint64(tiles[number, 1])
            rows = np.int64(row_word // uint64(LANES)) * per_group + site * per_site
            rows += np.int64(row_word % uint64(LANES))
            columns = np.int64(column_word // uint64(LANES)) * per_group + site * per_site
            out = (number * n_sites + site) * TILE
            # Between them, a panel's tiles ask for all of the next site's words.
            ahead = (rows if number % 8 == 7 else columns) + per_site
            a = b = c = d = spread(0.0)
            for at in range(0, per_site, LANES):
                right, first = load(values, columns + at), uint64(rows + at)
                prefetch(values, ahead + at)
                w, x = spread(values[first]), spread(values[first + uint64(1)])
                y, z = spread(values[first + uint64(2)]), spread(values[first + uint64(3)])
                if subtracts:
                    w, x, y, z = w - right, x - right, y - right, z - right
                    a, b, c, d = a - w * w, b - x * x, c - y * y, d - z * z
                else:
                    a, b, c, d = a + w * right, b + x * right, c + y * right, d + z * right
            store(products, out, a)
            store(products, out + LANES, b)
            store(products, out + 2 * LANES, c)
            store(products, out + 3 * LANES, d)


@inner()
def slide(
    products: np.ndarray,
    scales: np.ndarray,
    tile: np.ndarray,
    cells: np.ndarray,
    tour: Tour,
    keys: np.ndarray,
) -> None:
    """Walk one tile's sums from patch to patch, and write its keys for each."""
    row_word, column_word, first, n_cells = tile
    row_scales = scales[row_word // LANES].ravel()[row_word % LANES :]
    column_scales, edge = scales[column_word // LANES], np.empty(TILE)
    a = b = c = d = spread(0.0)
    for patch in range(len(keys)):
        if tour.restarts[patch]:
            a = b = c = d = spread(0.0)
        for change in range(tour.bounds[patch], tour.bounds[patch + 1]):
            at, sign = tour.changes[uint64(change)] * TILE, spread(tour.signs[uint64(change)])
            a = a + sign * load(products, at)
            b = b + sign * load(products, at + LANES)
            c = c + sign * load(products, at + 2 * LANES)
            d = d + sign * load(products, at + 3 * LANES)
        at = patch * 2 * LANES
        inverse_norms, unit_means = load(column_scales, at), load(column_scales, at + LANES)
        for row, sums in enumerate((a, b, c, d)):
            r = sums * inverse_norms * spread(row_scales[uint64(at + row)])
            r = r - unit_means * spread(row_scales[uint64(at + LANES + row)])
            key = spread(KEYS_PER_UNIT + _ROUNDER) - r * spread(KEYS_PER_UNIT) - spread(_ROUNDER)
            if n_cells == TILE:
                stream(keys, patch * keys.shape[1] + first + row * LANES, key)
            else:
                store(edge, row * LANES, key)
        if n_cells < TILE:
            for pair in range(first, first + n_cells):
                keys[patch, uint64(pair)] = edge[cells[uint64(pair)]]
