"""Removing the cache entries that no result uses."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ..store import ENTRY_PATTERN, MARKERS, beside
from . import publishing
from .records import Result


class Cleaned(NamedTuple):
    bytes_before: int
    bytes_removed: int
    n_removed: int


def _used(results_dir: Path) -> set[str]:
    """The entries of its results, and of the runs that are going on in it."""
    names = set()
    for file in results_dir.glob("[!.]*/record.json"):
        if (file.parent / "summary.json").exists():
            # A record that cannot be read is an error: what it uses might be removed.
            result = Result(file.parent)
            names |= set(result.record.get("cache", ()))
            names |= {part for link in result.record["links"] for part in result.link(link).parts}
    for log in publishing.sweep(results_dir):
        names |= set(log.read_text().split()) if log.exists() else set()
    return names


def _size(folder: Path) -> int:
    return sum(file.lstat().st_size for file in folder.rglob("*") if file.is_file())


def clean(results_dirs: Sequence[Path], dry_run: bool = False) -> dict[Path, Cleaned]:
    """Clean each folder's cache, keeping what a result in any of the folders uses."""
    for folder in results_dirs:
        if not any((folder / marker).exists() for marker in MARKERS):
            raise ValueError(f"{folder} is not a results folder of brainnb.")
    used = set().union(*map(_used, results_dirs))
    return {folder / "cache": _clean(folder / "cache", used, dry_run) for folder in results_dirs}


def _clean(cache: Path, used: set[str], dry_run: bool) -> Cleaned:
    before, sizes = _size(cache), []
    for folder in sorted(cache.glob("*")):
        name = folder.name.removeprefix(".").removesuffix(".partial")
        if not folder.is_dir() or not ENTRY_PATTERN.fullmatch(name) or name in used:
            continue
        lock = beside(cache / name, "lock")
        try:
            with FileLock(lock, timeout=0):
                sizes.append(_size(folder))
                if not dry_run:
                    shutil.rmtree(folder)
        except Timeout:
            continue  # a program is building it now
        if not dry_run:
            lock.unlink(missing_ok=True)
    return Cleaned(before, sum(sizes), len(sizes))
