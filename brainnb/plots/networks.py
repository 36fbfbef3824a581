"""Training, state tying, architectures, and a network at work."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from .canvas import (
    BLUE,
    COLOURS,
    GREY,
    heatmap,
    layer_colour,
    new_figure,
    quick_figure,
    side_legend,
)
from .sound import draw_phones


def learning_curves(histories: Mapping[str, pd.DataFrame]) -> Figure:
    """Loss and accuracy, epoch by epoch.

    Parameters
    ----------
    histories : dict of DataFrame
        Each network's ``history``, under its label.

    Returns
    -------
    Figure
    """
    figure, (loss, accuracy) = new_figure("Learning curves (open circles: a layer was added)", 1, 2)
    for colour, (name, rows) in zip(itertools.cycle(COLOURS), histories.items()):
        loss.plot(rows.loss, color=colour)
        accuracy.plot(rows.validation_accuracy, color=colour, label=f"{name}, validation")
        accuracy.plot(rows.train_accuracy, ":", color=colour, label=f"{name}, training")
        growing = rows[rows.stage.str.startswith("add")]
        for axis, column in ((loss, growing.loss), (accuracy, growing.validation_accuracy)):
            axis.plot(column, "o", color=colour, markerfacecolor="white", markersize=4)
            axis.locator_params(axis="x", integer=True)
    loss.set(xlabel="epoch", ylabel="cross-entropy (nats a frame)")
    accuracy.set(xlabel="epoch", ylabel="share of frames right")
    side_legend(accuracy)
    return figure


def decision_tree(trees: Mapping[str, dict], name: str, depth: int = 3) -> Figure:
    """The top of one state's tree. The upper branch is yes.

    Parameters
    ----------
    trees : dict
        A tying's ``trees``.
    name : str
        A phone and its state, such as "t/1".
    depth : int
        The most questions on a branch.

    Returns
    -------
    Figure
    """
    phone, state = name.split("/")
    figure, axis = new_figure(f"Tying state {state} of /{phone}/ by its neighbours", size=(9, 3.8))
    rows = itertools.count()

    def n_leaves(node: dict) -> int:
        return n_leaves(node["yes"]) + n_leaves(node["no"]) if "question" in node else 1

    def draw(node: dict, level: int) -> float:
        if is_fork := "question" in node and level < depth:
            branches = {answer: draw(node[answer], level + 1) for answer in ("yes", "no")}
            row, text = sum(branches.values()) / 2, node["question"]
            for answer, end in branches.items():
                axis.plot([level, level, level + 1], [row, end, end], color=GREY, linewidth=1)
                axis.text(level + 0.45, end, answer, va="bottom", fontsize=8, color=GREY)
        else:
            row = -next(rows)
            text = (
                f"{n_leaves(node)} more states" if "question" in node else f"state {node['output']}"
            )
            text += f" ({node['frames']} frames)"
        box = {
            "boxstyle": "round",
            "facecolor": "#dcebf5" if is_fork else "white",
            "edgecolor": GREY,
        }
        axis.text(level, row, text, ha="center", va="center", fontsize=8, bbox=box)
        return row

    draw(trees[name], 0)
    deepest = max(label.get_position()[0] for label in axis.texts)
    axis.set(xlim=(-0.5, deepest + 0.5), ylim=(0.5 - next(rows), 0.5))
    axis.axis("off")
    return figure


def layer_at_work(
    layer: xr.DataArray, name: str, node: int, alignment: pd.DataFrame, phone: str
) -> Figure:
    """A layer's nodes through the first 4 s of a sentence, and one of them on its own."""
    boxes = (0.08, 0.42, 0.82, 0.42), (0.08, 0.12, 0.82, 0.25)
    figure, (image, trace) = quick_figure(f"{name}, with /{phone}/ shaded", (9, 3.8), *boxes)
    values, times_ms = layer.values[:400], layer.frame_ms.values[:400] + 12.5
    heatmap(image, values.T, times_ms, "activation")
    image.plot(times_ms[0], node, ">", color=BLUE, clip_on=False)
    image.set(ylabel="node", xticks=[])
    trace.plot(times_ms, values[:, node], color=BLUE)
    trace.set(xlim=image.get_xlim(), xlabel="time (ms)", ylabel=f"node {node}")
    draw_phones(image, alignment)
    for row in alignment[alignment.phone == phone].itertuples():
        trace.axvspan(row.start_ms, row.end_ms, color=COLOURS[1], alpha=0.3, linewidth=0)
    return figure


def architecture(name: str, widths: list[int], clustering: pd.DataFrame) -> Figure:
    """One architecture's widths, and its phone clustering among the others'."""
    figure, (shape, index) = quick_figure(
        f"Architecture: {name}", (9, 3), (0.08, 0.16, 0.38, 0.7), (0.58, 0.16, 0.38, 0.7)
    )
    layers = [f"L{number + 2}" for number in range(len(widths))]
    shape.bar_label(
        shape.bar(layers, widths, color=[layer_colour(layer, layers) for layer in layers])
    )
    shape.set(xlabel="layer", ylabel="nodes")
    for other, rows in clustering[clustering.labelling == "phone"].groupby("role", sort=False):
        index.plot(
            rows.layer,
            rows.davies_bouldin,
            "-o",
            markersize=3,
            color=BLUE if other == name else "#cccccc",
            zorder=2 + (other == name),
        )
    index.set(xlabel="layer (grey: the other architectures)", ylabel="Davies-Bouldin, phones")
    return figure


def differences(table: pd.DataFrame) -> Figure:
    """Each architecture's word error minus BN7's, with its interval.

    Parameters
    ----------
    table : DataFrame
        A row for each ``task`` and ``architecture``, with ``difference``, ``low`` and ``high`` as
        errors for each word said.

    Returns
    -------
    Figure
    """
    figure, axes = new_figure(
        "Word error minus BN7's, with 95% intervals", 1, 2, size=(8, 2.8), sharey=True
    )
    for axis, (task, rows) in zip(axes, table.groupby("task", sort=False), strict=False):
        axis.hlines(rows.architecture, 100 * rows.low, 100 * rows.high, color=BLUE)
        axis.plot(100 * rows.difference, rows.architecture, "o", color=BLUE)
        axis.axvline(0, color=GREY, linewidth=0.8)
        axis.set(title=task, xlabel="difference (percentage points)")
        axis.margins(y=0.2)
    return figure


def depth_comparison(measures: Mapping[str, pd.DataFrame]) -> Figure:
    """Models side by side, from their first layer to their last.

    Parameters
    ----------
    measures : dict of DataFrame
        For each panel's label, a row for each layer, with ``role`` (the model) and ``value``.

    Returns
    -------
    Figure
    """
    figure, axes = new_figure(
        "Models side by side, from first layer to last", 1, len(measures), size=(10, 3.2)
    )
    for axis, (label, table) in zip(np.atleast_1d(axes), measures.items(), strict=True):
        for colour, (name, rows) in zip(
            itertools.cycle(COLOURS), table.groupby("role", sort=False)
        ):
            axis.plot(
                np.linspace(0, 1, len(rows)),
                rows.value,
                "-o",
                markersize=3,
                color=colour,
                label=name,
            )
        axis.set(xlabel="relative depth", ylabel=label)
    side_legend(axis)
    return figure
