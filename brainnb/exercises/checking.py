"""Judging an answer. A function is tried on inputs that it has not seen."""

import copy
import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .answers import EXERCISES, Exercise

_RIGHT, _UNANSWERED = "Right.", "Not answered yet."
_N_TRIALS = 8


def check(name: str, answer: Any, on: Sequence | None = None) -> None:
    """Print whether the answer to an exercise is right, and if a function is not, where it fails.

    Parameters
    ----------
    name : str
        Such as "04.2".
    answer : number or callable
        As the exercise asks. ``...`` stands for no answer yet.
    on : tuple, optional
        Arguments from this run. A function that passes on small inputs is then tried on these.
    """
    if name not in EXERCISES:
        raise ValueError(f"There is no exercise {name!r}. Their names look like '04.2'.")
    exercise = EXERCISES[name]
    if answer is None or answer is ...:
        print(_UNANSWERED)
    elif callable(answer) != bool(exercise.draw):
        print(f"Not yet. This exercise asks for a {'function' if exercise.draw else 'number'}.")
    elif exercise.draw:
        random = np.random.default_rng(0)
        inputs = [exercise.draw(random) for _ in range(_N_TRIALS)]
        print(_judge_function(answer, exercise, inputs, on))
    elif _is_rounded_from(answer, exercise.solution):
        print(_RIGHT)
    else:
        print(f"Not yet: it is not {answer}. Hint: {exercise.hint}")


def _judge_function(
    answer: Callable, exercise: Exercise, inputs: list[tuple], own: Sequence | None
) -> str:
    for arguments in [*inputs, own] if own else inputs:
        # The answer gets a copy, which it may change.
        given, wanted = answer(*copy.deepcopy(arguments)), exercise.solution(*arguments)
        if given is None or given is ...:
            return _UNANSWERED
        if not _matches(given, wanted):
            names = inspect.signature(answer).parameters
            shown = [*zip(names, arguments, strict=False), ("yours", given), ("expected", wanted)]
            lines = [f"  {name}: {_as_text(value)}" for name, value in shown]
            return "\n".join([f"Not yet. Hint: {exercise.hint}", *lines])
    return f"{_RIGHT} For this run, it gives {_in_brief(given)}." if own else _RIGHT


def _in_brief(value: Any) -> str:
    numbers = np.ravel(value)
    if len(numbers) > 2:
        return f"{len(numbers)} values, from {numbers.min():.4g} to {numbers.max():.4g}"
    return " and ".join(f"{number:.4g}" for number in numbers)


def _as_text(value: Any) -> str:
    if callable(value):
        return "a black box"
    with np.printoptions(precision=4, suppress=True, linewidth=90, threshold=200):
        text = str(value)
    return textwrap.indent(f"\n{text}", "    ") if "\n" in text else text


def _matches(given: Any, wanted: Any) -> bool:
    """Within what single precision can hold."""
    try:
        slack = 1e-5 * np.abs(np.nan_to_num(wanted)).max()
        is_close = np.allclose(given, wanted, 1e-5, slack, equal_nan=True)
        return np.shape(given) == np.shape(wanted) and is_close
    except (TypeError, ValueError):
        return False


def _is_rounded_from(given: Any, wanted: float) -> bool:
    """A count must be exact. Any other number may be rounded, to two digits or more."""
    try:
        number = float(np.asarray(given).item())
    except (TypeError, ValueError):
        return False
    if wanted == round(wanted):
        return abs(number - wanted) < 1e-9
    roundings = [float(f"{wanted:.{n_digits}g}") for n_digits in range(2, 6)]
    return number in roundings or _matches(number, wanted)
