"""Fingerprints, folders that appear whole or not at all, and the cache of long work."""

import functools
import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from filelock import FileLock
from scipy import sparse

FORMAT_VERSION = 1


@functools.cache
def _file_digest(path: Path, size: int, modified_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def visible_files(folder: Path) -> list[Path]:
    """Every file under a folder, through links, except hidden ones such as macOS's ``._`` files."""
    files = []
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith("."):
            files += visible_files(entry) if entry.is_dir() else [entry]
    return files


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        if value.is_dir():
            return {file.relative_to(value).as_posix(): file for file in visible_files(value)}
        status = value.stat()
        return _file_digest(value.resolve(), status.st_size, status.st_mtime_ns)
    if isinstance(value, xr.DataArray):
        return [value.values, {str(name): axis.values for name, axis in value.coords.items()}]
    if isinstance(value, pd.DataFrame):
        return {name: column.to_numpy() for name, column in value.items()}
    if sparse.issparse(value):
        return [value.shape, *value.nonzero()]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return [value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, range) else vars(value)


def fingerprint(*values: Any) -> str:
    """A short hash of plain values, arrays and dataclasses. A path counts by its content."""
    text = json.dumps([FORMAT_VERSION, values], default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _beside(folder: Path, suffix: str) -> Path:
    return folder.with_name(f".{folder.name}.{suffix}")


def publish(staged: Path, folder: Path) -> None:
    """Replace ``folder`` with a copy of ``staged``, so that a reader never finds a mixture."""
    new, old = _beside(folder, "new"), _beside(folder, "old")
    folder.parent.mkdir(parents=True, exist_ok=True)
    recover(folder)
    with FileLock(_beside(folder, "lock")):
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        new.mkdir()
        for file in visible_files(staged):
            copy = new / file.relative_to(staged)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
        shutil.rmtree(old, ignore_errors=True)


def recover(folder: Path) -> None:
    """Put the earlier result back if a job was killed between ``publish``'s two renames."""
    old = _beside(folder, "old")
    if old.exists():
        with FileLock(_beside(folder, "lock")):
            if old.exists() and not folder.exists():
                old.rename(folder)


class Cache:
    """Long work, kept in folders named by what went into it.

    ``folder`` is written to, and ``others`` are only read. Without a folder, the cache lasts as
    long as this object.
    """

    def __init__(self, folder: str | Path | None = None, *others: str | Path) -> None:
        if folder is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="brainnb-")
            folder = self._temporary.name
        self.folders = [Path(place).resolve() for place in (folder, *others)]

    def find(self, name: str, key: Any) -> Path | None:
        """The finished entry, if there is one."""
        entry = f"{name}-{fingerprint(key)}"
        return next((place / entry for place in self.folders if (place / entry).exists()), None)

    def get(self, name: str, key: Any, build: Callable[[Path], object]) -> Path:
        """Return an entry's folder, first calling ``build(folder)`` if it is missing.

        A killed ``build`` finds its files again on the next call, and so can resume.
        """
        if found := self.find(name, key):
            return found
        entry = self.folders[0] / f"{name}-{fingerprint(key)}"
        partial = _beside(entry, "partial")
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_beside(entry, "lock")):
            if not entry.exists():
                partial.mkdir(exist_ok=True)
                build(partial)
                partial.rename(entry)
        return entry

    def array(self, name: str, key: Any, compute: Callable[[], xr.DataArray]) -> xr.DataArray:
        """Return ``compute()``, which runs only once for a key."""
        entry = self.get(name, key, lambda folder: write_netcdf(compute(), folder / "array.nc"))
        return xr.load_dataarray(entry / "array.nc", engine="h5netcdf")

    def json(self, name: str, key: Any, compute: Callable[[], Any]) -> Any:
        """Return ``compute()``, a plain value, which runs only once for a key."""
        entry = self.get(name, key, lambda folder: write_json(compute(), folder / "value.json"))
        return read_json(entry / "value.json")


def write_netcdf(data: xr.DataArray | xr.Dataset | xr.DataTree, path: Path) -> None:
    data.to_netcdf(path, engine="h5netcdf")


def write_json(value: Any, path: Path) -> None:
    """Write strict JSON: NumPy values become plain ones, and NaN becomes null."""
    text = json.dumps(value, default=lambda item: np.asarray(item).tolist())
    strict = json.loads(text, parse_constant=lambda _: None)
    path.write_text(json.dumps(strict, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
