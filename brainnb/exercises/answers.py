"""Each exercise's hint, its answer, and the inputs that a function is tried on."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jiwer
import numpy as np
from scipy import special, stats

from .. import frontend, selectivity
from ..frontend.mel import frames


class Exercise(NamedTuple):
    hint: str
    solution: Any  # a value, or a function of the arguments that ``draw`` gives
    draw: Callable[[np.random.Generator], tuple] | None = None


def _classes(random: np.random.Generator) -> np.ndarray:
    return random.permutation(np.repeat(["a", "b", "c"], [5, 8, 12]))


def _all_paths(scores: np.ndarray) -> float:
    n = len(scores)
    paths = [np.repeat([0, 1, 2], [a, b - a, n - b]) for a in range(1, n) for b in range(a + 1, n)]
    return special.logsumexp([scores[np.arange(n), path].sum() for path in paths])


def _edits(said: list[str], heard: list[str]) -> float:
    return jiwer.wer(" ".join(said), " ".join(heard)) * len(said)


def _flip_p(values: np.ndarray) -> float:
    return stats.permutation_test(
        (values,), np.mean, permutation_type="samples", alternative="greater"
    ).pvalue


def _smoother(random: np.random.Generator) -> tuple:
    ahead = int(random.integers(1, 9))

    def layer(frames: np.ndarray) -> np.ndarray:
        """Each frame's sum with the two before it and some after; nodes may be a second axis."""
        sums = np.apply_along_axis(np.convolve, 0, np.asarray(frames, float), np.ones(ahead + 3))
        return sums[ahead : ahead + len(frames)]

    return (layer,)


def _n_parameters(widths: list[int]) -> int:
    return sum((before + 1) * after for before, after in itertools.pairwise(widths))


