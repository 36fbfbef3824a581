"""Encoding models on one thread, in CPU seconds: ``peers``, ``scaling`` or ``study``.

The data are simulated: 64 Hz, the default lags, penalties and folds.
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from brainnb import encoding, models
from brainnb.encoding.fitting import DEFAULT_ALPHAS

RATE_HZ, N_FOLDS, LAGS = 64, 5, range(-6, 33)
STEP_MS = 1000 / RATE_HZ
random = np.random.default_rng(0)


def timed(work: Callable, *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def recording(values: np.ndarray) -> xr.DataArray:
    return xr.DataArray(values, {"time_ms": STEP_MS * np.arange(len(values))}, ("time_ms", "site"))


def simulate(minutes: float, n_people: int) -> tuple[np.ndarray, np.ndarray]:
    """Sound x sample x 32 features, and person x sound x sample x 64 sites. A sound is a fold."""
    shape = N_FOLDS, round(minutes * 60 * RATE_HZ / N_FOLDS)
    x = lfilter([1], [1, -0.8], random.normal(size=(*shape, 32)), axis=1)
    x = (x - x.mean(axis=(0, 1))) / x.std(axis=(0, 1))
    signal = np.roll(x, 8, axis=1) @ random.normal(size=(n_people, 1, 32, 64))
    return x, signal + 20 * random.normal(size=signal.shape)


def with_brainnb(x: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Person x fold: the mean r over sites."""
    features = {sound: {"L": models.as_layer(own, STEP_MS, 0)} for sound, own in enumerate(x)}
    responses = {name: dict(enumerate(map(recording, y))) for name, y in enumerate(people)}
    return encoding.fit(features, responses).fold_r.mean(["layer", "site"]).values


def with_mtrf(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One person's folds. mTRFpy multiplies a penalty by the rate, and sums over one trial."""
    from mtrf.model import TRF
    from mtrf.stats import nested_crossval

    penalties = list(DEFAULT_ALPHAS * x.shape[1] / RATE_HZ)
    window_s = LAGS[0] / RATE_HZ, LAGS[-1] / RATE_HZ
    return nested_crossval(TRF(), list(x), list(y), RATE_HZ, *window_s, penalties, verbose=False)[0]


def with_himalaya(x: np.ndarray, people: np.ndarray) -> float:
    """The first outer fold, in float32, with everyone's sites as targets."""
    from himalaya.ridge import RidgeCV
    from himalaya.scoring import correlation_score
    from mtrf.matrices import lag_matrix

    lagged = np.float32([lag_matrix(own, list(LAGS), bias=False) for own in x])
    y = np.concatenate(people, axis=2, dtype=np.float32)
    options = {"score_func": correlation_score, "local_alpha": False}
    penalties = DEFAULT_ALPHAS * x.shape[1] * (N_FOLDS - 2)
    model = RidgeCV(penalties, fit_intercept=True, solver_params=options, cv=N_FOLDS - 1)
    model.fit(np.vstack(lagged[1:]), np.vstack(y[1:]))
    return correlation_score(y[0], model.predict(lagged[0])).mean()


def peers() -> None:
    def report(what: str, ours_s: float, theirs_s: float, our_r: float, their_r: float) -> None:
        print(
            f"{what}: {ours_s:.1f} s against {theirs_s:.0f} s, {theirs_s / ours_s:.1f} times; "
            f"r {our_r:.4f} against {their_r:.4f}",
            flush=True,
        )

    x, people = simulate(10, 16)
    theirs, theirs_s = timed(with_mtrf, x, people[0])
    for n_people in (1, 16):
        ours, ours_s = timed(with_brainnb, x, people[:n_people])
        what = f"mTRFpy (one person x {n_people}), 10 min"
        report(what, ours_s, n_people * theirs_s, ours[0].mean(), theirs.mean())
    x, people = simulate(2.5, 16)
    their_r, theirs_s = timed(with_himalaya, x, people)
    ours, ours_s = timed(with_brainnb, x, people)
    what = f"himalaya (one outer fold x {N_FOLDS}), 16 people, 2.5 min"
    report(what, ours_s, N_FOLDS * theirs_s, ours[:, 0].mean(), their_r)


def scaling() -> None:
    for minutes in (3, 30, 300):
        print(f"One person, {minutes} min: {timed(with_brainnb, *simulate(minutes, 1))[1]:.1f} s")


def study(n_people: str = "19", n_layers: str = "8") -> None:
    """An hour in 20 runs, 128 channels, layers of 256 nodes every 10 ms; all read from disk.

    To spare the disk, everyone has the same files, and so has every layer. Each is read anew.
    """
    with tempfile.TemporaryDirectory() as name:
        folder, runs = Path(name), range(20)
        for run in runs:
            layer = models.as_layer(random.standard_normal((18_000, 256), np.float32))
            layer.to_netcdf(folder / f"layer{run}.nc")
            eeg = recording(random.standard_normal((181 * RATE_HZ, 128), np.float32))
            eeg.T.to_netcdf(folder / f"eeg{run}.nc")
        layers = [xr.open_dataarray(folder / f"layer{run}.nc") for run in runs]
        heard = {run: xr.open_dataarray(folder / f"eeg{run}.nc") for run in runs}
        features = {run: dict.fromkeys(range(int(n_layers)), layers[run]) for run in runs}
        seconds = timed(encoding.fit, features, dict.fromkeys(range(int(n_people)), heard))[1]
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # on Linux
    print(f"{n_people} people, {n_layers} layers: {seconds:.0f} s, {peak_gb:.1f} GB")


if __name__ == "__main__":
    os.environ["BRAINNB_THREADS"] = "1"
    job, *sizes = sys.argv[1:] or ["peers"]
    with threadpool_limits(1):
        {"peers": peers, "scaling": scaling, "study": study}[job](*sizes)
