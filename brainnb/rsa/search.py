"""The spatiotemporal searchlight."""

import functools
from collections.abc import Iterable

import numpy as np
import xarray as xr
from scipy import sparse

from .. import jobs
from ._engine import sources
from ._engine.opening import rdm_source
from ._engine.schedule import LATENCIES_MS, Schedule, person_models, report_undefined
from .pairs import find_pairs, require_pairs
from .rdms import with_model_axes


def searchlight(
    responses: xr.DataArray,
    models: xr.DataArray,
    patches: sparse.sparray,
    *,
    window_ms: float = 25,
    latencies_ms: Iterable[float] = LATENCIES_MS,
    distance: str = "correlation",
    device: str = "cpu",
) -> xr.DataArray:
    """How well each model layer fits each patch of one person's brain, at each latency.

    The fit at latency k is the mean, over the model's frames f, of Spearman's rho between the
    model's RDM at f and the brain's RDM over the patch and the window f + k <= time < f + k +
    ``window_ms``.

    Parameters
    ----------
    responses : DataArray, [subject] x [repetition] x stimulus x site x time_ms
        May be lazy; it is read in blocks. Words that are absent or all NaN are left out. RDMs, as
        [subject] x site x time_ms x pair, may stand in for them.
    models : DataArray, [subject] x layer x frame_ms x pair
        As from ``model_rdms``.
    patches : sparse boolean array, patch x site
        Row i marks the sites of patch i: vertices near vertex i, nearby sensors, or a region.
    window_ms : float
        The length of a window; at least one sample.
    latencies_ms : list of float
        Increasing.
    distance : "correlation", "euclidean", "crossnobis" or "auto"
        Between the brain's patterns. All but crossnobis average the repetitions first. "auto" is
        Euclidean for a patch of one site or of under 8 values, and correlation for the others.
    device : str
        "cpu", or a PyTorch device such as "cuda".

    Returns
    -------
    DataArray, [subject] x layer x site x latency_ms
        Mean rho. It is NaN where an RDM is undefined or constant; ``attrs["n_undefined"]`` counts
        those.
    """
    latencies_ms = list(latencies_ms)
    if "subject" in getattr(responses, "dims", ()):
        options: dict = {"window_ms": window_ms, "distance": distance, "device": device}
        people = responses.transpose("subject", ...)
        fits = [
            searchlight(one, models, patches, latencies_ms=latencies_ms, **options)
            for one in people
        ]
        stacked = xr.concat(fits, "subject").assign_coords(subject=people.subject.values)
        return stacked.assign_attrs(n_undefined=int(stacked.isnull().sum()))
    source = rdm_source(responses, patches, window_ms, distance, for_map=True)
    models = with_model_axes(person_models(models, responses))
    (n_layers, n_frames, _), n_patches = models.shape, source.patches.shape[0]
    n_bytes = memory_needed(len(source.stimuli), n_layers, n_frames, n_patches, len(latencies_ms))
    jobs.require_memory(n_bytes, "This searchlight", "Use fewer words, layers or frames.")
    find_pairs(models, source.listed)  # refuses stimuli that the models lack
    pairs = require_pairs(find_pairs(models, source.stimuli)[source.ends])
    schedule = Schedule(models, pairs, latencies_ms)
    schedule.check_fits(*source.start_range_ms)

    fit_window, n_threads = source.window_fitter(schedule, device)
    fit = schedule.new_fit(n_patches)
    for block in jobs.progress(source.blocks(), "Blocks of sites"):
        part = schedule.new_fit(len(block.patches))
        for run in source.windows(block, schedule.times_ms):
            outcomes = jobs.on_threads(functools.partial(fit_window, block), run, None, n_threads)
            for (time, _), rho in zip(run, outcomes, strict=True):
                schedule.add(part, time, rho)
        fit[..., block.patches] = part if len(block.sites) else np.nan
    return report_undefined(schedule.label(fit, source.site_coords))


def memory_needed(
    n_words: int, n_layers: int, n_frames: int, n_sites: int, n_latencies: int
) -> float:
    """The bytes that ``searchlight`` needs on one thread, beyond its inputs."""
    n_pairs = n_words * (n_words - 1) / 2
    working = min(sources.BLOCK_BYTES, 8 * n_pairs * n_sites) * 2.7
    return (
        n_pairs * (4 * n_layers * n_frames + 120) + 8 * n_layers * n_sites * n_latencies + working
    )
