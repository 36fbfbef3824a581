"""The same analyses for every person of a study: resumable, and on a cluster if there is one."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from .. import jobs
from ..store import Cache, fingerprint
from ._engine.opening import People, with_same_sites
from ._engine.schedule import coords_along
from .brains import brain_rdms
from .pairs import align_pairs, pair_table
from .rdms import with_model_axes
from .search import searchlight

_HASHED_AT_ONCE = 2**24


def fit_study(
    people: People,
    models: xr.DataArray,
    patches: sparse.sparray,
    *,
    latencies_ms: Iterable[float],
    window_ms: float = 25,
    distance: str = "correlation",
    cache: Cache | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
) -> xr.DataArray:
    """``searchlight`` for each person.

    Parameters
    ----------
    people : dict of DataArray
        As from ``brain.open_study``.
    models, patches, latencies_ms, window_ms, distance, device
        As for ``searchlight``.
    cache : Cache, optional
        Keeps each person's fit, so that a killed run resumes and a job array can share it.
    scheduler : str, optional
        A Dask scheduler's address or file.

    Returns
    -------
    DataArray, subject x layer x site x latency_ms
        Mean rho; ``attrs["n_undefined"]`` counts the NaNs.
    """
    options = {"latencies_ms": list(latencies_ms), "window_ms": window_ms, "distance": distance}
    key = fingerprint(models, patches, options)
    fit = functools.partial(_fit_person, models, patches, options | {"device": device}, cache, key)
    labelled = [one.assign_coords(subject=name) for name, one in with_same_sites(people).items()]
    fits = jobs.on_cluster(fit, labelled, "People", scheduler)
    stacked = xr.concat(
        fits, xr.Variable("subject", list(people)), coords="minimal", compat="override"
    )
    return stacked.assign_attrs(n_undefined=int(stacked.isnull().sum()))


def _fit_person(
    models: xr.DataArray,
    patches: sparse.sparray,
    options: dict[str, Any],
    cache: Cache | None,
    key: str,
    person: xr.DataArray,
) -> xr.DataArray:
    def compute() -> xr.DataArray:
        return searchlight(person, models, patches, **options).astype(np.float32)

    return cache.array("fit", [key, person_key(person)], compute) if cache else compute()


def person_key(person: xr.DataArray) -> str:
    """A fingerprint of a person's labels and values, which never holds all values in memory."""
    labels = [person.dims, {str(name): axis.values for name, axis in person.coords.items()}]
    # Sources that are still to be multiplied out count by their file and the part that is picked:
    # the product's last bits differ between the machines of a job array.
    lazy: Any = person.variable._data
    if file := getattr(getattr(lazy, "array", None), "source_file", None):
        picks = [str(pick) if isinstance(pick, slice) else pick for pick in lazy.key.tuple]
        return fingerprint(labels, file, picks)
    step = max(1, _HASHED_AT_ONCE * len(person) // max(person.size, 1))
    parts = (person.variable[first : first + step].values for first in range(0, len(person), step))
    return fingerprint(labels, [fingerprint(part) for part in parts])


def window_starts_ms(models: xr.DataArray, latencies_ms: Iterable[float]) -> np.ndarray:
    """The times at which a fit needs brain RDMs: every frame plus every latency.

    Parameters
    ----------
    models : DataArray, [layer] x [frame_ms] x pair
    latencies_ms : list of float

    Returns
    -------
    ndarray
        Increasing times in ms.
    """
    frames_ms = with_model_axes(models).frame_ms.values
    return np.unique(np.add.outer(frames_ms, list(latencies_ms)).round(6))


def study_rdms(
    people: People,
    patches: sparse.csr_array,
    times_ms: np.ndarray,
    models: xr.DataArray,
    *,
    window_ms: float = 25,
    distance: str = "correlation",
) -> xr.DataArray:
    """``brain_rdms`` for each person, for a few patches or regions.

    Parameters
    ----------
    people : dict of DataArray
        As from ``brain.open_study``.
    patches, times_ms, window_ms, distance
        As for ``brain_rdms``.
    models : DataArray, ... x pair
        Gives only the pairs.

    Returns
    -------
    DataArray, subject x site x time_ms x pair
        NaN for the pairs that a person lacks.
    """
    stimuli, times_ms = list(pair_table(models)[0]), np.unique(np.asarray(times_ms, float))
    shape = (len(people), patches.shape[0], len(times_ms), models.sizes["pair"])
    jobs.require_memory(12 * np.prod(shape, dtype=float), "Everyone's RDMs", "Use fewer latencies.")
    values = np.empty(shape)
    everyone = jobs.progress(with_same_sites(people).values(), "RDMs" if len(people) > 1 else None)
    for own, person in zip(values, everyone, strict=True):
        rdms = brain_rdms(
            person, patches, times_ms, window_ms=window_ms, distance=distance, stimuli=stimuli
        )
        own[:] = align_pairs(rdms, models).values
    coords = {"subject": list(people), "time_ms": times_ms} | coords_along(models, "pair")
    return xr.DataArray(values, coords, ("subject", "site", "time_ms", "pair"), "distance")
