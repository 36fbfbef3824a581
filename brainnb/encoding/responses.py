"""People's responses: checked by their labels first, and read only when their turn comes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr

from ..stats.gaps import largest_complete_part
from ..text import name_some
from .features import Sound
from .timeline import SLACK, Stretch, Timeline, even_step_ms, lags_in_samples

Responses = Mapping[str, Mapping[str, xr.DataArray]]
_VALUES_AT_ONCE = 2**20


class Recording(NamedTuple):
    """One person's good sites on their timeline, as z-scores, and zero at every bad sample."""

    values: np.ndarray  # sample x good site
    spreads: np.ndarray  # good site: the standard deviation, in the recording's unit
    is_good_site: np.ndarray
    is_good_sample: np.ndarray


@dataclass
class Listener:
    """One person. Each stretch of the timeline has one or more takes, which start with it."""

    subject: str
    timeline: Timeline
    takes: list[list[xr.DataArray]]

    def read(self) -> Recording:
        values = np.full((len(self.timeline), self.takes[0][0].sizes["site"]), np.nan)
        for rows, takes in zip(self.timeline.rows, self.takes, strict=True):
            _average_into(values[rows], takes)
        is_good_site, is_good_sample = largest_complete_part(~np.isnan(values))
        values[~is_good_sample] = np.nan
        is_good_site &= _varies(values)
        if not is_good_site.any():
            raise ValueError(f"The responses of {self.subject} are all NaN or flat.")
        values -= values.mean(axis=0, where=is_good_sample[:, None])
        values[~is_good_sample] = 0
        spreads = np.sqrt(np.einsum("ts,ts->s", values, values) / is_good_sample.sum())
        values /= np.where(is_good_site, spreads, np.nan)
        z_scores = values.astype(np.float32).compress(is_good_site, axis=1)
        return Recording(z_scores, spreads[is_good_site], is_good_site, is_good_sample)


