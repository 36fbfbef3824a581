"""The ``brainnb`` command."""

import argparse
import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from .results import batch, parameters, read_json, records, reports
from .results.run import HOME_VARIABLE
from .text import read_text, write_table


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "brainnb", description="Speech networks and brains, in notebooks."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run notebooks, and what they need first")
    run.add_argument("notebooks", nargs="*", metavar="NUMBER", help="default: 01 to 05")
    run.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="a parameter"
    )
    run.add_argument(
        "-f",
        action="append",
        default=[],
        metavar="PRESET.yml",
        help="a file of parameters, or quick, librispeech or paper",
    )
    commands.add_parser(
        "lab", help="open JupyterLab on ./notebooks; other options go to JupyterLab"
    )
    copy = commands.add_parser("copy", help="copy the notebooks and presets, to edit")
    copy.add_argument("folder", type=Path)
    copy.add_argument("--student", action="store_true", help="leave the solutions out")
    table = commands.add_parser("table", help="one table of the results in several folders")
    table.add_argument("folders", nargs="+", metavar="RESULTS_DIR")
    table.add_argument("--csv", type=Path, metavar="FILE", help="also save it")
    options, others = parser.parse_known_args(arguments)
    if others and options.command != "lab":
        parser.error(f"unrecognised arguments: {' '.join(others)}")
    try:
        if options.command == "run":
            _run(options.notebooks, options.f, dict(options.p))
        elif options.command == "copy":
            _copy(options.folder, options.student)
        elif options.command == "table":
            _table(options.folders, options.csv)
        else:
            return _lab(others)
    except (ValueError, RuntimeError, OSError) as error:
        print(f"brainnb: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("brainnb: stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    return 0


def _read_preset(name: str) -> dict[str, Any]:
    path = Path(name)
    if not path.is_file() and path.parent in (Path(), Path("notebooks/presets")):
        path = parameters.packaged_notebooks() / "presets" / f"{path.stem}.yml"
    if not path.is_file():
        raise ValueError(f"There is no parameter file {name}.")
    try:
        values = yaml.safe_load(read_text(path)) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{name} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise ValueError(f"{name} must hold one 'name: value' on each line.")
    return values


def _run(names: list[str], presets: list[str], values: dict[str, Any]) -> None:
    notebooks = {parameters.full_name(name) for name in names} or set(parameters.NOTEBOOKS[:5])
    given = {name: value for preset in presets for name, value in _read_preset(preset).items()}
    given = parameters.check(given | values)
    for notebook in notebooks:
        records.prerequisites(notebook, given)  # refuses a bad combination before anything runs
    logging.getLogger("papermill").setLevel(logging.ERROR)
    # Recordings are prepared before the notebooks that read them.
    order = sorted(notebooks, key=lambda notebook: (notebook != records.RECORDINGS, notebook))
    results = [batch.run_notebook(notebook, given) for notebook in order]
    for notebook, result in zip(order, results, strict=True):
        print(f"\n{result.folder.name}")
        for name, value in reports.headlines(result.summary).items():
            print(f"  {name:<32}{value}")
        print(f"  {'report':<32}{result / f'{notebook}.html'}")
    print(f"\nAll reports: {reports.write_index(results[0].folder.parent)}")


def _copy(folder: Path, for_students: bool = False) -> None:
    source = parameters.packaged_notebooks()
    files = [source / f"{name}.ipynb" for name in parameters.NOTEBOOKS]
    targets = {
        file: folder / file.relative_to(source) for file in [*files, *source.glob("presets/*.yml")]
    }
    if taken := [target for target in targets.values() if target.exists()]:
        raise ValueError(f"{taken[0]} exists already, so nothing was copied. Choose a new folder.")
    (folder / "presets").mkdir(parents=True, exist_ok=True)
    for file, target in targets.items():
        if for_students and file in files:
            notebook = read_json(file)
            cells = notebook["cells"]
            notebook["cells"] = [
                c for c in cells if "solution" not in c["metadata"].get("tags", [])
            ]
            target.write_text(json.dumps(notebook, indent=1) + "\n")
        else:
            shutil.copyfile(file, target)
    print(f"Copied {len(files)} notebooks and their presets to {folder}.")


def _table(folders: list[str], csv: Path | None) -> None:
    table = reports.collect(*folders)
    print(table.T.to_string())
    if csv:
        write_table(table, csv)


def _lab(options: list[str]) -> int:
    folder = next(
        (place for place in (Path("notebooks"), Path()) if any(place.glob("0?_*.ipynb"))), None
    )
    if folder is None:
        _copy(folder := Path("notebooks"))
    preferred = f"--FileContentsManager.preferred_dir={folder.resolve()}"
    encrypted = "--MappingKernelManager.transport_encryption=auto"
    environment = os.environ | {HOME_VARIABLE: os.getcwd()}
    return subprocess.call(
        [sys.executable, "-m", "jupyterlab", preferred, encrypted, *options], env=environment
    )
