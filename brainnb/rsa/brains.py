"""One person's brain RDMs, to keep or to look at."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from .. import jobs
from ..text import name_some
from ._engine.opening import rdm_source
from .pairs import PAIR_LABELS, pair_coords


def brain_rdms(
    responses: xr.DataArray,
    patches: sparse.sparray,
    times_ms: Sequence[float] | np.ndarray,
    *,
    window_ms: float = 25,
    distance: str = "correlation",
    stimuli: Sequence[str] | None = None,
) -> xr.DataArray:
    """One person's RDMs, for a few patches or regions.

    Parameters
    ----------
    responses : DataArray, [repetition] x stimulus x site x time_ms
        Or RDMs, as site x time_ms x pair. Those are averaged over each patch's sites, at the
        nearest time, which must lie within half a step.
    patches : sparse boolean array, patch x site
    times_ms : list of float
        Where the windows start.
    window_ms, distance
        As for ``searchlight``. Euclidean distances have the unit of the responses.
    stimuli : list of str, optional
        Fixes the pairs, so that people can be stacked.

    Returns
    -------
    DataArray, site x time_ms x pair
        NaN for pairs with a word that this person lacks, and for undefined RDMs.
    """
    source = rdm_source(responses, patches, window_ms, distance)
    stimuli = list(source.listed if stimuli is None else stimuli)
    if strangers := sorted(set(source.listed) - set(stimuli)):
        raise ValueError(f"These recordings have no matching stimulus: {name_some(strangers)}.")
    starts_ms = np.unique(np.asarray(times_ms, float))
    shape = (patches.shape[0], len(starts_ms), len(stimuli) * (len(stimuli) - 1) // 2)
    jobs.require_memory(
        8 * np.prod(shape, dtype=float), "Keeping these RDMs", "Ask for fewer, or use searchlight."
    )
    coords = source.site_coords | {"time_ms": starts_ms} | pair_coords(stimuli)
    columns = source.pairs_among(stimuli)
    places = np.flatnonzero(columns >= 0)
    rdms = np.full(shape, np.nan)
    for block in source.blocks():
        for run in source.windows(block, starts_ms):
            for time, window in run:
                own = source.rdms(window, block)
                rdms[block.patches[:, None], time, places] = own.take(columns[places], axis=1)
    return xr.DataArray(rdms, coords, ("site", "time_ms", "pair"), "distance")


def pattern_rdm(
    responses: xr.DataArray, start_ms: float, window_ms: float = 25, distance: str = "correlation"
) -> xr.DataArray:
    """The square RDM of all the given sites in one window, to look at."""
    one_patch = sparse.csr_array(np.ones((1, responses.sizes["site"])))
    source = rdm_source(responses, one_patch, window_ms, distance)
    (block,) = source.blocks()
    (((_, window),),) = source.windows(block, np.array([start_ms], float))
    rows, columns = pd.Index(source.listed).get_indexer(source.stimuli)[np.array(source.ends)]
    matrix = np.full((len(source.listed),) * 2, np.nan)
    matrix[rows, columns] = matrix[columns, rows] = source.rdms(window, block)[0]
    return xr.DataArray(matrix, dict.fromkeys(PAIR_LABELS, source.listed), PAIR_LABELS)
