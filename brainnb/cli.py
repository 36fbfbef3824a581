"""The ``brainnb`` command."""

import argparse
import signal
import sys
import textwrap
from pathlib import Path
from typing import Any

_USUAL_NOTEBOOKS = ["01", "02", "03", "04", "05"]

# Each command imports what it needs, so that help is quick and an early Ctrl-C is caught.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "brainnb", description="Speech networks and brains, in notebooks."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser("run", help="run notebooks, and what they need first")
    run.set_defaults(action=_run)
    run.add_argument(
        "notebooks", nargs="*", metavar="NOTEBOOK", help="a number, name or file; default: 01 to 05"
    )
    run.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="a parameter"
    )
    run.add_argument(
        "-f",
        action="append",
        default=[],
        metavar="PRESET.yml",
        help="a file of parameters, or a preset's name, such as quick",
    )

    lab = commands.add_parser(
        "lab", help="open JupyterLab on ./notebooks; other options go to JupyterLab"
    )
    lab.set_defaults(action=_lab)

    copy = commands.add_parser("copy", help="copy the notebooks and presets, to edit")
    copy.set_defaults(action=_copy)
    copy.add_argument("folder", type=Path)
    copy.add_argument("--student", action="store_true", help="leave the solutions out")

    table = commands.add_parser("table", help="one table of the results in several folders")
    table.set_defaults(action=_table)
    table.add_argument("folders", nargs="+", metavar="RESULTS_DIR")
    table.add_argument("--csv", type=Path, metavar="FILE", help="also save it")

    clean = commands.add_parser("clean", help="remove from the cache what no result uses")
    clean.set_defaults(action=_clean)
    clean.add_argument(
        "folders", nargs="*", type=Path, metavar="RESULTS_DIR", help="default: results"
    )
    clean.add_argument("--dry-run", action="store_true", help="only show the sizes")

    hear = commands.add_parser("transcribe", help="the words in audio files, by 02's recogniser")
    hear.set_defaults(action=_transcribe)
    hear.add_argument("files", nargs="+", type=Path, metavar="AUDIO")
    hear.add_argument(
        "--textgrids", type=Path, metavar="FOLDER", help="save the words' times there"
    )
    hear.add_argument("--results-dir", type=Path, default=Path("results"), help="default: results")
    hear.add_argument(
        "--model",
        help="an architecture, or a folder of 02; default: the one trained on most speech",
    )
    hear.add_argument(
        "--language-model", metavar="FILE", help="an ARPA file, or general; default: as in 02"
    )
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    options, others = parser.parse_known_args(arguments)
    if others and options.command != "lab":
        parser.error(f"unrecognised arguments: {' '.join(others)}")
    options.others = others
    try:
        return options.action(options) or 0
    except (ValueError, RuntimeError, OSError) as error:
        print(f"brainnb: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("brainnb: stopped. The same command goes on from here.", file=sys.stderr)
        return 130


def _read_preset(name: str) -> dict[str, Any]:
    from .results import notebooks, parameters

    path = Path(name)
    if not path.is_file() and path.parent in (Path(), Path("notebooks/presets")):
        path = notebooks.packaged_folder() / "presets" / f"{path.stem}.yml"
    if not path.is_file():
        raise ValueError(f"There is no parameter file {name}.")
    return parameters.read_file(path)


def _refresh_copies() -> Path | None:
    from .results import copies

    folder = copies.own_folder()
    for note in copies.refresh(folder) if folder else []:
        print(note, flush=True)
    return folder


def _run(options: argparse.Namespace) -> None:
    from .results import batch, reports, staleness

    _refresh_copies()
    given = {name: value for preset in options.f for name, value in _read_preset(preset).items()}
    # A scheduler or a container stops a job with SIGTERM, which then ends as tidily as Ctrl-C.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = batch.run_notebooks(
            options.notebooks or _USUAL_NOTEBOOKS, given | dict(options.p)
        )
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
    for result in results:
        print(f"\n{result.folder.name}")
        rows = reports.in_words(result.summary, reports.legend_of(result))
        for label, text in (*rows, ("report", staleness.shortest(result / reports.REPORT))):
            print(f"  {label:<48} {text}")
        if sentences := result.summary.get(reports.IN_WORDS):
            print(textwrap.indent(textwrap.fill(str(sentences), 90), "  "))
    for folder in dict.fromkeys(result.folder.parent for result in results):
        index, stale = reports.write_index(folder)
        for result, why in stale.items():
            print(f"\n{staleness.shortest(result.folder)} is stale: {why.reason}. To renew it:")
            print(staleness.remedy(why))
        print(f"\nAll reports: {index}")


def _copy(options: argparse.Namespace) -> None:
    from .results import copies

    n_notebooks = copies.copy(options.folder, options.student)
    print(f"Copied {n_notebooks} notebooks and their presets to {options.folder}.")


def _table(options: argparse.Namespace) -> None:
    from .results import collect
    from .text import write_table

    table = collect(*options.folders)
    print(table.drop(columns="stale", errors="ignore").T.to_string(max_colwidth=40))
    for result, reason in table.get("stale", {}).items():
        if reason:
            print(f"{result} is stale: {reason}.")
    if options.csv:
        write_table(table, options.csv)


def _clean(options: argparse.Namespace) -> None:
    from .results import cleaning

    verb = "Would remove" if options.dry_run else "Removed"
    for cache, done in cleaning.clean(
        options.folders or [Path("results")], options.dry_run
    ).items():
        print(
            f"{cache} held {done.bytes_before / 1e6:,.1f} MB. {verb} {done.n_removed} entries "
            f"that no result uses: {done.bytes_removed / 1e6:,.1f} MB."
        )


def _transcribe(options: argparse.Namespace) -> None:
    from .transcribing import transcribe_files

    transcribe_files(
        options.files, options.results_dir, options.model, options.language_model, options.textgrids
    )


def _lab(options: argparse.Namespace) -> int:
    from .results import copies, lab

    folder = _refresh_copies()
    if folder is None:
        copies.copy(folder := Path("notebooks"))
    return lab.start(folder, options.others)
