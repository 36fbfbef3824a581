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
from .blocks import Block, plan_blocks
from .pairs import find_pairs
from .ranking import rank_keys, unit_ranks
from .rdms import with_model_axes
from .schedule import coords_along
from .study import People, study_rdms, window_starts_ms
from .windows import BLOCK_BYTES, MAX_PATCHES, Person

_MIN_WINDOWS = 4  # read at once, for everyone


def noise_ceiling(
    brain_rdms: xr.DataArray, models: xr.DataArray, *, latencies_ms: Iterable[float]
) -> xr.DataArray:
    """Bounds on the fit that any model could reach, as bound x [site] x latency_ms.

    ``brain_rdms`` is subject x [site] x time_ms x pair; ``models`` gives only the frames. Even in
    pure noise the upper bound is near 1 / sqrt(people).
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
    """``noise_ceiling`` for every patch. It needs all people at once, so it goes in blocks."""
    latencies_ms, first = list(latencies_ms), next(iter(people.values()))
    times_ms = window_starts_ms(models, latencies_ms)
    if "pair" in first.dims:
        each = (
            study_rdms(people, patches[[site]], times_ms, models)
            for site in jobs.progress(range(patches.shape[0]), "Noise ceiling")
        )
        ceiling = xr.concat(
            [noise_ceiling(rdms, models, latencies_ms=latencies_ms) for rdms in each], "site"
        )
    else:
        persons = [Person(one, patches, window_ms, distance) for one in people.values()]
        for person in persons:
            find_pairs(models, person.stimuli)  # refuses stimuli that the models lack
            person.drop_missing_words()
        ceiling = _by_latency(_search_bounds(persons, times_ms), times_ms, models, latencies_ms)
    is_square = patches.shape[0] == patches.shape[1]
    return ceiling.assign_coords(coords_along(first, "site") if is_square else {})


def _search_bounds(persons: list[Person], times_ms: np.ndarray) -> np.ndarray:
    """Patch x time x bound."""
    patches = persons[0].patches
    bounds = np.full((patches.shape[0], len(times_ms), 2), np.nan)
    shared = set.intersection(*(set(person.stimuli) for person in persons))
    if len(shared) < 3:
        return bounds
    pairs = [person.pairs_among(sorted(shared)) for person in persons]
    bytes_a_patch = 4 * len(persons) * len(pairs[0]) + 12 * max(p.n_pairs for p in persons)
    n_patches = int(np.clip(BLOCK_BYTES // bytes_a_patch, 1, MAX_PATCHES))
    jobs.require_memory(4 * n_patches * bytes_a_patch, "This noise ceiling", "Use fewer words.")
    n_threads = jobs.n_workers(2 * BLOCK_BYTES)
    step = max(_MIN_WINDOWS, n_threads)
    for block in jobs.progress(plan_blocks(patches, n_patches), "Noise ceiling"):
        for first in range(0, len(times_ms), step):
            starts_ms = times_ms[first : first + step]
            windows = (
                [window for run in person.windows(block, starts_ms) for _, window in run]
                for person in persons
            )
            work = functools.partial(_window_bounds, persons, pairs, block)
            outcomes = jobs.on_threads(work, list(zip(*windows, strict=True)), None, n_threads)
            for time, outcome in enumerate(outcomes, first):
                bounds[block.patches, time] = outcome
    return bounds


def _window_bounds(
    persons: list[Person], pairs: list[np.ndarray], block: Block, windows: Sequence[np.ndarray]
) -> list[tuple[float, float]]:
    ranks = [
        person.ranks(window, block, own)
        for person, window, own in zip(persons, windows, pairs, strict=True)
    ]
    return [_bounds(np.stack(rows)) for rows in zip(*ranks, strict=True)]


def _bounds(ranks: np.ndarray) -> tuple[float, float]:
    """The lower and upper bound, from ``unit_ranks`` as person x pair."""
    if np.isnan(ranks[:, 0]).any():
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
    coords = {"time_ms": times_ms, "bound": ["lower", "upper"]}
    by_time = xr.DataArray(bounds, coords, ("site", "time_ms", "bound"), "ceiling")
    meetings_ms = xr.DataArray(
        np.add.outer(latencies_ms, with_model_axes(models).frame_ms.values),
        {"latency_ms": latencies_ms},
        ("latency_ms", "frame"),
    )
    averaged = by_time.sel(time_ms=meetings_ms, method="nearest").mean("frame", skipna=False)
    return averaged.transpose("bound", ...)
