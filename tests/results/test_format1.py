"""What release 0.1.0 left on a user's disk.

The archive has that release's notebooks, and its results for the quick preset, made small: arrays
are cut and rounded, networks are narrowed and saved again by that release, and figures and reports
are empty. ``outputs.json`` has what that release's networks gave for a chirp.
"""

import json
import re
import shutil
import tarfile
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from command import NOTEBOOKS, ROOT
from small_notebooks import COUNT, write_notebook

from brainnb import models, results, widgets
from brainnb.results import copies, format1, notebooks, records, staleness
from brainnb.store import fingerprint, write_json

OLD = NOTEBOOKS[:8]
TRAINED, MAPPED, RECORDED = (results.Result(Path("results", OLD[n])) for n in (1, 3, 6))


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(Path(__file__).with_name("release-0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def upgraded(release, command):
    shutil.copytree(release / "results", "results")
    return command


@pytest.mark.filterwarnings("ignore:.*is stale")
@pytest.mark.parametrize("name", OLD)
def test_every_explorer_opens(release, name):
    explorer = widgets.explore(release / "results" / name)
    assert explorer.still().startswith(b"\x89PNG")


def test_networks_give_the_same_outputs(release):
    chirp = np.sin(np.arange(2400) ** 1.5 / 200).astype("float32")
    saved = json.loads((release / "outputs.json").read_text())
    assert len(saved) == 7
    for file, expected in saved.items():
        layers = models.load_model(str(release / "results" / file))(chirp)
        for name, values in expected.items():
            assert layers[name].values[5, :2] == pytest.approx(values, rel=1e-3, abs=1e-6), file


def test_tables_open_and_only_what_its_readers_made_is_stale(upgraded):
    upgraded("table results --csv all.csv")
    table = pd.read_csv("all.csv", index_col="result")
    assert table.wer.dropna().tolist() == pytest.approx([TRAINED.summary["wer"]])
    assert len(table) == 8 and list(table.stale.dropna().index) == [str(RECORDED.folder)]
    with pytest.warns(UserWarning, match="could mislabel trials"):
        widgets.explore(RECORDED)


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record["upstream"].update({OLD[6]: RECORDED.record["identity"]}),
        lambda record: record["parameters"].update(recordings=f"/gone/{OLD[6]}"),
    ],
)
def test_what_followed_its_readers_is_stale_too(upgraded, change):
    change(record := MAPPED.record)
    write_json(record, MAPPED / "record.json")
    stale = [one.folder.name for one in records.finished("results") if staleness.staleness(one)]
    assert stale == [OLD[3], OLD[4], OLD[6]]


@pytest.mark.parametrize("recordings", ["texts", "results/07_your_recordings"])
def test_its_recordings_are_never_reused(upgraded, recordings):
    arguments = f"run 04 -p recordings {recordings} -p stimuli sample -p model gammatone"
    message = upgraded(arguments, succeeds=False)
    assert "could mislabel trials" in message and "brainnb run 07 -p mask" in message


def test_the_manuals_own_notebook_uses_its_network_but_its_other_results_are_refused(upgraded):
    before = fingerprint(TRAINED.folder)
    manual = (ROOT / "docs" / "batch.md").read_text("utf-8").split("## Your own notebook")[1]
    write_notebook("epochs", re.findall(r"```python\n(.*?)```", manual, re.S)[:4])
    assert "It is from brainnb 0.1.0" in upgraded("run epochs -p n_last 2")
    accuracies = pd.read_csv(TRAINED / "history.csv").validation_accuracy
    summary = results.Result("results/epochs").summary
    assert summary["validation_accuracy"] == pytest.approx(accuracies[-2:].mean())
    assert fingerprint(TRAINED.folder) == before
    assert "brainnb run 04 -p n_stimuli 24" in upgraded("run 05", succeeds=False)


def test_its_result_is_stale_once_its_corpus_changes(upgraded):
    record, corpus = TRAINED.record, Path("texts").resolve()
    record["parameters"]["corpus"] = str(corpus)
    record["inputs"]["corpus"] = fingerprint(corpus, "")
    write_json(record, TRAINED / "record.json")
    assert staleness.staleness(TRAINED) is None
    Path("texts/b.txt").touch()
    assert "files of corpus" in staleness.staleness(TRAINED).reason


def test_only_its_own_files_go_and_its_networks_are_kept(upgraded):
    for result in records.finished("results"):
        files = [file for file in result.folder.rglob("*") if file.is_file()]
        names = [file.relative_to(result.folder).as_posix() for file in files]
        assert all(format1.wrote(result.record, name) for name in names)
    network = (TRAINED / "network.safetensors").read_bytes()
    for name in ("my_figure.png", "examples/notes.txt"):
        (TRAINED / name).write_text("mine")
    write_notebook(OLD[1], COUNT, '"count"', f'"{OLD[1]}"')
    with pytest.warns(UserWarning, match="from-0.1.0"):
        upgraded("run 02")
    assert (TRAINED / "from-0.1.0/network.safetensors").read_bytes() == network
    kept = {"my_figure.png", "examples", "from-0.1.0", "record.json"}
    assert {file.name for file in TRAINED.folder.iterdir()} == kept | set(TRAINED.record["files"])
    assert [file.name for file in (TRAINED / "examples").iterdir()] == ["notes.txt"]


def test_cleaning_keeps_the_study_that_its_explorer_reads(upgraded):
    Path("results/cache/fit-0123456789abcdef").mkdir()
    assert "Removed 1 entries" in upgraded("clean") and MAPPED.link("recordings").exists()


def test_its_notebooks_are_refreshed_unless_they_were_edited(release, command):
    shutil.copytree(release / "notebooks", "notebooks", dirs_exist_ok=True)
    edited = Path("notebooks", f"{OLD[0]}.ipynb")
    notebook = nbformat.read(edited, 4)
    notebook.cells[1].source += "\nband = 3"
    nbformat.write(notebook, edited)
    before = edited.read_bytes()
    message = command("run 01", succeeds=False)
    assert "has your edits" in message and "brainnb copy NEW_FOLDER" in message
    assert edited.read_bytes() == before
    for name in OLD[1:]:
        now = notebooks.find(name).path
        assert now.parent == copies.own_folder().resolve()
        assert now.read_bytes() == (ROOT / "notebooks" / now.name).read_bytes()
