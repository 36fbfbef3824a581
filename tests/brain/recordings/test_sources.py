import lab
import mne
import numpy as np
import pandas as pd
import pytest
from lab import WORDS, only
from meg_formats import write_ctf
from scipy.spatial import ConvexHull

from brainnb import brain, models, rsa, speech
from brainnb.brain.recordings import heads, sources
from brainnb.brain.simulation import examples, meg


def prepare(folder, words=WORDS, **settings):
    return lab.prepare(folder, words, **{"space": "source", "keep_repetitions": False} | settings)


@pytest.mark.parametrize("layout", ["raw", "epochs"])
def test_delay_and_leading_silence_leave_place_and_latency_unchanged(cache, tmp_path, layout):
    frames = models.word_activations(
        models.log_mel_model, speech.read_stimuli(n_stimuli=30).stimuli
    )
    effects = [brain.Effect("FBK", brain.central_site("superiortemporal-lh"), 100)]
    onsets_ms = pd.Series(np.random.default_rng(0).integers(50, 250, 30), frames["FBK"].stimulus)
    options = {"highpass_hz": 0.5, "remove_blinks": True} if layout == "raw" else {}
    recordings = examples.example_recordings(
        frames, effects, onsets_ms + 35, n_people=3, cache=cache
    )
    for name, raw in recordings:
        if layout == "raw":
            raw.save(tmp_path / f"{name}_raw.fif")
        else:
            mne.Epochs(raw.filter(0.5, None), tmax=0.9).save(tmp_path / f"{name}-epo.fif")
    options |= {"template_head": True, "audio_delay_ms": 35, "mask": "auditory-lh", "cache": cache}
    people = prepare(tmp_path, onsets_ms, **options).people
    patches = brain.patches(brain.study_sites(people))
    rho = rsa.fit_study(people, rsa.model_rdms(frames), patches, latencies_ms=range(0, 201, 10))
    found = brain.recovery(rho.mean("subject"), effects).iloc[0]
    assert found.error_mm <= 25 and abs(found.error_ms) <= 10
    assert abs(brain.evoked_strength(people).mean("subject").idxmax() - 100) <= 5
    assert all(person.simulated for person in people.values())


def test_the_template_head_agrees_with_a_sphere_for_eeg(cache):
    info = examples._cap()
    forward = heads.template_forward(info, cache)
    origin_m = mne.bem.fit_sphere_to_headshape(info, "eeg", units="m")[1]
    ball = mne.make_sphere_model(origin_m, 0.1)
    places = np.flatnonzero(np.isin(brain.cortex_sites("all"), brain.cortex_sites()))[::40]
    grid = {"rr": forward["source_rr"][places], "nn": np.tile([0.0, 0, 1], (len(places), 1))}
    simple = mne.make_forward_solution(info, None, mne.setup_volume_source_space(pos=grid), ball)
    ours = forward["sol"]["data"].reshape(64, -1, 3)[:, places].reshape(64, -1)
    fits = [np.corrcoef(pair)[0, 1] for pair in zip(ours.T, simple["sol"]["data"].T, strict=True)]
    assert np.median(fits) > 0.9


@pytest.fixture(scope="module")
def sample(data):
    folder = data / "mne-sample"
    evoked = mne.read_evokeds(folder / "sample-ave.fif.gz", "Left Auditory", baseline=(None, 0))
    evoked.pick(["meg", "eeg"])
    shells = mne.make_bem_solution(mne.read_bem_surfaces(folder / "sample-320-320-320-bem.fif"))
    grid = mne.setup_volume_source_space(pos=10.0, bem=shells)
    forward = mne.make_forward_solution(evoked.info, folder / "sample-trans.fif", grid, shells)
    return evoked, forward, mne.read_cov(folder / "sample-cov.fif.gz"), grid


@pytest.mark.parametrize("bads", [["MEG 0113"], ["EEG 010", "MEG 0111"]])
def test_real_sources_equal_mnes_whichever_channels_are_bad(sample, bads):
    evoked, forward, noise, _ = sample
    evoked = evoked.copy()
    evoked.info["bads"] += bads
    found = sources.estimate_sources(evoked, sources.make_inverse(evoked.info, forward, noise))
    theirs = mne.minimum_norm.make_inverse_operator(evoked.info, forward, noise, depth=None)
    expected = mne.minimum_norm.apply_inverse(evoked, theirs, 1, "MNE")
    np.testing.assert_allclose(found.data, expected.data, atol=1e-4 * expected.data.max())


def test_a_real_auditory_response_peaks_in_temporal_cortex(sample):
    evoked, forward, noise, grid = sample
    found = sources.estimate_sources(evoked, sources.make_inverse(evoked.info, forward, noise))
    vertex, time_s = found.get_peak(0.05, 0.15)
    x, y, z = 1000 * grid[0]["rr"][vertex]
    assert 0.07 <= time_s <= 0.12 and abs(x) >= 40 and -45 <= y <= 10 and -30 <= z <= 20


@pytest.fixture(scope="module")
def ann(tmp_path_factory):
    """A FreeSurfer folder, and a forward model for 102 magnetometers."""
    subjects_dir = tmp_path_factory.mktemp("mri")
    for subject in ("ann", "common"):
        heads.write_template(subjects_dir, subject)
    info = meg.neuromag_info()
    info = mne.pick_info(info, mne.pick_types(info, meg="mag"))
    return (
        subjects_dir,
        info,
        heads.anatomical_forward(info, "fsaverage", "ann", subjects_dir, "oct5", 3),
    )


