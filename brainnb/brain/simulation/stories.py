"""Made-up EEG of people who hear sentences, with one planted layer and lag."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import mne
import numpy as np
import xarray as xr
from scipy import ndimage, signal
from scipy.spatial.distance import cdist

from ...speech import Utterance
from ...store import Cache
from ..recordings.channels import points_m
from ..sensors import position_coords
from ..stories import Stories, load_stories, write_stories

STEP_MS = 20
_AFTER_MS = 500
_SOURCES = ["FC1", "FC2", "C3", "C4", "FC5", "FC6"]  # each lies under one of these electrodes
_SPREAD_MM = 45
_SIGNAL_TO_NOISE = 0.2  # amplitudes at the best electrode, in one repetition
_NOISE_MEMORY = 0.5  # the correlation between one sample's noise and the next one's


def simulate_stories(
    sounds: Sequence[Utterance],
    planted: Mapping[str, xr.DataArray],
    cache: Cache,
    *,
    lag_ms: float = 120,
    n_people: int = 12,
    n_repetitions: int = 2,
    strength: float = 1,
    subjects: Sequence | None = None,
    seed: int = 0,
) -> Stories:
    """Simulate 32 channels of EEG at 50 Hz, in which six sources follow one layer.

    Each source is a random mixture of the layer's nodes, which people partly share.

    Parameters
    ----------
    sounds : list of Utterance
    planted : dict, {stimulus: frame_ms x node}
        The layer, for each sound.
    cache : Cache
        Where the study is kept.
    lag_ms : float
        How long after a frame's centre the sources follow it.
    n_people, n_repetitions : int
    strength : float
        Scales the sources; 0 leaves only noise.
    subjects : list, optional
        Picks people by name, or by the number in their name.
    seed : int

    Returns
    -------
    Stories
        Marked as simulated.
    """
    layers = {sound.name: planted[sound.name].compute() for sound in sounds}
    build = functools.partial(
        _write_people, layers, lag_ms, n_people, n_repetitions, strength, seed
    )
    folder = cache.get("simulated-stories", build.args, build)
    return dataclasses.replace(load_stories(folder, None, subjects), sounds=list(sounds))


def _write_people(
    layers: dict[str, xr.DataArray],
    lag_ms: float,
    n_people: int,
    n_repetitions: int,
    strength: float,
    seed: int,
    folder: Path,
) -> None:
    names = mne.channels.make_standard_montage("biosemi32").ch_names
    points_mm = 1000 * points_m(mne.create_info(names, 1, "eeg").set_montage("biosemi32"), names)
    sites = {"site": names, "sensor_type": ("site", ["eeg"] * len(names))}
    sites |= position_coords(points_mm)
    blur = np.exp(-cdist(points_mm, points_mm, "sqeuclidean") / (2 * _SPREAD_MM**2))
    gain = blur[:, [names.index(name) for name in _SOURCES]]

    nodes = np.vstack([_delayed(layer, lag_ms) for layer in layers.values()])
    nodes = (nodes - nodes.mean(axis=0)) / np.where(nodes.std(axis=0) > 0, nodes.std(axis=0), 1)
    ends = np.cumsum([len(_times_ms(layer)) for layer in layers.values()])
    shared = np.random.default_rng(seed).normal(size=(len(_SOURCES), nodes.shape[1]))
    for number in range(1, n_people + 1):
        random = np.random.default_rng([seed, number])
        clean = gain @ ((shared + 0.5 * random.normal(size=shared.shape)) @ nodes.T)
        clean *= strength * _SIGNAL_TO_NOISE / clean.std(axis=1).max()
        white = random.normal(size=(2, n_repetitions, *clean.shape))
        noise = signal.lfilter([1], [1, -_NOISE_MEMORY], blur @ white[0] + white[1])
        volts = 1e-5 * (clean + noise / noise.std(axis=(0, 2), keepdims=True))
        stories = {
            name: xr.DataArray(
                part, sites | {"time_ms": _times_ms(layer)}, ("repetition", "site", "time_ms")
            )
            for (name, layer), part in zip(
                layers.items(), np.split(volts, ends[:-1], 2), strict=True
            )
        }
        write_stories(folder / f"sim{number:02}.nc", stories, {"simulated": 1})


def _times_ms(layer: xr.DataArray) -> np.ndarray:
    return np.arange(0, layer.frame_ms.values[-1] + _AFTER_MS, STEP_MS)


def _delayed(layer: xr.DataArray, lag_ms: float) -> np.ndarray:
    """Sample x node: the layer as it was ``lag_ms`` earlier, smoothed over about one sample."""
    centres_ms = layer.frame_ms.values + layer.length_ms / 2
    width = STEP_MS / 2 / (centres_ms[1] - centres_ms[0])
    smooth = ndimage.gaussian_filter1d(layer.values.T.astype(float), width)
    return np.transpose([np.interp(_times_ms(layer) - lag_ms, centres_ms, one) for one in smooth])
