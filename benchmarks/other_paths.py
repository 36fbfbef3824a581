"""Other distances, noise ceilings and model RDMs, each beside a tuned path or a peer.

400 words, the left auditory mask, 20 mm patches and 25 samples; CPU seconds on one thread.
"""

import os
import time
from collections.abc import Callable

import numpy as np
import xarray as xr
from searchlight import study
from threadpoolctl import threadpool_limits

from brainnb import brain, rsa

LATENCIES_MS = range(0, 81, 10)
N_PEOPLE = 16


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def report(name: str, ours_s: float, other: str, other_s: float) -> None:
    print(f"{name}: {ours_s:.2f} s, {ours_s / other_s:.2f} times {other}", flush=True)


def distances_and_ceilings() -> None:
    patches = brain.patches(brain.cortex_sites("auditory-lh"))
    responses, models = study(400, patches.shape[0], n_frames=1, n_samples=110)
    # A window of the paper's study meets 108 model RDMs.
    models = models.isel(layer=np.arange(108) % 8).assign_coords(layer=range(108))
    people = {number: responses.roll(stimulus=number) for number in range(N_PEOPLE)}
    trials = xr.concat(list(people.values())[:3], "repetition")

    def search(data: xr.DataArray, distance: str, n_latencies: int = 99) -> float:
        options = {"latencies_ms": LATENCIES_MS[:n_latencies], "distance": distance}
        return seconds(lambda: rsa.searchlight(data, models, patches, **options))

    def ceilings(n_latencies: int, n_people: int = N_PEOPLE) -> float:
        some, chosen_ms = dict(list(people.items())[:n_people]), LATENCIES_MS[:n_latencies]
        return seconds(
            lambda: rsa.searchlight_ceiling(some, models, patches, latencies_ms=chosen_ms)
        )

    for distance in ("correlation", "euclidean", "crossnobis"):
        search(trials, distance, 1)  # compiles the kernels
    ceilings(1, 2)
    usual_s = search(responses, "correlation")
    report("Euclidean", search(responses, "euclidean"), "correlation", usual_s)
    report("Crossnobis, 3 repetitions", search(trials, "crossnobis"), "correlation", usual_s)
    for distance in ("correlation", "euclidean", "crossnobis"):
        # Sixty people, since the estimate is rounded to a tenth of a minute.
        sizes = {"n_layers": 216, "n_frames": 1, "n_latencies": len(LATENCIES_MS)}
        cost = rsa.estimate_cost(
            dict.fromkeys(range(60), trials), patches, **sizes, distance=distance
        )
        report(f"Estimate for {distance}", cost["minutes"], "the truth", search(trials, distance))
    ceilings_s = ceilings(len(LATENCIES_MS))
    report(f"Ceilings of {N_PEOPLE} people", ceilings_s, "their searchlight", N_PEOPLE * usual_s)


def model_rdms() -> None:
    random, coords = np.random.default_rng(0), {"stimulus": range(400), "frame_ms": range(27)}
    for n_nodes in (26, 128, 1000):
        values = random.random((8, 400, 27, n_nodes), np.float32)
        layers = {n: xr.DataArray(own, coords, (*coords, "node")) for n, own in enumerate(values)}
        frames = [frame for layer in values for frame in layer.swapaxes(0, 1)]
        ours_s = min(seconds(lambda own=layers: rsa.model_rdms(own)) for _ in range(2))
        peer_s = min(seconds(lambda own=frames: list(map(np.corrcoef, own))) for _ in range(2))
        report(f"Model RDMs of {n_nodes} nodes", ours_s, "np.corrcoef", peer_s)


if __name__ == "__main__":
    os.environ["BRAINNB_THREADS"] = "1"
    with threadpool_limits(1):
        distances_and_ceilings()
        model_rdms()
