"""Bootstrap intervals."""

import pandas as pd
import scipy.stats
import xarray as xr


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


def mean_intervals(scores: pd.DataFrame) -> pd.DataFrame:
    """The mean over people of each column, with its 95% interval from the t distribution.

    Parameters
    ----------
    scores : DataFrame, person x layer

    Returns
    -------
    DataFrame
        A row for each layer: ``mean``, ``low`` and ``high``.
    """
    low, high = scipy.stats.ttest_1samp(scores, 0).confidence_interval()
    return pd.DataFrame({"mean": scores.mean(), "low": low, "high": high})
