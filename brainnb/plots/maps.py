"""Maps over sites: on the cortex, around the head, or over electrodes and regions.

Maps are not thresholded. Their significant part is marked.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .canvas import colour_bar, edges, layer_colour, new_figure, plain, quick_figure
from .pictures import RING, Picture, colour_scale
from .sensors import Electrodes, Heads, are_around_a_head
from .surface import Cortex, inflated_peaks

_MAX_ROW_NAMES = 70
_N_SNAPSHOTS = 5


def picture_of(sites: xr.DataArray) -> Picture:
    if "vertex" in sites.coords:
        return Cortex(sites)
    return Heads(sites) if are_around_a_head(sites) else Electrodes(sites)


def rho_scale(test: xr.Dataset) -> ScalarMappable:
    """One scale about zero for all maps of a test."""
    limit = float(abs(test.rho).fillna(0).max()) or 1
    return colour_scale(-limit, limit)


def significance_key(test: xr.Dataset, alpha: float, marked_as: str = "outlined") -> str:
    if test.p_corrected.isnull().all():
        return "not tested"
    return f"{marked_as}: corrected p < {alpha:g}"


def site_map(values: xr.DataArray, title: str, unit: str, planted: Sequence[str] = ()) -> Figure:
    """One value for each site, from zero up.

    Parameters
    ----------
    values : DataArray, site
    title : str
    unit : str
        For the colour bar.
    planted : list of str
        Sites to ring.

    Returns
    -------
    Figure
    """
    scale, nowhere = colour_scale(0, float(values.max()), "Reds"), np.zeros(len(values), bool)
    figure = one_map(picture_of(values.site), values.values, nowhere, title, scale, planted, unit)
    _ring_key(figure, planted)
    return figure


def one_map(
    picture: Picture,
    values: np.ndarray,
    is_significant: np.ndarray,
    title: str,
    scale: ScalarMappable,
    rings: Sequence = (),
    unit: str = "mean rho",
    reuse: Figure | None = None,
) -> Figure:
    """A picture at a fixed place in its figure, which is quick to draw again."""
    has_axes = isinstance(picture, Electrodes) and picture.has_places
    left, bottom = (0.7, 0.5) if has_axes else (0.27, 0.1)  # in inches
    tall = min(7.6 * picture.aspect, 3.6 if isinstance(picture, Heads) else np.inf)
    height = bottom + tall + 0.45
    box = (left / 9, bottom / height, (7.87 - left) / 9, tall / height)
    reuse = reuse if picture.can_be_redrawn else None
    figure, (axis,) = quick_figure(title, (9, height), box, reuse=reuse)
    picture.paint(axis, values, scale, is_significant)
    picture.ring(axis, rings)
    colour_bar(axis, scale, unit)
    return figure


def _ring_key(figure: Figure, planted: Sequence[str]) -> None:
    if len(planted):
        place: Any = "outside lower center" if figure.get_layout_engine() else "lower center"
        figure.legend([Line2D([], [], **RING)], ["planted site"], loc=place, fontsize=8)


def draw_rows(
    axis: Axes, rho: xr.DataArray, is_significant: np.ndarray, scale: ScalarMappable
) -> None:
    """Site x latency_ms as named rows, from the top down, with the significant cells outlined."""
    (first_ms, last_ms), (n_sites, n_latencies) = edges(rho.latency_ms), rho.shape
    axis.imshow(
        rho.values,
        scale.cmap,
        Normalize(*scale.get_clim()),
        aspect="auto",
        interpolation="nearest",
        extent=(first_ms, last_ms, n_sites - 0.5, -0.5),
    )
    x, y = np.linspace(first_ms, last_ms, n_latencies + 1), np.arange(n_sites + 1) - 0.5
    across = np.argwhere(np.diff(is_significant, axis=0, prepend=False, append=False))
    upright = np.argwhere(np.diff(is_significant, axis=1, prepend=False, append=False))
    borders = [[(x[k], y[row]), (x[k + 1], y[row])] for row, k in across]
    borders += [[(x[k], y[row]), (x[k], y[row + 1])] for row, k in upright]
    axis.add_collection(LineCollection(borders, colors="black", linewidths=0.9), autolim=False)
    named = range(0, n_sites, int(np.ceil(n_sites / _MAX_ROW_NAMES)))
    axis.set_yticks(named, [plain(rho.site.values[row]) for row in named], fontsize=6.5)
    axis.tick_params(axis="y", length=0)
    axis.set_xlabel("latency (ms)")


def rows_height(n_sites: int) -> float:
    return 0.7 + 0.105 * np.clip(n_sites, 8, _MAX_ROW_NAMES)


def rows_map(
    rho: xr.DataArray,
    is_significant: np.ndarray,
    title: str,
    scale: ScalarMappable,
    point: tuple[float, Any],
    reuse: Figure | None = None,
) -> Figure:
    """One layer's rows, with a ring at a latency and a site."""
    height = rows_height(len(rho)) + 0.2
    box = (0.17, 0.45 / height, 0.7, 1 - 0.9 / height)
    figure, (axis,) = quick_figure(title, (9, height), box, reuse=reuse)
    draw_rows(axis, rho, is_significant, scale)
    axis.plot(point[0], rho.get_index("site").get_loc(point[1]), **RING)
    colour_bar(axis, scale, "mean rho")
    return figure


