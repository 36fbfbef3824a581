"""Tables that describe a group test's maps."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.sparse import csgraph

from .group import hemispheres, space_time_graph

_CLUSTER_COLUMNS = [
    "layer",
    "hemisphere",
    "region",
    "peak_site",
    "extent_sites",
    "peak_rho",
    "peak_t",
    "latency_ms",
    "first_ms",
    "last_ms",
    "p",
    "p_corrected",
]


def _with_all_axes(test: xr.Dataset) -> xr.Dataset:
    """A test as layer x site x latency_ms. An axis that it lacks gets one blank label."""
    for axis, blank in (("layer", ""), ("latency_ms", np.nan)):
        if axis not in test.dims:
            test = test.expand_dims(axis if axis in test.coords else {axis: [blank]})
    return test.transpose("layer", "site", "latency_ms")


def _cluster_labels(is_significant: xr.DataArray, adjacency: sparse.sparray) -> xr.DataArray:
    """Number the connected clusters of each layer from 1; 0 is outside them."""
    mask = is_significant.transpose("layer", "site", "latency_ms")
    graph = space_time_graph(adjacency, mask.sizes["latency_ms"])
    labels = np.zeros(mask.shape, int)
    for own, inside in zip(labels, mask.values, strict=True):
        points = np.flatnonzero(inside)
        own[inside] = 1 + csgraph.connected_components(graph[points][:, points], directed=False)[1]
    return mask.copy(data=labels)


def cluster_table(
    test: xr.Dataset, adjacency: sparse.sparray, alpha: float = 0.01, p: str = "p_corrected"
) -> pd.DataFrame:
    """A row for each cluster of significant points, the largest first.

    Parameters
    ----------
    test : Dataset, [layer] x site x [latency_ms]
        As from ``group_test``.
    adjacency : sparse boolean array, site x site
    alpha : float
    p : "p_corrected" or "p"
        Which p must be under ``alpha``.

    Returns
    -------
    DataFrame
        ``peak_site`` and ``latency_ms`` are where the mean rho is highest. ``peak_t`` is the
        cluster's highest, and each p its smallest. ``extent_sites`` is its most sites at one
        latency. ``first_ms`` and ``last_ms`` only describe: no test here dates an effect's start.
    """
    test, rows = _with_all_axes(test), []
    for number, labels in enumerate(_cluster_labels(test[p] < alpha, adjacency).values):
        layer = test.isel(layer=number)
        rows += [_cluster_row(layer, labels == label) for label in range(1, labels.max() + 1)]
    table = pd.DataFrame(rows, columns=_CLUSTER_COLUMNS)
    return table.sort_values("extent_sites", ascending=False, kind="stable", ignore_index=True)


def _cluster_row(layer: xr.Dataset, inside: np.ndarray) -> dict:
    site, latency = np.unravel_index(np.where(inside, layer.rho, -np.inf).argmax(), inside.shape)
    peak = layer.isel(site=site, latency_ms=latency)
    span_ms = layer.latency_ms.values[inside.any(axis=0)]
    return {
        "layer": peak.layer.item() if "layer" in peak.coords else "",
        "hemisphere": peak.hemisphere.item() if "hemisphere" in peak.coords else "",
        "region": peak.region.item() if "region" in peak.coords else "",
        "peak_site": layer.site.values[site],
        "extent_sites": inside.sum(axis=0).max(),
        "peak_rho": peak.rho.item(),
        "peak_t": layer.t.values[inside].max(),
        "latency_ms": layer.latency_ms.values[latency],
        "first_ms": span_ms[0],
        "last_ms": span_ms[-1],
        "p": layer.p.values[inside].min(),
        "p_corrected": layer.p_corrected.values[inside].min(),
    }


def cluster_extent(
    test: xr.Dataset, adjacency: sparse.sparray, alpha: float = 0.01, p: str = "p_corrected"
) -> xr.DataArray:
    """The number of sites in the largest cluster, at each latency.

    Where no site has a neighbour, as with lone electrodes, all significant sites are counted.

    Parameters
    ----------
    test, adjacency, alpha, p
        As for ``cluster_table``.

    Returns
    -------
    DataArray, hemisphere x layer x latency_ms
        Sites without a hemisphere are under "". ``attrs["long_name"]`` says what was counted.
    """
    test = _with_all_axes(test)
    are_apart = np.array_equal(*adjacency.nonzero())
    is_significant = test[p] < alpha
    labels = is_significant.astype(int) if are_apart else _cluster_labels(is_significant, adjacency)

    def largest(numbers: np.ndarray) -> int:
        return np.bincount(numbers)[1:].max(initial=0)

    sides = hemispheres(test)
    extents = [np.apply_along_axis(largest, 1, labels.values[:, sites]) for sites in sides.values()]
    coords = {
        "hemisphere": list(sides),
        "layer": test.layer.values,
        "latency_ms": test.latency_ms.values,
    }
    counted = "significant sites" if are_apart else "sites in the largest cluster"
    attrs = {"long_name": counted} | _note_if_untested(test)
    return xr.DataArray(extents, coords, tuple(coords), "extent_sites", attrs)


def _note_if_untested(test: xr.Dataset) -> dict[str, str]:
    """An attribute for a figure's title, so that untested never reads as not significant."""
    return {"note": "the maps were not tested"} if test.p_corrected.isnull().all() else {}