def _average_into(means: np.ndarray, takes: list[xr.DataArray]) -> None:
    """Fill sample x site with the mean of the finite repetitions. A flat site stays NaN."""
    step = max(1, _VALUES_AT_ONCE // means.shape[1])
    for first in range(0, len(means), step):
        part = means[first : first + step]
        totals, counts = np.zeros(part.shape), np.zeros(part.shape, np.int32)
        for take in takes:
            read = take.variable.isel(time_ms=slice(first, first + len(part))).compute()
            ordered = read.transpose(..., "time_ms", "site").values
            for repetition in ordered if ordered.ndim == 3 else [ordered]:
                is_finite = np.isfinite(repetition)
                totals[: len(repetition)] += np.where(is_finite, repetition, 0)
                counts[: len(repetition)] += is_finite
        np.divide(totals, counts, out=part, where=counts > 0)
    means[:, ~_varies(means)] = np.nan


def _varies(values: np.ndarray) -> np.ndarray:
    """Whether each column has two different values, NaN apart."""
    return np.fmax.reduce(values) > np.fmin.reduce(values)


def open_listeners(
    responses: Responses,
    sounds: Mapping[str, Sound],
    first_names: Mapping[str, str],
    lags_ms: tuple[float, float],
) -> list[Listener]:
    """Check everything that the labels can tell, and read no value."""
    _check_axes(responses, sounds)
    step_ms, sites = _common_step_ms(responses), _common_sites(responses)
    lags = lags_in_samples(lags_ms, step_ms)
    listeners = []
    for subject, heard in responses.items():
        by_sound = defaultdict(list)
        for stimulus, response in heard.items():
            what = f"The recording of {subject} for {stimulus}"
            take = _during(sounds[stimulus], _with_sites(response, sites, what), step_ms, what)
            by_sound[first_names[stimulus]].append(take)
        names = sorted(by_sound, key=str)
        stretches = tuple(_stretch(subject, name, by_sound[name], step_ms) for name in names)
        timeline = Timeline(stretches, step_ms, lags)
        if timeline.span > sum(stretch.n_samples for stretch in stretches):
            raise ValueError(
                f"lags_ms is {lags_ms}, which is longer than all that {subject} heard."
            )
        listeners.append(Listener(subject, timeline, [by_sound[name] for name in names]))
    return listeners


def _check_axes(responses: Responses, sounds: Mapping[str, Sound]) -> None:
    shape = "{stimulus: [repetition] x site x time_ms}"
    if not isinstance(responses, Mapping) or not responses:
        raise ValueError(f"responses must be a dictionary, {{subject: {shape}}}.")
    for subject, heard in responses.items():
        if not isinstance(heard, Mapping) or not heard:
            raise ValueError(f"The responses of {subject} must be a dictionary, {shape}.")
        if unknown := [stimulus for stimulus in heard if stimulus not in sounds]:
            raise ValueError(f"{subject} heard {name_some(unknown)}, which features lacks.")
        for stimulus, response in heard.items():
            is_labelled = isinstance(response, xr.DataArray) and "time_ms" in response.coords
            has_axes = is_labelled and set(response.dims) - {"repetition"} == {"site", "time_ms"}
            if not has_axes or not response.size:
                raise ValueError(
                    f"The recording of {subject} for {stimulus} must be a DataArray of "
                    "[repetition] x site x time_ms, with its times, and not empty."
                )


def _common_step_ms(responses: Responses) -> float:
    """The step that most recordings have. No other may drift from it by a quarter of a sample."""
    steps_ms, lengths = {}, {}
    for subject, heard in responses.items():
        for stimulus, response in heard.items():
            name = f"{subject} for {stimulus}"
            steps_ms[name] = even_step_ms(response.time_ms.values, f"time_ms of {name}")
            lengths[name] = response.sizes["time_ms"]
    typical_ms = np.quantile(list(steps_ms.values()), 0.5, method="lower")
    alike = [name for name in steps_ms if abs(steps_ms[name] / typical_ms - 1) < SLACK]
    step_ms = steps_ms[max(alike, key=lengths.__getitem__)]  # the longest tells it best
    for name, own_ms in steps_ms.items():
        if abs(own_ms - step_ms) * lengths[name] > step_ms / 4:
            raise ValueError(
                f"The recording of {name} is at {1000 / own_ms:g} Hz, and others are at "
                f"{1000 / step_ms:g} Hz. Resample them to one rate."
            )
    return step_ms


def _common_sites(responses: Responses) -> tuple:
    everyone = (response for heard in responses.values() for response in heard.values())
    return Counter(tuple(one.site.values.tolist()) for one in everyone).most_common(1)[0][0]


def _with_sites(response: xr.DataArray, sites: tuple, what: str) -> xr.DataArray:
    own = tuple(response.site.values.tolist())
    if own == sites:
        return response
    odd = (Counter(own) - Counter(sites)) + (Counter(sites) - Counter(own))
    if odd or len(set(own)) < len(own):
        raise ValueError(
            f"{what} differs from the others in its sites: {name_some(odd) or 'their order'}. "
            "Give a missing site as NaN."
        )
    return response.sel(site=list(sites))


def _during(sound: Sound, response: xr.DataArray, step_ms: float, what: str) -> xr.DataArray:
    times_ms, slack_ms = response.time_ms.values, sound.slack_ms + step_ms
    first, stop = times_ms.searchsorted(np.array([sound.start_ms, sound.end_ms]) - SLACK * step_ms)
    is_cut = times_ms[0] > sound.start_ms + slack_ms or times_ms[-1] < sound.end_ms - slack_ms
    if is_cut or stop <= first:
        raise ValueError(
            f"{what} is shorter than its sound: it runs from {times_ms[0]:g} to "
            f"{times_ms[-1]:g} ms, and the sound from {sound.start_ms:g} to {sound.end_ms:g} ms."
        )
    return response.isel(time_ms=slice(first, stop))


def _stretch(subject: str, name: str, takes: list[xr.DataArray], step_ms: float) -> Stretch:
    firsts_ms = [float(take.time_ms.values[0]) for take in takes]
    if np.ptp(firsts_ms) > step_ms / 4:
        raise ValueError(
            f"{subject} heard {name} under several names, and those recordings are sampled at "
            "different times. Give them as repetitions on one time_ms."
        )
    return Stretch(name, round(firsts_ms[0], 6), max(take.sizes["time_ms"] for take in takes))
