import re
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from command import ROOT
from scipy.stats import ttest_1samp
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from brainnb import encoding, jobs, store
from brainnb.encoding import fitting, responses
from brainnb.models import as_layer

LENGTHS = {"a": 260, "b": 230, "c": 200, "d": 170, "e": 140}  # so "a" is fold 0, and "e" fold 4
SHORT = {"lags_ms": (-20, 60)}


def recording(values, step_ms=10, first_ms=0):
    """From [repetition] x site x sample."""
    coords = {
        "site": [f"E{number}" for number in range(values.shape[-2])],
        "time_ms": first_ms + step_ms * np.arange(values.shape[-1]),
    }
    return xr.DataArray(values, coords, ("repetition", "site", "time_ms")[-values.ndim :])


def study(lengths=LENGTHS, n_people=2, n_sites=3, noise=2.0, seed=0):
    """Every site follows the layer's first node by 30 ms."""
    random = np.random.default_rng(seed)
    nodes = {name: random.normal(size=(n, 3)) for name, n in lengths.items()}
    people = {
        f"S{number}": {
            name: recording(np.roll(x[:, 0], 3) + noise * random.normal(size=(n_sites, len(x))))
            for name, x in nodes.items()
        }
        for number in range(n_people)
    }
    return {name: {"L": as_layer(x, 10, 0)} for name, x in nodes.items()}, people


def shifted(x, lags):
    padded = np.pad(x, ((99, 99), (0, 0)))
    return np.stack([padded[99 - lag :][: len(x)] for lag in lags], axis=2).reshape(len(x), -1)


def assert_plain_ridge(found, xs, ys, alpha):
    """Against scikit-learn, leaving out one sound at a time. Rows with NaN are dropped."""
    xs = [x[np.isfinite(y).all(axis=1)] for x, y in zip(xs, ys, strict=True)]
    ys = [y[np.isfinite(y).all(axis=1)] for y in ys]

    def trained(without):
        x, y = (np.vstack([v for i, v in enumerate(vs) if i != without]) for vs in (xs, ys))
        return Ridge(alpha * len(x)).fit(x, y)

    r = [
        np.corrcoef(trained(i).predict(xs[i]).T, ys[i].T).diagonal(ys[i].shape[1]) for i in range(5)
    ]
    np.testing.assert_allclose(found.r, np.mean(r, axis=0), atol=1e-6)
    weights = trained(None).coef_.reshape(found.trf.shape)
    np.testing.assert_allclose(found.trf, weights, atol=1e-6 * np.abs(weights).max())


@pytest.mark.parametrize(
    ("frame_ms", "step_ms", "lags_ms", "lags", "size", "n_components"),
    [
        (10, 10, (-30, 80), range(-3, 9), 1, 32),
        (10, 10, (-80, -25), range(-8, -2), 1e-12, 3),
        (20, 7.8125, (10, 60), range(2, 8), 1e-12, 3),
        (10, 15.625, (-100, 100), range(-6, 7), 1e6, None),
    ],
)
def test_one_penalty_gives_a_plain_lagged_ridge(
    frame_ms, step_ms, lags_ms, lags, size, n_components
):
    random = np.random.default_rng(0)
    mixing = random.normal(size=(5, 5)) * [1, 10, 1, 0.01, 1]
    nodes = {name: size * (random.normal(size=(n, 5)) @ mixing + 7) for name, n in LENGTHS.items()}
    every = np.vstack(list(nodes.values()))
    axes = np.eye(5)
    if n_components == 3:
        pca = PCA(3).fit((every - every.mean(0)) / every.std(0))
        axes = pca.components_.T / pca.transform((every - every.mean(0)) / every.std(0)).std()
    heard, xs, ys = {}, [], []
    for name, values in nodes.items():
        centres_ms = frame_ms * np.arange(len(values)) + 12.5
        times_ms = np.arange(0, centres_ms[-1] + frame_ms / 2, step_ms)
        frames = (values - every.mean(0)) / every.std(0) @ axes
        if step_ms > frame_ms:
            apart = (times_ms[:, None] - 12.5 - frame_ms * np.arange(-9, len(frames) + 9)) / step_ms
            lanczos = np.sinc(apart) * np.sinc(apart / 3) * (np.abs(apart) < 3)
            x = lanczos @ np.pad(frames, ((9, 9), (0, 0)), "edge") / lanczos.sum(1, keepdims=True)
        else:
            x = np.transpose([np.interp(times_ms, centres_ms, column) for column in frames.T])
        xs.append(shifted(x, lags))
        trials = random.normal(size=(2, 2, 5 + len(x) + 20))  # longer than the sound at both ends
        trials[..., 5:-20] += xs[-1][:, [1, 4]].T
        trials = size * (trials + 1e4)
        heard[name] = recording(trials, step_ms, -5 * step_ms)
        ys.append(trials.mean(axis=0).T[5:-20])
    features = {name: {"L": as_layer(values, frame_ms, 25)} for name, values in nodes.items()}

    found = encoding.fit(
        features, {"S": heard}, lags_ms=lags_ms, n_components=n_components, alphas=[0.05]
    )

    assert found.r.dims == ("subject", "layer", "site")
    assert found.trf.dims == ("subject", "layer", "site", "component", "lag_ms")
    np.testing.assert_allclose(found.lag_ms, step_ms * np.array(lags))
    assert_plain_ridge(found.squeeze(), xs, ys, 0.05)


