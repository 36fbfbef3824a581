"""What PSI matrices show: trees over nodes and phones, features, and variants of a phone."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans

from .. import phones
from .indices import selective_threshold

N_VARIANTS = 3


class Trees(NamedTuple):
    psi: pd.DataFrame  # without the nodes that have no preference
    nodes: np.ndarray | None  # SciPy linkages, or None where there is nothing to cluster
    phones: np.ndarray | None


def upgma(psi: pd.DataFrame) -> Trees:
    """Cluster nodes, and phones, by average linkage on correlation distance.

    Parameters
    ----------
    psi : DataFrame, phone x node
        From `psi`.

    Returns
    -------
    named tuple
        ``psi`` without the nodes that have no preference, and SciPy's linkages for its ``nodes``
        and ``phones``, which are None where there is nothing to cluster.
    """
    varied = psi.loc[:, psi.std() > 0]
    if varied.shape[1] < 3:
        return Trees(psi, None, None)

    def tree(columns: pd.DataFrame) -> np.ndarray:
        # A phone that no node prefers correlates with nothing.
        distances = 1 - columns.corr().fillna(0).to_numpy()
        return hierarchy.linkage(distances[np.triu_indices(len(distances), 1)].clip(0), "average")

    return Trees(varied, tree(varied), tree(varied.T))


def by_feature(psi: pd.DataFrame, phone_table: pd.DataFrame | None = None) -> pd.DataFrame:
    """Average the PSI over each phonetic feature's phones.

    Parameters
    ----------
    psi : DataFrame, phone x node
        From `psi`.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    DataFrame, feature x node
        For the features that any of the phones has.
    """
    members = phones.features(phone_table).reindex(psi.index, fill_value=False)
    members = members.loc[:, members.any()].astype(float)
    return (members / members.sum()).T @ psi


def top_split(trees: Trees, scheme: str, phone_table: pd.DataFrame | None = None) -> float:
    """How far the node tree's top split follows a two-class scheme: 0.5 is chance, 1 is fully.

    Each phone goes to the branch whose nodes prefer it, and the classes count equally. Branches
    with under a tenth of the nodes are outliers, and are passed over.
    """
    if trees.nodes is None:
        return np.nan
    fork = hierarchy.to_tree(trees.nodes)
    while min(fork.left.count, fork.right.count) < trees.psi.shape[1] / 10:
        fork = max(fork.left, fork.right, key=lambda branch: branch.count)
        if fork.is_leaf():
            return np.nan
    left, right = (
        trees.psi.iloc[:, branch.pre_order()].mean(axis=1) for branch in (fork.left, fork.right)
    )
    shares = (left > right).groupby(phones.classes(trees.psi.index, scheme, phone_table)).mean()
    return 0.5 + abs(shares.iloc[0] - shares.iloc[1]) / 2 if len(shares) == 2 else np.nan


def selective_nodes(psi: pd.DataFrame, phone: str, at_least: int = 3) -> list[int]:
    """Find the nodes that pass Nagamine's threshold for a phone, or else its best few.

    Parameters
    ----------
    psi : DataFrame, phone x node
        From `psi`.
    phone : str
        A row of ``psi``.
    at_least : int
        The fewest nodes to give.

    Returns
    -------
    list of int
        Best first. Among equals, the one that is least selective to other phones comes first.
    """
    ranked = (
        pd.DataFrame({"own": -psi.loc[phone], "others": psi.mean()})
        .dropna()
        .sort_values(["own", "others"])
    )
    return list(ranked.index[: max(at_least, (-ranked.own >= selective_threshold(len(psi))).sum())])


def variants(
    responses: np.ndarray, labels: pd.Series, psi: pd.DataFrame, seed: int = 0
) -> np.ndarray:
    """Cluster each phone's instances in three, by k-means on the nodes selective to it.

    Parameters
    ----------
    responses : ndarray, instance x node
        One layer.
    labels : array-like, shape (instance,)
        The phone of each instance.
    psi : DataFrame, phone x node
        From `psi`.
    seed : int
        For the random draws.

    Returns
    -------
    ndarray of str, shape (instance,)
        Such as "t/1", which is the commonest variant of /t/.
    """
    values = np.asarray(responses)
    scales, numbers = values.std(axis=0), np.zeros(len(labels), int)
    for phone in psi.index:
        rows, nodes = np.flatnonzero(labels == phone), selective_nodes(psi, phone)
        own = values[rows][:, nodes] / scales[nodes] if nodes else np.empty((0, 0))
        if len(np.unique(own[:100], axis=0)) >= N_VARIANTS:
            found = KMeans(N_VARIANTS, n_init=1, random_state=seed).fit_predict(own)
            numbers[rows] = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
    return np.array(
        [f"{phone}/{number + 1}" for phone, number in zip(labels, numbers, strict=True)]
    )


def with_profiles(portrait: xr.Dataset, psi: pd.DataFrame, averages: xr.Dataset) -> xr.Dataset:
    """Add each node's PSI and its mean response to each phone, for the explorer.

    Parameters
    ----------
    portrait : Dataset
        What the explorer shows of one layer's nodes.
    psi : DataFrame, phone x node
        From `psi`.
    averages : Dataset
        That layer, from `models.onset_averages`.

    Returns
    -------
    Dataset
        With ``onset`` (phone x lag_ms x node) and ``psi`` (phone x node).
    """
    onset = averages["mean"].rename(group="phone").astype(np.float32)
    return portrait.assign(
        onset=onset, psi=(("phone", "node"), psi.loc[onset.phone.values].to_numpy())
    )
