"""Several notebooks at a time."""

from pathlib import Path

import pytest
from command import brainnb
from small_notebooks import COUNT, write_notebook

from brainnb import jobs, results
from brainnb.jobs import free_bytes

MEET = """import time
Path("{own}").touch()
for _ in range(6000):
    if Path("{other}").exists():
        break
    time.sleep(0.01)
assert Path("{other}").exists()
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("BRAINNB_THREADS", "2")
    monkeypatch.setattr(jobs, "free_bytes", lambda: 1e11)


def write_like_count(name, first="", old="", new=""):
    cells = [*COUNT[:2], COUNT[2].replace('"count"', f'"{name}"'), first, *COUNT[3:]]
    write_notebook(name, cells, old, new)


def test_independent_notebooks_run_at_once_and_others_wait(command):
    write_like_count("count", MEET.format(own="a", other="b"))
    write_like_count("other", MEET.format(own="b", other="a"))
    assert command("run double other count").count("Running") == 3
    assert results.Result("results/double").summary["total"] == 10


def test_a_notebook_waits_for_a_result_that_a_parameter_names(command):
    command("run count")
    write_like_count("count", "import time; time.sleep(0.5)")
    reading = 'sizes = [results.Result(texts).summary["total"]]'
    cells = ['texts = "results/count"\nscale = 1\nlabel = None\ndevice = "cpu"', COUNT[1]]
    write_notebook("reader", [*cells, COUNT[2].replace('"count"', '"reader"'), reading, *COUNT[4:]])
    command("run count reader -p scale 3")
    assert results.Result("results/reader").summary["total"] == 15


def test_an_error_in_one_notebook_stops_the_other_and_keeps_its_message(project):
    if free_bytes() < 14e9:  # the command has a process of its own, which sees the true memory
        pytest.skip("two notebooks at once need more free memory")
    write_like_count("count", "import time; Path('b').touch(); time.sleep(120)")
    write_like_count("other", MEET.format(own="a", other="b") + "raise KeyError('typo')")
    printed = brainnb(project, "run count other", succeeds=False)
    assert "other stopped with KeyError: 'typo'" in printed and "Traceback" not in printed
    assert not results.Result("results/count").exists()
    assert not list(Path("results").glob(".staging-*"))
