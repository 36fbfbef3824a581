"""Tidy tables over layers and labellings. A layer "untrained/L2" has the role "untrained"."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from .. import jobs, phones
from .clustering import davies_bouldin_test
from .indices import class_moments, f_from_moments, selective_share

Responses = Mapping[str, xr.Dataset]  # as from ``models.instance_responses``


def role_and_layer(key: str) -> dict[str, str]:
    role, _, layer = key.partition("/")
    return {"role": role, "layer": layer} if layer else {"role": "model", "layer": key}


def own_layers(by_layer: Mapping, role: str = "model") -> dict:
    """Pick the layers of one role. A layer "untrained/L2" has the role "untrained".

    Parameters
    ----------
    by_layer : dict
        Anything, for each layer.
    role : str
        "model" for the layers without a prefix.

    Returns
    -------
    dict
        Those entries, under their plain layer names.
    """
    return {
        role_and_layer(key)["layer"]: value
        for key, value in by_layer.items()
        if role_and_layer(key)["role"] == role
    }


def nagamine_labellings(
    instances: pd.DataFrame, phone_table: pd.DataFrame | None = None
) -> dict[str, np.ndarray]:
    """Label the instances in the six ways of Nagamine's Figure 3.

    Parameters
    ----------
    instances : DataFrame
        From `speech.phone_instances`.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    dict of ndarray, shape (instance,)
        Phone, manner, consonant place, vowel place, voicing and speaker sex; "" for an instance
        outside one.
    """

    def classes(scheme: str) -> np.ndarray:
        return phones.classes(instances.phone, scheme, phone_table)

    is_vowel = classes("kind") == "vowel"
    return {
        "phone": classes("phone"),
        "manner": classes("manner"),
        "consonant place": classes("place"),
        "vowel place": classes("frontness"),
        "voicing": np.where(is_vowel, "", classes("voicing")),
        "speaker sex": np.where(is_vowel, instances.sex.to_numpy(str), ""),
    }


def f_ratio_table(
    responses: Responses,
    labellings: Mapping[str, np.ndarray],
    speakers: pd.Series,
    n_draws: int = 500,
    seed: int = 0,
) -> pd.DataFrame:
    """Tabulate the mean F-ratio over live nodes, at each layer's peak.

    Parameters
    ----------
    responses : dict of Dataset
        For each layer, from `models.instance_responses`.
    labellings : dict of ndarray, shape (instance,)
        As from `nagamine_labellings`.
    speakers : Series, shape (instance,)
        Who spoke each instance.
    n_draws : int
        How often the speakers are resampled.
    seed : int
        For the random draws.

    Returns
    -------
    DataFrame
        ``role``, ``layer``, ``labelling``, ``f_ratio``, and a 95% interval over speakers from
        ``low`` to ``high``.
    """
    speaker_codes, names = pd.factorize(speakers)
    n_speakers = len(names)
    draws = np.random.default_rng(seed).multinomial(
        n_speakers, np.full(n_speakers, 1 / n_speakers), n_draws
    )
    weights = np.vstack([np.ones(n_speakers), draws[: n_draws if n_speakers > 1 else 0]])
    rows = []
    for key, layer in responses.items():
        for labelling, labels in labellings.items():
            inside = labels != ""
            ratios = _weighted_f(
                layer.peak.values[inside], labels[inside], speaker_codes[inside], weights
            )
            limits = {"low": ratios[1:].quantile(0.025), "high": ratios[1:].quantile(0.975)}
            rows.append(
                role_and_layer(key) | {"labelling": labelling, "f_ratio": ratios[0]} | limits
            )
    return pd.DataFrame(rows)


def _weighted_f(
    values: np.ndarray, labels: np.ndarray, speakers: np.ndarray, weights: np.ndarray
) -> pd.Series:
    """The mean F-ratio for each row of speaker weights, from each speaker's class moments."""
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return pd.Series(np.nan, range(len(weights)))
    cells, counts, means, variances = class_moments(values, speakers * len(classes) + codes)
    sums = np.zeros((weights.shape[1] * len(classes), 1 + 2 * values.shape[1]))
    sums[cells] = counts[:, None] * np.hstack(
        [np.ones((len(cells), 1)), means, variances + means**2]
    )
    ratios = []
    for pooled in (weights @ sums.reshape(weights.shape[1], -1)).reshape(
        len(weights), len(classes), -1
    ):
        means, powers = np.split(pooled[:, 1:] / np.maximum(pooled[:, :1], 1), 2, axis=1)
        ratios.append(f_from_moments(pooled[:, 0], means, powers - means**2))
    return pd.DataFrame(np.array(ratios)).replace([np.inf, -np.inf], np.nan).mean(axis=1)


def davies_bouldin_table(
    responses: Responses,
    labels: pd.Series,
    n_permutations: int = 0,
    seed: int = 0,
    phone_table: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Tabulate how each layer's segment means cluster, under Wingfield's five labellings.

    Parameters
    ----------
    responses : dict of Dataset
        For each layer, from `models.instance_responses`.
    labels : array-like, shape (instance,)
        The phone of each instance.
    n_permutations : int
        Shuffles of the labels; with 0, ``p`` is NaN.
    seed : int
        For the random draws.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    DataFrame
        ``role``, ``layer``, ``labelling``, ``davies_bouldin`` and ``p``.
    """
    rows = []
    for scheme in jobs.progress(
        ("phone", "place", "manner", "frontness", "closeness"), "Clustering"
    ):
        classes = phones.classes(labels, scheme, phone_table)
        inside = classes != ""
        for key, layer in responses.items():
            index, p = davies_bouldin_test(
                layer.segment.values[inside], classes[inside], n_permutations, seed
            )
            rows.append(
                role_and_layer(key) | {"labelling": scheme, "davies_bouldin": index, "p": p}
            )
    return pd.DataFrame(rows)


def psi_table(matrices: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Put all layers' PSI in one long table.

    Parameters
    ----------
    matrices : dict of DataFrame, phone x node
        The `psi` of each layer.

    Returns
    -------
    DataFrame
        ``role``, ``layer``, ``phone``, ``node`` and ``psi``.
    """
    parts = [
        matrix.melt(ignore_index=False, value_name="psi")
        .reset_index()
        .assign(**role_and_layer(key))
        for key, matrix in matrices.items()
    ]
    return pd.concat(parts, ignore_index=True)[["role", "layer", "phone", "node", "psi"]]


def sparsity_table(matrices: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Tabulate how sparse each layer's selectivity is.

    Parameters
    ----------
    matrices : dict of DataFrame, phone x node
        The `psi` of each layer.

    Returns
    -------
    DataFrame
        ``role``, ``layer``, the ``selective_share`` of phone-node pairs, and the number of
        ``dead_nodes``.
    """
    return pd.DataFrame(
        role_and_layer(key)
        | {"selective_share": selective_share(matrix), "dead_nodes": int(matrix.isna().all().sum())}
        for key, matrix in matrices.items()
    )
