"""Bootstrap intervals."""

import numpy as np
import pandas as pd
import scipy.stats
import xarray as xr
from numpy.typing import ArrayLike


def paired_bootstrap(
    errors: ArrayLike,
    baseline_errors: ArrayLike,
    n_words: ArrayLike,
    n_draws: int = 2000,
    seed: int = 0,
) -> tuple[float, float, float]:
    """A difference in error rate and its 95% interval, drawing the same utterances for both.

    Parameters
    ----------
    errors, baseline_errors : array, utterance
        How many errors each of two systems made.
    n_words : array, utterance
    n_draws : int
    seed : int

    Returns
    -------
    difference, low, high : float
        Errors for each word, minus the baseline's. One utterance gives no interval, but NaN.
    """
    changes, sizes = np.asarray(errors, float) - np.asarray(baseline_errors), np.asarray(n_words)
    if not sizes.sum():
        return np.nan, np.nan, np.nan
    if len(sizes) < 2:
        return float(_rate(changes, sizes)), np.nan, np.nan
    interval = scipy.stats.bootstrap(
        (changes, sizes),
        _rate,
        n_resamples=n_draws,
        batch=100,
        paired=True,
        method="percentile",
        rng=np.random.default_rng(seed),
    ).confidence_interval
    return float(_rate(changes, sizes)), float(interval.low), float(interval.high)


def _rate(errors: np.ndarray, n_words: np.ndarray, axis: int = -1) -> np.ndarray:
    return errors.sum(axis) / np.maximum(n_words.sum(axis), 1)


def peak_intervals(rho: xr.DataArray, draws: xr.DataArray) -> pd.DataFrame:
    """Each layer's peak fit and its latency, with 95% intervals.

    Parameters
    ----------
    rho : DataArray, layer x latency_ms
    draws : DataArray, layer x draw x latency_ms
        From ``rsa.bootstrap``.

    Returns
    -------
    DataFrame
        A row for each layer that has a fit. The fit's interval is at the observed peak, which was
        chosen for being high.
    """
    rows = {}
    for curve in rho.dropna("layer", how="all").transpose("layer", "latency_ms"):
        own, peak_ms = draws.sel(layer=curve.layer), curve.idxmax("latency_ms").item()
        limits = [0.025, 0.975]
        fits = own.sel(latency_ms=peak_ms).quantile(limits).values
        latencies_ms = own.idxmax("latency_ms").quantile(limits, method="nearest").values
        rows[curve.layer.item()] = [curve.max().item(), *fits, peak_ms, *latencies_ms]
    columns = ["peak_rho", "rho_low", "rho_high", "latency_ms", "latency_low_ms", "latency_high_ms"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("layer")
