"""Intervals and tests of held-out scores: over people if there are enough, and else over sounds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import scipy.stats
import xarray as xr
from scipy import sparse

from ..stats.group import group_test, share_at_least, sign_flips

SHIFTS = "wrong sounds"
# A sound that is scored in one fold trains the others, so their errors go together. That can double
# the variance of a cross-validated score, and nothing that keeps the predictions fixed sees it.
_SHARED_TRAINING = np.sqrt(2)
_N_PARTS = 10


def is_group(n_people: int, alpha: float) -> bool:
    """Whether there are enough people to test over them.

    Parameters
    ----------
    n_people : int
    alpha : float

    Returns
    -------
    bool
        True if flipping their signs can give a p under ``alpha``.
    """
    return n_people > 1 and 0.5**n_people < alpha


def map_test(
    scores: xr.Dataset,
    adjacency: sparse.sparray,
    *,
    alpha: float,
    n_permutations: int = 1000,
    seed: int = 0,
) -> xr.Dataset:
    """Which layers predict which sites better than chance.

    Parameters
    ----------
    scores : Dataset
        From ``held_out_scores``, with shifts if the people are no group.
    adjacency : sparse boolean array, site x site
    alpha : float
        A group, as ``is_group`` has it, is tested by ``stats.group_test``. The mean r of fewer
        people is set against the highest that the wrong sounds give anywhere.
    n_permutations, seed : int
        For the sign flips.

    Returns
    -------
    Dataset, layer x site
        The mean ``r``, and ``p_corrected`` over layers and sites. ``method`` is an attribute.
    """
    r = scores.r.mean("subject")
    if is_group(scores.sizes["subject"], alpha):
        # A bad site's zero is the same under any flip, so the others there are still tested.
        known = scores.r.fillna(0).where(r.notnull())
        test = group_test(known, adjacency, n_permutations=n_permutations, seed=seed)
        return xr.Dataset({"r": r, "p_corrected": test.p_corrected}, attrs=test.attrs)
    if scores.sizes["shift"] < 2:
        raise ValueError("So few people are tested against the wrong sounds: give n_shifts.")
    chance = scores.shifted_r.mean("subject")
    spreads = np.sqrt(((chance**2).sum("shift") + r**2) / (1 + scores.sizes["shift"]))
    spreads = spreads.where(spreads > 0)
    maxima = _SHARED_TRAINING * (chance / spreads).fillna(0).max(["layer", "site"]).values
    p = share_at_least(np.append(maxima, np.inf), (r / spreads).values)
    attrs = {"method": SHIFTS, "n_permutations": len(maxima)}
    return xr.Dataset({"r": r, "p_corrected": r.copy(data=p)}, attrs=attrs)


def region_scores(scores: xr.Dataset, is_inside: np.ndarray, alpha: float) -> xr.DataArray:
    """A region's mean score, for each of the units that are resampled.

    Parameters
    ----------
    scores : Dataset
        From ``held_out_scores``.
    is_inside : boolean array, shape (site,)
    alpha : float
        The units are people if ``is_group`` says so, and otherwise the pieces of the sounds.

    Returns
    -------
    DataArray, subject x layer, or piece x layer
    """
    by_piece = scores.piece_r.isel(site=np.flatnonzero(is_inside)).astype(float).mean("site")
    by_piece = by_piece.dropna("subject", how="all").drop_vars("lookahead_ms")
    if not by_piece.size:
        raise ValueError("No site of the region has a score: all are bad, or no layer varies.")
    r = by_piece.mean("piece")
    if is_group(by_piece.sizes["subject"], alpha):
        return r.transpose("subject", "layer")
    # People may have heard different sounds, and each still counts as much as any other.
    by_piece = by_piece.dropna("piece", how="all")
    influence = (by_piece - r) * by_piece.sizes["piece"] / by_piece.count("piece").clip(1)
    return (r + influence.fillna(0)).mean("subject").transpose("piece", "layer")


def best_on_others(scores: xr.DataArray) -> xr.DataArray:
    """The best layer's score, without the luck that made it the best.

    The units are dealt into ten parts. Each gets the layer that is best in the parts before it,
    so the first only chooses. If all parts chose for each other, their luck would go together, and
    a test at 5% would reject up to a fifth of true nulls.

    Parameters
    ----------
    scores : DataArray, unit x layer
        From ``region_scores``.

    Returns
    -------
    DataArray, unit
        Without the first part. The coordinate ``chosen`` names each unit's layer.
    """
    values, parts = scores.fillna(-np.inf).values, np.arange(len(scores)) % _N_PARTS
    best = np.array([values[parts <= part].sum(axis=0).argmax() for part in range(_N_PARTS)])
    layers = xr.Variable(scores.dims[:1], best[parts[parts > 0] - 1])
    return scores[parts > 0].isel(layer=layers).rename(layer="chosen")


def intervals(scores: xr.DataArray, *, n_permutations: int = 1000, seed: int = 0) -> pd.DataFrame:
    """Each mean score with its 95% interval, and a test that it is above zero.

    Parameters
    ----------
    scores : DataArray, unit x layer
        From ``region_scores``, or differences between such scores.
    n_permutations, seed : int
        For flipping the units' signs.

    Returns
    -------
    DataFrame
        A row for each layer: ``mean``, the t interval from ``low`` to ``high``, the one-sided
        ``p``, and ``p_corrected`` over the rows. Over pieces, standard errors are widened by the
        root of 2, since folds share their training sounds.
    """
    scores = scores.transpose(..., "layer")
    values, n = scores.values, len(scores)
    widening = _SHARED_TRAINING if "piece" in scores.dims else 1
    means = values.mean(axis=0)
    errors = widening * values.std(axis=0, ddof=1) / np.sqrt(n)
    reach = scipy.stats.t.ppf(0.975, n - 1) * errors
    sizes = np.sqrt(np.square(values).mean(axis=0))
    shares = sign_flips(n, n_permutations, seed) @ (values / np.where(sizes > 0, sizes, np.inf)) / n
    flipped = shares / np.sqrt(np.maximum(1 - shares**2, 1e-12))  # t, but for a constant factor
    observed = flipped[0] - 1e-9
    flipped[1:] *= widening
    columns = {
        "mean": means,
        "low": means - reach,
        "high": means + reach,
        "p": np.where(np.isnan(means), np.nan, (flipped >= observed).mean(axis=0)),
        "p_corrected": share_at_least(np.fmax.reduce(flipped, axis=1), observed),
    }
    return pd.DataFrame(columns, pd.Index(scores.layer.values, name="layer"))


def best_against(
    scores: xr.DataArray,
    layers: Sequence[str],
    rivals: Mapping[str, Sequence[str]],
    *,
    n_permutations: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """The best layer's score, and its paired lead over each rival's best.

    Parameters
    ----------
    scores : DataArray, unit x layer
        From ``region_scores``.
    layers : list of str
        Those among which ``best_on_others`` chooses.
    rivals : dict of list of str
        By its label, each rival's layers, which get the same choice.
    n_permutations, seed : int
        For flipping the units' signs.

    Returns
    -------
    DataFrame
        As from ``intervals``: the row "best layer", and one for each rival.
    """
    rivals = {name: own for name, own in rivals.items() if own}
    best, *others = (
        best_on_others(scores.sel(layer=list(names))).values for names in (layers, *rivals.values())
    )
    rows = [best, *(best - other for other in others)]
    paired = xr.DataArray(rows, {"layer": ["best layer", *rivals]}, ("layer", scores.dims[0]))
    return intervals(paired, n_permutations=n_permutations, seed=seed)
