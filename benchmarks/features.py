"""The gammatone bank and the Davies-Bouldin shuffles against their peers, on one thread."""

import os

import numpy as np
from gammatone import filters
from scipy import signal
from searchlight import seconds
from sklearn.metrics import davies_bouldin_score
from threadpoolctl import threadpool_limits

from brainnb import frontend, speech
from brainnb.selectivity.clustering import davies_bouldin_test


def filter_banks() -> None:
    audio = np.concatenate([one.audio() for one in speech.read_corpus(n_utterances=20)])[:320_000]
    centres_hz, edges_ms, doubles = (
        frontend.gammatone_centres(),
        np.arange(0, 20_001, 80),
        audio.astype(float),
    )
    slaney = filters.make_erb_filters(16_000, centres_hz)
    designs = [signal.gammatone(centre, "iir", fs=16_000) for centre in centres_hz]
    work = {
        "brainnb, complex": lambda: frontend.gammatone(audio),
        "brainnb, all features": lambda: frontend.phone_modulations(
            audio, edges_ms[:-1], edges_ms[1:]
        ),
        "gammatone, real": lambda: filters.erb_filterbank(doubles, slaney),
        "scipy.signal.gammatone, real": lambda: [
            signal.lfilter(*design, doubles) for design in designs
        ],
    }
    for name, function in work.items():
        print(f"{name:<32}{20 / seconds(function, 5):6.0f} times real time")


def shuffles() -> None:
    random = np.random.default_rng(0)
    values, labels = random.random((35_000, 256), np.float32), random.integers(39, size=35_000)
    theirs = (
        5000
        / 40
        * seconds(
            lambda: [davies_bouldin_score(values, random.permutation(labels)) for _ in range(40)]
        )
    )
    davies_bouldin_test(values, labels, 8)
    ours = seconds(lambda: davies_bouldin_test(values, labels, 5000), 1)
    print(
        f"5000 shuffles: {ours:.1f} s, against {theirs:.0f} s (from 40) in scikit-learn: "
        f"{theirs / ours:.0f} times"
    )


if __name__ == "__main__":
    os.environ["BRAINNB_THREADS"] = "1"
    with threadpool_limits(1):
        filter_banks()
        shuffles()
