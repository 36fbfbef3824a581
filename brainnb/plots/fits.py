"""RDMs, and fits against latency."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .canvas import (
    BLUE,
    GREY,
    ORANGE,
    heatmap,
    layer_colour,
    new_figure,
    plain,
    quick_figure,
    side_legend,
)

# None of these is a layer's colour.
_CONTROL_COLOURS = [GREY, "#8c510a", "#e7298a", "#a6a000", "#1b5e20", "#7b3294"]
_SIDES = {"lh": ("left hemisphere", BLUE, "o"), "rh": ("right hemisphere", ORANGE, "s")}


def draw_layers(axis: Axes, curves: xr.DataArray, bold: str | None = None) -> None:
    layers = curves.layer.values.tolist()
    for name, values in zip(layers, curves.transpose("layer", "latency_ms").values, strict=True):
        width = 1.4 if bold is None else 2.6 if name == bold else 0.8
        colour = layer_colour(name, layers)
        axis.plot(curves.latency_ms, values, color=colour, linewidth=width, label=plain(name))
    axis.set_xlabel("latency (ms)")


def rdms(matrices: Mapping[str, xr.DataArray], title: str, reuse: Figure | None = None) -> Figure:
    """Square RDMs side by side, each on its own scale.

    Parameters
    ----------
    matrices : dict of DataArray, stimulus_a x stimulus_b
        By their titles.
    title : str
    reuse : Figure, optional
        An earlier one, to draw in again.

    Returns
    -------
    Figure
    """
    n = len(matrices)
    boxes = [
        (0.04 + number / n * 0.96, 0.1, min(0.96 / n - 0.1, 0.26), 0.68) for number in range(n)
    ]
    figure, axes = quick_figure(title, (9, 2.7), *boxes, reuse=reuse)
    for axis, (name, matrix) in zip(axes, matrices.items(), strict=True):
        values = matrix.values
        some = values[:: 1 + len(values) // 100]
        low, high = np.nanpercentile(some, [2, 98]) if np.isfinite(some).any() else (0, 1)
        heatmap(axis, values[::-1], unit="distance", cmap="viridis", vmin=low, vmax=high)
        axis.set(title=plain(name), xlabel=f"{len(values)} stimuli", xticks=[], yticks=[])
    return figure


def cluster_extent(extent: xr.DataArray, title: str) -> Figure:
    """Each layer's extent against latency, as in Wingfield's Figure 4.

    Parameters
    ----------
    extent : DataArray, hemisphere x layer x latency_ms
        From ``stats.cluster_extent``.
    title : str

    Returns
    -------
    Figure
    """
    title += f": {extent.note}" if "note" in extent.attrs else ""
    figure, axes = new_figure(title, 1, len(extent), sharey=True, squeeze=False)
    for axis, side in zip(axes[0], extent, strict=True):
        draw_layers(axis, side)
        axis.set_title({"lh": "left", "rh": "right"}.get(side.hemisphere.item(), ""))
    axes[0, 0].set(ylabel=extent.long_name, ylim=(None, 1.05 * max(extent.max().item(), 1)))
    axes[0, 0].yaxis.get_major_locator().set_params(integer=True)
    side_legend(axes[0, -1])
    return figure


def region_fit(
    rho: xr.DataArray,
    draws: xr.DataArray,
    is_significant: xr.DataArray,
    ceiling: xr.DataArray,
    title: str,
) -> Figure:
    """A region's fit: every layer; the best one against its controls; and the noise ceiling.

    Parameters
    ----------
    rho : DataArray, subject x layer x latency_ms
        With the coordinate ``role``. Of the untrained network, only the best layer is drawn.
    draws : DataArray, layer x draw x latency_ms
        From ``rsa.bootstrap``, for 95% intervals.
    is_significant : DataArray, layer x latency_ms
        Drawn as bars under the curves.
    ceiling : DataArray, bound x latency_ms
        Its panel is left out if it is all NaN, as it is for one person.
    title : str

    Returns
    -------
    Figure
    """
    mean = rho.mean("subject", skipna=False)
    peaks = mean.max("latency_ms").fillna(-1).to_series()
    roles = dict(zip(peaks.index, mean.role.values, strict=True))
    layers = [name for name, role in roles.items() if role == "model"]
    untrained = [name for name, role in roles.items() if role == "untrained"]
    controls = [peaks[untrained].idxmax()] if untrained else []
    controls += [name for name, role in roles.items() if role not in ("model", "untrained")]
    best = peaks[layers].idxmax()
    styles = {name: {"color": layer_colour(name, layers)} for name in layers}
    for number, name in enumerate(controls, 0 if untrained else 1):
        styles[name] = {"color": _CONTROL_COLOURS[number % len(_CONTROL_COLOURS)], "ls": "--"}

    panels = {"every layer": layers} | ({"controls": [best, *controls]} if controls else {})
    has_ceiling = bool(ceiling.notnull().any())
    figure, (axes,) = new_figure(title, 1, len(panels) + has_ceiling, (10, 4.4), squeeze=False)
    limits = draws.quantile([0.025, 0.975], "draw")
    for axis, (label, names) in zip(axes, panels.items(), strict=False):
        _draw_fits(axis, mean.sel(layer=names), limits, is_significant, styles)
        axis.set_title("the best layer and its controls" if label == "controls" else label)
    if has_ceiling:
        _draw_ceiling(axes[-1], ceiling, rho.sizes["subject"], mean.sel(layer=best), styles[best])
    figure.supxlabel(
        "Bands: 95% bootstrap intervals. Bars: significant by shuffling stimuli.", size=8
    )
    return figure


def _draw_fits(
    axis: Axes, rho: xr.DataArray, limits: xr.DataArray, is_significant: xr.DataArray, styles: dict
) -> None:
    names, latencies_ms = rho.layer.values.tolist(), rho.latency_ms.values
    low, high = (float(end) for end in (limits.min().fillna(-1), limits.max().fillna(1)))
    bar_height = (high - low) * min(0.025, 0.3 / len(names))
    step_ms = np.diff(latencies_ms).min() if len(latencies_ms) > 1 else 1
    for number, name in enumerate(names):
        colour, band = styles[name]["color"], limits.sel(layer=name).values
        axis.plot(latencies_ms, rho.sel(layer=name), label=plain(name), lw=1.4, **styles[name])
        axis.fill_between(latencies_ms, *band, color=colour, alpha=0.1, linewidth=0)
        starts_ms = latencies_ms[is_significant.sel(layer=name).values] - step_ms / 2
        row = (low - (number + 2) * bar_height, 0.7 * bar_height)
        spans = [(start_ms, step_ms) for start_ms in starts_ms]
        axis.broken_barh(spans, row, color=colour, linewidth=0, antialiased=False)
    axis.axhline(0, color=GREY, linewidth=0.6)
    axis.set(xlabel="latency (ms)", ylabel="mean rho", ylim=(low - 0.33 * (high - low), high))
    _legend_below(axis, 4 if max(map(len, map(str, names))) < 6 else 2)


def _draw_ceiling(
    axis: Axes, ceiling: xr.DataArray, n_people: int, best: xr.DataArray, style: dict[str, Any]
) -> None:
    bounds = ceiling.transpose("bound", ...).values
    axis.fill_between(ceiling.latency_ms, *bounds, color="#dddddd", label="lower to upper bound")
    axis.axhline(n_people**-0.5, color=GREY, linestyle=":", label="upper bound in pure noise")
    axis.plot(best.latency_ms, best, label=f"best layer, {plain(best.layer.item())}", **style)
    axis.set(title="noise ceiling", xlabel="latency (ms)", ylabel="rho")
    _legend_below(axis, 1)


def _legend_below(axis: Axes, n_columns: int) -> None:
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2)}
    axis.legend(ncols=n_columns, fontsize=8, columnspacing=1, handlelength=1.6, **place)


def time_course(curves: xr.DataArray, title: str, bold: str, reuse: Figure | None = None) -> Figure:
    """Every layer's fit at one site."""
    figure, (axis,) = quick_figure(title, (9, 2.3), (0.09, 0.2, 0.7, 0.66), reuse=reuse)
    draw_layers(axis, curves, bold)
    axis.set_ylabel("mean rho")
    if figure is not reuse:
        legend = axis.legend(
            loc="upper left",
            bbox_to_anchor=(1, 1.05),
            fontsize=8,
            ncols=2,
            columnspacing=1,
            handlelength=1.2,
        )
        for line in legend.get_lines():
            line.set_linewidth(1.4)
    return figure