EXERCISES = {
    "01.1": Exercise("The last frame must end by 1000 ms.", len(frames(np.zeros(16_000)))),
    "01.2": Exercise(
        "np.pad with mode='edge' repeats the first and last frames.",
        frontend.deltas,
        lambda r: (r.normal(size=(7, 3)),),
    ),
    "01.3": Exercise(
        "A step of 2 pi radians a sample would be 16000 Hz.",
        lambda y, centre_hz: np.diff(np.unwrap(np.angle(y))) * 8000 / np.pi - centre_hz,
        lambda r: (np.exp(1j * r.uniform(0.3, 0.5, 40).cumsum()), r.uniform(900, 1100)),
    ),
    "02.1": Exercise(
        "Divide each posterior by its prior.",
        int(np.argmax(np.array([0.6, 0.3, 0.1]) / [0.7, 0.28, 0.02])),
    ),
    "02.2": Exercise(
        "A cell is the best of three: delete, insert, or substitute.",
        _edits,
        lambda r: tuple(list(r.choice(list("abc"), r.integers(3, 9))) for _ in "ab"),
    ),
    "02.3": Exercise(
        "Replace np.maximum with np.logaddexp.", _all_paths, lambda r: (r.normal(size=(7, 3)),)
    ),
    "03.1": Exercise("Each phone meets 38 others.", 0.01 / 38),
    "03.2": Exercise(
        "Divide the sums of squares by classes - 1 and by instances - classes.",
        lambda values, labels: selectivity.f_ratio(values[:, None], labels)[0],
        lambda r: (r.normal(size=25), _classes(r)),
    ),
    "03.3": Exercise(
        "Take each class's worst neighbour, then the mean.",
        selectivity.davies_bouldin,
        lambda r: (r.normal(size=(25, 4)), _classes(r)),
    ),
    "04.1": Exercise("Count each pair once, and no word with itself.", special.comb(400, 2)),
    "04.2": Exercise(
        "Tied values share the mean of their ranks.",
        lambda a, b: stats.spearmanr(a, b).statistic,
        lambda r: tuple(r.integers(6, size=(2, 30))),
    ),
    "04.3": Exercise(
        "The observed signs are one of the flips, so p is never 0.",
        _flip_p,
        lambda r: (r.integers(-16, 33, size=8) / 16,),  # exact, whatever the order of the sum
    ),
    "05.1": Exercise(
        "A layer has (inputs + 1) x nodes parameters.",
        _n_parameters([720, *[1000] * 5, 26, 6027]),
    ),
    "05.2": Exercise(
        "Try every width, and keep the one whose count is nearest.",
        lambda budget: min(
            range(1, 2000), key=lambda w: abs(_n_parameters([720, *[w] * 6, 6027]) - budget)
        ),
        lambda r: (int(r.integers(10**6, 10**7)),),
    ),
    "05.3": Exercise(
        "The person who is scored must have no say in the choice.",
        lambda fits: np.mean(
            [fits[n, (fits.sum(axis=0) - fits[n]).argmax()] for n in range(len(fits))]
        ),
        lambda r: (r.normal(size=(8, 5)),),
    ),
    "06.1": Exercise("Take the 30th root.", 0.015 ** (1 / 30)),
    "06.2": Exercise(
        "Sort the errors, and multiply them up one by one. Count from 1.",
        lambda errors, target: 1 + (np.log(np.sort(errors)).cumsum() > np.log(target)).sum(),
        lambda r: (r.uniform(0.3, 0.8, 8).round(2), round(r.uniform(0.05, 0.2), 3)),
    ),
    "06.3": Exercise(
        "Each band's posterior holds the prior once already.",
        lambda posteriors, priors: special.softmax(
            np.log(posteriors / priors).sum(axis=0) + np.log(priors)
        ),
        lambda r: (r.dirichlet(np.ones(5), 4), r.dirichlet(np.ones(5))),
    ),
    "07.1": Exercise("Both the delay and the silence come before the sound.", 250 - 30 - 120),
    "07.2": Exercise(
        "Average over people first. Return a time, and leave out those before zero.",
        lambda curves, times_ms: max(
            zip(curves.sum(axis=0)[times_ms >= 0], times_ms[times_ms >= 0], strict=True)
        )[1],
        lambda r: (r.random((3, 6)).round(4), np.arange(-100, 200, 50)),
    ),
    "07.3": Exercise(
        "The matrix to invert is sensor x sensor.",
        lambda gain, lambda2: np.linalg.solve(
            gain.T @ gain + lambda2 * np.eye(gain.shape[1]), gain.T
        ),
        lambda r: (r.normal(size=(4, 9)), r.uniform(0.1, 2)),
    ),
    "08.1": Exercise(
        "Lower is better. Of n layers, the last has the place n - 1.",
        lambda indices: np.linspace(0, 1, len(indices))[np.argsort(indices)[0]],
        lambda r: (r.uniform(1, 5, r.integers(3, 9)).round(3),),
    ),
    "08.2": Exercise(
        "Each layer adds (kernel - 1) x the product of the strides before it.",
        lambda kernels, strides: 1 + (kernels - 1) @ np.cumprod([1, *strides[:-1]]),
        lambda r: (r.integers(2, 10, 4), r.integers(1, 5, 4)),
    ),
    "08.3": Exercise(
        "Put a click into silence, and see how early the output moves.",
        lambda layer: 50 - np.flatnonzero(layer(np.eye(100)[50]))[0],
        _smoother,
    ),
    "09.1": Exercise(
        "Keep the lags whose r is at least 0.9 of the highest, then take the last minus the first.",
        lambda r, lags_ms: np.ptp(lags_ms[r >= 0.9 * r.max()]),
        lambda r: (r.uniform(0.5, 1, 9).round(3), np.arange(0, 180, 20)),
    ),
    "09.2": Exercise(
        "At a positive lag the prediction uses an earlier sample. np.roll would wrap round.",
        lambda sound, weights, lags: np.convolve(sound, weights)[-lags[0] :][: len(sound)],
        lambda r: (r.normal(size=20), r.normal(size=6), np.arange(6) - r.integers(1, 4)),
    ),
    "09.3": Exercise(
        "A mean of n trials has 1/n of their noise. And r is the root of a share of variance.",
        lambda trials: np.sqrt(1 - 1 / stats.f_oneway(*trials.T).statistic),
        lambda r: (r.normal(size=40) + r.normal(size=(r.integers(3, 7), 40)),),
    ),
    "10.1": Exercise("First find the chance that none is.", stats.binom.sf(0, 8, 0.05)),
    "10.2": Exercise(
        "Return latencies, and not their places in the array.",
        lambda rho, latencies_ms: latencies_ms[np.flatnonzero(2 * rho > rho.max())[[0, -1]]],
        lambda r: (r.random(9).round(3), np.arange(-20, 70, 10)),
    ),
    "10.3": Exercise(
        "A sound that is repeated within one fold does no harm.",
        lambda sounds, folds: (
            ((sounds == sounds[:, None]) & (folds != folds[:, None])).any(1).mean()
        ),
        lambda r: (r.integers(7, size=10), r.integers(2, size=10)),
    ),
}