def test_bad_channels_and_stretches_are_left_out_and_counted():
    features, people = study(n_sites=12)
    whole = encoding.fit(features, people, alphas=0.1, **SHORT)
    for response in people["S0"].values():
        response[0], response[1] = np.nan, 3.3
    people["S0"]["b"][2] = 0  # unplugged for one run: losing it costs less than losing the run
    people["S0"]["a"][:, 50:70] = np.nan
    people["S0"]["c"][5, 100:103] = np.inf

    found = encoding.fit(features, people, alphas=0.1, **SHORT)

    assert found.n_bad_sites.values.tolist() == [3, 0] and found.n_undefined == 3
    assert found.n_bad_samples.values.tolist() == [23, 0]
    assert found.n_samples.values.tolist() == [977, 1000]
    assert found.trf[0, 0, :3].isnull().all() and found.r[0, 0, :3].isnull().all()
    xr.testing.assert_allclose(found.isel(subject=1), whole.isel(subject=1))
    every = np.vstack([layers["L"] for layers in features.values()])
    z_scores = [(layers["L"].values - every.mean(0)) / every.std(0) for layers in features.values()]
    xs, ys = (
        [shifted(x, range(-2, 7)) for x in z_scores],
        [y.values[3:].T for y in people["S0"].values()],
    )
    assert_plain_ridge(found.isel(subject=0, layer=0, site=slice(3, None)), xs, ys, 0.1)


def test_a_lost_run_is_as_one_never_heard_and_a_lost_repetition_as_one_never_made():
    features, people = study(LENGTHS | {"f": 100}, n_people=1)
    heard = people["S0"]
    people["never"] = {name: heard[name] for name in LENGTHS}
    heard["f"][:] = np.nan
    heard["a"] = recording(np.stack([heard["a"] * np.nan, heard["a"]]))
    found = encoding.fit(features, people, **SHORT)
    np.testing.assert_allclose(found.r[0], found.r[1])


def test_order_company_and_batches_change_nothing(monkeypatch):
    features, people = study(n_people=3)
    together = encoding.fit(features, people, **SHORT)
    people["S1"] = {name: people["S1"][name][::-1].T for name in reversed(LENGTHS)}
    monkeypatch.setattr(fitting, "BATCH_BYTES", 1)
    xr.testing.assert_allclose(
        encoding.fit(dict(reversed(features.items())), people, **SHORT), together
    )


def test_layers_may_differ_in_size_and_rate_or_be_constant():
    features, people = study()
    alone = encoding.fit(features, people, **SHORT)
    for layers in features.values():
        values = layers["L"].values
        layers["fast"] = as_layer(values[:, :1].repeat(2, axis=0), 5, 5, 40, first_ms=-5)
        layers["dead"] = as_layer(np.ones((len(values), 50)), 10, 0)
    found = encoding.fit(features, people, **SHORT)
    np.testing.assert_allclose(found.r.sel(layer=["L"]), alone.r)
    assert found.r.sel(layer="fast").min() > 0.3 and found.r.sel(layer="dead").isnull().all()
    assert found.trf.sel(layer="fast").notnull().any(["subject", "site", "lag_ms"]).values.tolist()[
        :3
    ] == [True, False, False]
    assert found.lookahead_ms.values.tolist() == [0, 40, 0]


def test_the_result_keeps_its_labels_in_a_file(tmp_path):
    features, people = study()
    for heard in people.values():
        for name, response in heard.items():
            placed = response.assign_coords(x_mm=("site", [1.0, 2, 3]), stimulus=name)
            heard[name] = placed.assign_attrs(simulated=1)
    store.write_netcdf(encoding.fit(features, people, **SHORT), tmp_path / "fit.nc")
    found = xr.load_dataset(tmp_path / "fit.nc")
    assert found.simulated == 1 and found.x_mm.values.tolist() == [1, 2, 3]