def onset_check(strength: xr.DataArray, envelope: xr.DataArray | None) -> Figure:
    """The audio's mean envelope above each person's evoked response.

    Parameters
    ----------
    strength : DataArray, subject x time_ms
        From ``brain.evoked_strength``.
    envelope : DataArray, frame_ms, or None

    Returns
    -------
    Figure
    """
    figure, (sound, brain) = new_figure(
        "Does the response follow the sound?", 2, size=(8, 4), sharex=True
    )
    if envelope is not None:
        sound.plot(envelope.frame_ms + 12.5, envelope, color=GREY)
    people = brain.plot(strength.time_ms, strength.T, color=BLUE, alpha=0.35, linewidth=0.8)
    mean = brain.plot(strength.time_ms, strength.mean("subject"), color=BLUE, linewidth=2)
    brain.legend([people[0], *mean], ["each person", "their mean"], loc="upper right")
    for axis in (sound, brain):
        axis.axvline(0, color="black", linestyle=":", linewidth=0.8)
    sound.set_ylabel("mean envelope")
    sound.set_visible(envelope is not None)
    brain.set(xlabel="time from the sound's onset (ms)", ylabel="evoked RMS / its median")
    return figure


def response(values: xr.DataArray, title: str) -> Figure:
    """One word's response, site x time_ms, in units of its own spread."""
    figure, (axis,) = quick_figure(title, (9, 3.2), (0.08, 0.15, 0.8, 0.72))
    heatmap(axis, values / values.astype(float).std(), values.time_ms, "standard deviations", True)
    axis.axvline(0, color="black", linestyle=":")
    axis.set(xlabel="time from the sound's onset (ms)", ylabel="site")
    return figure


