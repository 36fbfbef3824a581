import numpy as np
import pytest
import scipy.stats
import xarray as xr

from brainnb import contest


def entries(values, models, unit="people"):
    """From subject x layer x latency x part."""
    coords = {
        "subject": [f"S{number}" for number in range(len(values))],
        "layer": [f"{model}/L{number}" for number, model in enumerate(models)],
        "model": ("layer", models),
        "latency_ms": 10.0 * np.arange(values.shape[2]),
    }
    found = {"fit": (("subject", "layer", "latency_ms", "part"), values)}
    found["ceiling"] = "bound", [np.nan, np.nan]
    return xr.Dataset(found, coords, {"measure": "rho", "unit": unit})


@pytest.mark.parametrize(
    ("unit", "shape"), [("people", (12, 23, 1, 2)), ("sets of sounds", (1, 23, 1, 10))]
)
def test_null_models_score_zero_however_many_layers_they_have(unit, shape):
    random, means, peaks, p, paired_p = np.random.default_rng(0), [], [], [], []
    for _ in range(60):
        values = random.normal(size=shape)
        chosen = contest.cross_choose(entries(values, 20 * ["deep"] + 2 * ["two"] + ["one"], unit))
        table = contest.standings(chosen)
        means.append(table.loc["deep", "mean"])
        peaks.append(values[:, :20].mean(axis=(0, 3)).max())
        p += list(table.p)
        paired_p += list(contest.paired_tests(chosen).p)
    assert abs(np.mean(means)) < 0.1 and np.mean(peaks) > 0.35
    assert np.mean(np.less(p, 0.05)) <= 0.05 and np.mean(np.less(paired_p, 0.05)) <= 0.05


def test_what_people_share_by_chance_for_some_sounds_earns_nothing():
    values = np.zeros((8, 2, 1, 2))
    values[:, 0, 0, 0], values[:, 1, 0, 1] = 1, 1
    assert not contest.cross_choose(entries(values, ["a", "a"])).score.any()


def test_a_half_never_chooses_for_itself():
    values = np.zeros((8, 2, 2, 1))
    values[0::2, 0, 0], values[1::2, 1, 1] = 1, 1
    chosen = contest.cross_choose(entries(values, ["a", "a"])).sel(model="a")
    assert not chosen.score.any() and not chosen.by_person.any()
    assert list(chosen.chosen_layer) == ["L1", "L0"] and list(chosen.chosen_ms) == [10, 0]


def test_pairs_get_a_widened_paired_t_test_and_a_model_without_fits_none():
    values = np.random.default_rng(1).normal(size=(9, 5, 1, 1))
    values[:, 0] += 4
    values[:, 4] = np.nan
    chosen = contest.cross_choose(entries(values, ["a", "b", "c", "d", "flat"]))
    pairs = contest.paired_tests(chosen, controls=["c", "d"])
    t = scipy.stats.ttest_rel(values[:, 0].ravel(), values[:, 1].ravel()).statistic
    (p,) = pairs.query("model == 'a' and other == 'b'").p
    assert p == pytest.approx(2 * scipy.stats.t.sf(t / 1.2793, 8), rel=1e-3)
    assert len(pairs) == 5 and pairs.p_corrected.min() == pytest.approx(5 * pairs.p.min())
    assert contest.standings(chosen).loc["flat", ["mean", "p_corrected"]].isna().all()
    assert contest.verdict(chosen, pairs).startswith("a leads")
