import numpy as np
import pytest
import scipy.stats
import xarray as xr
from planted_stories import OPTIONS, made_up_study
from scipy import sparse

from brainnb import encoding


@pytest.mark.parametrize(("n_sounds", "n_samples"), [(50, 20), (1, 6000)])
def test_one_persons_null_studies_are_rejected_at_most_5_percent_of_the_time(n_sounds, n_samples):
    # With one penalty, every site is a study of its own.
    features, responses = made_up_study(0, 1, n_sounds, n_samples, strength=0, n_sites=120)
    scores = encoding.held_out_scores(features, responses, lags_ms=(0, 60), alphas=1, n_shifts=199)
    by_shifts, by_pieces = [], []
    for site in range(120):
        own = scores.isel(site=[site])
        by_shifts.append(encoding.map_test(own, sparse.eye_array(1), alpha=0.05).p_corrected.min())
        region = encoding.region_scores(own, np.ones(1, bool), 0.05)
        by_pieces.append(encoding.intervals(region, n_permutations=200).p_corrected.min())
    for p in (by_shifts, by_pieces):
        assert np.mean(np.less(p, 0.05)) <= 0.07 and np.mean(np.less(p, 0.3)) > 0.1


def test_a_group_is_tested_over_people_even_where_one_has_a_bad_site():
    features, responses = made_up_study(1, n_people=7)
    for response in responses["S0"].values():
        response[:, 1] = np.nan
    scores = encoding.held_out_scores(features, responses, **OPTIONS)
    test = encoding.map_test(scores, sparse.eye_array(2), alpha=0.05)
    assert test.method == "sign flips" and test.r.notnull().all() and test.p_corrected.min() < 0.05
    assert test.p_corrected.notnull().all()
    region = encoding.region_scores(scores, np.array([True, False]), 0.05)
    row, true = encoding.intervals(region).loc["true"], scores.r.sel(layer="true", site=0)
    expected = scipy.stats.ttest_1samp(true, 0).confidence_interval()
    np.testing.assert_allclose([row.low, row.high], expected, atol=1e-6)
    assert row.p == 1 / 2**7


def test_pieces_average_to_the_peoples_mean_when_they_heard_different_sounds():
    features, responses = made_up_study(2)
    del responses["S0"]["sound0"], responses["S1"]["sound1"], responses["S1"]["sound2"]
    scores = encoding.held_out_scores(features, responses, **OPTIONS)
    region = encoding.region_scores(scores, np.ones(2, bool), 0.05)
    np.testing.assert_allclose(region.mean("piece"), scores.r.mean(["subject", "site"]), atol=1e-6)


def test_the_best_of_many_equal_layers_gains_nothing_from_being_chosen():
    noise = np.random.default_rng(0).normal(size=(300, 20, 14))
    studies = [xr.DataArray(one, {"layer": range(14)}, ("subject", "layer")) for one in noise]
    rows = [encoding.best_against(one, range(14), {}, n_permutations=100) for one in studies]
    means, p = np.array([row[["mean", "p"]].iloc[0] for row in rows]).T
    assert noise.mean(axis=1).max(axis=1).mean() > 0.3 and abs(means.mean()) < 0.04
    assert 0.02 <= np.mean(p <= 0.05) <= 0.08


def test_the_headline_gives_the_held_out_r_to_the_choice_and_not_to_one_layer():
    def headline(values):
        scores = xr.DataArray(values, {"layer": ["A", "B"]}, ("subject", "layer"))
        best = encoding.best_against(scores, ["A", "B"], {}, n_permutations=100)
        return encoding.headline(best, encoding.best_on_others(scores), 0.01)

    values = np.tile([0.2, 0.1], (10, 1))
    assert "always A.\nThat choice has a held-out r of 0.200" in headline(values)
    values[6, 1] = 1.9  # from here on B leads, and the last three people get its 0.1
    assert "not always the same: A, B.\nThat choice has a held-out r of 0.167" in headline(values)
