"""Bringing notebooks' results up to date, and finding or making the results that they need."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock
from tqdm import tqdm

from ..store import beside
from . import format1, notebooks, publishing
from .declaration import Declaration, Need, read_declaration
from .kernels import side_by_side, through_papermill
from .parameters import DIRECTORIES, typed_values
from .records import Result, holding
from .reports import write_executed_page
from .staleness import command, differences, remedy, shortest, staleness, unusual_values, why_run


def result_of(declaration: Declaration) -> Result:
    return Result(declaration.results_dir / declaration.folder_name)


def run_notebooks(names: Iterable[str], given: Mapping[str, Any]) -> list[Result]:
    """Bring the named notebooks' results up to date with these values, and defaults for the rest.

    Whatever can be refused is refused before the first of them starts.
    """
    named = {notebook.path: notebook for notebook in map(notebooks.find, names)}
    typed_values(given, notebooks.known_parameters(*named.values()))
    wanted: dict[Path, Declaration] = {}
    needs: dict[Path, list[Path]] = {}
    for notebook in sorted(named.values(), key=lambda one: one.name):
        declaration = read_declaration(notebook, given)
        wanted[result_of(declaration).folder] = declaration
        needs[result_of(declaration).folder] = list(_in_order(declaration, given))
    order = [one for one in dict.fromkeys(sum(needs.values(), [])) if one in wanted]
    declarations = [wanted[folder] for folder in order]
    for declaration in declarations:
        if why_run(result_of(declaration), declaration):
            require_room(declaration)
    earlier = {
        folder: [one for one in order[:n] if one in needs[folder] or _reads(wanted[folder], one)]
        for n, folder in enumerate(order)
    }
    executed: dict[Path, Path] = {}

    def prepare(folder: Path) -> Callable[[], object]:
        declaration, result = wanted[folder], Result(folder)
        needed = meet_needs(declaration, given)
        if reason := why_run(result, declaration) or _other_upstream(result, needed):
            return lambda: executed.update({folder: _execute(declaration, given, reason)})
        return lambda: _say(f"{folder.name} is up to date.")

    with contextlib.closing(side_by_side(prepare, earlier)) as finished:
        for folder in finished:
            if folder in executed:
                write_executed_page(executed[folder])
    return list(map(Result, order))


def _reads(declaration: Declaration, folder: Path) -> bool:
    """Whether a parameter names this result, or a part of it."""
    paths = [path for source in declaration.inputs.values() for path in source["paths"]]
    return any(Path(path).resolve().is_relative_to(folder) for path in paths)


def _in_order(
    declaration: Declaration, given: Mapping[str, Any], waiting: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """The folders of all that a notebook needs, and then its own. Their values are checked."""
    result = result_of(declaration)
    if result.folder in waiting:
        raise ValueError(
            f"{declaration.notebook.name} needs itself, through the notebooks it needs."
        )
    for need in declaration.needed.values():
        yield from _in_order(*_asked(declaration, need, given), (*waiting, result.folder))
    yield result.folder


def _other_upstream(result: Result, needed: Mapping[str, Result]) -> str | None:
    identities = {one.record["identity"] for one in needed.values()}
    is_same = identities == set(result.record["upstream"].values())
    return None if is_same else "it was made from other results"


def require_room(declaration: Declaration) -> None:
    """Refuse a run that could not put its files where they belong."""
    result = result_of(declaration)
    publishing.require_writable(declaration.results_dir, "results_dir")
    publishing.require_replaceable(result.folder)
    if result.exists():
        _ = result.record  # without a readable one, our files cannot be told from the user's
    for name in declaration.new_paths:
        if value := declaration.values.get(name):
            if Path(value).expanduser().exists():
                raise ValueError(f"{name} is {value!r}, which exists already. Choose a new name.")
            publishing.require_writable(Path(value).expanduser().resolve(), name)


def _asked(
    declaration: Declaration, need: Need, given: Mapping[str, Any]
) -> tuple[Declaration, dict[str, Any]]:
    """A needed notebook's declaration, and the values that are passed on to it."""
    chosen = declaration.notebook.chosen(declaration.values)
    passed = {key: value for key, value in chosen.items() if value is not None} | dict(given)
    passed = {key: value for key, value in passed.items() if key not in need.without}
    passed |= {**need.values, "results_dir": str(declaration.inputs_dir), "inputs_dir": None}
    notebook = notebooks.find(need.notebook, declaration.notebook.path.parent)
    return read_declaration(notebook, passed), passed


