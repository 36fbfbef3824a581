"""The highest TFCE value of a map, which is all that a sign flip needs.

Points join from the highest down. A cluster keeps only its best member's sum so far, so no value
has to be handed back to the points, as it must for a whole map.
"""

import numba
import numpy as np
from scipy import sparse

from ._radix import radix_sort


def tfce_peak(t: np.ndarray, adjacency: sparse.csr_array) -> float:
    """From float32 t, site x latency. Neighbours are adjacent sites, and adjacent latencies."""
    keys, spare = np.empty((2, t.size), np.int64)
    n_positive = _positive_keys(t.ravel().view(np.int32), keys)
    ordered = radix_sort(keys[:n_positive], spare[:n_positive], 32, 63)
    return _peak(ordered, t.ravel(), adjacency.indptr, adjacency.indices, t.shape[1])


@numba.njit(nogil=True, cache=True)
def _positive_keys(bits: np.ndarray, keys: np.ndarray) -> int:
    """The bits of positive floats sort as their values do. The low half of a key is its point."""
    n_positive = 0
    for point in range(len(bits)):
        keys[np.uint32(n_positive)] = np.int64(bits[point]) << 32 | point
        n_positive += bits[point] > 0
    return n_positive


@numba.njit(nogil=True, cache=True)
def _peak(
    points: np.ndarray, t: np.ndarray, bounds: np.ndarray, sites: np.ndarray, n_latencies: int
) -> float:
    # For a point: 0 until it has joined, and then its cluster's number. Clusters are far fewer.
    labels = np.zeros((len(bounds) - 1) * n_latencies, np.int32)
    parents, sizes = np.zeros(len(points) + 1, np.int32), np.zeros(len(points) + 1, np.int32)
    cubes, best = np.empty(len(points) + 1), np.empty(len(points) + 1)
    found, n_clusters = np.empty(len(bounds) + 2, np.int32), 0
    for number in range(len(points) - 1, -1, -1):
        point = np.int32(points[number])
        cube = np.float64(t[np.uint32(point)]) ** 3 / 3
        site = np.uint32(point) // np.uint32(n_latencies)
        latency, n_found = point - site * n_latencies, 0
        # Writing every label, and keeping those that are not 0, spares a mispredicted branch.
        for edge in range(bounds[site], bounds[site + 1]):
            found[n_found] = label = labels[np.uint64(sites[edge] * n_latencies + latency)]
            n_found += label > 0
        for other in (point - (latency > 0), point + (latency + 1 < n_latencies)):
            found[n_found] = label = labels[np.uint64(other)]
            n_found += label > 0
        own = 0
        for root in found[:n_found]:
            while parents[root] != root:
                parents[root] = parents[parents[root]]
                root = parents[root]
            if root == own:
                continue
            best[root] += np.sqrt(sizes[root]) * (cubes[root] - cube)
            cubes[root] = cube
            if own:
                small, root = (own, root) if sizes[own] < sizes[root] else (root, own)
                parents[small], best[root] = root, max(best[root], best[small])
                sizes[root] += sizes[small]
            own = root
        if not own:
            own = n_clusters = n_clusters + 1
            parents[own], cubes[own], best[own] = own, cube, 0
        labels[point] = own
        sizes[own] += 1
    peak = 0.0
    for root in range(1, n_clusters + 1):
        if parents[root] == root:
            peak = max(peak, best[root] + np.sqrt(sizes[root]) * cubes[root])
    return peak