def latency_by_depth(peaks: pd.DataFrame, alpha: float, planted: Sequence[Any] = ()) -> Figure:
    """The latency and the height of each layer's peak, from the first layer to the last.

    Parameters
    ----------
    peaks : DataFrame
        From ``stats.layer_table``.
    alpha : float
        A peak with a corrected p under this is filled in.
    planted : list of Effect
        To be ringed, where the model has their layers.

    Returns
    -------
    Figure
    """
    figure, (when, height) = new_figure("Each layer's peak, by depth", 1, 2, size=(9, 3.4))
    layers = list(dict.fromkeys(peaks.layer))
    keys = []
    for side, rows in peaks.groupby("hemisphere", sort=False):
        label, colour, marker = _SIDES.get(str(side), ("all sites", BLUE, "o"))
        depths = rows.layer.map(layers.index)
        faces = [colour if p < alpha else "white" for p in rows.peak_p]
        for axis, column in ((when, rows.latency_ms), (height, rows.peak_rho)):
            axis.scatter(depths, column, 28, faces, marker, edgecolors=colour, zorder=3)
        keys.append(Line2D([], [], color=colour, marker=marker, linestyle="", label=label))
    highest = peaks.loc[peaks.groupby("layer", sort=False).peak_rho.idxmax()]
    for axis, column in ((when, highest.latency_ms), (height, highest.peak_rho)):
        axis.plot(highest.layer.map(layers.index), column, color="black", linewidth=1)
    keys.append(Line2D([], [], color="black", linewidth=1, label="each layer's highest peak"))
    hollow = f"hollow: not significant at {alpha:g}"
    keys.append(Line2D([], [], color=GREY, marker="o", fillstyle="none", ls="", label=hollow))
    if known := [effect for effect in planted if effect.layer in layers]:
        places = [(layers.index(effect.layer), effect.latency_ms) for effect in known]
        ring = {"markersize": 13, "markerfacecolor": "none", "label": "planted"}
        keys += when.plot(*zip(*places, strict=True), "ko", **ring)
    for axis, unit in ((when, "latency of the peak (ms)"), (height, "mean rho at the peak")):
        axis.set_xticks(range(len(layers)), map(plain, layers), rotation=90 * (len(layers) > 8))
        axis.set(xlabel="layer", ylabel=unit)
    when.margins(0.08)
    height.set_ylim(bottom=min(0, peaks.peak_rho.min()))
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), fontsize=8)
    return figure
