"""What a running notebook holds: its checked parameters, its inputs, and where it writes."""

import importlib.metadata
import os
import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from IPython.display import Image

from ..store import FORMAT_VERSION, Cache, fingerprint, publish, write_json, write_netcdf
from ..text import write_table
from . import parameters as notebook_parameters
from .batch import STAGING_VARIABLE, directories, prepare
from .records import Result, folder_name
from .reports import headlines, write_index

# Set by ``brainnb lab``, so that relative paths mean the same there as in ``brainnb run``.
HOME_VARIABLE = "BRAINNB_HOME"


class Run:
    """Check a notebook's parameters, build what it needs, and collect what it saves.

    Files go to a temporary folder until ``finish``, so a result appears whole or not at all.
    """

    def __init__(self, notebook: str, namespace: dict[str, Any]) -> None:
        os.chdir(os.environ.get(HOME_VARIABLE, "."))
        warnings.formatwarning = lambda message, *_, **__: f"Note: {message}\n"  # type: ignore[assignment]
        self.notebook = notebook
        self.parameters, given = _read_parameters(notebook, namespace)
        namespace.update(self.parameters)
        self.results_dir, inputs_dir = directories(self.parameters)
        self.cache = Cache(self.results_dir / "cache", inputs_dir / "cache")
        self.simulated = False
        self._contents = notebook_parameters.input_fingerprints(self.parameters)
        self._links: dict[str, str] = {}
        self._staging = os.environ.get(STAGING_VARIABLE)
        self._temporary = tempfile.TemporaryDirectory(prefix="brainnb-")
        self.result = Result(Path(self._staging or self._temporary.name), self.results_dir)
        self.inputs = {
            name[:2]: result for name, result in prepare(notebook, self.parameters, given).items()
        }
        self._upstream = {r.folder.name: r.record["identity"] for r in self.inputs.values()}
        for result in self.inputs.values():
            usual = notebook_parameters.defaults(result.record["notebook"])
            unusual = {
                name: value
                for name, value in result.parameters.items()
                if value != usual.get(name) and name not in notebook_parameters.PLACEMENT
            }
            print(f"Reading {result.folder}, made with {unusual or 'the defaults'}.")

    def __truediv__(self, name: str) -> Path:
        """The path for a file of this result."""
        path = self.result / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def figure(
        self, figure: Any, name: str, *, for_print: bool = False, of_brain: bool = True
    ) -> Image:
        """Save a Matplotlib figure as PNG, or also as PDF and SVG, and show it.

        In a simulated run its title says so, unless nothing in it comes from the brain.
        """
        if self.simulated and of_brain and "simulated" not in figure.get_suptitle().lower():
            figure.suptitle(f"{figure.get_suptitle()} (simulated)".strip())
        for suffix in ("png", "pdf", "svg")[: 3 if for_print else 1]:
            figure.savefig(self / f"{name}.{suffix}", dpi=130)
        return Image((self / f"{name}.png").read_bytes(), width=round(96 * figure.get_figwidth()))

    def table(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """Save a table as CSV, and show it."""
        write_table(
            table.assign(data="simulated") if self.simulated else table, self / f"{name}.csv"
        )
        return table.round(4)

    def array(self, data: xr.DataArray | xr.Dataset, name: str) -> None:
        """Save an array as NetCDF."""
        write_netcdf(
            data.assign_attrs(simulated=1) if self.simulated else data, self / f"{name}.nc"
        )

    def json(self, value: Any, name: str) -> None:
        write_json(value, self / f"{name}.json")

    def link(self, name: str, folder: Path) -> None:
        """Refer to a folder that is too large to copy into the result."""
        folder = folder.resolve()
        is_near = folder.is_relative_to(self.results_dir)
        self._links[name] = str(folder.relative_to(self.results_dir) if is_near else folder)

    def finish(self, **summary: Any) -> pd.DataFrame:
        """Write ``summary.json``, replace the earlier result, and show the headline numbers."""
        data = [
            file
            for file in sorted(self.result.folder.rglob("*"))
            if file.suffix in (".nc", ".safetensors", ".json")
            and file.name not in ("summary.json", "record.json")
        ]
        self.json(({"data": "simulated"} if self.simulated else {}) | summary, "summary")
        record = {
            "format_version": FORMAT_VERSION,
            "brainnb_version": importlib.metadata.version("brainnb"),
            "notebook": self.notebook,
            "parameters": self.parameters,
            "seed": self.parameters.get("seed"),
            "inputs": self._contents,
            "upstream": self._upstream,
            "links": self._links,
            "identity": fingerprint(data),
        }
        self.json(record, "record")
        if not self._staging:
            publish(
                self.result.folder, self.results_dir / folder_name(self.notebook, self.parameters)
            )
            write_index(self.results_dir)
        return pd.Series(headlines(self.result.summary)).to_frame("this run")


def _read_parameters(notebook: str, namespace: dict[str, Any]) -> tuple[dict, dict]:
    """This notebook's values, and those of any notebook that the user chose."""
    path = notebook_parameters.packaged_notebooks() / f"{notebook}.ipynb"
    packaged = notebook_parameters.declared(path)
    own, injected = dict(packaged), {}
    # IPython's history shows parameters that a user added, and those that papermill injected.
    for cell in namespace.get("In", []):
        if cell.startswith("# Parameters\n"):
            injected = notebook_parameters.parse_cell(cell)
        elif re.search(r"(?m)^results_dir\b.*=", cell) and re.search(r"(?m)^inputs_dir\b", cell):
            own = notebook_parameters.parse_cell(cell) | packaged
    values = {name: namespace[name] for name in own | injected if name in namespace}
    values = notebook_parameters.check(values, own)
    chosen = {
        name: value
        for name, value in values.items()
        if name in injected or name not in packaged or value != packaged[name].default
    }
    return {name: values[name] for name in own if name in values}, chosen
