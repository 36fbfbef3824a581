"""Rules that the package and the notebooks keep to, and that need no run."""

import ast
import json
import re
from pathlib import Path

import papermill
import pytest
import yaml

from brainnb import exercises
from brainnb.results import parameters

ROOT = Path(__file__).parents[1]
EVERYONE = {"stats", "store", "results", "jobs", "text"}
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
}
MAY_IMPORT = {
    "speech": {"phones"},
    "hmm": {"phones", "speech"},
    "models": {"phones", "speech", "frontend", "hmm", "decoding", "bands"},
    "bands": {"phones", "speech", "frontend"},
    "decoding": {"phones", "speech", "hmm"},
    "selectivity": {"phones"},
    "brain": {"speech"},
    "plots": {"phones"},
    "widgets": ANALYSES | {"plots"},
    "exercises": ANALYSES,
    "__main__": {"cli"},
}


def test_import_layers():
    for file in (ROOT / "brainnb").rglob("*.py"):
        parts = file.relative_to(ROOT / "brainnb").with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                used = {node.module.split(".")[0]} if node.module else {a.name for a in node.names}
                assert used <= EVERYONE | MAY_IMPORT.get(parts[0], set()), file


@pytest.mark.parametrize("name", parameters.NOTEBOOKS)
def test_a_notebook_keeps_to_the_style(name):
    cells = json.loads((ROOT / "notebooks" / f"{name}.ipynb").read_bytes())["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    tags = [tag for cell in code for tag in cell["metadata"].get("tags", [])]
    assert tags.count("parameters") == 1 and tags.count("solution") >= 3
    assert not any(cell["outputs"] for cell in code)
    assert sum(len(cell["source"]) > 20 for cell in code) <= 2
    assert all(
        part in "".join(cells[0]["source"])
        for part in ("?**", "You will learn", "Before this", "Time")
    )


@pytest.mark.parametrize("name", parameters.NOTEBOOKS)
def test_papermill_knows_every_parameter(name):
    known = papermill.inspect_notebook(str(ROOT / "notebooks" / f"{name}.ipynb"))
    assert list(known) == list(parameters.defaults(name))


def test_presets_are_valid_and_every_parameter_is_in_the_manual():
    for preset in (ROOT / "notebooks" / "presets").glob("*.yml"):
        assert parameters.check(yaml.safe_load(preset.read_text()))
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "parameters.md").read_text("utf-8")))
    assert {name for one in parameters.NOTEBOOKS for name in parameters.defaults(one)} <= documented


@pytest.mark.parametrize(
    ("name", "answer", "verdict"),
    [
        ("01.1", 100, "Not yet"),
        ("01.1", "many", "Not yet"),
        ("01.1", ..., "Not answered"),
        ("04.2", lambda a, b: 0.5, "Not yet"),
        ("04.2", 0.5, "Not yet"),
    ],
)
def test_a_wrong_answer_is_told_so(name, answer, verdict, capsys):
    exercises.check(name, answer)
    assert capsys.readouterr().out.startswith(verdict)
