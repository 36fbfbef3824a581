"""Features that a user already has, in place of audio and a model."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pymatreader
import xarray as xr
from scipy.io.matlab import MatReadError

from ..speech.stimuli import stimulus_label
from ..store import visible_files
from ..text import name_some, read_text
from .layers import Layers, as_layer, checked_layers

SUFFIXES = (".npy", ".npz", ".mat", ".nc")
_RATE_NAMES = ("rate_hz", "fs", "sfreq", "srate", "sr")
_TIME_NAMES = ("frame_ms", "time_ms")
_CLOCK_NAMES = (*_RATE_NAMES, *_TIME_NAMES, "t", "time", "times")
_RATE_FILE = "rate_hz.txt"


class _Array(NamedTuple):
    """One layer of one sound, with what its file says of its times."""

    stimulus: str
    layer: str
    values: np.ndarray | xr.DataArray
    rate_hz: float | None
    path: Path


def load_features(path: str | Path, rate_hz: float | None = None) -> dict[str, Layers]:
    """Read features that you already have, as ``encoding.fit`` takes them.

    Parameters
    ----------
    path : str or Path
        A folder with a ``.npy``, ``.npz``, ``.mat`` or ``.nc`` file for each sound, which is named
        after it; one such file; or a NetCDF file with a group, or a ``stimulus``, for each sound.
        Each array of frame x node in a file is a layer, and so is each subfolder.
    rate_hz : float, optional
        Frames a second, where neither the files nor a ``rate_hz.txt`` beside them state it.

    Returns
    -------
    dict, {stimulus: {layer: frame_ms x node}}
        An array's first frame is the sample at time zero, the start of the sound's file.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    root = path if path.is_dir() else path.parent
    files = visible_files(path) if path.is_dir() else [path]
    arrays = [
        array for file in files if file.suffix.lower() in SUFFIXES for array in _read(file, root)
    ]
    if not arrays:
        raise ValueError(f"{path} holds no features: arrays in {', '.join(SUFFIXES)} files.")
    features: dict[str, Layers] = {}
    for name in dict.fromkeys(array.layer for array in arrays):
        own = [array for array in arrays if array.layer == name]
        is_turned = _has_frames_last(own)
        for array in own:
            layers = features.setdefault(array.stimulus, {})
            if name in layers:
                raise ValueError(f"{array.path} is a second file with {name} for {array.stimulus}.")
            layers[name] = _as_layer(array, is_turned, _rate_hz(array, root, rate_hz))
    names = {array.layer for array in arrays}
    for stimulus, layers in features.items():
        if missing := sorted(names - layers.keys()):
            raise ValueError(
                f"In {path}, {stimulus} lacks {name_some(missing)}, which others have."
            )
    return features


def _read(file: Path, root: Path) -> list[_Array]:
    subfolder = "/".join(file.relative_to(root).parent.parts)
    try:
        found = list(_in_netcdf(file) if file.suffix.lower() == ".nc" else _in_arrays(file))
    except (OSError, ValueError, EOFError, IndexError, MatReadError, zipfile.BadZipFile) as error:
        raise ValueError(f"{file} cannot be read as arrays of numbers: {error}") from error
    if not found:
        raise ValueError(f"{file} holds no array of numbers.")
    is_alone = len({array.layer for array in found}) == 1
    if subfolder:
        return [
            array._replace(layer=subfolder if is_alone else f"{subfolder}/{array.layer}")
            for array in found
        ]
    return found


def _in_arrays(file: Path) -> Iterator[_Array]:
    variables: dict[str, Any]
    if file.suffix.lower() == ".mat":
        variables = pymatreader.read_mat(file)
    elif file.suffix.lower() == ".npy":
        variables = {"features": np.load(file, allow_pickle=False)}
    else:
        with np.load(file, allow_pickle=False) as opened:
            variables = dict(opened)
    rate_hz = _stated_rate_hz(variables)
    for name, values in variables.items():
        is_numbers = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
        if is_numbers and values.size > 1 and name.lower() not in _CLOCK_NAMES:
            yield _Array(stimulus_label(file.stem), name, values.squeeze(), rate_hz, file)


