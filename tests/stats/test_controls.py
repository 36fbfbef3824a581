import numpy as np
import pytest
import xarray as xr
from oracle import random_layers, words

from brainnb import rsa, stats


def made_up_fits(random, lead):
    """Eight layers and a control, all truly at 0.1, but for one point that leads."""
    roles = ("layer", ["model"] * 8 + ["untrained"])
    coords = {"layer": list("ABCDEFGHu"), "role": roles, "latency_ms": [0, 10, 20]}
    truth = np.full((9, 1, 3), 0.1)
    truth[2, 0, 1], truth[8, 0, 1:] = 0.1 + lead, 0
    shared = random.normal(0, 0.05, (1, 301, 1))  # what a paired test takes out
    errors = shared + random.normal(0, 0.01, (9, 301, 3))
    rho = truth + errors[:, :1]
    draws = xr.DataArray(rho + errors[:, 1:], coords, ("layer", "draw", "latency_ms"))
    return draws[:, 0].copy(data=rho[:, 0]), draws


def test_choosing_the_best_of_many_equal_layers_beats_nothing():
    random, fair, naive = np.random.default_rng(0), [], []
    for _ in range(200):
        rho, draws = made_up_fits(random, 0)
        row = stats.control_contrasts(rho, draws).loc["u"]
        leads = draws.sel(layer=row.layer, latency_ms=row.layer_ms) - draws[8, :, 0]
        fair.append(row.p < 0.05)
        naive.append((leads.values <= 0).mean() < 0.05)
    assert 0.01 <= np.mean(fair) <= 0.09 and np.mean(naive) > 0.25


def test_a_true_lead_is_found_and_a_layer_never_beats_its_own_copy():
    rho, draws = made_up_fits(np.random.default_rng(1), 0.08)
    row = stats.control_contrasts(rho, draws).loc["u"]
    assert (row.layer, row.layer_ms, row.control_ms) == ("C", 10, 0) and row.p < 0.01
    rho[8], draws[8] = rho.values[2], draws.values[2]
    assert stats.control_contrasts(rho, draws).p.item() == 1


def test_the_headline_of_one_person_names_what_is_beaten_and_what_is_not():
    random, search = np.random.default_rng(2), {"latencies_ms": [0, 10]}
    layers, others = (random_layers(random, 40, [0]) for _ in range(2))
    own = rsa.model_rdms(layers)
    near_b = layers["B"] + 0.02 * others["A"]
    controls = {"untrained": others, "acoustic": {"far": others["B"], "near": near_b}}
    joined = rsa.join_models(own, *rsa.control_rdms(own, controls))
    brains = xr.DataArray(
        random.random((1, 2, 780)),
        {"time_ms": [0, 10]} | rsa.pair_coords(words(40)),
        ("subject", "time_ms", "pair"),
    )
    brains[0, 1] += own.values[1, 0]
    rho, shuffled = (
        rsa.compare(brains, joined, **search)[0],
        rsa.permute_words(brains, joined, **search),
    )
    contrasts = stats.control_contrasts(rho, rsa.bootstrap(brains, joined, **search))
    found = stats.region_peak(rho, shuffled, contrasts, 0.01)
    assert (found["region_layer"], found["region_latency_ms"], found["region_p"]) == (
        "B",
        10,
        0.001,
    )
    assert found["beats_untrained"] is True and found["beats_acoustic"] is False
    peak = {
        "best_layer": "A",
        "peak_site": "x",
        "peak_latency_ms": 0,
        "peak_rho": 0,
        "peak_p": np.nan,
    }
    said = rsa.headline(peak | found, 0.01, 1000)
    assert "not tested" in said and "B fits best, at 10 ms" in said
    assert "beats the untrained network" in said and "not shown to beat the acoustic" in said


@pytest.mark.parametrize("n_words", [3, 5])
def test_a_handful_of_words_shows_no_lead_however_large(n_words):
    own, control = (
        rsa.model_rdms(random_layers(np.random.default_rng(seed), n_words, [0], name))
        for seed, name in enumerate("AB")
    )
    joined = rsa.join_models(own, control)
    brains = own.rename(layer="subject", frame_ms="time_ms").drop_vars("lookahead_ms")
    draws = rsa.bootstrap(brains, joined, latencies_ms=[0])
    assert abs(draws).max() <= 1.001
    rho = rsa.compare(brains, joined, latencies_ms=[0])[0]
    assert stats.control_contrasts(rho, draws).p.item() > 0.05
