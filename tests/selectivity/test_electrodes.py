import numpy as np
import pandas as pd
import pytest
import xarray as xr
from planted_electrodes import TUNED, listen, made_up_speech
from scipy import stats

from brainnb import selectivity

NAMES, INSTANCES = made_up_speech(0)


def analyse(people, names=NAMES, instances=INSTANCES):
    electrodes = selectivity.electrode_responses(people, names, instances)
    psi = selectivity.electrode_psi(electrodes)
    return electrodes, psi, selectivity.electrode_groups(electrodes, psi)[0]


def assert_as_planted(sites):
    assert set(sites[sites.is_selective].index.get_level_values("site")) == set(TUNED)
    tuned = sites[sites.index.get_level_values("site").isin(TUNED)]
    features, lags_ms = zip(*(TUNED[site] for _, site in tuned.index), strict=True)
    assert list(tuned.prefers) == list(features)
    assert np.abs(tuned.lag_ms.values - lags_ms).max() <= 10
    assert tuned.group.nunique() == len(set(zip(tuned.group, features, strict=True))) == 3


@pytest.mark.parametrize("rate_hz", [64, 100, 512])
def test_planted_sites_come_back_in_their_groups_and_at_their_lags(rate_hz):
    assert_as_planted(analyse({"a": listen(NAMES, INSTANCES, 1, rate_hz=rate_hz)})[2])


def test_one_long_story_is_enough():
    names, instances = made_up_speech(1, n_sounds=1, n_phones=1200)
    assert_as_planted(analyse({"a": listen(names, instances, 1)}, names, instances)[2])


def test_people_may_differ_in_their_sounds_sites_and_units():
    first, second = (listen(NAMES, INSTANCES, seed) for seed in (1, 2))
    people = {
        "a": {name: first[name] for name in NAMES[:14]},
        "b": {name: 1e-13 * second[name][1:].T for name in NAMES[8:]},
        "c": {NAMES[0]: first[NAMES[0]]},
    }
    with pytest.warns(UserWarning, match="too little good data: c"):
        electrodes, _, sites = analyse(people)
    assert_as_planted(sites)
    assert list(electrodes.counts.instances) == [14 * 120, 12 * 120, 0]


def test_noise_is_not_selective_although_its_lag_was_chosen():
    people = {str(seed): listen(NAMES[:8], INSTANCES[:960], seed, {}, 20) for seed in range(8)}
    _, psi, sites = analyse(people)
    assert not sites.is_selective.any() and sites.lag_ms.isna().all()
    assert sites.f_ratio.mean() == pytest.approx(1, abs=0.12)
    assert (psi > 0).to_numpy().mean() < 0.02


def test_a_response_is_the_mean_over_190_ms_at_the_lag():
    heard = listen(NAMES, INSTANCES, 1)
    electrodes, _, sites = analyse({"a": heard})
    onsets_ms = 10 * np.rint(INSTANCES.start_ms / 10)
    plain = [
        heard[NAMES[number]].values[5, int(onset_ms + 260) // 10 :][:19].mean()
        for number, onset_ms in zip(INSTANCES.utterance, onsets_ms, strict=True)
    ]
    window = electrodes.people["a"].window.sel(node="nasal-350").values.astype(float)
    assert np.corrcoef(plain, window)[0, 1] > 0.999
    expected = stats.f_oneway(*(own for _, own in pd.Series(window).groupby(INSTANCES.phone)))
    found = sites.loc["a", "nasal-350"]
    assert found.f_ratio == pytest.approx(expected.statistic, rel=1e-4)
    assert np.log(found.p_corrected / 12 / 51) == pytest.approx(np.log(expected.pvalue), rel=1e-3)
    f_ratios, clustering = selectivity.electrode_measures(electrodes, {}, 19)
    assert f_ratios.f_ratio[0] == pytest.approx(sites.f_ratio.mean(), rel=1e-4)
    assert clustering.set_index("labelling").p["manner"] == 0.05


def test_bad_stretches_and_sites_are_left_out_and_counted():
    heard = listen(NAMES, INSTANCES, 1)
    for response in heard.values():
        response.loc["noise-0"], response.loc["noise-1"] = np.nan, 3
    heard["s2"].loc[:, 2000:3000] = np.nan
    heard["s3"][:] = np.inf
    electrodes, _, sites = analyse({"a": heard})
    assert_as_planted(sites)
    n_bad = 120 + INSTANCES.start_ms[INSTANCES.utterance == 2].between(1495, 3004).sum()
    counts = electrodes.counts.loc["a"]
    assert (counts.sites, counts.bad_sites, counts.past_the_end) == (10, 2, 0)
    assert (counts.in_bad_stretches, counts.instances) == (n_bad, 2400 - n_bad)


def test_the_good_repetitions_are_averaged():
    heard, other = listen(NAMES, INSTANCES, 1), listen(NAMES, INSTANCES, 2)
    repeated = {
        name: xr.concat([one + other[name], one * np.nan, one - other[name]], "repetition")
        for name, one in heard.items()
    }
    pd.testing.assert_frame_equal(analyse({"a": repeated})[2], analyse({"a": heard})[2], rtol=1e-3)


def test_short_epochs_shorten_the_search_or_are_refused():
    names, instances = made_up_speech(2, n_sounds=200, n_phones=4)
    heard = listen(names, instances, 1, after_ms=150)
    with pytest.warns(UserWarning, match="no later lag is searched"):
        electrodes, _, sites = analyse({"a": heard}, names, instances)
    assert abs(sites.lag_ms["a", "fricative-150"] - 150) <= 10
    assert 300 < electrodes.counts.past_the_end["a"] <= 400
    with pytest.raises(ValueError, match=r"recordings of a end .* epoch_ms"):
        analyse({"a": {name: one[:, :25] for name, one in heard.items()}}, names, instances)


@pytest.mark.parametrize("factor", [np.nan, 0])
def test_a_study_without_good_responses_is_refused(factor):
    heard = {name: factor * one for name, one in listen(NAMES, INSTANCES, 1).items()}
    with pytest.raises(ValueError, match="with good responses"):
        analyse({"a": heard})
