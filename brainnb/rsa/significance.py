"""Testing a study's maps: by sign flips for a group, and by shuffling stimuli for a few people."""

import functools
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from .. import jobs
from ..stats.group import group_test, hemispheres, share_at_least
from ..store import Cache
from ._engine.blocks import Block
from ._engine.opening import People, heard_by_any, map_sources
from ._engine.schedule import Schedule
from ._engine.shuffles import Shuffler
from ._engine.sources import RdmSource
from .pairs import find_pairs, require_pairs
from .rdms import with_model_axes
from .resampling import TIE
from .study import person_key

SHUFFLES, UNTESTED = "stimulus shuffles", "none"
MAX_PRODUCTS = 2e13  # some minutes on a laptop


def map_test(
    rho: xr.DataArray,
    people: People,
    models: xr.DataArray,
    patches: sparse.sparray,
    adjacency: sparse.sparray,
    *,
    alpha: float = 0.01,
    window_ms: float = 25,
    distance: str = "correlation",
    n_permutations: int = 1000,
    seed: int = 0,
    cache: Cache | None = None,
) -> xr.Dataset:
    """Where the fit is above chance, for any number of people.

    n people can give sign flips no p under 1 / 2 ** n. If that is under ``alpha``, this is
    ``stats.group_test``. Otherwise the stimuli are shuffled, in the same way for everyone, and each
    mean fit is set against each shuffle's highest. That holds for these people only.

    Shuffles take about 2 x sites x layers x windows x pairs x permutations multiplications. Past
    2e13 of them, the maps are left untested.

    Parameters
    ----------
    rho : DataArray, subject x layer x site x latency_ms
        From ``fit_study``.
    people, models, patches, window_ms, distance
        What ``fit_study`` was given.
    adjacency : sparse boolean array, site x site
        Neighbours, for sign flips.
    alpha : float
        The threshold that will be applied.
    n_permutations : int
        The observed data count as one of them.
    seed : int
    cache : Cache, optional
        Keeps the outcome of shuffles.

    Returns
    -------
    Dataset, layer x site x latency_ms
        As from ``stats.group_test``, with ``tfce`` only for sign flips. ``attrs["method"]`` is
        "sign flips", "stimulus shuffles" or "none"; with "none", every p is NaN.
    """
    if not 0 < alpha < 1:
        raise ValueError(f"alpha is {alpha}; it must lie between 0 and 1, such as 0.05.")
    n_people = rho.sizes["subject"]
    if n_people > 1 and 0.5**n_people < alpha:
        return group_test(rho, adjacency, n_permutations=n_permutations, seed=seed)
    if "subject" in models.dims:
        raise ValueError("Shuffling stimuli needs models that all people share.")
    mean = rho.mean("subject", skipna=False).transpose("layer", "site", "latency_ms")
    everyone = map_sources(people, models, patches, window_ms, distance)
    stimuli = heard_by_any(everyone)
    pairs = require_pairs(find_pairs(models, stimuli)[np.triu_indices(len(stimuli), 1)])
    schedule = Schedule(with_model_axes(models), pairs, mean.latency_ms.values)
    shuffler = Shuffler(schedule, len(stimuli), n_permutations, seed)
    is_tested = shuffler.n_products * mean.sizes["site"] <= MAX_PRODUCTS

    def compute() -> xr.DataArray:
        return _shuffle_maps(everyone, shuffler, hemispheres(mean))

    if not is_tested:
        p = np.full((2, *mean.shape), np.nan)
    elif cache:
        settings: list[Any] = [mean.latency_ms.values, window_ms, distance, n_permutations, seed]
        key = [[person_key(person) for person in people.values()], models, patches, settings]
        p = cache.array("shuffles", key, compute).values
    else:
        p = compute().values
    found = {"rho": mean.values, "t": _t_values(rho, mean), "p": p[0], "p_corrected": p[1]}
    attrs = {
        "method": SHUFFLES if is_tested else UNTESTED,
        "n_people": n_people,
        "n_permutations": n_permutations if is_tested else 0,
        "n_undefined": int(mean.isnull().sum()),
    }
    return xr.Dataset({name: (mean.dims, data) for name, data in found.items()}, mean.coords, attrs)


def _t_values(rho: xr.DataArray, mean: xr.DataArray) -> np.ndarray:
    """These only describe here. One person has none."""
    n_people = rho.sizes["subject"]
    if n_people < 2:
        return np.full(mean.shape, np.nan)
    spread = rho.std("subject", ddof=1, skipna=False)
    return (mean / spread.where(spread > 0) * np.sqrt(n_people)).values


def _shuffle_maps(
    everyone: list[RdmSource], shuffler: Shuffler, sides: dict[str, np.ndarray]
) -> xr.DataArray:
    """``p`` and ``p_corrected``, each layer x site x latency."""
    schedule, stimuli = shuffler.schedule, heard_by_any(everyone)
    columns = [source.pairs_among(stimuli) for source in everyone]
    observed = schedule.new_fit(everyone[0].patches.shape[0])
    maxima = np.full((len(sides), len(observed), len(shuffler.orders)), -np.inf)
    blocks = everyone[0].blocks(4 * len(schedule.times_ms) * len(columns[0]))
    for block in jobs.progress(blocks, "Blocks of sites" if len(blocks) > 1 else None):
        ranks = _mean_ranks(everyone, columns, block, schedule.times_ms)
        peaks: list[np.ndarray] = []
        for batch in shuffler.fits(ranks, "Shuffling stimuli" if len(blocks) == 1 else None):
            if not peaks:
                observed[..., block.patches] = batch[:, :, 0]
            peaks.append(np.fmax.reduce(batch, axis=1))
        by_site = np.concatenate(peaks, axis=1)  # layer x shuffle x site
        for own, sites in zip(maxima, sides.values(), strict=True):
            inside = by_site[..., np.isin(block.patches, sites)]
            np.fmax(own, np.fmax.reduce(inside, axis=2, initial=-np.inf), out=own)
    fits = observed.transpose(0, 2, 1) - TIE
    p = np.empty(fits.shape)
    for own, sites in zip(maxima, sides.values(), strict=True):
        for layer, layer_maxima in enumerate(own):
            p[layer, sites] = share_at_least(layer_maxima, fits[layer, sites])
    both = [p, share_at_least(maxima.max(axis=(0, 1)), fits)]
    return xr.DataArray(both, dims=("correction", "layer", "site", "latency_ms"), name="p")


def _mean_ranks(
    everyone: list[RdmSource], columns: list[np.ndarray], block: Block, times_ms: np.ndarray
) -> np.ndarray:
    """The group's mean ranked RDMs, time x pair x patch. A pair that a person lacks adds 0."""
    shape = (len(times_ms), len(columns[0]), len(block.patches))
    jobs.require_memory(12 * np.prod(shape, dtype=float), "Shuffling stimuli", "Use fewer words.")
    total = np.full(shape, 0 if len(block.sites) else np.nan, np.float32)
    for source, own in zip(everyone, columns, strict=True):
        # Ranks of length one over fewer pairs meet a shorter part of the models' ranks.
        weights = ((own >= 0) / np.sqrt((own >= 0).mean()) / len(everyone)).astype(np.float32)
        for run in source.windows(block, times_ms):
            rank = functools.partial(source.ranks, block=block)
            ranked = jobs.on_threads(rank, [window for _, window in run])
            for (time, _), ranks in zip(run, ranked, strict=True):
                total[time] += (ranks.take(own, axis=1) * weights).T
    return total
