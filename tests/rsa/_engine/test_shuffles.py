import numpy as np
import pytest
import scipy.stats
from oracle import random_layers
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from brainnb import rsa
from brainnb.rsa._engine import ranking
from brainnb.rsa._engine.schedule import Schedule
from brainnb.rsa._engine.shuffles import Shuffler


@pytest.mark.parametrize("n_sites", [1, 3])
@pytest.mark.parametrize(
    ("frames_ms", "latencies_ms", "is_on_a_grid"),
    [
        (np.arange(0, 100, 10), range(-30, 50, 10), True),
        (np.arange(-12.5, 200, 20), range(0, 140, 10), True),
        (np.arange(0, 100, 11.61), range(-30, 50, 10), False),
        ([0], [5], False),
    ],
)
def test_every_shuffle_is_the_mean_of_spearmans_rho(frames_ms, latencies_ms, is_on_a_grid, n_sites):
    random = np.random.default_rng(0)
    rdms = rsa.model_rdms(random_layers(random, 35, frames_ms))  # more pairs than go at once
    rdms[1, 1:3] = np.nan
    schedule = Schedule(rdms, np.arange(595), latencies_ms)
    brains = random.random((len(schedule.times_ms), n_sites, 595))
    brains[0, 1:] = np.nan
    shuffler = Shuffler(schedule, 35, 4, seed=0)
    assert bool(shuffler._grid) == is_on_a_grid and (shuffler.orders[0] == range(35)).all()
    ranks = ranking.unit_ranks(brains).transpose(0, 2, 1)
    fits = np.concatenate(list(shuffler.fits(ranks)), axis=2)

    def standard_ranks(values):
        return scipy.stats.zscore(rankdata(values, axis=-1), axis=-1)

    times = abs(np.add.outer(latencies_ms, frames_ms)[..., None] - schedule.times_ms).argmin(-1)
    for number, order in enumerate(shuffler.orders):
        moved = squareform(squareform(np.arange(595))[np.ix_(order, order)])
        shuffled = standard_ranks(brains[..., moved])
        for layer, own in enumerate(standard_ranks(rdms.values)):
            has = np.isfinite(own[:, 0])
            expected = (shuffled[times[:, has]] * own[has, None]).mean(axis=(1, 3))
            np.testing.assert_allclose(fits[layer, :, number], expected, atol=1e-6)
