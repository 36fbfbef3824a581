"""The searchlight as it is defined: slow, plain and float64. Also small random studies."""

import numpy as np
import xarray as xr
from scipy import ndimage, sparse
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr


def plain_searchlight(
    responses,
    layers,
    patches,
    latencies_ms,
    window_ms=25,
    metric="correlation",
    distance="correlation",
):
    if "repetition" in responses.dims:
        responses = responses.astype(float).mean("repetition")
    responses = responses.transpose("stimulus", "site", "time_ms").dropna("stimulus", how="all")
    values, times_ms = responses.values.astype(float), responses.time_ms.values
    rho = np.zeros((len(layers), patches.shape[0], len(latencies_ms)))
    for number, layer in enumerate(layers.values()):
        layer = layer.sel(stimulus=responses.stimulus.values)
        for frame_ms in layer.frame_ms.values:
            model = pdist(layer.sel(frame_ms=frame_ms).values, metric).round(12)
            for k, latency_ms in enumerate(latencies_ms):
                since_ms = (times_ms - frame_ms - latency_ms).round(6)
                window = values[..., (since_ms >= 0) & (since_ms < window_ms)]
                for site, inside in enumerate(patches.toarray()):
                    brain = pdist(window[:, inside].reshape(len(values), -1), distance)
                    brain /= np.median(brain) if distance == "euclidean" else 1
                    fit = spearmanr(brain.round(12), model).statistic
                    rho[number, site, k] += fit / len(layer.frame_ms)
    return rho


def words(n):
    return [f"w{number:02d}" for number in range(n)]


def random_layers(random, n_words, frames_ms=(0.0, 10.0), names=("A", "B")):
    coords = {"stimulus": words(n_words), "frame_ms": list(frames_ms)}
    shape = (n_words, len(frames_ms), 6)
    return {
        name: xr.DataArray(random.normal(size=shape), coords, (*coords, "node")) for name in names
    }


def random_responses(random, n_words, n_sites=9, rate_hz=400, stop_ms=80):
    times_ms = np.arange(-20, stop_ms, 1000 / rate_hz)
    coords = {"stimulus": words(n_words), "site": np.arange(n_sites), "time_ms": times_ms}
    return xr.DataArray(
        random.normal(size=(n_words, n_sites, len(times_ms))), coords, tuple(coords)
    )


def line_patches(n_sites, reach=2):
    places = np.arange(n_sites)
    return sparse.csr_array(abs(places[:, None] - places) <= reach)


def nudged(responses, sites, factor):
    return responses * xr.DataArray(np.where(sites(responses.site), factor, 1), dims="site")


def smooth_maps(random, n_people=10, n_layers=1):
    noise = ndimage.gaussian_filter(random.normal(size=(n_people, n_layers, 12, 8)), (0, 0, 1, 1))
    coords = {"layer": list("ABC")[:n_layers], "site": range(12), "latency_ms": range(0, 80, 10)}
    return xr.DataArray(noise, coords, ("subject", *coords))
