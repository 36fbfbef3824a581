"""Crossnobis distances for every patch of a block, through the correlation kernel's two steps.

With whitened repetitions X and their sum S, the products across repetitions are S S' minus the sum
of X X'. Each site's distances follow from those, and add over sites.
"""

import numba
import numpy as np

from .blocks import Tour
from .definition import crossnobis_distances, whiten_sites
from .kernels import MIN_SHARE, Scratch, aligned, key_steps, multiply, slide, step_scales
from .ranking import KEYS_PER_UNIT
from .simd import LANES, fence, load, spread, store
from .tiles import ROWS, TILE, Layout, layout_of


def crossnobis_keys(window: np.ndarray, scratch: Scratch) -> np.ndarray:
    """Fill ``scratch.keys`` with 1e12 + distance / step, and return each patch's step.

    ``window`` is repetition x word x site x sample. The step is NaN where a distance is.
    """
    n_repetitions, n_words, n_sites, n_samples = window.shape
    block, keys, layout = scratch.block, scratch.keys, layout_of(n_words)
    is_present = ~np.isnan(window[:, :, 0, 0])
    for repetition, word in np.argwhere(~is_present):
        is_present[repetition, word] = not np.isnan(window[repetition, word]).all()
    if (is_present.sum(axis=0) < 2).any():
        keys[:] = 0
        return np.full(len(keys), np.nan)

    n_groups = -(-n_words // LANES)
    n_totals = n_groups * n_sites * n_samples * LANES
    memory = scratch.room((1 + n_repetitions) * n_totals)
    totals = memory[:n_totals].reshape(n_groups, n_sites, n_samples, LANES)
    trials = memory[n_totals:].reshape(n_groups, n_sites, n_repetitions * n_samples, LANES)
    own = np.zeros((n_sites, n_groups * LANES))
    powers = _whiten(window, is_present, block.tour.arrivals, totals, trials, own)
    sizes = block.members @ np.nan_to_num(powers)
    steps = key_steps(sizes, 12)
    scales, weights = step_scales(steps, n_groups), _pair_weights(is_present, n_groups * LANES)
    products = scratch.products, aligned(len(scratch.products))
    _fill(totals, trials, own, weights, scales, layout, block.tour, products, scratch.padded_keys)

    # A patch with gaps of its own, or beside far louder ones, is done from the definition.
    steps = np.where(block.members.any(axis=1), steps, np.nan)
    steps /= np.maximum(block.members.sum(axis=1), 1) * n_samples
    is_odd = (block.members @ np.isnan(powers) > 0) | (sizes <= MIN_SHARE * sizes.max())
    for patch in np.flatnonzero(is_odd & np.isfinite(steps)):
        distances = defined_distances(window, block.members[patch])[layout.rows, layout.columns]
        largest = np.abs(distances).max()
        steps[patch] = key_steps(largest, 12) if np.isfinite(largest) else np.nan
        keys[patch] = KEYS_PER_UNIT + np.rint(distances / steps[patch])
    keys[np.isnan(steps)] = 0
    return steps


def defined_distances(window: np.ndarray, members: np.ndarray) -> np.ndarray:
    """One patch's square matrix, by the definition."""
    white = whiten_sites(window[:, :, members > 0])
    return crossnobis_distances(white.reshape(*white.shape[:2], -1))


def _pair_weights(is_present: np.ndarray, n_padded: int) -> np.ndarray:
    """Two over the number of ways to take two words from different repetitions, word x word."""
    present = np.pad(is_present.astype(float), ((0, 0), (0, n_padded - is_present.shape[1])))
    counts = present.sum(axis=0)
    return 2 / np.maximum(np.outer(counts, counts) - present.T @ present, 1)


@numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _whiten(
    window: np.ndarray,
    is_present: np.ndarray,
    order: np.ndarray,
    totals: np.ndarray,
    trials: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    """Centre, scale and pack each site, and cross each word with itself.

    Returns the power of each site's strongest word, or NaN if a trial there has a gap.
    """
    n_repetitions, n_words, n_sites, n_samples = window.shape
    counts, powers = is_present.sum(axis=0), np.zeros(n_sites)
    values, sums = np.zeros((n_words, n_repetitions, n_samples)), np.zeros((n_words, n_samples))
    totals[-1], trials[-1] = 0, 0
    for place, site in enumerate(order):
        means, noise = np.zeros(n_samples), 0.0
        sums[:] = 0
        for word in range(n_words):
            for repetition in range(n_repetitions):
                for sample in range(n_samples if is_present[repetition, word] else 0):
                    values[word, repetition, sample] = value = window[
                        repetition, word, site, sample
                    ]
                    sums[word, sample] += value
                    means[sample] += value
            for repetition in range(n_repetitions):
                for sample in range(n_samples if is_present[repetition, word] else 0):
                    noise += (
                        values[word, repetition, sample] - sums[word, sample] / counts[word]
                    ) ** 2
        if not np.isfinite(noise):
            totals[:, place], trials[:, place], powers[site] = 0, 0, np.nan
            continue
        means /= counts.sum()
        scale = np.sqrt((counts.sum() - n_words) * n_samples / noise) if noise else 0.0
        for word in range(n_words):
            group, lane = divmod(word, LANES)
            apart = together = 0.0
            for repetition in range(n_repetitions):
                weight = scale * is_present[repetition, word]
                for sample in range(n_samples):
                    value = weight * (values[word, repetition, sample] - means[sample])
                    trials[group, place, repetition * n_samples + sample, lane] = value
                    apart += value * value
            for sample in range(n_samples):
                value = scale * (sums[word, sample] - counts[word] * means[sample])
                totals[group, place, sample, lane] = value
                together += value * value
            own[place, word] = (together - apart) / (counts[word] * (counts[word] - 1))
            powers[site] = max(powers[site], apart)
    return powers


@numba.njit(nogil=True, cache=True)
def _fill(
    totals: np.ndarray,
    trials: np.ndarray,
    own: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    layout: Layout,
    tour: Tour,
    products: tuple[np.ndarray, np.ndarray],
    keys: np.ndarray,
) -> None:
    n_sites, n_words = own.shape
    for panel in range(len(layout.panels) - 1):
        tiles = layout.tiles[layout.panels[panel] : layout.panels[panel + 1]]
        multiply(totals, tiles, products[0], False)
        multiply(trials, tiles, products[1], False)
        for number, tile in enumerate(tiles):
            sums, same = (
                products[0][number * n_sites * TILE :],
                products[1][number * n_sites * TILE :],
            )
            for site in range(n_sites):
                of_columns = load(own, site * n_words + tile[1])
                for row in range(ROWS):
                    at, word = site * TILE + row * LANES, tile[0] + row
                    crossed = (load(sums, at) - load(same, at)) * load(
                        weights, word * n_words + tile[1]
                    )
                    store(
                        sums, at, crossed - of_columns - spread(own[site, word])
                    )  # minus the distance
            slide(sums, scales, tile, layout.cells, tour, keys)
    fence()
