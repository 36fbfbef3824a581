"""Reading source estimates, plain arrays and RDMs, each with a row for every trial."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pymatreader
import xarray as xr

from ...text import name_some
from ..cortex import HEMISPHERES, vertex_sites
from ..sensors import position_coords
from .events import REJECTED, new_events
from .files import DEPOSIT, ONE_ELECTRODE, PersonFiles, naming

_AXES = ("repetition", "stimulus", "site", "time_ms")
_PLACES = ("x_mm", "y_mm", "z_mm")


def _read_stc(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One hemisphere's vertices, times and vertex x time data. MNE reads only pairs of files."""
    words = np.fromfile(path, ">u4")
    n_vertices = int(words[2])
    n_times, values = int(words[3 + n_vertices]), words[4 + n_vertices :].view(">f4")
    first_ms, step_ms = words[:2].view(">f4").astype(float)
    data = values.reshape(n_times, n_vertices).T.astype(np.float32)
    return words[3 : 3 + n_vertices].astype(int), first_ms + step_ms * np.arange(n_times), data


def _hemisphere(path: Path) -> str:
    for text in (path.stem[-3:], *reversed(path.parts[-3:])):
        if match := re.search(r"(?<![a-z])(lh|rh|left|right)(?![a-z])", text.lower()):
            return f"{match[1][0]}h"
    raise ValueError(
        f"{path} does not say its hemisphere. End its name in -lh.stc, or put it in a folder named "
        "lh."
    )


def read_estimates(person: PersonFiles) -> tuple[xr.DataArray, pd.DataFrame]:
    """One ``.stc`` pair or ``.h5`` file for each trial, named after its event."""
    trials: dict[tuple, dict[str, tuple]] = defaultdict(dict)
    for file in person.data:
        stem = re.sub(r"[-_](lh|rh|stc)$", "", file.stem, flags=re.I)
        folders = [p for p in file.parent.parts if p.lower() not in ("lh", "rh", "left", "right")]
        own = trials[stem, tuple(folders)]
        side = _hemisphere(file) if file.suffix.lower() == ".stc" else None
        with naming(file):
            if side:
                own[side] = _read_stc(file)
                continue
            estimate = mne.read_source_estimate(file)
        if not isinstance(estimate, mne.SourceEstimate):
            raise ValueError(
                f"{file} holds a vector or volume estimate. The searchlight needs one value for "
                "each vertex of the cortical surface."
            )
        own["lh"] = estimate.lh_vertno, estimate.times * 1000, estimate.lh_data
        own["rh"] = estimate.rh_vertno, estimate.times * 1000, estimate.rh_data
        if estimate.subject not in (None, "fsaverage", "fsaverage5"):
            raise ValueError(
                f"{file} is on the subject {estimate.subject!r}. Morph it to fsaverage with "
                "spacing=5."
            )
    first = next(iter(trials.values()))
    sides = [side for side in HEMISPHERES if side in first]
    for (stem, _), own in trials.items():
        if set(own) != set(first) or not all(
            np.array_equal(own[s][part], first[s][part]) for s in sides for part in (0, 1)
        ):
            raise ValueError(
                f"{stem} of {person.name} differs from the first file in its hemispheres, vertices "
                "or times."
            )
    sites = vertex_sites(first[side][0] if side in first else np.empty(0) for side in HEMISPHERES)
    events = [
        match[2]
        if (match := re.match(DEPOSIT, stem))
        else re.sub(rf"^{re.escape(person.name)}[-_]", "", stem)
        for stem, _ in trials
    ]
    # Each trial is let go as it is joined, so that the data are in memory only once.
    data = np.empty((len(events), len(sites), len(first[sides[0]][1])), np.float32)
    for row, key in zip(data, list(trials), strict=True):
        own = trials.pop(key)
        row[:] = np.concatenate([own[side][2] for side in sides])
    coords = {**sites.coords, "time_ms": first[sides[0]][1].round(3)}
    array = xr.DataArray(data, coords, ("trial", "site", "time_ms"))
    return array, new_events(event=events, trial=range(len(events)))


def _labelled(variables: dict, path: Path) -> xr.DataArray:
    """The variables of a NumPy or MATLAB file, whose axes are known only by their order."""
    if missing := [name for name in ("responses", "stimulus", "time_ms") if name not in variables]:
        held = name_some(name for name in variables if not name.startswith("__"))
        raise ValueError(f"{path} has no variable {missing[0]}. It has: {held}.")
    values = np.asarray(variables["responses"])
    coords = {name: np.ravel(variables[name]) for name in _AXES[1:] if name in variables}
    if values.ndim == 2:  # MATLAB's reader drops an axis of length one
        values = values[:, None]
    sizes = dict(zip(_AXES[::-1], values.shape[::-1], strict=False))
    if values.ndim not in (3, 4) or any(len(coords[name]) != sizes[name] for name in coords):
        lengths = ", ".join(f"{len(labels)} in {name}" for name, labels in coords.items())
        raise ValueError(
            f"In {path}, responses is {values.shape}, with {lengths}. Its axes must be "
            "[repetition], stimulus, site and time_ms, in that order."
        )
    array = xr.DataArray(values, coords, _AXES[-values.ndim :])
    if all(name in variables for name in _PLACES):
        points_mm = np.column_stack([np.ravel(variables[name]) for name in _PLACES])
        array = array.assign_coords(position_coords(points_mm))
    if "sensor_type" in variables:
        kinds = np.char.strip(np.ravel(variables["sensor_type"]).astype(str))
        array = array.assign_coords(sensor_type=("site", np.resize(kinds, sizes["site"])))
    return array


