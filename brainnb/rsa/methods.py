"""A methods paragraph for a paper, filled in from a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from .pairs import pair_table


def methods_paragraph(
    used: Mapping[str, Any], models: xr.DataArray, test: xr.Dataset, simulated: bool
) -> str:
    """``used`` holds notebook 04's parameters."""
    if "vertex" in test.coords:
        reach = (
            f"{used['radius_mm']:g} mm along the cortex"
            if used["rings"] is None
            else f"{used['rings']} mesh rings"
        )
        patch = f"the fsaverage5 vertices within {reach} of each of {test.sizes['site']} vertices"
    elif "x_mm" in test.coords:
        reach = f"{used['sensor_radius_mm']:g} mm"
        patch = f"the sensors within {reach} of each of {test.sizes['site']} sensors"
    else:
        patch = f"each of {test.sizes['site']} sites"
    brain = (
        "Brain RDMs were supplied, and each model frame met the one nearest in time. "
        if used["from_rdms"]
        else f"Brain RDMs held {used['distance']} distances between each person's response "
        f"patterns over {patch}, in windows of {used['window_ms']:g} ms. "
    )
    frames_ms, latencies_ms = models.frame_ms.values, test.latency_ms.values
    responses = "Simulated responses" if simulated else "Responses"
    n_stimuli, name = len(pair_table(models)[0]), Path(used["model"] or "dnn").name
    return (
        f"{responses} of {test.n_people} people to {n_stimuli} stimuli were compared with "
        f"{models.sizes['layer']} layers of the model {name} by spatiotemporal searchlight "
        "representational similarity analysis (Wingfield et al., 2022), in brainnb. Model RDMs "
        f"held {used['model_distance']} distances between stimuli, for {len(frames_ms)} frames "
        f"from {frames_ms[0]:g} to {frames_ms[-1]:g} ms. {brain}The fit at each latency from "
        f"{latencies_ms[0]:g} to {latencies_ms[-1]:g} ms was the mean over frames of Spearman's "
        "rho between the model RDM and the brain RDM that much later. One-sample t-maps over "
        "people were enhanced by TFCE (exact integral, E = 0.5, H = 2, positive tail) over "
        "neighbouring sites and latencies. P-values came from the maximum over "
        f"{test.n_permutations} sign flips (seed {used['seed']}), across all sites, latencies and "
        f"layers, with a threshold of {used['alpha']:g}. In the region "
        f"{', '.join(used['region'])}, fits were also tested against {used['n_permutations']} "
        "permutations of the stimulus labels, and 95% intervals came from as many bootstrap "
        "draws of people and stimuli."
    )
