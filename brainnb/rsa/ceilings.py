"""Noise ceilings: how well people's RDMs predict each other.

Each person is correlated with the mean ranks of the others (the lower bound) or of everyone (the
upper), over the pairs that everyone has.
"""

import functools
from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr
from scipy import sparse

from .. import jobs
from ._engine import sources
from ._engine.blocks import Block
from ._engine.opening import People, heard_by_any, map_sources
from ._engine.ranking import rank_keys, unit_ranks
from ._engine.schedule import coords_along, nearest_times
from ._engine.sources import RdmSource
from .rdms import with_model_axes
from .study import window_starts_ms

_MIN_WINDOWS = 4  # read at once, for everyone


def noise_ceiling(
    brain_rdms: xr.DataArray, models: xr.DataArray, *, latencies_ms: Iterable[float]
) -> xr.DataArray:
    """Bounds on the fit that any model could reach.

    Even in pure noise the upper bound is near 1 / sqrt(people). One person has no ceiling.

    Parameters
    ----------
    brain_rdms : DataArray, subject x [site] x time_ms x pair
    models : DataArray, [layer] x [frame_ms] x pair
        Gives only the frames, so that the ceiling is averaged over the same windows as a fit.
    latencies_ms : list of float

    Returns
    -------
    DataArray, bound x [site] x latency_ms
        The "lower" and the "upper" bound on rho; NaN where they are undefined.
    """
    has_sites = "site" in brain_rdms.dims
    rdms = brain_rdms if has_sites else brain_rdms.expand_dims("site")
    values = rdms.transpose("site", "time_ms", "subject", "pair").values
    shared = np.flatnonzero(np.isfinite(values).any(axis=(0, 1)).all(axis=0))
    bounds = np.full((*values.shape[:2], 2), np.nan)
    for cell in np.ndindex(values.shape[:2]) if len(shared) > 2 else ():
        bounds[cell] = _bounds(unit_ranks(values[cell].take(shared, axis=1)))
    ceiling = _by_latency(bounds, rdms.time_ms.values, models, list(latencies_ms))
    ceiling = ceiling.assign_coords(coords_along(rdms, "site"))
    return ceiling if has_sites else ceiling.squeeze("site")


def searchlight_ceiling(
    people: People,
    models: xr.DataArray,
    patches: sparse.csr_array,
    *,
    latencies_ms: Iterable[float],
    window_ms: float = 25,
    distance: str = "correlation",
) -> xr.DataArray:
    """``noise_ceiling`` for every patch. It needs all people at once, so it goes in blocks.

    Parameters
    ----------
    people : dict of DataArray
        As from ``brain.open_study``.
    models, patches, latencies_ms, window_ms, distance
        As for ``searchlight``.

    Returns
    -------
    DataArray, bound x site x latency_ms
    """
    latencies_ms = list(latencies_ms)
    times_ms = window_starts_ms(models, latencies_ms)
    everyone = map_sources(people, models, patches, window_ms, distance)
    ceiling = _by_latency(_search_bounds(everyone, times_ms), times_ms, models, latencies_ms)
    return ceiling.assign_coords(everyone[0].site_coords)


def _search_bounds(everyone: list[RdmSource], times_ms: np.ndarray) -> np.ndarray:
    """Patch x time x bound."""
    bounds = np.full((everyone[0].patches.shape[0], len(times_ms), 2), np.nan)
    stimuli = heard_by_any(everyone)
    pairs = np.array([source.pairs_among(stimuli) for source in everyone])
    pairs = pairs.compress((pairs >= 0).all(axis=0), axis=1)
    if pairs.shape[1] < 3:
        return bounds
    bytes_a_patch = 4 * pairs.size + 12 * max(source.n_pairs for source in everyone)
    blocks = everyone[0].blocks(bytes_a_patch)
    n_bytes = 4 * bytes_a_patch * max(len(block.patches) for block in blocks)
    jobs.require_memory(n_bytes, "This noise ceiling", "Use fewer words.")
    n_threads = jobs.n_workers(2 * sources.BLOCK_BYTES)
    step = max(_MIN_WINDOWS, n_threads)
    for block in jobs.progress(blocks, "Noise ceiling"):
        for first in range(0, len(times_ms), step):
            starts_ms = times_ms[first : first + step]
            windows = (
                [window for run in source.windows(block, starts_ms) for _, window in run]
                for source in everyone
            )
            work = functools.partial(_window_bounds, everyone, pairs, block)
            outcomes = jobs.on_threads(work, list(zip(*windows, strict=True)), None, n_threads)
            for time, outcome in enumerate(outcomes, first):
                bounds[block.patches, time] = outcome
    return bounds


def _window_bounds(
    everyone: list[RdmSource], pairs: np.ndarray, block: Block, windows: Sequence[np.ndarray]
) -> list[tuple[float, float]]:
    ranks = [
        source.ranks(window, block, own)
        for source, window, own in zip(everyone, windows, pairs, strict=True)
    ]
    return [_bounds(np.stack(rows)) for rows in zip(*ranks, strict=True)]


def _bounds(ranks: np.ndarray) -> tuple[float, float]:
    """The lower and upper bound, from ``unit_ranks`` as person x pair."""
    if len(ranks) < 2 or np.isnan(ranks[:, 0]).any():
        return np.nan, np.nan
    # Back to doubled centred ranks, the lowest of which is its count minus the number of pairs.
    # They are whole numbers, so tied sums of them stay tied.
    lowest = ranks.min(axis=1, keepdims=True)
    scales = ((ranks == lowest).sum(axis=1, keepdims=True) - ranks.shape[1]) / lowest
    sums = np.zeros((len(ranks) + 1, ranks.shape[1]))  # of all but each person, and then of all
    np.rint(np.multiply(ranks, scales, out=sums[:-1]), out=sums[:-1])
    np.subtract(sums.sum(axis=0), sums, out=sums)
    pooled = np.empty(sums.shape, np.float32)
    rank_keys(sums, pooled)
    return np.vecdot(ranks, pooled[:-1]).mean(), (ranks @ pooled[-1]).mean()


def _by_latency(
    bounds: np.ndarray, times_ms: np.ndarray, models: xr.DataArray, latencies_ms: list[float]
) -> xr.DataArray:
    """Average site x time x bound over the same windows as a fit."""
    meetings_ms = np.add.outer(latencies_ms, with_model_axes(models).frame_ms.values)
    averaged = bounds[:, nearest_times(times_ms, meetings_ms)].mean(axis=2)
    coords = {"latency_ms": latencies_ms, "bound": ["lower", "upper"]}
    ceiling = xr.DataArray(averaged, coords, ("site", "latency_ms", "bound"), "ceiling")
    return ceiling.transpose("bound", ...)
