"""The stretches of a recording of any length in which somebody may be speaking."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from .audio import SAMPLES_PER_MS, read_blocks

_STEP_MS = 10
_STEP = _STEP_MS * SAMPLES_PER_MS
_LONGEST_STEPS = 3000
_CUT_STEPS = 25  # a cut is made in the quietest stretch of this length
_MARGIN_STEPS = 40
_LONG_PAUSE_STEPS = 150
_LEAST_RISE_DB = 6  # steady noise stays well under this, and speech in noise well over


def sounding_stretches(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    """Each stretch's start in ms, and its samples. None is over 30 s, and silence has none."""
    for start_ms, audio in _cut_at_pauses(path):
        levels_db = _levels_db(audio)
        for first, stop in _sounding(levels_db):
            yield start_ms + first * _STEP_MS, audio[first * _STEP : stop * _STEP]


def _cut_at_pauses(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    start_ms, waiting, half = 0, np.empty(0, np.float32), _LONGEST_STEPS // 2
    for block in read_blocks(path):
        waiting = np.concatenate([waiting, block])
        while len(waiting) > _LONGEST_STEPS * _STEP:
            levels_db = _levels_db(waiting[: _LONGEST_STEPS * _STEP])
            cut = half + int(ndimage.uniform_filter1d(levels_db, _CUT_STEPS)[half:].argmin())
            yield start_ms, waiting[: cut * _STEP]
            start_ms, waiting = start_ms + cut * _STEP_MS, waiting[cut * _STEP :]
    if len(waiting) >= _STEP:
        yield start_ms, waiting


def _levels_db(audio: np.ndarray) -> np.ndarray:
    """The level of each step, without rumble and clicks."""
    changes = np.diff(audio, prepend=audio[0])[: len(audio) // _STEP * _STEP].reshape(-1, _STEP)
    return ndimage.median_filter(10 * np.log10(np.square(changes).mean(axis=1) + 1e-14), 7)


def _sounding(levels_db: np.ndarray) -> Iterator[tuple[int, int]]:
    loud = np.flatnonzero(levels_db > np.percentile(levels_db, 5) + _LEAST_RISE_DB)
    for run in np.split(loud, np.flatnonzero(np.diff(loud) > _LONG_PAUSE_STEPS) + 1):
        # Noise that starts after digital silence is loud, but does not vary.
        if len(run) and np.ptp(np.percentile(levels_db[run], [5, 100])) > _LEAST_RISE_DB:
            yield max(0, int(run[0]) - _MARGIN_STEPS), int(run[-1]) + _MARGIN_STEPS
