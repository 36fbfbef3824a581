"""Rules that the package and the notebooks keep to, and that need no run."""

import ast
import json
import os
import re
import statistics
import subprocess
import sys

import papermill
import pytest
from command import NOTEBOOKS, ROOT

from brainnb.results import declaration, notebooks, parameters

EVERYONE = {"stats", "store", "jobs", "text", "user_code", "model_names"}
ANALYSES = {
    "phones",
    "speech",
    "frontend",
    "hmm",
    "models",
    "decoding",
    "selectivity",
    "brain",
    "rsa",
    "encoding",
}
MAY_IMPORT = {
    "speech": {"phones", "downloads"},
    "hmm": {"phones", "speech"},
    "models": {"phones", "speech", "frontend", "hmm", "decoding"},
    "bands": {"phones", "speech", "frontend"},
    "decoding": {"phones", "speech", "hmm"},
    "selectivity": {"phones"},
    "brain": {"speech", "downloads"},
    "encoding": {"models"},
    "contest": {"models", "rsa", "encoding"},
    "plots": {"phones"},
    "widgets": ANALYSES | {"plots", "results"},
    "transcribing": {"speech", "decoding", "models", "results"},
    "cli": {"results", "transcribing"},
    "rules": {"brain"},
    "store": {"sources"},
    "results": {"sources"},
    "exercises": ANALYSES,
    "__main__": {"cli"},
}


def packaged(name):
    return notebooks.Notebook(ROOT / "notebooks" / f"{name}.ipynb")


def test_import_layers():
    for file in (ROOT / "brainnb").rglob("*.py"):
        parts = file.relative_to(ROOT / "brainnb").with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.match("(from|import) brainnb", ast.unparse(node)), file
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                used = {node.module.split(".")[0]} if node.module else {a.name for a in node.names}
                assert used <= EVERYONE | MAY_IMPORT.get(parts[0], set()), file


IMPORTING = """
import importlib, logging, os, sys, warnings

libraries, modules = sys.argv[1].split(), sys.argv[2].split()
for library in libraries:  # what they change on their own account is not ours
    importlib.import_module(library)
import matplotlib, numpy, pandas, torch, xarray

def settings():
    return [
        dict(os.environ), os.getcwd(), list(warnings.filters), warnings.formatwarning,
        repr(matplotlib.rcParams), numpy.geterr(),
        dict(xarray.get_options()), torch.get_num_threads(), torch.is_grad_enabled(),
        list(logging.root.handlers), logging.getLogger("mne").level,
    ]

before = settings()
for module in modules:
    importlib.import_module(module)
assert settings() == before
"""


def test_importing_changes_no_setting():
    libraries, modules = set(), []
    for file in sorted((ROOT / "brainnb").rglob("*.py")):
        if file.stem != "__main__":
            parts = file.relative_to(ROOT).with_suffix("").parts
            modules.append(".".join(parts).removesuffix(".__init__"))
        for node in ast.parse(file.read_text("utf-8")).body:
            if isinstance(node, ast.Import):
                libraries |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                libraries.add(node.module)
    environment = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    arguments = [" ".join(sorted(libraries)), " ".join(modules)]
    subprocess.run([sys.executable, "-c", IMPORTING, *arguments], env=environment, check=True)


def test_the_benchmarks_name_only_what_exists():
    for file in (ROOT / "benchmarks").glob("*.py"):
        tree, imported = ast.parse(file.read_text("utf-8")), {}
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("brainnb"):
                exec(ast.unparse(node), imported)
        for node in ast.walk(tree):
            is_module = isinstance(node, ast.Attribute) and ast.unparse(node.value) in imported
            # A benchmark may have a variable named "models" too.
            if is_module and ast.unparse(node.value) != "models":
                assert hasattr(imported[ast.unparse(node.value)], node.attr), (file, node.attr)


def test_the_analyses_load_no_notebook_machinery():
    program = "import sys; from brainnb import rsa, speech, stats; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "brainnb.rsa" in loaded and not {"IPython", "papermill", "brainnb.results"} & set(loaded)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_keeps_to_the_style(name):
    cells = json.loads((ROOT / "notebooks" / f"{name}.ipynb").read_bytes())["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    tags = [tag for cell in code for tag in cell["metadata"].get("tags", [])]
    assert tags.count("parameters") == 1 and tags.count("solution") == 3
    assert not any(cell["outputs"] for cell in code)
    shown = [cell for cell in code if "declaration" not in cell["metadata"].get("tags", [])]
    assert sum(len(cell["source"]) > 20 for cell in shown) <= 2
    assert statistics.median(len(cell["source"]) for cell in code) <= 6
    unsolved = [cell for cell in code if "solution" not in cell["metadata"].get("tags", [])]
    text = "\n".join("".join(cell["source"]) for cell in unsolved)
    assert len(re.findall(r"\bif\b", text)) <= 6
    assert re.search(r"exercises\.check\(.*, on=", text)  # one works on the run's results
    assert all(
        part in "".join(cells[0]["source"])
        for part in ("?**", "You will learn", "Before this", "Time")
    )


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_papermill_knows_every_parameter(name):
    known = papermill.inspect_notebook(str(ROOT / "notebooks" / f"{name}.ipynb"))
    assert list(known) == list(packaged(name).defaults)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_cell_assigns_to_a_parameter(name):
    cells = json.loads(packaged(name).path.read_bytes())["cells"]
    code = [c for c in cells if c["cell_type"] == "code"][1:]
    nodes = [node for cell in code for node in ast.walk(ast.parse("".join(cell["source"])))]
    names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    assert not names & set(packaged(name).parameters)


def spoils_itself(source):
    """The names that a cell takes from earlier ones, and then deletes or gives a new value."""
    statements = ast.parse(source).body
    nested = ast.FunctionDef | ast.Lambda | ast.comprehension
    bound, taken, spoiled = set(), set(), set()

    def visit(node):
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            taken.update({node.target.id} - bound)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            taken.update({node.id} - bound)
        elif isinstance(node, ast.Name):
            spoiled.update({node.id} if isinstance(node.ctx, ast.Del) else {node.id} & taken)
            bound.add(node.id)
        if isinstance(node, ast.Assign):
            for part in (node.value, *node.targets):
                visit(part)
        elif not (isinstance(node, nested) or hasattr(node, "generators")):
            for part in ast.iter_child_nodes(node):
                visit(part)

    for statement in statements:
        visit(statement)
    return spoiled


def test_a_cell_that_spoils_itself_is_noticed():
    assert spoils_itself("a = a[1:]\nb += [1]\ndel c\nd = 1\nd += 1") == {"a", "b", "c"}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_any_cell_can_run_twice(name):
    cells = json.loads(packaged(name).path.read_bytes())["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    assert not set().union(*map(spoils_itself, sources))


def test_presets_are_valid_and_every_parameter_is_in_the_manual():
    for preset in (ROOT / "notebooks" / "presets").glob("*.yml"):
        values = parameters.read_file(preset)
        assert parameters.typed_values(values, notebooks.known_parameters(packaged(NOTEBOOKS[0])))
        for name in [NOTEBOOKS[3], NOTEBOOKS[6]] if "recordings" in values else NOTEBOOKS:
            assert declaration.read_declaration(packaged(name), values).outputs
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "parameters.md").read_text("utf-8")))
    assert {name for one in NOTEBOOKS for name in packaged(one).defaults} <= documented
