"""A sound of any length, heard a stretch at a time."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import xarray as xr

from ..speech.audio import SAMPLES_PER_MS
from .layers import Layers, as_layer, checked_layers, require_frame

CHUNK_MS = 20_000  # of layers whose look-ahead is bounded
PAST_MS = 10_000
_SAMPLES_AT_ONCE = 16_000 * SAMPLES_PER_MS
_LONGEST_CYCLE_MS = 30_000
_OPENING_MS = 5000  # enough to tell a layer's timing

# From sound x sample to each layer's sound x frame x node.
Run = Callable[[np.ndarray], Mapping[str, Sequence[np.ndarray] | np.ndarray]]


class Context(NamedTuple):
    """What a layer that would see the whole sound may hear around each frame, at most and least."""

    lookahead_ms: float
    past_ms: float


class Timing(NamedTuple):
    """When a layer's frames are, as ``as_layer`` takes it."""

    step_ms: float
    length_ms: float
    lookahead_ms: float
    first_ms: float

    @property
    def first_end_ms(self) -> float:
        return self.first_ms + self.length_ms

    def n_ended(self, time_ms: float) -> int:
        """The number of frames that end by then."""
        return max(0, math.floor((time_ms - self.first_end_ms) / self.step_ms + 1e-6) + 1)

    def layer(self, values: np.ndarray, first_frame: int) -> xr.DataArray:
        first_ms = self.first_ms + first_frame * self.step_ms
        return as_layer(values, self.step_ms, self.length_ms, self.lookahead_ms, first_ms)


def timing_of(name: str, layer: xr.DataArray) -> Timing:
    starts_ms = layer.frame_ms.values.astype(float)
    steps_ms = np.diff(starts_ms)
    if not len(steps_ms) or steps_ms.min() <= 0 or np.ptp(steps_ms) > 1e-3 * steps_ms.mean():
        raise ValueError(f"For a long sound, {name} needs two or more frames in equal steps.")
    step_ms = (starts_ms[-1] - starts_ms[0]) / len(steps_ms)
    return Timing(step_ms, float(layer.length_ms), float(layer.lookahead_ms), starts_ms[0])


def function_in_chunks(
    hear: Callable[[np.ndarray], Layers], audio: np.ndarray, context: Context
) -> Iterator[Layers]:
    """``in_chunks`` for a model of which only its outputs are known."""
    opening = checked_layers(hear(audio[: _samples(_OPENING_MS)]))
    is_bounded = all(np.isfinite(layer.lookahead_ms) for layer in opening.values())
    if is_bounded and len(audio) <= _samples(_OPENING_MS):
        yield opening
        return

    def run(sounds: np.ndarray) -> dict[str, list[np.ndarray]]:
        heard = [checked_layers(hear(sound)) for sound in sounds]
        return {name: [layers[name].values for layers in heard] for name in opening}

    timings = {name: timing_of(name, layer) for name, layer in opening.items()}
    nodes = {name: layer.drop_vars("frame_ms")[0].coords for name, layer in opening.items()}
    for chunk in in_chunks(run, timings, audio, context):
        yield {name: layer.assign_coords(nodes[name]) for name, layer in chunk.items()}


def in_chunks(
    run: Run, timings: Mapping[str, Timing], audio: np.ndarray, context: Context
) -> Iterator[Layers]:
    """Consecutive frames of some of the layers, until every layer has all of its own."""
    bounded = {name: own for name, own in timings.items() if np.isfinite(own.lookahead_ms)}
    if bounded:
        ahead_ms = max(own.lookahead_ms + own.step_ms for own in bounded.values())
        # What a layer sees ahead, it often sees behind too.
        past_ms = PAST_MS + max(own.lookahead_ms + own.length_ms for own in bounded.values())
        yield from _slide(run, bounded, audio, CHUNK_MS, past_ms, ahead_ms)
    if unbounded := {name: own for name, own in timings.items() if name not in bounded}:
        chunk_ms = context.lookahead_ms
        first_stop_ms = _first_stop(unbounded, chunk_ms) / SAMPLES_PER_MS
        stated = {
            name: own._replace(lookahead_ms=max(chunk_ms, first_stop_ms - own.first_end_ms))
            for name, own in unbounded.items()
        }
        past_ms = max(context.past_ms, *(own.length_ms for own in unbounded.values()))
        yield from _slide(run, stated, audio, chunk_ms, past_ms, 0)


def _samples(time_ms: float) -> int:
    return math.ceil(time_ms * SAMPLES_PER_MS - 1e-6)


def _first_stop(timings: Mapping[str, Timing], chunk_ms: float) -> int:
    """No model is given less audio than one frame of each layer."""
    return _samples(max(chunk_ms, *(own.first_end_ms for own in timings.values())))


def _cycle(timings: Mapping[str, Timing]) -> int:
    """The fewest samples that are a whole number of every layer's steps."""
    steps = [Fraction(own.step_ms * SAMPLES_PER_MS) for own in timings.values()]
    cycle = math.lcm(*(step.limit_denominator(1000).numerator for step in steps))
    if cycle > _LONGEST_CYCLE_MS * SAMPLES_PER_MS:
        steps_ms = sorted({round(own.step_ms, 6) for own in timings.values()})
        raise ValueError(
            f"A long sound cannot be cut where frames of all these steps start: {steps_ms} ms. "
            "Make each step a whole number of samples, or join the layers with models.combine."
        )
    return cycle


def _slide(
    run: Run,
    timings: Mapping[str, Timing],
    audio: np.ndarray,
    chunk_ms: float,
    past_ms: float,
    ahead_ms: float,
) -> Iterator[Layers]:
    """Each chunk gives the frames that end in it, from a window that holds its past too."""
    cycle, ahead = _cycle(timings), _samples(ahead_ms)
    chunk = max(1, math.floor(chunk_ms * SAMPLES_PER_MS))
    stops = [*range(_first_stop(timings, chunk_ms), len(audio) - ahead, chunk), len(audio)]
    windows = [
        slice(max(0, start - _samples(past_ms)) // cycle * cycle, min(stop + ahead, len(audio)))
        for start, stop in itertools.pairwise([0, *stops])
    ]
    done, stops_left = dict.fromkeys(timings, 0), iter(stops)
    for batch in _batches(windows):
        heard, firsts = run(np.stack([audio[window] for window in batch])), dict(done)
        kept: dict[str, list[np.ndarray]] = {name: [] for name in timings}
        for number, (window, stop) in enumerate(zip(batch, stops_left, strict=False)):
            for name, own in timings.items():
                frames = heard[name][number]
                skipped = round(window.start / SAMPLES_PER_MS / own.step_ms)
                is_last = stop == len(audio)
                n_frames = len(frames) if is_last else own.n_ended(stop / SAMPLES_PER_MS) - skipped
                end_ms = own.first_end_ms + (n_frames - 1) * own.step_ms
                require_frame(name, len(frames), n_frames - 1, end_ms)
                kept[name].append(frames[done[name] - skipped : n_frames])
                done[name] += len(kept[name][-1])
        yield {
            name: own.layer(np.concatenate(kept[name]), firsts[name])
            for name, own in timings.items()
        }


def _batches(windows: list[slice]) -> Iterator[list[slice]]:
    """Neighbouring windows of one length, which a module runs faster together."""
    for length, alike in itertools.groupby(windows, lambda window: window.stop - window.start):
        while batch := list(itertools.islice(alike, max(1, _SAMPLES_AT_ONCE // max(1, length)))):
            yield batch
