import tempfile
from pathlib import Path

import lab
import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lab import WORDS, expected_numbers, numbers_by_word, prepare
from scipy.io import loadmat, savemat

from brainnb.brain.recordings.matching import read_mapping

AWKWARD = ["bad", "badge", "edge", "bad_apple", "001", "10", "2", "null", "nan", "true", "s1"]
AWKWARD += ["press", "word", "sound", "stimulus", "response", "café", "ice cream", "it's", "cat"]
CODED = ["vhdr", "stim.fif", "stim.bdf", "kit", "ctf"]
NAMED = ["fif", "edf", "bdf", "set", "vhdr names", "epo.fif", "epo.set"]
BIDS = ["bids trial_type", "bids value", "bids stim_file", "bids column"]


@st.composite
def studies(draw):
    """Words, their codes, and each run's events: a word, or None for a button press."""
    words = draw(st.lists(st.sampled_from(AWKWARD), min_size=3, max_size=12, unique=True))
    codes = draw(st.lists(st.integers(1, 120), min_size=12, max_size=12, unique=True))
    runs = [
        draw(st.permutations(words + draw(st.lists(st.sampled_from([*words, None]), max_size=5))))
        for _ in range(draw(st.integers(1, 2)))
    ]
    return words, dict(zip(words, codes, strict=False)), runs


def write_study(folder, layout, style, codes, runs):
    """Write the runs, and return the settings that a user would give."""
    codes, first = codes | {None: 200}, 1
    mapping = {f"{code}.0": f"{word}.wav" for word, code in codes.items() if word}
    for number, heard in zip((2, 10), runs, strict=False):
        numbers = [codes[word] for word in heard]
        names = {
            "bare": [word.upper() if word else "button" for word in heard],
            "tagged": [f"word/{word}" if word else "button/cat" for word in heard],
            "codes": [f"S{number}" for number in numbers],
            "log": [f"S{number}" for number in numbers],
        }[style]
        if layout in CODED:
            lab.write_coded(folder / "ann", f"run-{number}", layout, numbers, first)
        elif layout in NAMED:
            lab.write_named(folder / "ann", f"run-{number}", layout.split()[0], names, first)
        else:
            columns = {"trial_type": ["sound" if word else "button" for word in heard]}
            columns |= {
                "bids trial_type": {"trial_type": [word or "button" for word in heard]},
                "bids value": {"value": numbers},
                "bids stim_file": {"stim_file": [word and f"cat/{word}.WAV" for word in heard]},
                "bids column": {"Item": [word or "cat" for word in heard]},
            }[layout]
            lab.write_bids(folder, columns, f"sub-01_task-listen_run-{number}", first)
        if style == "log" and layout not in BIDS:
            log = pd.DataFrame({"Word": heard, "Onset (ms)": 1000 * lab.onsets_s(len(heard)) + 77})
            log.dropna().to_csv(folder / "ann" / f"log{number}.csv", sep=";", index=False)
        first += len(heard)
    options = {"ignore_events": ["button", "200"]}
    if layout in BIDS:
        by_layout = {"bids value": {"mapping": mapping}, "bids column": {"label_column": "item"}}
        return options | by_layout.get(layout, {})
    if style == "log":
        return options | {"log": "log*.csv", "label_column": "word"}
    return options | ({"mapping": mapping} if layout in CODED or style == "codes" else {})


@pytest.mark.parametrize("layout", CODED + NAMED + BIDS)
@settings(max_examples=8, phases=[Phase.generate])  # shrinking a failure takes minutes
@given(study=studies(), style=st.sampled_from(["bare", "tagged", "codes", "log"]))
def test_every_word_gets_exactly_its_own_trials(layout, study, style):
    words, codes, runs = study
    heard = [word for run in runs for word in run]
    with tempfile.TemporaryDirectory() as folder:
        options = write_study(Path(folder), layout, style, codes, runs)
        prepared = prepare(Path(folder), words, **options)
        assert numbers_by_word(prepared) == expected_numbers(heard)
    assert prepared.trials.stimulus.tolist() == [word or "" for word in heard]
    assert (prepared.trials.kept == (prepared.trials.reason == "")).all()


