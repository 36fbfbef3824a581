"""Held-out scores of encoding models, and their weights."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from .canvas import BLUE, GREEN, GREY, ORANGE, heatmap, label_rows, new_figure, plain, side_legend
from .fits import draw_layers
from .maps import draw_rows, panels, picture_of, rows_height, significance_key
from .pictures import colour_scale
from .sensors import Electrodes

UNIT = "held-out r"
_LEVEL_STYLES = [("black", "--"), (GREY, ":"), (GREY, "-."), ("black", "-")]


def r_scale(r: xr.DataArray) -> ScalarMappable:
    limit = float(abs(r).fillna(0).max()) or 1
    return colour_scale(-limit, limit)


def score_maps(test: xr.Dataset, alpha: float) -> Figure:
    """Each layer's mean r at every site: on the cortex, around the head, or as named rows.

    Parameters
    ----------
    test : Dataset, layer x site
        From ``encoding.map_test``.
    alpha : float
        Sites with a smaller corrected p are marked.

    Returns
    -------
    Figure
    """
    picture, scale, names = picture_of(test.site), r_scale(test.r), test.layer.values
    marked_as = "dots" if isinstance(picture, Electrodes) else picture.significant_are
    title = f"Prediction by layer ({significance_key(test, alpha, marked_as)})"
    r, is_significant = test.r.transpose("layer", "site"), (test.p_corrected < alpha).values
    if isinstance(picture, Electrodes):
        height = rows_height(test.sizes["site"]) + 0.8
        figure, axes = new_figure(title, size=(9, height))
        columns = r.rename(layer="latency_ms").assign_coords(latency_ms=range(len(names)))
        # Where most cells are significant, an outline would not show which side is.
        draw_rows(axes, columns.T, np.zeros_like(is_significant.T), scale)
        axes.scatter(*np.nonzero(is_significant), 8, "white", edgecolors="black", linewidths=0.4)
        _name_layers(axes, list(names))
    else:
        n_columns, tall = panels(picture, len(names), 4)
        n_rows = int(np.ceil(len(names) / n_columns))
        height = 0.6 + n_rows * (tall + 0.3)
        figure, axes = new_figure(title, n_rows, n_columns, (9, height), squeeze=False)
        for axis in axes.flat[len(names) :]:
            axis.axis("off")
        for axis, name, own, marked in zip(
            axes.flat, names, r.values, is_significant, strict=False
        ):
            picture.paint(axis, own, scale, marked)
            axis.set_title(plain(name))
    figure.colorbar(scale, ax=axes, label=UNIT, shrink=min(1, 2.5 / height), aspect=25)
    return figure


def _name_layers(axis: Axes, names: list) -> None:
    is_crowded = sum(len(str(name)) + 2 for name in names) > 75
    axis.set_xticks(range(len(names)), map(plain, names), rotation=90 * is_crowded)
    axis.set_xlabel("layer")


def draw_scores(
    axis: Axes, curves: Mapping[str, pd.DataFrame], levels: Mapping[str, float] | None = None
) -> None:
    curves = {label: table for label, table in curves.items() if len(table)}
    names = list(next(iter(curves.values())).index)
    for number, (label, table) in enumerate(curves.items()):
        places = np.arange(len(table)) + 0.12 * (number - (len(curves) - 1) / 2)
        reach = [table["mean"] - table.low, table.high - table["mean"]]
        colour = [BLUE, ORANGE, GREEN][number % 3]
        axis.errorbar(
            places, table["mean"], reach, fmt="-o", ms=4, color=colour, label=plain(label)
        )
    for (colour, style), (label, level) in zip(_LEVEL_STYLES, (levels or {}).items(), strict=False):
        if np.isfinite(level):
            axis.axhline(level, color=colour, linestyle=style, linewidth=1, label=plain(label))
    axis.axhline(0, color=GREY, linewidth=0.6)
    _name_layers(axis, names)


def layer_scores(
    curves: Mapping[str, pd.DataFrame],
    title: str,
    unit: str = UNIT,
    levels: Mapping[str, float] | None = None,
) -> Figure:
    """Scores against depth, with their 95% intervals.

    Parameters
    ----------
    curves : dict of DataFrame
        By their labels, each from ``encoding.intervals``. The first one's rows name the layers.
    title : str
    unit : str
    levels : dict of float, optional
        Up to four, drawn as labelled lines. NaN is left out.

    Returns
    -------
    Figure
    """
    figure, axis = new_figure(title, size=(9, 3.5))
    draw_scores(axis, curves, levels)
    axis.set_ylabel(f"{unit}, with 95% intervals")
    side_legend(axis)
    return figure


def lag_scores(r: xr.DataArray, title: str) -> Figure:
    """Each layer's score against the lag of a narrow window.

    Parameters
    ----------
    r : DataArray, layer x lag_ms
    title : str

    Returns
    -------
    Figure
    """
    figure, axis = new_figure(title, size=(9, 3.4))
    draw_layers(axis, r.rename(lag_ms="latency_ms"))
    axis.axhline(0, color=GREY, linewidth=0.6)
    axis.set(xlabel="centre of the window of lags (ms)", ylabel=UNIT)
    axis.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, ncols=1 + len(r) // 15)
    return figure


def response_functions(trf: xr.DataArray, title: str) -> Figure:
    """One site's weights, with a named row for each feature.

    Parameters
    ----------
    trf : DataArray, component x lag_ms
    title : str

    Returns
    -------
    Figure
    """
    figure, axis = new_figure(title, size=(7.5, 1.2 + 0.13 * max(len(trf), 10)))
    heatmap(axis, (trf / abs(trf).max()).values[::-1], trf.lag_ms, "weight / the largest", True)
    label_rows(axis, trf.component.values[::-1])
    axis.set(xlabel="lag (ms)", ylabel="feature")
    return figure
