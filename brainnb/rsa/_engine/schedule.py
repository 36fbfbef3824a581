"""Which brain window meets which model frame, and averaging their fits by latency."""

import warnings
from collections.abc import Iterable

import numpy as np
import xarray as xr

from .ranking import unit_ranks

LATENCIES_MS = range(0, 251, 10)
SLACK_MS = 1e-4  # times that differ by less are the same time


class Schedule:
    """A model's ranked RDMs, one row for each usable layer and frame, and the times they meet.

    Frame ``f`` at latency ``k`` meets the brain at ``f + k``. Rows are in order of frame, so the
    rows that one time meets are a slice, and one matrix product fits them all.
    """

    def __init__(
        self, models: xr.DataArray, pairs: np.ndarray, latencies_ms: Iterable[float]
    ) -> None:
        self.latencies_ms = np.array(list(latencies_ms))
        if not len(self.latencies_ms) or (np.diff(self.latencies_ms) <= 0).any():
            raise ValueError("latencies_ms must hold at least one value, and must increase.")
        models = (
            models.sortby("frame_ms")
            if not models.get_index("frame_ms").is_monotonic_increasing
            else models
        )
        self.layer_coords = {
            n: c.variable for n, c in models.coords.items() if c.dims == ("layer",)
        }
        n_layers, n_frames, _ = models.shape
        ranks = np.empty((n_frames * n_layers, len(pairs)), np.float32)
        places, n_rows = [], 0
        for frame in range(n_frames):
            ranked = unit_ranks(models.values[:, frame].take(pairs, axis=1))
            for layer in np.flatnonzero(np.isfinite(ranked[:, 0])):
                ranks[n_rows], n_rows = ranked[layer], n_rows + 1
                places.append((layer, frame))
        self.ranks = ranks[:n_rows]
        self.layers, frames = np.array(places, int).reshape(-1, 2).T
        self.frames_ms = models.frame_ms.values[frames].astype(float)
        self.n_frames = np.bincount(self.layers, minlength=n_layers)
        meetings_ms = (self.frames_ms[:, None] + self.latencies_ms).round(6)
        self.times_ms, self._meetings = np.unique(meetings_ms, return_inverse=True)

    def check_fits(self, earliest_ms: float, latest_ms: float) -> None:
        """Refuse latencies that would need a time outside these."""
        if not len(self.times_ms):
            return
        lowest, highest = earliest_ms - self.frames_ms[0], latest_ms - self.frames_ms[-1]
        if self.latencies_ms[-1] > highest + SLACK_MS:
            raise ValueError(
                f"The epoch is too short for frames up to {self.frames_ms[-1]:g} ms at a latency "
                f"of {self.latencies_ms[-1]:g} ms. The largest latency that fits is {highest:g} ms."
            )
        if self.latencies_ms[0] < lowest - SLACK_MS:
            raise ValueError(
                f"The epoch starts too late for a latency of {self.latencies_ms[0]:g} ms. "
                f"The smallest latency that fits is {lowest:g} ms."
            )

    def nearest(self, stored_ms: np.ndarray) -> np.ndarray:
        """For each of ``times_ms``, the place of the nearest stored RDM."""
        reach = reach_ms(stored_ms)
        self.check_fits(stored_ms.min() - reach, stored_ms.max() + reach)
        return nearest_times(stored_ms, self.times_ms)

    def rows(self, time: int) -> slice:
        """The rows that meet ``times_ms[time]``."""
        rows = np.nonzero(self._meetings == time)[0]
        return slice(rows[0], rows[-1] + 1)

    def new_fit(self, n_sites: int) -> np.ndarray:
        """Zeros, layer x latency x site, for ``add``; NaN for a layer with no usable frame."""
        fit = np.zeros((len(self.n_frames), len(self.latencies_ms), n_sites))
        fit[self.n_frames == 0] = np.nan
        return fit

    def add(self, fit: np.ndarray, time: int, rho: np.ndarray) -> None:
        """Add one time's correlations (site x ``rows(time)``) to the mean over frames."""
        rows, latencies = np.nonzero(self._meetings == time)
        layers = self.layers[rows]
        fit[layers, latencies] += rho.T[rows - rows[0]] / self.n_frames[layers, None]

    def label(self, fit: np.ndarray, site_coords: dict, axis: str = "site") -> xr.DataArray:
        """A fit as layer x site x latency_ms."""
        coords = self.layer_coords | site_coords | {"latency_ms": self.latencies_ms}
        return xr.DataArray(fit.transpose(0, 2, 1), coords, ("layer", axis, "latency_ms"), "rho")


def reach_ms(stored_ms: np.ndarray) -> float:
    """How far from its own time a stored RDM may be used: half of the usual step."""
    return float(np.median(np.diff(np.sort(stored_ms))) / 2) if len(stored_ms) > 1 else 0.0


def nearest_times(stored_ms: np.ndarray, wanted_ms: np.ndarray) -> np.ndarray:
    """For each wanted time, the place of the nearest stored RDM, which must be within reach."""
    gaps_ms = np.abs(np.subtract.outer(wanted_ms, stored_ms))
    if len(unmet_ms := wanted_ms[gaps_ms.min(axis=-1) > reach_ms(stored_ms) + SLACK_MS]):
        raise ValueError(
            f"There is no RDM for {unmet_ms[-1]:g} ms. They run from {stored_ms.min():g} to "
            f"{stored_ms.max():g} ms, and the nearest is at "
            f"{stored_ms[np.abs(stored_ms - unmet_ms[-1]).argmin()]:g} ms."
        )
    return gaps_ms.argmin(axis=-1)


def report_undefined(rho: xr.DataArray) -> xr.DataArray:
    if n_undefined := int(rho.isnull().sum()):
        warnings.warn(
            f"{n_undefined} of {rho.size} fits are NaN: a pattern there is constant or holds NaN.",
            stacklevel=3,
        )
    return rho.assign_attrs(n_undefined=n_undefined)


def coords_along(array: xr.DataArray, axis: str) -> dict:
    return {name: coord.variable for name, coord in array.coords.items() if coord.dims == (axis,)}


def person_models(models: xr.DataArray, person: xr.DataArray) -> xr.DataArray:
    """The models for one person, where each person has their own."""
    if "subject" not in models.dims:
        return models
    if "subject" not in person.coords or person.subject.item() not in models.get_index("subject"):
        raise ValueError("The models differ by subject, and none is labelled like this person.")
    return models.sel(subject=person.subject.item(), drop=True)
