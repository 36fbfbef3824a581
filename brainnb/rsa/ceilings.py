"""Noise ceilings: how well people's RDMs predict each other.

Each person is correlated with the mean ranks of the others (the lower bound) or of everyone (the
upper), over the pairs that everyone has.
"""

import functools
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xarray as xr
from scipy import sparse
from threadpoolctl import threadpool_limits

from .. import jobs
from ._engine import sources
from ._engine.blocks import Block
from ._engine.opening import People, heard_by_any, map_sources
from ._engine.pooling import pooled_fits
from ._engine.ranking import unit_ranks
from ._engine.schedule import coords_along, nearest_times
from ._engine.sources import RdmSource
from .rdms import with_model_axes
from .study import window_starts_ms

_WINDOWS_AT_ONCE = 4  # read for everyone
_MOST_BLOCKS_HELD = 8  # everyone's ranks may take this many times a block's usual memory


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
    pairs = _shared_pairs(everyone)
    n_pairs = everyone[0].n_pairs if pairs[0] is None else len(pairs[0])
    if n_pairs < 3:
        return bounds
    # The larger a block, the more of their sites its patches share.
    n_held = min(_MOST_BLOCKS_HELD, jobs.free_bytes() / 3 / sources.BLOCK_BYTES)
    bytes_a_patch = 4 * len(everyone) * n_pairs
    most_pairs = max(source.n_pairs for source in everyone)
    blocks = everyone[0].blocks(max(bytes_a_patch / max(n_held, 0.5), 8 * most_pairs))
    n_patches = max(len(block.patches) for block in blocks)
    jobs.require_memory(2 * bytes_a_patch * n_patches, "This noise ceiling", "Use fewer words.")
    held = np.empty((len(everyone), n_patches, n_pairs), np.float32)
    kept = threading.local()

    def rank(block: Block, windows: Sequence[np.ndarray], person: int) -> None:
        own = held[person, : len(block.patches)]
        everyone[person].rank_into(own, windows[person], block, kept, pairs[person])

    n_threads = jobs.n_workers(4 * sources.BLOCK_BYTES)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(n_threads) as pool:
        for block in jobs.progress(blocks, "Noise ceiling"):
            for time, windows in enumerate(_everyones_windows(everyone, block, times_ms)):
                list(pool.map(functools.partial(rank, block, windows), range(len(everyone))))
                by_patch = held[:, : len(block.patches)].swapaxes(0, 1)
                bounds[block.patches, time] = list(pool.map(_bounds, by_patch))
    return bounds


def _shared_pairs(everyone: list[RdmSource]) -> list[np.ndarray | None]:
    """Each person's columns for the pairs that all have; None if that is all, in their order."""
    stimuli = heard_by_any(everyone)
    pairs = np.array([source.pairs_among(stimuli) for source in everyone])
    pairs = pairs.compress((pairs >= 0).all(axis=0), axis=1)
    pairs = pairs.take(pairs[0].argsort(), axis=1)
    return [
        None if np.array_equal(own, np.arange(source.n_pairs)) else own
        for source, own in zip(everyone, pairs, strict=True)
    ]


def _everyones_windows(
    everyone: list[RdmSource], block: Block, times_ms: np.ndarray
) -> Iterator[tuple[np.ndarray, ...]]:
    for first in range(0, len(times_ms), _WINDOWS_AT_ONCE):
        starts_ms = times_ms[first : first + _WINDOWS_AT_ONCE]
        read = [
            [one for run in own.windows(block, starts_ms) for _, one in run] for own in everyone
        ]
        yield from zip(*read, strict=True)


def _bounds(ranks: np.ndarray) -> tuple[float, float]:
    """The lower and upper bound, from ``unit_ranks`` as person x pair."""
    if len(ranks) < 2 or np.isnan(ranks[:, 0]).any():
        return np.nan, np.nan
    return pooled_fits(ranks)


def _by_latency(
    bounds: np.ndarray, times_ms: np.ndarray, models: xr.DataArray, latencies_ms: list[float]
) -> xr.DataArray:
    """Average site x time x bound over the same windows as a fit."""
    meetings_ms = np.add.outer(latencies_ms, with_model_axes(models).frame_ms.values)
    averaged = bounds[:, nearest_times(times_ms, meetings_ms)].mean(axis=2)
    coords = {"latency_ms": latencies_ms, "bound": ["lower", "upper"]}
    ceiling = xr.DataArray(averaged, coords, ("site", "latency_ms", "bound"), "ceiling")
    return ceiling.transpose("bound", ...)