def meet_needs(declaration: Declaration, given: Mapping[str, Any]) -> dict[str, Result]:
    """The results that a notebook needs. Missing ones are made; none is ever replaced."""
    _check_named_results(declaration)
    asked = {name: _asked(declaration, need, given) for name, need in declaration.needed.items()}
    found = {name: result_of(other) for name, (other, _) in asked.items()}
    # Those that are there come first, so that no work is done before a refusal.
    for name in sorted(found, key=lambda name: not found[name].exists()):
        other, passed = asked[name]
        if not found[name].exists():
            require_room(other)
            other.results_dir.mkdir(parents=True, exist_ok=True)
            with FileLock(beside(found[name].folder, "building")):
                if not found[name].exists():
                    meet_needs(other, passed)
                    reason = f"{declaration.notebook.name} needs it"
                    write_executed_page(_execute(other, passed, reason))
        _refuse_stale(found[name])
        if not format1.is_worth_reusing(found[name].record, found[name].folder):
            raise ValueError(
                f"{shortest(found[name].folder)} was computed by brainnb 0.1.0, and does not fit "
                f"today's code. Run this first:\n{command(found[name])}"
            )
        changed = differences(found[name], other, passed)
        if changed and declaration.needed[name].strict:
            values = {key: other.values[key] for key in passed.keys() & other.values.keys()}
            values = {key: values[key] for key in sorted(values) if key not in DIRECTORIES}
            raise ValueError(
                f"{shortest(found[name].folder)} does not fit: {'; '.join(changed)}. Choose "
                f"another results_dir, or replace it with:\n{command(found[name], values)}"
            )
    return found


def _refuse_stale(result: Result) -> None:
    if stale := staleness(result):
        raise ValueError(
            f"{shortest(result.folder)} is stale: {stale.reason}. Run this first:\n{remedy(stale)}"
        )


def _named_results(declaration: Declaration) -> list[tuple[Path, Result]]:
    paths = [Path(path) for source in declaration.inputs.values() for path in source["paths"]]
    return [(path, result) for path in paths if (result := holding(path))]


def _check_named_results(declaration: Declaration) -> None:
    for path, result in _named_results(declaration):
        if path.is_dir():
            _refuse_stale(result)


def notes_on(declaration: Declaration, needed: Mapping[str, Result], given: Mapping) -> list[str]:
    """What a run should say about the earlier results that it uses."""
    notes = []
    for name, result in needed.items():
        values = ", ".join(f"{key} {value}" for key, value in unusual_values(result).items())
        note = f"Using {shortest(result.folder)}, made with {values or 'the defaults'}."
        other, passed = _asked(declaration, declaration.needed[name], given)
        if changed := differences(result, other, passed):
            note += f" It stays as it is, although {'; '.join(changed)}."
        if format1.is_old(result.record):
            note += f" It is from brainnb 0.1.0. To make it with today's code: {command(result)}"
        notes.append(note)
    for path, result in _named_results(declaration):
        if stale := staleness(result):
            notes.append(f"Using {shortest(path)}, although its result is stale: {stale.reason}.")
    return list(dict.fromkeys(notes))


def _execute(declaration: Declaration, given: Mapping[str, Any], reason: str) -> Path:
    """Run a notebook, and return its executed copy."""
    import papermill

    notebook, result = declaration.notebook, result_of(declaration)
    require_room(declaration)
    notes = notes_on(declaration, meet_needs(declaration, given), given)
    _say("\n  ".join([f"Running {result.folder.name}: {reason}.", *notes]))
    # Other notebooks' values go in too, for the results that this one needs.
    values = {name: declaration.values.get(name, value) for name, value in given.items()}
    folder = declaration.results_dir / "executed"
    executed, failed = (folder / f"{result.folder.name}{end}.ipynb" for end in ("", ".failed"))
    staging = publishing.Staging(declaration.results_dir)
    running = staging.folder / executed.name
    folder.mkdir(exist_ok=True)
    written_before = _written_ns(result)
    try:
        through_papermill(notebook, running, values)
    except papermill.PapermillExecutionError as error:
        running.replace(failed)
        raise RuntimeError(
            f"{notebook.name} stopped with {error.ename}: {error.evalue}\n"
            f"The notebook up to there is {shortest(failed)}"
        ) from None
    finally:
        publishing.sweep(declaration.results_dir)  # a kernel that was stopped cannot tidy up
    running.replace(executed)
    failed.unlink(missing_ok=True)
    if _written_ns(result) == written_before:
        raise RuntimeError(f"{notebook.name} ran to its end, but run.finish left no new result.")
    return executed


def _say(text: str) -> None:
    tqdm.write(text)  # above the bars of other notebooks
    sys.stdout.flush()


def _written_ns(result: Result) -> int | None:
    return (result / "record.json").stat().st_mtime_ns if result.exists() else None
