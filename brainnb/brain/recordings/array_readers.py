"""Reading source estimates, plain arrays and RDMs as labelled trials."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import mne
import numpy as np
import xarray as xr

from ...text import name_some
from ..cortex import HEMISPHERES, vertex_sites
from .files import DEPOSIT, PersonFiles, Trials, naming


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


def read_estimates(person: PersonFiles) -> Trials:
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
    return Trials(events, xr.DataArray(data, coords, ("trial", "site", "time_ms")), {})


def read_array(person: PersonFiles) -> Trials:
    """One ``.nc`` or ``.npz`` file with all of a person's responses or RDMs."""
    if len(person.data) > 1:
        raise ValueError(
            f"{person.name} has several array files; keep one: {name_some(person.data)}."
        )
    path = person.data[0]
    with naming(path):
        if path.suffix.lower() == ".nc":
            array = xr.load_dataarray(path, engine="h5netcdf")
        else:
            with np.load(path, allow_pickle=False) as file:
                coords = {
                    name: file[name] for name in ("stimulus", "site", "time_ms") if name in file
                }
                axes = ("repetition", "stimulus", "site", "time_ms")[-file["responses"].ndim :]
                array = xr.DataArray(file["responses"], coords, axes)
    if "site" in array.dims and "site" not in array.coords:
        array = array.assign_coords(site=np.arange(array.sizes["site"]))
    if {"vertex", "hemisphere"} <= set(array.coords):
        array = array.sortby(["hemisphere", "vertex"])
        array = array.assign_coords(
            vertex_sites(
                array.vertex.values[array.hemisphere.values == side] for side in HEMISPHERES
            ).coords
        )
    if set(array.dims) == {"site", "time_ms", "pair"} and {
        "stimulus_a",
        "stimulus_b",
        "time_ms",
    } <= set(array.coords):
        return Trials(
            sorted(map(str, {*array.stimulus_a.values, *array.stimulus_b.values})), array, {}
        )
    if set(array.dims) - {"repetition"} != {"stimulus", "site", "time_ms"} or not {
        "stimulus",
        "time_ms",
    } <= set(array.coords):
        raise ValueError(
            f"{path} must be stimulus x site x time_ms, or site x time_ms x pair, with labels; it "
            f"is {array.dims}."
        )
    labels = list(map(str, array.stimulus.values))
    if twice := [name for name, count in Counter(labels).items() if count > 1]:
        raise ValueError(
            f"{path} lists these stimuli twice: {name_some(twice)}. Give repetitions their own "
            "axis."
        )
    values = array.transpose(..., "stimulus", "site", "time_ms").values
    values = values.reshape(-1, *values.shape[-2:])
    is_there = ~np.isnan(values).all(axis=(1, 2))
    coords = {
        str(name): axis
        for name, axis in array.coords.items()
        if axis.dims in (("site",), ("time_ms",))
    }
    trials = xr.DataArray(values[is_there], coords, ("trial", "site", "time_ms"), attrs=array.attrs)
    return Trials(
        np.resize(labels, len(values))[is_there].tolist(), trials, {}, int((~is_there).sum())
    )
