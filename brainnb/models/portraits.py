"""What the variants of each phone sound like, and how a layer responds to them."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from ..speech import Utterance
from .acoustic import auditory_spectrogram
from .instances import onset_averages
from .seam import AnyModel, combine

_N_EXAMPLES = 3


def variant_portraits(
    model: AnyModel,
    corpus: list[Utterance],
    instances: pd.DataFrame,
    variants: Mapping[str, np.ndarray],
) -> tuple[dict[str, xr.Dataset], np.ndarray]:
    """For each layer's groups of instances: mean responses, mean spectrogram and neighbours.

    Parameters
    ----------
    model : Model
    corpus : list of Utterance
    instances : DataFrame
        From ``speech.phone_instances(corpus)``, or some of its rows.
    variants : dict of ndarray, each shape (instance,)
        For each layer, the group of every instance.

    Returns
    -------
    portraits : dict of Dataset
        ``variant_onset`` (group x lag_ms x node) and ``spectrogram`` (group x lag_ms x band) in
        z-scores, ``n_instances``, the commonest phones ``before`` and ``after``, and ``examples``.
    example_rows : ndarray
        The rows of ``instances`` that serve as examples.
    """
    both = combine({"model/": model, "": auditory_spectrogram}).hidden()
    groupings = {
        f"{kind} {layer}": (source, labels)
        for layer, labels in variants.items()
        for kind, source in (("nodes", f"model/{layer}"), ("sound", "spectrogram"))
    }
    averages = onset_averages(both, corpus, instances, groupings)

    portraits = {}
    for layer, labels in variants.items():
        groups, nodes = instances.groupby(labels), averages[f"nodes {layer}"]
        variables = {
            "variant_onset": nodes["mean"].astype(np.float32),
            "spectrogram": averages[f"sound {layer}"]["mean"]
            .rename(node="band")
            .astype(np.float32),
            "n_instances": nodes["count"],
            "examples": (
                ("group", "example"),
                [_examples(own.index) for _, own in groups],
            ),
        }
        for side in ("before", "after"):
            variables[side] = ("group", [_commonest(own[side]) for _, own in groups])
        portraits[layer] = xr.Dataset(variables)
    return portraits, np.unique(
        np.concatenate([portrait.examples for portrait in portraits.values()])
    )


def _examples(rows: pd.Index) -> np.ndarray:
    """Evenly spaced rows, repeated if there are too few."""
    step = math.ceil(len(rows) / _N_EXAMPLES)
    return np.resize(rows[::step], _N_EXAMPLES)


def _commonest(neighbours: pd.Series) -> str:
    shares = neighbours.value_counts(normalize=True).head(2)
    return ", ".join(f"{phone} {share:.0%}" for phone, share in shares.items())
