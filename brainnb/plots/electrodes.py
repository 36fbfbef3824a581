"""Recorded sites beside a network's nodes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from .. import phones
from .canvas import BLUE, GREEN, GREY, ORANGE, heatmap, label_rows, plain

_ROLES = {"model": BLUE, "untrained": GREY, "beside": ORANGE, "input": GREEN}
_MOST_NAMED = 40


def electrodes_beside_layer(
    sites: pd.DataFrame,
    site_trees: tuple,
    layer_trees: tuple,
    likeness: pd.DataFrame,
    phone_table: pd.DataFrame | None = None,
) -> Figure:
    """The selective sites' PSI and lags, beside the PSI of the layer that is most like them.

    Parameters
    ----------
    sites : DataFrame
    site_trees : tuple
        Both from ``selectivity.electrode_groups``.
    layer_trees : tuple
        From ``selectivity.upgma``, for the best layer.
    likeness : DataFrame
        From ``selectivity.layer_likeness``.
    phone_table : DataFrame, optional
        By default that of English.

    Returns
    -------
    Figure
    """
    figure = Figure((10, 9), layout="constrained")
    figure.suptitle("Phoneme selectivity of electrodes and of nodes")
    (site_top, layer_top), (left, right), (lags, fits) = figure.subplots(
        3, 2, height_ratios=[1, 7, 2.4]
    )
    order = [name for name in phones.inventory(phone_table) if name in layer_trees[0].index][::-1]
    shown = _tree_and_matrix(site_top, left, site_trees, order, None)
    nodes = _tree_and_matrix(layer_top, right, layer_trees, order, "PSI")
    site_top.set_title(f"{sites.is_selective.sum()} of {len(sites)} sites are selective")
    left.set(xlabel=f"{len(shown)} sites, in the order of the tree", ylabel="phone")
    right.set_xlabel(f"{len(nodes)} nodes, in the order of the tree")
    best = likeness[likeness.is_best].iloc[0]
    verdict = "is most like them" if best.p <= 0.05 else "is closest, but not beyond chance"
    layer_top.set_title(
        plain(f"Of the model, {best.layer} {verdict}\n")
        + f"r = {best.r:.2f} ({best.low:.2f} to {best.high:.2f}), corrected p = {best.p:.2g}"
    )
    _lags(lags, sites.loc[shown])
    _likeness(fits, likeness)
    return figure


def _tree_and_matrix(
    top: Axes, main: Axes, trees: tuple, order: list[str], unit: str | None
) -> pd.Index:
    """Gives the columns in the order in which they are drawn."""
    psi, tree, _ = trees
    top.axis("off")
    if tree is not None:
        drawn = hierarchy.dendrogram(tree, ax=top, no_labels=True, link_color_func=lambda _: GREY)
        psi = psi.iloc[:, drawn["leaves"]]
        for branches in top.collections:
            branches.set_linewidth(0.8)
    if psi.size:
        heatmap(main, psi.loc[order], unit=unit, cmap="Greys", vmin=0, vmax=len(order) - 1)
    else:
        main.text(0.5, 0.5, "none", ha="center", color=GREY, transform=main.transAxes)
    label_rows(main, order)
    main.set(xticks=[], ylim=(-0.5, len(order) - 0.5))
    return psi.columns


def _lags(axis: Axes, sites: pd.DataFrame) -> None:
    axis.plot(sites.lag_ms.to_numpy(), "o", markersize=3, color=BLUE)
    for border in np.flatnonzero(np.diff(sites.group.to_numpy(int))):
        axis.axvline(border + 0.5, color=GREY, linewidth=0.5)
    names = [plain(f"{subject} {site}") for subject, site in sites.index]
    names = names if len(names) <= _MOST_NAMED else []
    axis.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axis.set(xlim=(-0.5, max(len(sites), 1) - 0.5), ylim=(-15, 515), ylabel="lag (ms)")
    axis.set_title("Each site's peak F-ratio; lines part the groups")


def _likeness(axis: Axes, likeness: pd.DataFrame) -> None:
    layers = likeness.layer[likeness.role == "model"]
    for number, (role, own) in enumerate(likeness.groupby("role", sort=False)):
        # The input comes before the first layer, and other models span the same relative depth.
        depths = np.linspace(0, len(layers) - 1, len(own)) + 0.06 * number
        depths = np.array([-1]) if role == "input" else depths
        colour = _ROLES[str(role)]
        axis.plot(depths, own.r, "-o", markersize=3, color=colour, label=role)
        axis.vlines(depths, own.low, own.high, color=colour, linewidth=0.8)
    axis.axhline(0, color="black", linewidth=0.5)
    names = ["log-mel", *map(plain, layers)]
    axis.set_xticks(range(-1, len(layers)), names, rotation=90 * (len(layers) > 8))
    axis.set(xlabel="layer", ylabel="r of phone distances")
    axis.set_title("Likeness to all sites, with 95% intervals")
    axis.legend(loc="upper center", bbox_to_anchor=(0.5, -0.28), ncols=4, fontsize=8)