def test_mnes_own_numbering_is_never_taken_for_triggers(tmp_path):
    words = [f"w{number}" for number in range(1, 13)]
    mapping = dict(enumerate(words, 1))
    lab.write_named(tmp_path / "spelled", "ann", "epo.fif", [f"S{code}" for code in mapping])
    prepared = prepare(tmp_path / "spelled", words, mapping=mapping)
    assert numbers_by_word(prepared) == expected_numbers(words)

    lab.write_named(tmp_path / "unknown", "ann", "epo.fif", [f"item{code}" for code in mapping])
    with pytest.raises(ValueError, match="item1, .*MNE's own numbering"):
        prepare(tmp_path / "unknown", words, mapping=mapping)

    codes = {f"item{code}": code for code in mapping}  # item10 has 10: somebody chose these
    (tmp_path / "real").mkdir()
    lab.as_epochs(lab.annotated(codes), codes).save(tmp_path / "real" / "ann-epo.fif")
    assert numbers_by_word(prepare(tmp_path / "real", words, mapping=mapping)) == numbers_by_word(
        prepared
    )


def test_bids_that_was_converted_from_annotations_keeps_their_codes(tmp_path):
    import mne_bids

    words = [f"w{number}" for number in range(1, 13)]
    raw = lab.annotated([f"S{code}" for code in range(1, 13)])
    place = mne_bids.BIDSPath("01", task="listen", datatype="eeg", root=tmp_path)
    mne_bids.write_raw_bids(raw, place, format="BrainVision", allow_preload=True, verbose="error")
    prepared = prepare(tmp_path, words, mapping=dict(enumerate(words, 1)))
    assert numbers_by_word(prepared) == expected_numbers(words)


@pytest.mark.parametrize("layout", ["tags", "bids", "metadata"])
def test_presses_that_name_a_word_are_never_averaged_into_it(tmp_path, layout):
    words = [*WORDS, "press"]
    kinds, labels = ["sound", "press"] * 4, np.repeat(words, 2)
    options = {} if layout == "tags" else {"label_column": "item"}
    if layout == "tags":
        lab.write_named(
            tmp_path, "ann", "fif", list(map("/".join, zip(kinds, labels, strict=True)))
        )
    elif layout == "bids":
        lab.write_bids(tmp_path, {"trial_type": kinds, "item": labels})
    else:
        epochs = lab.as_epochs(lab.annotated(kinds), metadata=pd.DataFrame({"item": labels}))
        epochs.save(tmp_path / "ann-epo.fif")
    with pytest.raises(ValueError, match="different kinds.*press.*ignore_events"):
        prepare(tmp_path, words, **options)
    expected = {word: [2 * number + 1] for number, word in enumerate(words)}
    for choice in ({"ignore_events": ["Press"]}, {"keep_events": ["sound"]}):
        assert numbers_by_word(prepare(tmp_path, words, **options, **choice)) == expected


def test_a_marker_that_shares_a_words_name_is_not_that_word(tmp_path):
    words = [*WORDS, "start"]
    lab.write_named(tmp_path, "ann", "fif", ["Start", *(f"word/{word}" for word in words)])
    with pytest.raises(ValueError, match="different kinds give ann the stimulus 'start'"):
        prepare(tmp_path, words)
    assert numbers_by_word(prepare(tmp_path, words, keep_events=["word"]))["start"] == [5]


def test_repetitions_under_other_tags_are_pooled(tmp_path):
    names = [f"{kind}/{word}" for kind in ("first", "again") for word in WORDS]
    lab.write_named(tmp_path, "ann", "epo.fif", names)
    assert numbers_by_word(prepare(tmp_path)) == expected_numbers(WORDS * 2)


