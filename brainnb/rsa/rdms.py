"""RDMs as labelled arrays: making, reading, joining and unfolding them."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.spatial.distance import pdist

from .. import jobs
from ..text import name_some
from ._engine.definition import unit_patterns
from ._engine.schedule import SLACK_MS, reach_ms
from .pairs import PAIR_LABELS, align_pairs, pair_coords, pair_table, require_axes, unique_labels

FRAME_REACH_MS = 25  # a frame this near to another shares some of its sound


def model_rdms(layers: Mapping[str, xr.DataArray], metric: str = "correlation") -> xr.DataArray:
    """The distance between every two words, for each layer and frame.

    Parameters
    ----------
    layers : dict of DataArray, stimulus x frame_ms x node
        As from ``models.word_activations``.
    metric : "correlation" or "euclidean"

    Returns
    -------
    DataArray, layer x frame_ms x pair
        Frames that a word lacks (NaN) or that a layer does not have are NaN, and fits leave them
        out.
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
        if labels != stimuli:
            layer = layer.assign_coords(stimulus=labels).sel(stimulus=stimuli)
        layer = layer.transpose("frame_ms", "stimulus", ...)
        is_lacking = np.isnan(layer.values).all(axis=tuple(range(2, layer.ndim))).any(axis=1)
        ordered[name] = layer[~is_lacking] if is_lacking.any() else layer
    frames_ms = np.unique(np.concatenate([layer.frame_ms.values for layer in ordered.values()]))
    shape = (len(ordered), len(frames_ms), len(stimuli) * (len(stimuli) - 1) // 2)
    jobs.require_memory(
        8 * np.prod(shape, dtype=float), "The model RDMs", "Use fewer words or frames."
    )
    rdms = np.empty(shape)
    pairs = np.flatnonzero(np.triu(np.ones((len(stimuli),) * 2, bool), 1))
    for rows, (name, layer) in zip(rdms, ordered.items(), strict=True):
        own = np.searchsorted(frames_ms, layer.frame_ms.values)
        rows[np.setdiff1d(np.arange(len(rows)), own)], n_undefined = np.nan, 0
        for frame, values in zip(own, layer.values, strict=True):
            patterns = values.reshape(len(stimuli), -1)
            if metric == "correlation":
                _correlation_rdm(patterns, pairs, rows[frame])
            else:
                pdist(patterns.astype(float), out=rows[frame])
            n_undefined += bool(np.isnan(rows[frame].sum()))
        if n_undefined:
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


def suitable_metric(layers: Mapping[str, xr.DataArray], metric: str = "correlation") -> str:
    """A layer of one node has no correlation, so a model with one needs Euclidean distances.

    Parameters
    ----------
    layers : dict of DataArray, stimulus x frame_ms x node
    metric : "correlation" or "euclidean"
        For any other model.

    Returns
    -------
    str
    """
    return "euclidean" if any(layer.sizes["node"] == 1 for layer in layers.values()) else metric


def _correlation_rdm(patterns: np.ndarray, pairs: np.ndarray, rdm: np.ndarray) -> None:
    """Fill in the distances, rounded so that rounding error breaks no true tie."""
    units = unit_patterns(patterns)
    (units @ units.T).take(pairs, out=rdm, mode="clip")
    np.subtract(1, rdm, out=rdm).round(12, out=rdm).clip(0, 2, out=rdm)


def square(rdm: xr.DataArray) -> xr.DataArray:
    """Unfold one RDM, to look at it.

    Parameters
    ----------
    rdm : DataArray, pair

    Returns
    -------
    DataArray, stimulus_a x stimulus_b
        Symmetric, with NaN on the diagonal.
    """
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
    """Put more models beside the first, in its frames and its order of pairs.

    Parameters
    ----------
    models : DataArray, layer x frame_ms x pair
    *others : DataArray, [layer] x [frame_ms] x pair
        One with a single frame, or no such axis, is the same in every frame. Any other gives its
        nearest frame, which must lie within 25 ms or half of its step.

    Returns
    -------
    DataArray, layer x frame_ms x pair
        Its coordinate ``role`` is "model" for the first one's layers. The others keep their own
        role, or get "own".
    """
    parts = [_with_layer_coords(models, "model")]
    for other in others:
        other = _in_frames(with_model_axes(other), models.frame_ms.values)
        if lacking := sorted(set(pair_table(models)[0]) - set(pair_table(other)[0])):
            raise ValueError(f"A control model lacks these stimuli: {name_some(lacking)}.")
        parts.append(_with_layer_coords(align_pairs(other, models), "own"))
    joined = xr.concat(parts, "layer", join="exact", coords="minimal", compat="override")
    if not joined.get_index("layer").is_unique:
        raise ValueError(
            f"Two models have the same name among: {name_some(joined.layer.values, 40)}."
        )
    return joined


def _with_layer_coords(rdms: xr.DataArray, role: str) -> xr.DataArray:
    usual = {"lookahead_ms": np.nan, "role": role}
    n_layers = rdms.sizes["layer"]
    return rdms.assign_coords(
        {name: ("layer", [usual[name]] * n_layers) for name in usual if name not in rdms.coords}
    )


def control_rdms(
    models: xr.DataArray,
    controls: Mapping[str, Mapping[str, xr.DataArray]],
    metric: str = "correlation",
    file: str | Path | None = None,
) -> list[xr.DataArray]:
    """The RDMs of what a model should beat, for ``join_models``.

    Parameters
    ----------
    models : DataArray, layer x frame_ms x pair
    controls : dict of dict of DataArray, stimulus x frame_ms x node
        Layers by their role: "acoustic", "phonetic" or "untrained". An untrained layer that equals
        the model's own has no weights, and is left out, as is a control of the model's own name.
    metric : "correlation" or "euclidean"
        Phonetic features, and layers of one node, are always Euclidean.
    file : path, optional
        More controls, as for ``read_rdms``.

    Returns
    -------
    list of DataArray, layer x frame_ms x pair
        One for each control, with its ``role``; NaN in the model's frames that it does not cover.
    """
    found = []
    for role, layers in controls.items():
        for name, layer in layers.items():
            label = f"untrained {name}" if role == "untrained" else name
            own = "euclidean" if role == "phonetic" else suitable_metric({name: layer}, metric)
            rdms = model_rdms({label: layer}, own).reindex(
                frame_ms=models.frame_ms.values, method="nearest", tolerance=FRAME_REACH_MS
            )
            is_own = role == "untrained" and _are_alike(rdms[0], models.sel(layer=name))
            if not is_own and label not in models.layer:
                found.append(_with_layer_coords(rdms, role))
    return [*found, read_rdms(file)] if file else found


def _are_alike(first: xr.DataArray, second: xr.DataArray) -> bool:
    """In the frames that the second has."""
    has_values = second.notnull().values
    return np.allclose(align_pairs(first, second).values[has_values], second.values[has_values])


def _in_frames(rdms: xr.DataArray, frames_ms: np.ndarray) -> xr.DataArray:
    own_ms = rdms.frame_ms.values
    gaps_ms = np.abs(np.subtract.outer(frames_ms, own_ms))
    is_unmet = gaps_ms.min(axis=1) > max(FRAME_REACH_MS, reach_ms(own_ms)) + SLACK_MS
    if len(own_ms) > 1 and is_unmet.any():
        raise ValueError(
            f"The RDMs of {name_some(rdms.layer.values)} have no frame for "
            f"{frames_ms[is_unmet][-1]:g} ms. They run from {own_ms.min():g} to {own_ms.max():g} "
            f"ms, and the model's from {frames_ms.min():g} to {frames_ms.max():g} ms."
        )
    return rdms.isel(frame_ms=gaps_ms.argmin(axis=1)).assign_coords(frame_ms=frames_ms)


def read_rdms(path: str | Path) -> xr.DataArray:
    """Read RDMs that were made elsewhere.

    Parameters
    ----------
    path : path
        A NetCDF file that holds one array, with ``stimulus_a`` and ``stimulus_b`` along ``pair``.

    Returns
    -------
    DataArray
        With the file's axes.
    """
    try:
        rdms = xr.load_dataarray(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or is not a NetCDF-4 file of one array.") from error
    pair_table(rdms)
    return rdms
