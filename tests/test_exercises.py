import itertools

import numpy as np
import pytest

from brainnb import exercises


def flip_p(values):
    signs = np.array(list(itertools.product([1, -1], repeat=len(values))))
    return np.mean((signs / len(values)) @ values >= values.mean())


def deltas_in_float32(features):
    padded = np.pad(features.astype(np.float32), ((1, 1), (0, 0)), "edge")
    return (padded[2:] - padded[:-2]) / 2


def lookahead_from_two_axes(layer):
    click = np.zeros((60, 3))
    click[40] = 1
    return 40 - layer(click).any(axis=1).argmax()


def spoiling_its_input(a, b):
    a[:] = b
    return 1.0


@pytest.mark.parametrize(
    ("name", "answer", "verdict"),
    [
        ("01.1", 100, "Not yet: it is not 100"),
        ("01.1", "many", "Not yet"),
        ("01.1", ..., "Not answered"),
        ("01.2", lambda features: ..., "Not answered"),
        ("01.2", deltas_in_float32, "Right"),
        ("03.1", 0.00026, "Right"),
        ("03.1", 0.01 / 39, "Not yet"),
        ("03.1", 0.0003, "Not yet"),
        ("04.1", 80_000, "Not yet"),
        ("04.2", 0.5, "Not yet. This exercise asks for a function"),
        ("04.2", spoiling_its_input, "Not yet"),
        ("04.3", flip_p, "Right"),
        ("06.1", 0.87, "Right"),
        ("06.1", 0.02 ** (1 / 30), "Not yet"),
        ("08.3", lookahead_from_two_axes, "Right"),
    ],
)
def test_right_answers_pass_and_near_misses_do_not(name, answer, verdict, capsys):
    exercises.check(name, answer)
    assert capsys.readouterr().out.startswith(verdict)


def test_a_function_is_tried_on_the_runs_own_data_too(capsys):
    indices = np.arange(12.0, 1, -1)
    exercises.check("08.1", lambda values: values.argmin() / (len(values) - 1), on=(indices,))
    assert capsys.readouterr().out == "Right. For this run, it gives 1.\n"
    exercises.check("08.1", lambda values: values[:9].argmin() / (len(values) - 1), on=(indices,))
    assert "yours: 0.8" in capsys.readouterr().out


def test_a_wrong_function_is_shown_its_input_and_both_outputs(capsys):
    exercises.check("08.2", lambda kernels, strides: kernels.sum())
    lines = dict(line.strip().split(": ") for line in capsys.readouterr().out.splitlines()[1:])
    assert list(lines) == ["kernels", "strides", "yours", "expected"]
    assert int(lines["yours"]) == sum(map(int, lines["kernels"].strip("[]").split()))
