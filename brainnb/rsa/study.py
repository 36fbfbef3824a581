"""The same analyses for every person of a study: resumable, and on a cluster if there is one."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from .. import jobs
from ..store import Cache, fingerprint
from .comparison import compare
from .pairs import align_pairs, pair_table
from .rdms import with_model_axes
from .schedule import coords_along
from .search import searchlight
from .windows import brain_rdms

People = Mapping[str, xr.DataArray]  # responses, or RDMs with a ``pair`` axis, by subject


def fit_study(
    people: People,
    models: xr.DataArray,
    patches: sparse.sparray,
    *,
    latencies_ms: Iterable[float],
    cache: Cache | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    **options: Any,
) -> xr.DataArray:
    """``searchlight`` for each person, as subject x layer x site x latency_ms.

    A person's fit is kept in the cache, so a killed run resumes and a job array can share it.
    """
    options["latencies_ms"] = list(latencies_ms)
    key = fingerprint(models, patches, options)
    fit = functools.partial(_fit_person, models, patches, options, device, cache or Cache(), key)
    labelled = [person.assign_coords(subject=name) for name, person in people.items()]
    fits = jobs.on_cluster(fit, labelled, "People", scheduler)
    stacked = xr.concat(
        fits, xr.Variable("subject", list(people)), coords="minimal", compat="override"
    )
    return stacked.assign_attrs(n_undefined=int(stacked.isnull().sum()))


def _fit_person(
    models: xr.DataArray,
    patches: sparse.sparray,
    options: dict[str, Any],
    device: str,
    cache: Cache,
    key: str,
    person: xr.DataArray,
) -> xr.DataArray:
    def compute() -> xr.DataArray:
        if "pair" in person.dims:
            return compare(person, models, latencies_ms=options["latencies_ms"])
        return searchlight(person, models, patches, device=device, **options)

    # Arithmetic clears an array's source, and selection shows in its coordinates.
    source = person.encoding.get("source")
    identity = (
        [Path(source), {name: axis.values for name, axis in person.coords.items()}]
        if source
        else person
    )
    return cache.array("fit", [key, identity], compute)


def window_starts_ms(models: xr.DataArray, latencies_ms: Iterable[float]) -> np.ndarray:
    frames_ms = with_model_axes(models).frame_ms.values
    return np.unique(np.add.outer(frames_ms, list(latencies_ms)).round(6))


def study_rdms(
    people: People,
    patches: sparse.csr_array,
    times_ms: np.ndarray,
    models: xr.DataArray,
    **options: Any,
) -> xr.DataArray:
    """Everyone's RDMs for a few patches, as subject x site x time_ms x the models' pairs.

    RDMs that a person already has are averaged over each patch's sites.
    """
    stimuli = list(pair_table(models)[0])
    shape = (len(people), patches.shape[0], len(times_ms), len(stimuli) * (len(stimuli) - 1) // 2)
    jobs.require_memory(12 * np.prod(shape, dtype=float), "Everyone's RDMs", "Use fewer latencies.")
    values = np.empty(shape)
    for own, person in zip(
        values, jobs.progress(people.values(), "RDMs" if len(people) > 1 else None), strict=True
    ):
        if "pair" in person.dims:
            near = person.sel(time_ms=times_ms, method="nearest")
            means = [near.isel(site=row.nonzero()[-1]).mean("site") for row in patches]
            rdms = xr.concat(means, "site").transpose("site", "time_ms", "pair")
        else:
            rdms = brain_rdms(person, patches, times_ms, stimuli=stimuli, **options)
        own[:] = align_pairs(rdms, models).values
    coords = {"subject": list(people), "time_ms": times_ms} | coords_along(models, "pair")
    return xr.DataArray(values, coords, ("subject", "site", "time_ms", "pair"), "distance")
