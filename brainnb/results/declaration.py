"""What a notebook says about itself: its parameters' rules, its needs and its outputs."""

import operator
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..store import fingerprint
from .notebooks import Notebook, packaged_folder
from .parameters import DIRECTORIES, nearest, typed_values


class Need(NamedTuple):
    notebook: str
    values: Mapping[str, Any]
    without: Sequence[str]
    strict: bool


class Declaration:
    """What a notebook's function ``declare(notebook)`` is given, to state its rules on.

    A rule holds for each item of a list, and a value of None passes it. A value that breaks a
    rule is refused at once.

    Parameters
    ----------
    notebook : Notebook
        The saved notebook, which gives the parameters' names and types.
    values : mapping
        Their values, perhaps still as text.

    Attributes
    ----------
    values : dict
        Each parameter's value so far; after ``reads``, with full paths.
    """

    def __init__(self, notebook: Notebook, values: Mapping[str, Any]) -> None:
        if not re.fullmatch(r"\w[\w -]*", notebook.name) or notebook.name in ("cache", "executed"):
            raise ValueError(f"{notebook.name!r} cannot be the name of a result's folder.")
        self.notebook = notebook
        self.values = typed_values(values, notebook.parameters)
        self.inputs: dict[str, dict[str, list[str]]] = {}
        self.needed: dict[str, Need] = {}
        self.outputs: list[str] = []
        self.new_paths: list[str] = []
        self.placements = list(DIRECTORIES)
        self.meanings_of_none: dict[str, Any] = {}
        self.folder_name = notebook.name

    @property
    def results_dir(self) -> Path:
        return Path(self.values["results_dir"] or "results").expanduser().resolve()

    @property
    def inputs_dir(self) -> Path:
        return Path(self.values["inputs_dir"] or self.results_dir).expanduser().resolve()

    def _items(self, names: Sequence[str]) -> Iterator[tuple[str, Any]]:
        for name in names:
            if name not in self.notebook.parameters:
                raise ValueError(
                    f"declare names {name!r}, which the cell tagged 'parameters' in "
                    f"{self.notebook.path.name} lacks. If you have just added it, save the "
                    f"notebook.{nearest(name, self.values, 0.6)}"
                )
            value = self.values.get(name)
            for item in value if isinstance(value, list) else [value]:
                if item is not None:
                    yield name, item

    def limit(
        self,
        *names: str,
        at_least: float | None = None,
        above: float | None = None,
        at_most: float | None = None,
        below: float | None = None,
    ) -> None:
        """Give numbers their limits.

        Parameters
        ----------
        *names : str
            Parameters of the notebook.
        at_least, above, at_most, below : float, optional
            In the parameters' own unit.
        """
        bounds = [
            ("at least", at_least, operator.ge),
            ("above", above, operator.gt),
            ("at most", at_most, operator.le),
            ("below", below, operator.lt),
        ]
        rules = [(words, bound, holds) for words, bound, holds in bounds if bound is not None]
        for name, item in self._items(names):
            if not all(holds(item, bound) for _, bound, holds in rules):
                allowed = " and ".join(f"{words} {bound:g}" for words, bound, _ in rules)
                raise ValueError(f"{name} is {item}; it must be {allowed}.")

    def require(self, holds: object, message: str, when: object = True) -> None:
        """State a rule about several parameters.

        Parameters
        ----------
        holds : bool
        message : str
            The error if it does not hold. It should say what to change.
        when : bool
            Whether the rule applies.
        """
        if when and not holds:
            raise ValueError(message)

    def choose(self, *names: str, among: Sequence[Any], or_matching: str | None = None) -> None:
        """Allow only some values.

        Parameters
        ----------
        *names : str
            Parameters of the notebook.
        among : sequence
            The values that are allowed.
        or_matching : str, optional
            A regular expression for further ones.
        """
        for name, item in self._items(names):
            if item not in among and not _matches(or_matching, item):
                choices = ", ".join(map(str, among))
                raise ValueError(f"{name} is {item!r}; it must be one of {choices}.")

    def reads(
        self,
        *names: str,
        words: Sequence[str] = (),
        or_matching: str | None = None,
        ending: str = "",
        only: Sequence[str] = (),
    ) -> None:
        """Say that parameters name input files or folders, or ``file.py:function``.

        These must exist. The notebook gets their full paths, and its result is stale once their
        content changes.

        Parameters
        ----------
        *names : str
            Parameters of the notebook.
        words : sequence of str
            Values that stand for a file, such as "sample".
        or_matching : str, optional
            A regular expression for values that need not exist here, such as names on a hub.
        ending : str
            Only values that end so are files.
        only : sequence of str
            Glob patterns for the files of a folder that count. By default all do.
        """
        for name, item in list(self._items(names)):
            text = str(item)
            if text in words or not text.lower().endswith(ending):
                continue
            path, function = _split_path(text)
            if os.path.exists(path):
                own = self.inputs.setdefault(name, {"paths": [], "only": list(only)})
                own["paths"].append(path)
                self._replace(name, item, path + function)
            elif not _matches(or_matching, text):
                hint = nearest(text, words, 0.6)
                raise ValueError(f"{name} is {item!r}, and there is no such file or folder.{hint}")

    def _replace(self, name: str, old: Any, new: str) -> None:
        value = self.values[name]
        is_list = isinstance(value, list)
        self.values[name] = [new if item == old else item for item in value] if is_list else new

    def creates(self, *names: str) -> None:
        """Say that parameters name files or folders to be made, which must not exist yet."""
        list(self._items(names))
        self.new_paths += names

    def placement(self, *names: str) -> None:
        """Say that parameters tell only where work is done, so no change to them outdates it."""
        list(self._items(names))
        self.placements += names

    def none_means(self, name: str, value: Any) -> None:
        """Say that None stands for a value, so that a result made with either fits the other."""
        list(self._items([name]))
        self.meanings_of_none[name] = value

    def needs(
        self,
        notebook: str,
        values: Mapping[str, Any] | None = None,
        without: Sequence[str] = (),
        strict: bool = False,
        called: str | None = None,
    ) -> None:
        """Ask for another notebook's result, as ``run.inputs[notebook]``.

        If it is missing, it is made first, with those of the user's parameters that it has.

        Parameters
        ----------
        notebook : str
            Its number, such as "02", or its name.
        values : mapping, optional
            Parameters to make it with, whatever the user gave.
        without : sequence of str
            The user's parameters that mean something else there, and are not passed on.
        strict : bool
            Refuse a result that was made with other values. Otherwise it is used as it is.
        called : str, optional
            Another name for it in ``run.inputs``, for several results of one notebook.
        """
        self.needed[called or notebook] = Need(notebook, values or {}, without, strict)

    def writes(self, *files: str, when: object = True) -> None:
        """Name files or folders of the result, without which ``run.finish`` refuses."""
        self.outputs += files if when else ()

    def own_folder(self, label: str, when: object = True) -> None:
        """Keep this result beside the usual one, in a folder whose name ends with ``.label``."""
        if not when:
            return
        if not re.fullmatch(r"[\w-]+", label):
            path, function = _split_path(label)
            label = path + function if os.path.exists(path) else label
            label = re.sub(r"[^\w-]", "_", f"{Path(label).stem}-{fingerprint(label)[:6]}")
        self.folder_name += f".{label}"


