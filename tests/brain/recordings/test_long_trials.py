import re
import shutil
from pathlib import Path

import lab
import mne
import numpy as np
import pandas as pd
import pytest
import yaml
from lab import CAP

from brainnb import brain
from brainnb.brain.recordings import signals

LENGTHS_MS = pd.Series({"long": 21_000.0, "short": 4_321.0})


def read(folder, lengths_ms=LENGTHS_MS, **settings):
    prepared = lab.prepare(
        folder, lengths_ms.index, lengths_ms=lengths_ms, **{"stories": True} | settings
    )
    (target,) = folder.glob(".prepared*")
    return prepared, brain.load_stories(target, None).people


def waves(rate_hz, seconds, names=CAP, kind="eeg"):
    """Slow waves on large offsets, from which the time of every sample can be told."""
    times_s = np.arange(round(rate_hz * seconds)) / rate_hz
    values = 1e-5 * (wave(times_s) + 1000 * np.arange(len(names))[:, None])
    return mne.io.RawArray(values, mne.create_info(list(names), rate_hz, kind))


def wave(times_s):
    return np.sin(2 * np.pi * 3.1 * times_s) + np.sin(2 * np.pi * 7.37 * times_s)


def assert_starts_at(trial, start_s):
    own = trial.isel(site=1).dropna("time_ms")
    assert np.corrcoef(own, wave(start_s + own.time_ms / 1000))[0, 1] > 0.999


@pytest.mark.parametrize(
    ("rate_hz", "resample_hz"), [(200, None), (512, 64), (1000, 64), (250, 100)]
)
def test_each_story_runs_from_its_event_for_its_own_length(
    tmp_path, monkeypatch, rate_hz, resample_hz
):
    monkeypatch.setattr(signals, "BATCH_BYTES", 1e5)
    marks = mne.Annotations([1, 23, 28.5], 0, ["long.wav", "short", "long"])
    waves(rate_hz, 49.7).set_annotations(marks).save(tmp_path / "ann_raw.fif", fmt="double")
    options = {"resample_hz": resample_hz, "highpass_hz": 1, "audio_delay_ms": 125}
    prepared, people = read(tmp_path, **options)
    long, short = people["ann"]["long"], people["ann"]["short"]
    assert 21_480 < long.time_ms[-1] <= 21_500 and 4_800 < short.time_ms[-1] <= 4_821
    for trial, start_s in ((long[0], 1), (short, 23), (long[1].sel(time_ms=slice(19_000)), 28.5)):
        assert_starts_at(trial, round((start_s + 0.125) * rate_hz) / rate_hz)
    assert long[0].notnull().all() and long[1].sel(time_ms=slice(21_100, None)).isnull().all()
    assert prepared.people["ann"].sizes["stimulus"] == 2


def test_a_broken_channel_that_costs_every_story_is_named_with_the_remedy(tmp_path):
    raw = waves(200, 30).set_annotations(mne.Annotations([1], 0, ["long"]))
    raw._data[CAP.index("Oz")] *= 100
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    with pytest.raises(ValueError, match="Oz is over reject_uv.*bad_channels"):
        read(tmp_path, reject_uv=200)
    mended = {"stories": True, "reject_uv": 200, "bad_channels": ["Oz"]}
    assert lab.prepare(tmp_path, ["long"], lengths_ms=LENGTHS_MS, **mended).trials.kept.all()


def test_no_channel_is_blamed_for_a_break_in_the_recording(tmp_path):
    raw = waves(200, 30).set_annotations(mne.Annotations([1, 5], 0, ["long", "BAD boundary"]))
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    with pytest.raises(ValueError, match="it overlaps BAD boundary") as refusal:
        read(tmp_path)
    assert "bad_channels" not in str(refusal.value)


