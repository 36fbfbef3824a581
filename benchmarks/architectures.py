"""What does causality cost, and does it sharpen a latency? Three architectures, trained alike.

    python benchmarks/architectures.py RESULTS_DIR    # after notebook 02, whose alignments it uses

Every second test sentence is scored.
The brains are simulated: one patch follows a layer by 100 ms, as it hears the sample words.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import xarray as xr
from scipy import sparse

from brainnb import decoding, models, results, rsa, speech, stats

WIDTH, BOTTLENECK, N_EPOCHS = 256, 128, 3
PLANTED_MS, LATENCIES_MS = 100, np.arange(-200, 401, 10)
N_SITES, N_PEOPLE = 64, 8


def peak_and_width_ms(planted: xr.DataArray, fitted: xr.DataArray) -> str:
    """The latency of the best fit, and for how long the fit stays over half of that."""
    random, times_ms = np.random.default_rng(0), np.arange(-200, 1000, 10)
    nodes = (planted - planted.mean("node")) / planted.std("node")
    late = nodes.assign_coords(frame_ms=nodes.frame_ms + PLANTED_MS).rename(frame_ms="time_ms")
    late = late.reindex(time_ms=times_ms).fillna(0)
    rdms, patch = rsa.model_rdms({"layer": fitted}), sparse.csr_array(np.ones((1, N_SITES)))
    fits = []
    for _ in range(N_PEOPLE):
        mixture = random.normal(size=(nodes.sizes["node"], N_SITES)) / nodes.sizes["node"] ** 0.5
        sites = late @ xr.DataArray(mixture, dims=("node", "site"))
        person = sites + random.normal(size=sites.shape)
        fits.append(rsa.searchlight(person, rdms, patch, latencies_ms=LATENCIES_MS, window_ms=10))
    fit = np.mean(fits, axis=0).ravel()
    return f"{LATENCIES_MS[fit.argmax()]} ms, {10 * (fit > fit.max() / 2).sum()} ms wide"


def main(results_dir: Path) -> None:
    trained, cache = (
        results.Result(results_dir / "02_dnn_training"),
        results.Cache(results_dir / "cache"),
    )
    used, tying = trained.parameters, models.load_network(trained / "network.safetensors").tying
    unaligned = speech.read_split(used["corpus"], used["test_corpus"], used["n_utterances"])
    split = speech.load_alignments(unaligned, trained / "alignments.json")
    graph, judged = models.prepare_decoding(tying, split, used["language_model"], cache)
    test = judged.test[::2]
    heard_s = sum(one.segments.end_ms.max() for one in test) / 1000
    words, errors, weights = speech.read_stimuli().stimuli, {}, None
    for name in ("tdnn", "causal", "recurrent"):
        shape = models.architecture(name, tying.n_outputs, WIDTH, BOTTLENECK, "muon")
        network = models.train(shape, tying, split, "muon", n_epochs=N_EPOCHS, cache=cache)
        weights = weights or models.tune_decoding(network, graph, judged, cache)[0]
        started = time.process_time()
        errors[name] = models.sentence_errors(network, graph, weights, test)
        speed = heard_s / (time.process_time() - started)
        change = stats.error_difference([errors[name]], [errors["tdnn"]])
        layers = models.word_activations(network, words)
        deep = layers[network.stack.hidden_names[-2]]
        row = {
            "parameters": network.n_parameters,
            "word error": f"{decoding.word_error_rate(errors[name]):.1%}",
            "minus tdnn": f"{change.difference:+.1%} ({change.low:+.1%} to {change.high:+.1%})",
            "times real time": round(speed),
            "its last wide layer planted": peak_and_width_ms(deep, deep),
            "log-mel planted": peak_and_width_ms(layers["FBK"], deep),
            "log-mel planted and fitted": peak_and_width_ms(layers["FBK"], layers["FBK"]),
        }
        print(f"{name}\n{pd.Series(row).to_string()}\n", flush=True)


if __name__ == "__main__":
    os.environ["BRAINNB_THREADS"] = "1"
    torch.set_num_threads(1)
    main(Path(sys.argv[1]))
