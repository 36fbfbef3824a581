import lab
import mne
import numpy as np
import pytest
from lab import WORDS, expected_numbers, numbers_by_word, prepare

from brainnb import brain


def found(folder, names, **options):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    people = brain.find_people(folder, **options)
    return {person.name: [file.name for file in person.data] for person in people}


def test_tasks_are_pooled_only_when_they_are_named(tmp_path):
    lab.write_bids(tmp_path, {"trial_type": WORDS}, "sub-01_task-listen")
    lab.write_bids(tmp_path, {"trial_type": WORDS}, "sub-01_task-read", first=4)
    with pytest.raises(ValueError, match="tasks listen, read. Set task"):
        prepare(tmp_path)
    with pytest.raises(ValueError, match="task is 'lisen', but the recordings have listen, read"):
        prepare(tmp_path, task=["lisen"])
    assert numbers_by_word(prepare(tmp_path, task=["read"])) == expected_numbers(WORDS, 4)
    both = prepare(tmp_path, task=["listen", "read"])
    assert numbers_by_word(both) == expected_numbers(WORDS * 2)


def test_sessions_are_runs_unless_one_is_chosen(tmp_path):
    for number in (1, 2):
        stem = f"sub-01_ses-0{number}_task-listen"
        lab.write_bids(tmp_path, {"trial_type": WORDS}, stem, first=3 * number - 2)
    assert numbers_by_word(prepare(tmp_path)) == expected_numbers(WORDS * 2)
    assert numbers_by_word(prepare(tmp_path, session=["2"])) == expected_numbers(WORDS, 4)


def test_the_rest_of_a_bids_folder_is_passed_over(tmp_path):
    folder = lab.write_bids(tmp_path, {"trial_type": WORDS})
    for kind in ("beh", "func"):
        (folder.parent / kind).mkdir()
        (folder.parent / kind / "sub-01_task-listen_events.tsv").write_text("onset\n1\n")
    others = [
        "sub-01/eeg/sub-01_task-rest_eeg.edf",
        "sub-01/meg/sub-01_acq-crosstalk_meg.fif",
        "sub-emptyroom/ses-1/meg/sub-emptyroom_ses-1_task-noise_meg.fif",
        "sourcedata/sub-01/first.bdf",
        "derivatives/mine/sub-01/sub-01_task-listen_epo.fif",
    ]
    assert found(tmp_path, others) == {"sub-01": ["sub-01_task-listen_eeg.vhdr"]}
    assert numbers_by_word(prepare(tmp_path)) == expected_numbers(WORDS)


def test_the_pipelines_last_epochs_and_its_head_model_are_chosen(tmp_path):
    ends = ["epo", "proc-ica_epo", "proc-icafit_epo", "proc-clean_epo", "proc-ssp_ecg-epo", "ave"]
    ends += ["run-01_proc-filt_raw", "proc-ica_ica", "proc-clean_cov", "fwd", "inv"]
    names = [f"sub-01/meg/sub-01_task-words_{end}.fif" for end in ends]
    names += ["sub-01/meg/sub-01_task-noise_proc-clean_cov.fif", "sub-01/meg/sub-01_report.h5"]
    names += ["sub-average/meg/sub-average_task-words_ave.fif", "dataset_description.json"]
    assert found(tmp_path, names) == {"sub-01": ["sub-01_task-words_proc-clean_epo.fif"]}
    (person,) = brain.find_people(tmp_path)
    assert person.helper("cov").name == "sub-01_task-words_proc-clean_cov.fif"


def test_loose_files_are_grouped_by_the_start_of_their_names(tmp_path):
    names = ["S1_run10.vhdr", "S1_run2.vhdr", "S1_run2.eeg", "S2.BDF", "S2_log.mat.csv"]
    names += ["ann_raw_tsss.fif", "ann_raw_tsss-1.fif", "bob.ds/bob.meg4", "bob.ds/hz.ds/hz.meg4"]
    names += ["empty_room_raw.fif", "cy/words.set", "cy/words.mat"]
    assert found(tmp_path, names) == {
        "S1": ["S1_run2.vhdr", "S1_run10.vhdr"],
        "S2": ["S2.BDF"],
        "ann": ["ann_raw_tsss.fif"],
        "bob": ["bob.ds"],
        "cy": ["words.set"],
    }


@pytest.mark.parametrize(
    "names",
    [
        ["ann/words_run-1-epo.fif", "ann/S02-epo.fif"],
        ["ann/words_raw.fif", "ann/words_raw_tsss.fif"],
        ["ann/words.bdf", "ann/words.set"],
    ],
)
def test_other_people_or_versions_are_not_taken_for_runs(tmp_path, names):
    with pytest.raises(ValueError, match="may not be runs of one recording"):
        found(tmp_path, names)


@pytest.mark.parametrize(
    ("layout", "cut"),
    [("fif", "ann_raw.fif"), ("epo.fif", "ann-epo.fif"), ("vhdr", "ann.eeg"), ("edf", "ann.edf")]
    + [("bdf", "ann.bdf"), ("set", "ann.set")],
)
def test_a_cut_off_recording_is_named(tmp_path, layout, cut):
    lab.write_named(tmp_path, "ann", layout, WORDS * 2)
    whole = (tmp_path / cut).read_bytes()
    (tmp_path / cut).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match=r"ann\S+ is damaged"):
        prepare(tmp_path)


def test_mnes_warnings_are_shown_and_our_slips_are_not_blamed_on_the_file(tmp_path, monkeypatch):
    lab.write_named(tmp_path, "ann", "fif", WORDS)
    read_raw = mne.io.read_raw

    def wary(path):
        mne.utils.warn("Something is odd.")
        return read_raw(path)

    monkeypatch.setattr(mne.io, "read_raw", wary)
    with pytest.warns(UserWarning, match="ann: Something is odd"):
        prepare(tmp_path)
    monkeypatch.setattr(mne.io, "read_raw", lambda: None)
    with pytest.raises(TypeError) as raised:
        prepare(tmp_path)
    assert "damaged" not in str(raised.value) and "ann_raw.fif" in raised.value.__notes__[0]


def test_evoked_files_equal_averaged_epochs(tmp_path):
    epochs = lab.as_epochs(lab.annotated(WORDS * 2))
    epochs.info["bads"] = ["Cz"]
    epochs.save(tmp_path / "a-epo.fif")
    mne.write_evokeds(tmp_path / "b-ave.fif", epochs.average("all", by_event_type=True))
    first, second = prepare(tmp_path, keep_repetitions=False).people.values()
    assert np.corrcoef(first.values.ravel(), second.values.ravel())[0, 1] == pytest.approx(1)
