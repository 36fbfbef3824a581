"""Pictures of the inflated cortex.

Which vertex each pixel shows is worked out once. After that, a map is only a recolouring.
"""

import functools
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from PIL import Image, ImageDraw
from scipy import ndimage

from .canvas import new_figure, plain
from .pictures import Picture

_WIDTH, _HEIGHT = 380, 270
_SIDES = {"lh": "left", "rh": "right"}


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


def _owners(hemisphere: str, vertices: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """The site that each vertex shows, or -1. On a coarser mesh, sites fill their gaps."""
    mesh = _fsaverage("infl", hemisphere)
    owners = np.full(len(mesh.coordinates), -1)
    owners[vertices] = sites
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    if not ((owners[starts] >= 0) & (owners[ends] >= 0)).any():
        is_gap = (owners[starts] >= 0) & (owners[ends] < 0)
        owners[ends[is_gap]] = owners[starts[is_gap]]
    return owners


class Cortex(Picture):
    """Both hemispheres from outside, and from inside too if many sites lie there."""

    def __init__(self, sites: xr.DataArray) -> None:
        self.names = sites.site.values
        sides, vertices = sites.hemisphere.values, sites.vertex.values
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
                lookup[:-1] = _owners(side, vertices[own], own)
                owners[row].append(lookup[shown])
                greys[row].append(grey)
                visible = own[np.isin(vertices[own], shown)]
                self.places[visible] = pixels[vertices[visible]] + [column * _WIDTH, row * _HEIGHT]
        self.pixel_sites = np.block([row for row in owners if row])
        # The mask is a little lighter than the rest of the cortex.
        grey = np.block([row for row in greys if row]) + 0.12 * (self.pixel_sites >= 0)
        self._backdrop = np.repeat((255 * grey.clip(0, 1)).astype(np.uint8)[..., None], 3, axis=2)
        self.aspect = self.pixel_sites.shape[0] / self.pixel_sites.shape[1]

    def paint(
        self, axis: Axes, values: np.ndarray, scale: ScalarMappable, is_significant: np.ndarray
    ) -> None:
        colours = scale.to_rgba(np.asarray(values, float), bytes=True)[:, :3]
        picture = self._backdrop.copy()
        is_coloured = np.append(np.isfinite(values), False)[self.pixel_sites]
        picture[is_coloured] = colours[self.pixel_sites[is_coloured]]
        inside = np.append(is_significant, False)[self.pixel_sites]
        picture[ndimage.maximum_filter(inside, 3) & ~inside] = 0
        axis.imshow(picture, interpolation="antialiased", interpolation_stage="rgba")
        for place, side in ((0.03, "L"), (0.95, "R")):
            axis.text(place, 0.9, side, transform=axis.transAxes)
        axis.axis("off")


def inflated_peaks(test: xr.Dataset, alpha: float, title: str, scale: ScalarMappable) -> Figure:
    """In each hemisphere, the best layer's map at its peak, drawn by nilearn."""
    from nilearn import plotting

    figure, axes = new_figure(title, 1, 2, size=(9, 3.6), subplot_kw={"projection": "3d"})
    for axis, (side, name) in zip(axes, _SIDES.items(), strict=True):
        own, mesh, label = test.isel(site=test.hemisphere == side), _fsaverage("infl", side), name
        values, inside = np.zeros((2, len(mesh.coordinates)))
        if own.rho.notnull().any():
            place: Any = own.rho.argmax(...)
            peak = own.isel(layer=place["layer"], latency_ms=place["latency_ms"])
            owners = _owners(side, own.vertex.values, np.arange(own.sizes["site"]))
            values = np.append(peak.rho.fillna(0), 0)[owners]
            inside = np.append(peak.p_corrected < alpha, False)[owners]
            label = f"{name}: {peak.layer.item()} at {peak.latency_ms.item():g} ms"
        where = {"hemi": name, "axes": axis, "figure": figure}
        low, high = scale.get_clim()
        colours = {"cmap": scale.cmap, "vmin": low, "vmax": high, "colorbar": False, "alpha": 1}
        plotting.plot_surf(
            mesh, values, _fsaverage("sulc", side), threshold=1e-9, **colours, **where
        )
        if inside.any():
            plotting.plot_surf_contours(mesh, inside.astype(int), levels=[1], colors=["k"], **where)
        axis.set_title(plain(label))
        axis.set_box_aspect(None, zoom=1.42)
        for faces in axis.collections:
            faces.set_rasterized(True)
    figure.colorbar(scale, ax=axes, label="mean rho", shrink=0.7)
    return figure
