"""Notebooks 07 and 09 on a lab's raw stories, with features in place of the audio."""

import mne
import numpy as np
import pandas as pd
import yaml
from command import brainnb

from brainnb import results, widgets


def test_from_raw_stories_and_saved_features_to_the_planted_lag(tmp_path):
    random, names = np.random.default_rng(0), ["Fz", "Cz", "Pz", "C3", "C4", "Oz"]
    for layer in ("heard", "unrelated"):
        (tmp_path / "features" / layer).mkdir(parents=True)
    (tmp_path / "features" / "rate_hz.txt").write_text("100")
    (tmp_path / "eeg").mkdir()
    for run, n_frames in (("01", 3000), ("02", 4100)):
        heard, unrelated = random.normal(size=(2, n_frames, 2))
        np.save(tmp_path / f"features/heard/story{run}", heard)
        np.save(tmp_path / f"features/unrelated/story{run}", unrelated)
        for person in ("sub-01", "sub-02"):
            signals = random.normal(size=(len(names), n_frames + 200))
            signals[1, 15 : 15 + n_frames] += heard.sum(axis=1)
            raw = mne.io.RawArray(1e-5 * signals, mne.create_info(names, 100, "eeg"))
            raw.save(tmp_path / f"eeg/{person}_run-{run}_raw.fif")
    lab = {"recordings": "eeg", "stimuli": "features", "stories": True, "space": "sensor"}
    lab |= {"sound_of_run": "story{run}", "scored_region": ["Cz"], "lag_window_ms": 10}
    (tmp_path / "lab.yml").write_text(yaml.safe_dump(lab))
    brainnb(tmp_path, "run 9 -f lab.yml")
    result = results.Result(tmp_path / "results" / "09_encoding_models")
    assert (
        result.summary["best_layer"] == "heard" and abs(result.summary["best_lag_ms"] - 150) <= 10
    )
    r = pd.read_csv(result / "layers.csv", index_col="layer")["mean"]
    assert abs(r.heard - np.sqrt(2 / 3)) < 0.03 and abs(r.unrelated) < 0.05
    assert widgets.explore(result).controls["site"].value == "Cz"
