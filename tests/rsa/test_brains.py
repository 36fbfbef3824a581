import numpy as np
import pytest
import rsatoolbox
import xarray as xr
from oracle import line_patches, nudged, random_layers, random_responses, words
from scipy import sparse
from scipy.spatial.distance import pdist

from brainnb import rsa
from brainnb.rsa.brains import pattern_rdm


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


def test_crossnobis_with_missing_repetitions_equals_rsatoolbox():
    random = np.random.default_rng(3)
    trials = xr.concat([random_responses(random, 8, 4) for _ in range(4)], "repetition")
    trials[0, 1] = trials[1:3, 5] = trials[3, 6] = np.nan
    ours = rsa.brain_rdms(trials, sparse.csr_array(np.ones((1, 4))), [0], distance="crossnobis")
    window = trials.sel(time_ms=slice(0, 24))
    squares = np.square(window - window.mean("repetition")).sum(["repetition", "stimulus"])
    white = window / np.sqrt(squares.mean("time_ms") / (32 - 4 - 8))
    values = (white - white.mean(["repetition", "stimulus"])).values.swapaxes(0, 1).reshape(32, -1)
    has = np.isfinite(values[:, 0])
    labels = {"word": np.repeat(words(8), 4)[has], "run": np.tile(range(4), 8)[has]}
    dataset = rsatoolbox.data.Dataset(values[has], obs_descriptors=labels)
    theirs = rsatoolbox.rdm.calc_rdm_unbalanced(dataset, "crossnobis", "word", cv_descriptor="run")
    np.testing.assert_allclose(ours.values.ravel(), theirs.dissimilarities[0], atol=1e-9)


@pytest.mark.parametrize("rate_hz", [40, 400])
def test_euclidean_rdms_equal_scipy_for_tiny_amplitudes_on_an_offset(rate_hz):
    responses = random_responses(np.random.default_rng(0), 30, rate_hz=rate_hz)
    responses = 1e-12 * (1e4 * np.cos(responses.site) + responses).transpose("stimulus", ...)
    responses[1], patches = responses[0].values, line_patches(9)
    rdms = rsa.brain_rdms(responses, patches, [0], distance="euclidean")
    window = responses.sel(time_ms=slice(0, 24)).values
    for rdm, inside in zip(rdms, patches.toarray(), strict=True):
        np.testing.assert_allclose(rdm[0], pdist(window[:, inside].reshape(30, -1)), rtol=1e-9)


@pytest.mark.parametrize("distance", ["correlation", "euclidean", "crossnobis", "auto"])
def test_the_rdm_to_look_at_is_the_one_that_was_fitted(distance):
    random = np.random.default_rng(1)
    trials = xr.concat([random_responses(random, 9, 1) for _ in range(3)], "repetition")
    trials = trials.where(trials.stimulus != "w03")
    fitted = rsa.brain_rdms(trials, line_patches(1), [10], distance=distance)
    np.testing.assert_array_equal(pattern_rdm(trials, 10, 25, distance), rsa.square(fitted[0, 0]))
    with pytest.raises(ValueError, match="Windows must start between"):
        pattern_rdm(trials, 70, 25, distance)