def layer_table(test: xr.Dataset, extent: xr.DataArray) -> pd.DataFrame:
    """For each layer and hemisphere: the peak of the mean fit, its width and the largest extent.

    Parameters
    ----------
    test : Dataset, [layer] x site x [latency_ms]
        As from ``group_test``.
    extent : DataArray, hemisphere x layer x latency_ms
        From ``cluster_extent``.

    Returns
    -------
    DataFrame
        ``peak_p`` is the corrected p at the peak.
    """
    test, rows = _with_all_axes(test), []
    for side, sites in hemispheres(test).items():
        for layer in test.layer.values:
            own = test.sel(layer=layer).isel(site=sites)
            if own.rho.isnull().all():
                continue
            rho, latencies_ms = own.rho.values, own.latency_ms.values
            site, latency = np.unravel_index(np.nanargmax(rho), rho.shape)
            rows.append(
                {
                    "hemisphere": side,
                    "layer": layer,
                    "peak_rho": rho[site, latency],
                    "peak_site": test.site.values[sites[site]],
                    "latency_ms": latencies_ms[latency],
                    "peak_p": own.p_corrected.values[site, latency],
                    "half_height_width_ms": _width(latencies_ms, rho[site], int(latency)),
                    "largest_extent": int(extent.sel(hemisphere=side, layer=layer).max()),
                    "lookahead_ms": float(own.coords.get("lookahead_ms", np.nan)),
                }
            )
    return pd.DataFrame(rows)


def map_peak(test: xr.Dataset) -> dict[str, Any]:
    """The one point of the maps with the highest mean fit.

    Parameters
    ----------
    test : Dataset, [layer] x site x [latency_ms]
        As from ``group_test``.

    Returns
    -------
    dict
        Its ``best_layer``, ``peak_site``, ``peak_latency_ms``, ``peak_rho`` and corrected
        ``peak_p``.
    """
    test = _with_all_axes(test)
    if test.rho.isnull().all():
        raise ValueError("Every fit is undefined: some person's patterns are constant or hold NaN.")
    layer, site, latency = place = np.unravel_index(np.nanargmax(test.rho), test.rho.shape)
    return {
        "best_layer": str(test.layer.values[layer]),
        "peak_site": str(test.site.values[site]),
        "peak_latency_ms": float(test.latency_ms[latency]),
        "peak_rho": float(test.rho[place]),
        "peak_p": float(test.p_corrected[place]),
    }


def _width(times: np.ndarray, curve: np.ndarray, peak: int) -> float:
    """The full width at half height; NaN if the curve does not fall that far on both sides."""
    half = curve[peak] / 2
    low = np.flatnonzero(curve < half)
    if half <= 0 or not (low < peak).any() or not (low > peak).any():
        return np.nan
    before, after = low[low < peak][-1], low[low > peak][0]
    rise, fall = ([edge, edge + step] for edge, step in ((before, 1), (after, -1)))
    return float(
        np.interp(half, curve[fall], times[fall]) - np.interp(half, curve[rise], times[rise])
    )


def best_layer(test: xr.Dataset, alpha: float = 0.01) -> xr.DataArray:
    """At each site, the layer with the highest significant fit.

    This describes. That one layer fits better than another takes ``layer_contrasts``.

    Parameters
    ----------
    test : Dataset, layer x site x [latency_ms]
        As from ``group_test``.
    alpha : float

    Returns
    -------
    DataArray, site
        The layer's index; NaN where none is significant.
    """
    test = _with_all_axes(test)
    peaks = test.rho.where(test.p_corrected < alpha, -np.inf).max("latency_ms")
    best: Any = peaks.argmax("layer")
    best = best.where(np.isfinite(peaks.max("layer"))).rename("best_layer")
    return best.assign_attrs(_note_if_untested(test))


def propose_bottleneck(
    test: xr.Dataset, extent: xr.DataArray, candidates: tuple[str, ...] = ("L4", "L5", "L6")
) -> pd.DataFrame:
    """Wingfield's rule: the smallest significant cluster, and then the lowest mean fit.

    Parameters
    ----------
    test : Dataset, layer x site x latency_ms
        As from ``group_test``.
    extent : DataArray, hemisphere x layer x latency_ms
        From ``cluster_extent``.
    candidates : tuple of str
        The layers to choose among.

    Returns
    -------
    DataFrame
        A row for each candidate, the proposal first.
    """
    layers = list(candidates)
    columns = {
        "largest_extent": extent.sel(layer=layers).max(["hemisphere", "latency_ms"]).values,
        "mean_rho": test.rho.sel(layer=layers).mean(["site", "latency_ms"]).values,
    }
    return pd.DataFrame(columns, pd.Index(layers, name="layer")).sort_values(list(columns))