@pytest.mark.parametrize(("frame_ms", "step_ms", "lag_ms"), [(10, 15.625, 140), (20, 4, -48)])
def test_a_planted_lag_comes_back(frame_ms, step_ms, lag_ms):
    random = np.random.default_rng(0)
    sound = np.convolve(random.normal(size=40_000), np.hanning(40), "same")  # at 1 kHz
    frames = np.lib.stride_tricks.sliding_window_view(sound, 25)[::frame_ms].mean(axis=1)
    times_ms = np.arange(0, 40_000, step_ms)
    brain = np.interp(times_ms - lag_ms, np.arange(40_000) + 0.5, sound)
    heard = {"story": recording(brain + sound.std() * random.normal(size=(2, len(brain))), step_ms)}
    found = encoding.fit({"story": {"L": as_layer(frames[:, None], frame_ms, 25)}}, {"S": heard})
    assert np.abs(found.trf.idxmax("lag_ms") - lag_ms).max() <= step_ms
    assert found.r.min() > 0.6


@pytest.mark.parametrize("under_new_names", [False, True])
def test_responses_that_repeat_but_are_unrelated_score_zero(under_new_names):
    """The model is rich enough to learn this story by heart."""
    random = np.random.default_rng(0)
    layers = {"L": as_layer(random.normal(size=(500, 24)), 10, 0)}
    trials = random.normal(size=(40, 500)) + 0.1 * random.normal(size=(5, 40, 500))
    heard = {"story": recording(trials)}
    if under_new_names:
        heard = {f"run {number}": recording(trial) for number, trial in enumerate(trials)}
    found = encoding.fit(dict.fromkeys(heard, layers), {"S": heard}, lags_ms=(0, 100))
    assert abs(found.r.mean()) < 0.025 and found.n_samples == 500


@pytest.mark.parametrize("options", [{}, {"alpha_per_site": True}, {"remove_mean": True}])
def test_held_out_responses_reach_nothing_that_predicts_them(options):
    """If they did, the r of a sum of responses would not follow from the r of its parts."""
    features, people = study(n_people=1, n_sites=4)
    heard, random = people["S0"], np.random.default_rng(1)
    mean = np.zeros((4, 140))
    if options.get("remove_mean"):
        mean = np.mean([heard[name].values[:, :140] for name in "abcd"], axis=0)
    parts = [heard["e"].values - mean, 30 * random.normal(size=(4, 140)) + 50]
    parts.append(parts[0] + parts[1])
    people = {str(i): heard | {"e": recording(part + mean)} for i, part in enumerate(parts)}
    r = encoding.fit(features, people, **SHORT, **options).fold_r.sel(layer="L", fold=4).values
    covariances = r * np.std(parts, axis=2)
    np.testing.assert_allclose(covariances[2], covariances[0] + covariances[1], atol=1e-5)


def test_a_shared_onset_earns_nothing_once_the_mean_is_removed():
    random, onset = np.random.default_rng(0), 6 * np.exp(-np.arange(60) / 8)
    features, heard = {}, {}
    for word in range(40):
        n = random.integers(40, 60)
        x = onset[:n] + random.normal(size=n)
        features[word] = {"L": as_layer(x[:, None], 10, 0)}
        heard[word] = recording(np.array([onset[:n], x]) + 0.5 * random.normal(size=(2, n)))
    kept, removed = (
        encoding.fit(features, {"S": heard}, remove_mean=choice, **SHORT).r.values.ravel()
        for choice in (False, True)
    )
    assert kept[0] > 0.7 and abs(removed[0]) < 0.07 and removed[1] > 0.85


def test_null_studies_are_rejected_at_the_stated_rate():
    """Each site is a study of its own: 8 people with slow noise, and a penalty for each."""
    features, people = study(n_people=8, n_sites=1000)
    random = np.random.default_rng(1)
    for heard in people.values():
        for response in heard.values():
            response[:] = random.normal(size=response.shape).cumsum(axis=1)
    r = encoding.fit(features, people, alpha_per_site=True, **SHORT).r
    assert 0.025 < np.mean(ttest_1samp(r, 0, alternative="greater").pvalue <= 0.05) < 0.07


def test_the_envelope_predicts_real_eeg(data):
    folder = data / "eeg-story"
    envelope = np.load(folder / "envelope.npy").reshape(-1, 1)
    people = {
        file.stem: {"story": recording(np.load(file)["eeg"].swapaxes(1, 2), 15.625)}
        for file in sorted(folder.glob("S*.npz"))
    }
    features = {"story": {"envelope": as_layer(envelope, 15.625, 0)}}
    assert len(people) == 6 and encoding.fit(features, people).r.mean() >= 0.09