def test_rows_at_a_words_onset_do_not_displace_it(tmp_path):
    onsets = lab.onsets_s(3)[[0, 0, 1, 1, 2]]
    columns = {"trial_type": ["block", None, None, "dog", None]}
    columns["stim_file"] = [None, "cat.wav", "dog.wav", None, "hen.wav"]
    lab.write_bids(tmp_path, columns, onsets=onsets)
    prepared = prepare(tmp_path, ignore_events=["block"])
    assert numbers_by_word(prepared) == expected_numbers(WORDS)
    assert prepared.trials.kept.tolist() == [False, True, True, False, True]


def test_two_words_at_one_instant_are_refused(tmp_path):
    lab.write_bids(tmp_path, {"trial_type": WORDS}, onsets=[2, 4, 4])
    with pytest.raises(ValueError, match="'dog' and 'hen' both start at 4 s"):
        prepare(tmp_path)


def test_every_event_has_a_row_that_says_why_it_is_left_out(tmp_path):
    raw = lab.annotated(["1", "2", "3", "4", "1", "2", "5"])
    raw.annotations.append(lab.onsets_s(7)[4] + 0.5, 0.1, "BAD_blink")
    raw.annotations.append(lab.onsets_s(7)[5] + 0.5, 0, "EDGE boundary")
    raw.annotations.append(0.1, 0, "3")
    raw.save(tmp_path / "ann_raw.fif")
    (tmp_path / "map.csv").write_text("event,stimulus\n1,cat\n2,dog\n3,hen\n4,\n")
    options = {"mapping": tmp_path / "map.csv"}
    with pytest.raises(ValueError, match="events of ann match no single stimulus: 5\\."):
        prepare(tmp_path, **options)
    prepared = prepare(tmp_path, ignore_events=[5], **options)
    assert numbers_by_word(prepared) == expected_numbers(WORDS)
    assert prepared.trials.reason.tolist() == [
        "epoch_ms reaches beyond the recording",
        *[""] * 3,
        "its stimulus is blank in the mapping",
        "rejected: it overlaps BAD_blink",
        "marks a bad stretch",
        "rejected: it overlaps EDGE boundary",
        "marks a break in the recording",
        "in ignore_events",
    ]
    assert " ".join(prepared.trials) == "subject run onset_s event code stimulus kept reason"


def test_epochs_that_were_dropped_have_rows(tmp_path):
    lab.as_epochs(lab.annotated(WORDS * 2)).drop([1], "blink").save(tmp_path / "ann-epo.fif")
    prepared = prepare(tmp_path)
    assert prepared.trials.reason.tolist() == ["", "rejected before: blink", "", "", "", ""]
    assert numbers_by_word(prepared)["dog"] == [5]


@pytest.mark.parametrize(
    ("column", "labels", "words"),
    [
        ("value", WORDS, WORDS),
        ("item", ["001", "002", "003"], ["001", "002", "003"]),
        ("item", ["1.0", "2.0", "3.0"], ["01", "02", "03"]),
        ("item", ["01", "1", "001"], ["01", "1", "001"]),
    ],
)
def test_a_label_is_read_as_it_was_written(tmp_path, column, labels, words):
    lab.write_bids(tmp_path, {"trial_type": "sound", column: labels})
    prepared = prepare(tmp_path, words, label_column=column)
    assert numbers_by_word(prepared) == expected_numbers(words)


def test_annotations_and_a_stimulus_channel_never_both_count(tmp_path):
    raw = lab.annotated(WORDS)
    lab.with_triggers(raw, lab.trigger_line([7, 8, 9], raw.n_times)).save(tmp_path / "ann_raw.fif")
    prepared = prepare(tmp_path)
    assert numbers_by_word(prepared) == expected_numbers(WORDS)
    assert prepared.trials.reason.tolist().count("the trials come from annotations") == 3
    crossed = {7: "hen", 8: "cat", 9: "dog"}
    with pytest.raises(ValueError, match="different events in annotations .3., STI 014 .3."):
        prepare(tmp_path, mapping=crossed)
    chosen = prepare(tmp_path, mapping=crossed, triggers="STI 014")
    assert numbers_by_word(chosen) == expected_numbers(list(crossed.values()))


