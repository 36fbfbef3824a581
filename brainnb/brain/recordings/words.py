"""Responses to words: trials of one length, each from the onset of its sound."""

from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from ... import jobs
from ...store import Cache
from .cleaning import why_rejected
from .responses import TrialFile, write_responses
from .sensor_data import Noise, SensorData
from .signals import Cutter
from .trials import leave_out, why_left_out

BASELINE_MS = 100


def write_words(
    data: SensorData, shifts_ms: pd.Series, scratch: IO[bytes], target: Path, cache: Cache
) -> None:
    cutters = [Cutter(run, shifts_ms, data.settings) for run in data.runs]
    times_ms = cutters[0].times_ms
    for cutter in cutters:
        if not np.array_equal(cutter.times_ms, times_ms):
            raise ValueError(
                f"{cutter.run.name} and {data.runs[0].name} differ in their times. If only their "
                "rates differ, set resample_hz."
            )
    trials, noise = TrialFile(scratch), Noise(is_enough=times_ms[0] <= -BASELINE_MS / 2)
    for cutter in cutters:
        _cut_run(data, cutter, trials, noise)
    if not noise.n_samples:
        raise ValueError(f"No trial of {data.person.name} is left. {why_left_out(data.table)}")
    frame, scales = data.frame(noise, cache)
    frame = frame.assign_coords(time_ms=times_ms)
    write_responses(target, trials, data.table, frame, data.settings.keep_repetitions, scales)


def _cut_run(data: SensorData, cutter: Cutter, trials: TrialFile, noise: Noise) -> None:
    """Clean each trial, and keep it or give the reason why not."""
    names, table, matrix = data.channels.info.ch_names, data.table, data.matrix(cutter.run)
    is_baseline = (cutter.times_ms >= -BASELINE_MS) & (cutter.times_ms <= 0)
    if is_baseline.sum() < 2:  # epochs that start with the sound have only their first samples
        is_baseline = np.arange(len(is_baseline)) < 2
    is_plain = np.array_equal(matrix, np.eye(len(names)))
    for rows, values in jobs.progress(cutter.batches(table, names), f"Cutting {cutter.run.name}"):
        for row, trial in zip(rows, values, strict=True):
            trial[~data.is_good] = np.nan_to_num(trial[~data.is_good])
            if (has_gap := ~np.isfinite(trial).all(axis=1)).any():
                leave_out(
                    table, table.index == row, f"rejected: {names[has_gap.argmax()]} holds NaN"
                )
                continue
            trial = trial if is_plain else matrix @ trial
            if cutter.is_continuous:
                trial = trial - trial[:, is_baseline].mean(axis=1, keepdims=True)
            if reason := why_rejected(trial, data.used_info, data.settings):
                leave_out(table, table.index == row, reason)
                continue
            noise.add(trial[:, is_baseline])
            trials.add(row, data.without_lost(trial))