def _in_netcdf(file: Path) -> Iterator[_Array]:
    """The values stay on disk."""
    tree = xr.open_datatree(file, engine="h5netcdf", cache=False)
    for group in tree.subtree:
        for name, values in group.to_dataset().data_vars.items():
            if values.dtype.kind not in "biuf" or not values.ndim:
                continue
            rate_hz = _stated_rate_hz(tree.attrs | group.attrs | values.attrs)
            layer = str(group.attrs.get("layer", name)).replace("__xarray_dataarray_variable__", "")
            sounds = {group.name or file.stem: values}
            if "stimulus" in values.dims:
                labels = values.stimulus.values.astype(str)
                sounds = {
                    label: values.isel(stimulus=n, drop=True) for n, label in enumerate(labels)
                }
                if len(sounds) < len(labels):
                    raise ValueError("two stimuli have the same name")
            for label, own in sounds.items():
                yield _Array(stimulus_label(label), layer or "features", own, rate_hz, file)


def _stated_rate_hz(variables: Mapping) -> float | None:
    for name, value in variables.items():
        if str(name).lower() in _RATE_NAMES and np.size(value) == 1:
            return float(np.ravel(value)[0])
    return None


def _time_axis(values: np.ndarray | xr.DataArray) -> str | None:
    if isinstance(values, np.ndarray):
        return None
    return next((name for name in _TIME_NAMES if name in values.indexes), None)


def _rate_hz(array: _Array, root: Path, given_hz: float | None) -> float | None:
    """None where the array has its own times."""
    if _time_axis(array.values):
        return None
    stated = {"its own variable": array.rate_hz, "rate_hz": given_hz}
    files = [folder / _RATE_FILE for folder in (array.path.parent, root)]
    if file := next(filter(Path.is_file, files), None):
        text = read_text(file).lower().replace("hz", "").replace(",", ".")
        try:
            stated[str(file)] = float(text)
        except ValueError:
            raise ValueError(f"{file} must hold one number, such as 64.") from None
    rates_hz = {source: rate for source, rate in stated.items() if rate is not None}
    if not rates_hz:
        raise ValueError(
            f"The frame rate of {array.path} is not stated. Write it, in Hz, in a file {files[0]}."
        )
    rate_hz = next(iter(rates_hz.values()))
    if not 0 < rate_hz < np.inf or not np.allclose(list(rates_hz.values()), rate_hz, 1e-6):
        said = " and ".join(f"{rate:g} Hz by {source}" for source, rate in rates_hz.items())
        raise ValueError(f"{array.path} needs one frame rate above 0, but has {said}.")
    return rate_hz


def _has_frames_last(arrays: list[_Array]) -> bool:
    """Sounds differ in their number of frames, and never in their number of nodes."""
    shapes = [one.values.shape for one in arrays if one.values.ndim == 2]
    n_first, n_last = (len({shape[axis] for shape in shapes}) for axis in (0, 1))
    plain = [one for one in arrays if one.values.ndim == 2 and not _time_axis(one.values)]
    if plain and n_first == n_last == 1 and len(shapes) * shapes[0][0] < shapes[0][1]:
        raise ValueError(
            f"{plain[0].layer} in {plain[0].path} has the shape {shapes[0]}, which would be more "
            "nodes than frames in all. Save it as frame x node."
        )
    return n_first == 1 and n_last > 1


def _as_layer(array: _Array, is_turned: bool, rate_hz: float | None) -> xr.DataArray:
    values, what = array.values, f"{array.layer} in {array.path}"
    if values.ndim > 2:
        raise ValueError(f"{what} has the shape {values.shape}, not frame x node.")
    if rate_hz:
        plain = np.asarray(values).T if is_turned else np.asarray(values)
        layer = as_layer(plain.reshape(len(plain), -1), 1000 / rate_hz, length_ms=0)
    else:
        assert isinstance(values, xr.DataArray)
        time_axis = _time_axis(values)
        layer = values.expand_dims("node") if values.ndim == 1 else values
        (node_axis,) = set(layer.dims) - {time_axis}
        layer = layer.rename({time_axis: "frame_ms", node_axis: "node"})
        if time_axis == "time_ms":  # samples, which have no length
            layer = layer.assign_attrs({"length_ms": 0} | layer.attrs)
        layer = checked_layers({array.layer: layer})[array.layer]
    return _without_padding(layer)


def _without_padding(layer: xr.DataArray) -> xr.DataArray:
    """Sounds that share one array are padded with NaN to the longest."""
    if len(layer) and layer[-1].isnull().all():
        present = np.flatnonzero(layer.notnull().any("node"))
        return layer[: present.max(initial=-1) + 1]
    return layer
