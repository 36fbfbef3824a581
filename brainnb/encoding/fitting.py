"""Encoding models for a whole study."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from numbers import Integral

import numpy as np
import xarray as xr
from threadpoolctl import ThreadpoolController

from .. import jobs
from ..models.layers import Layers
from ..text import name_some
from ._engine.ridge import nested_fit
from .features import Components, checked_features, first_names, sound_of
from .folds import assign_folds
from .responses import Listener, Recording, Responses, open_listeners
from .timeline import Timeline

DEFAULT_ALPHAS = 10.0 ** np.arange(-3, 5)
BATCH_BYTES = 1.5e9  # for the people who are fitted together


def fit(
    features: Mapping[str, Layers],
    responses: Responses,
    *,
    lags_ms: tuple[float, float] = (-100, 500),
    n_components: int | None = 32,
    alphas: float | Sequence[float] | np.ndarray | None = None,
    n_folds: int = 5,
    alpha_per_site: bool = False,
    remove_mean: bool = False,
) -> xr.Dataset:
    """Predict each site from each layer by lagged ridge regression, in nested folds.

    Parameters
    ----------
    features : dict, {stimulus: {layer: frame_ms x node}}
        As a model gives them.
    responses : dict, {subject: {stimulus: [repetition] x site x time_ms}}
        In any unit, with time zero at the start of the audio file, and NaN where they are bad.
        People may have heard different stimuli. Arrays on disk are read a few people at a time.
    lags_ms : (float, float)
        The first and last lag. At a positive lag the brain follows the sound.
    n_components : int or None
        A layer with more nodes is reduced to this many principal components. None keeps all nodes.
    alphas : float or list of float, optional
        The penalties that inner folds choose from; by default 0.001, 0.01 and so on to 10,000. One
        weighs the sum of squared weights against the mean squared error.
    n_folds : int
        Folds hold whole stimuli, or long blocks where there are too few for that.
    alpha_per_site : bool
        Choose a penalty for each site, and not one for each person and layer.
    remove_mean : bool
        First subtract the training sounds' mean time course from responses and features, so that
        what all sounds share, such as an onset response, earns nothing.

    Returns
    -------
    Dataset
        ``r`` (subject, layer, site) is the held-out Pearson r, the mean of ``fold_r`` over
        ``fold``. ``trf`` (subject, layer, site, component, lag_ms) is fitted to all good samples
        with the penalty ``alpha``, and is in the responses' unit. These are NaN at a bad site, and
        for a constant layer. ``n_samples``, ``n_bad_samples`` and ``n_bad_sites`` (subject) count
        what was used and what was left out.
    """
    penalties = _checked_alphas(alphas)
    _check_options(lags_ms, n_components, n_folds, len(penalties))
    features = checked_features(features)
    sounds = {stimulus: sound_of(stimulus, layers) for stimulus, layers in features.items()}
    names = first_names(features)
    listeners = open_listeners(responses, sounds, names, lags_ms)
    for one in listeners:  # refuses a short recording before any long work
        assign_folds(one.timeline, one.timeline.ages >= 0, n_folds, one.subject, remove_mean)
    distinct = {name: features[name] for name in sorted(set(names.values()), key=str)}
    widths = [layer.sizes["node"] for layer in next(iter(features.values())).values()]
    width = min(max(widths), n_components or max(widths))
    batches = _batches(listeners, len(widths), width, n_folds, remove_mean)
    found = _empty_result(listeners, next(iter(features.values())), width, n_folds)

    with _within_our_cores():
        layers = {
            name: Components(name, {one: own[name] for one, own in distinct.items()}, n_components)
            for name in jobs.progress(found.layer.values.tolist(), "Components")
        }
        for batch in batches:
            _fit_batch(found, batch, layers, penalties, alpha_per_site, remove_mean)
    found["r"] = found.fold_r.mean("fold", skipna=False)
    return found.assign_attrs(n_undefined=int(found.r.isnull().sum()))


def _checked_alphas(alphas: float | Sequence[float] | np.ndarray | None) -> np.ndarray:
    values = np.ravel(DEFAULT_ALPHAS if alphas is None else alphas)
    if not _are_finite_numbers(values) or not len(values) or (values < 0).any():
        raise ValueError(f"alphas must be one or more numbers of 0 or more, not {alphas!r}.")
    return np.unique(values.astype(float))


def _are_finite_numbers(values: np.ndarray) -> bool:
    return values.dtype.kind in "fiu" and bool(np.isfinite(values).all())


def _check_options(
    lags_ms: tuple[float, float], n_components: int | None, n_folds: int, n_alphas: int
) -> None:
    ends = np.asarray(lags_ms)
    if ends.shape != (2,) or not _are_finite_numbers(ends) or ends[0] > ends[1]:
        raise ValueError(f"lags_ms must be the first lag and the last, in ms, not {lags_ms!r}.")
    if n_components is not None and not (isinstance(n_components, Integral) and n_components > 0):
        raise ValueError(f"n_components must be 1 or more, or None, not {n_components!r}.")
    if not isinstance(n_folds, Integral) or n_folds < (3 if n_alphas > 1 else 2):
        raise ValueError(f"n_folds must be 3 or more, or 2 with one penalty, not {n_folds!r}.")


def _within_our_cores() -> AbstractContextManager:
    blas = ThreadpoolController().select(user_api="blas")
    return blas.limit(limits=min([jobs.n_cores(), *(one["num_threads"] for one in blas.info())]))


def _batches(
    listeners: list[Listener], n_layers: int, width: int, n_folds: int, remove_mean: bool
) -> list[list[Listener]]:
    """People with the same timeline, as many at a time as fit in memory."""
    alike: dict[Timeline, list[Listener]] = defaultdict(list)
    for listener in listeners:
        alike[listener.timeline].append(listener)
    n_sites, n_samples = listeners[0].takes[0][0].sizes["site"], max(map(len, alike))
    n_columns = width * len(listeners[0].timeline.lags)
    column_bytes = 8 * n_columns * (n_folds + 12)  # the folds' sums, and working copies
    person_bytes = n_sites * (column_bytes + n_samples * (12 if remove_mean else 4))
    result_bytes = 8 * len(listeners) * n_layers * n_sites * n_columns
    feature_bytes = 8 * n_samples * width * (2 * n_layers + 3)
    reading_bytes = 16 * n_samples * n_sites
    shared_bytes = n_columns * column_bytes + result_bytes + feature_bytes + reading_bytes
    remedy = "Use a lower sampling rate, or fewer lags, components or sites."
    jobs.require_memory(shared_bytes + person_bytes, "This encoding model", remedy)
    most = max(1, int(min(BATCH_BYTES, jobs.free_bytes() - shared_bytes) // person_bytes))
    return [
        group[first : first + most]
        for group in alike.values()
        for first in range(0, len(group), most)
    ]


def _empty_result(
    listeners: list[Listener], layers: Layers, width: int, n_folds: int
) -> xr.Dataset:
    timeline, example = listeners[0].timeline, listeners[0].takes[0][0]
    site_coords = {
        name: coord.variable for name, coord in example.coords.items() if coord.dims == ("site",)
    }
    found = xr.Dataset(
        coords={
            "subject": [listener.subject for listener in listeners],
            "layer": list(layers),
            "lookahead_ms": ("layer", [float(layer.lookahead_ms) for layer in layers.values()]),
            "site": example.site.values,
            "component": np.arange(width),
            "lag_ms": (timeline.lags * timeline.step_ms).round(6),
            "fold": np.arange(n_folds),
        }
        | site_coords
    )
    axes = {"r": [], "trf": ["component", "lag_ms"], "fold_r": ["fold"], "alpha": []}
    for name, more in axes.items():
        dims = ["subject", "layer", "site", *more]
        found[name] = dims, np.full([found.sizes[dim] for dim in dims], np.nan)
    for name in ("n_samples", "n_bad_samples", "n_bad_sites"):
        found[name] = "subject", np.zeros(len(listeners), int)
    takes = (take for listener in listeners for takes in listener.takes for take in takes)
    if any(take.attrs.get("simulated") for take in takes):
        found.attrs["simulated"] = 1
    return found


def _sharing_samples(batch: list[Listener]) -> Iterator[dict[str, Recording]]:
    """People share their features' covariance only if the same samples are good."""
    groups: dict[bytes, dict[str, Recording]] = defaultdict(dict)
    for listener in batch:
        recording = listener.read()
        groups[recording.is_good_sample.tobytes()][listener.subject] = recording
    yield from groups.values()


