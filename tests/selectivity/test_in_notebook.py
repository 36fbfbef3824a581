"""Notebook 03 with recordings."""

import json
import shutil

import pandas as pd
import pytest
from command import brainnb
from planted_electrodes import TUNED, listen

from brainnb import speech
from brainnb.brain.stories import write_stories
from brainnb.results import declaration, notebooks


def declared(number, **given):
    return declaration.read_declaration(notebooks.find(number), given)


def write_study(folder, corpus, n_people=1):
    for name in ("sounds", "study/responses"):
        (folder / name).mkdir(parents=True)
    for one in corpus:
        shutil.copy(one.path, folder / "sounds")
        (folder / "sounds" / f"{one.name}.txt").write_text(" ".join(one.words))
    for seed in range(n_people):
        heard = listen([one.name for one in corpus], speech.phone_instances(corpus), seed)
        write_stories(folder / f"study/responses/sub-{seed}.nc", heard, {"simulated": 1})


def test_planted_electrodes_come_back_through_the_notebook(workdir, split, tmp_path):
    write_study(tmp_path, split.train[:50])
    given = f"-p recordings {tmp_path / 'study'} -p stimuli {tmp_path / 'sounds'}"
    brainnb(tmp_path, f"run 3 -f quick -p model envelope -p inputs_dir {workdir}/results {given}")
    (result,) = (tmp_path / "results").glob("03*")
    assert result.name == "03_node_selectivity.envelope.electrodes"
    sites = pd.read_csv(result / "electrodes.csv").query("is_selective").set_index("site")
    assert list(sites.index) == list(TUNED) and set(sites.data) == {"simulated"}
    assert sites.group.nunique() == len(set(zip(sites.group, sites.prefers, strict=True))) == 3
    for site, (feature, lag_ms) in TUNED.items():
        assert sites.prefers[site] == feature and abs(sites.lag_ms[site] - lag_ms) <= 10
    assert json.loads((result / "summary.json").read_text())["n_selective_sites"] == 9


def test_recordings_never_replace_the_plain_result(tmp_path):
    lab = {"recordings": str(tmp_path), "stimuli": "sample"}
    assert declared("03", **lab).folder_name == "03_node_selectivity.electrodes"
    assert list(declared("03", **lab).needed) == ["02", "07"]
    assert declared("03", stimuli="sample").folder_name == "03_node_selectivity"
    assert "recordings" in declared("04", model="nagamine", **lab).needed["03"].without


@pytest.mark.parametrize("stimuli", [None, "ecog-sounds"])
def test_sounds_without_phones_are_refused_before_anything_runs(stimuli):
    with pytest.raises(ValueError, match="TextGrid"):
        declared("03", recordings="ecog-sounds", stimuli=stimuli)
