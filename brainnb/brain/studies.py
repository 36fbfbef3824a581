"""A study on disk: one NetCDF file for each person, read lazily.

A file holds ``responses`` ([repetition] x stimulus x site x time_ms), or ``rdms`` (site x time_ms
x pair), or ``sensors`` with the ``kernel`` (site x channel) that turns them into sources.
"""

import re
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ..store import visible_files, write_netcdf
from ..text import name_some

People = dict[str, xr.DataArray]


class _Sources(BackendArray):
    """Sensor data times an inverse kernel, multiplied only for the part that is asked for."""

    def __init__(self, sensors: xr.Variable, kernel: np.ndarray, path: Path) -> None:
        self.source_file = path  # stands for the values in a cache's key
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


def write_person(
    path: Path, data: xr.DataArray, kernel: xr.DataArray | None = None, in_16_bits: bool = False
) -> None:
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
        if in_16_bits:
            step = np.float32(2 ** np.ceil(np.log2(float(abs(sensors).max()) / 32767)))
            packing = {"dtype": "int16", "scale_factor": step, "_FillValue": -32768}
            variables["sensors"].encoding = packing
    write_netcdf(xr.Dataset(variables, attrs=data.attrs), path)


def open_person(path: str | Path) -> xr.DataArray:
    """Open one person's file without reading the data."""
    try:
        file = xr.open_dataset(path, engine="h5netcdf", cache=False)
    except OSError as error:
        raise ValueError(f"{path} is damaged or is not a NetCDF-4 file.") from error
    if "kernel" in file:
        sources = _Sources(file.sensors.variable, file.kernel.values, Path(path).resolve())
        axes = [("site" if axis == "channel" else axis) for axis in file.sensors.dims]
        variable = xr.Variable(axes, indexing.LazilyIndexedArray(sources))
        person = xr.DataArray(variable, file.drop_dims("channel").coords, name="responses")
    elif len(file.data_vars) == 1:
        (person,) = file.data_vars.values()
    else:
        raise ValueError(f"{path} must hold one array, and holds: {name_some(file.data_vars)}.")
    person.attrs, person.encoding = person.attrs | file.attrs, {}
    return person


def open_study(folder: str | Path, subjects: Sequence | None = None) -> People:
    """Open the people of a study, without reading their data yet.

    Parameters
    ----------
    folder : path
        A folder with one NetCDF file for each person, or a result of notebook 07.
    subjects : list, optional
        Picks people by name, or by the number in their name.

    Returns
    -------
    dict of DataArray
        Each person's responses ([repetition] x stimulus x site x time_ms) or RDMs (site x time_ms x
        pair), by name. Everyone's sites are in the first person's order.
    """
    files = person_files(folder)
    if any(map(holds_stories, files.values())):
        raise ValueError(
            f"{folder} holds responses to stories, and RSA needs words. Notebook 09 takes stories."
        )
    people = {name: open_person(files[name]) for name in pick_subjects(list(files), subjects)}
    require_alike(people)
    sites = study_sites(people).values
    return {
        name: person if np.array_equal(person.site, sites) else person.sel(site=sites)
        for name, person in people.items()
    }


def person_files(folder: str | PathLike) -> dict[str, Path]:
    """Each person's file, in a folder or in its subfolder ``responses``."""
    place = Path(folder, "responses") if Path(folder, "responses").is_dir() else Path(folder)
    files = {file.stem: file for file in visible_files(place) if file.suffix == ".nc"}
    if not files:
        raise ValueError(f"{place} holds no prepared recordings. Notebook 07 makes them.")
    return files


def are_stories(folder: str | PathLike) -> bool:
    """Whether a prepared study holds responses to stories, and not to words.

    Parameters
    ----------
    folder : path
        As for ``open_study``.

    Returns
    -------
    bool
    """
    return any(map(holds_stories, person_files(folder).values()))


def holds_stories(path: Path) -> bool:
    try:
        with h5py.File(path) as file:
            return "story" in file
    except OSError as error:
        raise ValueError(f"{path} is damaged or is not a NetCDF-4 file.") from error


def pick_subjects(names: list[str], subjects: Sequence | None) -> list[str]:
    """The names that ``subjects`` gives in full or by their number, in the order of ``names``."""
    if subjects is None:
        return names
    if not len(subjects):
        raise ValueError("subjects is empty. Leave it out to take everyone.")
    chosen = set()
    for subject in map(str, subjects):
        number = int(subject) if subject.isdecimal() else None
        numbered = [name for name in names if number is not None and _number(name) == number]
        matches = [subject] if subject in names else numbered
        if len(matches) != 1:
            raise ValueError(
                f"subjects names {subject!r}, but the people are: {name_some(names, 40)}."
            )
        chosen.add(matches[0])
    return [name for name in names if name in chosen]


def _number(name: str) -> int | None:
    digits = re.sub(r"\D", "", name)
    return int(digits) if digits else None


def require_alike(people: People) -> None:
    """Name the odd one out, if people differ in their sites (in any order) or their times."""
    for name, person in people.items():
        if len(twice := person.site.values[person.get_index("site").duplicated()]):
            raise ValueError(f"{name} has these sites more than once: {name_some(twice)}.")
    sites = {name: np.sort(person.site.values) for name, person in people.items()}
    if odd := _odd_ones(sites):
        usual = next(own for name, own in sites.items() if name not in odd)
        raise ValueError(
            f"The vertices or sensors of {name_some(odd)} differ from the others'. Not everyone "
            f"has: {name_some(sorted(map(str, set(usual) ^ set(sites[odd[0]]))))}."
        )
    # Adding zero turns -0.0 into 0.0.
    times_ms = {name: person.time_ms.values.round(3) + 0.0 for name, person in people.items()}
    if odd := _odd_ones(times_ms):
        theirs = times_ms[odd[0]]
        usual = next(own for name, own in times_ms.items() if name not in odd)
        raise ValueError(
            f"The times of {name_some(odd)} differ from the others': {len(theirs)} from "
            f"{theirs[0]} to {theirs[-1]}, against {len(usual)} from {usual[0]} to {usual[-1]}."
        )


def _odd_ones(axes: dict[str, np.ndarray]) -> list[str]:
    labels = {name: tuple(axis.tolist()) for name, axis in axes.items()}
    usual = Counter(labels.values()).most_common(1)[0][0]
    return [name for name, own in labels.items() if own != usual]


def study_sites(people: People) -> xr.DataArray:
    """The sites that a study's people share.

    Parameters
    ----------
    people : dict of DataArray
        As from ``open_study``.

    Returns
    -------
    DataArray, site
        Their names, with what is known of their places as coordinates.
    """
    return next(iter(people.values())).site


def recorded_stimuli(people: People) -> list[str]:
    """Every stimulus that anybody heard, sorted."""
    axes = [
        axis
        for person in people.values()
        for name, axis in person.coords.items()
        if name in ("stimulus", "stimulus_a", "stimulus_b")
    ]
    return sorted({str(label) for axis in axes for label in np.unique(axis.values)})


def is_simulated(people: People) -> bool:
    return any(person.attrs.get("simulated") for person in people.values())
