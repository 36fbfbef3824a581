"""A ``parameters`` cell's names and types, and reading values as they were typed."""

import ast
import difflib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..text import read_text

_NONE = type(None)
_TYPES: dict[str, type] = {kind.__name__: kind for kind in (bool, int, float, str, list)}
_TYPES |= {"None": _NONE, "Optional": _NONE}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBERS = {int: r"[-+]?\d[\d_]*", float: r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?"}


class Parameter(NamedTuple):
    default: Any  # ... if it is computed, and so unknown until the cell runs
    types: tuple[type, ...] = (object,)
    item_types: tuple[type, ...] = (object,)  # of a list


# Every notebook has these, whether or not its cell shows them.
DIRECTORIES = {
    "results_dir": Parameter("results", (str,)),
    "inputs_dir": Parameter(None, (str, _NONE)),
}


def parse_cell(source: str) -> dict[str, Parameter]:
    """The assignments of a cell. A type comes from the annotation, or else from the value."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        # The saved cell has a mistake, which may be mended in the kernel already.
        lines = source.splitlines()
        if len(lines) > 1:
            return {name: one for line in lines for name, one in parse_cell(line).items()}
        return {name: Parameter(...) for name in re.findall(r"^(\w+)\s*[:=]", source)}
    found: dict[str, Parameter] = {}
    for statement in statements:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            is_annotated = isinstance(statement, ast.AnnAssign)
            target = next(ast.iter_child_nodes(statement))
            if not isinstance(target, ast.Name):
                continue
            parameter = _parameter(statement.value, getattr(statement, "annotation", None))
            if target.id in found and not is_annotated:  # a later line changes only the value
                parameter = found[target.id]._replace(default=parameter.default)
            found[target.id] = parameter
    return found


def _parameter(value: ast.expr, annotation: ast.expr | None) -> Parameter:
    try:
        default = ast.literal_eval(value)
    except ValueError:
        default = ...
    written = ast.unparse(annotation) if annotation else type(default).__name__
    items = re.search(r"list\[(.*?)\]", written)
    if items:
        item_types = _named_types(items[1])
    elif isinstance(default, list) and default:
        item_types = _named_types(" ".join(type(item).__name__ for item in default))
    else:
        item_types = (object,)
    return Parameter(default, _named_types(re.sub(r"list\[.*?\]", "list", written)), item_types)


def _named_types(text: str) -> tuple[type, ...]:
    names = dict.fromkeys(re.findall(r"\w+", text))
    return tuple(_TYPES.get(name, object) for name in names if name != "Union")


def read_file(path: Path) -> dict[str, Any]:
    """A YAML file's values as text, since YAML itself reads 010 as 8, and yes as True."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a page
    try:
        values = yaml.load(text, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold one 'name: value' on each line.")
    return values


def nearest(name: str, options: Iterable[str], cutoff: float = 0) -> str:
    """A sentence that suggests the likeliest option, or nothing."""
    matches = difflib.get_close_matches(str(name).lower(), list(options), 1, cutoff)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def typed_values(values: Mapping[str, Any], known: Mapping[str, Parameter]) -> dict[str, Any]:
    """Each value as its parameter's type. Unknown names and wrong types are refused."""
    for name in values:
        if name not in known:
            raise ValueError(f"There is no parameter {name!r}.{nearest(name, known)}")
    return {name: _typed(name, value, known[name]) for name, value in values.items()}


def _typed(name: str, value: Any, parameter: Parameter) -> Any:
    types = parameter.types
    if isinstance(value, str) and value.startswith("[") and (list in types or object in types):
        try:
            value = yaml.load(value, yaml.BaseLoader)
        except yaml.YAMLError:
            raise ValueError(f"{name} is {value!r}, which cannot be read as a list.") from None
    is_sequence = isinstance(value, list | tuple | range)
    if (is_sequence and list in types) or (isinstance(value, list) and object in types):
        return [_typed(name, item, Parameter(..., parameter.item_types)) for item in value]
    single = _single(value, types)
    if single is ... and list in types:
        single = _single(value, (_NONE, *parameter.item_types))
        if single is not ...:
            return [] if single is None else [single]
    if single is ...:
        wanted = " or ".join(kind.__name__.replace("NoneType", "None") for kind in types)
        raise ValueError(f"{name} is {value!r}; it must be {wanted}.")
    return single


def _single(value: Any, types: tuple[type, ...]) -> Any:
    """One value as one of the types, or ... if it is none of them."""
    if isinstance(value, Path) and object not in types:
        value = os.fspath(value)
    if isinstance(value, str):
        return _from_text(value, types)
    if object in types or type(value) in types:
        return value
    if type(value) is int and float in types:
        return float(value)
    return str(value) if type(value) is int and str in types else ...


def _from_text(text: str, types: tuple[type, ...]) -> Any:
    if object in types:
        # Nothing says what it is, so it is a number only if that loses nothing, as 010 would.
        guess = _from_text(text, (_NONE, int, float, str))
        if text.lower() in ("true", "false"):
            return _TRUTHS[text.lower()]
        return text if re.match(r"0\d", text) else guess
    if _NONE in types and text.lower() in ("none", "null", "~", ""):
        return None
    if bool in types and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    for kind, pattern in _NUMBERS.items():
        if kind in types and re.fullmatch(pattern, text):
            return kind(text.replace("_", ""))
    return text if str in types else ...
