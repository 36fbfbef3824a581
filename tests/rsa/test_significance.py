import numpy as np
import pytest
import scipy.io
import xarray as xr
from oracle import line_patches, random_layers, random_responses

from brainnb import models, rsa, speech, stats
from brainnb.rsa import significance
from brainnb.rsa._engine import sources
from brainnb.rsa._engine.schedule import Schedule
from brainnb.rsa._engine.shuffles import Shuffler
from brainnb.store import Cache

LATENCIES_MS = range(0, 50, 10)
FRAMES_MS = np.arange(0, 80, 10.0)


def small_study(random, n_people=1, strength=0.0):
    """Four lone electrodes. The last follows layer B after 20 ms, with this strength."""
    layers, people = random_layers(random, 12, FRAMES_MS), {}
    for number in range(n_people):
        # Some words are louder than others throughout, so the pairs are far from independent.
        loudness = random.lognormal(0, 0.3, (12, 1, 1))
        own = (loudness * random_responses(random, 12, 4, 100, 150)).rename("responses")
        own[:, 3, 4:12] += strength * layers["B"].values[..., 0]
        people[f"p{number}"] = own.drop_isel(stimulus=number) if n_people > 1 else own
    layers["B"] = layers["B"].isel(node=[0])
    return people, rsa.model_rdms(layers, "euclidean")


def map_test(people, rdms, latencies_ms=LATENCIES_MS, **options):
    alone = line_patches(len(next(iter(people.values())).site), 0)
    rho = rsa.fit_study(people, rdms, alone, latencies_ms=latencies_ms, distance="auto")
    return rsa.map_test(rho, people, rdms, alone, alone, distance="auto", **options)


def test_about_one_in_twenty_null_studies_of_one_person_is_rejected():
    random = np.random.default_rng(0)
    tests = [map_test(*small_study(random), n_permutations=100, seed=seed) for seed in range(200)]
    assert 0.02 <= np.mean([test.p_corrected.min() <= 0.05 for test in tests]) <= 0.09
    assert np.mean([test.p.min() <= 0.05 for test in tests]) > 0.06  # two layers, two chances


@pytest.mark.parametrize("n_people", [1, 3])
def test_a_planted_effect_is_found_in_few_people_who_lack_words(n_people, tmp_path):
    study = small_study(np.random.default_rng(1), n_people, strength=4)
    test = map_test(*study, n_permutations=200, cache=Cache(tmp_path))
    peak = stats.map_peak(test)
    assert (peak["best_layer"], peak["peak_site"], peak["peak_p"]) == ("B", "3", 1 / 200)
    assert abs(peak["peak_latency_ms"] - 20) <= 20 and (test.p_corrected[:, :3] > 0.01).all()
    assert test.method == "stimulus shuffles" and "only." in rsa.describe_test(test)
    assert test.identical(map_test(*study, n_permutations=200))


def test_p_counts_the_shuffled_studies_whose_highest_fit_is_as_high(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 4000)  # a block for each site
    people, rdms = small_study(np.random.default_rng(2))
    ann = people["p0"].assign_coords(hemisphere=("site", ["lh", "rh", "lh", "rh"]))
    test = map_test({"ann": ann}, rdms, n_permutations=20)
    orders = Shuffler(Schedule(rdms, np.arange(66), LATENCIES_MS), 12, 20, seed=0).orders
    shuffled = xr.concat([ann.copy(data=ann.values[order]) for order in orders], "subject")
    null = rsa.searchlight(
        shuffled, rdms, line_patches(4, 0), latencies_ms=LATENCIES_MS, distance="euclidean"
    ).max("latency_ms")
    everywhere, on_the_left = null.max(["layer", "site"]), null[..., ::2].max("site")
    np.testing.assert_allclose(test.p_corrected, (test.rho - 1e-7 <= everywhere).mean("subject"))
    left = test.isel(site=[0, 2])
    np.testing.assert_allclose(left.p, (left.rho - 1e-7 <= on_the_left).mean("subject"))


def test_stored_rdms_give_the_same_test_and_a_dead_site_stays_local():
    people, rdms = small_study(np.random.default_rng(3), 2)
    people["p1"][:, 0] = 0
    starts_ms = rsa.window_starts_ms(rdms, LATENCIES_MS)
    stored = {
        name: rsa.brain_rdms(own, line_patches(4, 0), starts_ms, distance="euclidean")
        for name, own in people.items()
    }
    with pytest.warns(UserWarning, match="fits are NaN"):
        test, from_stored = (map_test(own, rdms, n_permutations=50) for own in (people, stored))
    assert test.p_corrected[:, 0].isnull().all() and test.p_corrected[:, 1:].notnull().all()
    xr.testing.assert_allclose(test, from_stored, atol=1e-5)


def test_the_method_follows_the_people_the_threshold_and_the_size(monkeypatch):
    study = small_study(np.random.default_rng(4), 5)
    assert map_test(*study, alpha=0.05).method == "sign flips"
    assert map_test(*study, alpha=1 / 32).method == "stimulus shuffles"
    with pytest.raises(ValueError, match="alpha is 5"):
        map_test(*study, alpha=5)
    monkeypatch.setattr(significance, "MAX_PRODUCTS", 1e6)
    test = map_test(*study)
    assert test.p_corrected.isnull().all() and test.rho.notnull().all()
    assert "maps were not tested" in rsa.describe_test(test)


def test_real_ecog_gives_the_reference_and_nothing_with_the_sounds_mixed_up(data):
    files = sorted((data / "ecog-sounds" / "individual-electrodes").glob("*.mat"))
    electrodes = [scipy.io.loadmat(file, simplify_cells=True) for file in files]
    sounds = speech.read_stimuli(data / "ecog-sounds" / "wav").stimuli
    rows = {
        name.removesuffix(".wav").lower(): n for n, name in enumerate(electrodes[0]["stim_names"])
    }
    values = np.stack([electrode["R"] for electrode in electrodes], axis=1)
    from_onset = [values[rows[one.name], :, round(one.onset_ms / 10) :][:, :60] for one in sounds]
    coords = {
        "stimulus": [sound.name for sound in sounds],
        "site": [file.stem for file in files],
        "time_ms": 10 * np.arange(60),
    }
    real = xr.DataArray(from_onset, coords, tuple(coords))
    layers = models.word_activations(lambda audio: models.gammatone_model(audio[:8000]), sounds)
    rdms, latencies_ms = rsa.model_rdms(layers), range(0, 251, 10)

    def region_test(responses):
        everything, starts_ms = np.ones((1, 33)), rsa.window_starts_ms(rdms, latencies_ms)
        region = rsa.study_rdms({"all": responses}, everything, starts_ms, rdms, distance="auto")
        return rsa.permute_words(region[:, 0], rdms, latencies_ms=latencies_ms, n_permutations=100)

    region = region_test(real)
    np.testing.assert_allclose(region.rho.max("latency_ms"), [0.098, 0.123], atol=0.02)
    np.testing.assert_allclose(region.rho.idxmax("latency_ms"), 70, atol=30)
    assert (region.p_corrected.min("latency_ms") == 1 / 100).all()
    mixed = real.copy(data=np.random.default_rng(0).permutation(real.values))
    assert region_test(mixed).p_corrected.min() > 0.05
    assert map_test({"all": mixed}, rdms, latencies_ms, n_permutations=40).p_corrected.min() > 0.05
