"""How often do one person's tests reject a true null? At most 5% of the time is right.

    python benchmarks/null_rates.py [N_STUDIES]

The brains are made up: 24 words at 6 electrodes, smooth in time, with some words louder than others
throughout. For the shuffles, three layers are unrelated to them. For the test against a control,
the brain follows all three layers and the control equally.
"""

import sys

import numpy as np
import xarray as xr
from scipy import ndimage, sparse
from scipy.stats import binomtest

from brainnb import rsa, stats

N_WORDS, N_SITES, N_PERMUTATIONS = 24, 6, 200
FRAMES_MS, LATENCIES_MS = np.arange(0, 100, 10.0), range(0, 80, 10)
WORDS = {"stimulus": [f"word{number}" for number in range(N_WORDS)]}


def smooth(random: np.random.Generator, n_channels: int, n_times: int) -> np.ndarray:
    noise = random.normal(size=(N_WORDS, n_channels, n_times))
    return ndimage.gaussian_filter1d(noise, 1.5) * random.lognormal(0, 0.3, (N_WORDS, 1, 1))


def p_values(seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    axes = WORDS | {"node": range(N_SITES), "frame_ms": FRAMES_MS}
    layers = {name: xr.DataArray(smooth(random, N_SITES, 10), axes, tuple(axes)) for name in "ABCu"}
    rdms = rsa.model_rdms(layers)
    model, search = rdms[:3], {"latencies_ms": LATENCIES_MS}
    axes = WORDS | {"site": range(N_SITES), "time_ms": np.arange(0, 200, 10)}
    person = xr.DataArray(smooth(random, N_SITES, 20), axes, tuple(axes))
    shuffling = {"n_permutations": N_PERMUTATIONS, "seed": seed}

    people, alone = {"one": person}, sparse.eye_array(N_SITES, format="csr")
    rho = rsa.fit_study(people, model, alone, distance="auto", **search)
    maps = rsa.map_test(rho, people, model, alone, alone, distance="auto", **shuffling)

    def region_rdms() -> xr.DataArray:
        starts_ms = rsa.window_starts_ms(model, LATENCIES_MS)
        return rsa.study_rdms(people, np.ones((1, N_SITES)), starts_ms, model)[:, 0]

    region = rsa.permute_words(region_rdms(), model, **search, **shuffling)

    person[..., 3:13] += sum(layer.values for layer in layers.values())
    brains, joined = region_rdms(), rsa.join_models(model, rdms[3:])
    draws = rsa.bootstrap(brains, joined, n_draws=N_PERMUTATIONS, seed=seed, **search)
    against = stats.control_contrasts(rsa.compare(brains, joined, **search)[0], draws)
    return [float(maps.p_corrected.min()), float(region.p_corrected.min()), against.p.item()]


def main(n_studies: int) -> None:
    rejected = (np.array([p_values(seed) for seed in range(n_studies)]) <= 0.05).sum(axis=0)
    for name, count in zip(["maps", "region", "against a control"], rejected, strict=True):
        low, high = binomtest(int(count), n_studies).proportion_ci()
        print(f"{name:<20}{count / n_studies:.1%} of {n_studies} ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
