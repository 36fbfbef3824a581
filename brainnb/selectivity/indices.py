"""How well single nodes tell classes apart: the F-ratio and the phoneme selectivity index."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import special

from ..text import name_some

MIN_INSTANCES = 10


class Moments(NamedTuple):
    classes: np.ndarray
    counts: np.ndarray
    means: np.ndarray  # class x node
    variances: np.ndarray  # divided by the count


def as_arrays(responses: Any, labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Instance x node values and their labels; an xarray's axes are matched by name."""
    if isinstance(responses, xr.DataArray) and "node" in responses.dims:
        responses = responses.transpose(..., "node")
    elif isinstance(responses, xr.DataArray) and "instance" in responses.dims:
        responses = responses.transpose("instance", ...)
    values, names = np.asarray(responses), np.asarray(labels)
    if values.ndim != 2 or names.shape != values.shape[:1]:
        raise ValueError(
            f"responses must be instance x node with a label each, not {values.shape} and "
            f"{names.shape}."
        )
    return values, names


def class_moments(values: np.ndarray, labels: np.ndarray) -> Moments:
    """Moments about the first instance, so that a dead node's are exactly zero."""
    codes, classes = pd.factorize(labels, sort=True)
    means, variances = np.empty((2, len(classes), values.shape[1]))
    for number in range(len(classes)):
        own = values[codes == number].astype(float) - values[0]
        means[number], variances[number] = own.mean(axis=0), (own - own[0]).var(axis=0)
    return Moments(classes, np.bincount(codes[codes >= 0]), means, variances)


def f_from_moments(counts: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The F-ratio along the first axis."""
    n, n_classes = counts.sum(), np.count_nonzero(counts)
    with np.errstate(invalid="ignore", divide="ignore"):
        centre = np.tensordot(counts, means, 1) / n
        between = np.tensordot(counts, (means - centre) ** 2, 1) / np.float64(n_classes - 1)
        ratio = between / (np.tensordot(counts, variances, 1) / np.float64(n - n_classes))
    return ratio if n_classes > 1 else np.full_like(ratio, np.nan)


def f_ratio(responses: Any, labels: ArrayLike) -> np.ndarray:
    """Divide the variance between classes by that within them.

    Parameters
    ----------
    responses : array-like, instance x node
        A DataArray's axes are matched by name.
    labels : array-like, shape (instance,)
        The class of each instance.

    Returns
    -------
    ndarray, shape (node,)
        NaN for a dead node.
    """
    return f_from_moments(*class_moments(*as_arrays(responses, labels))[1:])


def f_ratio_over_time(averages: dict[str, xr.Dataset]) -> pd.DataFrame:
    """Follow each layer's F-ratio around the onsets of phones.

    Parameters
    ----------
    averages : dict of Dataset
        For each layer, from `models.onset_averages`.

    Returns
    -------
    DataFrame, lag_ms x layer
        The mean over live nodes.
    """
    columns = {}
    for name, layer in averages.items():
        ratios = f_from_moments(*(layer[part].values for part in ("count", "mean", "variance")))
        columns[name] = pd.DataFrame(ratios, layer.get_index("lag_ms")).mean(axis=1)
    return pd.DataFrame(columns)


def rare_labels(labels: ArrayLike, min_instances: int = MIN_INSTANCES) -> list:
    """Find the labels with too few instances to analyse.

    Parameters
    ----------
    labels : array-like, shape (instance,)
        The class of each instance.
    min_instances : int
        The fewest that are enough.

    Returns
    -------
    list
        Sorted.
    """
    counts = pd.Series(np.asarray(labels)).value_counts()
    return sorted(counts.index[counts < min_instances])


def psi(
    responses: Any,
    labels: ArrayLike,
    *,
    alpha: float = 0.01,
    two_sided: bool = False,
    min_instances: int = MIN_INSTANCES,
) -> pd.DataFrame:
    """Count, for each phone and node, how many other phones give a lower response.

    Parameters
    ----------
    responses : array-like, instance x node
        A DataArray's axes are matched by name.
    labels : array-like, shape (instance,)
        The phone of each instance.
    alpha : float
        Each comparison is Welch's t-test at this level over the number of other phones.
    two_sided : bool
        Count the phones that differ either way.
    min_instances : int
        Rarer phones are left out, with a warning.

    Returns
    -------
    DataFrame, phone x node
        The phoneme selectivity index; NaN for a dead node. ``attrs["left_out"]`` lists the rare
        phones.
    """
    values, names = as_arrays(responses, labels)
    if rare := rare_labels(names, min_instances):
        warnings.warn(
            f"Left out, with under {min_instances} instances: {name_some(rare, 40)}.", stacklevel=2
        )
        values, names = (part[~np.isin(names, rare)] for part in (values, names))
    if len(set(names)) < 2:
        raise ValueError(f"PSI needs two or more phones with {min_instances} instances each.")
    classes, counts, means, variances = class_moments(values, names)
    freedom = counts[:, None] - 1
    errors = variances / freedom
    index = np.empty(means.shape)
    with np.errstate(invalid="ignore", divide="ignore"):
        for own in range(len(classes)):
            t = (means[own] - means) / np.sqrt(errors[own] + errors)
            welch = (errors[own] + errors) ** 2 / (
                errors[own] ** 2 / freedom[own] + errors**2 / freedom
            )
            p = special.stdtr(np.nan_to_num(welch, nan=1), -np.abs(t) if two_sided else -t)
            index[own] = (p * (1 + two_sided) < alpha / (len(classes) - 1)).sum(axis=0)
    index[:, ~(np.ptp(means, axis=0) + variances.sum(axis=0) > 0)] = np.nan
    nodes = (
        responses["node"].values
        if "node" in getattr(responses, "dims", ())
        else range(values.shape[1])
    )
    table = pd.DataFrame(index, pd.Index(classes, name="phone"), pd.Index(nodes, name="node"))
    table.attrs["left_out"] = rare
    return table


def selective_threshold(n_phones: int) -> float:
    """Nagamine's 25 of 39 other phones, for any number of phones."""
    return float(np.ceil(25 / 39 * (n_phones - 1)))


def selective_share(table: pd.DataFrame) -> float:
    """The share of phone-node pairs that are selective, among live nodes. Lower is sparser."""
    live = table.dropna(axis=1).to_numpy()
    return float((live >= selective_threshold(len(table))).mean()) if live.size else np.nan


def choose_phone(phone: str | None, labels: ArrayLike) -> str:
    """The phone to look at, among those that have enough instances.

    Parameters
    ----------
    phone : str or None
        One that is too rare is refused. None means /t/, or else the commonest.
    labels : array of str, shape (instance,)
        Without the ``rare_labels``. Fewer than three phones are refused.

    Returns
    -------
    str
    """
    counts = pd.Series(np.asarray(labels)).value_counts()
    if len(counts) < 3:
        raise ValueError(
            f"Under three phones have {MIN_INSTANCES} instances in the test speech. Give more."
        )
    if phone and phone not in counts:
        raise ValueError(
            f"phone is {phone!r}, which has under {MIN_INSTANCES} instances in the test speech; it "
            f"must be one of {', '.join(sorted(counts.index))}."
        )
    return phone or ("t" if "t" in counts else counts.idxmax())
