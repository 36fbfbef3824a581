"""A model's activations for a set of words, and their file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from .. import jobs
from ..speech import Utterance
from ..speech.audio import SAMPLES_PER_MS
from ..speech.stimuli import check_sounds
from ..store import Cache, write_netcdf
from .layers import Layers, checked_layers, frames_until
from .seam import AnyModel, as_model

PAPER_SPAN_MS = 285  # Wingfield's 27 frames


def word_activations(
    model: AnyModel,
    stimuli: Sequence[Utterance],
    max_ms: float | None = PAPER_SPAN_MS,
    cache: Cache | None = None,
    whole_word: bool = False,
) -> Layers:
    """Every layer's response to every word, over the frames that the shortest word covers.

    Parameters
    ----------
    model : Model
    stimuli : list of Utterance
        A silent one is refused, and so is one far shorter than the rest.
    max_ms : float or None
        Keep only frames that end by then.
    cache : Cache, optional
        Keeps the frames of a model that needs a pass for each.
    whole_word : bool
        Let a model with no limit to its look-ahead hear the whole word. By default each of its
        frames gets only the audio up to its own end.

    Returns
    -------
    dict of DataArray, each stimulus x frame_ms x node
    """
    if not stimuli:
        raise ValueError("There are no stimuli.")
    model, sounds = as_model(model), [stimulus.audio() for stimulus in stimuli]
    check_sounds({str(one.path): audio for one, audio in zip(stimuli, sounds, strict=True)})
    until_ms = min(min(map(len, sounds)) / SAMPLES_PER_MS, max_ms or np.inf)
    if whole_word:
        words = [
            frames_until(checked_layers(model(audio)), until_ms)
            for audio in jobs.progress(sounds, "Activations")
        ]
    else:
        words = model.frames_so_far(sounds, until_ms, cache)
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


def save_activations(layers: Layers, path: str | Path) -> None:
    """Write activations as one NetCDF file, with a group for each layer.

    Parameters
    ----------
    layers : dict of DataArray, each stimulus x frame_ms x node
    path : str or Path
    """
    groups = {
        f"layer{number:03d}": layer.to_dataset(name="activations").assign_attrs(layer=name)
        for number, (name, layer) in enumerate(layers.items())
    }
    write_netcdf(xr.DataTree.from_dict(groups), Path(path))


def load_activations(path: str | Path) -> Layers:
    """Read activations.

    Parameters
    ----------
    path : str or Path
        A file from ``save_activations``, or any NetCDF-4 file with a variable for each layer.

    Returns
    -------
    dict of DataArray, each stimulus x frame_ms x node
    """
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
