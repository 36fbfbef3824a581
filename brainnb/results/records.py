"""Reading a finished result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from ..store import read_json
from .publishing import recover

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Result:
    """One notebook's folder. ``result / "name"`` is the path of a file in it.

    Parameters
    ----------
    folder : Path
        Such as ``results/04_rsa_mapping``.
    """

    folder: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", Path(self.folder))

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def __fspath__(self) -> str:
        return str(self.folder)

    def exists(self) -> bool:
        """Whether the folder holds a finished result."""
        recover(self.folder)
        return (self / "record.json").is_file()

    @property
    def record(self) -> dict[str, Any]:
        """What was run, and on what: ``record.json``."""
        if not self.exists():
            raise FileNotFoundError(f"{self.folder} holds no finished result.")
        try:
            record = read_json(self / "record.json")
        except ValueError:
            record = None
        if not isinstance(record, dict) or not {"format_version", "notebook"} <= set(record):
            raise ValueError(
                f"{self / 'record.json'} is damaged, or is not brainnb's. Move its folder away."
            )
        if record["format_version"] > FORMAT_VERSION:
            raise ValueError(f"{self.folder} was written by a later brainnb. Upgrade to open it.")
        return record

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of each of the notebook's parameters."""
        return self.record["parameters"]

    @property
    def summary(self) -> dict[str, Any]:
        """The headline numbers: ``summary.json``."""
        return read_json(self / "summary.json")

    def array(self, name: str) -> xr.DataArray:
        """The array in ``name.nc``."""
        return xr.load_dataarray(self / f"{name}.nc", engine="h5netcdf")

    def dataset(self, name: str) -> xr.Dataset:
        """The arrays in ``name.nc``."""
        return xr.load_dataset(self / f"{name}.nc", engine="h5netcdf")

    def json(self, name: str) -> Any:
        """The value in ``name.json``."""
        return read_json(self / f"{name}.json")

    def link(self, name: str) -> Path:
        """A folder outside this result that it refers to."""
        return (self.folder.parent / self.record["links"][name]).resolve()


def finished(results_dir: str | Path) -> list[Result]:
    """The results in a folder. Anything there without a readable record is passed over."""
    found = []
    for file in sorted(Path(results_dir).glob("[!.]*/record.json")):
        try:
            _ = Result(file.parent).record
        except (OSError, ValueError):
            continue
        found.append(Result(file.parent))
    return found


def holding(path: Path) -> Result | None:
    """The result that a file or folder is, or is part of."""
    for folder in (path, *path.parents[:2]):
        if (folder / "record.json").is_file() and (folder / "summary.json").is_file():
            return next((one for one in finished(folder.parent) if one.folder == folder), None)
    return None
