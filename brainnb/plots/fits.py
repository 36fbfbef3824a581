"""RDMs, and fits against latency."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import (
    BLUE,
    COLOURS,
    GREY,
    heatmap,
    layer_colour,
    new_figure,
    plain,
    quick_figure,
    side_legend,
)


def _draw_layers(
    axis: Axes, curves: xr.DataArray, bold: str | None = None, controls: Sequence[str] = ()
) -> None:
    layers = [name for name in curves.layer.values if name not in controls]
    for name, values in zip(
        curves.layer.values, curves.transpose("layer", "latency_ms").values, strict=True
    ):
        is_control = name in controls
        colour = (
            COLOURS[(6 + list(controls).index(name)) % 10]
            if is_control
            else layer_colour(name, layers)
        )
        width = 1.4 if bold is None else 2.6 if name == bold else 0.8
        axis.plot(
            curves.latency_ms,
            values,
            "--" if is_control else "-",
            color=colour,
            linewidth=width,
            label=plain(name),
        )
    axis.set_xlabel("latency (ms)")


def rdms(matrices: Mapping[str, xr.DataArray], title: str, reuse: Figure | None = None) -> Figure:
    """Square RDMs side by side, each on its own scale."""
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
        axis.set(title=plain(name), xlabel=f"{len(values)} words", xticks=[], yticks=[])
    return figure


def cluster_extent(extent: xr.DataArray, title: str) -> Figure:
    """Wingfield's Figure 4, from hemisphere x layer x latency_ms."""
    figure, axes = new_figure(title, 1, len(extent), sharey=True, squeeze=False)
    for axis, side in zip(axes[0], extent, strict=True):
        _draw_layers(axis, side)
        axis.set_title({"lh": "left", "rh": "right"}.get(side.hemisphere.item(), ""))
    axes[0, 0].set_ylabel("sites in the largest cluster")
    side_legend(axes[0, -1])
    return figure


def region_fit(
    rho: xr.DataArray,
    title: str,
    ceiling: xr.DataArray | None = None,
    n_people: int = 1,
    controls: Sequence[str] = (),
) -> Figure:
    """Mean fits (layer x latency_ms), beside the noise ceiling and its level in pure noise."""
    figure, axes = new_figure(title, 1, 1 + (ceiling is not None), size=(9.5, 3.6), squeeze=False)
    _draw_layers(axes[0, 0], rho, controls=controls)
    axes[0, 0].axhline(0, color=GREY, linewidth=0.6)
    axes[0, 0].set_ylabel("mean rho")
    figure.legend(loc="outside right center", fontsize=8)
    if ceiling is not None:
        axis = axes[0, 1]
        axis.fill_between(
            ceiling.latency_ms,
            *ceiling.transpose("bound", ...).values,
            color="#dddddd",
            label="noise ceiling, lower to upper",
        )
        axis.axhline(n_people**-0.5, color=GREY, linestyle=":", label="upper bound in pure noise")
        axis.plot(rho.latency_ms, rho.max("layer"), color=BLUE, label="best model")
        axis.set(xlabel="latency (ms)", ylabel="rho")
        axis.legend(fontsize=8, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def time_course(curves: xr.DataArray, title: str, bold: str, reuse: Figure | None = None) -> Figure:
    """Every layer's fit at one site."""
    figure, (axis,) = quick_figure(title, (9, 2.3), (0.09, 0.2, 0.7, 0.66), reuse=reuse)
    _draw_layers(axis, curves, bold)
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
    """The audio's mean envelope above each person's evoked response."""
    figure, (sound, brain) = new_figure(
        "Does the response follow the sound?", 2, size=(8, 4), sharex=True
    )
    if envelope is not None:
        sound.plot(envelope.frame_ms + 12.5, envelope, color=GREY)
    brain.plot(strength.time_ms, strength.T, color=BLUE, alpha=0.35, linewidth=0.8)
    brain.plot(strength.time_ms, strength.mean("subject"), color=BLUE, linewidth=2)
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