def epochs_of(info, values=None):
    noise = np.random.default_rng(0).normal(0, 1e-13, (30, info["nchan"], 60))
    events = np.c_[np.arange(30) * 100, np.zeros(30, int), np.arange(30) % 3]
    codes = {word: number for number, word in enumerate(WORDS)}
    return mne.EpochsArray(
        noise if values is None else values, info, events, -0.1, codes, proj=False
    )


def test_own_forward_and_inverse_agree_with_mnes_morphed_estimate(ann, tmp_path):
    subjects_dir, info, forward = ann
    epochs = epochs_of(info)
    epochs.save(tmp_path / "ann-epo.fif", fmt="double")
    with pytest.raises(ValueError, match="ann has no head model"):
        prepare(tmp_path, subjects_dir=subjects_dir)
    forward.save(tmp_path / "ann-fwd.fif")
    from_forward = only(prepare(tmp_path, subjects_dir=str(subjects_dir)))
    noise = mne.compute_covariance(epochs, tmax=0, verbose="error")
    inverse = mne.minimum_norm.make_inverse_operator(info, forward, noise, depth=None)
    mne.minimum_norm.write_inverse_operator(tmp_path / "ann-inv.fif", inverse)
    from_inverse = only(prepare(tmp_path, subjects_dir=str(subjects_dir)))

    cat = mne.minimum_norm.apply_inverse(epochs["cat"].average(), inverse, 1, "MNE", "normal")
    morph = mne.compute_source_morph(
        cat, "ann", "common", subjects_dir, spacing=[np.arange(10_242)] * 2
    )
    expected = morph.apply(cat).data[
        from_inverse.vertex + 10_242 * (from_inverse.hemisphere == "rh")
    ]
    for found in (from_forward, from_inverse):
        np.testing.assert_allclose(found.sel(stimulus="cat"), expected, atol=1e-3 * expected.max())


def write_inverse(ann, folder):
    _, info, forward = ann
    inverse = sources.make_inverse(info, forward, mne.make_ad_hoc_cov(info))
    mne.minimum_norm.write_inverse_operator(folder / "ann-inv.fif", inverse)


def test_a_bad_channel_never_reaches_the_labs_own_inverse(ann, tmp_path):
    write_inverse(ann, tmp_path)
    epochs, found = epochs_of(ann[1]), []
    epochs.info["bads"] = epochs.ch_names[30:31]
    for _ in range(2):
        epochs.save(tmp_path / "ann-epo.fif", overwrite=True)
        found.append(only(prepare(tmp_path, subjects_dir=str(ann[0]))))
        epochs._data[:, 30] *= 1000
    np.testing.assert_allclose(*found, atol=1e-5 * found[0].values.max())


def test_sources_are_free_of_what_each_runs_own_projector_removes(ann, tmp_path):
    subjects_dir, info, forward = ann
    forward.save(tmp_path / "ann-fwd.fif")
    found = []
    for size in (0, 1e-10):
        for run in (1, 2):
            field = np.random.default_rng(run).normal(size=info["nchan"])
            epochs = epochs_of(info)
            epochs._data += size * np.outer(field, np.sin(np.arange(60)))
            projector = mne.compute_proj_evoked(mne.EvokedArray(field[:, None], info), n_mag=1)
            epochs.add_proj(projector).save(tmp_path / f"ann_run-{run}-epo.fif", overwrite=True)
        found.append(only(prepare(tmp_path, subjects_dir=str(subjects_dir))))
    np.testing.assert_allclose(*found, atol=1e-2 * found[0].values.max())


@pytest.mark.parametrize("n_vertices", [10_500, 10_242])
def test_an_inverse_from_another_freesurfer_run_is_refused(ann, tmp_path, n_vertices):
    write_inverse(ann, tmp_path)
    epochs_of(ann[1]).save(tmp_path / "ann-epo.fif")
    points = np.random.default_rng(0).normal(size=(n_vertices, 3))
    points *= 100 / np.linalg.norm(points, axis=1, keepdims=True)
    (surfaces := tmp_path / ".mri" / "ann" / "surf").mkdir(parents=True)
    for side in ("lh", "rh"):
        mne.write_surface(surfaces / f"{side}.sphere.reg", points, ConvexHull(points).simplices)
    with pytest.raises(ValueError, match="sphere.reg is another mesh"):
        prepare(tmp_path, subjects_dir=str(tmp_path / ".mri"))


def test_ctfs_compensators_are_part_of_the_forward_model(tmp_path, monkeypatch):
    raw = lab.numbered_raw(3, kind="mag")
    line = lab.trigger_line([1, 2, 3], raw.n_times)
    folder = write_ctf(tmp_path / "ann.ds", raw.get_data(), lab.RATE_HZ, line, grade=3)
    grid = mne.setup_volume_source_space(pos={"rr": [[0.04, 0, 0.05]], "nn": [[0, 0, 1.0]]})

    def gain(info):
        sphere = mne.make_sphere_model((0, 0, 0.04), None)
        return mne.make_forward_solution(info, None, grid, sphere)["sol"]["data"]

    def stop(info, cache):
        raise StopIteration(gain(info))

    monkeypatch.setattr(heads, "template_forward", stop)
    with pytest.raises(StopIteration) as stopped:
        prepare(tmp_path, mapping=dict(enumerate(WORDS, 1)), template_head=True)
    whole = mne.io.read_raw_ctf(folder, preload=True)
    np.testing.assert_allclose(stopped.value.value, gain(whole.info))
    assert not np.allclose(
        gain(whole.info), gain(whole.apply_gradient_compensation(0).info), atol=0
    )
