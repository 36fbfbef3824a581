"""Putting a result in its folder: whole or not at all, and around the user's own files."""

import contextlib
import itertools
import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from ..store import MARKERS, beside, is_intact, read_json, visible_files
from . import format1

_STAGING_PREFIX = ".staging-"
_CACHE_LOG = ".cache.log"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def require_writable(folder: Path, name: str) -> None:
    """Refuse a folder that cannot be made or written to. It is not made."""
    existing = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise ValueError(
            f"{name} is {folder}, and {existing} cannot be written to: {error.strerror}."
        ) from None


def require_replaceable(folder: Path) -> None:
    """Refuse a notebook's folder that holds files but no record: they are somebody else's."""
    recover(folder)
    if folder.is_symlink():
        raise ValueError(f"{folder} is a link. Link the whole results_dir instead.")
    if (folder / "record.json").is_file() or not folder.exists():
        return
    if folder.is_file() or any(file.name not in _LITTER for file in _all_files(folder)):
        raise ValueError(
            f"{folder} holds files that are no result of brainnb, so nothing was run. Move them, "
            "or choose another results_dir."
        )


class Staging:
    """Where a run's files wait: hidden, and on the results' own file system.

    It is locked while the run lives, so that what a killed run left can be told and removed.
    """

    def __init__(self, results_dir: Path) -> None:
        results_dir.mkdir(parents=True, exist_ok=True)
        (results_dir / MARKERS[0]).touch()
        with FileLock(results_dir / ".staging.lock"):
            root = Path(tempfile.mkdtemp(prefix=_STAGING_PREFIX, dir=results_dir))
            lock = FileLock(root / ".lock", thread_local=False)
            lock.acquire()
        root.chmod(results_dir.stat().st_mode)  # others who may read the results may read its log
        weakref.finalize(self, _remove_staging, root, lock, os.getpid())
        self.folder, self.cache_log = root, root / _CACHE_LOG
        self.cache_log.touch()
        sweep(results_dir)


def _remove_staging(root: Path, lock: FileLock, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked worker
        lock.release()
        shutil.rmtree(root, ignore_errors=True)


def sweep(results_dir: Path) -> list[Path]:
    """Remove what killed runs left unpublished. Return the cache logs of those that still run."""
    logs = []
    with FileLock(results_dir / ".staging.lock"):
        for root in results_dir.glob(f"{_STAGING_PREFIX}*"):
            try:
                with FileLock(root / ".lock", timeout=0):
                    pass
            except (Timeout, OSError):
                logs.append(root / _CACHE_LOG)
            else:
                shutil.rmtree(root, ignore_errors=True)
    return logs


def _all_files(folder: Path) -> Iterator[Path]:
    """Hidden files too. A link counts as a file, and is not followed."""
    for entry in sorted(folder.iterdir()):
        yield from _all_files(entry) if entry.is_dir() and not entry.is_symlink() else [entry]


def _place(source: Path, target: Path) -> None:
    """Arrays can be huge, so they get a second name. The kernel may have them open by the first."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.suffix == ".nc":
        with contextlib.suppress(OSError):  # some file systems have no hard links
            return os.link(source, target)
    shutil.copy2(source, target)


def unshare(path: Path) -> None:
    """Make a staged file safe to write into, if a published result shares it."""
    if path.is_file() and path.stat().st_nlink > 1:
        shutil.copy2(path, beside(path, "new"))
        beside(path, "new").replace(path)


def publish(staged: Path, folder: Path) -> list[Path]:
    """Make ``staged`` the result in ``folder``. Return the files that had to be kept aside."""
    new, old = beside(folder, "new"), beside(folder, "old")
    with FileLock(beside(folder, "lock")):
        _settle(folder)
        require_replaceable(folder)
        shutil.rmtree(new, ignore_errors=True)
        for file in visible_files(staged):
            _place(file, new / file.relative_to(staged))
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
        return _settle(folder)


def recover(folder: Path) -> None:
    """Finish or undo what a job that was killed in ``publish`` had begun."""
    if folder.name and beside(folder, "old").exists():
        with FileLock(beside(folder, "lock")):
            _settle(folder)


def _settle(folder: Path) -> list[Path]:
    """Put the earlier result back if no new one came. Else move the user's files out of it."""
    old = beside(folder, "old")
    if not old.exists():
        return []
    if not folder.exists():
        old.rename(folder)
        return []
    record = read_json(old / "record.json") if (old / "record.json").exists() else None
    set_aside = []
    for file in _all_files(old):
        name = file.relative_to(old).as_posix()
        if record and format1.is_old(record) and _is_old_network(record, name):
            # The cache of that release is not read, so nothing else could bring it back.
            set_aside.append(_move(file, folder / "from-0.1.0" / name))
        elif not (record and _is_ours(record, file, name)):
            target = _move(file, folder / name)
            set_aside += [target] if target != folder / name else []
    for place in sorted(old.rglob("*"), reverse=True):
        if place.is_dir() and not _is_our_folder(record, place.relative_to(old).as_posix()):
            with contextlib.suppress(FileExistsError, NotADirectoryError):
                (folder / place.relative_to(old)).mkdir(parents=True)
    # A file that is open may not go at once, as on NFS. Under this name, a later run removes it.
    gone = old.rename(old.with_name(f"{_STAGING_PREFIX}{uuid.uuid4().hex}"))
    shutil.rmtree(gone, ignore_errors=True)
    return set_aside


def _is_old_network(record: dict, name: str) -> bool:
    return name.endswith(".safetensors") and format1.wrote(record, name)


def _is_ours(record: dict, file: Path, name: str) -> bool:
    """A file of ours that the user has edited is the user's."""
    if format1.is_old(record):
        return format1.wrote(record, name)
    return name == "record.json" or (
        name in record["files"] and is_intact(file, record["files"][name])
    )


def _is_our_folder(record: dict | None, name: str) -> bool:
    if record and format1.is_old(record):
        return name.partition("/")[0] in format1.FOLDERS
    return any(file.startswith(f"{name}/") for file in (record or {}).get("files", ()))


def _move(file: Path, target: Path) -> Path:
    """Move a file, under another name if its own is taken."""
    if blocking := [parent for parent in target.parents if parent.is_file()]:
        target = blocking[0].with_name(f"{blocking[0].name}.kept") / target.relative_to(blocking[0])
    labels = (f"kept-{number}" for number in itertools.count(1))
    others = (target.with_name(f"{target.stem}.{label}{target.suffix}") for label in labels)
    free = next(path for path in itertools.chain([target], others) if not os.path.lexists(path))
    free.parent.mkdir(parents=True, exist_ok=True)
    return file.rename(free)
