"""The searchlight and its distances as they are defined: plain, slow and in float64.

The kernels beside this file give the same numbers, and the tests hold them to that.
"""

from collections.abc import Callable, Iterable

import numpy as np
import xarray as xr
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata


def unit_patterns(patterns: np.ndarray) -> np.ndarray:
    """Each row with a mean of 0 and a length of 1; NaN for a constant row."""
    centred = patterns - patterns[:, :1].astype(float)  # makes a constant row exactly zero
    centred -= centred.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred *= 1 / np.sqrt(np.vecdot(centred, centred))[:, None]
    return centred


def correlation_distances(patterns: np.ndarray) -> np.ndarray:
    """1 - Pearson's r between the rows, as a square matrix; NaN for a constant row."""
    units = unit_patterns(patterns)
    return (1 - units @ units.T).clip(0, 2)


def euclidean_distances(patterns: np.ndarray) -> np.ndarray:
    """The straight-line distances between the rows, as a square matrix."""
    return squareform(pdist(patterns.astype(float)))


def crossnobis_distances(patterns: np.ndarray) -> np.ndarray:
    """Squared differences that are cross-validated over repetitions, for each value.

    ``patterns`` is repetition x word x value, already whitened. A word may lack repetitions
    (all NaN). Noise is independent between repetitions, so it adds nothing on average.
    """
    is_present = ~np.isnan(patterns).all(axis=2)
    filled = np.where(is_present[..., None], patterns, 0).astype(float)
    filled -= filled.sum(axis=(0, 1)) / max(is_present.sum(), 1) * is_present[..., None]
    totals, counts = filled.sum(axis=0), is_present.sum(axis=0)
    products = totals @ totals.T - sum(repetition @ repetition.T for repetition in filled)
    with np.errstate(invalid="ignore", divide="ignore"):
        products /= np.outer(counts, counts) - is_present.T.astype(float) @ is_present
    own = np.diag(products)
    return (own[:, None] + own - 2 * products) / patterns.shape[2]


def whiten_sites(trials: np.ndarray) -> np.ndarray:
    """Divide repetition x word x site x time by each site's spread between repetitions."""
    is_present = np.isfinite(trials)
    counts = is_present.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.nansum(trials, axis=0, dtype=float) / counts
        freedom = np.maximum(counts - 1, 0).sum(axis=(0, 2))
        noise = np.sqrt(np.nansum((trials - means) ** 2, axis=(0, 1, 3)) / freedom)
        return trials / np.where(noise > 0, noise, np.inf)[:, None]


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's rho. Values are rounded first, so that rounding error breaks no true tie."""
    ranks = [
        rankdata((rdm / 10 ** np.ceil(np.log10(np.abs(rdm).max() / 2.001))).round(12))
        for rdm in (first, second)
    ]
    return np.corrcoef(ranks)[0, 1]


def plain_searchlight(
    responses: xr.DataArray,
    models: xr.DataArray,
    patches: np.ndarray,
    latencies_ms: Iterable[float],
    window_ms: float = 25,
    distances: Callable[[np.ndarray], np.ndarray] = correlation_distances,
) -> np.ndarray:
    """The fit as layer x patch x latency, for complete data whose stimuli are in one order.

    ``responses`` is stimulus x site x time_ms, ``models`` is layer x frame_ms x pair, and
    ``patches`` is a boolean array, patch x site.
    """
    latencies_ms, pairs = list(latencies_ms), np.triu_indices(len(responses), 1)
    rho = np.zeros((len(models), models.sizes["frame_ms"], len(patches), len(latencies_ms)))
    for layer, frame, patch, latency in np.ndindex(rho.shape):
        start_ms = models.frame_ms.values[frame] + latencies_ms[latency]
        since_ms = (responses.time_ms.values - start_ms).round(4)
        window = responses.values[..., (since_ms >= 0) & (since_ms < window_ms)]
        brain = distances(window[:, patches[patch]].reshape(len(window), -1))[pairs]
        rho[layer, frame, patch, latency] = spearman(brain, models.values[layer, frame])
    return rho.mean(axis=1)
