"""The command as a lab uses it: on its own files, and installed outside the checkout."""

import json
import os
import subprocess
import sys

import pandas as pd
import yaml
from command import BRAINNB, NOTEBOOKS, ROOT, brainnb

from brainnb import brain, models, results, speech, widgets


def test_from_raw_eeg_to_a_map_with_one_file_and_a_job_array(cache, tmp_path):
    words = speech.read_stimuli().stimuli
    folder = brain.write_example_study(
        models.word_activations(models.log_mel_model, words),
        [brain.Effect("FBK", brain.central_site("transversetemporal-lh"), 100)],
        pd.Series({word.name: word.onset_ms for word in words}),
        cache,
    )
    lab = {"recordings": str(folder), "stimuli": "sample", "model": "gammatone", "space": "sensor"}
    lab |= {"first_latency_ms": 0, "latency_step_ms": 50, "n_permutations": 200}
    (tmp_path / "lab.yml").write_text(yaml.safe_dump(lab))
    brainnb(tmp_path, "run 4 -f lab.yml -p subjects 2")
    brainnb(tmp_path, "run 4 -f lab.yml")
    assert results.Result(tmp_path / "results" / NOTEBOOKS[6]).parameters["space"] == "sensor"
    refusal = brainnb(tmp_path, "run 4 -f lab.yml -p audio_delay_ms 20", succeeds=False)
    assert "audio_delay_ms was 0.0 and is now 20.0" in refusal and "brainnb run 07" in refusal
    one, everyone = (
        results.Result(tmp_path / "results" / f"{NOTEBOOKS[3]}.gammatone{end}")
        for end in (".subject-2", "")
    )
    assert one.array("rho")[0].equals(everyone.array("rho")[1])
    assert len(list(tmp_path.glob("results/cache/fit-*"))) == 6
    assert everyone.summary["peak_latency_ms"] == 100 and everyone.summary["peak_p"] < 0.01


def test_one_patients_real_electrodes_are_a_study(data, tmp_path, monkeypatch):
    monkeypatch.setenv("BRAINNB_ECOG", str(data / "ecog-sounds"))
    monkeypatch.setenv("BRAINNB_MIRROR", "http://127.0.0.1:9")  # nothing is to be fetched
    brainnb(tmp_path, "run 4 -f ecog -p model gammatone -p n_permutations 200")
    mapped = results.Result(tmp_path / "results" / f"{NOTEBOOKS[3]}.gammatone")
    found = mapped.summary
    assert (found["region_layer"], found["map_test"]) == ("modulation", "stimulus shuffles")
    assert abs(found["region_rho"] - 0.123) <= 0.02 and abs(found["region_latency_ms"] - 70) <= 30
    assert found["region_p"] < 0.01 and "data" not in found
    assert widgets.explore(mapped).controls["site"].value == found["peak_site"]


def test_the_wheel_holds_the_notebooks_and_the_speech(tmp_path):
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--target",
            tmp_path / "site",
            ROOT,
        ],
        check=True,
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([*BRAINNB, "run", "1"], cwd=tmp_path, env=environment, check=True)
    executed = json.loads(
        (tmp_path / "results" / "executed" / f"{NOTEBOOKS[0]}.ipynb").read_bytes()
    )
    assert executed["metadata"]["papermill"]["input_path"].startswith(str(tmp_path / "site"))