def panels(picture: Picture, n_panels: int, most_columns: int) -> tuple[int, float]:
    """How many pictures go side by side, and how tall each is then, in inches."""
    n_columns = 2
    if isinstance(picture, Heads):
        n_columns = max(1, most_columns // len(picture.kinds))
    n_columns = min(n_columns, n_panels)
    return n_columns, min(8 / n_columns * picture.aspect, 3)


def layer_maps(test: xr.Dataset, alpha: float, planted: Sequence[str] = ()) -> Figure:
    """Each layer's map, with its significant part marked.

    On the cortex and around the head, a site shows its highest fit over latencies. Electrodes and
    regions are named rows, against latency.

    Parameters
    ----------
    test : Dataset, layer x site x latency_ms
        From ``rsa.map_test``.
    alpha : float
    planted : list of str
        Sites to ring.

    Returns
    -------
    Figure
    """
    test = test.transpose("layer", "site", "latency_ms")
    picture, scale, n_layers = picture_of(test.site), rho_scale(test), test.sizes["layer"]
    key = significance_key(test, alpha, picture.significant_are)
    as_rows = isinstance(picture, Electrodes)
    n_columns, tall = panels(picture, n_layers, 4)
    if as_rows:
        n_columns, tall = min(n_layers, 4), rows_height(test.sizes["site"])
    n_rows = int(np.ceil(n_layers / n_columns))
    title = f"{'Fit' if as_rows else 'Highest fit over latencies'} ({key})"
    size = (9, 0.6 + n_rows * (tall + 0.3))
    figure, axes = new_figure(title, n_rows, n_columns, size, squeeze=False)
    for axis in axes.flat[n_layers:]:
        axis.axis("off")
    for number, axis in enumerate(axes.flat[:n_layers]):
        rho, is_significant = test.rho[number], test.p_corrected.values[number] < alpha
        if as_rows:
            draw_rows(axis, rho, is_significant, scale)
            axis.tick_params(labelleft=number % n_columns == 0)
        else:
            picture.paint(axis, rho.max("latency_ms").values, scale, is_significant.any(axis=1))
            picture.ring(axis, planted)
        axis.set_title(plain(rho.layer.item()))
    figure.colorbar(scale, ax=axes, label="mean rho", shrink=min(1, 2.5 / size[1]), aspect=25)
    _ring_key(figure, planted)
    return figure


def peak_maps(test: xr.Dataset, alpha: float) -> Figure:
    """The best layer's map at its peak: in each hemisphere, or at the latencies around it.

    Parameters
    ----------
    test : Dataset, layer x site x latency_ms
        From ``rsa.map_test``.
    alpha : float

    Returns
    -------
    Figure
    """
    picture, scale = picture_of(test.site), rho_scale(test)
    key = significance_key(test, alpha, picture.significant_are)
    if isinstance(picture, Cortex):
        return inflated_peaks(test, alpha, f"Peak maps ({key})", scale)
    peak: Any = test.rho.fillna(-1).argmax(...)
    best, latency = test.isel(layer=peak["layer"]), int(peak["latency_ms"])
    title = f"{best.layer.item()} at its peak, {best.latency_ms.values[latency]:g} ms ({key})"
    if isinstance(picture, Heads):
        return _snapshots(picture, best, latency, alpha, title, scale)
    there = best.isel(latency_ms=latency)
    return one_map(picture, there.rho.values, there.p_corrected.values < alpha, title, scale)


def _snapshots(
    heads: Heads, layer: xr.Dataset, peak: int, alpha: float, title: str, scale: ScalarMappable
) -> Figure:
    """Evenly spaced latencies, of which the peak is one."""
    step = max(1, layer.sizes["latency_ms"] // _N_SNAPSHOTS)
    spaced = np.arange(peak % step, layer.sizes["latency_ms"], step)
    shown = np.sort(spaced[np.argsort(abs(spaced - peak), kind="stable")[:_N_SNAPSHOTS]])
    n_columns, tall = panels(heads, len(shown), _N_SNAPSHOTS)
    n_rows = int(np.ceil(len(shown) / n_columns))
    height = 0.5 + n_rows * (tall + 0.3)
    figure, axes = new_figure(title, n_rows, n_columns, (9, height), squeeze=False)
    for axis in axes.flat:
        axis.axis("off")
    for axis, latency in zip(axes.flat, shown, strict=False):
        there = layer.isel(latency_ms=latency)
        heads.paint(axis, there.rho.values, scale, there.p_corrected.values < alpha)
        axis.set_title(f"{there.latency_ms.item():g} ms")
    figure.colorbar(scale, ax=axes, label="mean rho", shrink=min(0.8, 2.5 / height))
    return figure


def best_layer_map(best: xr.DataArray, layers: Sequence[str]) -> Figure:
    """Each site in the colour of the layer that fits it best.

    Parameters
    ----------
    best : DataArray, site
        From ``stats.best_layer``.
    layers : list of str
        The names of the layers that it counts.

    Returns
    -------
    Figure
    """
    picture = picture_of(best.site)
    title = "The layer that fits best, where any is significant"
    title += "" if best.notnull().any() else f": {best.attrs.get('note', 'nowhere')}"
    figure, axis = new_figure(title, size=(9, np.clip(7.6 * picture.aspect, 1.6, 4.8) + 0.5))
    palette = ListedColormap([layer_colour(name, layers) for name in layers])
    scale = colour_scale(-0.5, len(layers) - 0.5, palette)
    picture.paint_classes(axis, best.values, scale)
    bar = figure.colorbar(scale, ax=axis, label="layer", panchor=False)
    bar.set_ticks(range(len(layers)), labels=list(map(plain, layers)))
    return figure