def _read_file(path: Path) -> xr.DataArray:
    with naming(path):
        if path.suffix.lower() == ".nc":
            return xr.load_dataarray(path, engine="h5netcdf")
        if path.suffix.lower() == ".mat":
            variables = pymatreader.read_mat(path)
        else:
            with np.load(path, allow_pickle=False) as file:
                variables = dict(file)
    electrode = re.match(ONE_ELECTRODE, path.name)
    if electrode and {"R", "t", "stim_names"} <= set(variables):
        variables = {
            "responses": variables["R"],
            "stimulus": variables["stim_names"],
            "time_ms": (1000 * variables["t"]).round(3),
            "site": electrode[1],
            "sensor_type": "ecog",
        }
    return _labelled(variables, path)


def _read_files(person: PersonFiles) -> xr.DataArray:
    if len(person.data) == 1:
        return _read_file(person.data[0])
    if not all(re.match(ONE_ELECTRODE, path.name) for path in person.data):
        raise ValueError(
            f"{person.name} has several array files; keep one: {name_some(person.data)}."
        )
    parts = list(map(_read_file, person.data))
    for path, part in zip(person.data, parts, strict=True):
        if set(part.stimulus.values) != set(parts[0].stimulus.values) or not np.array_equal(
            part.time_ms, parts[0].time_ms
        ):
            raise ValueError(f"{path} differs from {person.data[0].name} in its stimuli or times.")
    return xr.concat([part.sel(stimulus=parts[0].stimulus) for part in parts], "site")


def _as_text(labels: np.ndarray) -> list[str]:
    """MATLAB pads names with spaces, and holds whole numbers as floats."""
    is_whole = labels.dtype.kind == "f" and (labels % 1 == 0).all()
    return [label.strip() for label in (labels.astype(int) if is_whole else labels).astype(str)]


def read_arrays(person: PersonFiles) -> tuple[xr.DataArray, pd.DataFrame]:
    """A person's responses as trial x site x time_ms, or their RDMs as they are."""
    array, path = _read_files(person), person.data[0]
    if "site" in array.dims and "site" not in array.coords:
        array = array.assign_coords(site=np.arange(array.sizes["site"]))
    elif "site" in array.dims and array.site.dtype.kind != "i":
        array = array.assign_coords(site=_as_text(array.site.values))
    if {"vertex", "hemisphere"} <= set(array.coords):
        array = array.sortby(["hemisphere", "vertex"])
        vertices = (array.vertex.values[array.hemisphere.values == side] for side in HEMISPHERES)
        array = array.assign_coords(vertex_sites(vertices).coords)
    axes, labelled = set(array.dims), set(array.coords)
    if axes == {"site", "time_ms", "pair"} and {"stimulus_a", "stimulus_b", "time_ms"} <= labelled:
        names = {*map(str, array.stimulus_a.values), *map(str, array.stimulus_b.values)}
        return array, new_events(event=sorted(names))
    if axes - {"repetition"} != set(_AXES[1:]) or not {"stimulus", "time_ms"} <= labelled:
        raise ValueError(
            f"{path} must be stimulus x site x time_ms, or site x time_ms x pair, with labels; it "
            f"is {array.dims}."
        )
    steps_ms = np.diff(array.time_ms.values)
    if not len(steps_ms) or steps_ms.min() <= 0 or np.ptp(steps_ms) > 0.1 * steps_ms.min():
        raise ValueError(f"In {path}, time_ms must rise in even steps.")
    if steps_ms.sum() < 10:
        raise ValueError(f"In {path}, time_ms spans {steps_ms.sum():g} ms. Is it in seconds?")
    labels = _as_text(array.stimulus.values)
    if twice := [name for name, count in Counter(labels).items() if count > 1]:
        raise ValueError(
            f"{path} lists these stimuli twice: {name_some(twice)}. Give repetitions their own "
            "axis."
        )
    values = array.transpose(..., *_AXES[1:]).values
    values = values.reshape(-1, *values.shape[-2:])
    coords = {
        str(name): axis
        for name, axis in array.coords.items()
        if axis.dims in (("site",), ("time_ms",))
    }
    trials = xr.DataArray(values, coords, ("trial", "site", "time_ms"), attrs=array.attrs)
    is_missing = np.isnan(values).all(axis=(1, 2))
    return trials, new_events(
        event=np.resize(labels, len(values)),
        trial=range(len(values)),
        reason=np.where(is_missing, f"{REJECTED} before: it is all NaN", ""),
    )
