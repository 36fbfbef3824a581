import re
import shutil
from pathlib import Path

import lab
import mne
import numpy as np
import pandas as pd
import pytest
import yaml
from lab import WORDS, expected_numbers, numbers_by_word, prepare

HEARD = [*WORDS, *WORDS[::-1], *WORDS]
OPTIONS = {"log": "*.csv", "label_column": "word"}


def write_log(path, heard=HEARD, times=None):
    times = 10_000 * lab.onsets_s(len(heard)) if times is None else times
    pd.DataFrame({"Time": times, "Word": heard, "Reaction time": 0.4}).to_csv(path, index=False)


@pytest.fixture
def folder(tmp_path):
    lab.write_coded(tmp_path / "eeg", "S1", "vhdr", [1] * len(HEARD))
    return tmp_path / "eeg"


def test_a_log_is_found_beside_the_recording_in_a_folder_or_as_one_file(folder):
    (folder.parent / "logs").mkdir()
    for place in (folder, folder.parent / "logs"):
        write_log(place / "S1_words.csv")
        write_log(place / "S10_words.csv", HEARD[::-1])
    for log in ("*.csv", str(folder.parent / "logs"), str(folder / "S1_words.csv")):
        prepared = prepare(folder, **OPTIONS | {"log": log})
        assert numbers_by_word(prepared) == expected_numbers(HEARD)
    assert "intervals agree within 0 ms" in prepared.facts["S1"]["matched"]


def test_a_missing_trigger_is_refused(folder):
    write_log(folder / "S1.csv", [*HEARD, "cat"])
    with pytest.raises(ValueError, match=r"9 triggers, and S1.csv has 10 rows.*S  1 \(9\)"):
        prepare(folder, **OPTIONS)


@pytest.mark.parametrize("spelling", ["{:.3f}", "{:,.3f}"])
def test_a_log_that_is_off_by_one_is_refused_by_its_intervals(folder, spelling):
    times = [spelling.format(1000 + time) for time in lab.onsets_s(len(HEARD) + 1)[1:]]
    write_log(folder / "S1.csv", times=["n/a", *times[1:]])
    with pytest.raises(ValueError, match="does not fit the triggers.*column 'time'"):
        prepare(folder, **OPTIONS)


def test_a_pause_in_the_recording_is_no_mismatch(tmp_path):
    raw = lab.annotated(["1"] * len(HEARD))
    raw.annotations.append(lab.onsets_s(9)[3] + 1.5, 0, "New Segment/")
    raw.save(tmp_path / "ann_raw.fif")
    write_log(tmp_path / "ann.csv", times=lab.onsets_s(9) + 60 * (np.arange(9) > 3))
    assert numbers_by_word(prepare(tmp_path, **OPTIONS)) == expected_numbers(HEARD)


def test_rejected_epochs_keep_their_place_in_the_log(tmp_path):
    epochs = lab.as_epochs(lab.annotated(["1"] * len(HEARD))).drop([0, 4], "blink").decimate(2)
    epochs.save(tmp_path / "ann-epo.fif")
    write_log(tmp_path / "ann.csv")
    expected = expected_numbers([None, *HEARD[1:4], None, *HEARD[5:]])
    assert numbers_by_word(prepare(tmp_path, **OPTIONS)) == expected


def test_ds004276_gives_each_word_its_trial_by_the_manuals_parameters(data, tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "your-data.md").read_text("utf-8")
    parameters = yaml.safe_load(
        re.search(r"```yaml\n(recordings: ds004276.*?)```", manual, re.S)[1]
    )
    root = shutil.copytree(data / "bids-sidecars" / "ds004276", tmp_path / "ds004276")
    shutil.rmtree(root / "sub-002")
    meg = root / "sub-001" / "meg"
    events = pd.read_csv(meg / "sub-001_task-words_events.tsv", sep="\t")
    log = pd.read_csv(root / "sub-001/beh/sub-001_task-words_beh.tsv", sep="\t", na_filter=False)
    words = log.Code[log.Event_Type == "Sound"].tolist()
    # Four of its channels at a tenth of its rate keep the test quick.
    channels = pd.read_csv(meg / "sub-001_task-words_channels.tsv", sep="\t")[:4]
    channels.to_csv(meg / "sub-001_task-words_channels.tsv", sep="\t", index=False)
    signals = np.random.default_rng(0).normal(0, 1e-3, (4, 95_900))
    for number, onset_s in enumerate(events.onset[events.value < 166], 1):
        signals[:2, round(100 * onset_s) + 5 :][:, :10] += [[number], [10]]
    raw = mne.io.RawArray(1e-13 * signals, mne.create_info(channels.name.tolist(), 100, "mag"))
    raw.save(meg / "sub-001_task-words_meg.fif")
    raw.save(
        next(root.glob("sub-emptyroom/*/meg")) / "sub-emptyroom_ses-20191007_task-noise_meg.fif"
    )
    for name in ("recordings", "stimuli", "model"):
        del parameters[name]
    prepared = prepare(root, words, **parameters)
    assert len(words) == 1000 and numbers_by_word(prepared) == expected_numbers(words)
    assert len(prepared.trials) == len(events)
