"""Running notebooks through papermill, their prerequisites first."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from .. import jobs
from ..store import fingerprint, publish, write_json
from .parameters import PLACEMENT, code_cells, defaults, notebook_path
from .records import Result, folder_name, prerequisites, why_stale
from .reports import write_index, write_report

# Tells a notebook where to write, and to leave publishing to us, so its report appears with it.
STAGING_VARIABLE = "BRAINNB_STAGING"


def directories(given: dict[str, Any]) -> tuple[Path, Path]:
    """``results_dir`` and ``inputs_dir``."""
    results_dir = given.get("results_dir") or "results"
    inputs_dir = given.get("inputs_dir") or results_dir
    return Path(results_dir).expanduser().resolve(), Path(inputs_dir).expanduser().resolve()


def run_notebook(notebook: str, given: dict[str, Any]) -> Result:
    """Bring a result up to date with the given parameters, and the defaults for the rest."""
    results_dir, inputs_dir = directories(given)
    parameters = _own(notebook, defaults(notebook) | given)
    prepare(notebook, parameters | given, given)
    result = Result(results_dir / folder_name(notebook, parameters))
    reason = why_stale(result, parameters, inputs_dir)
    if not reason and result.record.get("code") != _code(notebook):
        reason = "the notebook has changed, or has no report"
    if reason:
        _execute(notebook, _own(notebook, given), result, reason)
    else:
        print(f"{result.folder.name} is up to date.")
    return result


def prepare(notebook: str, parameters: dict[str, Any], given: dict[str, Any]) -> dict[str, Result]:
    """The results that a notebook reads. Missing or stale ones are run first.

    An existing one keeps its own parameters, except those in ``given``: an hour's training is
    not replaced just because a later notebook was run without its preset.
    """
    results_dir, inputs_dir = directories(given)
    found = {}
    for name, fixed in prerequisites(notebook, parameters).items():
        asked = given | fixed | {"results_dir": str(inputs_dir), "inputs_dir": None}
        result = found[name] = Result(inputs_dir / folder_name(name, asked))
        if inputs_dir != results_dir and result.exists():
            # Other runs share this folder, so it is read as it is and never replaced.
            if reason := why_stale(result, {}, inputs_dir):
                raise ValueError(f"{result.folder} is stale: {reason}. Run {name[:2]} there again.")
            continue
        inputs_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(inputs_dir / f".{result.folder.name}.building"):
            earlier = result.parameters if result.exists() else {}
            kept = {key: value for key, value in earlier.items() if key not in PLACEMENT}
            prepare(name, defaults(name) | kept | asked, asked)
            if reason := why_stale(result, asked, inputs_dir):
                changed = {k: v for k, v in kept.items() if v != defaults(name).get(k, v)}
                _execute(
                    name,
                    _own(name, changed | asked),
                    result,
                    f"{notebook[:2]} needs it, and {reason}",
                )
    return found


def _own(notebook: str, parameters: dict[str, Any]) -> dict[str, Any]:
    names = defaults(notebook)
    return {name: value for name, value in parameters.items() if name in names}


def _code(notebook: str) -> str:
    return fingerprint(code_cells(notebook_path(notebook)))


def _execute(notebook: str, parameters: dict[str, Any], result: Result, reason: str) -> None:
    import papermill
    from traitlets.config import Config

    print(f"Running {result.folder.name}: {reason}.", flush=True)
    with tempfile.TemporaryDirectory(prefix="brainnb-") as temporary:
        staged = Result(Path(temporary))
        executed = staged / f"{notebook}.ipynb"
        try:
            os.environ[STAGING_VARIABLE] = temporary
            papermill.execute_notebook(
                str(notebook_path(notebook)).replace("{", "{{").replace("}", "}}"),
                executed,
                parameters,
                progress_bar={"desc": notebook, "leave": False},
                stderr_file=None if jobs.is_watched_notebook() else sys.stderr,
                request_save_on_cell_execute=False,
                start_timeout=300,
                # Without this, anyone on a shared machine can listen to a kernel's outputs.
                config=Config(KernelManager={"transport_encryption": "auto"}),
            )
        except papermill.PapermillExecutionError as error:
            failed = result.folder.with_name(f"{result.folder.name}.failed.ipynb")
            failed.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(executed, failed)
            raise RuntimeError(
                f"{notebook} stopped with {error.ename}: {error.evalue}\n"
                f"Earlier results are unchanged. The notebook up to there is {failed}"
            ) from None
        finally:
            del os.environ[STAGING_VARIABLE]
        write_report(executed, staged / f"{notebook}.html")
        write_json(staged.record | {"code": _code(notebook)}, staged / "record.json")
        publish(staged.folder, result.folder)
    result.folder.with_name(f"{result.folder.name}.failed.ipynb").unlink(missing_ok=True)
    write_index(result.folder.parent)
    if jobs.is_watched_notebook():
        print(f"Its report, with any notes, is {result / f'{notebook}.html'}")
