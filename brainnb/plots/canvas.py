"""The style that all figures share, and a few plain kinds of plot."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.figure import Figure

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # saves measuring every tick label to place a title
    "figure.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # text stays text, as journals ask
}
COLOURS = seaborn.color_palette("colorblind").as_hex()
BLUE, ORANGE, GREEN = COLOURS[:3]
GREY = "#808080"
_LAYERS = dict(
    zip(
        ["FBK", "L2", "L3", "L4", "L5", "L6", "L7", "TRI"],
        ["#000000", *COLOURS[:6], COLOURS[9]],
        strict=True,
    )
)


def use_style() -> None:
    """Give the figures that are made from now on the notebooks' type sizes and plain frames."""
    matplotlib.rcParams.update(STYLE)


def layer_colour(name: str, layers: Sequence[str]) -> Any:
    """A DNN's layer has one colour everywhere; other models' layers are coloured by depth."""
    return _LAYERS.get(name) or matplotlib.colormaps["viridis"](
        0.9 * list(layers).index(name) / max(len(layers) - 1, 1)
    )


def plain(text: object) -> str:
    """A label that Matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def new_figure(
    title: str, rows: int = 1, columns: int = 1, size: tuple = (9, 3.2), **options: Any
) -> tuple[Figure, Any]:
    figure = Figure(size, layout="constrained")
    figure.suptitle(plain(title))
    return figure, figure.subplots(rows, columns, **options)


def quick_figure(
    title: str, size: tuple, *boxes: tuple, reuse: Figure | None = None
) -> tuple[Figure, list[Axes]]:
    """A figure with axes at fixed places, for an explorer.

    Making axes and ticks takes longer than drawing them. So ``reuse``, an earlier figure of the
    same kind, is emptied and returned if it has as many axes.
    """
    if reuse is not None and len(reuse.axes) == len(boxes):
        figure = reuse
        for axis in figure.axes:
            for artist in (*axis.images, *axis.lines, *axis.collections, *axis.texts):
                artist.remove()
            axis.relim()
    else:
        figure = Figure(size)
        for box in boxes:
            figure.add_axes(box)
    figure.suptitle(plain(title))
    return figure, figure.axes


def edges(centres: Any) -> tuple[float, float]:
    """The outer edges of evenly spaced cells."""
    values = np.asarray(centres, float)
    half = (values[1] - values[0]) / 2 if len(values) > 1 else 0.5
    return values[0] - half, values[-1] + half


def heatmap(
    axis: Axes,
    values: Any,
    x: Any = None,
    unit: str | None = None,
    signed: bool = False,
    **options: Any,
) -> Any:
    """Rows from the bottom up against ``x``, with a colour bar if a ``unit`` is given."""
    values = np.asarray(values, float)
    if signed:
        limit = options.pop("vmax", None) or np.percentile(np.abs(np.nan_to_num(values)), 99.5) or 1
        options = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit} | options
    extent = (*edges(np.arange(values.shape[1]) if x is None else x), -0.5, len(values) - 0.5)
    options = {
        "cmap": "magma",
        "origin": "lower",
        "aspect": "auto",
        "interpolation": "nearest",
        "interpolation_stage": "data",  # colours only the cells that are shown
        "extent": extent,
    } | options
    image = axis.imshow(values, **options)
    if unit:
        colour_bar(axis, image, unit)
    return image


def colour_bar(axis: Any, image: Any, unit: str) -> None:
    if hasattr(axis, "colour_bar"):  # the figure is being reused
        if (axis.colour_bar.vmin, axis.colour_bar.vmax) == image.get_clim():
            return
        axis.colour_bar.update_normal(image)
    else:
        # A fixed width in inches, whatever the size of the axes.
        inches = axis.get_position().width * axis.figure.bbox.width / axis.figure.dpi
        inset = axis.inset_axes((1 + 0.08 / inches, 0, 0.1 / inches, 1))
        axis.colour_bar = axis.figure.colorbar(image, inset, label=unit)
    axis.colour_bar.locator = matplotlib.ticker.MaxNLocator(3)


def label_rows(axis: Axes, names: Iterable, size: float = 7) -> None:
    labels = [plain(name) for name in names]
    axis.set_yticks(range(len(labels)), labels, fontsize=size)
    axis.tick_params(axis="y", length=0)


def side_legend(axis: Axes) -> None:
    axis.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)


def lines(
    table: pd.DataFrame | pd.Series,
    title: str,
    x_label: str,
    y_label: str,
    marks: Mapping[str, float] | None = None,
) -> Figure:
    """Draw a line for each column.

    Parameters
    ----------
    table : DataFrame or Series
        Its index is the horizontal axis.
    title, x_label, y_label : str
    marks : mapping of str to float, optional
        Up to three labelled levels, in the table's unit.

    Returns
    -------
    Figure
    """
    figure, axis = new_figure(title, size=(7.5, 3.2))
    for colour, (name, column) in zip(COLOURS * 9, pd.DataFrame(table).items(), strict=False):
        axis.plot(
            column.index,
            column.to_numpy(),
            "-o" if len(column) <= 31 else "-",
            markersize=3,
            label=plain(name),
            color=_LAYERS.get(str(name), colour),
        )
    for style, (name, level) in zip(["--", ":", "-."], (marks or {}).items(), strict=False):
        axis.axhline(level, color=GREY, linestyle=style, label=name)
    axis.set(xlabel=x_label, ylabel=y_label)
    side_legend(axis)
    return figure


def matrix(table: pd.DataFrame, title: str, unit: str, **options: Any) -> Figure:
    """Draw a square table with its labels.

    Parameters
    ----------
    table : DataFrame
        Row x column.
    title : str
    unit : str
        The colour bar's label.
    **options
        For Matplotlib's ``imshow``, such as ``cmap`` and ``vmax``.

    Returns
    -------
    Figure
    """
    figure, axis = new_figure(title, size=(7.4, 6.4) if len(table) > 20 else (5.4, 4.2))
    heatmap(axis, table.to_numpy()[::-1], unit=unit, **options)
    size = 7 if len(table) > 20 else 9
    label_rows(axis, table.index[::-1], size)
    axis.set_xticks(range(table.shape[1]), map(plain, table.columns), rotation=90, fontsize=size)
    axis.set(xlabel=table.columns.name, ylabel=table.index.name)
    return figure
