"""Every public name is on an API page, is needed, and says what it takes and gives."""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import re

import pytest
from command import ROOT
from griffe import Docstring

import brainnb

MODULES = [
    importlib.import_module(f"brainnb.{module.name}")
    for module in pkgutil.iter_modules(brainnb.__path__)
    if module.name != "__main__"
]
PACKAGES = {one.__name__.split(".")[1]: one for one in MODULES if hasattr(one, "__all__")}
PUBLIC = {
    f"{package}.{name}": getattr(module, name)
    for package, module in PACKAGES.items()
    for name in module.__all__
}
NOTEBOOK_CODE = "\n".join(
    "".join(cell["source"])
    for path in (ROOT / "notebooks").glob("*.ipynb")
    for cell in json.loads(path.read_bytes())["cells"]
)
MANUAL = "\n".join(path.read_text("utf-8") for path in (ROOT / "docs").glob("*.md"))
SHOWN = set(re.findall(rf"(?=\b((?:{'|'.join(PACKAGES)})\.\w+))", NOTEBOOK_CODE + MANUAL))


def names_in(package):
    return [name for name in PUBLIC if name.startswith(f"{package}.")]


def test_every_package_has_one_api_page():
    pages = "\n".join(path.read_text("utf-8") for path in (ROOT / "docs" / "api").glob("*.md"))
    assert sorted(re.findall(r"(?m)^::: brainnb\.(\w+)$", pages)) == sorted(PACKAGES)


@pytest.mark.parametrize("package", PACKAGES)
def test_no_public_name_is_hidden_behind_a_file_of_the_same_name(package):
    """The pages would show the file instead."""
    files = pkgutil.iter_modules(getattr(PACKAGES[package], "__path__", []))
    assert not {file.name for file in files} & set(PACKAGES[package].__all__)


@pytest.mark.parametrize("package", PACKAGES)
def test_a_notebook_or_the_manual_uses_every_public_name(package):
    """A class also counts where a function that is used takes it or returns it."""
    used = [PUBLIC[name] for name in SHOWN & set(PUBLIC) if callable(PUBLIC[name])]
    types = set(re.findall(r"\w+", " ".join(str(inspect.signature(one)) for one in used)))
    unused = [
        name
        for name in names_in(package)
        if name not in SHOWN
        and not (inspect.isclass(PUBLIC[name]) and PUBLIC[name].__name__ in types)
    ]
    assert not unused


@pytest.mark.parametrize("package", PACKAGES)
def test_a_packages_docstring_describes_its_constants(package):
    """The pages leave out a name that has no docstring of its own."""
    constants = {name.split(".")[1] for name in names_in(package) if not callable(PUBLIC[name])}
    assert constants <= set(re.findall(r"\w+", PACKAGES[package].__doc__))


def undocumented(thing):
    """The arguments, and the result, that a docstring leaves out."""
    text = inspect.cleandoc(thing.__doc__ or "")
    if not text or text.startswith(f"{thing.__name__}("):  # the one that Python makes up
        return ["docstring"]
    sections = {one.kind.value: one.value for one in Docstring(text).parse("numpy", warnings=False)}
    entries = [*sections.get("parameters", []), *sections.get("attributes", [])]
    named = {name.strip("* ") for entry in entries for name in entry.name.split(",")}
    signature = inspect.signature(thing)
    lacking = [name for name in signature.parameters if name not in named and name[0] != "_"]
    gives = inspect.isfunction(thing) and signature.return_annotation not in (None, "None")
    return lacking + ["Returns"] * (gives and not {"returns", "yields"} & set(sections))


@pytest.mark.parametrize("package", PACKAGES)
def test_every_docstring_names_each_argument_and_the_result(package):
    definitions = {
        name: inspect.unwrap(PUBLIC[name])
        for name in names_in(package)
        if inspect.isclass(PUBLIC[name]) or inspect.isfunction(inspect.unwrap(PUBLIC[name]))
    }
    assert not {name: gaps for name, one in definitions.items() if (gaps := undocumented(one))}


def test_gaps_in_a_docstring_are_found():
    def double(values, *, times=2) -> list:
        """Double the values, two times by default.

        Parameters
        ----------
        values : list
            Numbers.
        """

    assert undocumented(double) == ["times", "Returns"]
    assert undocumented(dataclasses.make_dataclass("Bare", ["size"])) == ["docstring"]


@pytest.mark.parametrize(
    "name", ["models.combine", ".untrained", ".module", ".path", ".onset_ms", ".alignment"]
)
def test_the_manual_shows_the_names_that_programs_rely_on(name):
    assert re.search(rf"{re.escape(name)}\b", MANUAL)
