"""Our models against the MEG RDMs of 29 real listeners (Baek et al. 2025).

    python benchmarks/listeners.py RESULTS_DIR LISTENERS_DIR    # after notebook 02

The five conditions are each listener's own steps from one phoneme to another. A condition's
activations are the mean over its ten sounds: two voices, at five levels of prosody.
"""

import functools
import sys
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import sparse

from brainnb import models, results, rsa, speech, stats

CONDITIONS = list("12345")
VOICES = ("m1", "f2")


def main(results_dir: Path, folder: Path) -> None:
    file, pairs = np.load(folder / "rdms.npz"), rsa.pair_coords(CONDITIONS)
    coords = {"subject": range(29), "site": file["rois"], "time_ms": file["times"] * 1000}
    brains = xr.DataArray(file["rdms_phoneme"], coords | pairs, (*coords, "pair"))
    names = [
        [
            [
                f"{voice}_i{i:02d}_p{phonemes[v, c]:02d}"
                for v, voice in enumerate(VOICES)
                for i in prosodies[v]
            ]
            for c in range(5)
        ]
        for phonemes, prosodies in zip(
            file["levels_phoneme"].astype(int), file["levels_prosody"].astype(int), strict=True
        )
    ]
    # The RDMs count time from the start of the file, so no silence is trimmed.
    sounds = [
        speech.Utterance(name, folder / "stim" / f"{name}.flac", ())
        for name in np.unique(names).tolist()
    ]
    inputs, cache = {"02": results_dir / "02_dnn_training"}, results.Cache(results_dir / "cache")
    fit = functools.partial(rsa.compare, brains, latencies_ms=range(-100, 251, 10))
    fits = []
    for model in ("dnn", "wav2vec2"):
        layers = models.word_activations(models.load_model(model, inputs), sounds, cache=cache)
        own = [
            rsa.model_rdms(
                {
                    f"{model} {name}": xr.concat(
                        [layer.sel(stimulus=ten).mean("stimulus") for ten in person],
                        xr.Variable("stimulus", CONDITIONS),
                    )
                    for name, layer in layers.items()
                }
            )
            for person in names
        ]
        fits.append(fit(xr.concat(own, xr.Variable("subject", range(29)))))
    steps = xr.DataArray(
        file["model_acoustic_phoneme"], {"subject": range(29)} | pairs, ("subject", "pair")
    )
    static = steps.expand_dims(layer=["morph distance"], frame_ms=np.arange(0.0, 261, 10))
    rho = xr.concat(
        [part.drop_vars("lookahead_ms", errors="ignore") for part in (*fits, fit(static))], "layer"
    )

    apart = sparse.eye_array(rho.sizes["site"])
    test = stats.group_test(rho, apart)
    table = stats.layer_table(test, stats.cluster_extent(test, apart)).set_index("layer")
    table["p_corrected"] = test.p_corrected.min(["site", "latency_ms"]).to_series()
    print(
        table[["peak_rho", "peak_site", "latency_ms", "largest_extent", "p_corrected"]]
        .round(3)
        .to_string()
    )
    contrasts = stats.layer_contrasts(
        rho, [(name, "morph distance") for name in rho.layer.values[:-1]]
    )
    print(
        "any layer over the morph distance: smallest corrected p "
        f"{stats.group_test(contrasts, apart).p_corrected.min():.3f}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
