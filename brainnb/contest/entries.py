"""The fit of every layer of every model, for each person and each part of the sounds."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from .. import encoding, rsa
from ..encoding.responses import Responses
from ..models.layers import Layers
from ..rsa.pairs import pair_ends
from ..store import Cache

_MOST_SETS = 10
_FEWEST_IN_SET = 4


def entry_rdms(layers: Layers) -> xr.DataArray:
    """A model's RDMs: correlation distances, or Euclidean ones if a layer has only one node.

    Parameters
    ----------
    layers : dict of DataArray, each stimulus x frame_ms x node

    Returns
    -------
    DataArray, layer x frame_ms x pair
    """
    return rsa.model_rdms(layers, rsa.suitable_metric(layers))


def rsa_fits(
    brain_rdms: xr.DataArray,
    rdms: Mapping[str, xr.DataArray],
    *,
    latencies_ms: Iterable[float],
    alpha: float = 0.05,
    seed: int = 0,
) -> xr.Dataset:
    """Enter models by RSA.

    Parameters
    ----------
    brain_rdms : DataArray, subject x time_ms x pair
        One region's.
    rdms : dict of DataArray, each layer x frame_ms x pair
        For each model.
    latencies_ms : list of float
    alpha : float
        The sounds are dealt into two sets, or up to ten if the people are too few for sign flips
        to reach this. Each set's fit uses only the pairs within it.
    seed : int
        For that deal.

    Returns
    -------
    Dataset
        ``fit`` is rho, subject x layer x latency_ms x part. ``mean_fit`` (layer x latency_ms) uses
        all pairs. ``ceiling`` (bound) is the noise ceiling where its lower bound peaks.
    """
    latencies_ms = list(latencies_ms)

    def compare(brain: xr.DataArray) -> xr.DataArray:
        own = {
            name: rsa.compare(brain, model, latencies_ms=latencies_ms)
            for name, model in rdms.items()
        }
        return xr.concat([_named(name, fit) for name, fit in own.items()], "layer")

    whole, is_group = compare(brain_rdms), encoding.is_group(brain_rdms.sizes["subject"], alpha)
    parts = list(map(compare, _sets_of_sounds(brain_rdms, 2 if is_group else _MOST_SETS, seed)))
    bounds = rsa.noise_ceiling(brain_rdms, next(iter(rdms.values())), latencies_ms=latencies_ms)
    ceiling = bounds.values[:, bounds.sel(bound="lower").fillna(-np.inf).values.argmax()]
    unit = "people" if is_group else "sets of sounds"
    return _entries(xr.concat(parts, "part"), whole.mean("subject"), ceiling, "rho", unit)


def _named(model: str, fit: xr.DataArray) -> xr.DataArray:
    names = [f"{model}/{layer}" for layer in fit.layer.values]
    return fit.assign_coords(layer=names, model=("layer", [model] * len(names)))


def _sets_of_sounds(brain_rdms: xr.DataArray, most: int, seed: int) -> list[xr.DataArray]:
    stimuli, ends = pair_ends(brain_rdms)
    n_sets = min(most, len(stimuli) // _FEWEST_IN_SET)
    if n_sets < 2:
        raise ValueError(
            f"Layers are chosen on other sounds than those that score them. That takes "
            f"{2 * _FEWEST_IN_SET} stimuli or more, and there are {len(stimuli)}."
        )
    sets = np.empty(len(stimuli), int)
    sets[stimuli.argsort()] = np.random.default_rng(seed).permutation(len(stimuli)) % n_sets
    return [brain_rdms.isel(pair=(sets[ends] == one).all(axis=0)) for one in range(n_sets)]


def encoding_fits(
    responses: Responses,
    region: sparse.csr_array,
    features: Mapping[str, Mapping[str, Layers]],
    *,
    lags_ms: tuple[float, float],
    n_components: int = 16,
    remove_mean: bool = False,
    alpha: float = 0.05,
    cache: Cache | None = None,
) -> xr.Dataset:
    """Enter models by how well they predict a region.

    Parameters
    ----------
    responses : dict, {subject: {stimulus: [repetition] x site x time_ms}}
    region : sparse array, 1 x site
        From ``brain.region_patch``.
    features : dict, {model: {stimulus: {layer: frame_ms x node}}}
        Each from ``models.story_features``. All are scored on the same samples and folds.
    lags_ms, n_components, remove_mean
        As for ``encoding.fit``.
    alpha : float
        If the people are too few for sign flips to reach this, tests are over pieces of sound.
    cache : Cache, optional

    Returns
    -------
    Dataset
        As from ``rsa_fits``, with the region's mean held-out r as the fit, and one latency, NaN.
        The ``ceiling`` needs repetitions.
    """
    sites = region.nonzero()[1]
    inside = {
        subject: {stimulus: response.isel(site=sites) for stimulus, response in own.items()}
        for subject, own in responses.items()
    }
    joined: dict[str, Layers] = {}
    models: dict[str, str] = {}
    for model, own in features.items():
        for stimulus, layers in own.items():
            named = {f"{model}/{name}": layer for name, layer in layers.items()}
            joined[stimulus] = joined.get(stimulus, {}) | named
            models |= dict.fromkeys(named, model)
    scores = encoding.held_out_scores(
        joined,
        inside,
        lags_ms=lags_ms,
        n_components=n_components,
        remove_mean=remove_mean,
        cache=cache,
    )
    fit = scores.piece_r.astype(float).mean("site").drop_vars("stimulus").rename(piece="part")
    fit = fit.assign_coords(model=("layer", [models[name] for name in fit.layer.values]))
    fit = fit.dropna("subject", how="all").expand_dims(latency_ms=[np.nan])
    ceiling = encoding.noise_ceiling(joined, inside, remove_mean=remove_mean).mean("site")
    unit = "people" if encoding.is_group(fit.sizes["subject"], alpha) else "pieces of sound"
    bounds = np.full(2, ceiling.mean(skipna=False))
    return _entries(fit, fit.mean("part").mean("subject"), bounds, "held-out r", unit)


def _entries(
    fit: xr.DataArray, mean_fit: xr.DataArray, ceiling: np.ndarray, measure: str, unit: str
) -> xr.Dataset:
    return xr.Dataset(
        {
            "fit": fit.transpose("subject", "layer", "latency_ms", "part").drop_attrs(),
            "mean_fit": mean_fit.transpose("layer", "latency_ms").drop_attrs(),
            "ceiling": xr.DataArray(ceiling, {"bound": ["lower", "upper"]}),
        },
        attrs={"measure": measure, "unit": unit},
    )


def layer_fits(entries: xr.Dataset) -> pd.DataFrame:
    """Each layer's highest mean fit. These describe: a peak is partly luck.

    Parameters
    ----------
    entries : Dataset
        From ``rsa_fits`` or ``encoding_fits``.

    Returns
    -------
    DataFrame
        A row for each layer: ``role`` (its model), ``layer``, and ``peak_rho`` with ``peak_ms``, or
        ``r``.
    """
    fit, roles = entries.mean_fit, entries.model.values.tolist()
    names = [name[len(role) + 1 :] for role, name in zip(roles, fit.layer.values, strict=True)]
    table, peaks = pd.DataFrame({"role": roles, "layer": names}), fit.max("latency_ms").values
    if entries.measure == "rho":
        return table.assign(peak_rho=peaks, peak_ms=fit.idxmax("latency_ms").values)
    return table.assign(r=peaks)
