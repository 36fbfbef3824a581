"""Fingerprints of values and files, and the cache of long work."""

import contextlib
import functools
import hashlib
import inspect
import json
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from filelock import FileLock
from scipy import sparse

from . import sources

# Marks a results folder. Release 0.1.0 left only the lock of its index there.
MARKERS = (".brainnb", ".index.lock")
ENTRY_PATTERN = re.compile(r"[\w-]+-[0-9a-f]{16}")
_MANIFEST = ".manifest.json"

# For each file's name: its size, the time it was modified, and the hash of its content.
Manifest = dict[str, list]


@functools.cache
def _digest(path: Path, size: int, modified_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _describe(path: Path) -> list:
    status = path.stat()
    stamp = status.st_size, status.st_mtime_ns
    return [*stamp, _digest(path.resolve(), *stamp)]


def manifest_of(folder: Path, files: Iterable[Path]) -> Manifest:
    """What these files of a folder are now, for ``is_intact``."""
    return {file.relative_to(folder).as_posix(): _describe(file) for file in files}


def is_intact(path: Path, description: list) -> bool:
    """Whether a file is as its manifest says. It is read only if its time has changed."""
    size, modified_ns, digest = description
    if not path.is_file() or path.stat().st_size != size:
        return False
    return path.stat().st_mtime_ns == modified_ns or _describe(path)[2] == digest


def _is_output(path: Path) -> bool:
    """Whether this is one of the things that brainnb keeps in a results folder."""
    if path.name in ("cache", "executed", "index.html", "brainnb-index.html"):
        return any((path.parent / marker).exists() for marker in MARKERS)
    return path.is_dir() and (path / "record.json").exists() and (path / "summary.json").exists()


def visible_files(folder: Path) -> list[Path]:
    """Every file under a folder, through links.

    Hidden ones, such as macOS's ``._`` files, are left out. So are brainnb's own results and
    cache, which would otherwise come back as input if they lie inside a corpus.
    """
    files = []
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith(".") and not _is_output(entry):
            files += visible_files(entry) if entry.is_dir() else [entry]
    return files


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        if value.is_dir():
            return {file.relative_to(value).as_posix(): file for file in visible_files(value)}
        return _describe(value)[2]
    if isinstance(value, xr.Variable):
        return [value.dims, value.values, value.attrs]
    if isinstance(value, xr.DataArray):
        return [value.variable, dict(value.coords.variables)]
    if isinstance(value, xr.Dataset):
        return [dict(value.variables), value.attrs]
    if isinstance(value, pd.DataFrame | pd.Series):
        table = pd.DataFrame(value)
        columns = [[name, column.to_numpy()] for name, column in table.items()]
        return [list(table.index.names), table.index.to_numpy(), columns]
    if sparse.issparse(value):
        return [value.shape, *sparse.find(value)]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        digest = hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
        return [value.shape, value.dtype.str, digest]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if inspect.isfunction(value) or inspect.ismethod(value):
        return [value.__qualname__, sources.of_function(value)]
    if isinstance(value, set | frozenset):
        return sorted(value)
    return list(value) if isinstance(value, range | bytes) else vars(value)


def fingerprint(*values: Any) -> str:
    """A short hash of plain values, arrays, tables and dataclasses.

    A path counts by its content, and a function by its code.
    """
    # Saved networks and records hold hashes of files, so this 1 must stay.
    text = json.dumps([1, values], default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def beside(path: Path, suffix: str) -> Path:
    """A hidden neighbour of a file or folder, such as its lock."""
    return path.with_name(f".{path.name}.{suffix}")


def _is_whole(entry: Path) -> bool:
    try:
        manifest = read_json(entry / _MANIFEST)
    except (OSError, ValueError):
        return False
    return all(is_intact(entry / name, description) for name, description in manifest.items())


class Cache:
    """Long work, kept in folders that are named by what went into it and by the code that did it.

    An entry that is damaged is built again.

    Parameters
    ----------
    folder : str or Path, optional
        Where entries are written. Without it, the cache lasts as long as this object.
    *others : str or Path
        Further folders, which are only read.
    log : Path, optional
        A file to which the name of each entry is added as it is used, by any process.
    """

    def __init__(
        self, folder: str | Path | None = None, *others: str | Path, log: Path | None = None
    ) -> None:
        if folder is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="brainnb-")
            folder = self._temporary.name
        self.folders = [Path(place).resolve() for place in (folder, *others)]
        self._log = log

    def find(self, name: str, key: Any, code: Callable) -> Path | None:
        """The entry's folder if it is whole. ``code`` is the function that would build it."""
        return self._find(self._entry_name(name, key, code))

    def get(self, name: str, key: Any, build: Callable[[Path], object]) -> Path:
        """Return an entry's folder, first calling ``build(folder)`` if it is missing.

        A killed ``build`` finds its files again on the next call, and so can resume.
        """
        return self._get(self._entry_name(name, key, build), build)

    def array(self, name: str, key: Any, compute: Callable[[], xr.DataArray]) -> xr.DataArray:
        """Return ``compute()``, which runs only once for a key."""
        entry = self._get(
            self._entry_name(name, key, compute),
            lambda folder: write_netcdf(compute(), folder / "array.nc"),
        )
        return xr.load_dataarray(entry / "array.nc", engine="h5netcdf")

    def json(self, name: str, key: Any, compute: Callable[[], Any]) -> Any:
        """Return ``compute()``, a plain value, which runs only once for a key."""
        entry = self._get(
            self._entry_name(name, key, compute),
            lambda folder: write_json(compute(), folder / "value.json"),
        )
        return read_json(entry / "value.json")

    @contextlib.contextmanager
    def scratch(self) -> Iterator["Cache"]:
        """A cache that reads this one, and whose own entries last only for a ``with`` block."""
        entry = self.folders[0] / f"scratch-{secrets.token_hex(8)}"
        entry.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(beside(entry, "lock")):  # or ``brainnb clean`` would take it for litter
                yield Cache(entry, *self.folders)
        finally:
            shutil.rmtree(entry, ignore_errors=True)
            beside(entry, "lock").unlink(missing_ok=True)

    def _entry_name(self, name: str, key: Any, code: Callable) -> str:
        """An entry's name, which the log is told of."""
        entry_name = f"{name}-{fingerprint(key, sources.of_function(code))}"
        if self._log:
            # The run that owned the log may be over.
            with contextlib.suppress(FileNotFoundError), self._log.open("a") as log:
                log.write(f"{entry_name}\n")
        return entry_name

    def _find(self, entry_name: str) -> Path | None:
        entries = (place / entry_name for place in self.folders)
        return next(filter(_is_whole, entries), None)

    def _get(self, entry_name: str, build: Callable[[Path], object]) -> Path:
        if found := self._find(entry_name):
            return found
        entry = self.folders[0] / entry_name
        partial = beside(entry, "partial")
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(beside(entry, "lock")):
            if not _is_whole(entry):
                partial.mkdir(exist_ok=True)
                build(partial)
                write_json(manifest_of(partial, visible_files(partial)), partial / _MANIFEST)
                shutil.rmtree(entry, ignore_errors=True)
                partial.rename(entry)
        return entry


def write_netcdf(data: xr.DataArray | xr.Dataset | xr.DataTree, path: Path) -> None:
    """Write a new file in the place of any old one, which its readers and links keep as it was."""
    new = beside(Path(path), "new")
    try:
        data.to_netcdf(new, engine="h5netcdf")
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)


def write_json(value: Any, path: Path) -> None:
    """Write strict JSON: NumPy values become plain ones, and NaN becomes null."""
    text = json.dumps(as_json(value), indent=1, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def as_json(value: Any) -> Any:
    """A value as it would come back from ``write_json``."""

    def plain(item: Any) -> Any:
        return str(item) if isinstance(item, Path) else np.asarray(item).tolist()

    return json.loads(json.dumps(value, default=plain), parse_constant=lambda _: None)


def read_json(path: Path) -> Any:
    """Read a JSON file, and name it if it is damaged."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