def test_people_on_disk_are_not_all_in_memory_at_once(tmp_path, monkeypatch):
    features, people = study({"story": 6000}, n_people=1, n_sites=32)
    store.write_netcdf(people["S0"]["story"], tmp_path / "story.nc")
    expected = encoding.fit(features, people, alphas=1, **SHORT).r
    monkeypatch.setattr(fitting, "BATCH_BYTES", 1)
    monkeypatch.setattr(responses, "_VALUES_AT_ONCE", 50_000)
    people = {f"S{i}": {"story": xr.open_dataarray(tmp_path / "story.nc")} for i in range(16)}
    tracemalloc.start()
    found = encoding.fit(features, people, alphas=1, **SHORT)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 6 * people["S0"]["story"].nbytes
    np.testing.assert_allclose(found.r[-1], expected[0])


def test_the_example_in_the_manual_finds_its_lag():
    page, names = (ROOT / "docs" / "encoding.md").read_text("utf-8"), {}
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert (names["found"].trf.sel(layer="envelope").idxmax("lag_ms") == 120).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda one: one[:, :150], "S1 for b is shorter than its sound.* 1490 ms"),
        (lambda one: one[:, 20:], "S1 for b is shorter than its sound"),
        (lambda one: one.assign_coords(time_ms=one.time_ms / 1000), "S1 for b is at 100000 Hz"),
        (lambda one: one.drop_isel(time_ms=[99]), "time_ms of S1 for b must"),
        (lambda one: one.drop_vars("time_ms"), "S1 for b must be a DataArray"),
        (lambda one: one.values, "S1 for b must be a DataArray"),
        (lambda one: one[:2], "S1 for b differs .* sites: E2"),
    ],
)
def test_an_odd_recording_is_refused_by_name(spoil, message):
    features, people = study()
    people["S1"]["b"] = spoil(people["S1"]["b"])
    with pytest.raises(ValueError, match=message):
        encoding.fit(features, people)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda layer: {"L": layer.where(layer < 2)}, "L has NaN or infinite values for b"),
        (lambda layer: {"L": layer[:, :2]}, "nodes of L differ between a and b"),
        (lambda layer: {"L": layer, "M": layer}, "one of a and b has the layer M"),
        (lambda layer: {"L": layer[::-1]}, "frame_ms of L for b"),
        (lambda layer: {"L": layer.values}, "features of b"),
    ],
)
def test_odd_features_are_refused_by_name(spoil, message):
    features, people = study()
    features["b"] = spoil(features["b"]["L"])
    with pytest.raises(ValueError, match=message):
        encoding.fit(features, people)


@pytest.mark.parametrize(
    "options",
    [
        {"lags_ms": (500, -100)},
        {"lags_ms": range(0, 100, 10)},
        {"lags_ms": (2, 7)},
        {"lags_ms": (-0.1, 0.5)},
        {"lags_ms": (0, 1e12)},
        {"alphas": []},
        {"alphas": [-1]},
        {"alphas": "auto"},
        {"n_components": 0},
        {"n_folds": 2},
        {"n_folds": 4.5},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} "):
        encoding.fit(*study(), **options)


def test_studies_that_cannot_be_fitted_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="S0 is too short for 5 folds"):
        encoding.fit(*study({"story": 400}))
    with pytest.raises(ValueError, match="remove_mean needs folds of whole sounds.* S0"):
        encoding.fit(*study({"story": 2000}), remove_mean=True)
    features, people = study()
    with pytest.raises(ValueError, match="S0 heard e, which features lacks"):
        encoding.fit({name: features[name] for name in "abcd"}, people)
    with pytest.raises(ValueError, match="For a, L covers"):
        encoding.fit({k: own | {"M": own["L"][:50]} for k, own in features.items()}, people)
    with pytest.raises(ValueError, match="S9 are all NaN or flat"):
        encoding.fit(features, {"S9": {name: 0 * one for name, one in people["S0"].items()}})
    with pytest.raises(ValueError, match="S9 is too short"):
        early = {name: one.where(one.time_ms < 300) for name, one in people["S0"].items()}
        encoding.fit(features, {"S9": early})
    with pytest.raises(ValueError, match="alphas holds 0, which is too small"):
        dead = {name: {"L": own["L"] * [1, 1, 0]} for name, own in features.items()}
        encoding.fit(dead, people, alphas=0)
    monkeypatch.setattr(jobs, "free_bytes", lambda: 1e5)
    with pytest.raises(MemoryError, match="GB"):
        encoding.fit(features, people)
