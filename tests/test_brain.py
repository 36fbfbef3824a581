import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from oracle import random_responses, words

from brainnb import brain, models, rsa, speech
from brainnb.brain.recordings import sources
from brainnb.brain.simulation import examples, meg

LATENCIES_MS = range(0, 201, 10)
NO_SILENCE = pd.Series(0, words(5))


def prepare(folder, onsets_ms=NO_SILENCE, cache=None, **settings):
    target = folder / ".prepared"
    target.mkdir(exist_ok=True)
    for person in brain.find_people(folder):
        brain.prepare_person(
            person, onsets_ms, brain.Settings(**settings), target / f"{person.name}.nc", cache
        )
    return {name: person.load() for name, person in brain.open_study(target).items()}


@pytest.fixture(scope="module")
def planted():
    stimuli = speech.read_stimuli(n_stimuli=30).stimuli
    frames = models.word_activations(models.log_mel_model, stimuli)
    return frames, [brain.Effect("FBK", brain.central_site("transversetemporal-lh"), 100)]


def recovered(people, planted):
    frames, effects = planted
    rho = rsa.fit_study(
        people,
        rsa.model_rdms(frames),
        brain.patches(brain.study_sites(people)),
        latencies_ms=LATENCIES_MS,
    )
    return brain.recovery(rho.mean("subject"), effects).iloc[0]


def test_a_planted_effect_comes_back_and_the_control_has_none(planted, cache):
    frames, effects = planted
    real, null = (
        recovered(
            brain.open_study(
                brain.simulate_study(
                    frames, own, brain.cortex_sites("auditory-lh"), cache, n_people=6, strength=1.5
                )
            ),
            planted,
        )
        for own in (effects, [])
    )
    assert real.error_mm <= 15 and abs(real.error_ms) <= 10 and real.peak_rho > 3 * null.peak_rho


@pytest.mark.parametrize("layout", ["fif", "bids"])
def test_delay_and_leading_silence_leave_the_latency_unchanged(planted, cache, tmp_path, layout):
    frames, effects = planted
    onsets_ms = pd.Series(
        np.random.default_rng(0).integers(50, 250, 30), frames["FBK"].stimulus.values
    )
    for name, epochs in examples.example_epochs(
        frames, effects, onsets_ms + 35, n_people=3, cache=cache
    ):
        if layout == "fif":
            epochs.save(tmp_path / f"{name}-epo.fif")
            continue
        # 1.7 s for each trial: room for the reader's longer epochs.
        trials = np.pad(epochs.get_data(), ((0, 0), (0, 0), (40, 300 - len(epochs.times))))
        raw = mne.io.RawArray(np.hstack(list(trials)), epochs.info)
        events = np.c_[np.arange(len(trials)) * 340 + 80, epochs.events[:, 1:]]
        place = mne_bids.BIDSPath(name[4:], task="words", datatype="meg", root=tmp_path)
        mne_bids.write_raw_bids(
            raw, place, events, epochs.event_id, format="FIF", allow_preload=True, overwrite=True
        )
    people = prepare(
        tmp_path, onsets_ms, cache, template_head=True, audio_delay_ms=35, mask="auditory-lh"
    )
    found = recovered(people, planted)
    assert found.error_mm <= 15 and abs(found.error_ms) <= 10
    assert (
        brain.is_simulated(people)
        and abs(brain.evoked_strength(people).mean("subject").idxmax() - 100) <= 5
    )
    check = brain.check_table(people, onsets_ms.index)
    assert check.words.tolist() == [29] * 3 and all(
        len(names.split(", ")) == 2 for names in check.bad_channels
    )


def test_a_real_auditory_response_peaks_in_temporal_cortex(data):
    folder = data / "mne-sample"
    evoked = mne.read_evokeds(folder / "sample-ave.fif.gz", "Left Auditory", baseline=(None, 0))
    evoked = sources.with_average_reference(evoked.pick(["meg", "eeg"]))
    shells = mne.make_bem_solution(mne.read_bem_surfaces(folder / "sample-320-320-320-bem.fif"))
    grid = mne.setup_volume_source_space(pos=10.0, bem=shells)
    forward = mne.make_forward_solution(evoked.info, folder / "sample-trans.fif", grid, shells)
    inverse = brain.make_inverse(evoked.info, forward, mne.read_cov(folder / "sample-cov.fif.gz"))
    vertex, time_s = brain.estimate_sources(evoked, inverse).get_peak(0.05, 0.15)
    x, y, z = 1000 * grid[0]["rr"][vertex]
    assert 0.07 <= time_s <= 0.12 and abs(x) >= 40 and -45 <= y <= 10 and -30 <= z <= 20


