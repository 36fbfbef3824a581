"""The spatiotemporal searchlight."""

import functools
import threading
from collections.abc import Callable, Iterable

import numpy as np
import xarray as xr
from scipy import sparse

from .. import jobs
from .blocks import Block
from .kernels import Scratch, patch_keys
from .pairs import find_pairs
from .ranking import rank_keys, unit_ranks
from .rdms import with_model_axes
from .schedule import LATENCIES_MS, Schedule, person_models, report_undefined
from .tiles import pair_order
from .windows import BLOCK_BYTES, Person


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
    responses : [subject] x [repetition] x stimulus x site x time_ms
        May be lazy; it is read in blocks. Words that are absent or all NaN are left out.
    models : [subject] x layer x frame_ms x pair
        As from ``model_rdms``.
    patches : sparse boolean, patch x site
        Row i marks the sites of patch i: vertices near vertex i, nearby sensors, or a region.
    distance : "correlation" (of the mean over repetitions) or "crossnobis"
    device : "cpu", or a PyTorch device such as "cuda"

    Returns
    -------
    rho : [subject] x layer x site x latency_ms
        NaN where a pattern is constant or holds NaN; ``attrs["n_undefined"]`` counts those.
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
    person = Person(responses, patches, window_ms, distance)
    models = with_model_axes(person_models(models, responses))
    n_bytes = memory_needed(
        len(person.stimuli),
        models.sizes["layer"],
        models.sizes["frame_ms"],
        person.patches.shape[0],
        len(latencies_ms),
    )
    jobs.require_memory(n_bytes, "This searchlight", "Use fewer words, layers or frames.")
    find_pairs(models, person.stimuli)
    person.drop_missing_words()
    pairs = find_pairs(models, person.stimuli)[pair_order(len(person.stimuli))]
    if (pairs < 0).any():
        raise ValueError(f"The models lack {(pairs < 0).sum()} pairs of the recorded words.")
    schedule = Schedule(models, pairs, latencies_ms)
    schedule.check_fits(*person.start_range_ms)

    fit_window: Callable
    if device == "cpu" or distance == "crossnobis":
        fit_window = functools.partial(_fit_window, person, schedule, threading.local())
        n_threads = jobs.n_workers(1.7 * BLOCK_BYTES)
    else:
        from .on_torch import window_fitter

        fit_window, n_threads = window_fitter(schedule, len(person.stimuli), device), 1
    fit = schedule.new_fit(person.patches.shape[0])
    for block in jobs.progress(person.blocks(), "Blocks of sites"):
        part = schedule.new_fit(len(block.patches))
        for run in person.windows(block, schedule.times_ms):
            outcomes = jobs.on_threads(functools.partial(fit_window, block), run, None, n_threads)
            for (time, _), rho in zip(run, outcomes, strict=True):
                schedule.add(part, time, rho)
        fit[..., block.patches] = part if len(block.sites) else np.nan
    return report_undefined(schedule.label(fit, person.site_coords))


def memory_needed(
    n_words: int, n_layers: int, n_frames: int, n_sites: int, n_latencies: int
) -> float:
    """The bytes that ``searchlight`` needs on one thread, beyond its inputs."""
    n_pairs = n_words * (n_words - 1) / 2
    working = min(BLOCK_BYTES, 8 * n_pairs * n_sites) * 2.7
    return (
        n_pairs * (4 * n_layers * n_frames + 120) + 8 * n_layers * n_sites * n_latencies + working
    )


def _fit_window(
    person: Person,
    schedule: Schedule,
    own: threading.local,
    block: Block,
    item: tuple[int, np.ndarray],
) -> np.ndarray:
    """Spearman's rho in one window, patch x the model rows that meet it."""
    time, window = item
    models = schedule.ranks[schedule.rows(time)]
    if person.distance == "crossnobis":
        return unit_ranks(person.rdms(window, block)) @ models.T
    if not hasattr(own, "scratch") or own.scratch.block is not block:
        vars(own).clear()
        own.scratch = Scratch(len(person.stimuli), block)
        own.ranks = np.empty(own.scratch.keys.shape, np.float32)
    patch_keys(window, own.scratch)
    rank_keys(own.scratch.padded_keys, own.ranks)
    return (models @ own.ranks.T).T
