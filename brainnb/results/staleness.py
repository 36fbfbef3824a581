"""Whether a result still follows from its inputs, the results before it and the code."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from .. import user_code
from ..store import as_json, fingerprint, is_intact, visible_files
from . import format1, notebooks
from .declaration import Declaration
from .records import Result, holding

# Losing or editing one of these makes nothing that was computed untrue.
_FOR_READERS = (".png", ".pdf", ".svg", ".html")
# These must be as they were written, unlike tables and TextGrids, which people open and save.
_FOR_PROGRAMS = (".nc", ".safetensors", ".json", ".npz")


class Stale(NamedTuple):
    reason: str
    to_run: list[Result]  # in order, ending with the result itself


def identity(files: Mapping[str, list]) -> str:
    """What later results depend on: the content of the files, figures and report aside."""
    return fingerprint({name: one[2] for name, one in files.items() if _is_data(name)})


def _is_data(name: str) -> bool:
    return not name.endswith(_FOR_READERS)


def _files(source: Mapping[str, Any]) -> list[dict[str, Path]]:
    """For each path of an input, the files that count, by their names inside it."""
    found = []
    for path in map(Path, source["paths"]):
        if path.suffix == ".py" and path.is_file():
            found += [{".": file} for file in user_code.files_of(path)]
            continue
        if not path.is_dir():
            files = [path]
        elif source["only"]:
            files = sorted(file for pattern in source["only"] for file in path.glob(pattern))
        elif (result := Result(path)).exists() and not format1.is_old(result.record):
            files = [path / name for name in result.record["files"] if _is_data(name)]
        else:
            files = visible_files(path)
        found.append({file.relative_to(path).as_posix(): file for file in files if file.is_file()})
    return found


def _stamp(files: list[dict[str, Path]]) -> str:
    statuses = [{name: file.stat() for name, file in one.items()} for one in files]
    return fingerprint(
        [{n: (s.st_size, s.st_mtime_ns) for n, s in one.items()} for one in statuses]
    )


def describe_inputs(declaration: Declaration) -> dict[str, dict[str, Any]]:
    """The record's account of the files that the parameters name."""
    described = {}
    for name, source in declaration.inputs.items():
        files = _files(source)
        described[name] = source | {"stamp": _stamp(files), "content": fingerprint(files)}
    return described


def _has_content(source: Mapping[str, Any], recorded: Mapping[str, Any]) -> bool:
    """Files are read only if their sizes or times have changed."""
    files = _files(source)
    return _stamp(files) == recorded["stamp"] or fingerprint(files) == recorded["content"]


def differences(result: Result, declaration: Declaration, names: Iterable[str]) -> list[str]:
    """How the values of these parameters differ from those that a result was made with."""
    record, found = result.record, []
    for name in names:
        if name not in declaration.values or name in declaration.placements:
            continue
        before, now = record["parameters"].get(name), as_json(declaration.values[name])
        meaning = declaration.meanings_of_none.get(name)
        source, recorded = declaration.inputs.get(name), record["inputs"].get(name)
        if source and isinstance(recorded, dict) and before != now:
            is_alike = _without_paths(before, recorded) == _without_paths(now, source)
            if is_alike and _has_content(source, recorded):
                continue  # the same files have moved
        is_alias = [before, now] in ([None, meaning], [meaning, None])
        if before != now and not is_alias:
            found.append(f"{name} was {before!r} and is now {now!r}")
    return found


def _without_paths(value: Any, source: Mapping[str, Any]) -> list[str]:
    items = list(map(str, value if isinstance(value, list) else [value]))
    for path in source["paths"]:
        items = [item.removeprefix(path) for item in items]
    return items


def staleness(result: Result) -> Stale | None:
    """Why a result no longer follows from what it was made of, or None if it does.

    Inputs that cannot be found, as on a colleague's computer, do not count as changed.
    """
    try:
        return _staleness(result, result.record)
    except (OSError, ValueError) as error:
        return Stale(f"it cannot be checked ({error})", [result])


def _staleness(result: Result, record: dict[str, Any]) -> Stale | None:
    reason = _own_reason(result, record)
    first: list[Result] = []
    for earlier, recorded_identity in _earlier(result, record):
        name = earlier.folder.name
        if not earlier.exists():
            reason = reason or f"{name} is no longer there"
        elif stale := _staleness(earlier, earlier.record):
            first += [one for one in stale.to_run if one not in first]
            reason = reason or f"{name} is stale, since {stale.reason}"
        elif recorded_identity not in (None, earlier.record["identity"]):
            reason = reason or f"{name} has changed"
    return Stale(reason, [*first, result]) if reason else None


