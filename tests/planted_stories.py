"""A small study for encoding models, in which every site follows the layer "true" by 30 ms."""

import numpy as np
import xarray as xr

from brainnb import models

OPTIONS = {"lags_ms": (0, 60), "alphas": [0.01, 1, 100]}


def made_up_study(seed, n_people=2, n_sounds=15, n_samples=80, strength=1.0, n_sites=2):
    """The features and the responses: two repetitions, with noise of variance 1 in each."""
    random = np.random.default_rng(seed)
    coords = {"site": np.arange(n_sites), "time_ms": 10.0 * np.arange(n_samples)}
    features, responses = {}, {f"S{number}": {} for number in range(n_people)}
    for name in (f"sound{number}" for number in range(n_sounds)):
        true = random.normal(size=(n_samples, 4))
        layers = {"true": true, "blurred": true + random.normal(size=true.shape)}
        features[name] = {key: models.as_layer(own, length_ms=0) for key, own in layers.items()}
        signal = strength * np.pad(true.sum(axis=1) / 2, (3, 0))[:n_samples]
        for heard in responses.values():
            values = signal + random.normal(size=(2, n_sites, n_samples))
            heard[name] = xr.DataArray(values, coords, ("repetition", *coords))
    return features, responses
