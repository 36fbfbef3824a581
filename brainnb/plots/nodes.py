"""What nodes and layers know about phones."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from .. import phones
from .canvas import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    colour_bar,
    heatmap,
    label_rows,
    new_figure,
    plain,
    quick_figure,
    side_legend,
)

_ROLES = {"model": BLUE, "untrained": GREY, "beside": ORANGE}


def _in_table_order(names: Sequence[str]) -> list[str]:
    order = {phone: number for number, phone in enumerate(phones.inventory())}
    return sorted(names, key=lambda phone: order.get(phone, len(order)))


def onset_responses(means: xr.DataArray, layer: str, nodes: Mapping[int, str]) -> Figure:
    """Nagamine's Figure 1: some nodes' mean responses around each phone's onset.

    Parameters
    ----------
    means : DataArray, group x lag_ms x node
        In z-scores, from ``models.onset_averages``.
    layer : str
        For the title.
    nodes : dict of str
        The nodes to draw, each with its caption.

    Returns
    -------
    Figure
    """
    figure, axes = new_figure(
        f"Mean responses of {layer} nodes around each phone's onset",
        1,
        max(len(nodes), 1),
        size=(9, 5.4),
        sharey=True,
        squeeze=False,
    )
    order = _in_table_order(list(means.group.values))[::-1]
    for axis, (node, caption) in zip(axes[0], nodes.items(), strict=False):
        heatmap(
            axis,
            means.sel(group=order, node=node),
            means.lag_ms,
            "z-score" if axis is axes[0, -1] else None,
            True,
            vmax=2.5,
        )
        axis.axvline(0, color="black", linestyle=":", linewidth=0.8)
        axis.set(title=f"node {node} ({caption})", xlabel="time from onset (ms)")
    label_rows(axes[0, 0], order)
    return figure


def psi_matrix(trees: tuple, by_feature: pd.DataFrame, layer: str, n_groups: int = 6) -> Figure:
    """Nagamine's Figure 2: a layer's PSI, in the order of its trees.

    Parameters
    ----------
    trees : tuple
        From ``selectivity.upgma``.
    by_feature : DataFrame, feature x node
        From ``selectivity.by_feature``.
    layer : str
        For the title.
    n_groups : int
        How many groups of nodes get a colour.

    Returns
    -------
    Figure
    """
    psi, node_tree, phone_tree = trees
    figure, axes = new_figure(
        f"Phoneme selectivity in {layer}",
        3,
        2,
        size=(9, 8),
        width_ratios=[1, 9],
        height_ratios=[1.2, 8, 4.5],
    )
    (_, top), (side, main), (_, features) = axes
    for axis in (*axes[:, 0], top):
        axis.axis("off")
    if node_tree is not None:
        cut = node_tree[-min(n_groups - 1, len(node_tree)), 2]
        hierarchy.set_link_color_palette(COLOURS[:7])
        columns = hierarchy.dendrogram(
            node_tree, color_threshold=cut, above_threshold_color=GREY, ax=top, no_labels=True
        )
        hierarchy.set_link_color_palette(None)
        rows = hierarchy.dendrogram(
            phone_tree, orientation="left", ax=side, no_labels=True, link_color_func=lambda _: GREY
        )
        psi = psi.iloc[rows["leaves"], columns["leaves"]]
        for branches in (*top.collections, *side.collections):
            branches.set_linewidth(0.8)
    for axis, table, unit in (
        (main, psi, "PSI"),
        (features, by_feature[psi.columns][::-1], "mean PSI"),
    ):
        heatmap(axis, table, unit=unit, cmap="Greys", vmin=0, vmax=len(psi) - 1)
        label_rows(axis, table.index)
        axis.set_xticks([])
    features.set_xlabel(
        f"{psi.shape[1]} nodes, in the order of the tree, whose colours mark its main branches"
    )
    return figure


def by_layer(table: pd.DataFrame, value: str, title: str, unit: str) -> Figure:
    """A measure against depth, with a line for each model and the input as a level.

    Parameters
    ----------
    table : DataFrame
        A row for each ``role`` and ``layer``. A column ``labelling`` gives a panel for each of its
        values, and ``low`` and ``high`` give bands.
    value : str
        The column to draw.
    title, unit : str
        The figure's title, and the label of its vertical axes.

    Returns
    -------
    Figure
    """
    panels = (
        dict(list(table.groupby("labelling", sort=False))) if "labelling" in table else {"": table}
    )
    n_rows, n_columns = math.ceil(len(panels) / 3), min(len(panels), 3)
    figure, axes = new_figure(
        title, n_rows, n_columns, size=(4.5 + 1.7 * n_columns, 0.6 + 2.3 * n_rows), squeeze=False
    )
    layers = list(table.layer[table.role == table.role.iloc[0]].unique())
    title_pad = None
    for axis, (labelling, rows) in zip(axes.flat, panels.items(), strict=False):
        for colour, (role, own) in zip(itertools.cycle(COLOURS), rows.groupby("role", sort=False)):
            if role == "input":
                axis.axhline(
                    own[value].iloc[0], color=GREEN, linestyle="--", label="input (log-mel)"
                )
                continue
            # Another model's layers are spread over the same relative depth.
            depths = np.linspace(0, len(layers) - 1, len(own))
            colour = _ROLES.get(str(role), colour)
            axis.plot(depths, own[value], "-o", markersize=3, color=colour, label=role)
            if role == "beside" and list(own.layer) != layers:
                top = axis.secondary_xaxis("top", color=colour)
                top.set_xticks(depths, map(plain, own.layer), fontsize=7, rotation=90)
                title_pad = 14 + 5 * max(len(plain(name)) for name in own.layer)
            if "low" in own:
                axis.fill_between(depths, own.low, own.high, color=colour, alpha=0.2, linewidth=0)
        if rows[value].isna().all():
            axis.text(
                0.5, 0.5, "not in this corpus", ha="center", color=GREY, transform=axis.transAxes
            )
            axis.set_yticks([])
        axis.set_xticks(range(len(layers)), map(plain, layers), rotation=90 * (len(layers) > 8))
        axis.set_title(labelling, pad=title_pad)
        axis.set(xlabel="layer", ylabel=unit)
    for axis in axes.flat[len(panels) :]:
        axis.axis("off")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
    return figure


def sammon_maps(
    points: pd.DataFrame, layer: str, phone_table: pd.DataFrame | None = None
) -> Figure:
    """Phones laid out by their likeness in a layer, marked by place and by manner.

    Parameters
    ----------
    points : DataFrame, phone x (x, y)
        From ``selectivity.sammon``.
    layer : str
        For the title.
    phone_table : DataFrame, optional
        By default that of English.

    Returns
    -------
    Figure
    """
    figure, axes = new_figure(f"Sammon map of {layer} (correlation distance)", 1, 2, size=(9, 4.8))
    table = phones.table() if phone_table is None else phone_table
    for axis, scheme in zip(axes, ("place", "manner"), strict=True):
        classes = phones.classes(points.index, scheme, table)
        for name, colour, marker in zip(
            table[scheme].unique(),
            itertools.cycle([GREY, *COLOURS[:5]]),
            itertools.cycle(".os^Dv"),
            strict=False,
        ):
            own = points[classes == name]
            axis.scatter(own.x, own.y, 22, colour, marker=marker, label=name or "vowel")
        axis.set(title=f"by {scheme}", xticks=[], yticks=[])
        axis.margins(0.08)
        axis.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3)
        for phone, place in _label_places(points.dropna()).items():
            axis.annotate(
                plain(phone),
                points.loc[phone],
                place,
                textcoords="offset points",
                ha="center",
                va="center",
                fontsize=8,
            )
    return figure


def _label_places(points: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each point, the side on which its label has most room, as an offset in points."""
    spots = (230 * (points - points.min()) / (points.max() - points.min())).to_numpy()
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    offsets, taken, places = 8.5 * np.c_[np.sin(angles), np.cos(angles)], list(spots), {}
    for number, (name, spot) in enumerate(zip(points.index, spots, strict=True)):
        room = np.linalg.norm(
            (spot + offsets)[:, None] - np.delete(taken, number, axis=0), axis=2
        ).min(axis=1)
        places[name] = offsets[room.clip(max=13).argmax()]
        taken.append(spot + places[name])
    return places


