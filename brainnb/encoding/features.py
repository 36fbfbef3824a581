"""A model's layers, reduced to components and brought to the recording's clock."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import linalg, sparse

from .. import jobs
from ..models.layers import Layers, checked_layers, frame_centres_ms
from ..store import fingerprint
from ..text import name_some
from .timeline import SLACK, Timeline, even_step_ms

_VALUES_AT_ONCE = 2**21
_LOBES = 3
_MOST_DISAGREEMENT_MS = 1000
_NO_VARIANCE = 1e-10  # of the first component's


class Sound(NamedTuple):
    """The time that all layers of a stimulus cover, and how closely their frames tell its ends."""

    start_ms: float
    end_ms: float
    slack_ms: float


def checked_features(features: Mapping[str, Layers]) -> dict[str, Layers]:
    """Every stimulus must have the same layers, and a layer always the same nodes."""
    if not isinstance(features, Mapping) or not features:
        raise ValueError("features must be a dictionary, {stimulus: {layer: frame_ms x node}}.")
    checked = {}
    for stimulus, layers in features.items():
        try:
            checked[stimulus] = checked_layers(layers)
        except ValueError as error:
            raise ValueError(f"The features of {stimulus} are not a model's. {error}") from None
    first, model = next(iter(checked.items()))
    for stimulus, layers in checked.items():
        if odd := layers.keys() ^ model.keys():
            raise ValueError(f"Only one of {first} and {stimulus} has the layer {name_some(odd)}.")
        for name, layer in layers.items():
            if not np.array_equal(layer.node.values, model[name].node.values):
                raise ValueError(f"The nodes of {name} differ between {first} and {stimulus}.")
    return checked


def sound_of(stimulus: str, layers: Layers) -> Sound:
    starts_ms, ends_ms, slacks_ms = {}, {}, []
    for name, layer in layers.items():
        step_ms = even_step_ms(layer.frame_ms.values, f"frame_ms of {name} for {stimulus}")
        centres_ms, width_ms = frame_centres_ms(layer), max(step_ms, layer.length_ms)
        starts_ms[name], ends_ms[name] = centres_ms[0] - width_ms / 2, centres_ms[-1] + step_ms / 2
        slacks_ms.append(width_ms)
    sound = Sound(max(0, *starts_ms.values()), min(ends_ms.values()), max(slacks_ms))
    for name in layers:
        lost_ms = max(sound.start_ms - max(0, starts_ms[name]), ends_ms[name] - sound.end_ms)
        if lost_ms > _MOST_DISAGREEMENT_MS + sound.slack_ms:
            raise ValueError(
                f"For {stimulus}, {name} covers {starts_ms[name]:g} to {ends_ms[name]:g} ms, but "
                f"other layers only {sound.start_ms:g} to {sound.end_ms:g} ms. Check frame_ms."
            )
    return sound


def first_names(features: Mapping[str, Layers]) -> dict[str, str]:
    """Each stimulus's first name. Stimuli whose features are all equal are one sound, repeated."""
    groups = [sorted(features, key=str)]
    for name in features[groups[0][0]]:
        alike = defaultdict(list)
        for number, group in enumerate(groups):
            for stimulus in group:
                layer = features[stimulus][name]
                parts = [fingerprint(part) for part in _parts(layer)] if len(group) > 1 else []
                alike[number, fingerprint(layer.frame_ms.values), *parts].append(stimulus)
        groups = list(alike.values())
    return {stimulus: group[0] for group in groups for stimulus in group}


