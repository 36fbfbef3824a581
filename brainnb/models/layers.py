"""The one seam: a model is a callable from audio to ``{layer: frame_ms x node}``."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr

from .. import frontend, jobs
from ..speech import SAMPLES_PER_MS, Utterance
from ..store import Cache, write_netcdf

Layers = dict[str, xr.DataArray]
Model = Callable[[np.ndarray], Layers]

PAPER_SPAN_MS = 285  # Wingfield's 27 frames


def as_layer(
    values: np.ndarray,
    step_ms: float = frontend.STEP_MS,
    length_ms: float = frontend.FRAME_MS,
    lookahead_ms: float = 0,
    first_ms: float = 0,
) -> xr.DataArray:
    """Label a frame x node array.

    ``frame_ms`` is the start of a frame's own stretch of audio, ``length_ms`` is how long that
    is, and ``lookahead_ms`` is how much later audio the frame has seen.
    """
    return xr.DataArray(
        values,
        {"frame_ms": first_ms + step_ms * np.arange(len(values), dtype=float)},
        ("frame_ms", "node"),
        attrs={"length_ms": length_ms, "lookahead_ms": lookahead_ms},
    )


def frame_centres_ms(layer: xr.DataArray) -> np.ndarray:
    starts_ms = layer.frame_ms.values
    step_ms = starts_ms[1] - starts_ms[0] if len(starts_ms) > 1 else 0
    return starts_ms + layer.attrs.get("length_ms", step_ms) / 2


def combine(named_models: dict[str, Model]) -> Model:
    """One model with the layers of several; each layer's name starts with its model's key."""
    return lambda audio: {
        prefix + name: layer
        for prefix, model in named_models.items()
        for name, layer in model(audio).items()
    }


def word_activations(
    model: Model,
    stimuli: list[Utterance],
    max_ms: float | None = PAPER_SPAN_MS,
    cache: Cache | None = None,
    whole_word: bool = False,
) -> Layers:
    """Each layer as stimulus x frame_ms x node, over the frames that the shortest word covers.

    ``max_ms`` keeps only frames that end by then. A model that would see the whole word has a
    method ``causal``, which is used unless ``whole_word`` is set; ``cache`` keeps its outcome.
    """
    sounds = [stimulus.audio() for stimulus in stimuli]
    until_ms = min(min(map(len, sounds)) / SAMPLES_PER_MS, max_ms or np.inf)
    if hasattr(model, "causal") and not whole_word:
        outputs = model.causal(sounds, until_ms, cache)
    else:
        outputs = map(model, jobs.progress(sounds, "Activations"))
    words = [
        {name: _frames_until(layer, until_ms) for name, layer in word.items()} for word in outputs
    ]
    labels = xr.Variable("stimulus", [stimulus.name for stimulus in stimuli])
    stacked = {
        name: xr.concat([word[name] for word in words], labels, join="inner") for name in words[0]
    }
    if not all(layer.sizes["frame_ms"] for layer in stacked.values()):
        shortest = stimuli[int(np.argmin([len(audio) for audio in sounds]))]
        raise ValueError(
            f"No whole frame fits {until_ms:g} ms; the shortest word is {shortest.path}."
        )
    return {
        name: layer.transpose("stimulus", "frame_ms", "node") for name, layer in stacked.items()
    }


def _frames_until(layer: xr.DataArray, until_ms: float) -> xr.DataArray:
    ends_ms = 2 * frame_centres_ms(layer) - layer.frame_ms.values
    return layer.isel(frame_ms=np.flatnonzero(ends_ms <= until_ms + 1e-6))


def save_activations(layers: Layers, path: str | Path) -> None:
    """Write one NetCDF file, with a group for each layer."""
    groups = {
        f"layer{number:03d}": layer.to_dataset(name="activations").assign_attrs(layer=name)
        for number, (name, layer) in enumerate(layers.items())
    }
    write_netcdf(xr.DataTree.from_dict(groups), Path(path))


def load_activations(path: str | Path) -> Layers:
    """Read ``save_activations``'s file, or any NetCDF file with a variable for each layer."""
    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            found = {
                str(group.attrs.get("layer", name)): variable.load()
                for group in tree.subtree
                for name, variable in group.to_dataset().data_vars.items()
            }
    except OSError as error:
        raise ValueError(f"{path} is damaged or is not a NetCDF-4 file.") from error
    layers = {}
    for name, variable in found.items():
        others = [axis for axis in variable.dims if axis not in ("stimulus", "frame_ms")]
        if variable.ndim != 3 or len(others) != 1:
            raise ValueError(
                f"{path}: {name} has axes {variable.dims}, not stimulus, frame_ms, node."
            )
        layers[name] = variable.rename({others[0]: "node"}).transpose(
            "stimulus", "frame_ms", "node"
        )
    return layers
