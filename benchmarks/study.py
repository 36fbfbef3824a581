"""A whole simulated study at the paper's size, from source estimates to corrected maps.

    python benchmarks/study.py RESULTS_DIR WORDS_DIR    # after notebook 02; needs 3 GB of disk

16 people, 400 words at 1 kHz, both hemispheres, 8 layers, 26 latencies and 1000 sign flips.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

from brainnb import brain, models, results, rsa, speech, stats
from brainnb.brain.simulation.effects import usual_effects

LATENCIES_MS = range(0, 251, 10)


def main(results_dir: Path, words_dir: str) -> None:
    words, sites = speech.read_stimuli(words_dir, 400), brain.cortex_sites()
    network = models.load_model(
        "dnn", {"02": results.Result(results_dir / "02_dnn_training")}, words
    )
    layers = models.word_activations(network, words.stimuli)
    effects = usual_effects(layers)
    folder = brain.simulate_study(
        layers, effects, sites, results.Cache(results_dir / "cache"), sample_rate_hz=1000
    )

    started = time.perf_counter()
    people, rdms, patches = brain.open_study(folder), rsa.model_rdms(layers), brain.patches(sites)
    rho = rsa.fit_study(people, rdms, patches, latencies_ms=LATENCIES_MS)
    searched = time.perf_counter()
    test = stats.group_test(rho, brain.adjacency(sites))
    tested = time.perf_counter()
    print(
        f"{dict(rdms.sizes)}; searchlight {searched - started:.0f} s, group test "
        f"{tested - searched:.0f} s"
    )
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
    print(brain.recovery(test.rho, effects).round(3).to_string())
    for effect in effects[1:2]:
        there = rho.sel(site=effect.site, latency_ms=effect.latency_ms).to_pandas()
        for neighbour in there.columns[there.columns.get_loc(effect.layer) + np.array([-1, 1])]:
            t = ttest_rel(there[effect.layer], there[neighbour]).statistic
            print(f"where it was planted, {effect.layer} over {neighbour}: paired t = {t:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
