"""A study on disk: one NetCDF file for each person, read lazily.

A file holds ``responses`` ([repetition] x stimulus x site x time_ms), or ``rdms`` (site x time_ms
x pair), or ``sensors`` with the ``kernel`` (site x channel) that turns them into sources.
"""

import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ..store import fingerprint, visible_files, write_netcdf
from ..text import name_some


class _Sources(BackendArray):
    """Sensor data times an inverse kernel, multiplied only for the part that is asked for."""

    def __init__(self, sensors: xr.Variable, kernel: np.ndarray) -> None:
        self.sensors, self.kernel, self.dtype = sensors, kernel, np.dtype(np.float32)
        self.shape = (*sensors.shape[:-2], len(kernel), sensors.shape[-1])

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, self._read
        )

    def _read(self, key: tuple) -> np.ndarray:
        *trials, sites, times = key
        sensors = self.sensors[(*trials, slice(None), times)].values
        if isinstance(times, int | np.integer):
            return sensors @ self.kernel[sites].T
        return self.kernel[sites] @ sensors


def write_person(path: Path, data: xr.DataArray, kernel: xr.DataArray | None = None) -> None:
    """Save one person's responses or RDMs, or their sensor data and inverse kernel."""
    if kernel is None:
        variables = {"rdms": data} if "pair" in data.dims else {"responses": data}
    else:
        sensors = (
            data.sel(channel=kernel.channel) if len(kernel.channel) < len(data.channel) else data
        )
        variables = {
            "sensors": sensors.astype(np.float32, copy=False),
            "kernel": kernel.astype(np.float32),
        }
    write_netcdf(xr.Dataset(variables, attrs=data.attrs), path)


def open_person(path: str | Path) -> xr.DataArray:
    """Open one person's file without reading the data."""
    try:
        file = xr.open_dataset(path, engine="h5netcdf", cache=False)
    except OSError as error:
        raise ValueError(f"{path} is damaged or is not a NetCDF-4 file.") from error
    if "kernel" in file:
        sources = _Sources(file.sensors.variable, file.kernel.values)
        axes = [("site" if axis == "channel" else axis) for axis in file.sensors.dims]
        variable = xr.Variable(axes, indexing.LazilyIndexedArray(sources))
        person = xr.DataArray(variable, file.drop_dims("channel").coords, name="responses")
    elif len(file.data_vars) == 1:
        (person,) = file.data_vars.values()
    else:
        raise ValueError(f"{path} must hold one array, and holds: {name_some(file.data_vars)}.")
    person.attrs, person.encoding = person.attrs | file.attrs, {"source": str(Path(path).resolve())}
    return person


def open_study(folder: str | Path, subjects: Sequence | None = None) -> dict[str, xr.DataArray]:
    """Every person in a folder (or in the ``responses`` folder of notebook 07), by name.

    ``subjects`` picks people by name, or by the number in their name.
    """
    folder = Path(folder)
    folder = folder / "responses" if (folder / "responses").is_dir() else folder
    files = {file.stem: file for file in visible_files(folder) if file.suffix == ".nc"}
    if not files:
        raise ValueError(f"{folder} holds no prepared recordings. Notebook 07 makes them.")
    people = {name: open_person(files[name]) for name in pick_subjects(list(files), subjects)}
    require_alike(people)
    return people


def pick_subjects(names: list[str], subjects: Sequence | None) -> list[str]:
    if subjects is None:
        return names
    chosen = set()
    for subject in map(str, subjects):
        numbered = [n for n in names if re.sub(r"\D", "", n).lstrip("0") == subject.lstrip("0")]
        matches = [subject] if subject in names else numbered
        if len(matches) != 1:
            raise ValueError(
                f"subjects names {subject!r}, but the people are: {name_some(names, 40)}."
            )
        chosen.add(matches[0])
    return [name for name in names if name in chosen]


def require_alike(people: dict[str, xr.DataArray]) -> None:
    """Name the odd one out, if people differ in their sites or times."""
    for axis, what in (("site", "vertices or sensors"), ("time_ms", "times")):
        values = {name: person[axis].values for name, person in people.items()}
        marks = {
            name: fingerprint(own.round(3) + 0.0 if axis == "time_ms" else own)
            for name, own in values.items()
        }
        usual = Counter(marks.values()).most_common(1)[0][0]
        if odd := [name for name, mark in marks.items() if mark != usual]:
            theirs, others = values[odd[0]], next(values[name] for name in marks if name not in odd)
            raise ValueError(
                f"The {what} of {name_some(odd)} differ from the others': {len(theirs)} from "
                f"{theirs[0]} to {theirs[-1]}, against {len(others)} from {others[0]} to "
                f"{others[-1]}."
            )


def study_sites(people: dict[str, xr.DataArray]) -> xr.DataArray:
    return next(iter(people.values())).site


def recorded_stimuli(people: dict[str, xr.DataArray]) -> list[str]:
    """Every stimulus that anybody heard."""
    axes = [
        axis
        for person in people.values()
        for name, axis in person.coords.items()
        if str(name).startswith("stimulus")
    ]
    return sorted({str(label) for axis in axes for label in np.unique(axis.values)})


def is_simulated(people: dict[str, xr.DataArray]) -> bool:
    return any(person.attrs.get("simulated") for person in people.values())


def export_study(folder: Path, target: Path) -> None:
    """Copy a simulated study to a new folder. Its files say nothing of what was planted."""
    if target.exists():
        raise ValueError(f"{target} exists already. Choose a new folder to export to.")
    shutil.copytree(folder, target / "responses")
