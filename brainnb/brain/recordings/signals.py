"""Cutting trials out of a run, a stretch at a time, so that no recording has to fit in memory."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import resample_poly

from ... import jobs
from .files import naming
from .runs import Run
from .settings import Settings
from .trials import BAD, BREAK, leave_out

BATCH_BYTES = 60e6
_NOTCH_REACH_S = 3.5  # half of MNE's notch filter, and a little more

Batch = tuple[pd.Index, np.ndarray]  # rows of the trial table, and trial x channel x sample


def line_frequencies_hz(line_noise_hz: float, rate_hz: float) -> np.ndarray:
    """The mains and its harmonics, as far as a notch fits under the Nyquist frequency."""
    return np.arange(line_noise_hz, 0.99 * rate_hz / 2 - 1, line_noise_hz)


def filtered(values: np.ndarray, rate_hz: float, settings: Settings) -> np.ndarray:
    """MNE's default filters, along the last axis and in place."""
    if settings.highpass_hz or settings.lowpass_hz:
        band_hz = settings.highpass_hz, settings.lowpass_hz
        values = mne.filter.filter_data(values, rate_hz, *band_hz, copy=False)
    if settings.line_noise_hz and len(hums := line_frequencies_hz(settings.line_noise_hz, rate_hz)):
        values = mne.filter.notch_filter(values, rate_hz, hums, copy=False)
    return values


def _require_filter_fits(run: Run, rate_hz: float, settings: Settings) -> None:
    if (settings.lowpass_hz or settings.highpass_hz or 0) >= rate_hz / 2:
        raise ValueError(
            f"{run.name} is sampled at {rate_hz:g} Hz, so lowpass_hz and highpass_hz must be under "
            f"{rate_hz / 2:g}."
        )


def _filter_reach(rate_hz: float, settings: Settings) -> int:
    """How many samples on either side of a stretch make its filtering equal the whole run's."""
    reach = round(_NOTCH_REACH_S * rate_hz) if settings.line_noise_hz else 0
    if settings.highpass_hz or settings.lowpass_hz:
        taps = mne.filter.create_filter(None, rate_hz, settings.highpass_hz, settings.lowpass_hz)
        reach += len(taps) // 2 + 1
    return reach


def resampling_ratio(rate_hz: float, new_rate_hz: float | None) -> Fraction:
    return Fraction((new_rate_hz or rate_hz) / rate_hz).limit_denominator(20_000)


def resampled(values: np.ndarray, rate_hz: float, new_rate_hz: float | None) -> np.ndarray:
    """Polyphase resampling along the last axis, at the exact ratio whatever the length."""
    ratio = resampling_ratio(rate_hz, new_rate_hz)
    if ratio == 1:
        return values
    offsets = values.mean(axis=-1, keepdims=True)  # a large one would leave a ripple
    return offsets + resample_poly(values - offsets, *ratio.as_integer_ratio(), -1, padtype="line")


def _sample_times_ms(data: Any) -> np.ndarray:
    return (
        data.time_ms.values.astype(float) if isinstance(data, xr.DataArray) else 1000 * data.times
    )


