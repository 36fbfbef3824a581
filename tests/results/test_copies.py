import json
import shutil
from pathlib import Path

import nbformat
import pytest
from command import NOTEBOOKS, ROOT

from brainnb import cli
from brainnb.results import copies, lab, notebooks


def edit(path, text):
    notebook = nbformat.read(path, 4)
    notebook.cells[0].source += text
    nbformat.write(notebook, path)


def test_students_get_no_solutions_and_nobody_loses_edits(command):
    command("copy course --student")
    copied = [json.loads(file.read_bytes()) for file in Path("course").glob("*.ipynb")]
    assert len(copied) == len(NOTEBOOKS)
    assert "solved_" not in str(copied) and "exercises.check" in str(copied)
    assert "nothing was copied" in command("copy course", succeeds=False)


@pytest.mark.parametrize("for_students", [False, True])
def test_an_upgrade_refreshes_only_unedited_copies(tmp_path, monkeypatch, for_students):
    package, folder = tmp_path / "package", tmp_path / "notebooks"
    shutil.copytree(ROOT / "notebooks", package)
    monkeypatch.setattr(copies, "packaged_folder", lambda: package)
    copies.copy(folder, for_students)
    was_run, edited, deleted, edited_only_here = (f"{name}.ipynb" for name in NOTEBOOKS[:4])
    notebook = nbformat.read(folder / was_run, 4)
    notebook.cells[1].execution_count = 1
    notebook.cells.append(nbformat.v4.new_code_cell())
    nbformat.write(notebook, folder / was_run)
    for name in (edited, edited_only_here):
        edit(folder / name, "MINE")
    (folder / deleted).unlink()
    mine = (folder / edited).read_bytes()
    assert copies.refresh(folder) == []

    for name in (was_run, edited, deleted):
        edit(package / name, "NEWER")
    shutil.copy(package / was_run, package / "99_new.ipynb")
    notes = copies.refresh(folder)
    assert len(notes) == 3 and "has your edits" in notes[1]
    refreshed = (folder / was_run).read_text("utf-8")
    assert "NEWER" in refreshed and ("solved_" not in refreshed) == for_students
    assert (folder / edited).read_bytes() == mine and not (folder / deleted).exists()
    assert (folder / "99_new.ipynb").exists() and copies.refresh(folder) == notes[1:2]


def test_the_students_route_uses_her_own_copies_without_solutions(tmp_path, monkeypatch):
    assert cli.main(["copy", str(tmp_path / "course"), "--student"]) == 0
    monkeypatch.chdir(tmp_path / "course")
    opened = []
    monkeypatch.setattr(lab, "start", lambda folder, options: opened.append(folder.resolve()))
    assert cli.main(["lab"]) == 0 and opened == [tmp_path / "course"]
    assert notebooks.find("01").path.parent == tmp_path / "course"
    assert not any("Solution" in path.read_text("utf-8") for path in tmp_path.rglob("*.ipynb"))
