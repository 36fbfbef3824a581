"""Each person's RDM against the mean ranks of the others, and of everyone."""

import numba
import numpy as np

from .ranking import rank_keys


def pooled_fits(ranks: np.ndarray) -> tuple[float, float]:
    """The mean of Spearman's rho with the others, and with all, from ``unit_ranks`` by person."""
    n_people, n_pairs = ranks.shape
    total, others = np.zeros((2, 1, n_pairs))
    pooled = np.empty((1, n_pairs), np.float32)
    scales = [_add_whole_ranks(own, total[0]) for own in ranks]
    lower = 0.0
    for own, scale in zip(ranks, scales, strict=True):
        _take_out(total[0], own, scale, others[0])
        rank_keys(others, pooled)
        lower += float(own @ pooled[0])
    rank_keys(total, pooled)
    return lower / n_people, float((ranks @ pooled[0]).mean())


def _add_whole_ranks(own: np.ndarray, total: np.ndarray) -> float:
    """Add doubled centred ranks. They are whole numbers, so tied sums of them stay tied."""
    lowest = own.min()
    # The lowest of them is its count minus the number of pairs.
    scale = (np.count_nonzero(own == lowest) - len(own)) / float(lowest)
    _take_out(total, own, -scale, total)
    return scale


@numba.njit(nogil=True, cache=True)
def _take_out(total: np.ndarray, own: np.ndarray, scale: float, rest: np.ndarray) -> None:
    for pair in range(len(total)):
        rest[pair] = total[pair] - np.rint(own[pair] * scale)
