"""Two small notebooks such as a user might write, and ways to run them without a kernel."""

import shlex
from pathlib import Path

import nbformat
import pytest

from brainnb import cli
from brainnb.results import batch

COUNT = [
    'from typing import Optional\n\ntexts = "texts"\nscale = 1\nlabel: Optional[str] = None\n'
    'device = "cpu"',
    "def declare(notebook):\n"
    '    notebook.reads("texts")\n'
    '    notebook.limit("scale", at_least=1)\n'
    '    notebook.placement("device")\n'
    '    notebook.writes("counts.nc", "counts.csv")\n'
    "    if label:\n"
    "        notebook.own_folder(label)",
    "from pathlib import Path\n\nimport xarray as xr\n\nfrom brainnb import results, store\n\n"
    'run = results.Run("count", globals(), declare)',
    "sizes = [scale * len(file.read_text()) for file in store.visible_files(Path(texts))]",
    'run.array(xr.DataArray(sizes, name="size"), "counts")\n'
    'run.table(xr.DataArray(sizes).to_dataframe("size"), "counts")',
    "run.finish(total=sum(sizes))",
]
DOUBLE = [
    'factor = 2\ntexts = "texts"',
    'def declare(notebook):\n    notebook.needs("count")\n    notebook.writes("doubled.json")',
    'from brainnb import results\n\nrun = results.Run("double", globals(), declare)',
    'total = factor * run.inputs["count"].summary["total"]\nrun.json(total, "doubled")',
    "run.finish(total=total)",
]


def write_notebook(name, cells, old="", new=""):
    """Save cells in ./notebooks, with one replacement. The first holds the parameters."""
    assert not old or any(old in cell for cell in cells)
    code = [nbformat.v4.new_code_cell(cell.replace(old, new) if old else cell) for cell in cells]
    code[0].metadata.tags = ["parameters"]
    Path("notebooks").mkdir(exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=code), f"notebooks/{name}.ipynb")


def run_cells(cells, namespace=None, **values):
    """Run cells as a kernel would, with values after the first."""
    namespace = {} if namespace is None else namespace
    for number, cell in enumerate(cells):
        exec(cell, namespace)
        namespace |= values if number == 0 else {}
    return namespace


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder with both notebooks, and five letters to count."""
    monkeypatch.chdir(tmp_path)
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("three")
    write_notebook("count", COUNT)
    write_notebook("double", DOUBLE)
    return tmp_path


@pytest.fixture
def command(project, monkeypatch, capsys):
    """The ``brainnb`` command, whose notebooks run in this process, as a kernel takes seconds."""

    def execute(notebook, output, values):
        content = nbformat.read(notebook.path, 4)
        run_cells([cell.source for cell in content.cells], **values).clear()
        nbformat.write(content, output)

    monkeypatch.setattr(batch, "through_papermill", execute)
    monkeypatch.setattr(batch, "write_executed_page", lambda executed: None)

    def call(arguments, succeeds=True):
        capsys.readouterr()
        status = cli.main(shlex.split(arguments))
        printed = "".join(capsys.readouterr())
        assert (status == 0) == succeeds, printed
        return printed

    return call
