"""Simulated electrodes, each tuned to a phonetic feature at a known lag."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import signal

from brainnb import phones

TUNED = {
    f"{feature}-{lag_ms}": (feature, lag_ms)
    for feature, lags_ms in {
        "fricative": (60, 150, 420),
        "nasal": (100, 230, 350),
        "vowel": (80, 200, 460),
    }.items()
    for lag_ms in lags_ms
}


def made_up_speech(seed, n_sounds=20, n_phones=120):
    """Phone instances, some far commoner than others, and the names of their sounds."""
    random = np.random.default_rng(seed)
    names = ["s", "z", "f", "v", "m", "n", "ng", "t", "k", "p", "d", "l", "aa", "iy", "uw", "eh"]
    shares = random.permutation(np.geomspace(1, 12, len(names)))
    lengths_ms = random.integers(50, 130, (n_sounds, n_phones))
    ends_ms = lengths_ms.cumsum(axis=1)
    instances = {
        "utterance": np.repeat(range(n_sounds), n_phones),
        "start_ms": (ends_ms - lengths_ms).ravel(),
        "end_ms": ends_ms.ravel(),
        "phone": random.choice(names, ends_ms.size, p=shares / shares.sum()),
    }
    return [f"s{n}" for n in range(n_sounds)], pd.DataFrame(instances).assign(speaker="a", sex="f")


def listen(names, instances, seed, tuned=TUNED, n_noise=3, rate_hz=100, after_ms=600, slow_ms=60):
    """One person's {stimulus: site x time_ms}. The noise is slow, and partly shared by sites."""
    random, features, heard = np.random.default_rng(seed), phones.features(), {}
    sites = [*tuned, *(f"noise-{number}" for number in range(n_noise))]
    memory = np.exp(-1000 / rate_hz / slow_ms)
    for number, own in instances.groupby("utterance"):
        times_ms = np.arange(0, own.end_ms.max() + after_ms, 1000 / rate_hz)
        white = random.normal(size=(len(sites), len(times_ms))) + random.normal(size=len(times_ms))
        values = signal.lfilter([0.4 * np.sqrt(1 - memory**2)], [1, -memory], white)
        for row, (feature, lag_ms) in zip(values, tuned.values(), strict=False):
            peaks_ms = own.start_ms.values[features[feature][own.phone].values] + lag_ms
            row += 2 * np.exp(-0.5 * ((times_ms[:, None] - peaks_ms) / 25) ** 2).sum(axis=1)
        heard[names[number]] = xr.DataArray(values, {"site": sites, "time_ms": times_ms})
    return heard
