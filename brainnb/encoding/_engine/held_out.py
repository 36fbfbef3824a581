"""Held-out predictions, by one band of features or by two with a penalty each, and their scores."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from ..timeline import Timeline
from .ridge import (
    _SMALLEST_FOR_FLOAT32,
    _Covariances,
    _Splits,
    _SplitsWithoutMean,
    _without_mean_sound,
)
from .sums import Sums, _in_parts

WINDOW_ALPHA = 0.1  # a narrow window has few weights, so its penalty hardly matters
_FEWEST_SOUNDS_TO_PAIR = 10


class Controls(NamedTuple):
    """The first components of the features, and the penalties that they chose when alone."""

    width: int
    alphas: np.ndarray  # fold x site


class HeldOut:
    """One model for people who have the same folds. Everyone's sites lie side by side."""

    def __init__(
        self,
        features: np.ndarray,
        people: Sequence[np.ndarray],
        timeline: Timeline,
        folds: np.ndarray,
        alphas: np.ndarray,
        remove_mean: bool,
        controls: Controls | None = None,
        windows: Sequence[slice] = (),
    ) -> None:
        self._features, self._people, self._timeline = features, people, timeline
        self._folds, self._remove_mean, self._n_folds = folds, remove_mean, folds.max() + 1
        self._n_sites = [person.shape[1] for person in people]
        width, n_sites = features.shape[1], sum(self._n_sites)
        self._controls = controls or Controls(0, np.zeros((self._n_folds, n_sites)))
        self._is_control = np.tile(np.arange(width) < self._controls.width, len(timeline.lags))
        splits = (_SplitsWithoutMean if remove_mean else _Splits)(features, people, timeline, folds)

        self.alphas = self._choose(splits, alphas)  # fold x site
        self.window_r = np.zeros((n_sites, len(windows)))
        self._weights = []
        for fold in range(self._n_folds):
            training, held_out = splits.holding_out(fold)
            self._weights.append(self._solve(_Covariances(training), fold))
            for number, window in enumerate(windows):
                columns = slice(window.start * width, window.stop * width)
                weights = _of_columns(training, columns).weights(WINDOW_ALPHA)
                self.window_r[:, number] += _of_columns(held_out, columns).r(weights)
        self.window_r /= self._n_folds

    def _choose(self, splits: _Splits, alphas: np.ndarray) -> np.ndarray:
        """For each fold, each person's best penalty over the other folds."""
        fixed = self._controls.alphas
        scores = np.zeros((len(alphas), *fixed.shape))
        for pair in itertools.combinations(range(self._n_folds), 2) if len(alphas) > 1 else ():
            sums = splits.holding_out(*pair)
            is_mild = alphas.min() >= _SMALLEST_FOR_FLOAT32 * sums[0].xx.trace() / sums[0].n
            training, *inner = (_Covariances(one, np.float32 if is_mild else float) for one in sums)
            for control_alpha, number in itertools.product(
                np.unique(fixed[list(pair)]), range(len(alphas))
            ):
                penalties = np.where(self._is_control, control_alpha, alphas[number])
                is_own = fixed[list(pair)] == control_alpha  # outer fold x site
                sites = np.flatnonzero(is_own.any(axis=0))
                weights = training.weights(penalties, sites) * (1 + float(penalties.min()))
                for outer, other, own in zip(pair, inner[::-1], is_own, strict=True):
                    scores[number, outer, sites] += other.r(weights, sites) * own[sites]
        by_person = np.add.reduceat(scores, np.cumsum([0, *self._n_sites[:-1]]), axis=2)
        return alphas[by_person.argmax(axis=0)].repeat(self._n_sites, axis=1)

    def _solve(self, training: _Covariances, fold: int) -> np.ndarray:
        chosen = np.column_stack([self._controls.alphas[fold], self.alphas[fold]])
        weights = np.empty(training.yx.shape, np.float32)
        for both in np.unique(chosen, axis=0):
            sites = (chosen == both).all(axis=1)
            penalties = np.where(self._is_control, both[0], both[1])
            weights[sites] = training.weights(penalties, sites)
        return weights

    def z_scores(self, person: int) -> tuple[np.ndarray, np.ndarray]:
        """A person's predictions and responses, each sample x site, z-scored within each fold."""
        first = sum(self._n_sites[:person])
        sites, lags = slice(first, first + self._n_sites[person]), self._timeline.lags
        predicted, observed = np.zeros((2, *self._people[person].shape), np.float32)
        for fold, weights in enumerate(self._weights):
            x, y, rows = self._features, self._people[person], np.flatnonzero(self._folds == fold)
            if self._remove_mean:
                is_training = (self._folds >= 0) & (self._folds != fold)
                x, y = (_without_mean_sound(v, self._timeline.ages, is_training) for v in (x, y))
            x = x.astype(np.float32)
            for part in _in_parts(rows, weights.shape[1]):
                lagged = x.take(part[:, None] - lags, axis=0).reshape(len(part), -1)
                predicted[part] = lagged @ weights[sites].T
            predicted[rows], observed[rows] = _z_scored(predicted[rows]), _z_scored(y[rows])
        return predicted, observed