def silencing(table: pd.DataFrame, layer: str) -> Figure:
    """The accuracy lost on a feature's phones when selective or random nodes are silenced.

    Parameters
    ----------
    table : DataFrame
        From ``selectivity.silencing``, with its losses as shares of the instances.
    layer : str
        For the title.

    Returns
    -------
    Figure
    """
    figure, axis = new_figure(f"Silencing nodes of {layer}", size=(8, 3))
    for offset, column, colour, label in (
        (-0.2, "loss_selective", BLUE, "its selective nodes"),
        (0.2, "loss_random", GREY, "as many random nodes"),
    ):
        axis.bar(
            np.arange(len(table)) + offset, 100 * table[column], 0.4, color=colour, label=label
        )
    axis.set_xticks(range(len(table)), table.feature)
    axis.set(xlabel="feature", ylabel="accuracy lost on its phones (points)")
    side_legend(axis)
    return figure


def node_profile(
    layer: xr.Dataset, name: str, phone: str, node: int, reuse: Figure | None = None
) -> Figure:
    """One node's PSI and onset responses for every phone, with one phone marked."""
    boxes = (0.07, 0.2, 0.58, 0.62), (0.74, 0.2, 0.24, 0.62)
    figure, (bars, course) = quick_figure(f"Node {node} of {name}", (9, 2.5), *boxes, reuse=reuse)
    order = _in_table_order(list(layer.phone.values))
    own = layer.isel(node=node).sel(phone=order)
    bars.vlines(
        range(len(order)),
        0,
        own.psi.values,
        [ORANGE if p == phone else BLUE for p in order],
        linewidth=7,
    )
    if figure is not reuse:  # every layer has the same phones
        bars.set_xticks(range(len(order)), map(plain, order), rotation=90, fontsize=7)
        bars.tick_params(axis="x", length=0)
    bars.set(ylim=(0, len(order)), xlim=(-1, len(order)), ylabel="PSI")
    gaps = np.full((len(order), 1), np.nan)
    others = np.hstack([own.onset.transpose("phone", "lag_ms").values, gaps]).ravel()
    course.plot(
        np.tile(np.append(own.lag_ms, np.nan), len(order)), others, color="#cccccc", linewidth=0.6
    )
    course.plot(
        own.lag_ms, own.onset.sel(phone=phone), color=ORANGE, linewidth=2, label=plain(f"/{phone}/")
    )
    course.set(xlabel="time from onset (ms)", ylabel="z-score", xticks=[-100, 0, 100, 200])
    course.legend(loc="upper right", handlelength=1)
    return figure


