"""How well any model could predict a response that is partly noise."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from ..models.layers import Layers
from ._engine.ridge import _without_mean_sound
from .features import checked_features, first_names, sound_of
from .responses import Listener, Responses, open_listeners


def noise_ceiling(
    features: Mapping[str, Layers], responses: Responses, *, remove_mean: bool = False
) -> xr.DataArray:
    """The r of a model that knew the true response, from how repetitions differ.

    It is the root of the share of the mean response's variance that is not noise.

    Parameters
    ----------
    features, responses, remove_mean
        As for ``fit``. The features only tell when each sound is heard.

    Returns
    -------
    DataArray, subject x site
        NaN at a bad site, and for a person who heard nothing twice.
    """
    features = checked_features(features)
    sounds = {stimulus: sound_of(stimulus, layers) for stimulus, layers in features.items()}
    listeners = open_listeners(responses, sounds, first_names(features), (0, 0))
    sites = listeners[0].takes[0][0].site
    coords = {name: axis for name, axis in sites.coords.items() if axis.dims == ("site",)}
    ceilings = [_ceiling(listener, remove_mean) for listener in listeners]
    return xr.DataArray(ceilings, coords | {"subject": list(responses)}, ("subject", "site"))


def _ceiling(listener: Listener, remove_mean: bool) -> np.ndarray:
    ceiling = np.full(listener.takes[0][0].sizes["site"], np.nan)
    counts = [sum(take.sizes.get("repetition", 1) for take in takes) for takes in listener.takes]
    if max(counts) < 2:
        return ceiling
    recording, timeline = listener.read(), listener.timeline
    is_good = recording.is_good_sample
    squares, degrees, shares = np.zeros((3, len(recording.spreads)))
    for rows, takes in zip(timeline.rows, listener.takes, strict=True):
        trials = _trials(takes, rows.stop - rows.start)[:, is_good[rows]]
        trials = trials[..., recording.is_good_site] / recording.spreads
        n_there = np.isfinite(trials).sum(axis=0)
        squares += np.nansum((trials - np.nanmean(trials, axis=0)) ** 2, axis=(0, 1))
        degrees += (n_there - 1).sum(axis=0)
        shares += (1 / n_there).sum(axis=0)
    noise = squares / np.where(degrees > 0, degrees, np.nan) * shares / is_good.sum()
    means, n_means = recording.values, 1
    if remove_mean:
        means = _without_mean_sound(means, timeline.ages, is_good)
        n_means = len(np.unique(timeline.ages[is_good]))
    total = np.square(means[is_good], dtype=float).sum(axis=0) / max(is_good.sum() - n_means, 1)
    ceiling[recording.is_good_site] = np.sqrt(np.maximum(1 - noise / total, 0))
    return ceiling


def _trials(takes: list[xr.DataArray], n_samples: int) -> np.ndarray:
    """Repetition x sample x site, with NaN for whatever is missing or not finite."""
    padded = []
    for take in takes:
        values = take.variable.compute().transpose(..., "time_ms", "site").values.astype(float)
        values = np.where(np.isfinite(values), values, np.nan).reshape(-1, *values.shape[-2:])
        lacking = (0, 0), (0, n_samples - values.shape[1]), (0, 0)
        padded.append(np.pad(values, lacking, constant_values=np.nan))
    return np.concatenate(padded)
