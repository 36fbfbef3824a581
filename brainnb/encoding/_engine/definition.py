"""Nested lagged ridge regression as it is defined: plain, slow and in float64.

The files beside this one give the same numbers, and the tests hold them to that.
"""

import numpy as np

from ..folds import BAD
from ..timeline import Timeline
from .ridge import Fit


def lagged(features: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Sample x (lag, component). A timeline begins and ends with zeros, so only they wrap round."""
    return np.hstack([np.roll(features, lag, axis=0) for lag in lags])


def ridge(x: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Each site's weights: the least mean squared error plus its alpha times their squared norm."""
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    xx, xy, identity = x.T @ x / len(x), x.T @ y / len(x), np.eye(x.shape[1])
    weights = [np.linalg.solve(xx + alpha * identity, xy[:, i]) for i, alpha in enumerate(alphas)]
    return np.transpose(weights)


def without_mean_sound(values: np.ndarray, ages: np.ndarray, is_training: np.ndarray) -> np.ndarray:
    """Subtract the training sounds' mean at each age, or their overall mean past the longest."""
    rest = values.copy()
    for age in range(ages.max() + 1):
        alike = is_training & (ages == age)
        rest[ages == age] -= values[alike if alike.any() else is_training].mean(axis=0)
    return rest


def plain_fit(
    features: np.ndarray,
    responses: np.ndarray,
    timeline: Timeline,
    folds: np.ndarray,
    alphas: np.ndarray,
    alpha_per_site: bool = False,
    remove_mean: bool = False,
) -> Fit:
    """One person and one layer. Features, responses and folds have a row for each sample."""
    every_fold, n_sites = range(folds.max() + 1), responses.shape[1]

    def train(is_training: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, ...]:
        x, y = features, responses.astype(float)
        if remove_mean:
            x, y = (without_mean_sound(values, timeline.ages, is_training) for values in (x, y))
        x = lagged(x, timeline.lags)
        weights = ridge(x[is_training], y[is_training], penalties)
        return weights, x @ weights, y

    def score(fold: int, held_out: list[int], penalties: np.ndarray) -> np.ndarray:
        _, predicted, y = train((folds >= 0) & ~np.isin(folds, held_out), penalties)
        pairs = zip(predicted[folds == fold].T, y[folds == fold].T, strict=True)
        return np.array([np.corrcoef(pair)[0, 1] for pair in pairs])

    def inner_scores(outer: int) -> np.ndarray:
        """Alpha x site, from the other folds alone."""
        scores = [
            [score(inner, [outer, inner], np.full(n_sites, alpha)) for alpha in alphas]
            for inner in every_fold
            if inner != outer
        ]
        return np.mean(scores, axis=0)

    def best(scores: np.ndarray) -> np.ndarray:
        if alpha_per_site:
            return alphas[scores.argmax(axis=0)]
        return np.full(n_sites, alphas[scores.mean(axis=1).argmax()])

    inner = [inner_scores(fold) for fold in every_fold]
    fold_r = [score(fold, [fold], best(inner[fold])) for fold in every_fold]
    chosen = best(np.mean(inner, axis=0))
    return Fit(np.transpose(fold_r), train(folds != BAD, chosen)[0].T, chosen)
