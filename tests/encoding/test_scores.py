import numpy as np
import pytest
import xarray as xr
from distributed import LocalCluster
from planted_stories import OPTIONS, made_up_study
from scipy import sparse
from sklearn.linear_model import Ridge

from brainnb import encoding
from brainnb.store import Cache


@pytest.mark.parametrize(
    ("n_sounds", "n_samples", "remove_mean"), [(15, 80, True), (15, 80, False), (1, 1500, False)]
)
def test_the_pieces_average_to_the_r_of_fit(n_sounds, n_samples, remove_mean):
    features, responses = made_up_study(0, 3, n_sounds, n_samples)
    responses["S0"]["sound0"][:, :, 20:30] = np.nan
    for response in responses["S1"].values():
        response[:, 1] = np.nan
    options = OPTIONS | {"remove_mean": remove_mean}
    scores = encoding.held_out_scores(features, responses, **options)
    fitted = encoding.fit(features, responses, **options)
    np.testing.assert_allclose(scores.r, fitted.r, atol=1e-5)
    assert scores.sizes["piece"] == (15 if n_sounds > 1 else 3)


def test_narrow_windows_equal_their_own_fits_and_find_the_planted_lag():
    features, responses = made_up_study(1)
    scores = encoding.held_out_scores(features, responses, **OPTIONS, window_ms=20)
    narrow = encoding.fit(features, responses, lags_ms=(10, 30), alphas=0.1)
    np.testing.assert_allclose(scores.lag_r.sel(lag_ms=20), narrow.r, atol=1e-5)
    single = encoding.held_out_scores(features, responses, **OPTIONS, window_ms=0)
    assert (single.lag_r.sel(layer="true").idxmax("lag_ms") == 30).all()


def test_what_a_layer_adds_equals_a_plain_ridge_with_a_penalty_for_each_band():
    features, responses = made_up_study(2, 1, 5, 200)
    alphas, names = [0.01, 1, 100], sorted(features)
    y = [responses["S0"][name].mean("repetition").values.T for name in names]

    def lagged(layer):
        everything = np.vstack([features[name][layer] for name in names])
        z = ((everything - everything.mean(axis=0)) / everything.std(axis=0)).reshape(5, 200, -1)
        return np.concatenate([np.pad(z, [(0, 0), (k, 0), (0, 0)])[:, :200] for k in range(7)], 2)

    def r(bands, test, others):
        x = np.concatenate([lagged(layer) / np.sqrt(alpha) for layer, alpha in bands.items()], 2)
        model = Ridge(200 * len(others)).fit(
            np.vstack(x[others]), np.vstack([y[n] for n in others])
        )
        pairs = zip(model.predict(x[test]).T, y[test].T, strict=True)
        return np.array([np.corrcoef(pair)[0, 1] for pair in pairs])

    def best(candidates, rest):
        def inner(bands):
            return np.mean([r(bands, n, [m for m in rest if m != n]) for n in rest])

        return max(candidates, key=inner)

    gains = []
    for fold in range(5):
        rest = [n for n in range(5) if n != fold]
        alone = best([{"blurred": alpha} for alpha in alphas], rest)
        both = best([alone | {"true": alpha} for alpha in alphas], rest)
        gains.append(r(both, fold, rest) - r(alone, fold, rest))
    beyond = {"true": ["blurred"], "blurred": ["true"]}
    added = encoding.held_out_scores(
        features, responses, beyond=beyond, lags_ms=(0, 60), alphas=alphas
    ).r.sel(subject="S0")
    np.testing.assert_allclose(added.sel(layer="true"), np.mean(gains, axis=0), atol=1e-4)
    assert added.sel(layer="true").min() > 0.05 > 0.01 > added.sel(layer="blurred").max()


def test_a_cluster_and_a_cache_give_the_same_scores(tmp_path):
    features, responses = made_up_study(3)
    options = OPTIONS | {"n_shifts": 5, "window_ms": 20}
    here = encoding.held_out_scores(features, responses, **options)
    with LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        where = {"scheduler": cluster.scheduler_address, "cache": Cache(tmp_path)}
        there = encoding.held_out_scores(features, responses, **options, **where)
    xr.testing.assert_allclose(here, there, atol=1e-5)
    other = encoding.held_out_scores(
        features, made_up_study(4)[1], **options, cache=Cache(tmp_path)
    )
    assert other.r.max() < 0.2 < there.r.sel(layer="true").min()


def test_a_constant_layer_has_no_score_and_is_never_the_best():
    features, responses = made_up_study(5)
    features = {name: own | {"dead": 0 * own["true"] + 1} for name, own in features.items()}
    for own in features.values():
        own["dead"].attrs = own["true"].attrs
    scores = encoding.held_out_scores(features, responses, **OPTIONS, n_shifts=99)
    test = encoding.map_test(scores, sparse.eye_array(2), alpha=0.05)
    region = encoding.region_scores(scores, np.ones(2, bool), 0.05)
    assert test.p_corrected.sel(layer="dead").isnull().all()
    assert test.p_corrected.sel(layer="true").max() == 0.01
    assert encoding.intervals(region).loc["dead"].isna().all()
    assert set(encoding.best_on_others(region).chosen.values) == {"true"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beyond": {"true": ["L9"]}}, "beyond must name"),
        ({"window_ms": 500}, "window_ms is 500"),
        ({"beyond": {"true": ["blurred"]}, "n_shifts": 9}, "leave out beyond"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        encoding.held_out_scores(*made_up_study(0), **OPTIONS, **options)
