"""The outcome of a contest between models."""

import textwrap

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import BLUE, GREY, ORANGE, label_rows, new_figure, plain, quick_figure


def standings(
    chosen: xr.Dataset, table: pd.DataFrame, pairs: pd.DataFrame, alpha: float = 0.05
) -> Figure:
    """Each model's score with its interval, the ceiling, and every paired test.

    Parameters
    ----------
    chosen : Dataset
        From ``contest.cross_choose``.
    table, pairs : DataFrame
        From ``contest.standings`` and ``contest.paired_tests``.
    alpha : float
        Differences with a smaller corrected p are marked.

    Returns
    -------
    Figure
    """
    unit = chosen.attrs["unit"]
    title = f"Layers are chosen on other data than those that score them; tests are over {unit}"
    size = (6.5 + 0.6 * len(table), 2.2 + 0.42 * len(table))
    figure, (left, right) = new_figure(
        title, 1, 2, size, sharey=True, width_ratios=[4, 0.6 * len(table)]
    )
    _scores(left, chosen, table)
    _pairs(right, table.index, pairs, alpha)
    label_rows(left, [f"{name}\n{picks}" for name, picks in table.chosen.items()], 8)
    left.set_ylim(len(table) - 0.5, -0.5)
    figure.legend(loc="outside lower center", ncols=4, fontsize=8)
    return figure


def _scores(axis: Axes, chosen: xr.Dataset, table: pd.DataFrame) -> None:
    rows, people = np.arange(len(table)), chosen.by_person.sel(model=table.index.values)
    if people.sizes["subject"] > 1:
        heights = rows[:, None] + np.linspace(0.15, 0.35, people.sizes["subject"])
        axis.scatter(people, heights, 5, "black", alpha=0.35, linewidths=0, label="a person")
    for is_control, own in table.assign(row=rows).groupby("is_control"):
        kind, colour = ("control", GREY) if is_control else ("model", BLUE)
        reach = own.high - own["mean"]
        label = f"{kind}, with 95% interval"
        axis.errorbar(own["mean"], own.row, xerr=reach, fmt="o", color=colour, label=label)
    has_ceiling = bool(chosen.ceiling.notnull().all())
    if has_ceiling:
        lower, upper = chosen.ceiling.values
        label = "noise ceiling, " + " to ".join(dict.fromkeys([f"{lower:.3f}", f"{upper:.3f}"]))
        # The upper bound is high even in pure noise, and would squeeze the scores.
        left, right = axis.get_xlim()
        axis.axvspan(lower, upper, color=ORANGE, alpha=0.2, linewidth=2, label=label, zorder=0)
        axis.set_xlim(min(left, 0), max(right, lower + 0.05 * (right - min(left, 0))))
    axis.axvline(0, color="black", linewidth=0.5)
    axis.set_title("Scores" if has_ceiling else "Scores (these data give no noise ceiling)")
    axis.set_xlabel(chosen.measure)


def _pairs(axis: Axes, names: pd.Index, pairs: pd.DataFrame, alpha: float) -> None:
    for pair in pairs.itertuples():
        row, column = names.get_loc(pair.model), names.get_loc(pair.other)
        p = "p<.001" if pair.p_corrected < 0.001 else f"p={pair.p_corrected:.3f}".replace("=0", "=")
        box = {"facecolor": BLUE, "alpha": 0.25, "linewidth": 0, "pad": 2}
        style = {"bbox": box} if pair.p_corrected < alpha else {"color": GREY}
        text = f"{pair.difference:+.3f}\n{p}"
        axis.text(column, row, text, ha="center", va="center", fontsize=7, **style)
    labels = [textwrap.fill(plain(name), 10) for name in names[1:]]
    axis.set_xticks(range(1, len(names)), labels, size=7.5)
    axis.xaxis.tick_top()
    axis.set_xlim(0.5, max(len(names), 2) - 0.5)
    axis.set_xlabel(f"Row minus column (shaded: corrected p < {alpha:g})")
    axis.tick_params(length=0)
    axis.spines[:].set_visible(False)


def layer_scores(r: pd.Series, model: str, marked: str) -> Figure:
    """A model's held-out r from its first layer to its last, for the explorer."""
    title = f"Brain fit of {model}, with {marked} marked"
    figure, (axis,) = quick_figure(title, (7.5, 3), (0.1, 0.2, 0.87, 0.68))
    axis.bar(range(len(r)), r, color=np.where(r.index == marked, ORANGE, BLUE))
    axis.set_xticks(range(len(r)), map(plain, r.index))
    axis.set(xlabel="layer", ylabel="held-out r")
    return figure