def test_an_own_mri_is_morphed_and_own_forward_and_inverse_agree(tmp_path):
    sources.write_template(tmp_path / ".mri", "ann")
    info, random = meg.neuromag_info(), np.random.default_rng(0)
    info = mne.pick_info(info, mne.pick_types(info, meg="mag"))
    trans = mne.transforms._get_trans("fsaverage", "head", "mri")[0]
    forward = sources.anatomical_forward(info, trans, "ann", tmp_path / ".mri", "oct5", 3)
    epochs = mne.EpochsArray(
        random.normal(0, 1e-13, (10, 102, 60)),
        info,
        tmin=-0.1,
        metadata=pd.DataFrame({"Word": words(5) * 2}),
    )
    inverse = brain.make_inverse(info, forward, sources.baseline_covariance(epochs))
    (tmp_path / "ann").mkdir()
    epochs.save(tmp_path / "ann" / "run_epo.fif", fmt="double")
    settings = {"label_column": "word", "subjects_dir": str(tmp_path / ".mri")}
    with pytest.raises(ValueError, match="ann has no head model"):
        prepare(tmp_path, **settings)
    forward.save(tmp_path / "ann" / "own-fwd.fif")
    from_forward = prepare(tmp_path, **settings)["ann"]
    mne.minimum_norm.write_inverse_operator(tmp_path / "ann" / "own-inv.fif", inverse)
    from_inverse = prepare(tmp_path, **settings)["ann"]

    sources.write_template(tmp_path / ".mri", "common")
    estimate = mne.minimum_norm.apply_inverse(
        epochs[[0, 5]].average(), inverse, 1, "MNE", pick_ori="normal"
    )
    morph = mne.compute_source_morph(
        estimate, "ann", "common", tmp_path / ".mri", spacing=[np.arange(10_242)] * 2
    )
    expected = morph.apply(estimate).data[
        from_inverse.vertex + 10_242 * (from_inverse.hemisphere == "rh")
    ]
    for found in (from_forward, from_inverse):
        np.testing.assert_allclose(
            found.sel(stimulus="w00"), expected, atol=1e-3 * abs(expected).max()
        )


@pytest.fixture
def estimates():
    sites = brain.cortex_sites("transversetemporal")
    return random_responses(np.random.default_rng(0), 5, len(sites), 200).assign_coords(
        sites.coords
    )


@pytest.mark.parametrize("layout", ["stc", "h5", "deposit", "deposit by folder", "nc", "npz"])
def test_every_layout_of_estimates_gives_the_same_responses(estimates, tmp_path, layout):
    (tmp_path / "ann").mkdir()
    if layout == "nc":
        estimates[::-1, ::-1].transpose().to_netcdf(tmp_path / "ann.nc", engine="h5netcdf")
    elif layout == "npz":
        np.savez(
            tmp_path / "ann.npz", responses=estimates, stimulus=words(5), time_ms=estimates.time_ms
        )
    for number, word in enumerate(words(5) if layout not in ("nc", "npz") else [], start=1):
        stc = brain.to_stc(estimates.sel(stimulus=word).rename(time_ms="latency_ms"))
        name = (
            f"ann_sess-01_cond-{number:03d}_masked"
            if "deposit" in layout
            else f"ann/{word.upper()}"
        )
        stc.save(tmp_path / name, "h5" if layout == "h5" else "stc")
    for file in list(tmp_path.glob("*.stc")) if layout == "deposit by folder" else []:
        (tmp_path / file.stem[-2:]).mkdir(exist_ok=True)
        file.rename(tmp_path / file.stem[-2:] / f"{file.stem[:-3]}.stc")
    found = prepare(tmp_path)["ann"]
    np.testing.assert_allclose(found, estimates, atol=1e-6)
    np.testing.assert_allclose(found.time_ms, estimates.time_ms)


@pytest.fixture
def eeg():
    info = mne.create_info(["Fz", "Cz", "Pz", "C3", "C4", "T7", "T8", "Oz"], 100, "eeg")
    info.set_montage(mne.channels.make_standard_montage("easycap-M1"))
    events = np.c_[np.arange(11) * 100, np.zeros(11, int), [*range(1, 6), *range(1, 6), 99]]
    return mne.EpochsArray(
        np.random.default_rng(0).normal(0, 1e-5, (11, 8, 40)), info, events, -0.1
    )