def test_bad_stretches_become_nan_and_are_counted(tmp_path):
    raw = waves(200, 30).set_annotations(mne.Annotations([1, 5], [0, 2], ["long", "BAD_cough"]))
    raw._data[3, 200 * 11 + 50] += 1e-3
    raw._data[4, 200 * 16 : 200 * 17] = np.nan
    raw.save(tmp_path / "ann_raw.fif", fmt="double")
    prepared, people = read(tmp_path, reject_uv=200)
    long = people["ann"]["long"].load()
    is_bad = long.isnull().all("site")
    expected = np.isin(long.time_ms // 1000, [4, 5, 10, 15])
    assert (is_bad != expected).sum() <= 1 and long.isnull().any("site").equals(is_bad)
    assert brain.check_table(prepared, ["long"]).bad_seconds.item() == 4
    assert_starts_at(long, 1)


def test_a_short_or_paused_recording_is_never_stretched(tmp_path):
    marks = mne.Annotations([1, 9, 23], 0, ["long", "New Segment/", "short"])
    waves(100, 27).set_annotations(marks).save(tmp_path / "ann_raw.fif")
    with pytest.raises(ValueError, match="ann_raw.fif is shorter than its sound.*'short'"):
        read(tmp_path)
    shutil.rmtree(next(tmp_path.glob(".prepared*")))
    waves(100, 28).set_annotations(marks).save(tmp_path / "ann_raw.fif", overwrite=True)
    prepared, people = read(tmp_path)
    assert list(people["ann"]) == ["short"] and "overlaps New Seg" in prepared.trials.reason[0]


def test_arrays_are_stories_from_the_start_of_their_files(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 2, 4, 50)).astype(np.float32)
    labels = {"stimulus": ["long", "short"], "time_ms": 20.0 * np.arange(50)}
    np.savez(tmp_path / "ann.npz", responses=values, **labels)
    assert np.array_equal(read(tmp_path)[1]["ann"]["short"], values[:, 1])


def from_the_manual(study, data, tmp_path):
    """A copy of a study's sidecars, and 07's part of its parameter file in the manual."""
    manual = (Path(__file__).parents[3] / "docs" / "your-data.md").read_text("utf-8")
    values = yaml.safe_load(re.search(rf"```yaml\n(recordings: {study}.*?)```", manual, re.S)[1])
    shutil.copytree(data / "bids-sidecars" / study, tmp_path / study)
    folder = tmp_path / values.pop("recordings")
    del values["stimuli"], values["model"]
    for name in set(values) & {"reference", "session"}:
        values[name] = [values[name]]
    return folder, values


def channel_names(folder):
    return pd.read_csv(sorted(folder.glob("*_channels.tsv"))[0], sep="\t").name


def test_ds004408_gives_each_run_its_audio(data, tmp_path):
    root, values = from_the_manual("ds004408", data, tmp_path)
    folder = root / "sub-001" / "eeg"
    for run, start_s in ((1, 0), (2, 3)):
        raw = waves(512, 12 + start_s, channel_names(folder)).crop(start_s)
        raw._data[2:] = 0
        raw.export(folder / f"sub-001_task-listening_run-0{run}_eeg.vhdr")
    _, people = read(root, pd.Series({"audio01": 9000, "audio02": 8000}), **values)
    for name, start_s in (("audio01", 0), ("audio02", 3)):
        assert_starts_at(people["sub-001"][name].sel(time_ms=slice(2000, 7000)), start_s)


def test_meg_masc_gives_each_part_of_a_story_its_onset(data, tmp_path):
    root, values = from_the_manual("meg-masc", data, tmp_path)
    folder = root / "sub-01" / "ses-0" / "meg"
    channels = folder / "sub-01_ses-0_task-0_channels.tsv"
    pd.read_csv(channels, sep="\t")[:3].to_csv(channels, sep="\t", index=False)
    waves(500, 396, channel_names(folder), "mag").save(folder / "sub-01_ses-0_task-0_meg.fif")
    lengths_ms = pd.Series(50_000, [f"lw1_{part}" for part in range(4)])
    prepared, people = read(root, lengths_ms, **values | {"task": [0]})
    assert len(prepared.trials) == 3134
    for name, start_s in zip(lengths_ms.index, (23.506, 127.184, 210.048, 311.028), strict=True):
        assert_starts_at(people["sub-01"][name], start_s)


def test_ds005574s_patients_are_pooled_on_their_high_gamma(data, tmp_path):
    root, values = from_the_manual("ds005574", data, tmp_path)
    for subject, names in (("sub-01", ["G1", "G2"]), ("sub-02", ["LA1", "LA2", "LA3"])):
        (folder := root / subject / "ieeg").mkdir(parents=True)
        raw = waves(512, 12, names, "ecog")
        raw.save(folder / f"{subject}_task-podcast_desc-highgamma_ieeg.fif", fmt="double")
        raw.crop(1).save(folder / f"{subject}_task-podcast_ieeg.fif")
    _, people = read(root, pd.Series({"podcast": 11_000}), **values)
    podcast = people["patients"]["podcast"]
    assert podcast.patient.values.tolist() == ["sub-01"] * 2 + ["sub-02"] * 3
    assert_starts_at(podcast, 0)
    assert_starts_at(podcast[2:], 0)
