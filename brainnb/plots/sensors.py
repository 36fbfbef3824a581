"""Pictures of sensors around a head, and of electrodes or regions with their names."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from .canvas import plain
from .pictures import Picture

_INTRACRANIAL = ("ecog", "seeg", "dbs")
_KINDS = {"eeg": "EEG", "mag": "magnetometers", "grad": "gradiometers"}
_HEAD_M = 0.095  # the radius of the outline, as in MNE
_MIN_SENSORS = 4  # for an interpolated map
_MAX_NAMES = 130


def _points_mm(sites: xr.DataArray) -> np.ndarray:
    if "x_mm" not in sites.coords:
        return np.full((sites.sizes["site"], 3), np.nan)
    return np.column_stack([sites[f"{axis}_mm"].values for axis in "xyz"]).astype(float)


def _kinds(sites: xr.DataArray) -> np.ndarray:
    if "sensor_type" in sites.coords:
        return sites.sensor_type.values.astype(str)
    return np.full(sites.sizes["site"], "")


def _from_above(points_mm: np.ndarray) -> np.ndarray:
    """Nose up, in metres, with the sides spread out so that the ears lie on the outline."""
    x, y, z = points_mm.T
    from_top = np.arctan2(np.hypot(x, y), z) / (np.pi / 2)
    return _HEAD_M * np.column_stack([x, y]) * (from_top / (np.hypot(x, y) + 1e-9))[:, None]


def are_around_a_head(sites: xr.DataArray) -> bool:
    """Whether the sites are sensors, with enough places of each kind to map."""
    points_mm, kinds = _points_mm(sites), _kinds(sites)
    if np.isin(kinds, _INTRACRANIAL).any() or not np.isfinite(points_mm).all():
        return False
    for kind in set(kinds):
        places = np.unique(_from_above(points_mm[kinds == kind]).round(3), axis=0)
        if len(places) < _MIN_SENSORS or np.linalg.matrix_rank(places - places[0], 2e-3) < 2:
            return False
    return True


class Heads(Picture):
    """A topographic map for each kind of sensor, side by side."""

    significant_are = "white dots"
    can_be_redrawn = False

    def __init__(self, sites: xr.DataArray) -> None:
        self.names, kinds = sites.site.values, _kinds(sites)
        self.kinds = list(dict.fromkeys(kinds))
        self._heads = np.array([self.kinds.index(kind) for kind in kinds])
        self._flat_m = _from_above(_points_mm(sites))
        self._reach_m = 1.2 * max(_HEAD_M, np.linalg.norm(self._flat_m, axis=1).max())
        self.places = self._flat_m / (2 * self._reach_m) + 0.5
        self.places[:, 0] += self._heads
        self.aspect = 1 / len(self.kinds)

    def paint(
        self, axis: Axes, values: np.ndarray, scale: ScalarMappable, is_significant: np.ndarray
    ) -> None:
        colours = {"cmap": scale.cmap, "vlim": scale.get_clim()}
        for head, inset in enumerate(self._insets(axis)):
            # A sensor without a value stays blank. Left out, it would take its neighbours' colour.
            own = self._heads == head
            self._topomap(inset, own, np.nan_to_num(values), is_significant, **colours)

    def paint_classes(self, axis: Axes, classes: np.ndarray, scale: ScalarMappable) -> None:
        nothing = np.zeros(len(classes))
        for head, inset in enumerate(self._insets(axis)):
            self._topomap(inset, self._heads == head, nothing, nothing, cmap="Greys", vlim=(0, 1))
        shown = np.isfinite(classes)
        x, y = self.places[shown].T
        axis.scatter(x, y, 60, scale.to_rgba(classes[shown]), zorder=9)

    def _insets(self, axis: Axes) -> list[Axes]:
        axis.set(xlim=(0, len(self.kinds)), ylim=(0, 1), aspect="equal")
        axis.axis("off")
        insets = []
        for head, kind in enumerate(self.kinds):
            insets.append(axis.inset_axes((head, 0, 1, 1), transform=axis.transData))
            insets[-1].axis("off")
            axis.text(head + 0.5, 0, plain(_KINDS.get(kind, kind)), ha="center", size=8, zorder=9)
        return insets

    def _topomap(
        self, axis: Axes, own: np.ndarray, values: np.ndarray, marked: np.ndarray, **colours: Any
    ) -> None:
        from mne.viz import plot_topomap

        # Sensors that share a place, as planar gradiometers do, are shown by their mean.
        places_m, owners = np.unique(self._flat_m[own].round(3), axis=0, return_inverse=True)
        plot_topomap(
            np.bincount(owners, values[own]) / np.bincount(owners),
            places_m,
            mask=np.bincount(owners, marked[own]) > 0,
            mask_params={"markersize": 3.5, "markeredgewidth": 0.6},
            sphere=_HEAD_M,
            extrapolate="head",
            image_interp="linear",  # a cubic would overshoot the colour bar
            contours=0,
            res=96,
            axes=axis,
            show=False,
            **colours,
        )
        axis.set(xlim=(-self._reach_m, self._reach_m), ylim=(-self._reach_m, self._reach_m))


class Electrodes(Picture):
    """Named dots: at their places if all have one in one head, and otherwise in reading order."""

    def __init__(self, sites: xr.DataArray) -> None:
        self.names, points_mm = sites.site.values, _points_mm(sites)
        n_heads = len(np.unique(sites.patient.values)) if "patient" in sites.coords else 1
        self.has_places = bool(np.isfinite(points_mm).all() and n_heads == 1)
        self._labels: tuple[str, ...] = ()
        if self.has_places:
            seen = np.delete(np.arange(3), np.ptp(points_mm, axis=0).argmin())
            self.places, self.aspect = points_mm[:, seen], 0.6
            self._labels = tuple(f"{'xyz'[axis]} (mm)" for axis in seen)
        else:
            longest = max(len(str(name)) for name in self.names)
            self._n_columns = min(len(self.names), int(np.clip(120 // (longest + 2), 2, 12)))
            if len(self.names) > _MAX_NAMES:
                self._n_columns = int(np.sqrt(2 * len(self.names)))
            rows, columns = np.divmod(np.arange(len(self.names)), self._n_columns)
            self.places = np.column_stack([columns, -rows]).astype(float)
            self.aspect = min(0.06 * (rows[-1] + 1) + 0.1, 0.8)

    def paint(
        self, axis: Axes, values: np.ndarray, scale: ScalarMappable, is_significant: np.ndarray
    ) -> None:
        axis.scatter(
            self.places[:, 0],
            self.places[:, 1],
            140 if len(values) <= _MAX_NAMES else 40,
            scale.to_rgba(np.asarray(values, float)),
            edgecolors=np.where(is_significant, "black", "#bbbbbb").tolist(),
            linewidths=np.where(is_significant, 2, 0.6).tolist(),
        )
        if len(values) <= _MAX_NAMES:
            for name, place in zip(self.names, self.places, strict=True):
                under: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "top"}
                axis.annotate(plain(name), place, (0, -7.5), size=6.5, **under)
        if self.has_places:
            axis.set(xlabel=self._labels[0], ylabel=self._labels[1])
            axis.set_aspect("equal", "datalim")
            axis.margins(0.1)
        else:
            axis.set(xlim=(-0.5, self._n_columns - 0.5), ylim=(self.places[-1, 1] - 0.8, 0.6))
            axis.axis("off")
