"""A simulated MEG study: planted activity and noise, through a real forward model and back."""

from collections.abc import Mapping
from pathlib import Path

import mne
import numpy as np
import xarray as xr

from ... import jobs
from ...store import Cache, write_netcdf
from ..cortex import cortex_sites, patches
from ..recordings.heads import template_forward
from ..recordings.sources import inverse_kernel, make_inverse
from ..sensors import positions_mm
from ..studies import write_person
from .effects import Effect

_SENSOR_NOISE = {"mag": 20e-15, "grad": 5e-13}  # T and T/m
_BACKGROUND_SHARE = 1.0  # the power of ongoing brain activity, as a multiple of sensor noise
_NOISE_STEP_MS = 5  # noise has the same bandwidth at every sampling rate
_PLANTED_RADIUS_MM = 10
_SIGNAL_TO_NOISE = 2 / 3  # at strength 1, in whitened sensor units; leaves a peak rho near 0.1


def neuromag_info(sample_rate_hz: float = 200) -> mne.Info:
    """The 306 sensors of a VectorView system, around a head in the usual place."""
    canonical = mne.channels.read_meg_canonical_info("neuromag", verbose="error")
    info = mne.create_info(canonical.ch_names, sample_rate_hz, canonical.get_channel_types())
    for channel, known in zip(info["chs"], canonical["chs"], strict=True):
        channel.update(loc=known["loc"], coil_type=known["coil_type"])
    info["dev_head_t"] = mne.transforms.Transform(
        "meg", "head", mne.transforms.translation(0, 0, 0.04)
    )
    info["description"] = "simulated"
    return info


def template_head(cache: Cache | None = None) -> xr.Dataset:
    """The head of every simulated person: fsaverage5 among 306 VectorView sensors.

    Parameters
    ----------
    cache : Cache, optional

    Returns
    -------
    Dataset
        ``gain`` (the forward model) and ``kernel`` (the minimum-norm inverse), each site x channel
        for the whole cortex, and the sensors' ``noise`` covariance, all in SI units.
    """

    def build(folder: Path) -> None:
        info, sites = neuromag_info(), cortex_sites("all")
        forward = template_forward(info)  # large, and not needed again
        fixed = mne.convert_forward_solution(forward, force_fixed=True, verbose="error")
        gain = fixed["sol"]["data"]
        levels = np.array([_SENSOR_NOISE[kind] for kind in info.get_channel_types()])
        white = gain / levels[:, None]
        background = white @ white.T * (_BACKGROUND_SHARE * len(white) / np.square(white).sum())
        noise = (background + np.eye(len(white))) * np.outer(levels, levels)
        inverse = make_inverse(info, forward, mne.Covariance(noise, info.ch_names, [], [], 10_000))
        variables = {
            "kernel": inverse_kernel(info, inverse, sites).astype(np.float32),
            "gain": (("site", "channel"), gain.T),
            "noise": (("channel", "other_channel"), noise),
        }
        write_netcdf(xr.Dataset(variables), folder / "head.nc")

    cache = cache or Cache()
    folder = cache.get("head", _BACKGROUND_SHARE, build)
    return xr.load_dataset(folder / "head.nc", engine="h5netcdf")


def simulate_sensors(
    head: xr.Dataset,
    activations: Mapping[str, xr.DataArray],
    effects: list[Effect],
    times_ms: np.ndarray,
    random: np.random.Generator,
    strength: float = 1,
    n_repetitions: int = 1,
) -> xr.DataArray:
    """One person's sensor data, repetition x stimulus x channel x time_ms.

    Each person mixes a layer's nodes into the vertices near its site in their own random way.
    ``times_ms`` counts from the sound's onset.
    """
    stimuli = next(iter(activations.values())).stimulus.values
    colour = np.linalg.cholesky(head.noise.values)
    knots_ms = np.arange(times_ms[0], times_ms[-1] + _NOISE_STEP_MS, _NOISE_STEP_MS)
    shape = (n_repetitions, len(stimuli), len(colour), len(knots_ms))
    # The mean of the repetitions is as noisy as a single one would be.
    noise = (colour * np.sqrt(n_repetitions)).astype(np.float32) @ random.standard_normal(
        shape, np.float32
    )
    sensors = noise @ _interpolation(knots_ms, times_ms)
    for effect in effects:
        layer = (
            activations[effect.layer]
            .sel(stimulus=stimuli)
            .transpose("stimulus", "node", "frame_ms")
        )
        # Centred and scaled over nodes, two words' product is their correlation in the layer.
        frames = layer.values - layer.values.mean(axis=1, keepdims=True)
        frames /= frames.std(axis=1, keepdims=True) + 1e-30
        frames /= np.sqrt(frames.var(axis=0).mean(axis=0)) + 1e-30
        near = _near(head.site, effect.site)
        fields = head.gain.values[near].T @ random.standard_normal((len(near), layer.sizes["node"]))
        whitened = np.linalg.solve(colour, fields) @ (frames - frames.mean(axis=0))
        size = np.sqrt(np.square(whitened).sum(axis=1).mean()) + 1e-30
        fields *= strength * effect.strength * _SIGNAL_TO_NOISE / size
        centres_ms = layer.frame_ms.values + layer.attrs.get("length_ms", 0) / 2 + effect.latency_ms
        sensors += (fields @ frames).astype(np.float32) @ _interpolation(centres_ms, times_ms)
    coords = {"stimulus": stimuli, "channel": head.channel.values, "time_ms": times_ms}
    return xr.DataArray(sensors, coords, ("repetition", *coords), attrs={"simulated": 1})


