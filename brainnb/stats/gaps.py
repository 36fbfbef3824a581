"""Leaving out what is missing."""

import numpy as np


def largest_complete_part(is_there: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which sites and samples to keep of sample x site, so that none of them lacks a value.

    The sites with most gaps are left out, as many as keeps the most values.
    """
    order = np.argsort(-is_there.sum(axis=0), kind="stable")
    is_whole_so_far = np.logical_and.accumulate(is_there[:, order], axis=1)
    n_values = is_whole_so_far.sum(axis=0) * np.arange(1, len(order) + 1)
    last = np.flatnonzero(n_values == n_values.max())[-1]
    return np.isin(np.arange(len(order)), order[: last + 1]), is_whole_so_far[:, last].copy()
