"""What a study's searchlight will cost, before it is run."""

import time

import numpy as np
import xarray as xr
from scipy import sparse

from .. import jobs
from .blocks import plan_blocks
from .rdms import model_rdms
from .search import memory_needed, searchlight
from .study import People


def estimate_cost(
    people: People,
    patches: sparse.csr_array,
    n_layers: int = 8,
    n_frames: int = 27,
    n_latencies: int = 36,
) -> dict[str, float]:
    """Roughly the minutes and gigabytes that a study's searchlight needs, from a short trial."""
    person = next(iter(people.values()))
    if "pair" in person.dims:
        return {"minutes": 0.0, "gigabytes": round(person.nbytes / 1e9, 1)}
    n_words, step_ms = person.sizes["stimulus"], float(np.diff(person.time_ms)[0])
    noise = np.random.default_rng(0).standard_normal((n_layers * n_frames // 2, n_words, 1, 8))
    coords = {"stimulus": person.stimulus.values, "frame_ms": [0.0]}
    models = model_rdms(
        {
            str(n): xr.DataArray(x, coords, ("stimulus", "frame_ms", "node"))
            for n, x in enumerate(noise)
        }
    )
    some = patches[plan_blocks(patches, 600)[0].patches]
    seconds = []
    for n_windows in (
        1,
        1,
        1 + 4 * jobs.n_cores(),
    ):  # the first compiles; the second is the overhead
        started = time.perf_counter()
        searchlight(
            person,
            models,
            some,
            latencies_ms=float(person.time_ms[0]) + step_ms * np.arange(n_windows),
        )
        seconds.append(time.perf_counter() - started)
    per_window = (
        max(seconds[2] - seconds[1], seconds[2] / 10)
        / (n_windows - 1)
        * patches.shape[0]
        / some.shape[0]
    )
    n_bytes = memory_needed(n_words, n_layers, n_frames, patches.shape[0], n_latencies) * min(
        jobs.n_cores(), 8
    )
    minutes = len(people) * (seconds[1] + per_window * (n_frames + n_latencies - 1)) / 60
    return {"minutes": round(minutes, 1), "gigabytes": round(1 + n_bytes / 1e9, 1)}