class Stretches:
    """Parts of a raw run, filtered as the whole would be: like MNE, each side of a break alone."""

    def __init__(self, run: Run, table: pd.DataFrame, names: list[str], settings: Settings) -> None:
        self.run, self._settings, self.rate_hz = run, settings, run.data.info["sfreq"]
        _require_filter_fits(run, self.rate_hz, settings)
        self._picks = [run.data.ch_names.index(name) for name in names]
        self._reach = _filter_reach(self.rate_hz, settings)
        self.span = int(max(BATCH_BYTES // (8 * len(names)), 2 * self._reach))  # to read at once
        n_bytes = 8.0 * len(names) * min(run.data.n_times, self.span + 2 * self._reach)
        jobs.require_memory(n_bytes, f"Filtering {run.name}", "Raise highpass_hz.")
        breaks = table[(table.run == run.name) & (table.reason == BREAK)]
        times_s = [*breaks.onset_s, *(breaks.onset_s + breaks.duration_s)]
        inner = np.rint(self.rate_hz * np.array(times_s)).astype(int).clip(0, run.data.n_times)
        self._edges = np.unique([0, *inner, run.data.n_times])

    def between_breaks(self, sample: int) -> np.ndarray:
        """The first sample of the unbroken part that holds this one, and that part's end."""
        return self._edges[np.searchsorted(self._edges, sample, "right") - 1 :][:2]

    def read(self, start: int, stop: int) -> np.ndarray:
        """Channel x sample, within one unbroken part."""
        (low, high), reach = self.between_breaks(start), self._reach
        # Near a part's end, take more on the other side: the filter has to fit in what is read.
        first = max(low, min(start - reach, high - 2 * reach))
        last = min(high, max(stop + reach, first + 2 * reach))
        with naming(self.run.path):
            values = self.run.data.get_data(self._picks, first, last)
        gaps = _fill_gaps(values)  # a filter would spread one NaN over everything
        values = filtered(values, self.rate_hz, self._settings)
        for number, is_gap in gaps.items():
            values[number, is_gap] = np.nan
        return values[:, start - first : stop - first]

    def read_padded(
        self, start: int, stop: int, is_good: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Any span, with no NaN; and the samples at which a good channel has no real value."""
        cuts = np.unique(np.clip(self._edges, start, stop))
        parts = [self.read(first, last) for first, last in itertools.pairwise(cuts)]
        if not parts:
            return np.zeros((len(is_good), stop - start)), np.ones(stop - start, bool)
        values, beyond = np.hstack(parts), (cuts[0] - start, stop - cuts[-1])
        is_gap = np.pad(~np.isfinite(values[is_good]).all(axis=0), beyond, constant_values=True)
        _fill_gaps(values)
        return np.pad(values, [(0, 0), beyond], "edge"), is_gap


def _fill_gaps(values: np.ndarray) -> dict[int, np.ndarray]:
    """Put each channel's median where it has no number, and return where that was."""
    gaps = {}
    for number, channel in enumerate(values):
        if (is_gap := ~np.isfinite(channel)).any():
            gaps[number] = is_gap
            channel[is_gap] = 0 if is_gap.all() else np.median(channel[~is_gap])
    return gaps


class Cutter:
    """One run's trials, each with time zero at the onset of its sound.

    Shifts are rounded to whole samples: interpolating would smooth some words more than others.
    """

    def __init__(self, run: Run, shifts_ms: pd.Series, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self.is_continuous = isinstance(run.data, mne.io.BaseRaw)
        if self.is_continuous:
            self.rate_hz = run.data.info["sfreq"]
            self._shifts = shifts_ms / 1000 * self.rate_hz
            times_ms = self._window_ms()
        else:
            recorded_ms = _sample_times_ms(run.data)
            self.rate_hz = 1000 * (len(recorded_ms) - 1) / np.ptp(recorded_ms)
            shifts = np.rint(shifts_ms / 1000 * self.rate_hz).astype(int)
            self._shifts = shifts - shifts.min()
            if len(recorded_ms) - self._shifts.max() < 2:
                raise ValueError(
                    f"The sounds start up to {shifts_ms.max():g} ms after their triggers, which "
                    f"leaves nothing of the epochs in {run.name}."
                )
            times_ms = recorded_ms[: len(recorded_ms) - self._shifts.max()]
            times_ms = times_ms - shifts.min() * 1000 / self.rate_hz
        _require_filter_fits(run, self.rate_hz, settings)
        self._first_ms, self._n_samples = times_ms[0], len(times_ms)
        if settings.resample_hz:
            step_ms = 1000 / settings.resample_hz
            times_ms = np.arange(times_ms[0], times_ms[-1] + 1e-6, step_ms)
        self.times_ms = times_ms.round(3) + 0.0

    def _window_ms(self) -> np.ndarray:
        """``epoch_ms`` in this run's samples, from a time that is a sample after resampling too."""
        start_ms, stop_ms = self.settings.window_ms
        step_ms = 1000 / (self.settings.resample_hz or self.rate_hz)
        start_ms, stop_ms = (round(time_ms / step_ms) * step_ms for time_ms in (start_ms, stop_ms))
        n_steps = np.ceil((stop_ms - start_ms) / 1000 * self.rate_hz - 1e-6)
        return start_ms + np.arange(n_steps + 1) * 1000 / self.rate_hz

    def batches(self, table: pd.DataFrame, names: list[str] | None) -> Iterator[Batch]:
        """The kept trials, filtered and resampled. Those that cannot be cut get their reason."""
        cut = self._from_raw if self.is_continuous else self._from_epochs
        for rows, values in cut(table, names):
            values = resampled(values, self.rate_hz, self.settings.resample_hz)
            yield rows, values[..., : len(self.times_ms)]

    def _kept(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table.run == self.run.name) & (table.reason == "")]

    def _from_epochs(self, table: pd.DataFrame, names: list[str] | None) -> Iterator[Batch]:
        data, kept = self.run.data, self._kept(table)
        n_values = (len(names) if names else data.shape[1]) * len(_sample_times_ms(data))
        step = max(1, int(BATCH_BYTES // (8 * n_values)))
        for rows in (kept.iloc[first : first + step] for first in range(0, len(kept), step)):
            if names is None:
                values = data.values[rows.trial]
            else:
                with naming(self.run.path):
                    values = data.get_data(item=rows.trial.to_numpy())
                values = values[:, [data.ch_names.index(name) for name in names]]
                values = filtered(values, self.rate_hz, self.settings)
            firsts = zip(values, self._shifts[rows.stimulus], strict=True)
            yield rows.index, np.stack([one[:, at : at + self._n_samples] for one, at in firsts])

    def _from_raw(self, table: pd.DataFrame, names: list[str] | None) -> Iterator[Batch]:
        raw, length = self.run.data, self._n_samples
        stretches = Stretches(self.run, table, names or [], self.settings)
        kept, events = self._kept(table), table[table.run == self.run.name]
        onsets = np.rint(kept.onset_s * self.rate_hz) + self._shifts[kept.stimulus].to_numpy()
        starts = np.rint(onsets + self._first_ms / 1000 * self.rate_hz).astype(int).sort_values()

        def leave_out_where(is_hit: pd.Series, reason: str) -> None:
            leave_out(table, table.index.isin(starts.index[is_hit]), reason)

        is_outside = (starts < 0) | (starts + length > raw.n_times)
        leave_out_where(is_outside, "epoch_ms reaches beyond the recording")
        for mark in events[events.reason.isin([BAD, BREAK])].itertuples():
            first, stop = np.rint(self.rate_hz * (mark.onset_s + np.array([0, mark.duration_s])))
            is_hit = (starts < stop) & (starts + length > first)
            leave_out_where(is_hit, f"rejected: it overlaps {mark.event}")
        starts = starts[table.reason[starts.index] == ""]

        n_at_once = max(1, int(BATCH_BYTES // (8 * len(names or []) * length)))
        while len(starts):
            first = starts.iloc[0]
            own = starts[starts < min(stretches.between_breaks(first)[1], first + stretches.span)]
            stretch = stretches.read(first, own.iloc[-1] + length)
            for some in (own.iloc[at : at + n_at_once] for at in range(0, len(own), n_at_once)):
                yield some.index, np.stack([stretch[:, at - first :][:, :length] for at in some])
            starts = starts.iloc[len(own) :]
            del stretch  # before the next is read
