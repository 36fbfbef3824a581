import numpy as np
import pytest
import xarray as xr
from oracle import line_patches, random_layers, random_responses, words
from scipy.stats import rankdata

from brainnb import rsa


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
