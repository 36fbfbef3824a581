import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from small_notebooks import COUNT, DOUBLE, write_notebook

from brainnb import results, store

COUNTED, DOUBLED = results.Result("results/count"), results.Result("results/double")


def follow(command, message):
    """Run the commands that a message names."""
    lines = [line for line in message.splitlines() if line.startswith("brainnb run")]
    assert lines
    for line in lines:
        command(line.removeprefix("brainnb "))


def test_only_a_change_that_matters_runs_a_notebook_again(command):
    command("run count")
    os.utime("texts/a.txt", (0, 0))
    shutil.copytree("texts", "moved")
    for same in ("", "-p device cuda", "-p factor 3", "-p texts moved", "-p scale 01"):
        assert "is up to date" in command(f"run count {same}")
    assert "scale was 1 and is now 2" in command("run count -p scale 2")
    Path("texts/a.txt").write_text("seven")
    assert "the files of texts have changed" in command("run count -p scale 2")
    (COUNTED / "counts.nc").write_bytes(b"")
    with pytest.warns(UserWarning, match="kept"):
        assert "counts.nc is missing or altered" in command("run count -p scale 2")
    (COUNTED / "report.html").unlink()
    assert "report.html is missing" in command("run count -p scale 2")


def test_a_needed_result_is_made_once_and_never_replaced(command):
    assert "Running count: double needs it" in command("run double -p scale 3")
    before = store.fingerprint(COUNTED.folder)
    shutil.copytree("texts", "others")
    Path("others/b.txt").write_text("more")
    printed = command("run double -p texts others -p factor 4")
    assert "Using results/count, made with" in printed and "It stays as it is" in printed
    assert store.fingerprint(COUNTED.folder) == before and DOUBLED.summary["total"] == 60


def test_a_strict_need_refuses_other_values_and_names_the_command(command):
    write_notebook("double", DOUBLE, 'needs("count")', 'needs("count", strict=True)')
    command("run double -p scale 3")
    follow(command, command("run double -p scale 4", succeeds=False))
    command("run double -p scale 4")
    assert DOUBLED.summary["total"] == 40


def test_values_that_mean_something_else_are_not_passed_on(command):
    write_notebook("double", DOUBLE, '"count")', '"count", {"label": "x"}, without=["scale"])')
    command("run double -p scale 3")
    assert results.Result("results/count.x").parameters["scale"] == 1


def test_a_stale_need_is_marked_and_refused_until_its_command_is_run(command):
    command("run double -p scale 3 -p results_dir 'my results'")
    Path("texts/b.txt").write_text("x")
    message = command("run double -p results_dir 'my results'", succeeds=False)
    assert "count is stale: the files of texts have changed" in message
    assert "count is stale" in command("table 'my results'")
    follow(command, message)
    assert results.Result("my results/count").summary["total"] == 18
    index = Path("my results/index.html").read_text()
    assert index.count("<b>Stale:</b>") == 1 and "count has changed" in index
    assert "count has changed" in command("run double -p results_dir 'my results'")
    assert "Stale" not in Path("my results/index.html").read_text()


def test_a_stale_result_is_refused_also_when_it_is_named_as_a_folder(command):
    command("run count")
    command("run count -p texts texts -p label first")
    write_notebook("count", COUNT, "store.visible_files(Path(texts))", "Path(texts).glob('*.csv')")
    message = command("run count -p texts results/count.first -p label second", succeeds=False)
    assert "count.first is stale: the code that computed it has changed" in message


@pytest.mark.parametrize(
    ("old", "new", "is_stale", "runs_again"),
    [
        ("scale * len", "2 * scale * len", True, True),
        ("sizes = [", "# a remark\nsizes  =  [", False, False),
        ("sizes = [", "print(scale)\nscale\nsizes = [", False, True),
        ("at_least=1", "above=0", False, True),
        ('device = "cpu"', 'device = "mps"', False, False),
    ],
)
def test_an_edit_makes_a_result_stale_only_if_it_computes(command, old, new, is_stale, runs_again):
    command("run double")
    write_notebook("count", [*COUNT, "answer = 42"], old, new)
    assert ("is stale" in command("run double", succeeds=not is_stale)) == is_stale
    assert ("Running" in command("run count")) == runs_again
    assert ("Running" in command("run double")) == is_stale


def test_results_inside_an_input_are_no_input(command):
    command("run count -p results_dir texts/out")
    assert "is up to date" in command("run count -p results_dir texts/out")
    command("run count -p results_dir texts")
    assert "is up to date" in command("run count -p results_dir texts")
    command("run count")
    assert COUNTED.summary["total"] == 5


def test_a_results_folder_can_move(command):
    command("run double")
    Path("results").rename("archive")
    assert command("run count double -p results_dir archive").count("is up to date") == 2


def test_a_sweep_shares_one_input_and_makes_one_table(command):
    command("run count -p scale 2")
    before = store.fingerprint(COUNTED.folder)
    for factor in (3, 4):
        command(f"run double -p factor {factor} -p inputs_dir results -p results_dir s/{factor}")
    command("table s/3 s/4 --csv sweep.csv")
    table = pd.read_csv("sweep.csv").set_index("result")
    assert table.to_dict("list") == {"factor": [3, 4], "total": [30, 40]}
    assert store.fingerprint(COUNTED.folder) == before and not Path("s/3/count").exists()
    command("run count -p scale 5")
    assert results.collect("s/3").stale.tolist() == ["count has changed"]


def test_notebooks_that_need_each_other_are_refused(command):
    write_notebook("count", COUNT, 'notebook.reads("texts")', 'notebook.needs("double")')
    assert "needs itself" in command("run double", succeeds=False)
