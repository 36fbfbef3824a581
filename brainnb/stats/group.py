"""The group test: a t-map, threshold-free cluster enhancement, and sign flips."""

import functools
import itertools
import warnings
from collections.abc import Iterable

import numba
import numpy as np
import tfce
import xarray as xr
from scipy import sparse

from .. import jobs
from ._tfce_peak import tfce_peak

SIGN_FLIPS = "sign flips"
_BATCH_VALUES = 2**20
_TIE = 1 - 1e-6  # so that a flip that changes nothing counts, whatever the rounding


def space_time_graph(adjacency: sparse.sparray, n_latencies: int) -> sparse.csr_array:
    """Neighbours in a flattened site x latency map: nearby sites, and the next latency."""
    in_time = sparse.eye_array(n_latencies, k=1)
    in_space = sparse.triu(sparse.csr_array(adjacency + adjacency.T) != 0, 1).astype(float)
    upper = sparse.kronsum(in_time, in_space)
    graph = sparse.csr_array(upper + upper.T)
    graph.eliminate_zeros()
    return graph


def hemispheres(maps: xr.DataArray | xr.Dataset) -> dict[str, np.ndarray]:
    """The sites of each hemisphere; all sites under "" if they have none."""
    if "hemisphere" not in maps.coords or maps.hemisphere.dims != ("site",):
        return {"": np.arange(maps.sizes["site"])}
    sides = maps.hemisphere.values
    return {str(side): np.flatnonzero(sides == side) for side in dict.fromkeys(sides)}


def sign_flips(n_people: int, n_permutations: int, seed: int) -> np.ndarray:
    """Rows of +1 and -1, the observed signs first; all possible rows if they are no more."""
    if 2**n_people <= n_permutations:
        return np.array(list(itertools.product([1.0, -1.0], repeat=n_people)))
    signs = np.random.default_rng(seed).choice([1.0, -1.0], (n_permutations, n_people))
    signs[0] = 1
    return signs


