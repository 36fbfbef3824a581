"""Tables that describe a group test's maps."""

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


def cluster_labels(is_significant: xr.DataArray, adjacency: sparse.sparray) -> xr.DataArray:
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
    """A row for each cluster with ``p`` under ``alpha``. Its peak is that of the mean rho.

    ``extent_sites`` is its most sites at one latency. ``first_ms`` and ``last_ms`` only describe:
    a cluster test says nothing about when an effect starts.
    """
    test = test.transpose("layer", "site", "latency_ms")
    rows = []
    for labels in cluster_labels(test[p] < alpha, adjacency):
        layer = test.sel(layer=labels.layer)
        for number in range(1, int(labels.max()) + 1):
            inside = labels.values == number
            site, latency = np.unravel_index(
                np.where(inside, layer.rho, -np.inf).argmax(), inside.shape
            )
            peak, span_ms = (
                layer.isel(site=site, latency_ms=latency),
                test.latency_ms.values[inside.any(axis=0)],
            )
            place = [
                peak[name].item() if name in peak.coords else ""
                for name in ("layer", "hemisphere", "region", "site")
            ]
            size = [inside.sum(axis=0).max(), peak.rho.item(), layer.t.values[inside].max()]
            times = [peak.latency_ms.item(), span_ms[0], span_ms[-1]]
            rows.append(
                place
                + size
                + times
                + [layer[name].values[inside].min() for name in ("p", "p_corrected")]
            )
    table = pd.DataFrame(rows, columns=_CLUSTER_COLUMNS)
    return table.sort_values("extent_sites", ascending=False, kind="stable", ignore_index=True)


def cluster_extent(
    test: xr.Dataset, adjacency: sparse.sparray, alpha: float = 0.01, p: str = "p_corrected"
) -> xr.DataArray:
    """The sites in the largest cluster at each latency, as hemisphere x layer x latency_ms."""
    labels = cluster_labels(test[p] < alpha, adjacency)

    def largest(numbers: np.ndarray) -> int:
        return np.bincount(numbers)[1:].max(initial=0)

    sides = hemispheres(test)
    extents = [np.apply_along_axis(largest, 1, labels.values[:, sites]) for sites in sides.values()]
    coords = {
        "hemisphere": list(sides),
        "layer": test.layer.values,
        "latency_ms": test.latency_ms.values,
    }
    return xr.DataArray(extents, coords, tuple(coords), "extent_sites")


def layer_table(test: xr.Dataset, extent: xr.DataArray) -> pd.DataFrame:
    """For each layer and hemisphere: the peak of the mean fit, its width and the largest extent."""
    rows = []
    for side, sites in hemispheres(test).items():
        for rho in test.rho.isel(site=sites).transpose("layer", "site", "latency_ms"):
            if rho.isnull().all():
                continue
            site, latency = np.unravel_index(np.nanargmax(rho.values), rho.shape)
            rows.append(
                {
                    "hemisphere": side,
                    "layer": rho.layer.item(),
                    "peak_rho": rho.values[site, latency],
                    "peak_site": rho.site.values[site],
                    "latency_ms": rho.latency_ms.values[latency],
                    "half_height_width_ms": _width(
                        rho.latency_ms.values, rho.values[site], int(latency)
                    ),
                    "largest_extent": int(
                        extent.sel(hemisphere=side, layer=rho.layer.item()).max()
                    ),
                    "lookahead_ms": rho.lookahead_ms.item()
                    if "lookahead_ms" in rho.coords
                    else np.nan,
                }
            )
    return pd.DataFrame(rows)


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
    """At each site, the index of the layer with the highest significant fit; NaN if none has one.

    This describes. That one layer fits better than another takes ``layer_contrasts``.
    """
    peaks = test.rho.where(test.p_corrected < alpha, -np.inf).max("latency_ms")
    return peaks.argmax("layer").where(np.isfinite(peaks.max("layer"))).rename("best_layer")  # type: ignore[union-attr]


def propose_bottleneck(
    test: xr.Dataset, extent: xr.DataArray, candidates: tuple[str, ...] = ("L4", "L5", "L6")
) -> pd.DataFrame:
    """Wingfield's rule, best first: the smallest significant cluster, then the lowest mean fit."""
    layers = list(candidates)
    columns = {
        "largest_extent": extent.sel(layer=layers).max(["hemisphere", "latency_ms"]).values,
        "mean_rho": test.rho.sel(layer=layers).mean(["site", "latency_ms"]).values,
    }
    return pd.DataFrame(columns, pd.Index(layers, name="layer")).sort_values(list(columns))
