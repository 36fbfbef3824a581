"""Do planted effects come back? 24 sites, layers and latencies, drawn from seeds 0 to 11.

    python benchmarks/recovery.py RESULTS_DIR    # after notebook 02

Each study has the default size, and one effect in each hemisphere.
"""

import sys
from pathlib import Path

import pandas as pd

from brainnb import brain, models, results, rsa, speech
from brainnb.brain.simulation.effects import random_effects


def main(results_dir: Path) -> None:
    words, sites = speech.read_stimuli(), brain.cortex_sites()
    network = models.load_model(
        "dnn", {"02": results.Result(results_dir / "02_dnn_training")}, words
    )
    layers, patches = (
        models.word_activations(network.hidden(), words.stimuli),
        brain.patches(sites),
    )
    rdms, tables = rsa.model_rdms(layers), []
    for seed in range(12):
        effects, cache = (
            random_effects(layers, seed),
            results.Cache(None, results_dir / "cache"),
        )
        people = brain.open_study(brain.simulate_study(layers, effects, sites, cache, seed=seed))
        rho = rsa.fit_study(people, rdms, patches, latencies_ms=range(0, 251, 10)).mean("subject")
        table = brain.recovery(rho, effects)
        # At the recovered peak, does the planted layer beat both of its neighbours?
        at_peaks = [
            rho.sel(site=row.peak_site, latency_ms=row.peak_ms).to_series()
            for row in table.itertuples()
        ]
        table["beats_neighbours"] = [
            fits[layer] == fits.rolling(3, 1, center=True).max()[layer]
            for fits, layer in zip(at_peaks, table.layer, strict=True)
        ]
        tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    print(table.round(3).to_string())
    is_found = (table.error_mm <= 15) & (table.error_ms.abs() <= 20)
    print(f"{is_found.sum()} of 24 within 15 mm and 20 ms")
    print(f"{table.beats_neighbours.sum()} beat their neighbours")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