def _of_columns(sums: Sums, columns: slice) -> _Covariances:
    xx, yx = sums.xx[columns, columns], sums.yx[:, columns]
    return _Covariances(Sums(sums.n, sums.x[columns], sums.y, xx, yx, sums.yy))


def _z_scored(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0, dtype=float)
    spreads = centred.std(axis=0)
    return centred / np.where(spreads > 0, spreads, np.inf)


def piece_scores(
    predicted: np.ndarray, observed: np.ndarray, folds: np.ndarray, pieces: np.ndarray, n: int
) -> np.ndarray:
    """Site x piece: jackknife pseudo-values of r, to first order; NaN for a piece not scored.

    Their mean is r, and their spread gives its standard error, whatever the pieces' lengths.
    """
    rows = np.flatnonzero(folds >= 0)
    sizes = np.bincount(folds[rows])
    shares = (1 / (sizes[folds[rows]] * len(sizes)))[:, None]
    scored, firsts = np.unique(pieces[rows], return_index=True)
    x, y = predicted[rows], observed[rows]
    products = np.add.reduceat(shares * (x * y), firsts)
    powers = np.add.reduceat(shares * (x**2 + y**2), firsts)
    r = products.sum(axis=0)
    influence = products - r * powers / np.maximum(powers.sum(axis=0), 1)
    scores = np.full((len(r), n), np.nan)
    scores[:, scored] = (r + len(scored) * influence).T
    return scores


def shifted_scores(
    predicted: np.ndarray,
    observed: np.ndarray,
    folds: np.ndarray,
    ages: np.ndarray,
    places: np.ndarray,
) -> np.ndarray:
    """Site x shift: r when each fold's responses are turned in a circle against its predictions.

    ``places`` (fold x shift, from 0 to 1) picks the turns. A fold of many sounds turns to the start
    of any, so that sounds of one length meet the wrong responses at the right times.
    """
    scores = np.zeros((predicted.shape[1], places.shape[1]))
    for fold, own in enumerate(places if places.size else ()):
        rows = np.flatnonzero(folds == fold)
        # No turn at all is one of them: with so few, a test without it rejects too often.
        turns = np.append(0, np.flatnonzero(np.diff(ages[rows]) < 0) + 1)
        if len(turns) < _FEWEST_SOUNDS_TO_PAIR:
            margin = len(rows) // _FEWEST_SOUNDS_TO_PAIR
            turns = np.arange(margin, len(rows) - margin + 1)
        spectrum = fft.rfft(predicted[rows], axis=0).conj() * fft.rfft(observed[rows], axis=0)
        circular = fft.irfft(spectrum, len(rows), axis=0) / len(rows)
        scores += circular[turns[(own * len(turns)).astype(int)]].T
    return scores / len(places)
