"""A planted model wins, and unrelated ones score zero."""

import numpy as np
import pytest
import xarray as xr
from scipy import sparse

from brainnb import contest, models, plots, rsa

LATENCIES_MS = [0, 20, 40]


def judge(entries, n_people):
    chosen = contest.cross_choose(entries)
    table, pairs = contest.standings(chosen, ["level"]), contest.paired_tests(chosen, ["level"])
    nulls = table.loc[["deep", "level"]]
    assert table.index[0] == "planted" and (nulls.p > 0.01).all()
    assert (abs(nulls["mean"]) < 0.2 * table["mean"].max()).all()
    assert (pairs.p_corrected[pairs.model == "planted"] < 0.01).all()
    assert chosen.by_person.shape == (3, n_people)
    np.testing.assert_allclose(chosen.by_person.mean("subject"), chosen.score.mean("unit"))
    plots.standings(chosen, table, pairs).draw_without_rendering()
    return table, chosen


def rsa_entries(n_people, n_stimuli):
    random, names = np.random.default_rng(0), [f"w{number}" for number in range(n_stimuli)]

    def layers(n_layers, n_nodes):
        coords, axes = {"stimulus": names, "frame_ms": [0.0]}, ("stimulus", "frame_ms", "node")
        values = random.normal(size=(n_layers, n_stimuli, 1, n_nodes))
        return {f"L{number}": xr.DataArray(own, coords, axes) for number, own in enumerate(values)}

    zoo = {"deep": layers(12, 6), "planted": layers(3, 6), "level": layers(1, 1)}
    rdms = {name: contest.entry_rdms(own) for name, own in zoo.items()}
    values = random.normal(size=(n_people, 3, rdms["deep"].sizes["pair"]))
    values[:, 1] += 2 * rdms["planted"].sel(layer="L1").values[0]
    coords = {"subject": list(range(n_people)), "time_ms": LATENCIES_MS} | rsa.pair_coords(names)
    brain_rdms = xr.DataArray(values, coords, ("subject", "time_ms", "pair"))
    return contest.rsa_fits(brain_rdms, rdms, latencies_ms=LATENCIES_MS)


@pytest.mark.parametrize(("n_people", "unit"), [(1, "sets of sounds"), (8, "people")])
def test_by_rsa(n_people, unit):
    entries = rsa_entries(n_people, 80)
    table, chosen = judge(entries, n_people)
    assert entries.unit == unit and table.chosen["planted"] == "L1 at 20 ms"
    assert chosen.ceiling.isnull().all() if n_people == 1 else 0.5 < chosen.ceiling[0] < 0.65
    best = contest.layer_fits(entries).sort_values("peak_rho").iloc[-1]
    assert (best.role, best.layer, best.peak_ms) == ("planted", "L1", 20)


def test_one_person_needs_enough_sounds():
    with pytest.raises(ValueError, match="8 stimuli or more, and there are 7"):
        rsa_entries(1, 7)


@pytest.mark.parametrize(("n_people", "unit"), [(1, "pieces of sound"), (6, "people")])
def test_by_encoding_on_stories(n_people, unit):
    random, lengths = np.random.default_rng(0), {"a": 2000, "b": 2700}

    def features(n_layers):
        return {
            story: {
                f"L{number}": models.as_layer(random.normal(size=(length, 1)), 20, length_ms=0)
                for number in range(n_layers)
            }
            for story, length in lengths.items()
        }

    def listen(story):
        values = random.normal(size=(2, 3, lengths[story]))
        values[:, 1:] += np.roll(zoo["planted"][story]["L1"].values[:, 0], 3) / np.sqrt(2)
        coords = {"site": ["far", "A1", "A2"], "time_ms": 20.0 * np.arange(lengths[story])}
        return xr.DataArray(values, coords, ("repetition", *coords))

    zoo = {"deep": features(5), "planted": features(2), "level": features(1)}
    people = {f"S{n}": {story: listen(story) for story in lengths} for n in range(n_people)}
    entries = contest.encoding_fits(people, sparse.csr_array([[0, 1, 1]]), zoo, lags_ms=(0, 100))
    table, chosen = judge(entries, n_people)
    assert entries.unit == unit and table.chosen["planted"] == "L1"
    np.testing.assert_allclose([table["mean"]["planted"], *chosen.ceiling], 0.5**0.5, atol=0.02)
