"""Fingerprints of code: a function, and every definition of the package that it leads to.

Comments, docstrings and layout do not count, and neither does code that the function never names.
"""

import ast
import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

_FOLDER = Path(__file__).parent
_PACKAGE = __name__.partition(".")[0]
# These decide where work is done and kept, and never what comes of it.
_PLUMBING = ("jobs", "store", "sources", "results")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def _read_package() -> dict[str, bytes]:
    return {
        ".".join(file.relative_to(_FOLDER.parent).with_suffix("").parts): file.read_bytes()
        for file in _FOLDER.rglob("[!.]*.py")
    }


# Read now: a file that is edited while a kernel lives is not the code that runs in it.
_TEXTS = _read_package()


class _Module(NamedTuple):
    definitions: dict[str, list[ast.stmt]]  # under "" are statements that define no name
    imports: dict[str, str]


def without_docstrings(tree: ast.Module) -> ast.Module:
    """Remove every docstring from a syntax tree, in place."""
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree


def _imports(tree: ast.AST, module: str) -> dict[str, str]:
    """The full name behind each imported one, as "module:name"."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            parents = module.split(".")[: -node.level] if node.level else []
            for alias in node.names:
                origin = ".".join(filter(None, [*parents, node.module]))
                found[alias.asname or alias.name] = f"{origin}:{alias.name}"
        elif isinstance(node, ast.Import):
            for alias in node.names:
                first = alias.name.partition(".")[0]
                found[alias.asname or first] = alias.name if alias.asname else first
    return found


def _defined_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, _DEFINITIONS):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return []
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return [node.id for one in targets for node in ast.walk(one) if isinstance(node, ast.Name)]
    return [""]


@functools.cache
def _module(name: str) -> _Module | None:
    file = next((one for one in (name, f"{name}.__init__") if one in _TEXTS), None)
    if file is None:
        return None
    tree = without_docstrings(ast.parse(_TEXTS[file]))
    definitions: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        for defined in _defined_by(statement):
            definitions.setdefault(defined, []).append(statement)
    return _Module(definitions, _imports(tree, file))


def _chains(node: ast.AST) -> Iterator[list[str]]:
    """Each name that is used, with the attributes that follow it."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield [node.id, *attributes]
    for child in ast.iter_child_nodes(node):
        yield from _chains(child)


def _resolve(full_name: str) -> list[tuple[str, str]]:
    """The module and name of each definition that a full name stands for."""
    place, *rest = full_name.split(":") if ":" in full_name else full_name.split(".", 1)
    rest = rest[0].split(".") if rest else []
    while module := _module(place):
        if not rest:
            return [(place, name) for name in module.definitions]
        name = rest.pop(0)
        if name in module.definitions:
            return [(place, name)]
        if module.imports.get(name, f"{place}:{name}") != f"{place}:{name}":
            return _resolve(".".join([module.imports[name], *rest]))
        place = f"{place}.{name}"
    return []


@functools.cache
def _definition(place: str, name: str) -> tuple[str, list[str]]:
    """A definition's text, with any data file that it names; and the full names that it uses."""
    module = _module(place)
    assert module is not None
    statements = module.definitions[name] + module.definitions.get("", [])
    text = "\n".join(map(ast.unparse, statements))
    for file in sorted((_FOLDER / "data").glob("*.*")):
        if file.name in text:
            text += hashlib.sha256(file.read_bytes()).hexdigest()
    chains = [chain for statement in statements for chain in _chains(statement)]
    known = [chain for chain in chains if chain[0] in module.definitions | module.imports]
    return text, [f"{place}:{'.'.join(chain)}" for chain in known]


@functools.cache
def _digest(full_names: frozenset[str], leave_out: tuple[str, ...]) -> str:
    texts, waiting = {}, list(full_names)
    while waiting:
        for place, name in _resolve(waiting.pop()):
            part = place.removeprefix(f"{_PACKAGE}.").partition(".")[0]
            if (place, name) not in texts and part not in leave_out:
                texts[place, name], used = _definition(place, name)
                waiting += used
    return hashlib.sha256("\n".join(sorted(texts.values())).encode()).hexdigest()


def of_statements(
    statements: Iterable[ast.stmt], within: ast.Module, leave_out: Collection[str] = ()
) -> str:
    """The fingerprint of some of a program's statements, and of the package's code behind them.

    ``within`` is the whole program, whose imports say what the names mean. ``leave_out`` names
    parts of the package that do not count.
    """
    imports = _imports(within, "")
    kept = [one for one in statements if not isinstance(one, ast.Import | ast.ImportFrom)]
    chains = [chain for one in kept for chain in _chains(one) if chain[0] in imports]
    used = frozenset(".".join([imports[first], *rest]) for first, *rest in chains)
    meanings = sorted(name for name in used if not name.startswith(_PACKAGE))
    text = repr([list(map(ast.unparse, kept)), meanings, _digest(used, (*_PLUMBING, *leave_out))])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def of_function(function: Callable) -> str:
    """The fingerprint of a function's code, and of the functions and classes that it holds.

    A function of the package counts as the whole definition that it is written in.
    """
    own, foreign, seen = set(), [], set()
    waiting: list[Any] = [function]
    while waiting:
        item = waiting.pop()
        if isinstance(item, functools.partial):
            waiting += [item.func, *item.args, *item.keywords.values()]
        elif inspect.ismethod(item):
            waiting += [item.__func__, item.__self__]
        elif not (inspect.isfunction(item) or inspect.isclass(item)):
            waiting.append(type(item))
        elif id(item) not in seen:
            seen.add(id(item))
            is_own = str(item.__module__).startswith(f"{_PACKAGE}.")
            if is_own:
                own.add(f"{item.__module__}:{item.__qualname__.partition('.')[0]}")
            if inspect.isfunction(item):
                waiting += _closure_of(item)
            if inspect.isfunction(item) and not is_own:
                foreign.append(_instructions(item.__code__, item.__doc__))
                waiting += _named_by(item)
    text = repr([foreign, _digest(frozenset(own), _PLUMBING)])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _closure_of(function: FunctionType) -> list[Any]:
    held = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # a variable that has no value yet
            held.append(cell.cell_contents)
    return held


def _named_by(function: FunctionType) -> list[Any]:
    """The functions and classes that a user's function names: the user's own, and the package's."""
    names = _names(function.__code__)
    named = [function.__globals__.get(name) for name in names]
    for module in filter(inspect.ismodule, list(named)):
        named += [vars(module).get(name) for name in names]
    definitions = [one for one in named if inspect.isfunction(one) or inspect.isclass(one)]
    origins = (function.__module__, _PACKAGE)
    return [one for one in definitions if str(one.__module__).startswith(origins)]


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for one in inner for name in _names(one))]


def _instructions(code: CodeType, docstring: str | None = None) -> list:
    """A user's function may have no source to read, as in a notebook."""
    constants: list[Any] = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constants.append(_instructions(constant))
        elif isinstance(constant, frozenset):  # whose order changes from one process to the next
            constants.append(sorted(map(repr, constant)))
        elif constant is not docstring:
            constants.append(constant)
    return [code.co_code, code.co_names, constants]
