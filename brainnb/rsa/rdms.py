"""RDMs as labelled arrays: making, reading, joining and unfolding them."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.spatial.distance import pdist

from .. import jobs
from ..text import name_some
from .distances import correlation_distances
from .pairs import (
    PAIR_LABELS,
    align_pairs,
    pair_coords,
    pair_table,
    unique_labels,
)


def require_axes(array: xr.DataArray, labelled: Iterable[str], what: str) -> None:
    if not isinstance(array, xr.DataArray):
        raise TypeError(f"{what} must be an xarray.DataArray, not {type(array).__name__}.")
    if missing := [axis for axis in labelled if axis not in array.dims or axis not in array.coords]:
        raise ValueError(
            f"{what} must have labelled axes {', '.join(missing)}; found {array.dims}."
        )


def model_rdms(layers: Mapping[str, xr.DataArray], metric: str = "correlation") -> xr.DataArray:
    """The distance between every two words, as layer x frame_ms x pair.

    Each layer is stimulus x frame_ms x node. ``metric`` is "correlation" or "euclidean". Frames
    that a word lacks (NaN) or that a layer does not have are NaN, and fits leave them out.
    """
    if metric not in ("correlation", "euclidean"):
        raise ValueError(f"metric is {metric!r}; it must be 'correlation' or 'euclidean'.")
    stimuli: list[str] = []
    ordered = {}
    for name, layer in layers.items():
        require_axes(layer, ["stimulus", "frame_ms"], f"Layer {name}")
        labels = unique_labels(layer.stimulus.values, f"layer {name}")
        stimuli = stimuli or labels
        if odd := sorted(set(stimuli) ^ set(labels)):
            raise ValueError(
                f"Layer {name} differs from the first in its stimuli: {name_some(odd)}."
            )
        layer = layer.assign_coords(stimulus=labels).sel(stimulus=stimuli)
        layer = layer.transpose("frame_ms", "stimulus", ...)
        is_covered = ~np.isnan(layer.values).reshape(*layer.shape[:2], -1).all(axis=2).any(axis=1)
        ordered[name] = layer[is_covered]
    frames_ms = np.unique(np.concatenate([layer.frame_ms.values for layer in ordered.values()]))
    shape = (len(ordered), len(frames_ms), len(stimuli) * (len(stimuli) - 1) // 2)
    jobs.require_memory(
        8 * np.prod(shape, dtype=float), "The model RDMs", "Use fewer words or frames."
    )
    rdms, pairs = np.full(shape, np.nan), np.triu_indices(len(stimuli), 1)
    for rows, (name, layer) in zip(rdms, ordered.items(), strict=True):
        own = np.searchsorted(frames_ms, layer.frame_ms.values)
        for frame, values in zip(own, layer.values, strict=True):
            patterns = values.reshape(len(stimuli), -1).astype(float)
            if metric == "correlation":
                rows[frame] = correlation_distances(patterns)[pairs].round(12)
            else:
                rows[frame] = pdist(patterns)
        if n_undefined := np.isnan(rows[own]).any(axis=1).sum():
            warnings.warn(
                f"In {n_undefined} of {len(own)} frames of {name}, a word's pattern is constant or "
                "holds NaN. Fits leave those frames out.",
                stacklevel=2,
            )
    lookaheads_ms = [float(layer.attrs.get("lookahead_ms", np.nan)) for layer in layers.values()]
    coords = {
        "layer": list(layers),
        "lookahead_ms": ("layer", lookaheads_ms),
        "frame_ms": frames_ms,
    }
    return xr.DataArray(
        rdms, coords | pair_coords(stimuli), ("layer", "frame_ms", "pair"), "distance"
    )


def square(rdm: xr.DataArray) -> xr.DataArray:
    """One RDM as a stimulus x stimulus matrix, to look at."""
    stimuli, table = pair_table(rdm)
    matrix = np.where(table >= 0, rdm.values[table], np.nan)
    return xr.DataArray(matrix, dict.fromkeys(PAIR_LABELS, stimuli.to_numpy()), PAIR_LABELS)


def with_model_axes(models: xr.DataArray) -> xr.DataArray:
    """Give a single or a static RDM the axes ``layer`` and ``frame_ms``."""
    for axis, label in (("frame_ms", 0.0), ("layer", "model")):
        if axis not in models.dims:
            models = models.expand_dims(axis if axis in models.coords else {axis: [label]})
    return models.transpose(..., "layer", "frame_ms", "pair")


def join_models(models: xr.DataArray, *others: xr.DataArray) -> xr.DataArray:
    """Put more models beside the first, in its frames: their nearest, or their only one."""
    parts = [models]
    for other in others:
        if "frame_ms" not in other.dims:
            other = other.expand_dims(frame_ms=models.frame_ms.values)
        other = other.reindex(frame_ms=models.frame_ms.values, method="nearest", tolerance=20)
        if lacking := sorted(set(pair_table(models)[0]) - set(pair_table(other)[0])):
            raise ValueError(f"A control model lacks these stimuli: {name_some(lacking)}.")
        other = align_pairs(with_model_axes(other), models)
        if "lookahead_ms" not in other.coords:
            other = other.assign_coords(lookahead_ms=("layer", [np.nan] * other.sizes["layer"]))
        parts.append(other)
    joined = xr.concat(parts, "layer", join="exact", coords="minimal", compat="override")
    if not joined.get_index("layer").is_unique:
        raise ValueError(
            f"Two models have the same name among: {name_some(joined.layer.values, 40)}."
        )
    return joined


def read_rdms(path: str | Path) -> xr.DataArray:
    """Read RDMs from a NetCDF file that holds one array with a labelled ``pair`` axis."""
    try:
        rdms = xr.load_dataarray(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or is not a NetCDF-4 file of one array.") from error
    pair_table(rdms)
    return rdms


def pattern_rdm(responses: xr.DataArray, start_ms: float, window_ms: float = 25) -> xr.DataArray:
    """The square correlation RDM of one patch's responses in one window, to look at.

    For a patch's RDMs, it is their mean at the nearest time.
    """
    if "pair" in responses.dims:
        return square(responses.sel(time_ms=start_ms, method="nearest").mean("site"))
    window = responses.sel(time_ms=slice(start_ms - 1e-4, start_ms + window_ms - 1e-4))
    window = window.mean("repetition") if "repetition" in window.dims else window
    patterns = window.transpose("stimulus", ...).values.reshape(window.sizes["stimulus"], -1)
    distances = correlation_distances(patterns)
    np.fill_diagonal(distances, np.nan)
    return xr.DataArray(distances, dict.fromkeys(PAIR_LABELS, window.stimulus.values), PAIR_LABELS)
