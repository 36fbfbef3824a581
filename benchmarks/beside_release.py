"""Paths that have no peer, beside another checkout such as release 0.1.0.

    python benchmarks/beside_release.py OTHER_CHECKOUT

CPU seconds on one thread. The brain data are made up, and the group test's are smooth.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import ndimage
from searchlight import study

from brainnb import brain, models, rsa, speech, stats


def seconds(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return time.process_time() - started


def searchlight() -> dict[str, float]:
    patches = brain.patches(brain.cortex_sites("auditory-lh"))
    responses, rdms = study(400, patches.shape[0])
    first = functools.partial(rsa.searchlight, responses[:9], rdms[:1, :1], patches[:9])
    return {
        "The searchlight's first call": seconds(first),
        "One person's searchlight": seconds(lambda: rsa.searchlight(responses, rdms, patches)),
    }


def audio_so_far() -> dict[str, float]:
    model, words = models.load_model("wav2vec2"), speech.read_stimuli("sample").stimuli
    return {"wav2vec 2.0, 60 words": seconds(lambda: models.word_activations(model, words))}


def resampling() -> dict[str, float]:
    random, sites = np.random.default_rng(0), brain.cortex_sites("all")
    near = brain.adjacency(sites)
    noise = near @ (near @ random.normal(size=(len(sites), 16 * 36)))
    smooth = ndimage.gaussian_filter1d(noise.reshape(len(sites), 16, 36), 1.5)
    rho = xr.DataArray(smooth, sites.coords, ("site", "subject", "latency_ms"))

    coords = {"stimulus": [f"w{n}" for n in range(400)], "frame_ms": 10.0 * np.arange(27)}
    nodes = random.random((8, 400, 27, 26))
    layers = {n: xr.DataArray(own, coords, (*coords, "node")) for n, own in enumerate(nodes)}
    rdms, latencies_ms = rsa.model_rdms(layers), range(-100, 251, 10)
    labels = {"time_ms": np.arange(-100, 511, 10)} | dict(
        rdms[0, 0].reset_coords()[["stimulus_a", "stimulus_b"]]
    )
    values = random.random((16, 62, rdms.sizes["pair"]), np.float32)
    brains = xr.DataArray(values, labels, ("subject", "time_ms", "pair"))
    stats.group_test(rho[:50, :3], near[:50][:, :50])  # these two compile the kernels
    rsa.bootstrap(brains[:1], rdms[:1], latencies_ms=[0], n_draws=1)

    jobs = {
        "Whole cortex, one layer, 100 flips": lambda: stats.group_test(
            rho, near, n_permutations=100
        ),
        "1,000 word shuffles": lambda: rsa.permute_words(brains, rdms, latencies_ms=latencies_ms),
        "1,000 bootstrap draws": lambda: rsa.bootstrap(brains, rdms, latencies_ms=latencies_ms),
    }
    return {name: seconds(job) for name, job in jobs.items()}


def measure_in(checkout: Path) -> dict[str, float]:
    threads = dict.fromkeys(["BRAINNB_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    with tempfile.TemporaryDirectory() as compiled:
        places = {"PYTHONPATH": str(checkout.resolve()), "NUMBA_CACHE_DIR": compiled}
        environment = os.environ | threads | places
        return json.loads(subprocess.check_output([sys.executable, __file__], env=environment))


if __name__ == "__main__" and len(sys.argv) == 1:
    print(json.dumps(searchlight() | audio_so_far() | resampling()))
elif __name__ == "__main__":
    ours, theirs = measure_in(Path(__file__).parents[1]), measure_in(Path(sys.argv[1]))
    for name, own_s in ours.items():
        print(f"{name}: {own_s:.1f} s against {theirs[name]:.1f} s, {own_s / theirs[name]:.2f}")
