import os
import signal
import threading
import time

import mne_rsa
import numpy as np
import pytest
import rsatoolbox
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from oracle import line_patches, plain_searchlight, random_layers, random_responses, words
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

from brainnb import brain, results, rsa
from brainnb.rsa._engine import ranking, sources

LATENCIES_MS = [-10, 0, 15, 30]
# "cpu:0" takes the PyTorch path without a GPU.
DEVICES = ["cpu", "cpu:0", *["cuda"] * torch.cuda.is_available()]


def nudged(responses, sites, factor):
    return responses * xr.DataArray(np.where(sites(responses.site), factor, 1), dims="site")


CASES = {
    "plain": lambda x: x,
    "tiny float32": lambda x: (x * 1e-12).astype(np.float32),
    "large offset": lambda x: (x + 1e6) * 1e-12,
    "an offset for each site": lambda x: x + 3000 * np.sin(x.site),
    "tesla beside volts": lambda x: nudged(x, lambda site: site < 3, 1e8),
    "another order": lambda x: x.isel(stimulus=slice(None, None, -1)).transpose(),
    "words absent": lambda x: x.drop_isel(stimulus=[0, 7]),
    "words all NaN": lambda x: x.where(~x.stimulus.isin(["w03", "w18"])),
    "repetitions": lambda x: xr.concat(
        [x, x.roll(site=1).where(x.stimulus != "w02")], "repetition"
    ),
    "two words alike": lambda x: x.where(x.stimulus != "w01", x.sel(stimulus="w00", drop=True)),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CASES)
def test_searchlight_equals_its_definition(case, device):
    random = np.random.default_rng(0)
    layers, responses = random_layers(random, 21), CASES[case](random_responses(random, 21))
    rho = rsa.searchlight(
        responses, rsa.model_rdms(layers), line_patches(9), latencies_ms=LATENCIES_MS, device=device
    )
    assert rho.dims == ("layer", "site", "latency_ms")
    np.testing.assert_allclose(
        rho, plain_searchlight(responses, layers, line_patches(9), LATENCIES_MS), atol=1e-4
    )


@given(
    st.integers(4, 40),
    st.sampled_from([100, 250, 600.614, 1000]),
    st.floats(0, 1),
    st.integers(0, 99),
)
def test_any_size_rate_and_patches_with_tied_models(n_words, rate_hz, density, seed):
    random = np.random.default_rng(seed)
    layers = {name: layer.round() for name, layer in random_layers(random, n_words).items()}
    responses = random_responses(random, n_words, 5, rate_hz)
    patches = sparse.csr_array((random.random((5, 5)) < density) | np.eye(5, dtype=bool))
    rho = rsa.searchlight(
        responses, rsa.model_rdms(layers, "euclidean"), patches, latencies_ms=[0, 20]
    )
    np.testing.assert_allclose(
        rho, plain_searchlight(responses, layers, patches, [0, 20], metric="euclidean"), atol=1e-4
    )


def test_small_blocks_and_layers_with_their_own_frames(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 20_000)
    random = np.random.default_rng(1)
    layers = random_layers(random, 35) | random_layers(random, 35, (-10, 12.5, 35), ["C"])
    responses, patches = random_responses(random, 35, 14), line_patches(14)
    rho = rsa.searchlight(responses, rsa.model_rdms(layers), patches, latencies_ms=[0, 10])
    np.testing.assert_allclose(
        rho, plain_searchlight(responses, layers, patches, [0, 10]), atol=1e-6
    )


