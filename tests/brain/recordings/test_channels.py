import shutil

import lab
import mne
import numpy as np
import pandas as pd
import pytest
from lab import CAP, WORDS, only, prepare

from brainnb import brain
from brainnb.brain.sensors import positions_mm
from brainnb.brain.simulation.meg import neuromag_info

CAP_OF_64 = mne.channels.make_standard_montage("biosemi64").ch_names


def standard_mm(names, montage="colin27_1005"):
    info = mne.create_info(list(names), 100, "eeg").set_montage(montage)
    return 1000 * np.array([channel["loc"][:3] for channel in info["chs"]])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda points: points * np.nan,
        lambda points: points * 0,
        lambda points: points * 1000,
        lambda points: points / 1000,
        lambda points: points * 0 + 0.07,
        lambda points: points[:, [1, 0, 2]] * [1, -1, 1],
        lambda points: np.where(np.arange(64)[:, None] % 9 == 0, np.nan, points),
        lambda points: np.where(np.arange(64)[:, None] == 5, 3.0, points),
    ],
)
def test_missing_or_implausible_places_come_from_a_standard_cap(tmp_path, spoil):
    raw, right_mm = lab.annotated(WORDS, names=CAP_OF_64), standard_mm(CAP_OF_64)
    for channel, point in zip(raw.info["chs"], spoil(right_mm / 1000), strict=True):
        channel["loc"][:3] = point
    raw.save(tmp_path / "ann_raw.fif")
    np.testing.assert_allclose(positions_mm(only(prepare(tmp_path))), right_mm, atol=0.01)


def test_digitised_places_are_kept(tmp_path):
    lab.annotated(WORDS).set_montage("easycap-M1").save(tmp_path / "ann_raw.fif")
    found_mm = positions_mm(only(prepare(tmp_path)))
    np.testing.assert_allclose(found_mm, standard_mm(CAP, "easycap-M1"), atol=0.01)


def test_channels_that_are_no_scalp_electrodes_are_left_out(tmp_path):
    names = [f"EEG {name.upper()}-REF" for name in CAP] + ["VEOG", "EXG1", "ECG", "Nose"]
    lab.annotated(WORDS, names=names).export(tmp_path / "ann.edf")
    prepared = prepare(tmp_path)
    assert only(prepared).site.values.tolist() == names[:12]
    assert brain.check_table(prepared, WORDS).channels_with_no_place.item() == "Nose"


def test_a_cap_with_its_own_names_has_to_be_named(tmp_path):
    names = mne.channels.make_standard_montage("biosemi128").ch_names
    lab.annotated(WORDS, names=names).save(tmp_path / "ann_raw.fif")
    with pytest.raises(ValueError, match="no plausible places.*Set montage"):
        prepare(tmp_path)
    with pytest.raises(ValueError, match="montage is 'biosemi12'.*biosemi128"):
        prepare(tmp_path, montage="biosemi12")
    found_mm = positions_mm(only(prepare(tmp_path, montage="BioSemi128")))
    np.testing.assert_allclose(found_mm, standard_mm(names, "biosemi128"), atol=0.01)


def test_runs_and_people_are_matched_by_their_channels_names(tmp_path):
    for name in ("ann_run-1", "ann_run-2", "bob_run-1", "bob_run-2"):
        raw = lab.annotated(WORDS)
        raw.reorder_channels(CAP[::-1] if name in ("ann_run-2", "bob_run-1") else CAP)
        raw.save(tmp_path / f"{name}_raw.fif")
    ann, bob = (person.load() for person in prepare(tmp_path).people.values())
    assert np.array_equal(ann[0], ann[1]) and np.allclose(ann, bob)


@pytest.mark.parametrize("move", [{"z": np.radians(25)}, {"x": np.radians(10)}])
def test_runs_with_a_turned_head_are_not_joined(tmp_path, move):
    for number, turn in enumerate([np.eye(4), mne.transforms.rotation(**move)]):
        raw = lab.annotated(WORDS, kind="mag")
        position = mne.transforms.translation(0, 0, 0.04) @ turn
        raw.info["dev_head_t"] = mne.transforms.Transform("meg", "head", position)
        raw.save(tmp_path / f"ann_run-{number}_raw.fif")
    with pytest.raises(ValueError, match="head of ann moved or turned"):
        prepare(tmp_path)


@pytest.mark.parametrize("position", [None, mne.transforms.Transform("meg", "head")])
def test_meg_with_no_head_position_is_not_put_on_the_template(tmp_path, position):
    raw = lab.annotated(WORDS, names=neuromag_info().ch_names[:6], kind="mag")
    raw.info["dev_head_t"] = position
    raw.save(tmp_path / "ann_raw.fif")
    with pytest.raises(ValueError, match="where the head was in the helmet"):
        prepare(tmp_path, space="source", template_head=True)


def test_electrodes_on_the_brain_are_sites_and_patients_are_pooled(tmp_path):
    lab.annotated(WORDS, names=["G1", "G2", "G3"]).export(tmp_path / "ann.edf")
    options = {"space": "source", "channels": "ecog", "keep_repetitions": False}
    alone = only(prepare(tmp_path, bad_channels=["G3"], **options))
    assert alone.site.values.tolist() == ["G1", "G2"] and "x_mm" not in alone.coords
    lab.annotated([*WORDS, "owl"], 4, names=["D1", "D2"]).export(tmp_path / "bob.edf")
    prepared = prepare(tmp_path, [*WORDS, "owl"], bad_channels=["ann/G3"], **options)
    pooled = only(prepared)
    assert pooled.site.values.tolist() == ["ann/G1", "ann/G2", "bob/D1", "bob/D2"]
    assert np.array_equal(pooled[:, :2], alone)
    assert prepared.trials.reason.tolist() == [""] * 6 + ["another patient has no trial of it"]


def test_a_real_patients_sidecars_give_the_electrodes_places(data, tmp_path):
    root = shutil.copytree(data / "bids-sidecars" / "ds005574", tmp_path / "ds")
    folder = root / "sub-01" / "ieeg"
    channels = pd.read_csv(folder / "sub-01_task-podcast_channels.tsv", sep="\t")
    lab.annotated(WORDS, names=channels.name).export(folder / "sub-01_task-podcast_ieeg.edf")
    found = only(prepare(root, space="source"))
    good = channels[(channels.status == "good") & channels.type.isin(["ECOG", "SEEG"])]
    assert found.site.values.tolist() == good.name.tolist()
    np.testing.assert_allclose(positions_mm(found.sel(site="G3")), [66, -9.333, -21.333], atol=0.01)
