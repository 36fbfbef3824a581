"""What a study's searchlight will cost, before it is run."""

import time

import numpy as np
import xarray as xr
from scipy import sparse

from .. import jobs
from ._engine.blocks import plan_blocks
from ._engine.opening import People, rdm_source
from .pairs import pair_coords
from .search import memory_needed, searchlight

_MOST_WORDS = 200  # in the trial, which would otherwise need as much memory as the study


def estimate_cost(
    people: People,
    patches: sparse.csr_array,
    n_layers: int = 8,
    n_frames: int = 27,
    n_latencies: int = 36,
    distance: str = "auto",
) -> dict[str, float]:
    """Roughly what a study's searchlight needs on this machine, from a short trial.

    Parameters
    ----------
    people : dict of DataArray
        As from ``brain.open_study``.
    patches : sparse boolean array, patch x site
    n_layers, n_frames, n_latencies : int
        The size of the analysis; by default notebook 04's.
    distance : str
        As for ``searchlight``.

    Returns
    -------
    dict
        "minutes" and "gigabytes".
    """
    person = next(iter(people.values()))
    n_heard = person.sizes.get("stimulus", 0)
    person = person.isel(stimulus=slice(_MOST_WORDS), missing_dims="ignore")
    source = rdm_source(person, patches, _window_ms(person), distance, for_map=True)
    random, n_words = np.random.default_rng(0), len(source.listed)
    # A window meets about half of the frames.
    noise = random.random((n_layers * n_frames // 2, n_words * (n_words - 1) // 2))
    models = xr.DataArray(noise, pair_coords(source.listed), ("layer", "pair"))
    some = source.patches[plan_blocks(source.patches, 600)[0].patches]
    starts_ms = np.sort(source.times_ms[source.times_ms <= source.start_range_ms[1]])
    n_windows = min(1 + 4 * jobs.n_cores(), len(starts_ms))

    def seconds(n_starts: int) -> float:
        options: dict = {"window_ms": _window_ms(person), "distance": distance}
        started = time.perf_counter()
        searchlight(person, models, some, latencies_ms=starts_ms[:n_starts], **options)
        return time.perf_counter() - started

    seconds(1)  # compiles the kernels
    overhead, whole = seconds(1), seconds(n_windows)
    per_window = max(whole - overhead, whole / 10) / max(n_windows - 1, 1)
    per_window *= patches.shape[0] / some.shape[0]
    minutes = len(people) * (overhead + per_window * (n_frames + n_latencies - 1)) / 60
    minutes *= max(1, n_heard / n_words) ** 2  # the work grows with the number of pairs
    n_bytes = memory_needed(
        max(n_heard, n_words), n_layers, n_frames, patches.shape[0], n_latencies
    )
    n_bytes *= min(jobs.n_cores(), 8)
    return {"minutes": round(minutes, 1), "gigabytes": round(1 + n_bytes / 1e9, 1)}


def _window_ms(person: xr.DataArray) -> float:
    """The usual 25 ms, or one sample if that is longer."""
    return float(np.diff(person.time_ms.values).max(initial=25))
