"""Finding notebooks, and reading one without running it."""

import ast
import functools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import psutil
from IPython.core.inputtransformer2 import TransformerManager

from .. import sources
from ..store import read_json
from .legends import Legend
from .parameters import DIRECTORIES, Parameter, parse_cell

# Jupyter tells a kernel its notebook's path in this variable, and so does ``brainnb run``.
SESSION_VARIABLE = "JPY_SESSION_NAME"
# Parts of the package that show results, and compute none.
_SHOWING = ("plots", "widgets", "exercises")


def packaged_folder() -> Path:
    """The notebooks that came with the package: inside it, or beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "notebooks"
    return inside if inside.exists() else package.parent / "notebooks"


class Notebook:
    """A notebook's file, as it was last saved."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        content = read_json(path)
        if not isinstance(content, dict) or "cells" not in content:
            raise ValueError(f"{path} is not a notebook.")
        self.is_executed_copy = "papermill" in content.get("metadata", {})
        self._cells = [
            ("".join(cell["source"]), cell.get("metadata", {}).get("tags", []))
            for cell in content["cells"]
            if cell["cell_type"] == "code"
        ]
        prose = [cell for cell in content["cells"] if cell["cell_type"] == "markdown"]
        legends = [cell for cell in prose if "legend" in cell.get("metadata", {}).get("tags", [])]
        self.legend = Legend.read(*(_joined(cells) for cells in (prose[:1], legends)))
        calls = (re.search(r"""\bRun\(\s*["']([^"']+)["']""", text) for text, _ in self._cells)
        self.name = next((call[1] for call in calls if call), "")

    @functools.cached_property
    def parameters(self) -> dict[str, Parameter]:
        cell = "\n".join(text for text, tags in self._cells if "parameters" in tags)
        return DIRECTORIES | parse_cell(cell)

    @property
    def defaults(self) -> dict[str, Any]:
        return {
            name: one.default for name, one in self.parameters.items() if one.default is not ...
        }

    def chosen(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that differ from those that this notebook came with."""
        original = packaged_folder() / f"{self.name}.ipynb"
        usual = (_read(original) if original.exists() else self).defaults
        return {name: value for name, value in values.items() if usual.get(name, ...) != value}

    def _trees(self) -> Iterator[tuple[ast.Module, list[str]]]:
        for text, tags in self._cells:
            try:
                yield ast.parse(TransformerManager().transform_cell(text)), tags
            except SyntaxError:
                yield ast.parse(f"unreadable = {text!r}"), tags

    def variables(self) -> set[str]:
        """Every name that the notebook's own cells assign to."""
        trees = (tree for tree, tags in self._trees() if "injected-parameters" not in tags)
        names = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}

    def declaring_code(self) -> ast.Module | None:
        """The imports and functions of the cell that defines ``declare``."""
        for tree, _ in self._trees():
            if any(map(_is_declare, tree.body)):
                kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef)
                return ast.Module([one for one in tree.body if isinstance(one, kinds)], [])
        return None

    @functools.cached_property
    def code(self) -> dict[str, str]:
        """Fingerprints of the code up to ``finish``: what computes, and all of it."""
        cells = [
            [one for one in tree.body if not ("parameters" in tags and _is_plain_value(one))]
            for tree, tags in self._trees()
        ]
        finishing = [n for n, (text, _) in enumerate(self._cells) if re.search(r"\.finish", text)]
        used = cells[: finishing[-1] + 1] if finishing else cells
        program = ast.Module([one for cell in used for one in cell], [])
        sources.without_docstrings(program)
        everything = sources.of_statements(program.body, program)
        _WithoutShowing().visit(program)
        return {
            "computing": sources.of_statements(program.body, program, _SHOWING),
            "all": everything,
        }


def _joined(cells: list[dict]) -> str:
    return "\n".join("".join(cell["source"]) for cell in cells)


def _is_declare(statement: ast.AST) -> bool:
    return isinstance(statement, ast.FunctionDef) and statement.name == "declare"