def test_trigger_codes_are_mapped_and_strangers_are_named(eeg, tmp_path):
    eeg.save(tmp_path / "Zoë-epo.fif")
    rows = "".join(f"{code},0;audio\\W0{code - 1}.WAV\r\n" for code in range(1, 6))
    (tmp_path / "map.csv").write_text(f"Triggers\r\n\r\nEvent;Stimulus\r\n{rows}", "utf-16")
    settings = {
        "space": "sensor",
        "mapping": brain.read_mapping(tmp_path / "map.csv"),
        "keep_repetitions": True,
    }
    with pytest.raises(ValueError, match="events of Zoë match no single stimulus: 99"):
        prepare(tmp_path, **settings)
    found = prepare(tmp_path, ignore_events=[99], **settings)["Zoë"]
    assert found.shape == (2, 5, 8, 40) and brain.adjacency(found.site).sum() > 0
    assert np.corrcoef(found.values.ravel(), eeg.get_data()[:10].ravel())[0, 1] == pytest.approx(1)


def test_evoked_files_equal_averaged_epochs(eeg, tmp_path):
    eeg.info["bads"] = ["Cz"]
    eeg = mne.EpochsArray(
        eeg.get_data()[:10],
        eeg.info,
        eeg.events[:10],
        -0.1,
        {w: n + 1 for n, w in enumerate(words(5))},
    )
    eeg.save(tmp_path / "a-epo.fif")
    mne.write_evokeds(tmp_path / "b-ave.fif", eeg.average("all", by_event_type=True))
    people = prepare(tmp_path, space="sensor")
    assert np.corrcoef(people["a"].values.ravel(), people["b"].values.ravel())[
        0, 1
    ] == pytest.approx(1)


def test_rdms_pass_through_unless_they_would_need_shifting(estimates, tmp_path):
    rdms = rsa.brain_rdms(estimates, brain.patches(estimates.site), [0, 10])
    rdms.to_netcdf(tmp_path / "ann.nc", engine="h5netcdf")
    silences_ms = pd.Series(range(5), words(5))
    with pytest.raises(ValueError, match="locked_to"):
        prepare(tmp_path, silences_ms)
    xr.testing.assert_allclose(prepare(tmp_path, silences_ms, locked_to="sound")["ann"], rdms)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:, 1:], "vertices or sensors of bob"),
        (lambda x: x[..., :-1], "times of bob"),
        (lambda x: x[[0, 0, 1]], "bob.nc lists these stimuli twice: w00"),
    ],
)
def test_the_odd_one_out_is_named(estimates, tmp_path, change, message):
    for name, own in {"ann": estimates, "bob": change(estimates), "cy": estimates}.items():
        own.to_netcdf(tmp_path / f"{name}.nc", engine="h5netcdf")
    with pytest.raises(ValueError, match=message):
        prepare(tmp_path)


@pytest.mark.parametrize("name", ["cut-epo.fif", "cut.nc", "cut.npz", "ann/w00-lh.stc"])
def test_a_cut_off_recording_is_named(estimates, eeg, tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    {
        ".fif": lambda: eeg.save(path),
        ".nc": lambda: estimates.to_netcdf(path, engine="h5netcdf"),
        ".npz": lambda: np.savez(path, responses=estimates),
        ".stc": lambda: brain.to_stc(estimates[0].rename(time_ms="latency_ms")).save(
            path.with_name("w00")
        ),
    }[path.suffix]()
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        prepare(tmp_path, space="sensor")


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "ann.npz", responses=np.array([{}], object))
    with pytest.raises(ValueError, match="ann.npz.*allow_pickle"):
        prepare(tmp_path)


def test_runs_are_joined_but_other_peoples_files_are_not(eeg, tmp_path):
    (tmp_path / "ann").mkdir()
    for run in (1, 2):
        eeg[:10].save(tmp_path / "ann" / f"words_run-{run}-epo.fif")
    settings = {"space": "sensor", "mapping": {str(n + 1): word for n, word in enumerate(words(5))}}
    assert prepare(tmp_path, **settings)["ann"].n_trials.values.tolist() == [4] * 5
    eeg.save(tmp_path / "ann" / "S02-epo.fif")
    with pytest.raises(ValueError, match="may not be runs of one recording.*S02"):
        prepare(tmp_path, **settings)


@pytest.mark.parametrize("code", ["12", "012", "12.0", "1.200000e+01", "\uff11\uff12"])
def test_a_mapping_may_spell_its_codes_and_names_in_other_ways(code, tmp_path):
    rows = f"event,stimulus\n{code},Cafe\u0301\u00a0noir.wav\n"
    (tmp_path / "map.csv").write_text(rows, "utf-8")
    assert brain.read_mapping(tmp_path / "map.csv") == {"12": "café noir"}