def _parts(layer: xr.DataArray) -> Iterator[np.ndarray]:
    """A few frames at a time, so that a layer on disk is never in memory whole."""
    step = max(1, _VALUES_AT_ONCE // layer.sizes["node"])
    for first in range(0, len(layer), step):
        yield layer.variable[first : first + step].values.astype(float)


class Components:
    """One layer's principal components, for every sound."""

    def __init__(self, name: str, sounds: Mapping[str, xr.DataArray], most: int | None) -> None:
        mean, axes = _principal_axes(name, sounds, most)
        self.count, self.varies = axes.shape[1], bool(axes.any())
        self._frames = {
            stimulus: np.vstack([(part - mean) @ axes for part in _parts(layer)])
            for stimulus, layer in sounds.items()
        }
        self._centres_ms = {stimulus: frame_centres_ms(layer) for stimulus, layer in sounds.items()}

    def on(self, timeline: Timeline) -> np.ndarray:
        """Sample x component, with zeros between the sounds."""
        values = np.zeros((len(timeline), self.count))
        for (name, first_ms, n_samples), rows in zip(
            timeline.stretches, timeline.rows, strict=True
        ):
            weights = resampler(self._centres_ms[name], first_ms, timeline.step_ms, n_samples)
            values[rows] = weights @ self._frames[name]
        return values


def _mean_and_covariance(
    name: str, sounds: Mapping[str, xr.DataArray]
) -> tuple[np.ndarray, np.ndarray]:
    origin = next(_parts(next(iter(sounds.values()))[:1]))[0]  # makes a constant node exactly zero
    jobs.require_memory(40 * len(origin) ** 2, f"The covariance of {name}", "Use fewer nodes.")
    total, products = np.zeros(len(origin)), np.zeros((len(origin),) * 2)
    for stimulus, layer in sounds.items():
        for part in _parts(layer):
            if not np.isfinite(part).all():
                raise ValueError(f"The layer {name} has NaN or infinite values for {stimulus}.")
            part -= origin
            total += part.sum(axis=0)
            products += part.T @ part
    n_frames = sum(map(len, sounds.values()))
    mean = total / n_frames
    return origin + mean, products / n_frames - np.outer(mean, mean)


def _principal_axes(
    name: str, sounds: Mapping[str, xr.DataArray], most: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes' mean, and node x component: z-scores, then components of mean variance 1."""
    mean, covariance = _mean_and_covariance(name, sounds)
    variances, n_nodes = covariance.diagonal(), len(mean)
    scales = np.where(variances > 0, variances, np.inf) ** -0.5
    if most is None or n_nodes <= most:
        return mean, np.diag(scales)  # ridge ignores a rotation, and nodes are easier to read
    if not scales.any():
        return mean, np.zeros((n_nodes, 1))
    correlations = covariance * np.outer(scales, scales)
    strengths, axes = linalg.eigh(correlations, subset_by_index=(n_nodes - most, n_nodes - 1))
    kept = np.flatnonzero(strengths > _NO_VARIANCE * strengths[-1])[::-1]
    axes = axes[:, kept]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])
    return mean, scales[:, None] * axes * signs / np.sqrt(strengths[kept].mean())


def resampler(
    centres_ms: np.ndarray, first_ms: float, step_ms: float, n_samples: int
) -> sparse.csr_array:
    """Sample x frame: straight lines between centres, or a Lanczos low-pass to a lower rate.

    The first and last frames are held beyond the ends.
    """
    frame_step_ms = (centres_ms[-1] - centres_ms[0]) / (len(centres_ms) - 1)
    ratio = step_ms / frame_step_ms
    places = (first_ms - centres_ms[0]) / frame_step_ms + ratio * np.arange(n_samples)
    is_lowered = ratio > 1 + SLACK
    reach = int(np.ceil(_LOBES * ratio)) if is_lowered else 1
    frames = np.floor(places).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    distances = np.abs(frames - places[:, None])
    if is_lowered:
        distances /= ratio
        weights = np.sinc(distances) * np.sinc(distances / _LOBES) * (distances < _LOBES)
        weights /= weights.sum(axis=1, keepdims=True)
    else:
        weights = 1 - distances
    columns, starts = frames.clip(0, len(centres_ms) - 1), 2 * reach * np.arange(n_samples + 1)
    return sparse.csr_array(
        (weights.ravel(), columns.ravel(), starts), (n_samples, len(centres_ms))
    )
