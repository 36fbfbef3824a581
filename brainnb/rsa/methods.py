"""What a run did and found, in words."""

from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from ..stats.group import SIGN_FLIPS
from ._engine.opening import People, rdm_source
from .significance import SHUFFLES, UNTESTED

_CONTROLS = {"untrained": "the untrained network", "acoustic": "the acoustic controls"}


def describe_patches(
    people: People, patches: sparse.sparray, *, window_ms: float = 25, distance: str = "correlation"
) -> str:
    """Say what the brain RDMs of these patches hold, and so what "auto" has chosen.

    Parameters
    ----------
    people, patches, window_ms, distance
        As for ``fit_study``.

    Returns
    -------
    str
        The end of a sentence, such as "correlation distances between ...".
    """
    return rdm_source(next(iter(people.values())), patches, window_ms, distance).describe()


def describe_test(test: xr.Dataset) -> str:
    """Say how the maps were tested, and for whom that holds.

    Parameters
    ----------
    test : Dataset
        From ``map_test``.

    Returns
    -------
    str
    """
    if test.method == SIGN_FLIPS:
        return (
            "One-sample t-maps over people were enhanced by TFCE (exact integral, E = 0.5, H = 2, "
            "positive tail) over neighbouring sites and latencies. P-values came from the maximum "
            f"over {test.n_permutations} sign flips, across all sites, latencies and layers."
        )
    is_one = test.n_people == 1
    too_few = (
        f"{'One person is' if is_one else f'{test.n_people} people are'} too few for sign flips"
    )
    limit = f"This holds for {'this person' if is_one else 'these people'} only."
    if test.method == SHUFFLES:
        return (
            f"{too_few}, so p-values came from {test.n_permutations} shuffles of the stimuli, with "
            f"the maximum of the mean fit across all sites, latencies and layers. {limit}"
        )
    return (
        f"{too_few}, and shuffling the stimuli over maps of this size would take too long. So the "
        f"maps were not tested, and only the region was. {limit}"
    )


def map_summary(test: xr.Dataset, clusters: Sized) -> dict[str, Any]:
    """The numbers that sum up a test of the maps.

    Parameters
    ----------
    test : Dataset
        From ``map_test``.
    clusters : DataFrame
        From ``stats.cluster_table``.

    Returns
    -------
    dict
        ``map_test``, ``holds_for``, ``n_clusters`` (None if untested) and ``smallest_p``.
    """
    return {
        "map_test": test.method,
        "holds_for": "these stimuli only" if test.method == SIGN_FLIPS else "these people only",
        "n_clusters": None if test.method == UNTESTED else len(clusters),
        "smallest_p": float(test.p_corrected.min()),
    }


def headline(found: Mapping[str, Any], alpha: float, n_permutations: int) -> str:
    """Say what a run found.

    Parameters
    ----------
    found : dict
        What ``stats.map_peak`` and ``stats.region_peak`` gave.
    alpha : float
    n_permutations : int

    Returns
    -------
    str
        A line for the maps, one for the region, and one for the controls.
    """
    in_maps = (
        f"The maps peak in {found['best_layer']}, at site {found['peak_site']} and "
        f"{found['peak_latency_ms']:g} ms: {_fit(found['peak_rho'], found['peak_p'], alpha)}."
    )
    if found["region_layer"] is None:
        return f"{in_maps}\nThe region has no fit: name one without constant or NaN patterns."
    in_region = (
        f"In the region, {found['region_layer']} fits best, at {found['region_latency_ms']:g} ms: "
        f"{_fit(found['region_rho'], found['region_p'], alpha)}."
    )
    verdicts = [
        f"{'beats' if found[f'beats_{role}'] else 'is not shown to beat'} {name} "
        f"(p = {found[f'beats_{role}_p']:.2g})"
        for role, name in _CONTROLS.items()
        if found[f"beats_{role}"] is not None
    ]
    no_audio = "With no audio, it has no acoustic or untrained controls."
    against = f"It {', and '.join(verdicts)}." if verdicts else no_audio
    too_few = f"\nNo p can be under {alpha:g} with {n_permutations} permutations."
    return f"{in_maps}\n{in_region}\n{against}{too_few if alpha * n_permutations <= 1 else ''}"


def _fit(rho: float, p: float, alpha: float) -> str:
    if np.isnan(p):
        return f"rho = {rho:.3f}, not tested"
    verdict = "significant" if p < alpha else "not significant"
    return f"rho = {rho:.3f}, corrected p = {p:.2g}, {verdict} at {alpha:g}"


def methods_paragraph(
    used: Mapping[str, Any], models: xr.DataArray, test: xr.Dataset, simulated: bool
) -> str:
    """A methods paragraph for a paper.

    Parameters
    ----------
    used : dict
        Notebook 04's parameters as they were used, with ``in_patches`` and ``in_region`` from
        ``describe_patches``, and ``holds_rdms`` if the people came with their RDMs.
    models : DataArray, layer x frame_ms x pair
    test : Dataset
        From ``map_test``.
    simulated : bool

    Returns
    -------
    str
    """
    frames_ms, latencies_ms = models.frame_ms.values, test.latency_ms.values
    responses = "Simulated responses" if simulated else "Responses"
    who = "one person" if test.n_people == 1 else f"{test.n_people} people"
    layers = "one layer" if models.sizes["layer"] == 1 else f"{models.sizes['layer']} layers"
    drawn = "stimuli" if test.n_people == 1 else "people and stimuli"
    n_stimuli, name = used["n_stimuli"], Path(used["model"] or "dnn").name
    return (
        f"{responses} of {who} to {n_stimuli} stimuli were compared with "
        f"{layers} of the model {name} by spatiotemporal searchlight "
        "representational similarity analysis (Wingfield et al., 2022), in brainnb. Model RDMs "
        f"held {used['model_distance']} distances between stimuli, for {len(frames_ms)} frames "
        f"from {frames_ms[0]:g} to {frames_ms[-1]:g} ms. {_sites(used, test)} Each person's brain "
        f"RDMs held {used['in_patches']}. The fit at each latency from "
        f"{latencies_ms[0]:g} to {latencies_ms[-1]:g} ms was the mean over frames of Spearman's "
        f"rho between the model RDM and the brain RDM that much later. {describe_test(test)} The "
        f"threshold was {used['alpha']:g}, and the seed {used['seed']}. In the region "
        f"{', '.join(map(str, used['region']))}, RDMs held {used['in_region']}. Its fits were "
        f"tested against {used['n_permutations']} shuffles of the stimuli, with the maximum across "
        f"the model's layers and latencies. As many bootstrap draws of {drawn} gave 95% intervals, "
        "and a paired test of the best layer against each control, corrected for the choice of "
        "layer and latency."
    )


def _sites(used: Mapping[str, Any], test: xr.Dataset) -> str:
    n_sites, reach = test.sizes["site"], f"{used['radius_mm']:g} mm"
    if used.get("holds_rdms"):
        return f"Each of {n_sites} sites had an RDM of its own."
    if "vertex" in test.coords and (used["radius_mm"] or used["rings"]):
        reach = f"{used['rings']} mesh rings" if used["rings"] else f"{reach} along the cortex"
        return f"A patch held the fsaverage5 vertices within {reach} of one of {n_sites} vertices."
    if "x_mm" in test.coords and used["radius_mm"]:
        return f"A patch held the channels within {reach} of one of {n_sites} channels."
    return f"Each of {n_sites} sites stood alone."
