"""How well a whole layer clusters: the Davies-Bouldin index, and Sammon's map."""

from typing import Any

import numba
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize
from scipy.spatial.distance import pdist, squareform

from .. import jobs
from .indices import as_arrays

_BATCH = 8  # shuffles for each pass through the data; their centroids fit in the cache


@numba.njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _centroids_and_spreads(values: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> tuple:
    """For each labelling (row of ``codes``): the class means, and summed distances to them."""
    centroids = np.zeros((len(codes), len(counts), values.shape[1]), values.dtype)
    spreads = np.zeros((len(codes), len(counts)))
    for instance in range(len(values)):
        row = values[instance]
        for labelling in range(len(codes)):
            centroid = centroids[labelling, codes[labelling, instance]]
            for node in range(len(row)):
                centroid[node] += row[node]
    for labelling, label, node in np.ndindex(centroids.shape):  # compiles sooner than an array's /=
        centroids[labelling, label, node] /= counts[label]
    for instance in range(len(values)):
        row = values[instance]
        for labelling in range(len(codes)):
            centroid = centroids[labelling, codes[labelling, instance]]
            total = values.dtype.type(0)
            for node in range(len(row)):
                total += (row[node] - centroid[node]) * (row[node] - centroid[node])
            spreads[labelling, codes[labelling, instance]] += np.sqrt(total)
    return centroids, spreads


def _indices(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    found, counts = [], np.bincount(codes[0])
    all_centroids, distances = _centroids_and_spreads(values, codes, counts)
    for centroids, spreads in zip(all_centroids, distances / counts, strict=True):
        gaps = squareform(pdist(centroids))
        np.fill_diagonal(gaps, np.inf)
        # Classes in the same place are the worst case; scikit-learn scores them as the best.
        found.append(
            ((spreads[:, None] + spreads) / gaps).max(axis=1).mean() if gaps.all() else np.nan
        )
    return np.array(found)


def davies_bouldin(responses: Any, labels: ArrayLike) -> float:
    """Measure how well classes cluster, by the Euclidean Davies-Bouldin index.

    Parameters
    ----------
    responses : array-like, instance x node
        A DataArray's axes are matched by name.
    labels : array-like, shape (instance,)
        The class of each instance.

    Returns
    -------
    float
        Lower is better clustered. NaN for a dead layer.
    """
    values, names = as_arrays(responses, labels)
    classes, codes = np.unique(names, return_inverse=True)
    if not 1 < len(classes) < len(codes):
        return np.nan
    return float(_indices(np.subtract(values, values[0], dtype=float, order="C"), codes[None])[0])


def davies_bouldin_test(
    responses: Any, labels: ArrayLike, n_permutations: int = 5000, seed: int = 0
) -> tuple[float, float]:
    """The index, and the chance of one as low from shuffled labels."""
    values, names = as_arrays(responses, labels)
    observed = davies_bouldin(values, names)
    if np.isnan(observed) or not n_permutations:
        return observed, np.nan
    codes = np.unique(names, return_inverse=True)[1]
    centred = values - values.mean(axis=0)
    centred = np.ascontiguousarray(centred / np.abs(centred).max(), np.float32)

    def shuffle(first: int) -> np.ndarray:
        copies = np.tile(codes, (min(_BATCH, n_permutations - first), 1))
        return _indices(centred, np.random.default_rng([seed, first]).permuted(copies, axis=1))

    null = np.concatenate(list(jobs.on_threads(shuffle, range(0, n_permutations, _BATCH))))
    return observed, (1 + (null <= observed * (1 + 1e-5)).sum()) / (1 + n_permutations)


def sammon(responses: Any, labels: ArrayLike) -> pd.DataFrame:
    """Map the classes' mean vectors to two dimensions, keeping their correlation distances.

    Parameters
    ----------
    responses : array-like, instance x node
        A DataArray's axes are matched by name.
    labels : array-like, shape (instance,)
        The class of each instance.

    Returns
    -------
    DataFrame
        ``x`` and ``y`` for each class. ``attrs["stress"]`` is Sammon's stress: 0 for a perfect map.
    """
    values, names = as_arrays(responses, labels)
    means = pd.DataFrame(values).groupby(names).mean()
    wanted = pdist(means, "correlation")
    if len(means) < 3 or not (wanted > 0).all():
        return pd.DataFrame(np.nan, means.index, ["x", "y"])

    def stress(flat: np.ndarray) -> tuple[float, np.ndarray]:
        points = flat.reshape(-1, 2)
        gaps = pdist(points) + 1e-12
        pulls = squareform(2 * (gaps - wanted) / (wanted * gaps * wanted.sum()))
        gradient = pulls.sum(axis=1)[:, None] * points - pulls @ points
        return ((gaps - wanted) ** 2 / wanted).sum() / wanted.sum(), gradient.ravel()

    centring = np.eye(len(means)) - 1 / len(means)
    sizes, axes = np.linalg.eigh(-0.5 * centring @ squareform(wanted**2) @ centring)
    classical = axes[:, :-3:-1] * np.sqrt(np.abs(sizes[:-3:-1]))
    best = optimize.minimize(stress, classical.ravel(), jac=True, method="L-BFGS-B")
    points = pd.DataFrame(best.x.reshape(-1, 2), means.index, ["x", "y"])
    points.attrs["stress"] = float(best.fun)
    return points
