"""What an analysis of encoding models did and found, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

from .scores import PIECE_MS
from .significance import SHIFTS


def headline(best: pd.DataFrame, chosen: xr.DataArray, alpha: float) -> str:
    """Whether the best layer predicts the region, and whether it beats each control.

    Parameters
    ----------
    best : DataFrame
        From ``best_against``.
    chosen : DataArray
        From ``best_on_others``.
    alpha : float

    Returns
    -------
    str
        A sentence on each line.
    """

    def figures(row: pd.Series) -> str:
        return f"{row['mean']:.3f} (95% interval {row.low:.3f} to {row.high:.3f}, p = {row.p:.3f})"

    names = [str(name) for name in chosen.chosen.to_series().value_counts().index]
    choice = f"always {names[0]}" if len(names) == 1 else f"not always the same: {', '.join(names)}"
    lines = [
        f"Each part of the data is scored with a layer chosen on other parts, which was {choice}.",
        f"That choice has a held-out r of {figures(best.iloc[0])}.",
    ]
    for control, row in best.iloc[1:].iterrows():
        verdict = "beats" if row.p < alpha else "is not shown to beat"
        lines.append(f"It {verdict} {control}: the difference is {figures(row)}.")
    return "\n".join(lines)


def methods_paragraph(
    used: Mapping[str, Any], scores: xr.Dataset, test: xr.Dataset, region: xr.DataArray
) -> str:
    """The methods of a run of notebook 09, for a paper.

    Parameters
    ----------
    used : dict
        The options given to ``held_out_scores``, with ``model``, ``rate_hz``, ``window_ms``,
        ``n_region_sites`` and ``controls``, the names of what the layers were fitted beside.
    scores : Dataset
        From ``held_out_scores``.
    test : Dataset
        From ``map_test``.
    region : DataArray
        From ``region_scores``.

    Returns
    -------
    str
    """
    n_people, (first_ms, last_ms) = scores.sizes["subject"], used["lags_ms"]
    n_sounds = len(set(scores.stimulus.values))
    sentences = [
        f"{'Simulated responses' if scores.attrs.get('simulated') else 'Responses'} of {n_people} "
        f"{'person' if n_people == 1 else 'people'} to {n_sounds} sound{'s' * (n_sounds > 1)}, at "
        f"{scores.sizes['site']} sites and {used['rate_hz']:.4g} Hz, were predicted from each "
        f"layer of {used['model']} by ridge regression with lags of {first_ms:g} to "
        f"{last_ms:g} ms.",
        f"Nodes were z-scored and reduced to at most {used['n_components']} principal components, "
        "and repetitions were averaged.",
        f"The score was Pearson's r, averaged over {used['n_folds']} held-out folds.",
        f"Inner folds chose a penalty for each person and layer, from {min(used['alphas']):g} to "
        f"{max(used['alphas']):g} times the mean variance of the components.",
        f"Latencies came from separate fits of windows of lags, {used['window_ms']:g} ms wide.",
    ]
    if used["remove_mean"]:
        sentences.append("The training sounds' mean time course was first subtracted.")
    if used["controls"]:
        sentences.append(
            f"Each layer was also fitted together with {', and with '.join(used['controls'])}, "
            "with a penalty for each, and the r of those controls alone was subtracted."
        )
    if test.method == SHIFTS:
        sentences.append(
            f"Maps were tested by the maximum over layers and sites in {test.n_permutations} "
            "circular shifts of held-out responses against predictions, widened by √2 because "
            "folds share training data."
        )
    else:
        sentences.append(
            f"Maps were tested by TFCE with {test.n_permutations} sign flips over people, "
            "corrected over layers and sites."
        )
    units = f"{len(region)} people, so they hold for these sounds only"
    if "piece" in region.dims:
        units = (
            f"{len(region)} sounds or stretches of about {PIECE_MS / 1000:g} s, with standard "
            "errors widened by √2, so they hold for these people only"
        )
    sentences.append(
        f"For the mean of {used['n_region_sites']} sites, t intervals and one-sided sign-flip "
        f"tests were over {units}. The best layer was scored in up to nine of ten parts of them, "
        "each time chosen on the parts before."
    )
    return " ".join(sentences)
