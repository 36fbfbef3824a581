import contextlib
import itertools
import os
import shutil
import threading
from pathlib import Path

import pytest
from small_notebooks import COUNT, run_cells

from brainnb import results, store
from brainnb.results import publishing

COUNTED = results.Result("results/count")


def test_a_folder_with_files_and_no_record_is_refused(command):
    Path("mine/count").mkdir(parents=True)
    Path("mine/count/thesis.docx").write_text("years")
    for notebook in ("count", "double"):
        assert "no result of brainnb" in command(f"run {notebook} -p results_dir mine", False)
    assert [file.name for file in Path("mine").rglob("*")] == ["count", "thesis.docx"]


def test_the_users_files_in_and_beside_a_result_stay(command):
    command("run count -p results_dir .")
    mine = ["index.html", "count/notes.txt", "count/.hidden", "count/deep/er.txt", "cache/mine"]
    for name in mine:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    Path("count/empty").mkdir()
    Path("count/shortcut").symlink_to("../texts")
    Path("count/counts.csv").write_text("sorted and annotated")
    assert "is up to date" in command("run count -p results_dir .")
    with pytest.warns(UserWarning, match="counts.kept-1.csv"):
        assert "brainnb-index.html" in command("run count -p results_dir . -p scale 2")
    command("run count -p results_dir . -p scale 3")
    command("clean .")
    assert [Path(name).read_text() for name in mine] == mine
    assert Path("count/empty").is_dir() and Path("count/shortcut/a.txt").exists()
    assert Path("count/counts.kept-1.csv").read_text() == "sorted and annotated"
    assert results.Result("count").summary["total"] == 15


def test_a_file_that_the_new_result_lacks_goes(project):
    run_cells([*COUNT[:5], "run.json(1, 'more/extra')", COUNT[5]])
    run_cells(COUNT)
    assert not (COUNTED / "more").exists()


def test_arrays_are_published_without_a_copy(project):
    namespace = run_cells(COUNT[:5])
    staged = namespace["run"].result / "counts.nc"
    run_cells(COUNT[5:], namespace)
    assert staged.samefile(COUNTED / "counts.nc")
    (namespace["run"] / "counts.nc").write_text("written over in place")
    assert COUNTED.array("counts").item() == 5


def test_a_kill_at_any_step_loses_nothing(project, monkeypatch):
    run_cells(COUNT, scale=2, results_dir="new")
    run_cells(COUNT)
    (COUNTED / "notes.txt").write_text("mine")
    Path("results").rename("saved")
    totals = []
    for last_step in range(14):
        shutil.rmtree("results", ignore_errors=True)
        shutil.copytree("saved", "results")
        steps = itertools.count()

        def killable(function, steps=steps, last_step=last_step):
            def step(*arguments, **options):
                if next(steps) == last_step:
                    raise KeyboardInterrupt
                return function(*arguments, **options)

            return step

        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
            for name in ("rename", "unlink", "rmdir"):
                patch.setattr(os, name, killable(getattr(os, name)))
            publishing.publish(Path("new/count"), COUNTED.folder)
        assert COUNTED.exists() and (COUNTED / "notes.txt").read_text() == "mine"
        files = COUNTED.record["files"]
        assert all(store.is_intact(COUNTED / name, one) for name, one in files.items())
        assert set(os.listdir(COUNTED.folder)) == {*files, "record.json", "notes.txt"}
        totals.append(COUNTED.summary["total"])
    assert totals == sorted(totals) and set(totals) == {5, 10}


def test_jobs_that_share_a_folder_never_leave_a_mixture(project):
    runs = [run_cells(COUNT[:5], scale=scale) for scale in range(1, 7)]
    threads = [threading.Thread(target=run_cells, args=(COUNT[5:], one)) for one in runs]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert all(one["run"].result.folder == COUNTED.folder.resolve() for one in runs)
    assert COUNTED.array("counts").item() == 5 * COUNTED.parameters["scale"]
    assert set(os.listdir(COUNTED.folder)) == {*COUNTED.record["files"], "record.json"}


def test_what_a_killed_run_left_goes_and_a_live_runs_files_stay(project):
    live = run_cells(COUNT[:5])
    Path("results/.staging-killed/textgrids").mkdir(parents=True)
    run_cells(COUNT, scale=2)
    assert not Path("results/.staging-killed").exists()
    run_cells(COUNT[5:], live)
    assert COUNTED.summary["total"] == 5


def test_a_folder_that_cannot_be_written_to_is_refused_at_once(command, monkeypatch):
    def refuse(dir):  # permissions do not bind root, who runs these tests in a container
        raise PermissionError(13, "Permission denied", dir)

    monkeypatch.setattr(publishing.tempfile, "TemporaryFile", refuse)
    message = command("run double", succeeds=False)
    assert "cannot be written to: Permission denied" in message and "Running" not in message


def test_a_damaged_record_stops_only_its_own_notebook(command):
    command("run count")
    (COUNTED / "record.json").write_text("{")
    for arguments in ("run count", "run double", "clean"):
        assert "record.json is damaged" in command(arguments, succeeds=False)
    command("run count -p label other")
