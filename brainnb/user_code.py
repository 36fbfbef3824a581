"""A user's Python file, with the files beside it that it imports."""

import ast
import importlib
import os
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def files_of(script: Path) -> list[Path]:
    """A Python file, and all that it imports from its own folder, directly or not."""
    found = [script]
    for file in found:  # grows while it is read
        for module in _imported(file, script.parent):
            options = [module.with_name(f"{module.name}.py"), module / "__init__.py"]
            found += [option for option in options if option.is_file() and option not in found]
    return found


def _imported(file: Path, root: Path) -> Iterator[Path]:
    """Where each module and package that a file names would lie, without a suffix."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # running the file will report it
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            folder, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folder = file.parent.joinpath(*[".."] * (node.level - 1)) if node.level else root
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            if parts[0] != __package__:  # brainnb's own checkout may lie beside the file
                for length in range(1, len(parts) + 1):
                    yield Path(os.path.normpath(folder.joinpath(*parts[:length])))


def run(script: Path) -> dict[str, Any]:
    """Run a file and return its names. What it imports from beside it is read anew."""
    script = script.absolute()
    own = {str(file) for file in files_of(script)}
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in own:
            del sys.modules[name]
    importlib.invalidate_caches()
    sys.path.insert(0, str(script.parent))
    try:
        return runpy.run_path(str(script))
    finally:
        sys.path.remove(str(script.parent))


def function(name: str) -> Any:
    """Run the file in ``file.py:function``, and return the function."""
    file, _, wanted = name.rpartition(":")
    defined = run(Path(file).expanduser())
    if wanted not in defined:
        raise ValueError(f"{file} defines no {wanted}.")
    return defined[wanted]


def n_required(script: Path, name: str) -> int | None:
    """How many arguments a function needs, without running its file; None if it is not there."""
    try:
        tree = ast.parse(script.read_bytes())
    except (OSError, SyntaxError):  # running the file will report it
        return None
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return len(node.args.posonlyargs + node.args.args) - len(node.args.defaults)
    return None
