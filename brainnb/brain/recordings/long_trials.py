"""Responses to stories: each trial as long as its sound, with NaN in its bad stretches."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from ... import jobs
from ...store import Cache
from ..stories import write_trials
from .cleaning import why_rejected
from .responses import TrialFile
from .runs import Run
from .sensor_data import Noise, SensorData
from .signals import Stretches, resampled, resampling_ratio
from .trials import BAD, BREAK, leave_out, why_left_out

TAIL_MS = 500  # the brain still answers after the sound has ended
_SLACK_MS = 30  # by which a recording may be shorter than its sound
_REJECTION_S = 1
_ALL_BAD = "rejected: all of it is bad"
_RESAMPLING_REACH = 12  # samples at the lower rate


def write_long_trials(
    data: SensorData, lengths_ms: pd.Series, scratch: IO[bytes], target: Path, cache: Cache
) -> dict[str, float]:
    """Write a person's stories, and return how many seconds there are and how many are bad."""
    settings, table = data.settings, data.table
    rates_hz = {settings.resample_hz or run.data.info["sfreq"] for run in data.runs}
    if len(rates_hz) > 1:
        raise ValueError(f"The runs of {data.person.name} differ in their rates. Set resample_hz.")
    rate_hz, file, noise = rates_hz.pop(), TrialFile(scratch), Noise()
    trials, pieces, n_bad = [], [], 0
    for run in data.runs:
        matrix, stretches = (
            data.matrix(run),
            Stretches(run, table, data.channels.info.ch_names, settings),
        )
        kept = table[(table.run == run.name) & (table.reason == "")]
        for row in jobs.progress(list(kept.itertuples()), f"Cutting {run.name}"):
            start_s = row.onset_s + settings.audio_delay_ms / 1000
            if not _is_whole(run, row, start_s, lengths_ms[row.stimulus] / 1000, table):
                continue
            n_samples = int((lengths_ms[row.stimulus] + TAIL_MS) / 1000 * rate_hz) + 1
            numbers, total, n_good = [], 0.0, 0
            rejections: Counter[str] = Counter()
            for block in _blocks(data, stretches, matrix, start_s, n_samples, rate_hz, rejections):
                good = block[:, ~np.isnan(block[0])]
                if good.size:  # a story has no silent baseline, so all of it stands for the noise
                    noise.add(good - good.mean(axis=1, keepdims=True))
                total, n_good = total + good.sum(axis=1, keepdims=True), n_good + good.shape[1]
                numbers.append(len(file))
                file.add(len(file), data.without_lost(block))
            if not n_good:
                reason = max(rejections, key=rejections.__getitem__, default=_ALL_BAD)
                leave_out(table, table.index == row.Index, reason)
                continue
            trials.append((row.stimulus, n_samples))
            pieces += [(number, total / n_good) for number in numbers]
            n_bad += n_samples - n_good
    if not trials:
        raise ValueError(f"No trial of {data.person.name} is left. {why_left_out(table)}")
    frame, scales = data.frame(noise, cache)
    blocks = ((file.read(number) - mean) / scales for number, mean in pieces)
    write_trials(target, frame.assign_attrs(first_ms=0.0, step_ms=1000 / rate_hz), trials, blocks)
    return {"seconds": sum(n for _, n in trials) / rate_hz, "bad_seconds": n_bad / rate_hz}


def _is_whole(run: Run, row: Any, start_s: float, length_s: float, table: pd.DataFrame) -> bool:
    recorded_s = run.data.n_times / run.data.info["sfreq"]
    if start_s < 0 or start_s + length_s > recorded_s + _SLACK_MS / 1000:
        raise ValueError(
            f"{run.name} is shorter than its sound: it lasts {recorded_s:.2f} s, and "
            f"{row.stimulus!r} runs from {start_s:.2f} to {start_s + length_s:.2f} s."
        )
    # After a pause of unknown length, the recording no longer keeps time with the sound.
    pauses = table[(table.run == run.name) & (table.reason == BREAK)]
    pauses = pauses[pauses.event.str.upper() != "BAD_ACQ_SKIP"]
    for pause in pauses[pauses.onset_s.between(start_s, start_s + length_s, "neither")].event:
        leave_out(table, table.index == row.Index, f"rejected: it overlaps {pause}")
    return table.reason[row.Index] == ""


def _blocks(
    data: SensorData,
    stretches: Stretches,
    matrix: np.ndarray,
    start_s: float,
    n_samples: int,
    rate_hz: float,
    rejections: Counter[str],
) -> Iterator[np.ndarray]:
    """One trial in blocks of used channel x sample. Rejected seconds are counted by reason."""
    up, down = resampling_ratio(stretches.rate_hz, rate_hz).as_integer_ratio()
    # Blocks and their margins are whole numbers of samples at both rates.
    margin = -(-_RESAMPLING_REACH // min(up, down)) * (up != down)
    step = max(1, stretches.span // down)
    events = data.table[data.table.run == stretches.run.name]
    marks = events[events.reason.isin([BAD, BREAK]) & (events.duration_s > 0)]
    origin, n_units = round(start_s * stretches.rate_hz), -(-n_samples // up)
    for first in range(0, n_units, step):
        stop = min(first + step, n_units)
        start, end = origin + down * (first - margin), origin + down * (stop + margin)
        values, is_gap = stretches.read_padded(start, end, data.is_good)
        block = matrix @ resampled(values, stretches.rate_hz, rate_hz)[:, up * margin :]
        block = block[:, : min(up * stop, n_samples) - up * first]
        times_s = start_s + (up * first + np.arange(block.shape[1])) / rate_hz
        gaps_before = np.append(0, np.cumsum(is_gap))
        edges = np.minimum(down * margin + np.arange(block.shape[1] + 1) * down / up, len(is_gap))
        is_bad = gaps_before[np.ceil(edges[1:]).astype(int)] > gaps_before[edges[:-1].astype(int)]
        for mark in marks.itertuples():
            is_bad |= (times_s >= mark.onset_s) & (times_s <= mark.onset_s + mark.duration_s)
        seconds = (times_s - start_s) // _REJECTION_S
        for second in np.unique(seconds) if data.settings.limits else ():
            is_own = seconds == second
            if reason := why_rejected(block[:, is_own], data.used_info, data.settings):
                is_bad[is_own] = True
                rejections[reason] += 1
        block[:, is_bad] = np.nan
        yield block
