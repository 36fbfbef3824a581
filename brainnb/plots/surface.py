"""Maps over sites: on the inflated cortex, among the sensors, or over regions.

Which vertex each pixel shows is worked out once. After that, a map is only a recolouring.
"""

import functools
from typing import Any

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from .canvas import colour_bar, layer_colour, new_figure, plain, quick_figure

_WIDTH, _HEIGHT = 380, 270
_SIDES = {"lh": "left", "rh": "right"}
MAP_COLOURS = "inferno"


@functools.cache
def _fsaverage(name: str, hemisphere: str) -> Any:
    from nilearn import datasets, surface

    path = datasets.fetch_surf_fsaverage()[f"{name}_{_SIDES[hemisphere]}"]
    return surface.load_surf_mesh(path) if name == "infl" else surface.load_surf_data(path)


@functools.cache
def _view(hemisphere: str, medial: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's vertex (-1 outside) and grey level, and each vertex's pixel."""
    mesh = _fsaverage("infl", hemisphere)
    points, faces = (
        mesh.coordinates - (mesh.coordinates.max(0) + mesh.coordinates.min(0)) / 2,
        mesh.faces,
    )
    facing = 1 if (hemisphere == "rh") != medial else -1
    scale = 0.96 * min(_WIDTH / np.ptp(points[:, 1]), _HEIGHT / np.ptp(points[:, 2]))
    pixels = points[:, 1:] * [facing * scale, -scale] + [_WIDTH / 2, _HEIGHT / 2]
    normals = np.cross(*(points[faces[:, corner]] - points[faces[:, 0]] for corner in (1, 2)))
    light = facing * normals[:, 0] / np.linalg.norm(normals, axis=1)
    canvas = Image.new("I", (_WIDTH, _HEIGHT), -1)
    painter, front = ImageDraw.Draw(canvas), np.flatnonzero(light > 0)
    for face in front[np.argsort(facing * points[faces[front], 0].mean(axis=1))]:
        painter.polygon(pixels[faces[face]].ravel().tolist(), fill=int(face))
    shown = np.asarray(canvas)
    corners, grid = faces[shown], np.dstack(np.meshgrid(np.arange(_WIDTH), np.arange(_HEIGHT)))
    nearest = np.linalg.norm(pixels[corners] - grid[:, :, None], axis=3).argmin(axis=2)
    vertices = np.where(shown >= 0, np.take_along_axis(corners, nearest[..., None], 2)[..., 0], -1)
    depth = np.tanh(2 * _fsaverage("sulc", hemisphere))[vertices]
    grey = np.where(shown >= 0, (0.78 - 0.1 * depth) * (0.7 + 0.3 * light[shown]), 1)
    return vertices, grey, pixels


class SiteMap:
    """A picture of a set of sites, which can be recoloured and clicked."""

    def __init__(self, sites: xr.DataArray) -> None:
        self.names = sites.site.values
        self.pixel_sites: np.ndarray | None = None
        self.is_named = "x_mm" not in sites.coords and "vertex" not in sites.coords
        if "vertex" in sites.coords:
            self._lay_out_cortex(sites.hemisphere.values, sites.vertex.values)
        elif self.is_named:
            self.places = np.c_[np.arange(len(self.names)), np.zeros(len(self.names))]
        else:  # seen from above, nose up, with the sides of the helmet spread out
            x, y, z = (sites[f"{axis}_mm"].values for axis in "xyz")
            self.places = (
                np.c_[x, y] * (np.arctan2(np.hypot(x, y), z) / (np.hypot(x, y) + 1e-9))[:, None]
            )

    def _lay_out_cortex(self, sides: np.ndarray, vertices: np.ndarray) -> None:
        self.places = np.full((len(sides), 2), np.nan)
        owners: list[list] = [[], []]
        greys: list[list] = [[], []]
        for row, medial in enumerate((False, True)):
            if np.isnan(self.places[:, 0]).mean() < 0.25:
                break  # the outer views show nearly every site
            for column, side in enumerate(_SIDES):
                shown, grey, pixels = _view(side, medial)
                own = np.flatnonzero(sides == side)
                lookup = np.full(len(pixels) + 1, -1)
                lookup[vertices[own]] = own
                owners[row].append(lookup[shown])
                greys[row].append(grey)
                visible = own[np.isin(vertices[own], shown)]
                self.places[visible] = pixels[vertices[visible]] + [column * _WIDTH, row * _HEIGHT]
        self.pixel_sites = np.block([row for row in owners if row])
        # The mask is a little lighter than the rest of the cortex.
        grey = np.block([row for row in greys if row]) + 0.12 * (self.pixel_sites >= 0)
        self._backdrop = np.repeat((255 * grey.clip(0, 1)).astype(np.uint8)[..., None], 3, axis=2)

    @property
    def aspect(self) -> float:
        """Height over width."""
        return (
            0.4
            if self.pixel_sites is None
            else self.pixel_sites.shape[0] / self.pixel_sites.shape[1]
        )

    def draw(
        self,
        axis: Axes,
        values: np.ndarray,
        limit: float,
        marks: list | None = None,
        palette: Any = MAP_COLOURS,
    ) -> ScalarMappable:
        """Colour the sites from 0 to ``limit``; NaN stays grey. ``marks`` are sites to ring."""
        scale = ScalarMappable(
            Normalize(0, limit), matplotlib.colormaps.get_cmap(palette).with_extremes(bad="#cccccc")
        )
        colours = scale.to_rgba(np.asarray(values, float), bytes=True)[:, :3]
        if self.pixel_sites is None:
            axis.scatter(
                self.places[:, 0], self.places[:, 1], 300 if self.is_named else 30, colours / 255
            )
            axis.set_aspect("auto" if self.is_named else "equal", "datalim")
            for name, place in zip(self.names[: 30 * self.is_named], self.places, strict=False):
                axis.annotate(
                    plain(name),
                    place,
                    (0, -14),
                    textcoords="offset points",
                    rotation=90,
                    ha="center",
                    va="top",
                    fontsize=7,
                )
        else:
            picture, is_coloured = (
                self._backdrop.copy(),
                np.append(np.isfinite(values), False)[self.pixel_sites],
            )
            picture[is_coloured] = colours[self.pixel_sites[is_coloured]]
            axis.imshow(picture, interpolation="nearest")
            for place, side in ((0, "L"), (0.98, "R")):
                axis.text(place, 0.9, side, transform=axis.transAxes)
        axis.plot(
            *self.places[np.isin(self.names, marks or [])].T,
            "o",
            color="#00b7eb",
            fillstyle="none",
            markersize=9,
            markeredgewidth=1.5,
        )
        axis.axis("off")
        return scale

    def site_at(self, x: float, y: float) -> Any:
        """The site nearest to a point in the axes' data coordinates."""
        return self.names[np.nanargmin(np.linalg.norm(self.places - [x, y], axis=1))].item()

    def figure(
        self,
        values: np.ndarray,
        title: str,
        limit: float,
        unit: str = "mean rho",
        marks: list | None = None,
        reuse: Figure | None = None,
    ) -> Figure:
        height = 7.6 * self.aspect + 0.5
        figure, (axis,) = quick_figure(
            title, (9, height), (0.03, 0.02, 7.6 / 9, 1 - 0.5 / height), reuse=reuse
        )
        colour_bar(axis, self.draw(axis, values, limit, marks), unit)
        return figure


def significant_peaks(test: xr.Dataset, alpha: float) -> xr.DataArray:
    """The highest significant mean fit at each site, over latencies; NaN where there is none."""
    peaks = test.rho.where(test.p_corrected < alpha, -np.inf).max("latency_ms")
    return peaks.where(np.isfinite(peaks))


def layer_maps(test: xr.Dataset, alpha: float, marks: list | None = None) -> Figure:
    """Each layer's thresholded map."""
    picture, peaks = SiteMap(test.site), significant_peaks(test, alpha)
    n_rows = -(-len(peaks.layer) // 2)
    figure, axes = new_figure(
        f"Peak fit where corrected p < {alpha:g}",
        n_rows,
        2,
        size=(9, 0.4 + n_rows * (4 * picture.aspect + 0.3)),
        squeeze=False,
    )
    for axis in axes.flat:
        axis.axis("off")
    for axis, layer in zip(axes.flat, peaks.transpose("layer", "site"), strict=False):
        scale = picture.draw(axis, layer.values, float(test.rho.max()), marks)
        axis.set_title(plain(layer.layer.item()))
    figure.colorbar(scale, ax=axes, label="mean rho", shrink=0.5, aspect=30)
    return figure


def best_layer_map(best: xr.DataArray, layers: list[str]) -> Figure:
    picture = SiteMap(best.site)
    figure, axis = new_figure(
        "The layer that fits best, where any is significant", size=(9, 7.6 * picture.aspect + 0.5)
    )
    palette = ListedColormap([layer_colour(name, layers) for name in layers])
    scale = picture.draw(axis, best.values, max(len(layers) - 1, 1), palette=palette)
    steps = np.arange(len(layers) + 1) - 0.5
    bar = figure.colorbar(
        scale, ax=axis, boundaries=steps, values=np.arange(len(layers)), label="layer"
    )
    bar.set_ticks(range(len(layers)), labels=list(map(plain, layers)))
    return figure


def inflated(test: xr.Dataset, alpha: float) -> Figure:
    """In each hemisphere, the best layer's thresholded map at its peak, drawn by nilearn."""
    from nilearn import plotting

    figure, axes = new_figure(
        f"Peak maps, corrected p < {alpha:g}", 1, 2, size=(9, 3.6), subplot_kw={"projection": "3d"}
    )
    limit = float(test.rho.max())
    for axis, (side, name) in zip(axes, _SIDES.items(), strict=True):
        own, values, title = test.isel(site=test.hemisphere.values == side), np.zeros(10_242), name
        if own.rho.notnull().any():
            place: Any = own.rho.argmax(...)
            peak = own.isel(layer=place["layer"], latency_ms=place["latency_ms"])
            values[own.vertex.values] = peak.rho.where(peak.p_corrected < alpha, 0)
            title = f"{name}: {peak.layer.item()} at {peak.latency_ms.item():g} ms"
        plotting.plot_surf(
            _fsaverage("infl", side),
            values,
            _fsaverage("sulc", side),
            hemi=name,
            cmap=MAP_COLOURS,
            threshold=1e-9,
            vmin=0,
            vmax=limit,
            colorbar=False,
            alpha=1,
            axes=axis,
            figure=figure,
        )
        axis.set_title(plain(title))
        axis.set_box_aspect(None, zoom=1.42)
        for faces in axis.collections:
            faces.set_rasterized(True)
    figure.colorbar(
        ScalarMappable(Normalize(0, limit), MAP_COLOURS), ax=axes, label="mean rho", shrink=0.7
    )
    return figure
