"""Every notebook, really run with the quick preset; then its explorer, here and in JupyterLab."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import mne
import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
import yaml
from browser import explore_in_new_notebook, jupyterlab, run_all_cells
from command import BRAINNB, NOTEBOOKS, ROOT, brainnb
from PIL import Image
from playwright.sync_api import expect
from praatio import textgrid

from brainnb import cli, decoding, results, speech, widgets
from brainnb.store import fingerprint


@pytest.fixture(scope="module")
def folder(workdir):
    """Notebook 05 runs alone under plain papermill first, and builds what it lacks."""
    quick = ROOT / "notebooks" / "presets" / "quick.yml"
    papermill = [sys.executable, "-m", "papermill", ROOT / "notebooks" / f"{NOTEBOOKS[4]}.ipynb"]
    subprocess.run([*papermill, "alone.ipynb", "-f", quick], cwd=workdir, check=True)
    assert "Running 02_dnn_training: 05_bottleneck_relocation needs it" in (
        workdir / "alone.ipynb"
    ).read_text("utf-8")
    brainnb(workdir, "run 1 2 3 4 5 6 7 8 9 10 -f quick -p space sensor")
    return workdir / "results"


def summary(folder, number):
    return results.Result(folder / NOTEBOOKS[number - 1]).summary


def test_scores_are_well_above_chance(folder):
    assert summary(folder, 1)["log_mel_difference"] < 1e-2
    trained, nodes, mapped, moved, bands = (summary(folder, n) for n in range(2, 7))
    assert trained["frame_accuracy"] > 3 * trained["commonest_state_share"]
    assert trained["wer"] < 0.6 and trained["stimulus_wer"] < 0.25
    assert nodes["f_ratio_last_layer"] > 10
    assert (
        mapped["smallest_p"] < 0.05
        and mapped["largest_error_mm"] < 25
        and mapped["largest_error_ms"] <= 20
    )
    assert all(row["validation_accuracy"] > 0.3 for row in moved["table1"].values())
    assert len(bands["band_errors"]) == 30 and bands["all_band_error"] < 0.6 < min(
        bands["band_errors"]
    )
    assert summary(folder, 7)["evoked_peak_ms"] == 100
    contest = summary(folder, 8)
    assert contest["score_dnn"] > contest["score_untrained dnn"] + 0.01  # the DNN was planted
    assert contest["davies_bouldin_whisper"] < contest["davies_bouldin_gammatone"]
    encoded = summary(folder, 9)
    assert encoded["data"] == "simulated" and encoded["smallest_p"] < 0.05
    assert encoded["best_layer"] in ("L4", "L5", "L6") and abs(encoded["best_lag_ms"] - 120) <= 20
    assert 0.05 < encoded["best_r"] < encoded["ceiling"]
    looking_ahead = results.Result(folder / NOTEBOOKS[9]).array("context").loc[0, 50]
    assert looking_ahead.latency_ms[looking_ahead > 0.08].values.tolist() == [*range(100, 151, 10)]
    traps = summary(folder, 10)
    assert traps["word_shuffles_rejected"] < 0.15 < 0.2 < traps["sign_flips_rejected"]
    assert abs(traps["r_kept_together"]) < 0.1 < 0.5 < traps["r_split"]
    assert traps["chosen_on_others_rejected"] < 0.15 < 0.6 < traps["best_of_32_rejected"]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_reports_are_whole_and_solutions_are_right(folder, name):
    is_alone = name == NOTEBOOKS[4]
    executed = folder.parent / "alone.ipynb" if is_alone else folder / "executed" / f"{name}.ipynb"
    cells = json.loads(executed.read_bytes())["cells"]
    solutions = [cell["outputs"] for cell in cells if "solution" in cell["metadata"]["tags"]]
    verdicts = ["".join(output["text"]) for (output,) in solutions]
    assert [verdict[:6] for verdict in verdicts] == ["Right."] * 3
    assert sum("For this run" in verdict for verdict in verdicts) == 1
    ((still,),) = [
        cell["outputs"] for cell in cells if "widgets.explore" in "".join(cell["source"])
    ]
    assert set(still["data"]) == {"image/png", "text/plain"}
    if not is_alone:
        page = executed.with_suffix(".html").read_text("utf-8")
        assert page.count("data:image/png") >= 2
        assert "solved_" not in page and 'src="http' not in page
    report = (folder / name / "report.html").read_text("utf-8")
    figures = [file for file in (folder / name).glob("*.png") if "toy" not in file.name]
    assert report.count("data:image/png") == len(figures) and str(folder.parent) not in report
    assert not re.search(r"<(th|h2)>[^<]*_|<tr><td>[^<]*_", report)  # a variable's name
    index = (folder / "index.html").read_text()
    assert f"{name}/report.html" in index and "Stale" not in index


def test_the_hierarchy_comes_back_and_the_patch_by_hand_is_the_searchlights(folder):
    found = pd.read_csv(folder / NOTEBOOKS[3] / "recovery.csv")
    assert found.layer.tolist() == ["FBK", "L2", "L7"] and (found.peak_ms.diff()[1:] > 0).all()
    executed = (folder / "executed" / f"{NOTEBOOKS[3]}.ipynb").read_text("utf-8")
    ((by_hand, theirs),) = re.findall(r"rho is ([-\d.]+)\. The searchlight gives (\S+)\.", executed)
    assert float(by_hand) == pytest.approx(float(theirs), abs=2e-5) != 0


def test_the_manuals_site_shows_the_executed_notebooks(folder, tmp_path):
    environment = os.environ | {"BRAINNB_SITE_RESULTS": str(folder)}
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    page = (tmp_path / "notebooks" / NOTEBOOKS[3] / "index.html").read_text("utf-8")
    pictures = re.findall(r'<img [^>]*src="([^"]+)"', page)
    assert len(pictures) == 9 and "solved_" not in page and str(folder.parent) not in page
    assert all((tmp_path / "notebooks" / NOTEBOOKS[3] / one).resolve().exists() for one in pictures)
    assert f"notebooks/{NOTEBOOKS[8]}/" in (tmp_path / "index.html").read_text("utf-8")


def test_maps_open_in_mne_and_say_that_they_are_simulated(folder):
    mapped = results.Result(folder / NOTEBOOKS[3])
    estimate = mne.read_source_estimate(mapped / "stc/simulated_2_L2_rho")
    assert estimate.data == pytest.approx(mapped.dataset("group_test").rho.sel(layer="L2").values)
    assert mapped.summary["data"] == pd.read_csv(mapped / "clusters.csv").data[0] == "simulated"
    assert (mapped / "methods.txt").read_text().startswith("Simulated responses of 8 people to 24")
    assert (mapped / "layer_maps.pdf").exists() and "(simulated)" in (
        mapped / "layer_maps.svg"
    ).read_text()


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_every_control_changes_what_is_shown(folder, name, tmp_path):
    before = fingerprint(folder / name)
    explorer = widgets.explore(folder / name)
    for label, control in explorer.controls.items():
        shown = [output.value for output in explorer.outputs.values()]
        control.index = (control.index + 1) % len(control.options)
        assert shown != [output.value for output in explorer.outputs.values()], label
    assert Image.open(io.BytesIO(explorer.still())).width == 900
    assert len({*explorer.save(tmp_path), *explorer.save(tmp_path)}) == 2 * len(explorer.figures)
    assert fingerprint(folder / name) == before


@pytest.mark.parametrize("name", NOTEBOOKS[2:4])
def test_a_figure_that_is_drawn_in_again_equals_a_new_one(folder, name):
    reused, fresh = widgets.explore(folder / name), widgets.explore(folder / name)
    for label in [*reused.controls] * 3:
        fresh.figures.clear()
        for explorer in (reused, fresh):
            control = explorer.controls[label]
            control.index = (control.index + 3) % len(control.options)
        assert [one.value for one in reused.outputs.values()] == [
            one.value for one in fresh.outputs.values()
        ], label


def test_a_second_run_recomputes_nothing(folder):
    printed = brainnb(folder.parent, "run -f quick")
    assert printed.count("is up to date") == 5 and "Running" not in printed


def test_a_failed_or_killed_run_leaves_the_earlier_result_and_goes_on(folder):
    before = fingerprint(folder / NOTEBOOKS[0])
    assert "no recording named 'none-such'" in brainnb(
        folder.parent, "run 1 -p utterance none-such", False
    )
    with subprocess.Popen(
        [*BRAINNB, "run", "1", "-p", "band", "3"], cwd=folder.parent, stderr=subprocess.PIPE
    ) as job:
        job.stderr.read(200)  # the progress bar is moving
        job.send_signal(signal.SIGKILL)
    assert fingerprint(folder / NOTEBOOKS[0]) == before
    assert "band was 14 and is now 3" in brainnb(folder.parent, "run 1 -p band 3")


def test_other_models_keep_their_own_results(folder, data):
    before = fingerprint(folder / NOTEBOOKS[2])
    brainnb(folder.parent, "run 3 -f quick -p model nagamine -p beside dnn")
    claims = pd.read_csv(folder / f"{NOTEBOOKS[2]}.nagamine" / "claims.csv")
    assert claims.evidence.str.contains("correlation of phone similarities").sum() == 1
    n_alignments = len(list(folder.glob("cache/alignment-*")))
    brainnb(
        folder.parent,
        f"run 3 -p model gammatone -p n_permutations 20 -p test_corpus {data / 'aligned'}",
    )
    assert results.Result(folder / f"{NOTEBOOKS[2]}.gammatone").summary["n_speakers"] == 4
    assert len(list(folder.glob("cache/alignment-*"))) == n_alignments
    assert fingerprint(folder / NOTEBOOKS[2]) == before


def test_a_contest_by_encoding_takes_words_that_outlast_their_trials(folder, tmp_path):
    given = f"-p measure encoding -p pretrained envelope -p inputs_dir {folder} -p n_people 2"
    brainnb(tmp_path, f"run 8 -f quick {given} -p region transversetemporal-lh")
    found = results.Result(tmp_path / "results" / NOTEBOOKS[7]).summary
    assert found["r_dnn"] > found["r_envelope"]


def test_a_time_delay_network_lives_beside_bn7_and_is_a_model(folder):
    before = fingerprint(folder / NOTEBOOKS[1])
    printed = brainnb(folder.parent, "run 3 -f quick -p model tdnn -p beside dnn -p n_layers 4")
    assert (
        f"Running {NOTEBOOKS[1]}.tdnn" in printed and fingerprint(folder / NOTEBOOKS[1]) == before
    )
    trained, nodes = (results.Result(folder / f"{name}.tdnn").summary for name in NOTEBOOKS[1:3])
    assert trained["lookahead_ms"] == 100 and trained["wer"] < 0.6
    assert nodes["layers"] == ["L2", "L3", "L4", "L5"] and nodes["frame_accuracy"] > 0.5


def test_transcribing_finds_the_words_and_their_times_in_a_long_quiet_file(folder, capsys):
    examples = speech.read_corpus(folder / NOTEBOOKS[1] / "examples")
    long, silent, grids = (folder.parent / name for name in ("a.wav", "b.flac", "grids"))
    audio = np.concatenate([np.pad(one.audio(), (48_000, 0)) for one in examples])
    soundfile.write(long, soxr.resample(audio / 20, 16_000, 44_100), 44_100)
    soundfile.write(silent, np.zeros(8000), 8000)
    command = f"transcribe {long} {silent} --textgrids {grids} --results-dir {folder} --model dnn"
    assert cli.main(command.split()) == 0
    printed = capsys.readouterr()
    heard, nothing = (line.split("\t")[1].split() for line in printed.out.splitlines())
    said = [word for one in examples for word in one.words]
    assert "telephone prompts" in printed.err and not nothing
    assert decoding.word_error_rate(decoding.word_errors([said], [heard])) < 0.6

    found = textgrid.openTextgrid(grids / "a.TextGrid", False).getTier("words").entries
    start_ms, gaps_ms = 3000, []
    for one in examples:
        for _, rows in one.segments.query("word_number >= 0").groupby("word_number"):
            span_ms = start_ms + np.array([rows.start_ms.min(), rows.end_ms.max()])
            same = [(a, b) for a, b, word in found if word == rows.word.iloc[0]] or [(0, 0)]
            gaps_ms.append(abs(1000 * np.array(same) - span_ms).max(axis=1).min())
        start_ms += 3000 + len(one.audio()) / 16
    assert [entry.label for entry in found] == heard and np.mean(np.less(gaps_ms, 40)) > 0.4
    assert cli.main(command.split()) == 1 and "exists already" in capsys.readouterr().err


@pytest.fixture(scope="module")
def lab(folder):
    """A browser page, and the address of ``brainnb lab`` on quick copies of the notebooks."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the PATH")
    quick = yaml.safe_load((ROOT / "notebooks/presets/quick.yml").read_text())
    brainnb(folder.parent, "copy notebooks")
    for path in (folder.parent / "notebooks").glob("0[34]*.ipynb"):
        notebook = json.loads(path.read_bytes())
        cell = notebook["cells"][1]
        own = [name for name in quick if re.search(rf"(?m)^{name}\b", "".join(cell["source"]))]
        cell["source"] += [f"\n{name} = {quick[name]!r}" for name in own]
        path.write_text(json.dumps(notebook))
    with jupyterlab(folder.parent) as opened:
        yield opened


