"""A model's frames for sounds of any length, kept on disk."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from .. import jobs
from ..speech import Utterance
from ..speech.audio import SAMPLES_PER_MS, read_audio
from ..speech.corpora import SAMPLE_FOLDER
from ..store import Cache, fingerprint, read_json, write_json
from ..text import name_some
from .chunks import PAST_MS, Context
from .layers import Layers
from .seam import AnyModel, Model, as_model

LOOKAHEAD_MS, HEARD_PAST_MS = 200, 200


def story_features(
    model: AnyModel,
    sounds: Sequence[Utterance],
    cache: Cache | None = None,
    *,
    lookahead_ms: float = LOOKAHEAD_MS,
    past_ms: float = HEARD_PAST_MS,
) -> dict[str, Layers]:
    """Every layer's frames for sounds of any length, as ``encoding.fit`` takes them.

    A sound is heard in chunks, so the time is linear in its length, and the frames stay on disk.
    A layer with a finite look-ahead, and a memory of 10 s or less, is as for the whole sound.

    Parameters
    ----------
    model : Model
    sounds : list of Utterance
    cache : Cache, optional
        Keeps each sound's frames.
    lookahead_ms : float
        A layer that would see the whole sound, as a transformer's does, is run on chunks of this
        length. So no frame hears more than this after its own end.
    past_ms : float
        How much earlier audio such a chunk is run with. The cost is 1 + ``past_ms`` /
        ``lookahead_ms`` passes over the sound.

    Returns
    -------
    dict, {stimulus: {layer: frame_ms x node}}
        Read from disk when asked for. Each layer's ``lookahead_ms`` is what it really had.
    """
    if not sounds:
        raise ValueError("There are no sounds.")
    if twice := [name for name, n in Counter(sound.name for sound in sounds).items() if n > 1]:
        raise ValueError(f"Several sounds have the same name: {name_some(twice)}.")
    if not (1 <= lookahead_ms < np.inf and 0 <= past_ms < np.inf):
        raise ValueError(
            "lookahead_ms must be 1 or more and past_ms 0 or more, both finite, not "
            f"{lookahead_ms} and {past_ms}."
        )
    cache, context = cache or Cache(), Context(float(lookahead_ms), float(past_ms))
    features: dict[str, Layers] = {sound.name: {} for sound in sounds}
    for prefix, part in as_model(model).parts():
        names, mark = _behaviour(part, context)
        for sound in jobs.progress(sounds, "Features"):
            key = [mark, sound.path, sound.onset_ms]
            folder = cache.get("story", key, functools.partial(_build, part, sound, context))
            layers = _open_frames(folder, cache)
            if twice := [prefix + name for name in names if prefix + name in features[sound.name]]:
                raise ValueError(f"Two combined models both have the layer {name_some(twice)}.")
            features[sound.name] |= {prefix + name: layers[name] for name in names}
    return features


@functools.cache
def _probe() -> np.ndarray:
    """Speech, silence and loud noise, for longer than a chunk's past."""
    speech = read_audio(SAMPLE_FOLDER / "sentences" / "agent-incorrect.opus")
    noise = np.random.default_rng(0).uniform(-1, 1, 50 * SAMPLES_PER_MS).astype(np.float32)
    return np.resize(np.concatenate([noise, 0 * noise, speech]), 2 * PAST_MS * SAMPLES_PER_MS)


def _behaviour(model: Model, context: Context) -> tuple[list[str], str]:
    """The layers' names, and a mark for the cache: a model is known by what it does."""
    layers = model(_probe()[: round(max(2000, sum(context)) * SAMPLES_PER_MS)])
    is_bounded = [np.isfinite(layer.lookahead_ms) for layer in layers.values()]
    outputs = model(_probe()) if any(is_bounded) else layers
    return list(layers), fingerprint(outputs, None if all(is_bounded) else context)


def _build(model: Model, sound: Utterance, context: Context, folder: Path) -> None:
    _write_frames(model.in_chunks(sound.audio(), context), folder, sound.name)


def _write_frames(chunks: Iterable[Layers], folder: Path, sound: str) -> None:
    """Each layer's rows go to one file as they come. ``layers.json`` has their type and times."""
    index: dict[str, dict[str, Any]] = {}
    starts_ms: dict[str, list[np.ndarray]] = {}
    for chunk in chunks:
        for name, layer in chunk.items():
            if not np.isfinite(layer.values).all():
                raise ValueError(f"The layer {name} has NaN or infinite values for {sound}.")
            is_new = name not in index
            if is_new:
                index[name] = {
                    "file": f"{len(index)}.bin",
                    "dtype": layer.dtype.str,
                    "n_nodes": layer.sizes["node"],
                    "nodes": layer.node.values if "node" in layer.coords else None,
                    "attrs": {key: layer.attrs[key] for key in ("length_ms", "lookahead_ms")},
                }
            if layer.sizes["node"] != index[name]["n_nodes"]:
                raise ValueError(f"The number of nodes in {name} changes during {sound}.")
            with (folder / index[name]["file"]).open("wb" if is_new else "ab") as file:
                file.write(np.ascontiguousarray(layer.values, index[name]["dtype"]).tobytes())
            starts_ms.setdefault(name, []).append(layer.frame_ms.values)
    np.savez(folder / "frame_ms.npz", *map(np.concatenate, starts_ms.values()))
    write_json(index, folder / "layers.json")


def _open_frames(folder: Path, cache: Cache) -> Layers:
    layers = {}
    with np.load(folder / "frame_ms.npz") as times:
        index = read_json(folder / "layers.json")
        for (name, own), starts_ms in zip(index.items(), times.values(), strict=True):
            shape = len(starts_ms), own["n_nodes"]
            rows = _Rows(folder / own["file"], shape, np.dtype(own["dtype"]), cache)
            variable = xr.Variable(
                ("frame_ms", "node"), indexing.LazilyIndexedArray(rows), own["attrs"]
            )
            nodes = {"node": own["nodes"]} if own["nodes"] else {}
            layers[name] = xr.DataArray(variable, {"frame_ms": starts_ms} | nodes)
    return layers


class _Rows(BackendArray):
    """Frames in a file. Unlike a memory map it holds no file open, and a study has thousands."""

    def __init__(self, path: Path, shape: tuple[int, int], dtype: np.dtype, cache: Cache) -> None:
        self.path, self.shape, self.dtype = path, shape, dtype
        self.cache = cache  # a temporary one lasts only while something holds it

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": None}  # a copy in another process must not remove it

    def __copy__(self, memo: dict | None = None) -> "_Rows":
        return self

    __deepcopy__ = __copy__

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: tuple) -> np.ndarray:
        if not self.shape[0]:
            return np.empty(self.shape, self.dtype)[key]
        return np.array(np.memmap(self.path, self.dtype, "r", shape=self.shape)[key])
