import re

import lab
import mne
import numpy as np
import pytest
from lab import CAP, WORDS, only, prepare

from brainnb import brain
from brainnb.brain.recordings import signals

HEARD = WORDS * 12


def noisy_raw(seed=0, rate_hz=250):
    """Noise on large offsets, with the words two seconds apart."""
    random = np.random.default_rng(seed)
    values = random.normal(0, 5e-6, (len(CAP), 80 * rate_hz)) + random.normal(
        0, 1e-2, (len(CAP), 1)
    )
    raw = mne.io.RawArray(values, mne.create_info(CAP, rate_hz, "eeg")).set_montage("colin27_1005")
    return raw.set_annotations(mne.Annotations(2 + 2 * np.arange(len(HEARD)), 0, HEARD))


def by_mne(raw, **options):
    """Repetition x stimulus x channel x time, by MNE's usual steps."""
    events, codes = mne.events_from_annotations(raw)
    epochs = mne.Epochs(raw, events, codes, -0.3, 1.3, (-0.1, 0), preload=True, **options)
    return np.stack([epochs[word].get_data() for word in WORDS], axis=1)


def assert_proportional(found, expected, tolerance=1e-4):
    found, expected = (np.asarray(one) / np.std(np.asarray(one)) for one in (found, expected))
    np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.mark.parametrize("reference", [["average"], ["T7", "T8"]])
def test_cleaning_in_stretches_equals_mnes_on_the_whole_run(tmp_path, monkeypatch, reference):
    monkeypatch.setattr(signals, "BATCH_BYTES", 2e5)
    raw = noisy_raw()
    raw.annotations.append(41.5, 0, "EDGE boundary")
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    options = {"highpass_hz": 0.5, "lowpass_hz": 70, "line_noise_hz": 50, "reference": reference}
    found = only(prepare(tmp_path, **options))
    raw.filter(0.5, 70).notch_filter([50, 100])
    raw.set_eeg_reference(reference if len(reference) > 1 else "average")
    assert_proportional(found, by_mne(raw), 0.02)


@pytest.mark.parametrize("rate_hz", [200, 512, 1000])
def test_resampling_keeps_a_waves_time_at_any_rate(tmp_path, rate_hz):
    raw = noisy_raw(rate_hz=rate_hz)
    raw._data += 1e-2 * np.sin(2 * np.pi * 5 * raw.times)
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    found = only(prepare(tmp_path, resample_hz=100))[0, 0, 0]
    assert np.array_equal(found.time_ms, np.arange(-300, 1301, 10))
    wave = np.sin(2 * np.pi * 5 * found.time_ms / 1000)
    assert np.corrcoef(found, wave)[0, 1] > 0.999


def test_each_run_has_its_own_projectors(tmp_path):
    expected = []
    for number in (1, 2):
        raw, random = noisy_raw(number), np.random.default_rng(number)
        raw._data += 1e-3 * np.outer(random.normal(size=len(CAP)), np.sin(20 * raw.times))
        raw.filter(1, None)
        raw.add_proj(mne.compute_proj_raw(raw, n_eeg=1))
        raw.save(tmp_path / f"ann_run-{number}_raw.fif", fmt="double")
        expected.append(by_mne(raw))
    assert_proportional(only(prepare(tmp_path)), np.concatenate(expected))


@pytest.mark.parametrize("as_projector", [True, False])
def test_a_bad_electrode_is_interpolated_after_the_average_reference(tmp_path, as_projector):
    raw = noisy_raw()
    raw._data += 1e-4 * np.sin(20 * raw.times)  # the reference electrode's own signal
    raw._data[CAP.index("C3")] *= 1000
    raw.info["bads"] = ["C3"]
    if as_projector:
        raw.set_eeg_reference(projection=True)
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    found = only(prepare(tmp_path, reference=[] if as_projector else ["average"]))
    sizes = found.std(["repetition", "stimulus", "time_ms"])
    assert 0.3 < sizes.sel(site="C3") / sizes.median() < 1.5


def test_trials_over_the_limit_or_with_gaps_are_rejected_by_name(tmp_path):
    raw = noisy_raw()
    raw._data[CAP.index("Oz"), 250 * 4 + 50] += 200e-6
    raw._data[CAP.index("Pz"), 250 * 8 + 50] = np.nan
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    reasons = prepare(tmp_path, reject_uv=100, highpass_hz=1).trials.reason
    assert reasons[reasons != ""].to_dict() == {
        1: "rejected: Oz is over reject_uv",
        3: "rejected: Pz holds NaN",
    }
    assert prepare(tmp_path, reject_uv=100, bad_channels=["oz", "ann/Pz"]).trials.kept.all()


def test_a_broken_channel_that_costs_every_trial_is_named_with_the_remedy(tmp_path):
    raw = noisy_raw()
    raw._data[CAP.index("Oz")] *= 1000
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    with pytest.raises(ValueError, match="No trial of ann.*Oz is over reject_uv.*bad_channels"):
        prepare(tmp_path, reject_uv=100)
    assert prepare(tmp_path, reject_uv=100, bad_channels=["Oz"]).trials.kept.all()


@pytest.mark.parametrize("has_eog", [True, False])
def test_blinks_and_drift_are_shown_and_then_removed(tmp_path, has_eog):
    raw = noisy_raw()
    clean = by_mne(raw.copy().filter(0.5, None))
    eyelid = 2e-4 * np.exp(-0.5 * ((raw.times % 3.7 - 1) / 0.06) ** 2)
    raw._data += np.outer(np.geomspace(1, 0.02, len(CAP)), eyelid) + 1e-4 * np.sin(raw.times / 5)
    if has_eog:
        eog = mne.io.RawArray(2 * eyelid[None], mne.create_info(["VEOG"], 250, "eeg"))
        raw.add_channels([eog], force_update_info=True)
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    shown = brain.cleaning_table(prepare(tmp_path), brain.Settings()).iloc[0]
    assert shown.blinks.startswith("17 a minute") and shown.blinks.endswith("set remove_blinks")
    assert re.fullmatch(r"(6[5-9]|7[0-5]) µV; set highpass_hz", shown.drift)  # 100 / sqrt(2)

    options = {"highpass_hz": 0.5, "remove_blinks": True}
    prepared = prepare(tmp_path, **options)
    measures = prepared.facts["ann"]["measures"]
    assert measures["before"]["blink"] > 180 and measures["after"]["blink"] < 10
    assert measures["after"]["drift"] < 1 and prepared.facts["ann"]["n_blink_components"] == 1
    assert np.corrcoef(only(prepared).values.ravel(), clean.ravel())[0, 1] > 0.9


def test_without_blinks_nothing_is_removed(tmp_path):
    noisy_raw().save(tmp_path / "ann_raw.fif")
    assert only(prepare(tmp_path, remove_blinks=True)).equals(only(prepare(tmp_path)))


def test_steps_that_need_a_continuous_recording_are_refused_for_epochs(tmp_path):
    lab.write_named(tmp_path, "ann", "epo.fif", WORDS)
    with pytest.raises(ValueError, match="highpass_hz cannot be used: ann-epo.fif is cut into"):
        prepare(tmp_path, highpass_hz=0.1)
