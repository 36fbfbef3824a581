"""Distances between the patterns of words, straight from their definitions."""

import numpy as np


def correlation_distances(patterns: np.ndarray) -> np.ndarray:
    """1 - Pearson's r between the rows, as a square matrix; NaN for a constant row."""
    centred = patterns - patterns[:, :1].astype(float)  # makes a constant row exactly zero
    centred -= centred.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    return (1 - centred @ centred.T).clip(0, 2)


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
