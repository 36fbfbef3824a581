"""Folds of whole sounds, or of long blocks with gaps between them."""

import numpy as np

from .timeline import Timeline

BAD = -2  # a sample that is never used
GAP = -1  # one between two blocks: in no fold, but used for the final weights
_FEWEST_SAMPLES = 10
_MOST_UNEQUAL = 10  # the largest fold of whole sounds, over the smallest


def assign_folds(
    timeline: Timeline, is_good: np.ndarray, n_folds: int, subject: str, needs_whole: bool = False
) -> np.ndarray:
    """Each sample's fold, or ``GAP``, or ``BAD``."""
    folds = _whole_sounds(timeline, is_good, n_folds)
    sizes = _sizes(folds, n_folds)
    if sizes.max() > _MOST_UNEQUAL * sizes.min():
        if needs_whole:
            raise ValueError(
                f"remove_mean needs folds of whole sounds, but those that {subject} heard are too "
                f"few, or too unequal in length, for {n_folds} folds."
            )
        folds = _blocks(timeline, is_good, n_folds)
    smallest, needed = _sizes(folds, n_folds).min(), max(_FEWEST_SAMPLES, len(timeline.lags))
    if smallest < needed:
        raise ValueError(
            f"The recording of {subject} is too short for {n_folds} folds. It has "
            f"{is_good.sum() * timeline.step_ms:g} ms of good samples, which leaves a fold "
            f"{smallest * timeline.step_ms:g} ms, and each needs {needed * timeline.step_ms:g} ms. "
            "Use fewer folds or lags."
        )
    return folds


def _sizes(folds: np.ndarray, n_folds: int) -> np.ndarray:
    return np.bincount(folds[folds >= 0], minlength=n_folds)


def _whole_sounds(timeline: Timeline, is_good: np.ndarray, n_folds: int) -> np.ndarray:
    """From the longest sound down, each joins the fold that is smallest so far."""
    folds, sizes = np.full(len(timeline), BAD), np.zeros(n_folds, int)
    for rows in sorted(timeline.rows, key=lambda rows: -is_good[rows].sum()):
        fold = sizes.argmin()
        folds[rows] = fold
        sizes[fold] += is_good[rows].sum()
    return np.where(is_good, folds, BAD)


def _blocks(timeline: Timeline, is_good: np.ndarray, n_folds: int) -> np.ndarray:
    """Equal blocks, each less the samples that share a frame with the block before."""
    folds, free_from = np.full(len(timeline), BAD), 0
    for fold, rows in enumerate(np.array_split(np.flatnonzero(is_good), n_folds)):
        folds[rows] = np.where(rows >= free_from, fold, GAP)
        free_from = rows.max(initial=0) + timeline.span
    return folds