def _earlier(result: Result, record: dict[str, Any]) -> list[tuple[Result, str | None]]:
    """The results that it needed, with their identities then; and those named as input folders."""
    place = result.folder.parent
    if format1.is_old(record):
        shared = record["parameters"].get("inputs_dir")
        found = []
        for name, identity_then in record["upstream"].items():
            # Its inputs_dir counts from a folder that was not recorded.
            bases = [Path(), *place.resolve().parents] if shared else []
            options = [base / os.path.expanduser(shared) / name for base in bases] + [place / name]
            found.append((Result(next(filter(Path.exists, options), options[0])), identity_then))
        paths = [path for path, _ in format1.inputs(record).values()]
    else:
        found = [(Result(place / name), one) for name, one in record["upstream"].items()]
        paths = [Path(path) for source in record["inputs"].values() for path in source["paths"]]
    named = [holding(path) for path in paths if path.is_dir()]
    own = result.folder.resolve()
    return found + [(one, None) for one in named if one and one.folder.resolve() != own]


def _own_reason(result: Result, record: dict[str, Any]) -> str | None:
    if lost := [name for name in record["links"] if not result.link(name).exists()]:
        return f"the folder of its {lost[0]} is no longer there"
    if format1.is_old(record):
        for name, (path, function) in format1.inputs(record).items():
            if path.exists() and fingerprint(path, function) != record["inputs"][name]:
                return f"the files of {name} have changed"
        return format1.fault(record)
    for name, recorded in record["inputs"].items():
        if all(map(os.path.exists, recorded["paths"])) and not _has_content(recorded, recorded):
            return f"the files of {name} have changed"
    for name, description in record["files"].items():
        if name.endswith(_FOR_PROGRAMS) and not is_intact(result / name, description):
            return f"its file {name} is missing or altered"
    notebook = _notebook_of(record)
    if notebook and notebook.code["computing"] != record["code"]["computing"]:
        return "the code that computed it has changed"
    return None


def _notebook_of(record: dict[str, Any]) -> notebooks.Notebook | None:
    """The notebook that would make a result again, if it can be found."""
    own = record.get("notebook_file")
    try:
        return notebooks.find(own if own and os.path.exists(own) else record["notebook"])
    except ValueError:
        return None


def why_run(result: Result, declaration: Declaration) -> str | None:
    """Why a notebook that the user named has to run, or None if its result is up to date."""
    if not result.exists():
        return "there is no result yet"
    record = result.record
    if format1.is_old(record):
        return f"it was made by brainnb {record['brainnb_version']}"
    if changed := differences(result, declaration, declaration.values):
        return changed[0]
    for name, source in declaration.inputs.items():
        if name not in record["inputs"] or not _has_content(source, record["inputs"][name]):
            return f"the files of {name} have changed"
    if stale := staleness(result):
        return stale.reason
    if declaration.notebook.code["computing"] != record["code"]["computing"]:
        return "the code that computed it has changed"
    if declaration.notebook.code["all"] != record["code"]["all"]:
        return "the code of its figures has changed"
    missing = [
        name for name in (*record["files"], *declaration.outputs) if not (result / name).exists()
    ]
    return f"{missing[0]} is missing" if missing else None


def unusual_values(result: Result) -> dict[str, Any]:
    """The parameters of a result that are not its notebook's defaults."""
    record = result.record
    notebook = _notebook_of(record)
    usual = notebook.defaults if notebook else {}
    return {
        name: value
        for name, value in record["parameters"].items()
        if name not in ("results_dir", "inputs_dir")
        and (not notebook or name in usual)
        and value != as_json(usual.get(name))
    }


def command(result: Result, changes: Mapping[str, Any] | None = None) -> str:
    """The command that makes a result again, with its own parameters and these changes."""
    record = result.record
    values = unusual_values(result) | {"inputs_dir": record["parameters"].get("inputs_dir")}
    values |= {"results_dir": shortest(result.folder.parent)} | dict(changes or {})
    words = ["brainnb", "run", _short_name(record)]
    for name, value in values.items():
        if (name, value) not in (("results_dir", "results"), ("inputs_dir", None)):
            is_list = isinstance(value, list)
            text = yaml.safe_dump(value, default_flow_style=True, width=10**6) if is_list else value
            words += ["-p", name, str(text).strip()]
    return shlex.join(words)


def _short_name(record: dict[str, Any]) -> str:
    own = record.get("notebook_file")
    number = record["notebook"].partition("_")[0]
    if own and os.path.exists(own):
        return shortest(Path(own))
    return number if number.isdigit() else record["notebook"]


def shortest(path: Path) -> str:
    """A path from the working folder if it lies inside that, and otherwise in full."""
    full = path.resolve()
    return str(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full)


def remedy(stale: Stale) -> str:
    """The commands that bring a stale result up to date, one on each line."""
    return "\n".join(map(command, stale.to_run))
