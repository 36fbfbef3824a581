"""Clocks, and the timeline on which a person's sounds are laid end to end."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SLACK = 1e-3  # of a step: times this close are the same, whatever their rounding
_WIDEST_IN_SECONDS = 2


def even_step_ms(times_ms: np.ndarray, what: str) -> float:
    """The step of two or more times, which must rise evenly."""
    is_numbers = times_ms.dtype.kind in "fiu"
    if is_numbers and len(times_ms) > 1:
        step_ms = (float(times_ms[-1]) - float(times_ms[0])) / (len(times_ms) - 1)
        even_ms = times_ms[0] + step_ms * np.arange(len(times_ms))
        if step_ms > 0 and np.abs(times_ms - even_ms).max() < step_ms / 4:
            return step_ms
    raise ValueError(f"{what} must be two or more numbers that rise in equal steps.")


def lags_in_samples(lags_ms: tuple[float, float], step_ms: float) -> range:
    """The whole samples from the first lag to the last."""
    first, last = np.divide(lags_ms, step_ms)
    lags = range(int(np.ceil(first - SLACK)), int(np.floor(last + SLACK)) + 1)
    if not lags:
        raise ValueError(
            f"lags_ms is {lags_ms}, which holds no multiple of the samples' step, {step_ms:g} ms."
        )
    if lags == range(1) and 0 < lags_ms[1] - lags_ms[0] <= _WIDEST_IN_SECONDS:
        raise ValueError(f"lags_ms is {lags_ms}, which looks like seconds. Give it in ms.")
    return lags


class Stretch(NamedTuple):
    """The samples that were recorded during one sound."""

    stimulus: str
    first_ms: float
    n_samples: int


@dataclass(frozen=True)
class Timeline:
    """Sounds end to end, with so much room around each that no lag reaches another.

    People who heard the same sounds on the same clock have equal timelines.
    """

    stretches: tuple[Stretch, ...]
    step_ms: float
    lag_range: range

    @property
    def lags(self) -> np.ndarray:
        return np.array(self.lag_range)

    @property
    def span(self) -> int:
        """The number of samples that one prediction involves, its own included."""
        return max(self.lag_range[-1], 0) - min(self.lag_range[0], 0) + 1

    @functools.cached_property
    def rows(self) -> list[slice]:
        """Where each sound lies."""
        lengths = [stretch.n_samples for stretch in self.stretches]
        stops = np.cumsum(np.add(lengths, self.span)).tolist()
        return [slice(stop - length, stop) for stop, length in zip(stops, lengths, strict=True)]

    def __len__(self) -> int:
        return self.rows[-1].stop + self.span

    @functools.cached_property
    def ages(self) -> np.ndarray:
        """Each sample's number within its sound, and -1 between sounds."""
        ages = np.full(len(self), -1)
        for rows in self.rows:
            ages[rows] = np.arange(rows.stop - rows.start)
        return ages
