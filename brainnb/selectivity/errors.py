"""What a layer gets wrong, and what breaks when its selective nodes are silenced."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import phones
from .structure import by_feature

_SILENCED_FEATURES = (
    "stop",
    "fricative",
    "nasal",
    "approximant",
    "labial",
    "dorsal",
    "front",
    "back",
)
_MAX_INSTANCES = 300


def confusions(
    spoken: ArrayLike, guessed: ArrayLike, phone_table: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Count which phones are taken for which.

    Parameters
    ----------
    spoken, guessed : array-like, shape (instance,)
        Phones.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    DataFrame, spoken x guessed
        Counts, in the order of the phone table.
    """
    counts = pd.crosstab(np.asarray(spoken), np.asarray(guessed))
    order = [
        phone
        for phone in phones.inventory(phone_table)
        if phone in {*counts.index, *counts.columns}
    ]
    return counts.reindex(index=order, columns=order, fill_value=0).rename_axis(
        index="spoken", columns="guessed"
    )


def shared_feature_test(
    counts: pd.DataFrame,
    n_permutations: int = 1000,
    seed: int = 0,
    phone_table: pd.DataFrame | None = None,
) -> dict[str, float]:
    """Test whether confused phones share more features than chance would give.

    Parameters
    ----------
    counts : DataFrame, spoken x guessed
        From `confusions`.
    n_permutations : int
        How often the features are dealt to the phones at random.
    seed : int
        For the random draws.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    dict
        The mean ``shared_features`` of an error, that number ``by_chance``, and ``p``. NaN without
        errors.
    """
    counts = counts.drop(index=phones.SILENCE, columns=phones.SILENCE, errors="ignore")
    features = phones.features(phone_table).loc[counts.index].to_numpy(float)
    shared, errors = features @ features.T, counts.to_numpy() * (1 - np.eye(len(counts)))
    if not errors.any():
        return dict.fromkeys(["shared_features", "by_chance", "p"], np.nan)
    random = np.random.default_rng(seed)
    orders = [
        np.arange(len(counts)),
        *(random.permutation(len(counts)) for _ in range(n_permutations)),
    ]
    means = (
        np.array([(errors * shared[np.ix_(order, order)]).sum() for order in orders]) / errors.sum()
    )
    return {
        "shared_features": means[0],
        "by_chance": means[1:].mean(),
        "p": (means >= means[0] - 1e-12).mean(),
    }


def silencing(
    readout: Callable[[np.ndarray], np.ndarray],
    responses: np.ndarray,
    labels: ArrayLike,
    psi: pd.DataFrame,
    *,
    share: float = 0.15,
    n_draws: int = 39,
    seed: int = 0,
    phone_table: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Measure what each feature's phones lose without its nodes, and without random ones.

    A feature's nodes are the ``share`` whose PSI for it most exceeds their mean PSI. A silenced
    node is held at its mean, so that it says nothing and still sends its usual drive.

    Parameters
    ----------
    readout : callable
        From instance x node to the phone of each instance.
    responses : ndarray, instance x node
        One layer.
    labels : array-like, shape (instance,)
        The phone of each instance.
    psi : DataFrame, phone x node
        From `psi`.
    share : float
        The fraction of nodes to silence.
    n_draws : int
        How many random sets of nodes to compare with.
    seed : int
        For the random draws.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    DataFrame
        For each ``feature``: the number of ``nodes``, the accuracy lost as fractions
        (``loss_selective``, ``loss_random``), and ``p``.
    """
    values, names, random = np.asarray(responses), np.asarray(labels), np.random.default_rng(seed)
    preference = (by_feature(psi, phone_table) - psi.mean()).dropna(axis=1)
    members, resting = phones.features(phone_table), values.mean(axis=0)
    n_nodes = max(1, round(share * preference.shape[1]))

    def accuracy(rows: np.ndarray, silenced: np.ndarray) -> float:
        altered = values[rows]
        altered[:, silenced] = resting[silenced]
        return float((readout(altered) == names[rows]).mean())

    table = []
    for feature in preference.index.intersection(_SILENCED_FEATURES) if preference.size else ():
        has_feature = np.isin(names, members.index[members[feature]])
        rows = random.permutation(np.flatnonzero(has_feature))[:_MAX_INSTANCES]
        if not len(rows):
            continue
        chosen = [preference.loc[feature].nlargest(n_nodes).index.to_numpy()]
        chosen += [
            random.choice(preference.columns, n_nodes, replace=False) for _ in range(n_draws)
        ]
        losses = accuracy(rows, np.empty(0, int)) - np.array(
            [accuracy(rows, nodes) for nodes in chosen]
        )
        table.append([feature, n_nodes, losses[0], losses[1:].mean(), (losses >= losses[0]).mean()])
    return pd.DataFrame(table, columns=["feature", "nodes", "loss_selective", "loss_random", "p"])
