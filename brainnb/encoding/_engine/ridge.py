"""Nested ridge regression from sums alone. One factorisation serves every site and person."""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ..folds import BAD, GAP
from ..timeline import Timeline
from .sums import Sums, sums_over

# Inner folds only rank the penalties. Float32 does for that, unless a penalty is under this share
# of the features' total variance, and so drowns in its rounding.
_SMALLEST_FOR_FLOAT32 = 1e-7


class Fit(NamedTuple):
    fold_r: np.ndarray  # site x fold
    weights: np.ndarray  # site x (lag, component)
    alpha: np.ndarray  # site


class _Covariances:
    """Of some samples, about their own means; so every model has an intercept."""

    def __init__(self, sums: Sums, dtype: type = float) -> None:
        x, y = sums.x / sums.n, sums.y / sums.n
        self.xx = sums.xx / sums.n - np.outer(x, x)
        self.yx = (sums.yx / sums.n - np.outer(y, x)).astype(dtype, copy=False)
        self.yy = sums.yy / sums.n - y**2

    def weights(self, alpha: float, sites: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Site x column. Transposes are in Fortran's order, which LAPACK takes without a copy."""
        penalised = self.xx.copy()
        np.fill_diagonal(penalised, self.xx.diagonal() + alpha)
        try:
            factor, _ = linalg.cho_factor(penalised.T, True, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError:
            raise ValueError(
                f"alphas holds {alpha:g}, which is too small for features that depend on each "
                "other. Use a larger penalty."
            ) from None
        factor = factor.astype(self.yx.dtype, copy=False)
        return linalg.cho_solve((factor, True), self.yx[sites].T, check_finite=False).T

    def weights_by_site(self, alphas: np.ndarray) -> np.ndarray:
        weights = np.empty_like(self.yx)
        for alpha in np.unique(alphas):
            weights[alphas == alpha] = self.weights(alpha, alphas == alpha)
        return weights

    @functools.cached_property
    def _triangle(self) -> np.ndarray:
        """With its diagonal halved, one triangle of ``xx`` gives half of a quadratic form."""
        triangle = self.xx.astype(self.yx.dtype)
        np.fill_diagonal(triangle, self.xx.diagonal() / 2)
        return triangle.T

    def r(self, weights: np.ndarray, sites: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Each site's correlation with its prediction; 0 where either is constant."""
        multiply = linalg.get_blas_funcs("trmm", [weights])
        variance = np.einsum("sc,sc->s", multiply(2, self._triangle, weights.T).T, weights)
        product = variance * self.yy[sites]
        r = np.einsum("sc,sc->s", self.yx[sites], weights) / np.sqrt(
            np.where(product > 0, product, np.inf)
        )
        return r.clip(-1, 1)


class _Splits:
    """The sums of a training set, followed by those of each fold that it leaves out."""

    def __init__(
        self,
        features: np.ndarray,
        people: Sequence[np.ndarray],
        timeline: Timeline,
        folds: np.ndarray,
    ) -> None:
        self.features, self.people, self.timeline, self.folds = features, people, timeline, folds

    def _sums(self, fold: int) -> Sums:
        return sums_over(self.folds == fold, self.features, self.people, self.timeline.lags)

    @functools.cached_property
    def _by_fold(self) -> list[Sums]:
        return [self._sums(fold) for fold in range(self.folds.max() + 1)]

    @functools.cached_property
    def _total(self) -> Sums:
        return functools.reduce(operator.add, self._by_fold)

    def holding_out(self, *folds: int) -> list[Sums]:
        held_out = [self._by_fold[fold] for fold in folds]
        return [functools.reduce(operator.sub, held_out, self._total), *held_out]

    def everything(self) -> Sums:
        return self._total + self._sums(GAP) if (self.folds == GAP).any() else self._total


class _SplitsWithoutMean(_Splits):
    """Each training set has its own mean sound, so nothing is shared between them."""

    def holding_out(self, *folds: int) -> list[Sums]:
        is_training = (self.folds != BAD) & ~np.isin(self.folds, folds)
        features, *people = (
            _without_mean_sound(values, self.timeline.ages, is_training)
            for values in (self.features, *self.people)
        )
        parts = [is_training, *(self.folds == fold for fold in folds)]
        return [sums_over(part, features, people, self.timeline.lags) for part in parts]

    def everything(self) -> Sums:
        return self.holding_out()[0]


def _without_mean_sound(
    values: np.ndarray, ages: np.ndarray, is_training: np.ndarray
) -> np.ndarray:
    rows = np.flatnonzero(is_training)
    by_age = sparse.csr_array((np.ones(len(rows)), (ages[rows], rows)), (ages.max() + 2, len(ages)))
    totals, counts = by_age @ values, by_age.sum(axis=1)[:, None]
    means = np.where(counts > 0, totals / np.maximum(counts, 1), totals.sum(axis=0) / len(rows))
    means[-1] = 0  # the age between sounds is -1
    return values - means[ages]


def _inner_scores(splits: _Splits, n_folds: int, alphas: np.ndarray, n_sites: int) -> np.ndarray:
    """Outer fold x alpha x site. Training without two folds serves each as the other's inner."""
    scores = np.zeros((n_folds, len(alphas), n_sites))
    if len(alphas) == 1:
        return scores
    for first, second in itertools.combinations(range(n_folds), 2):
        sums = splits.holding_out(first, second)
        is_mild = alphas.min() >= _SMALLEST_FOR_FLOAT32 * sums[0].xx.trace() / sums[0].n
        training, in_first, in_second = (
            _Covariances(part, np.float32 if is_mild else float) for part in sums
        )
        for number, alpha in enumerate(alphas):
            weights = training.weights(alpha)
            weights *= 1 + alpha  # r ignores their size, and tiny ones would underflow
            scores[first, number] += in_second.r(weights)
            scores[second, number] += in_first.r(weights)
    return scores / (n_folds - 1)


def nested_fit(
    features: np.ndarray,
    people: Sequence[np.ndarray],
    timeline: Timeline,
    folds: np.ndarray,
    alphas: np.ndarray,
    alpha_per_site: bool = False,
    remove_mean: bool = False,
) -> list[Fit]:
    """``definition.plain_fit`` for each of several people who have the same folds."""
    splits = (_SplitsWithoutMean if remove_mean else _Splits)(features, people, timeline, folds)
    n_folds, n_sites = folds.max() + 1, [person.shape[1] for person in people]
    firsts = np.cumsum([0, *n_sites[:-1]])

    def best(scores: np.ndarray) -> np.ndarray:
        if alpha_per_site:
            return alphas[scores.argmax(axis=0)]
        return alphas[np.add.reduceat(scores, firsts, axis=1).argmax(axis=0)].repeat(n_sites)

    inner = _inner_scores(splits, n_folds, alphas, sum(n_sites))
    fold_r = np.empty((sum(n_sites), n_folds))
    for fold in range(n_folds):
        training, held_out = map(_Covariances, splits.holding_out(fold))
        fold_r[:, fold] = held_out.r(training.weights_by_site(best(inner[fold])))
    chosen = best(inner.mean(axis=0))
    weights = _Covariances(splits.everything()).weights_by_site(chosen)
    by_person = (np.split(values, firsts[1:]) for values in (fold_r, weights, chosen))
    return [Fit(*own) for own in zip(*by_person, strict=True)]