def test_a_trigger_lines_quirks_make_no_trials(tmp_path):
    raw = lab.numbered_raw(3)
    line, (first, second, _) = (
        np.zeros(raw.n_times, int),
        np.rint(lab.onsets_s(3) * 100).astype(int),
    )
    line += lab.trigger_line([3, 5, 1], raw.n_times)
    line[first - 1] = 1  # one bit comes early
    line[second + 2 : second + 8], line[second + 8 : second + 11] = 5 + 256, 5  # a button, briefly
    lab.with_triggers(raw, line + 0x8000).save(tmp_path / "ann_raw.fif")  # a line is always on
    prepared = prepare(tmp_path, mapping={3: "cat", 5: "dog", 1: "hen"}, ignore_events=[261])
    assert numbers_by_word(prepared) == expected_numbers(WORDS) and len(prepared.trials) == 6


@pytest.mark.parametrize("code", ["12", "012", "12.0", "1.200000e+01", "\uff11\uff12"])
def test_a_mapping_may_spell_its_codes_and_names_in_other_ways(code, tmp_path):
    rows = f"Triggers\r\n\r\nEvent;Stimulus\r\n{code};audio\\Cafe\u0301\u00a0noir.WAV\r\n"
    (tmp_path / "map.csv").write_text(rows, "utf-16")
    assert read_mapping(tmp_path / "map.csv") == {"12": "café noir"}


def test_a_code_may_have_a_thousands_separator():
    assert read_mapping({"1,200": "cat", "1 201": "dog"}) == {"1200": "cat", "1201": "dog"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([str(n) for n in range(1, 11)], "2"),
        (list("jihgfedcba"), "b"),
        ([f"w{n}" for n in range(1, 11)], None),
        (list("abcdefghijk"), None),
    ],
)
def test_numbered_conditions_are_matched_only_where_that_is_certain(tmp_path, words, expected):
    for number in range(1, 11):
        estimate = mne.SourceEstimate(np.full((2, 5), number), [[0], [0]], 0, 0.01, "fsaverage")
        estimate.save(tmp_path / f"ann_sess-01_cond-{number:03d}_masked")
    if expected is None:
        with pytest.raises(ValueError, match="place in the alphabet.*Give a mapping"):
            prepare(tmp_path, words, mask="all")
    else:
        assert (lab.only(prepare(tmp_path, words, mask="all")).sel(stimulus=expected) == 2).all()


def test_ignoring_a_code_leaves_the_stimulus_of_that_number(tmp_path):
    columns = {"trial_type": ["sound", "sound", "sound", "key"], "value": [9, 9, 9, 2]}
    lab.write_bids(tmp_path, columns | {"item": ["1", "2", "3", None]})
    prepared = prepare(tmp_path, list("123"), label_column="item", ignore_events=["2"])
    assert numbers_by_word(prepared) == expected_numbers(list("123"))


def test_an_eeglab_epoch_is_the_event_at_its_time_zero(tmp_path):
    lab.write_named(tmp_path, "ann", "epo.set", WORDS)
    saved = {name: value for name, value in loadmat(tmp_path / "ann.set").items() if name[0] != "_"}
    saved["event"] = np.repeat(saved["event"], 3, axis=-1)
    for number, epoch in enumerate(saved["epoch"].ravel()):
        epoch["eventtype"] = np.array([7.0, number + 1.0, 9.0], object)
        epoch["eventlatency"] = np.array([-150.0, 0.0, 300.0], object)
    savemat(tmp_path / "ann.set", saved)
    prepared = prepare(tmp_path, mapping=dict(enumerate(WORDS, 1)), ignore_events=[9])
    assert numbers_by_word(prepared) == expected_numbers(WORDS)