def _split_path(text: str) -> tuple[str, str]:
    """The full path in a value, and the ``:function`` that may follow it."""
    file, function = re.findall(r"^(.*?)((?<=\.py):\w*)?$", text, re.S)[0]
    return os.path.abspath(os.path.expanduser(file)), function


def _matches(pattern: str | None, value: Any) -> bool:
    return bool(pattern and re.fullmatch(pattern, str(value)))


def read_declaration(notebook: Notebook, given: Mapping[str, Any]) -> Declaration:
    """A notebook's declaration for these values and its defaults. No other cell is run."""
    own = {name: value for name, value in given.items() if name in notebook.parameters}
    declaration = Declaration(notebook, notebook.defaults | own)
    code = notebook.declaring_code()
    if code is None:
        refuse_old_copy(notebook)
        return declaration
    namespace: dict[str, Any] = dict.fromkeys(notebook.parameters) | declaration.values
    try:
        exec(compile(code, notebook.path.name, "exec"), namespace)
        namespace["declare"](declaration)
    except (NameError, TypeError, AttributeError) as error:
        raise ValueError(
            f"declare in {notebook.path} failed: {error}. It can use the parameters, and the "
            "imports and functions of its own cell."
        ) from error
    return declaration


def refuse_old_copy(notebook: Notebook) -> None:
    """A packaged notebook's copy that declares nothing would run without its needs."""
    if (packaged_folder() / f"{notebook.name}.ipynb").exists():
        raise ValueError(
            f"{notebook.path} has no function declare, so it is a copy from brainnb 0.1.0. "
            "Move it to another folder, get the new one with 'brainnb copy NEW_FOLDER', and "
            "carry your edits over."
        )
