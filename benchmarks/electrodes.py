"""How often simulated electrodes that are only noise look selective, or like a layer.

The noise is partly shared by the sites, and fades in 60 ms or, in every other study, in 500 ms. The
phones are those of 60 sample sentences, and the layers are the gammatone model's and log-mel.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from brainnb import hmm, models, results, selectivity, speech
from brainnb.selectivity import lags

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from planted_electrodes import listen

N_STUDIES, N_SITES = 100, 32


def main() -> None:
    corpus = speech.read_corpus("sample", n_utterances=60)
    corpus = hmm.align(corpus, results.Cache(Path("results/cache")))
    names, instances = [one.name for one in corpus], speech.phone_instances(corpus)
    model = models.with_baselines(models.load_model("gammatone"))
    layers, rows = {}, []
    for seed in range(N_STUDIES):
        heard = listen(names, instances, seed, {}, N_SITES, slow_ms=(60, 500)[seed % 2])
        electrodes = selectivity.electrode_responses({"a": heard}, names, instances)
        used = electrodes.instances
        layers = layers or models.instance_responses(model, corpus, used, kinds=["window"])
        psi = selectivity.electrode_psi(electrodes)
        sites, _ = selectivity.electrode_groups(electrodes, psi)
        likeness = selectivity.layer_likeness(electrodes, layers, 99, seed)

        timeline = lags.read_timeline(heard, names, used)
        peaks = electrodes.people["a"].f_ratio.values.argmax(axis=0)
        steps = timeline.onsets[:, None, None] + peaks[:, None] + np.arange(-9, 10)
        plain = np.nanmean(timeline.values[steps, np.arange(N_SITES)[:, None]], axis=2)
        rows.append(
            {
                "mean F-ratio": sites.f_ratio.mean(),
                "  with the lag chosen on all instances": selectivity.f_ratio(
                    plain, used.phone
                ).mean(),
                "share of PSI above 0": (psi > 0).to_numpy().mean(),
                "  with that lag": (selectivity.psi(plain, used.phone) > 0).to_numpy().mean(),
                "studies with a selective site": sites.is_selective.any(),
                "studies with a layer at p <= 0.05": (likeness.p <= 0.05).any(),
                "mean r": likeness.r.mean(),
            }
        )
    print(f"{N_STUDIES} studies of {N_SITES} sites and {len(used)} instances")
    print(pd.DataFrame(rows).mean().round(4).to_string())


if __name__ == "__main__":
    main()
