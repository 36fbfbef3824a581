"""Cutting the patches into blocks that fit in memory, each with a short tour through it."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse

_GROWTH = 32


class Tour(NamedTuple):
    """How to get each patch's sum from the one before."""

    arrivals: np.ndarray  # the sites, in the order in which they are first needed
    restarts: np.ndarray  # whether a patch is summed afresh
    changes: np.ndarray  # for each patch in turn, the places in ``arrivals`` that come or go
    signs: np.ndarray  # 1 for a site that comes, and -1 for one that goes
    bounds: np.ndarray  # where each patch starts in ``changes``, and where the last ends


@dataclass(frozen=True)
class Block:
    patches: np.ndarray  # rows of the patch matrix, in the order of the tour
    sites: np.ndarray  # every site that they hold, ascending
    members: np.ndarray  # patch x site, as 0 and 1
    tour: Tour


def plan_blocks(patches: sparse.csr_array, max_patches: int) -> list[Block]:
    """Compact groups of at most ``max_patches`` overlapping patches."""
    weights = sparse.csr_array(patches, dtype=np.float32)
    by_site = weights.T.tocsr()
    sizes = np.maximum(weights.sum(axis=1), 1)
    is_free = np.ones(len(sizes), bool)
    blocks = []
    while is_free.any():
        chosen: list[int] = []
        is_covered, overlaps = np.zeros(weights.shape[1], bool), np.zeros(len(sizes))
        while len(chosen) < max_patches and is_free.any():
            near = np.flatnonzero(is_free & (overlaps > 0))
            if not len(near) and 4 * len(chosen) > max_patches:
                break  # the other hemisphere is better off in a block of its own
            best = near[np.argsort(-overlaps[near] / sizes[near], kind="stable")]
            picks = best if len(near) else np.flatnonzero(is_free)[:1]
            picks = picks[: min(_GROWTH, max_patches - len(chosen))]
            chosen += picks.tolist()
            is_free[picks] = False
            new = np.unique(weights[picks].indices)
            overlaps += by_site[new[~is_covered[new]]].sum(axis=0)
            is_covered[new] = True
        sites = np.flatnonzero(is_covered)
        blocks.append(_tour(np.array(chosen), sites, weights[chosen][:, sites].toarray()))
    return blocks


def _tour(patches: np.ndarray, sites: np.ndarray, members: np.ndarray) -> Block:
    """Visit the patches so that each differs from the one before by few sites."""
    sizes = members.sum(axis=1)
    order = _short_path(sizes[:, None] + sizes - 2 * members @ members.T)
    members = members[order].astype(float)
    steps = np.diff(members, axis=0, prepend=0)
    restarts = np.abs(steps).sum(axis=1) >= members.sum(axis=1)
    steps[restarts] = members[restarts]
    visits, changes = np.nonzero(steps)
    arrivals = np.argsort(np.unique(changes, return_index=True)[1])
    places = np.argsort(arrivals)[changes].astype(np.uint32)
    bounds = np.searchsorted(visits, np.arange(len(order) + 1))
    tour = Tour(arrivals, restarts, places, steps[visits, changes], bounds)
    return Block(patches[order], sites, members, tour)


def _short_path(costs: np.ndarray) -> np.ndarray:
    """Go to the nearest unvisited point each time; then reverse stretches while that shortens."""
    order, n = np.arange(len(costs)), len(costs)
    for i in range(1, n):
        nearest = i + costs[order[i - 1]][order[i:]].argmin()
        order[i], order[nearest] = order[nearest], order[i]
    while _reverse_stretches(costs, order):
        pass
    return order


@numba.njit(cache=True)
def _reverse_stretches(costs: np.ndarray, order: np.ndarray) -> bool:
    is_shorter, n = False, len(order)
    for i in range(1, n - 1):
        for j in range(i + 1, n):
            gain = costs[order[i - 1], order[i]] - costs[order[i - 1], order[j]]
            if j + 1 < n:
                gain += costs[order[j], order[j + 1]] - costs[order[i], order[j + 1]]
            if gain > 0:
                is_shorter = True
                for step in range((j - i + 1) // 2):  # a slice would take seconds to compile
                    order[i + step], order[j - step] = order[j - step], order[i + step]
    return is_shorter