def _near(sites: xr.DataArray, centre: str) -> np.ndarray:
    points_mm, index = positions_mm(sites), sites.get_index("site").get_loc(centre)
    close = np.flatnonzero(
        np.linalg.norm(points_mm - points_mm[index], axis=1) <= _PLANTED_RADIUS_MM
    )
    return close[patches(sites[close], _PLANTED_RADIUS_MM)[close == index].indices]


def _interpolation(knots_ms: np.ndarray, times_ms: np.ndarray) -> np.ndarray:
    """Weights, knot x time, that join evenly spaced values with straight lines."""
    step_ms = knots_ms[1] - knots_ms[0] if len(knots_ms) > 1 else 10
    return np.maximum(0, 1 - np.abs(knots_ms[:, None] - times_ms) / step_ms).astype(np.float32)


def simulated_people(n_people: int, seed: int) -> list[tuple[str, np.random.Generator]]:
    return [(f"sub-{n:02d}", np.random.default_rng([seed, n])) for n in range(1, n_people + 1)]


def simulate_study(
    activations: Mapping[str, xr.DataArray],
    effects: list[Effect],
    sites: xr.DataArray,
    cache: Cache,
    *,
    n_people: int = 16,
    sample_rate_hz: float = 200,
    strength: float = 1,
    n_repetitions: int = 1,
    seed: int = 0,
) -> Path:
    """Simulate a MEG study in source space, from -150 to 600 ms.

    Parameters
    ----------
    activations : dict of DataArray, stimulus x frame_ms x node
        The layers that can be planted.
    effects : list of Effect
        With none, this is the unplanted control: the same words, and the same noise.
    sites : DataArray, site
        The vertices to estimate, as from ``cortex_sites``.
    cache : Cache
        Where the study is kept.
    n_people : int
    sample_rate_hz : float
    strength : float
        The size of the effects; 1 leaves a peak rho near 0.1.
    n_repetitions : int
        Of each word. Their mean is as noisy as a single one would be.
    seed : int

    Returns
    -------
    Path
        The study's folder, for ``open_study``.
    """

    def build(folder: Path) -> None:
        head = template_head(cache)
        times_ms = np.arange(-150, 600, 1000 / sample_rate_hz)
        kernel = head.kernel.sel(site=sites.values)

        def simulate(person: tuple[str, np.random.Generator]) -> None:
            name, random = person
            sensors = simulate_sensors(
                head, activations, effects, times_ms, random, strength, n_repetitions
            )
            sensors = sensors if n_repetitions > 1 else sensors.squeeze("repetition")
            write_person(folder / f"{name}.nc", sensors, kernel, in_16_bits=True)

        n_trials = n_repetitions * len(words)
        n_threads = jobs.n_workers(16 * n_trials * head.sizes["channel"] * len(times_ms))
        list(jobs.on_threads(simulate, simulated_people(n_people, seed), "Simulating", n_threads))

    planted = [[effect, activations[effect.layer]] for effect in effects]
    words = next(iter(activations.values())).stimulus.values
    return cache.get(
        "simulated",
        [
            planted,
            words,
            sites.values,
            n_people,
            float(sample_rate_hz),
            float(strength),
            n_repetitions,
            seed,
        ],
        build,
    )
