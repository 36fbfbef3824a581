"""Fits from brain RDMs that exist already."""

from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr

from ._engine.ranking import unit_ranks
from ._engine.schedule import Schedule, coords_along, person_models, report_undefined
from .pairs import find_pairs, pair_places, pair_table, require_axes
from .rdms import with_model_axes


def compare(
    brain_rdms: xr.DataArray,
    models: xr.DataArray,
    *,
    latencies_ms: Iterable[float],
    controls: Sequence[str] = (),
) -> xr.DataArray:
    """The searchlight's fit, from brain RDMs.

    Frame f at latency k meets the brain RDM nearest to f + k, which must lie within half a step.

    Parameters
    ----------
    brain_rdms : DataArray, [subject] x [site] x time_ms x pair
        Pairs that are NaN throughout for a person are left out.
    models : DataArray, [subject] x [layer] x [frame_ms] x pair
    latencies_ms : list of float
        Increasing.
    controls : list of str
        Layers to partial out. Such fits describe, and test nothing.

    Returns
    -------
    DataArray, [subject] x layer x [site] x latency_ms
        Spearman's rho, averaged over frames.
    """
    require_axes(brain_rdms, ["time_ms"], "brain_rdms")
    latencies_ms = list(latencies_ms)
    if "subject" not in brain_rdms.dims:
        return report_undefined(_compare_one(brain_rdms, models, latencies_ms, controls))
    people = brain_rdms.transpose("subject", ...)
    fits = xr.concat(
        [_compare_one(one, models, latencies_ms, controls) for one in people], "subject"
    )
    return report_undefined(fits.assign_coords(coords_along(people, "subject")))


def model_places(brain_rdms: xr.DataArray, models: xr.DataArray) -> np.ndarray:
    """For each of the brain's pairs, its place on the models' pair axis (-1 if absent)."""
    find_pairs(models, pair_table(brain_rdms)[0])  # refuses stimuli that the models lack
    return pair_places(models, brain_rdms)


def _compare_one(
    brain: xr.DataArray, models: xr.DataArray, latencies_ms: list[float], controls: Sequence[str]
) -> xr.DataArray:
    models = with_model_axes(person_models(models, brain))
    if unknown := sorted(set(controls) - set(models.layer.values)):
        raise ValueError(f"controls names {unknown}, which are not layers of the models.")
    has_sites = "site" in brain.dims
    values = (
        (brain if has_sites else brain.expand_dims("site"))
        .transpose("site", "time_ms", "pair")
        .values
    )
    places = model_places(brain, models)
    kept = np.flatnonzero(np.isfinite(values).any(axis=(0, 1)) & (places >= 0))
    kept = kept if len(kept) else np.flatnonzero(places >= 0)
    schedule = Schedule(models, places[kept], latencies_ms)
    is_control = np.isin(models.layer.values, controls)[schedule.layers]
    between = (schedule.ranks @ schedule.ranks.T).astype(float) if controls else np.empty(0)
    fit = schedule.new_fit(len(values))
    for time, nearest in enumerate(schedule.nearest(brain.time_ms.values.astype(float))):
        rows = schedule.rows(time)
        rho = unit_ranks(values[:, nearest].take(kept, axis=1)) @ schedule.ranks[rows].T
        if controls:
            rho = _partial(rho, between[rows, rows], schedule.frames_ms[rows], is_control[rows])
        schedule.add(fit, time, rho)
    labelled = schedule.label(fit, coords_along(brain, "site")).drop_sel(layer=list(controls))
    return labelled if has_sites else labelled.squeeze("site")


def _partial(
    rho: np.ndarray, between: np.ndarray, frames_ms: np.ndarray, is_control: np.ndarray
) -> np.ndarray:
    """Partial correlations, given the correlations among the model rows of each frame."""
    partial = np.empty(rho.shape)
    for frame_ms in np.unique(frames_ms):
        rows = np.flatnonzero(frames_ms == frame_ms)
        held = rows[is_control[rows]]
        inverse = np.linalg.pinv(between[np.ix_(held, held)], rcond=1e-6)
        brain, model = rho[:, held], between[np.ix_(rows, held)]
        left = np.outer(*(1 - (part @ inverse * part).sum(axis=1) for part in (brain, model)))
        partial[:, rows] = (rho[:, rows] - brain @ inverse @ model.T) / np.sqrt(
            np.where(left > 1e-5, left, np.nan)
        )
    return partial
