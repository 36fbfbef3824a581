"""What a running notebook holds: its checked parameters, its inputs, and where it writes."""

import copy
import importlib.metadata
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import pandas as pd
import xarray as xr
from IPython.display import Image

from .. import jobs
from ..store import Cache, as_json, manifest_of, visible_files, write_json, write_netcdf
from ..text import name_some, write_table
from . import batch, notebooks, publishing, reports, staleness
from .declaration import Declaration, read_declaration, refuse_old_copy
from .parameters import DIRECTORIES, nearest
from .records import FORMAT_VERSION, Result

_ALWAYS = ("summary.json", reports.REPORT)
_PLAIN = (str, int, float, list, type(None))


class Run:
    """Check a notebook's parameters, find or make what it needs, and collect what it saves.

    Files wait in a hidden folder until ``finish``, so a result appears whole or not at all.
    ``run / "name"`` is the path for a file of your own making.

    Parameters
    ----------
    name : str
        The name of the result's folder, written out in quotes.
    namespace : dict
        The notebook's ``globals()``. Its parameters are replaced there by their checked values.
    declare : callable, optional
        The notebook's function ``declare``, which is given a `Declaration`.

    Attributes
    ----------
    parameters : dict
        The checked value of each parameter.
    inputs : dict of Result
        The results that the notebook needs, under the names that it gave to ``needs``.
    cache : Cache
        For long work.
    """

    def __init__(
        self,
        name: str,
        namespace: dict[str, Any],
        declare: Callable[[Declaration], None] | None = None,
    ) -> None:
        notebook = notebooks.running(name)
        if declare is None and notebook.declaring_code() is None:
            refuse_old_copy(notebook)
        for_others = _values_for_others(notebook, namespace)
        self._namespace = namespace
        declaration = self._declaration = Declaration(notebook, _own_values(notebook, namespace))
        namespace.update(copy.deepcopy(declaration.values))
        if declare:
            declare(declaration)
        self.parameters = declaration.values
        namespace.update(copy.deepcopy(self.parameters))

        batch.require_room(declaration)
        self.results_dir = declaration.results_dir
        self.inputs = batch.meet_needs(declaration, for_others)
        for note in batch.notes_on(declaration, self.inputs, for_others):
            print(note)
        self._record = self._start_record(notebook)
        self._staging = publishing.Staging(self.results_dir)
        caches = (self.results_dir / "cache", declaration.inputs_dir / "cache")
        self.cache = Cache(*caches, log=self._staging.cache_log)
        self._shown: dict[str, None] = {}
        self._is_published = False
        warnings.formatwarning = _as_note

    def _start_record(self, notebook: notebooks.Notebook) -> dict[str, Any]:
        is_packaged = notebook.path.parent == notebooks.packaged_folder()
        upstream = {self._near(one.folder): one.record["identity"] for one in self.inputs.values()}
        return {
            "format_version": FORMAT_VERSION,
            "brainnb_version": importlib.metadata.version("brainnb"),
            "notebook": notebook.name,
            "notebook_file": None if is_packaged else str(notebook.path),
            "code": notebook.code,
            "parameters": as_json(self.parameters),
            "seed": self.parameters.get("seed"),
            "inputs": staleness.describe_inputs(self._declaration),
            "upstream": upstream,
            "links": {},
            "legend": {"title": notebook.legend.title, "labels": notebook.legend.labels},
        }

    def _near(self, folder: Path) -> str:
        """A folder's name from ``results_dir`` if it is inside, so that all can move together."""
        is_inside = folder.is_relative_to(self.results_dir)
        return folder.relative_to(self.results_dir).as_posix() if is_inside else str(folder)

    @property
    def result(self) -> Result:
        """The finished result; until ``finish``, the folder in which its files wait."""
        published = batch.result_of(self._declaration)
        return published if self._is_published else Result(self._staging.folder)

    @property
    def simulated(self) -> bool:
        """Whether an array that this run has saved, or has linked to, says that it is simulated."""
        linked = [self.results_dir / folder for folder in self._record["links"].values()]
        files = [file for place in (self._staging.folder, *linked) for file in place.rglob("*.nc")]
        return any(map(_says_simulated, files))

    def __truediv__(self, name: str) -> Path:
        self._require_same_parameters()
        path = self._staging.folder / name
        if not Path(os.path.normpath(path)).is_relative_to(self._staging.folder):
            raise ValueError(f"{name!r} lies outside the result's folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        publishing.unshare(path)
        self._is_published = False
        return path

    def _require_same_parameters(self) -> None:
        for name, value in self.parameters.items():
            now = self._namespace.get(name)
            if not _is_same(now, value) and not _is_same(self._as_checked(name, now), value):
                raise ValueError(
                    f"{name} was {value!r} when the Run cell ran, and is now {now!r}, so the "
                    "record would be untrue. Run the Run cell and those after it again. A cell "
                    "that needs another value must give it another name."
                )

    def _as_checked(self, name: str, value: Any) -> Any:
        """The parameters cell may have run again, and put a path back as it was typed."""
        try:
            values = self.parameters | {name: value}
            return read_declaration(self._declaration.notebook, values).values[name]
        except ValueError:
            return value

    def figure(
        self, figure: Any, name: str, *, for_print: bool = False, of_brain: bool = True
    ) -> Image:
        """Save a figure as PNG, and put it in the report.

        Parameters
        ----------
        figure : matplotlib.figure.Figure
        name : str
            The file's name, without its ending.
        for_print : bool
            Save PDF and SVG too.
        of_brain : bool
            False keeps "(simulated)" out of the title of a figure that no brain went into.

        Returns
        -------
        IPython.display.Image
            To be shown by the cell.
        """
        if of_brain and "simulated" not in figure.get_suptitle().lower() and self.simulated:
            figure.suptitle(f"{figure.get_suptitle()} (simulated)".strip())
        for suffix in ("png", "pdf", "svg") if for_print else ("png",):
            figure.savefig(self / f"{name}.{suffix}", dpi=130)
        self._shown[f"{name}.png"] = None
        return Image((self / f"{name}.png").read_bytes(), width=round(96 * figure.get_figwidth()))

    def table(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """Save a table as ``name.csv``, put it in the report, and return it rounded."""
        labelled = table.assign(data="simulated") if self.simulated else table
        write_table(labelled, self / f"{name}.csv")
        self._shown[f"{name}.csv"] = None
        return table.round(4)

    def array(self, data: xr.DataArray | xr.Dataset, name: str) -> None:
        """Save an array as ``name.nc``."""
        labelled = data.assign_attrs(simulated=1) if self.simulated else data
        write_netcdf(labelled, self / f"{name}.nc")

    def json(self, value: Any, name: str) -> None:
        """Save a plain value as ``name.json``."""
        write_json(value, self / f"{name}.json")

    def link(self, name: str, folder: str | Path) -> None:
        """Refer to a folder of data that is too large to copy, for ``result.link(name)``."""
        self._record["links"][name] = self._near(Path(folder).resolve())

    def finish(self, **summary: Any) -> pd.DataFrame:
        """Write ``summary.json`` and the report, and replace the earlier result.

        Parameters
        ----------
        **summary
            The headline numbers, and any other plain values.

        Returns
        -------
        pandas.DataFrame
            The single numbers and words among them, to be shown by the cell.
        """
        self._require_same_parameters()
        if missing := self._missing_outputs():
            raise ValueError(
                f"This run has not written {name_some(missing)}, so nothing was replaced. Run "
                "every cell from the Run cell to this one."
            )
        return self._publish(summary)

    def finish_early(self, **summary: Any) -> pd.DataFrame:
        """Like ``finish``, for a run that has good reason to lack some of its outputs.

        It never replaces a result that has them.
        """
        earlier = batch.result_of(self._declaration)
        if lost := [name for name in self._missing_outputs() if (earlier / name).exists()]:
            raise ValueError(
                f"{earlier.folder} has {name_some(lost)}, which this run would not make, so it "
                "stays as it is. Choose another results_dir."
            )
        return self._publish(summary)

    def _missing_outputs(self) -> list[str]:
        staged, earlier = self._staging.folder, batch.result_of(self._declaration)
        outputs = self._declaration.outputs
        if not outputs and earlier.exists() and not visible_files(staged):
            outputs = [name for name in earlier.record.get("files", ()) if name not in _ALWAYS]
        return [name for name in outputs if not (staged / name).exists()]

    def _publish(self, summary: dict[str, Any]) -> pd.DataFrame:
        staged = Result(self._staging.folder)
        self.json(({"data": "simulated"} if self.simulated else {}) | summary, "summary")
        legend = self._declaration.notebook.legend
        reports.write_report(staged, self._declaration.folder_name, self._shown, legend)
        files = [file for file in visible_files(staged.folder) if file != staged / "record.json"]
        manifest = manifest_of(staged.folder, files)
        used = sorted(set(self._staging.cache_log.read_text().split()))
        ending = {"identity": staleness.identity(manifest), "files": manifest, "cache": used}
        self.json(self._record | ending, "record")
        for file in publishing.publish(staged.folder, batch.result_of(self._declaration).folder):
            warnings.warn(f"An earlier file is kept as {staleness.shortest(file)}.", stacklevel=3)
        self._is_published = True
        reports.write_index(self.results_dir)
        rows = reports.in_words(staged.summary, legend)
        return pd.DataFrame(
            [value for _, value in rows], [label for label, _ in rows], ["this run"]
        )


def _as_note(message: Warning | str, *_: Any, **__: Any) -> str:
    """A warning as its reader needs it, without the path and line of code that raised it."""
    return f"Note: {message}\n"


def _is_same(one: Any, other: Any) -> bool:
    try:
        return as_json(one) == as_json(other)
    except (TypeError, ValueError):  # such as a model that has taken a parameter's name
        return False


def _says_simulated(path: Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path) as file:
        return any(bool(part.attrs.get("simulated", 0)) for part in (file, *file.values()))


def _own_values(notebook: notebooks.Notebook, namespace: dict[str, Any]) -> dict[str, Any]:
    values = {name: one.default for name, one in DIRECTORIES.items()}
    values |= {name: namespace[name] for name in notebook.parameters if name in namespace}
    if missing := [name for name in notebook.parameters if name not in values]:
        raise ValueError(
            f"The parameter {missing[0]} has no value. Run the parameters cell first, and check "
            "its spelling there. If you have taken it out, save the notebook."
        )
    return copy.deepcopy(values)


def _values_for_others(notebook: notebooks.Notebook, namespace: dict[str, Any]) -> dict[str, Any]:
    """Values that papermill was given for the notebooks that this one needs.

    They are the variables with such a name that no cell of this notebook could have set.
    """
    own, known = notebook.variables(), notebooks.known_parameters(notebook)
    strangers = {
        name: value
        for name, value in namespace.items()
        if name not in own and name not in DIRECTORIES and isinstance(value, _PLAIN)
    }
    is_first = not any(isinstance(value, Run) for value in namespace.values())
    if is_first and not jobs.is_watched_notebook():
        for name in strangers.keys() - known.keys():
            if not name.startswith("_") and (hint := nearest(name, known, 0.75)):
                raise ValueError(f"There is no parameter {name!r}.{hint}")
    return {name: value for name, value in strangers.items() if name in known}