@pytest.mark.parametrize("name", NOTEBOOKS[2:4])
def test_pictures_follow_the_controls_in_real_jupyterlab(lab, folder, name, tmp_path):
    page, address = lab
    run_all_cells(page, address, name)
    page.get_by_text("Right.").last.wait_for(state="attached", timeout=400_000)
    page.get_by_role("heading", name="Save and explore", include_hidden=True).evaluate(
        "e => e.scrollIntoView()"
    )
    result = results.Result(folder / name)
    assert result.record["notebook_file"] == str(folder.parent / "notebooks" / f"{name}.ipynb")
    assert (result / "report.html").exists()
    picture = page.locator(".brainnb-picture").first
    moves = [lambda: page.get_by_label("layer", exact=True).select_option(index=1)]
    if name == NOTEBOOKS[2]:
        moves.append(lambda: page.get_by_label("phone", exact=True).select_option(index=0))
    else:
        moves.append(lambda: page.locator(".noUi-handle").press("ArrowLeft"))
        moves.append(lambda: picture.click(position={"x": 190, "y": 215}))
    for move in moves:
        source, pixels = picture.get_attribute("src"), picture.screenshot()
        move()
        expect(picture).not_to_have_attribute("src", source, timeout=30_000)
        assert picture.screenshot() != pixels
    page.screenshot(path=tmp_path / "lab.png")


def test_an_explorer_opens_from_a_new_notebook_and_saves_where_the_lab_began(lab, folder):
    page, address = lab
    explore_in_new_notebook(page, address, folder.parent, f"results/{NOTEBOOKS[3]}")
    page.get_by_role("button", name="Save figures").click()
    expect(page.get_by_text("Saved 3 in")).to_be_visible(timeout=60_000)
    assert len(list(folder.parent.glob("figures/*.pdf"))) == 3


def test_the_index_shows_a_report_inside_jupyterlab(lab):
    page, address = lab
    page.goto(f"{address}/lab/workspaces/index/tree/results/index.html?token=test")
    index = page.frame_locator(".jp-HTMLViewer iframe")
    index.get_by_text("Figures and tables").first.click(timeout=90_000)
    expect(index.get_by_alt_text("Mel filters")).to_be_visible()
    mapping = index.locator("details", has_text="Do deeper layers come later")
    mapping.get_by_text("Figures and tables").click()  # the report of the run in JupyterLab
    expect(mapping.get_by_alt_text("Where each layer fits")).to_be_visible()
    expect(index.get_by_role("link", name="01 Front end")).to_have_css("pointer-events", "none")