@given(
    st.integers(2, 30_000),
    st.sampled_from(["normal", "ties", "outliers", "a crowd", "skewed"]),
    st.integers(0, 99),
)
def test_ranks_are_exact(n, kind, seed):
    random = np.random.default_rng(seed)
    values = {
        "normal": random.normal(1, 0.02, n),
        "ties": random.integers(2 + n // (1 + seed), size=n) * 1e-5,
        "outliers": np.where(random.random(n) < 0.01, 2, random.normal(1e-3, 1e-6, n)),
        "a crowd": np.where(np.arange(n) % (1 + n // 300), 1, 0.3) + random.normal(0, 0.01, n),
        "skewed": random.random(n) ** 9,
    }[kind]
    keys, ranks = np.rint(values * 1e12)[None], np.empty((1, n), np.float32)
    keys[0, 0] += 1
    ranking.rank_keys(keys, ranks)
    expected = rankdata(keys[0]) - (n + 1) / 2
    np.testing.assert_allclose(ranks[0] * np.linalg.norm(expected), expected, atol=0.05)


def test_fits_equal_mne_rsa():
    random = np.random.default_rng(2)
    responses, models = random_responses(random, 30), rsa.model_rdms(random_layers(random, 30, [0]))
    window = responses.sel(time_ms=slice(10, 34)).values
    patches = [(slice(None), np.flatnonzero(row), slice(None)) for row in line_patches(9).toarray()]
    theirs = mne_rsa.rsa(
        [mne_rsa.compute_rdm(window[patch]) for patch in patches], list(models.values[:, 0])
    )
    ours = rsa.searchlight(responses, models, line_patches(9), latencies_ms=[10])
    np.testing.assert_allclose(ours.values[..., 0].T, theirs, atol=1e-6)


def test_crossnobis_equals_rsatoolbox():
    random = np.random.default_rng(3)
    trials = xr.concat([random_responses(random, 8, 4) for _ in range(3)], "repetition")
    trials = nudged(trials, lambda site: site == 0, 30)
    everything = sparse.csr_array(np.ones((1, 4)))
    ours = rsa.brain_rdms(trials, everything, [0], distance="crossnobis")
    window = trials.sel(time_ms=slice(0, 24))
    variances = window.var("repetition", ddof=1).mean(["stimulus", "time_ms"]).values
    labels = {"word": words(8) * 3, "run": np.repeat(range(3), 8)}
    dataset = rsatoolbox.data.Dataset(window.values.reshape(24, -1), obs_descriptors=labels)
    precision = np.diag(np.repeat(1 / variances, window.sizes["time_ms"]))
    theirs = rsatoolbox.rdm.calc_rdm(dataset, "crossnobis", "word", precision, cv_descriptor="run")
    np.testing.assert_allclose(ours.values.ravel(), theirs.dissimilarities[0], atol=1e-10)
    models = rsa.model_rdms(random_layers(random, 8, [0]))
    fit = rsa.searchlight(trials, models, everything, latencies_ms=[0], distance="crossnobis")
    np.testing.assert_allclose(fit, rsa.compare(ours, models, latencies_ms=[0]), atol=1e-6)


def test_noise_ceilings_equal_rsatoolbox():
    random = np.random.default_rng(4)
    shared = random_responses(random, 12)
    people = {f"p{n}": shared + random_responses(random, 12) for n in range(5)}
    models = rsa.model_rdms(random_layers(random, 12))
    rdms = rsa.study_rdms(people, line_patches(9), np.array([0.0, 10]), models)
    theirs = [
        rsatoolbox.inference.boot_noise_ceiling(
            rsatoolbox.rdm.RDMs(rdms.values[:, 3, t]), "spearman"
        )
        for t in (0, 1)
    ]
    ours = rsa.noise_ceiling(rdms, models, latencies_ms=[0])
    np.testing.assert_allclose(ours[:, 3, 0], np.mean(theirs, axis=0), atol=1e-6)
    np.testing.assert_allclose(
        rsa.searchlight_ceiling(people, models, line_patches(9), latencies_ms=[0]), ours
    )


@pytest.mark.parametrize("distance", ["correlation", "crossnobis"])
def test_a_map_of_ceilings_uses_the_pairs_that_everyone_has(distance, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 5000)
    random = np.random.default_rng(10)
    shared, models = random_responses(random, 12), rsa.model_rdms(random_layers(random, 12))
    a, b, c = (
        xr.concat([shared + random_responses(random, 12) for _ in "12"], "repetition")
        for _ in "abc"
    )
    people = {"a": a.isel(stimulus=slice(None, 0, -1)), "b": b.where(b.stimulus != "w05")}
    people["c"] = c.where(c.site != 8)
    patches, search = line_patches(9, 1), {"latencies_ms": LATENCIES_MS}
    starts_ms = rsa.window_starts_ms(models, LATENCIES_MS)
    rdms = rsa.study_rdms(people, patches, starts_ms, models, distance=distance)
    expected = rsa.noise_ceiling(rdms, models, **search)
    assert list(np.flatnonzero(expected.isnull().any(["bound", "latency_ms"]))) == [7, 8]
    from_responses = rsa.searchlight_ceiling(people, models, patches, distance=distance, **search)
    np.testing.assert_allclose(from_responses, expected, atol=1e-6)
    from_rdms = rsa.searchlight_ceiling(
        {name: rdms.sel(subject=name) for name in people}, models, line_patches(9, 0), **search
    )
    np.testing.assert_allclose(from_rdms, expected, atol=1e-6)


def test_compare_equals_the_searchlight_with_a_model_for_each_person():
    random = np.random.default_rng(5)
    people = {"a": random_responses(random, 10), "b": random_responses(random, 10)[2:]}
    own = xr.concat(
        [rsa.model_rdms(random_layers(random, 10)) for _ in "ab"], "subject"
    ).assign_coords(subject=["b", "a"])
    rdms = rsa.study_rdms(people, line_patches(9), np.arange(0.0, 40, 10), own[0])
    shuffled = rdms.isel(pair=random.permutation(45)).rename(
        stimulus_a="stimulus_b", stimulus_b="stimulus_a"
    )
    expected = rsa.fit_study(people, own, line_patches(9), latencies_ms=[0, 20])
    np.testing.assert_allclose(
        rsa.compare(shuffled, own, latencies_ms=[0, 20]), expected, atol=1e-6
    )


def test_partial_fit_is_the_correlation_of_residual_ranks():
    values = np.random.default_rng(6).normal(size=(4, 45)).cumsum(axis=0)
    pairs = rsa.pair_coords(words(10))
    models = xr.DataArray(values[:3], {"layer": ["x", "y", "own"]} | pairs, ("layer", "pair"))
    brain_rdm = xr.DataArray(values[3:], {"time_ms": [0]} | pairs, ("time_ms", "pair"))
    ranks = rankdata(values, axis=1).T
    held = np.c_[ranks[:, :2], np.ones(45)]
    residuals = ranks[:, 2:] - held @ np.linalg.lstsq(held, ranks[:, 2:])[0]
    partial = rsa.compare(brain_rdm, models, latencies_ms=[0], controls=["x", "y"])
    assert partial.item() == pytest.approx(np.corrcoef(residuals.T)[0, 1], abs=1e-5)


def test_real_listeners_give_the_published_peak(data):
    file, pairs = np.load(data / "meg-listeners" / "rdms.npz"), rsa.pair_coords("12345")
    coords = {"subject": range(29), "site": file["rois"], "time_ms": file["times"] * 1000}
    rdms = xr.DataArray(file["rdms_phoneme"], coords | pairs, (*coords, "pair"))
    own = xr.DataArray(
        file["model_acoustic_phoneme"], {"subject": range(29)} | pairs, ("subject", "pair")
    )
    mean = rsa.compare(rdms, own, latencies_ms=range(-200, 801, 4)).mean("subject")
    peak = mean.isel(mean.argmax(...))
    assert (peak.site.item(), peak.latency_ms.item()) == ("L-PAC", 148)
    assert peak.item() == pytest.approx(0.453, abs=5e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_constant_and_nan_patterns_are_nan_there_and_nowhere_else(device):
    random = np.random.default_rng(7)
    layers, responses = random_layers(random, 10), random_responses(random, 10)
    clean = rsa.searchlight(responses, rsa.model_rdms(layers), line_patches(9, 1), latencies_ms=[0])
    responses[2, :2], responses[4, 8, 10] = 0.1, np.nan
    with pytest.warns(UserWarning, match="frames of dead"):
        models = rsa.model_rdms(layers | {"dead": layers["A"] * 0 + 0.3})
    with pytest.warns(UserWarning, match="15 of 27 fits are NaN"):
        rho = rsa.searchlight(
            responses, models, line_patches(9, 1), latencies_ms=[0], device=device
        )
    assert rho[:, [0, 7, 8]].isnull().all() and rho.sel(layer="dead").isnull().all()
    np.testing.assert_allclose(rho[:2, 3:7], clean[:, 3:7], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "latencies_ms", "message"),
    [
        (lambda x: x, [0, 250], "largest latency that fits is 45 ms"),
        (lambda x: x, [-100], "starts too late"),
        (lambda x: x.assign_coords(stimulus=["w01", *words(6)[1:]]), [0], "more than once.*w01"),
        (
            lambda x: x.assign_coords(stimulus=["owl", *words(6)[1:]]),
            [0],
            "no matching stimulus: owl",
        ),
        (lambda x: x[:, :4], [0], "4 sites"),
    ],
)
def test_bad_responses_are_refused(change, latencies_ms, message):
    random = np.random.default_rng(8)
    with pytest.raises(ValueError, match=message):
        rsa.searchlight(
            change(random_responses(random, 6)),
            rsa.model_rdms(random_layers(random, 6)),
            line_patches(9),
            latencies_ms=latencies_ms,
        )


def test_a_job_too_large_is_refused_with_its_size():
    coords = {"stimulus": range(300_000), "frame_ms": [0.0]}
    layer = xr.DataArray(np.zeros((300_000, 1, 2)), coords, (*coords, "node"))
    with pytest.raises(MemoryError, match=r"needs \d+\.\d GB"):
        rsa.model_rdms({"huge": layer})


def study_with(random, shared, n_people=10, n_words=14):
    pairs = rsa.pair_coords(words(n_words))

    def rdm(*shape):
        return np.apply_along_axis(
            lambda x: pdist(x.reshape(n_words, -1)), -1, random.normal(size=(*shape, 3 * n_words))
        )

    brains = xr.DataArray(
        shared * rdm() + rdm(n_people, 1), {"time_ms": [0]} | pairs, ("subject", "time_ms", "pair")
    )
    return brains, xr.DataArray(rdm(), pairs, "pair")


@pytest.mark.parametrize("shared", [0, 1.5])
def test_word_tests_hold_their_rate_even_if_people_share_structure(shared):
    random, shuffles, draws = np.random.default_rng(9), [], []
    for seed in range(300):
        study, options = study_with(random, shared), {"latencies_ms": [0], "seed": seed}
        shuffles.append(rsa.permute_words(*study, n_permutations=200, **options).p.item() <= 0.05)
        draws.append(rsa.bootstrap(*study, n_draws=200, **options).quantile(0.05).item() > 0)
    print(
        f"shared {shared}: shuffles reject {np.mean(shuffles):.3f}, the bootstrap "
        f"{np.mean(draws):.3f}"
    )
    assert 0.02 <= np.mean(shuffles) <= 0.08
    assert np.mean(draws) <= 0.06


def test_word_tests_find_a_real_effect_despite_missing_words():
    brains, model = study_with(np.random.default_rng(10), 0)
    brains = (brains + model).where((brains.subject > 2) | (brains.stimulus_a != "w00"))
    fit = rsa.compare(brains, model, latencies_ms=[0]).mean().item()
    test = rsa.permute_words(brains, model, latencies_ms=[0], n_permutations=200)
    assert test.p.item() == 1 / 200 and test.rho.item() == pytest.approx(fit, abs=0.02)
    low, high = rsa.bootstrap(brains, model, latencies_ms=[0]).quantile([0.025, 0.975])
    assert 0 < low < fit < high


def test_dask_with_a_killed_worker_and_a_job_array_equal_a_local_run(tmp_path):
    from distributed import LocalCluster

    random = np.random.default_rng(11)
    for n in range(8):
        brain.studies.write_person(tmp_path / f"sub-{n}.nc", random_responses(random, 60, 200))
    people, models = brain.open_study(tmp_path), rsa.model_rdms(random_layers(random, 60))
    arguments, latencies = (models, line_patches(200)), {"latencies_ms": range(0, 40, 2)}
    local = rsa.fit_study(people, *arguments, **latencies)

    shared = results.Cache(tmp_path / ".array")
    for n in range(8):
        rsa.fit_study(brain.open_study(tmp_path, [n]), *arguments, cache=shared, **latencies)
    xr.testing.assert_equal(rsa.fit_study(people, *arguments, cache=shared, **latencies), local)
    assert len(list(shared.folders[0].glob("fit-*"))) == 8

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster:
        victim, killed = cluster.workers[0].pid, []

        def kill_when_busy():
            for _ in range(6000):
                if any(worker.processing for worker in list(cluster.scheduler.workers.values())):
                    killed.append(os.kill(victim, signal.SIGKILL))
                    return
                time.sleep(0.005)

        threading.Thread(target=kill_when_busy).start()
        remote = rsa.fit_study(people, *arguments, scheduler=cluster.scheduler_address, **latencies)
    assert killed
    xr.testing.assert_equal(remote, local)