def variants(
    layer: xr.Dataset, name: str, phone: str, nodes: Sequence[int], reuse: Figure | None = None
) -> Figure:
    """Nagamine's Figure 4: each variant's mean auditory spectrogram, and its nodes' responses.

    Parameters
    ----------
    layer : Dataset
        One layer's portrait, from ``models.variant_portraits``.
    name : str
        That layer's name.
    phone : str
    nodes : list of int
        Up to three nodes to draw.
    reuse : Figure, optional
        An earlier figure of this kind to draw in, which is faster.

    Returns
    -------
    Figure
    """
    groups = [group for group in layer.group.values if group.rpartition("/")[0] == phone]
    boxes = [(0.07 + 0.2 * n, 0.18, 0.17, 0.6) for n in range(len(groups))]
    figure, (*panels, course) = quick_figure(
        f"Variants of /{phone}/ in {name}", (9, 2.7), *boxes, (0.79, 0.18, 0.19, 0.6), reuse=reuse
    )
    for axis, group, colour in zip(panels, groups, COLOURS, strict=False):
        own = layer.sel(group=group)
        image = heatmap(axis, own.spectrogram.T, layer.lag_ms, None, True, vmax=1.5)
        axis.set_title(plain(f"{group} (n = {int(own.n_instances)})"), color=colour)
        axis.set(xlabel="time from onset (ms)", xticks=[0, 150], yticks=[])
        for node, style in zip(nodes, ["-", "--", ":"], strict=False):
            course.plot(
                layer.lag_ms, own.variant_onset.isel(node=node), style, color=colour, linewidth=1.2
            )
    colour_bar(panels[-1], image, "level (z)")
    panels[0].set_yticks([0, 13, 29], ["73", "1000", "6681"])
    panels[0].set_ylabel("frequency (Hz)", labelpad=0)
    keys = ["—", "--", "··"] if len(nodes) > 1 else [""]
    course.set(
        xlabel="time from onset (ms)",
        ylabel="node's z-score",
        xticks=[0, 150],
        title="node " + " ".join(f"{node} {key}" for node, key in zip(nodes, keys, strict=False)),
    )
    return figure


def band_confusions(counts: xr.DataArray, centres_hz: np.ndarray, band: int, phone: str) -> Figure:
    """One phone's error in every band, and what one band hears instead; band x spoken x guessed."""
    boxes = (0.08, 0.18, 0.38, 0.68), (0.57, 0.18, 0.41, 0.68)
    figure, (errors, heard) = quick_figure(
        f"/{phone}/ in band {band + 1} ({centres_hz[band]:.0f} Hz)", (9, 2.9), *boxes
    )
    shares = counts.sel(spoken=phone) / counts.sel(spoken=phone).sum("guessed")
    wrong = 1 - shares.sel(guessed=phone).values
    errors.plot(np.arange(1, len(wrong) + 1), wrong, color=BLUE)
    errors.plot(band + 1, wrong[band], "o", color=ORANGE)
    errors.set(xlabel="band", ylabel="share wrong", ylim=(0, 1.03))
    top = shares[band].to_series().nlargest(10)
    heard.bar(
        list(map(plain, top.index)),
        top.to_numpy(),
        color=[ORANGE if name == phone else BLUE for name in top.index],
    )
    heard.set(xlabel="heard as", ylabel="share")
    return figure
