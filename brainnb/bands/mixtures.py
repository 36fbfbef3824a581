"""Linear discriminant analysis, and Gaussian mixtures that share one covariance."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.cluster import kmeans_plusplus

_CHUNK = 8192


def scatter_matrices(values: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The covariance within classes and between them, without a float64 copy of ``values``."""
    centre = values.mean(axis=0, dtype=float)
    counts = np.bincount(classes)
    total, sums = np.zeros((len(centre),) * 2), np.zeros((len(counts), len(centre)))
    for first in range(0, len(values), _CHUNK):
        part = values[first : first + _CHUNK] - centre
        total += part.T @ part
        sums += np.eye(len(counts))[classes[first : first + _CHUNK]].T @ part
    between = sums.T @ (sums / np.maximum(counts, 1)[:, None])
    return (total - between) / len(values), between / len(values)


def discriminant_axes(within: np.ndarray, between: np.ndarray, n_dims: int) -> np.ndarray:
    """The LDA projection, value x dimension, best first and with unit variance within classes."""
    ridge = np.diag(1e-6 * np.diag(within) + 1e-12)  # neighbouring spectral bins are nearly equal
    return linalg.eigh(between, within + ridge)[1][:, ::-1][:, :n_dims]


@dataclass(frozen=True)
class TiedMixtures:
    """A Gaussian mixture for each class, all with one covariance (Höge's equation 8)."""

    means: list[np.ndarray]  # for each class, mode x dimension
    weights: list[np.ndarray]
    covariance: np.ndarray

    def log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        """log p(value | class), instance x class."""
        whiten = linalg.inv(linalg.cholesky(self.covariance))
        white = values @ whiten
        shared = (
            -0.5 * np.square(white).sum(axis=1) + np.log(np.diag(whiten) / np.sqrt(2 * np.pi)).sum()
        )
        by_class = np.empty((len(self.means), len(values)))
        for own, means, weights in zip(by_class, self.means, self.weights, strict=True):
            modes = _mode_scores(white, means @ whiten, weights)
            peak = modes.max(axis=0)
            own[:] = peak + np.log(np.exp(modes - peak).sum(axis=0))
        return (by_class + shared).T


def _mode_scores(white: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return means @ white.T + (np.log(weights) - 0.5 * np.square(means).sum(axis=1))[:, None]


def share_modes(counts: np.ndarray, n_modes: int) -> np.ndarray:
    """One mode for each class, and the rest by the square root of its count."""
    modes = np.ones(len(counts), int)
    for _ in range(n_modes - len(counts)):
        modes[np.argmax(np.sqrt(counts) / modes)] += 1
    return np.minimum(modes, np.maximum(counts // 5, 1))


def fit_mixtures(
    values: np.ndarray, classes: np.ndarray, n_modes: int, n_iterations: int = 15, seed: int = 0
) -> TiedMixtures:
    """Expectation-maximisation. ``n_modes`` counts over all classes, which are 0, 1, 2, ..."""
    counts = np.bincount(classes)
    groups = [values[classes == number].astype(float) for number in range(len(counts))]
    modes = share_modes(counts, n_modes)
    means = [
        kmeans_plusplus(group[:: max(1, len(group) // 1000)], n, random_state=seed)[0]
        for group, n in zip(groups, modes, strict=True)
    ]
    weights = [np.full(n, 1 / n) for n in modes]
    total = sum(group.T @ group for group in groups)
    ridge = 1e-6 * np.eye(values.shape[1])
    covariance = scatter_matrices(values, classes)[0] + ridge
    for _ in range(n_iterations if modes.max() > 1 else 1):
        precision, explained = linalg.inv(covariance), np.zeros_like(covariance)
        for number, group in enumerate(groups):
            slopes = means[number] @ precision
            offsets = np.log(weights[number]) - 0.5 * (slopes * means[number]).sum(axis=1)
            scores = slopes @ group.T + offsets[:, None]
            shares = np.exp(scores - scores.max(axis=0))
            shares /= shares.sum(axis=0)
            sizes = shares.sum(axis=1) + 1e-12
            means[number], weights[number] = shares @ group / sizes[:, None], sizes / len(group)
            explained += means[number].T * sizes @ means[number]
        covariance = (total - explained) / len(values) + ridge
    return TiedMixtures(means, weights, covariance)