def _is_plain_value(statement: ast.stmt) -> bool:
    found = parse_cell(ast.unparse(statement)).values()
    return any(parameter.default is not ... for parameter in found)


class _WithoutShowing(ast.NodeTransformer):
    """Drops the declaration, and statements that only draw, print or look at something."""

    def visit(self, node: ast.AST) -> Any:
        if _is_declare(node):
            return None
        if not isinstance(node, ast.Expr | ast.Assign):
            return self.generic_visit(node)
        text = ast.unparse(node.value)
        if re.search(r"\.(table|array|json|finish\w*)\(|\brun /", text):
            return node
        if isinstance(node, ast.Assign):
            return None if text.startswith("plots.") else node
        is_showing = re.match(r"print\(|display\(|plots\.|widgets\.|\w+\.figure\(", text)
        return None if is_showing or "(" not in text else node


def _places(near: Path | None = None) -> list[Path]:
    own = [near] if near and near != packaged_folder() else []
    return [*own, Path("notebooks"), Path(), packaged_folder()]


@functools.lru_cache(256)
def _read_as_of(path: Path, size: int, modified_ns: int) -> Notebook:
    return Notebook(path)


def _read(path: Path) -> Notebook:
    """Notebooks with outputs are large, and are looked through often."""
    return _read_as_of(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns)


def _readable(path: Path) -> Notebook | None:
    try:
        notebook = _read(path)
    except (OSError, ValueError):
        return None
    return notebook if notebook.name else None


def available(near: Path | None = None) -> dict[str, Notebook]:
    """The notebooks that start a run, by file name. The user's copies hide the packaged ones."""
    found: dict[str, Notebook] = {}
    packaged = {path.stem for path in packaged_folder().glob("*.ipynb")}
    for place in _places(near):
        for path in sorted(place.glob("[!.]*.ipynb")):
            if path.stem not in found:
                # A damaged copy is an error: the packaged notebook must not run in its place.
                notebook = _read(path) if path.stem in packaged else _readable(path)
                if notebook and not (notebook.is_executed_copy and place == Path()):
                    found[path.stem] = notebook
    return dict(sorted(found.items(), key=lambda item: (item[0] not in packaged, item[0])))


def find(name: str, near: Path | None = None) -> Notebook:
    """The notebook meant by a path, a file's name or a number such as "4" or "04"."""
    if name.endswith(".ipynb") and Path(name).is_file():
        notebook = Notebook(Path(name))
        if not notebook.name:
            raise ValueError(f'{name} has no cell with results.Run("its_name", globals()).')
        return notebook
    notebooks, stem = available(near), Path(name).name.removesuffix(".ipynb")
    for own, notebook in notebooks.items():
        if own == stem or (stem.isdigit() and own.startswith(f"{stem:0>2}_")):
            return notebook
    raise ValueError(f"There is no notebook {name!r}. There are: {', '.join(notebooks)}.")


def running(name: str) -> Notebook:
    """The file of the notebook that this kernel runs, which calls itself ``name``."""
    # papermill and nbconvert tell a kernel nothing, but have the path on their command line.
    launchers = [psutil.Process(), psutil.Process().parent()]
    commands = [process.cmdline() for process in launchers if process]
    paths = [word for command in commands for word in command if word.endswith(".ipynb")][:1]
    for path in (*paths, os.environ.get(SESSION_VARIABLE, "")):
        if (notebook := _readable(Path(path))) and notebook.name == name:
            return notebook
    for notebook in available().values():
        if notebook.name == name:
            return notebook
    raise ValueError(
        f"No saved notebook has a Run cell with the name {name!r}. Save this one, here or in "
        "./notebooks, and run this cell again."
    )


def known_parameters(*notebooks: Notebook) -> dict[str, Parameter]:
    """The parameters of these notebooks, and of all that they might need."""
    known: dict[str, Parameter] = {}
    nearby = [other for one in notebooks for other in available(one.path.parent).values()]
    for notebook in (*notebooks, *nearby):
        known = notebook.parameters | known
    return known
