from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from brainnb import bands


def planted(seed, n=3000):
    """Two phones, one standard deviation apart in each of 30 independent bands."""
    random = np.random.default_rng(seed)
    is_s = random.random(n) < 0.5
    features = random.normal(size=(30, n, 2)).astype(np.float32)
    features[:, :, 0] += is_s
    return SimpleNamespace(
        corpus=range(n),
        instances=pd.DataFrame({"utterance": range(n)}),
        labels=np.where(is_s, "s", "aa"),
        band=features.__getitem__,
    )


def test_errors_equal_those_of_the_ideal_observer():
    scores = bands.fit_bands(planted(0), planted(1), slice(None), modes_per_phone=1, n_dims=1)
    both_stages = bands.AllBands(scores, n_dims=1)
    assert scores.band_errors().mean() == pytest.approx(norm.sf(0.5), abs=0.01)
    for n_bands in (4, 16):
        ideal = pytest.approx(norm.sf(0.5 * n_bands**0.5), abs=0.015)
        assert scores.error(scores.independent_guesses(n_bands)) == ideal
        assert scores.error(both_stages.guesses(1, n_bands)) == ideal
