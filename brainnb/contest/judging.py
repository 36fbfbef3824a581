"""Choosing each model's layer on other data than those that score it, and testing the scores."""

import itertools
from collections.abc import Collection

import numpy as np
import pandas as pd
import scipy.stats
import xarray as xr

# Each half chooses for the other, so their scores go together: at worst, between two equally good
# layers, with a correlation of 2 / pi. With more and smaller parts there is no such bound.
_CROSSED_CHOICE = np.sqrt(1 + 2 / np.pi)
_SHARED_TRAINING = np.sqrt(2)  # as in encoding.intervals
_SAME = 1e-9


def cross_choose(entries: xr.Dataset) -> xr.Dataset:
    """Score each half of the data with the layer and latency that are best in the other half.

    Parameters
    ----------
    entries : Dataset
        From ``rsa_fits`` or ``encoding_fits``. The halves are of its sounds, and if its people
        are a group, of them too.

    Returns
    -------
    Dataset
        ``score`` (model, unit), for the tests; ``by_person`` (model, subject); ``chosen_layer`` and
        ``chosen_ms`` (model, turn); and the ``ceiling``.
    """
    axis, other = ("subject", "part") if entries.unit == "people" else ("part", "subject")
    fit = entries.fit.dropna(axis, how="all").transpose(axis, other, "layer", "latency_ms")
    if len(fit) < 2:
        raise ValueError(f"A contest needs two or more {entries.unit} that have a fit.")
    names, turns = pd.unique(fit.model.values).tolist(), _turns(fit, entries.unit)
    scores, layers, latencies_ms = [], [], []
    for name in names:
        own = fit.isel(layer=fit.model.values == name)
        scored, rows, columns = np.full(own.shape[:2], np.nan), [], []
        for choosing, scoring in turns:
            means = own[choosing].mean(other).mean(axis).fillna(-np.inf).values
            row, column = np.unravel_index(means.argmax(), means.shape)
            scored[np.ix_(*scoring)] = own.values[..., row, column][np.ix_(*scoring)]
            rows.append(row)
            columns.append(column)
        scores.append(scored)
        layers.append([layer[len(name) + 1 :] for layer in own.layer.values[rows]])
        latencies_ms.append(own.latency_ms.values[columns])
    chosen = xr.DataArray(scores, {"model": names, "subject": fit.subject}, ("model", axis, other))
    # Where a layer has no fit it explains nothing, as if it had scored 0.
    score = chosen.mean(other).fillna(0).where(chosen.notnull().any([axis, other]))
    found = {
        "score": (("model", "unit"), score.values),
        "by_person": chosen.mean("part").reset_coords(drop=True),
        "chosen_layer": (("model", "turn"), np.array(layers, str)),
        "chosen_ms": (("model", "turn"), np.array(latencies_ms, float)),
        "ceiling": entries.ceiling,
    }
    return xr.Dataset(found, attrs=entries.attrs)


def _turns(fit: xr.DataArray, unit: str) -> list[tuple[tuple, tuple]]:
    """For each turn, masks of the first two axes: what chooses, and what is scored.

    Other people are not enough: by chance, a layer may resemble what they share for these sounds.
    """
    is_odd_unit, is_odd_other = (np.arange(size) % 2 == 1 for size in fit.shape[:2])
    others = [(is_odd_other, ~is_odd_other), (~is_odd_other, is_odd_other)]
    if unit != "people" or not is_odd_other.any():
        others = [(np.ones(fit.shape[1], bool),) * 2]
    return [
        ((units, choosing), (~units, scored))
        for units in (is_odd_unit, ~is_odd_unit)
        for choosing, scored in others
    ]


def _picks(layers: np.ndarray, latencies_ms: np.ndarray) -> str:
    names = ", ".join(dict.fromkeys(layers))
    span = " to ".join(f"{end:g}" for end in np.unique([latencies_ms.min(), latencies_ms.max()]))
    return names if np.isnan(latencies_ms).any() else f"{names} at {span} ms"


