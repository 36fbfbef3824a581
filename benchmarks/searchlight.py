"""The searchlight against mne-rsa and a plain NumPy loop, for each brain RDM, at the paper's size.

400 words, the left auditory mask, 20 mm patches, 25 samples, 8 layers x 27 frames, 26 latencies.
The peers are timed on a few RDMs, each against the average number of model RDMs. They rank the
models beforehand, outside the timing; ours is timed whole.
"""

import os
import time
from collections.abc import Callable

import numpy as np
import xarray as xr
from scipy.stats import rankdata, zscore
from threadpoolctl import threadpool_info, threadpool_limits

from brainnb import brain, rsa

LATENCIES_MS = range(0, 251, 10)


def seconds(work: Callable[[], object], repeats: int = 2) -> float:
    best = np.inf
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - started)
    return best


def study(
    n_words: int, n_sites: int, n_frames: int = 27, n_samples: int = 540
) -> tuple[xr.DataArray, xr.DataArray]:
    """Random responses at 1 kHz, and the RDMs of eight random layers."""
    random, words = np.random.default_rng(0), [f"word{n}" for n in range(n_words)]
    coords = {"stimulus": words, "frame_ms": 10.0 * np.arange(n_frames)}
    layers = {
        f"L{n}": xr.DataArray(random.random((n_words, n_frames, 26)), coords, (*coords, "node"))
        for n in range(8)
    }
    values = random.standard_normal((n_words, n_sites, n_samples), np.float32)
    values *= 1e-12
    responses = xr.DataArray(
        values,
        {"stimulus": words, "time_ms": np.arange(n_samples)},
        ("stimulus", "site", "time_ms"),
    )
    return responses, rsa.model_rdms(layers)


def main() -> None:
    import mne_rsa

    # Not at the top, since other releases borrow this file's study.
    from brainnb.rsa._engine import blocks, kernels, ranking

    patches = brain.patches(brain.cortex_sites("auditory-lh"))
    n_sites = patches.shape[0]
    responses, models = study(400, n_sites)
    n_windows = len(rsa.window_starts_ms(models, LATENCIES_MS))
    rows = models.values.reshape(-1, models.sizes["pair"])[: 8 * 27 * 26 // n_windows]
    ranked, upper = zscore(rankdata(rows, axis=1), axis=1), np.triu_indices(400, 1)
    ranked32, window = ranked.astype(np.float32), responses.values[..., :25].astype(float)
    some = [patches[[site]].indices for site in range(0, n_sites, 16)]

    def numpy_loop() -> None:
        for sites in some:
            patterns = window[:, sites].reshape(400, -1)
            patterns = patterns - patterns.mean(axis=1, keepdims=True)
            patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
            ranked32 @ rankdata(1 - (patterns @ patterns.T)[upper]).astype(np.float32)

    def with_mne_rsa(n_patches: int) -> float:
        chosen = [
            (slice(None), sites, slice(None))
            for sites in some[:: len(some) // n_patches][:n_patches]
        ]
        return seconds(
            lambda: mne_rsa.rsa(
                (mne_rsa.compute_rdm(window[patch]) for patch in chosen), list(rows)
            ),
            1,
        )

    def ours(n_threads: int, distance: str = "correlation") -> float:
        os.environ["BRAINNB_THREADS"] = str(n_threads)
        whole = seconds(lambda: rsa.searchlight(responses, models, patches, distance=distance))
        return whole / (n_sites * n_windows)

    with threadpool_limits(1):
        timings = {
            "mne-rsa": (with_mne_rsa(40) - with_mne_rsa(4)) / 36,
            "plain NumPy loop": seconds(numpy_loop) / len(some),
            "brainnb, one thread": ours(1),
            "brainnb, two threads": ours(2),
        }
        euclidean = ours(1, "euclidean")
        (block,) = blocks.plan_blocks(patches, n_sites)
        scratch, ranks = kernels.Scratch(400, block), np.empty((n_sites, len(upper[0])), np.float32)
        steps = {
            "distances": lambda: kernels.correlation_keys(responses.values[..., :25], scratch),
            "ranking": lambda: ranking.rank_keys(scratch.padded_keys, ranks),
            "model product": lambda: ranked32 @ ranks.T,
        }
        shares = {name: seconds(step, 3) / n_sites for name, step in steps.items()}

    blas = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    print(f"{patches.sum(axis=1).mean():.0f} vertices a patch; BLAS: {blas}")
    for name, each in timings.items():
        print(
            f"{name:<24}{1000 * each:9.3f} ms an RDM{timings['mne-rsa'] / each:8.0f} x "
            f"mne-rsa{timings['plain NumPy loop'] / each:7.1f} x NumPy"
        )
    print(f"Euclidean distances, one thread: {1000 * euclidean:.3f} ms an RDM")
    print(
        "two threads over one: "
        f"{timings['brainnb, one thread'] / timings['brainnb, two threads']:.2f}"
    )
    print(
        "on one thread, ms:",
        ", ".join(f"{name} {1000 * each:.2f}" for name, each in shares.items()),
    )


if __name__ == "__main__":
    main()
