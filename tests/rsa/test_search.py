import mne_rsa
import numpy as np
import pytest
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from oracle import line_patches, nudged, plain_searchlight, random_layers, random_responses, words
from scipy import sparse

from brainnb import rsa
from brainnb.rsa._engine import sources

LATENCIES_MS = [-10, 0, 15, 30]


# "cpu:0" takes the PyTorch path without a GPU.
DEVICES = ["cpu", "cpu:0", *["cuda"] * torch.cuda.is_available()]


CASES = {
    "plain": lambda x: x,
    "tiny float32": lambda x: (x * 1e-12).astype(np.float32),
    "large offset": lambda x: (x + 1e6) * 1e-12,
    "an offset for each site": lambda x: x + 3000 * np.sin(x.site),
    "tesla beside volts": lambda x: nudged(x, lambda site: site < 3, 1e8),
    "one loud word": lambda x: x.where(x.stimulus != "w00", 1e5 * x),
    "whole numbers": lambda x: (3 * x).round(),
    "another order": lambda x: x.isel(stimulus=slice(None, None, -1)).transpose(),
    "words absent": lambda x: x.drop_isel(stimulus=[0, 7]),
    "words all NaN": lambda x: x.where(~x.stimulus.isin(["w03", "w18"])),
    "repetitions": lambda x: xr.concat(
        [x, x.roll(site=1).where(x.stimulus != "w02")], "repetition"
    ),
    "two words alike": lambda x: x.where(x.stimulus != "w01", x.sel(stimulus="w00", drop=True)),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("distance", ["correlation", "euclidean"])
@pytest.mark.parametrize("case", CASES)
def test_searchlight_equals_its_definition(case, distance, device):
    random = np.random.default_rng(0)
    layers, responses = random_layers(random, 21), CASES[case](random_responses(random, 21))
    search = {"patches": line_patches(9), "latencies_ms": LATENCIES_MS, "distance": distance}
    rho = rsa.searchlight(responses, rsa.model_rdms(layers), device=device, **search)
    assert rho.dims == ("layer", "site", "latency_ms")
    np.testing.assert_allclose(rho, plain_searchlight(responses, layers, **search), atol=1e-4)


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


@given(st.integers(4, 40), st.sampled_from([40, 100, 1000]), st.floats(0, 1), st.integers(0, 99))
def test_euclidean_fits_at_any_size_and_scale_keep_true_ties(n_words, rate_hz, density, seed):
    random = np.random.default_rng(seed)
    layers, responses = (
        random_layers(random, n_words),
        random_responses(random, n_words, 5, rate_hz),
    )
    responses = (30 * responses).round() * 10.0 ** random.integers(-15, 6)
    patches = sparse.csr_array((random.random((5, 5)) < density) | np.eye(5, dtype=bool))
    search = {"patches": patches, "latencies_ms": [0, 20], "distance": "euclidean"}
    rho = rsa.searchlight(responses, rsa.model_rdms(layers), **search)
    np.testing.assert_allclose(rho, plain_searchlight(responses, layers, **search), atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_auto_is_euclidean_only_where_a_patch_is_too_small(device):
    random = np.random.default_rng(1)
    layers, responses = random_layers(random, 15), random_responses(random, 15, 5, 100)
    patches = sparse.csr_array(np.tri(5, dtype=bool)[[4, 0, 2, 1, 3]])  # 3 samples of 1 to 5 sites
    rho = rsa.searchlight(
        responses, rsa.model_rdms(layers), patches, latencies_ms=[0], distance="auto", device=device
    )
    for distance, rows in {"euclidean": [1, 3], "correlation": [0, 2, 4]}.items():
        expected = plain_searchlight(responses, layers, patches[rows], [0], distance=distance)
        np.testing.assert_allclose(rho[:, rows], expected, atol=1e-6)
    said = rsa.describe_patches({"ann": responses}, patches, distance="auto")
    assert said.startswith("correlation") and "Euclidean ones in the 2 patches" in said


@pytest.mark.parametrize("device", DEVICES)
def test_dead_and_nan_electrodes_are_nan_there_and_nowhere_else(device):
    random = np.random.default_rng(2)
    rdms, responses = rsa.model_rdms(random_layers(random, 10)), random_responses(random, 10, 4)
    search = {"latencies_ms": [0], "distance": "euclidean", "device": device}
    clean = rsa.searchlight(responses, rdms, line_patches(4, 0), **search)
    responses[:, 0], responses[4, 2, 10] = 0.1, np.nan
    with pytest.warns(UserWarning, match="4 of 8 fits are NaN"):
        rho = rsa.searchlight(responses, rdms, line_patches(4, 0), **search)
    np.testing.assert_allclose(rho[:, [1, 3]], clean[:, [1, 3]], atol=1e-6)


def test_a_window_in_seconds_is_refused():
    random = np.random.default_rng(3)
    rdms, responses = rsa.model_rdms(random_layers(random, 6)), random_responses(random, 6)
    with pytest.raises(ValueError, match="window_ms is 0.025, which is less than one sample"):
        rsa.searchlight(responses, rdms, line_patches(9), latencies_ms=[0], window_ms=0.025)