def _fit_batch(
    found: xr.Dataset,
    batch: list[Listener],
    layers: Mapping[str, Components],
    alphas: np.ndarray,
    alpha_per_site: bool,
    remove_mean: bool,
) -> None:
    """Fill in these people's part of the result."""
    timeline, n_folds, groups = batch[0].timeline, found.sizes["fold"], []
    for people in _sharing_samples(batch):
        subject, first = next(iter(people.items()))
        folds = assign_folds(timeline, first.is_good_sample, n_folds, subject, remove_mean)
        groups.append((people, folds))
        for subject, recording in people.items():
            is_bad = (timeline.ages >= 0) & ~recording.is_good_sample
            found.n_samples.loc[subject] = recording.is_good_sample.sum()
            found.n_bad_samples.loc[subject] = is_bad.sum()
            found.n_bad_sites.loc[subject] = (~recording.is_good_site).sum()
    description = f"Fitting {name_some((one.subject for one in batch), 2)}"
    for number, layer in enumerate(jobs.progress(layers.values(), description)):
        if not layer.varies:
            continue
        features = layer.on(timeline)
        for people, folds in groups:
            values = [recording.values for recording in people.values()]
            fits = nested_fit(
                features, values, timeline, folds, alphas, alpha_per_site, remove_mean
            )
            for (subject, recording), own in zip(people.items(), fits, strict=True):
                place = found.indexes["subject"].get_loc(subject), number, recording.is_good_site
                trf = own.weights.reshape(len(own.weights), -1, layer.count).swapaxes(1, 2)
                found.trf.values[*place, : layer.count] = trf * recording.spreads[:, None, None]
                found.fold_r.values[place], found.alpha.values[place] = own.fold_r, own.alpha