def _test(values: np.ndarray, unit: str) -> tuple[float, float, float, float]:
    """The mean, its 95% interval, and the chance of so high a one if it is truly zero."""
    widening = _CROSSED_CHOICE * (_SHARED_TRAINING if unit == "pieces of sound" else 1)
    mean, error = values.mean(), widening * max(scipy.stats.sem(values), _SAME)
    t = scipy.stats.t(len(values) - 1)
    return mean, mean - t.ppf(0.975) * error, mean + t.ppf(0.975) * error, t.sf(mean / error)


def _holm(p: pd.Series) -> pd.Series:
    rising = p.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1)


def standings(chosen: xr.Dataset, controls: Collection[str] = ()) -> pd.DataFrame:
    """Each model's mean score, with its interval and a t-test that it is above zero.

    Standard errors are widened by 1.28, since each half chose for the other. Over pieces of sound
    they are widened by the root of 2 as well, since folds share their training sounds.

    Parameters
    ----------
    chosen : Dataset
        From ``cross_choose``.
    controls : list of str
        The models that are only there to be beaten.

    Returns
    -------
    DataFrame
        A row for each model, the best first: ``is_control``, what was ``chosen``, the ``mean``, its
        95% interval from ``low`` to ``high``, the one-sided ``p``, and Holm's ``p_corrected``.
    """
    rows = {}
    for name in chosen.model.values.tolist():
        own = chosen.sel(model=name)
        picks = _picks(own.chosen_layer.values, own.chosen_ms.values)
        tested = _test(own.score.values, chosen.attrs["unit"])
        rows[name] = [name in controls, picks, *tested]
    columns = ["is_control", "chosen", "mean", "low", "high", "p"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("model")
    return table.assign(p_corrected=_holm(table.p)).sort_values("mean", ascending=False)


def paired_tests(chosen: xr.Dataset, controls: Collection[str] = ()) -> pd.DataFrame:
    """Test the difference between every two models, as ``standings`` tests their scores.

    Parameters
    ----------
    chosen : Dataset
        From ``cross_choose``.
    controls : list of str
        These are not compared with each other.

    Returns
    -------
    DataFrame
        A row for each pair, of which ``model`` is ahead of ``other``: the ``difference``, its 95%
        interval from ``low`` to ``high``, the two-sided ``p``, and Holm's ``p_corrected``.
    """
    scores = chosen.score.to_pandas().dropna()
    order = scores.mean(axis=1).sort_values(ascending=False).index
    rows = [
        [
            ahead,
            behind,
            *_test((scores.loc[ahead] - scores.loc[behind]).values, chosen.attrs["unit"]),
        ]
        for ahead, behind in itertools.combinations(order, 2)
        if ahead not in controls or behind not in controls
    ]
    table = pd.DataFrame(rows, columns=["model", "other", "difference", "low", "high", "p"])
    table["p"] *= 2
    return table.assign(p_corrected=_holm(table.p))


def verdict(chosen: xr.Dataset, pairs: pd.DataFrame, alpha: float = 0.05) -> str:
    """Say who leads, whom it beats, and for whom that holds.

    Parameters
    ----------
    chosen : Dataset
        From ``cross_choose``.
    pairs : DataFrame
        From ``paired_tests``.
    alpha : float

    Returns
    -------
    str
    """
    means, unit = chosen.score.mean("unit").to_series().dropna(), chosen.attrs["unit"]
    if means.empty:
        return "No model has a fit."
    leader = means.idxmax()
    own = pairs[pairs.model == leader]
    sentences = [f"{leader} leads, with a {chosen.measure} of {means.max():.3f}."]
    if beaten := own.other[own.p_corrected < alpha].tolist():
        sentences.append(f"It beats {', '.join(beaten)} (corrected p < {alpha:g}).")
    if level := own.other[own.p_corrected >= alpha].tolist():
        sentences.append(f"It cannot be told from {', '.join(level)}.")
    scope = "these sounds" if unit == "people" else "these recorded people"
    sentences.append(
        f"The tests are over {chosen.sizes['unit']} {unit}, and hold for {scope} only."
    )
    return " ".join(sentences)
