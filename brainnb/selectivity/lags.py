"""One person's response to each phone instance, with every site at its own lag."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from .. import jobs
from ..stats.gaps import largest_complete_part
from .indices import f_ratio

STEP_MS = 10
LAST_LAG_MS = 500
_HALF_WINDOW = 9  # steps either way: 190 ms in all, as for nodes
_TURN_MS = 5000  # the halves take turns this long, so that few of their windows overlap
_VALUES_AT_ONCE = 2**22


class Timeline(NamedTuple):
    """One person's recordings end to end, with NaN between them."""

    values: np.ndarray  # step x site
    rows: np.ndarray  # which instances the person heard
    onsets: np.ndarray  # for each of those, its step in ``values``
    room_ms: np.ndarray  # and how long its recording goes on


def in_second_half(instances: pd.DataFrame) -> np.ndarray:
    """Deal sounds, and stretches of long ones, to two halves in turn."""
    return instances.groupby(["utterance", instances.start_ms // _TURN_MS]).ngroup().values % 2 == 1


def read_timeline(
    heard: Mapping[str, xr.DataArray], names: Sequence[str], instances: pd.DataFrame
) -> Timeline:
    """``names`` gives the stimulus for each number in ``instances.utterance``."""
    by_sound = instances.groupby("utterance").indices
    by_name = {names[number]: rows for number, rows in by_sound.items() if names[number] in heard}
    sites = next(iter(heard.values())).get_index("site")
    gap = np.full((LAST_LAG_MS // STEP_MS + 2 * _HALF_WINDOW, len(sites)), np.nan, np.float32)
    n_steps = sum(len(gap) + np.ptp(heard[name].time_ms.values) / STEP_MS for name in by_name)
    jobs.require_memory(12 * n_steps * len(sites), "One person's responses", "Use fewer sites.")
    parts, at = [gap], len(gap)
    onsets, room_ms = np.full((2, len(instances)), -1)
    for name, rows in by_name.items():
        response = heard[name]
        is_in_order = response.get_index("site").equals(sites)
        first, values = _in_steps(response if is_in_order else response.sel(site=sites))
        steps = np.rint(instances.start_ms.to_numpy(float)[rows] / STEP_MS).astype(int) - first
        onsets[rows] = at + steps.clip(-1, len(values))  # outside the recording lies a gap
        room_ms[rows] = STEP_MS * (len(values) - 1 - steps)
        parts += [values, gap]
        at += len(values) + len(gap)
    rows = np.flatnonzero(onsets >= 0)
    return Timeline(np.concatenate(parts), rows, onsets[rows], room_ms[rows])


def _in_steps(response: xr.DataArray) -> tuple[int, np.ndarray]:
    """The first step's number, and step x site: the mean of the finite repetitions and samples."""
    times_ms = response.time_ms.values
    sample_ms = np.ptp(times_ms) / (len(times_ms) - 1)
    values = response.variable.compute().transpose(..., "time_ms", "site").values
    values = _finite_mean(values.reshape(-1, *values.shape[-2:]), axis=0)
    n_joined = max(1, round(STEP_MS / sample_ms))
    n_means = len(values) // n_joined
    means = _finite_mean(values[: n_means * n_joined].reshape(n_means, n_joined, -1), axis=1)
    first_ms, mean_ms = times_ms[:n_joined].mean(), n_joined * sample_ms
    steps = np.arange(round(times_ms[0] / STEP_MS), round(times_ms[-1] / STEP_MS) + 1)
    nearest = np.rint((STEP_MS * steps - first_ms) / mean_ms).astype(int).clip(0, n_means - 1)
    return steps[0], means[nearest].astype(np.float32)


def _finite_mean(values: np.ndarray, axis: int) -> np.ndarray:
    is_finite = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis, float, where=is_finite) / is_finite.sum(axis)


def good_part(timeline: Timeline, lags_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which sites and instances to keep, so that each has a value at every lag and none is flat."""
    is_there = np.ones((len(timeline.onsets), timeline.values.shape[1]), bool)
    for lag_ms in lags_ms:
        is_there &= ~np.isnan(timeline.values[timeline.onsets + lag_ms // STEP_MS])
    is_there &= np.fmax.reduce(timeline.values) > np.fmin.reduce(timeline.values)
    return largest_complete_part(is_there)


def f_ratio_by_lag(
    values: np.ndarray, onsets: np.ndarray, labels: np.ndarray, lags_ms: np.ndarray
) -> np.ndarray:
    """Lag x site, from step x site."""
    n_parts = min(len(lags_ms), 1 + len(onsets) * values.shape[1] * len(lags_ms) // _VALUES_AT_ONCE)
    ratios = [
        f_ratio(values[onsets[:, None] + steps].reshape(len(onsets), -1), labels)
        for steps in np.array_split(lags_ms // STEP_MS, n_parts)
    ]
    return np.concatenate(ratios).reshape(len(lags_ms), -1)


def at_own_lags(
    values: np.ndarray,
    onsets: np.ndarray,
    labels: np.ndarray,
    is_second: np.ndarray,
    lags_ms: np.ndarray,
) -> np.ndarray:
    """Instance x site, z-scored: the mean over the window around each site's peak F-ratio.

    The best of 51 lags would make any noise look selective. So each half of the instances is
    measured at the lag that the other half chose.
    """
    windows = np.empty((len(onsets), values.shape[1]))
    around = np.arange(-_HALF_WINDOW, _HALF_WINDOW + 1)
    for own in (is_second, ~is_second):
        ratios = f_ratio_by_lag(values, onsets[~own], labels[~own], lags_ms)
        for site, lag_ms in enumerate(lags_ms[np.nan_to_num(ratios).argmax(axis=0)]):
            steps = onsets[own, None] + lag_ms // STEP_MS + around
            windows[own, site] = _finite_mean(values[steps, site], axis=1)
        # Otherwise the level at one lag against that at another would pass for a response.
        windows[own] -= windows[own].mean(axis=0)
    spreads = windows.std(axis=0)
    return (windows / np.where(spreads > 0, spreads, 1)).astype(np.float32)