def group_test(
    rho: xr.DataArray, adjacency: sparse.sparray, *, n_permutations: int = 1000, seed: int = 0
) -> xr.Dataset:
    """Where the fit is above zero across people: t, TFCE, and the maximum over sign flips.

    Parameters
    ----------
    rho : DataArray, subject x [layer] x site x [latency_ms]
        Or any other measure that is symmetric about zero by chance.
    adjacency : sparse boolean array, site x site
    n_permutations : int
        The observed signs count as one. If there are no more flips than this, all are used.
    seed : int

    Returns
    -------
    Dataset, [layer] x site x [latency_ms]
        ``rho`` (the mean), ``t``, ``tfce``, ``p`` and ``p_corrected``. ``p`` is corrected over the
        sites and latencies of one layer in one hemisphere, as in the paper; ``p_corrected`` over
        all layers and hemispheres too. All are NaN where a person's fit is, or nobody's differs.
    """
    if not {"subject", "site"} <= set(rho.dims) <= {"subject", "layer", "site", "latency_ms"}:
        raise ValueError(f"rho must be subject x [layer] x site x [latency_ms], not {rho.dims}.")
    if rho.sizes["subject"] < 2 or n_permutations < 1:
        raise ValueError("A group test needs two or more people, and one or more permutations.")
    if adjacency.shape != (rho.sizes["site"],) * 2:
        raise ValueError(f"adjacency is {adjacency.shape}, but rho has {rho.sizes['site']} sites.")
    added = [axis for axis in ("layer", "latency_ms") if axis not in rho.dims]
    full = rho.expand_dims(added).transpose("layer", "subject", "site", "latency_ms")
    full = full.sortby("latency_ms") if "latency_ms" in full.coords else full
    n_layers, n_people, _, n_latencies = full.shape
    signs = sign_flips(n_people, n_permutations, seed)
    mean = full.mean("subject", skipna=False)
    t, enhanced, p = (np.full(mean.shape, np.nan) for _ in range(3))
    overall = np.zeros(len(signs))
    maps = list(itertools.product(hemispheres(full).values(), range(n_layers)))
    for sites, layer in jobs.progress(maps, "Sign flips"):
        near = sparse.csr_array(adjacency)[sites][:, sites] != 0
        near = sparse.csr_array(near + near.T)
        values = full.values[layer][:, sites].reshape(n_people, -1).astype(float)
        is_defined = np.isfinite(values).all(axis=0) & (np.ptp(values, axis=0) > 0)
        values[:, ~is_defined] = 0
        batches = np.array_split(
            signs, min(len(signs), -(-len(signs) * values.shape[1] // _BATCH_VALUES))
        )
        maxima = np.concatenate(
            list(jobs.on_threads(functools.partial(_maxima, values, near), batches))
        )
        own_t = _t_maps(values, signs[:1])
        own = _enhance(own_t, space_time_graph(near, n_latencies))[0]
        maxima[0] = own.max()
        overall = np.maximum(overall, maxima)
        for target, flat in (
            (t, own_t[0]),
            (enhanced, own),
            (p, share_at_least(maxima, own * _TIE)),
        ):
            target[layer, sites] = np.where(is_defined, flat, np.nan).reshape(-1, n_latencies)
    if n_undefined := int(np.isnan(t).sum()):
        warnings.warn(
            f"{n_undefined} of {t.size} points cannot be tested, and are NaN.", stacklevel=2
        )
    corrected = share_at_least(overall, enhanced * _TIE)
    found = {"rho": mean.values, "t": t, "tfce": enhanced, "p": p, "p_corrected": corrected}
    attrs = {
        "method": SIGN_FLIPS,
        "n_people": n_people,
        "n_permutations": len(signs),
        "n_undefined": n_undefined,
    }
    test = xr.Dataset({name: (mean.dims, data) for name, data in found.items()}, mean.coords, attrs)
    return test.squeeze(added)


def _t_maps(values: np.ndarray, signs: np.ndarray, kind: type = float) -> np.ndarray:
    """Flipping signs changes the mean and leaves the sum of squares, so this is one product."""
    n = len(values)
    means, squares = signs / n @ values, np.einsum("pv,pv->v", values, values) / n
    t_maps = np.empty(means.shape, kind)
    _divide_by_error(means, squares, n, t_maps)
    return t_maps


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _divide_by_error(means: np.ndarray, squares: np.ndarray, n: int, t_maps: np.ndarray) -> None:
    for flip in range(len(means)):
        for point in range(len(squares)):
            mean = means[flip, point]
            variance = max(squares[point] - mean * mean, 1e-14 * squares[point] + 1e-300)
            t_maps[flip, point] = mean * np.sqrt((n - 1) / variance)


def _enhance(t_maps: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    return tfce.tfce(t_maps.astype(np.float32).T, adjacency=graph, E=0.5, H=2, two_sided=False).T


def _maxima(values: np.ndarray, near: sparse.csr_array, signs: np.ndarray) -> list[float]:
    t_maps = _t_maps(values, signs, np.float32)
    return [tfce_peak(t.reshape(near.shape[0], -1), near) for t in t_maps]


def share_at_least(maxima: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value's p: the share of ``maxima`` that reach it. NaN stays NaN."""
    n_reaching = len(maxima) - np.searchsorted(np.sort(maxima), values)
    return np.where(np.isnan(values), np.nan, n_reaching / len(maxima))


def layer_contrasts(
    rho: xr.DataArray, pairs: Iterable[tuple[str, str]] | None = None
) -> xr.DataArray:
    """Each person's fit of one layer minus another's, for ``group_test``.

    Parameters
    ----------
    rho : DataArray, subject x layer x ...
    pairs : list of (str, str), optional
        By default, each layer is set against both of its neighbours.

    Returns
    -------
    DataArray, subject x layer x ...
        Its layers are named "A > B".
    """
    if pairs is None:
        pairs = [both for a, b in itertools.pairwise(rho.layer.values) for both in ((a, b), (b, a))]
    first, second = zip(*pairs, strict=True)
    names = [f"{a} > {b}" for a, b in zip(first, second, strict=True)]
    plain = rho.drop_vars("lookahead_ms", errors="ignore")
    minuend, subtrahend = (
        plain.sel(layer=list(side)).assign_coords(layer=names) for side in (first, second)
    )
    return minuend - subtrahend
