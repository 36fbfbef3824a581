"""Layers: arrays of frames x nodes that say when each frame is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..frontend.mel import FRAME_MS, STEP_MS

Layers = dict[str, xr.DataArray]


def as_layer(
    values: np.ndarray,
    step_ms: float = STEP_MS,
    length_ms: float = FRAME_MS,
    lookahead_ms: float = 0,
    first_ms: float = 0,
) -> xr.DataArray:
    """Label an array as a model's layer.

    Parameters
    ----------
    values : ndarray, shape (frame, node)
    step_ms : float
        From the start of one frame to the start of the next.
    length_ms : float
        The length of a frame's own stretch of audio.
    lookahead_ms : float
        How much later audio a frame has seen; ``np.inf`` if it sees the whole sound.
    first_ms : float
        The start of the first frame, which may be negative.

    Returns
    -------
    DataArray, frame_ms x node
        ``frame_ms`` is each frame's start. ``length_ms`` and ``lookahead_ms`` are attributes.
    """
    return xr.DataArray(
        values,
        {"frame_ms": first_ms + step_ms * np.arange(len(values), dtype=float)},
        ("frame_ms", "node"),
        attrs={"length_ms": length_ms, "lookahead_ms": lookahead_ms},
    )


def checked_layers(output: Any) -> Layers:
    """What a user's model returned, with its axes in order and its timing complete."""
    if not isinstance(output, Mapping) or not output:
        raise ValueError("A model must return a dictionary from names to layers.")
    layers = {}
    for name, layer in output.items():
        is_labelled = isinstance(layer, xr.DataArray) and "frame_ms" in layer.coords
        if not is_labelled or set(layer.dims) != {"frame_ms", "node"}:
            raise ValueError(
                f"The layer {name} needs the axes frame_ms and node. Make it with models.as_layer."
            )
        timing = {"length_ms": _length_ms(layer), "lookahead_ms": 0} | layer.attrs
        layers[name] = layer.transpose("frame_ms", "node").assign_attrs(timing)
    return layers


def _length_ms(layer: xr.DataArray) -> float:
    starts_ms = layer.frame_ms.values
    step_ms = starts_ms[1] - starts_ms[0] if len(starts_ms) > 1 else 0
    return layer.attrs.get("length_ms", step_ms)


def frame_centres_ms(layer: xr.DataArray) -> np.ndarray:
    return layer.frame_ms.values + _length_ms(layer) / 2


def frame_ends_ms(layer: xr.DataArray) -> np.ndarray:
    return layer.frame_ms.values + _length_ms(layer)


def frames_until(layers: Layers, until_ms: float) -> Layers:
    """The frames that end by a time."""
    return {
        name: layer.isel(frame_ms=np.flatnonzero(frame_ends_ms(layer) <= until_ms + 1e-6))
        for name, layer in layers.items()
    }


def require_frame(layer: str, n_frames: int, number: int, end_ms: float) -> None:
    """Refuse a layer that lacks a frame which, by its stated timing, is already over."""
    if n_frames <= number:
        raise ValueError(
            f"Frame {number} of {layer} is said to end at {end_ms:g} ms, but that much audio gives "
            f"only {n_frames} frames. Check the model's length_ms and first_ms."
        )
