"""The highest TFCE value of a map, which is all that a sign flip needs.

Points join from the highest down. A cluster keeps only its best member's sum so far, so no value
has to be handed back to the points, as it must for a whole map.
"""

import numba
import numpy as np
from scipy import sparse


def tfce_peak(t: np.ndarray, adjacency: sparse.csr_array) -> float:
    """From float32 t, site x latency. Neighbours are adjacent sites, and adjacent latencies."""
    flat = t.ravel()
    points = np.flatnonzero(flat > 0)
    # The bits of positive floats sort as their values do, and one sort carries the places along.
    keys = flat[points].view(np.int32).astype(np.int64) << 32 | points
    keys.sort()
    heights = (keys >> 32).astype(np.int32).view(np.float32)
    return _peak(keys.astype(np.int32), heights, adjacency.indptr, adjacency.indices, t.shape[1])


@numba.njit(nogil=True, cache=True)
def _peak(
    points: np.ndarray, heights: np.ndarray, bounds: np.ndarray, sites: np.ndarray, n_latencies: int
) -> float:
    # For a point: 0 until it has joined, and then its cluster's number. Clusters are far fewer.
    labels = np.zeros((len(bounds) - 1) * n_latencies, np.int32)
    parents, sizes = np.zeros(len(points) + 1, np.int32), np.zeros(len(points) + 1, np.int32)
    cubes, best = np.empty(len(points) + 1), np.empty(len(points) + 1)
    found, n_clusters = np.empty(np.diff(bounds).max() + 2, np.int32), 0
    for number in range(len(points) - 1, -1, -1):
        point, cube = points[number], np.float64(heights[number]) ** 3 / 3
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
