"""Bootstrap intervals."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike


def paired_bootstrap(
    errors: ArrayLike,
    baseline_errors: ArrayLike,
    n_words: ArrayLike,
    n_draws: int = 2000,
    seed: int = 0,
) -> tuple[float, float, float]:
    """A difference in error rate and its 95% interval, drawing the same utterances for both."""
    changes, sizes = np.asarray(errors, float) - np.asarray(baseline_errors), np.asarray(n_words)
    if not sizes.sum():
        return np.nan, np.nan, np.nan
    random = np.random.default_rng(seed)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(n_draws))
    low, high = np.nanquantile(
        [changes[draw].sum() / sizes[draw].sum() for draw in draws], [0.025, 0.975]
    )
    return float(changes.sum() / sizes.sum()), float(low), float(high)


def peak_intervals(rho: xr.DataArray, draws: xr.DataArray) -> pd.DataFrame:
    """Each layer's peak fit and its latency, with 95% intervals from ``rsa.bootstrap``'s draws.

    The fit's interval is at the observed peak, which was chosen for being high.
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
