"""The user's copies of the notebooks and presets, and keeping them in step with the package."""

import json
import os
from pathlib import Path

from ..store import beside, fingerprint, read_json, write_json
from . import format1
from .notebooks import packaged_folder

# What each file was when it was copied, by which an edit is told from an upgrade.
_LEDGER = ".brainnb-copies.json"


def _originals(for_students: bool) -> dict[str, bytes]:
    source = packaged_folder()
    files = [*sorted(source.glob("[0-9]*.ipynb")), *sorted(source.glob("presets/*.yml"))]
    contents = {file.relative_to(source).as_posix(): file.read_bytes() for file in files}
    for name, content in contents.items():
        if for_students and name.endswith(".ipynb"):
            notebook = json.loads(content)
            notebook["cells"] = [
                cell
                for cell in notebook["cells"]
                if "solution" not in cell["metadata"].get("tags", [])
            ]
            contents[name] = (json.dumps(notebook, indent=1) + "\n").encode()
    return contents


def _digest(content: bytes) -> str:
    """Running and saving a notebook is no edit, so only the text of its cells counts."""
    try:
        notebook = json.loads(content)
        # What papermill wrote is the account of a run, and no copy.
        cells = [] if "papermill" in notebook["metadata"] else notebook["cells"]
    except (ValueError, KeyError, TypeError):  # a preset, or a damaged notebook
        cells = []
    texts = ["".join(cell["source"]) for cell in cells] or [content.decode(errors="replace")]
    return fingerprint([text.strip().splitlines() for text in texts if text.strip()])


def copy(folder: Path, for_students: bool = False) -> int:
    """Copy the notebooks and presets to where there are none. Return the number of notebooks."""
    originals = _originals(for_students)
    if taken := [folder / name for name in originals if (folder / name).exists()]:
        raise ValueError(f"{taken[0]} exists already, so nothing was copied. Choose a new folder.")
    for name, content in originals.items():
        _write(folder / name, content)
    digests = {name: _digest(content) for name, content in originals.items()}
    write_json({"for_students": for_students, "digests": digests}, folder / _LEDGER)
    return sum(name.endswith(".ipynb") for name in originals)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    new = beside(path, str(os.getpid()))  # the jobs of an array may all be at it
    new.write_bytes(content)
    new.replace(path)


def own_folder() -> Path | None:
    """Where the user's copies are, if there are any."""
    names = [file.name for file in packaged_folder().glob("[0-9]*.ipynb")]
    places = (Path("notebooks"), Path())
    return next((place for place in places if any((place / n).exists() for n in names)), None)


def refresh(folder: Path) -> list[str]:
    """Bring unedited copies up to date, and leave edited ones. Return what to tell the user."""
    if folder.resolve() == packaged_folder():
        return []
    present = {
        name: _digest((folder / name).read_bytes())
        for name in _originals(False)
        if (folder / name).is_file()
    }
    has_ledger = (folder / _LEDGER).exists()
    ledger = read_json(folder / _LEDGER) if has_ledger else _ledger_of_first_release(present)
    digests, notes = dict(ledger["digests"]), []
    for name, content in _originals(ledger["for_students"]).items():
        new, copied = _digest(content), ledger["digests"].get(name)
        if new in (copied, present.get(name)):
            digests[name] = new
        elif present.get(name) == copied and (copied or ledger["digests"]):
            _write(folder / name, content)
            digests[name] = new
            notes.append(f"{folder / name} is now this brainnb's version.")
        elif name in present and copied:
            notes.append(
                f"{folder / name} has your edits, so it stays as it is, but brainnb has a newer "
                "one. Get that with 'brainnb copy NEW_FOLDER', and carry your edits over."
            )
    if digests != ledger["digests"] and ledger["digests"]:
        write_json(ledger | {"digests": digests}, folder / _LEDGER)
    return notes


def _ledger_of_first_release(present: dict[str, str]) -> dict:
    """Release 0.1.0 kept no ledger. Copies of unknown origin get an empty one."""
    notebooks = {name: digest for name, digest in present.items() if name.endswith(".ipynb")}
    for for_students, digests in format1.COPIES.items():
        if notebooks.items() & digests.items():
            return {"for_students": for_students, "digests": digests}
    return {"for_students": False, "digests": {}}
