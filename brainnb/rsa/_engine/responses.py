"""One person's responses, read in blocks of sites and windows of time, as RDMs."""

import dataclasses
import threading
from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr
from scipy import sparse

from ...text import name_some
from ..pairs import require_axes, unique_labels
from . import sources
from .blocks import Block, plan_blocks
from .crossnobis import crossnobis_keys, defined_distances
from .kernels import Scratch, correlation_keys, euclidean_keys
from .ranking import KEYS_PER_UNIT, rank_keys
from .schedule import SLACK_MS, Schedule
from .sources import RdmSource, Window
from .tiles import pair_order

DISTANCES = ("correlation", "euclidean", "crossnobis", "auto")
_KERNELS = {
    "correlation": correlation_keys,
    "euclidean": euclidean_keys,
    "crossnobis": crossnobis_keys,
}
MIN_CORRELATED = 8  # "auto" correlates patterns of two or more sites and this many values
MAX_WORDS = 5000  # beyond about this, float32 no longer holds every rank exactly


class ResponseRdms(RdmSource):
    """RDMs that are computed from responses, without the words that this person lacks."""

    def __init__(
        self, responses: xr.DataArray, patches: sparse.sparray, window_ms: float, distance: str
    ) -> None:
        require_axes(responses, ["stimulus", "time_ms"], "responses")
        if set(responses.dims) - {"repetition"} != {"stimulus", "site", "time_ms"}:
            raise ValueError(f"responses must be stimulus x site x time_ms, not {responses.dims}.")
        if distance not in DISTANCES:
            raise ValueError(f"distance is {distance!r}; it must be one of {DISTANCES}.")
        if distance == "crossnobis" and responses.sizes.get("repetition", 0) < 2:
            raise ValueError("Crossnobis distances need two or more repetitions of each word.")
        super().__init__(responses, patches)
        if len(self.times_ms) < 2 or (np.diff(self.times_ms) <= 0).any():
            raise ValueError("time_ms must hold at least two samples, and must increase.")
        if not window_ms >= 0.999 * (step_ms := np.diff(self.times_ms).min()):
            raise ValueError(
                f"window_ms is {window_ms}, which is less than one sample: {step_ms:g} ms."
            )
        self.responses, self.window_ms, self.distance = responses, window_ms, distance
        self.listed = unique_labels(responses.stimulus.values, "the responses")
        if len(self.listed) > MAX_WORDS:
            raise ValueError(f"There are {len(self.listed)} stimuli, and the most is {MAX_WORDS}.")
        self._words = self._words_heard()
        self.stimuli = [self.listed[word] for word in self._words]
        if len(self.stimuli) < 3:
            raise ValueError(
                f"RSA needs three or more words, and found: {name_some(self.stimuli)}."
            )
        self.ends = pair_order(len(self.stimuli))

    def _words_heard(self) -> np.ndarray:
        """All but words that are NaN throughout, and for crossnobis those heard only once."""

        def n_heard(part: xr.DataArray) -> np.ndarray:
            is_there = (
                part.compute().notnull().any([a for a in ("site", "time_ms") if a in part.dims])
            )
            return (is_there.sum("repetition") if "repetition" in part.dims else is_there).values

        needed = 2 if self.distance == "crossnobis" else 1
        suspects = np.flatnonzero(n_heard(self.responses.isel(time_ms=0)) < needed)
        missing = [
            word for word in suspects if n_heard(self.responses.isel(stimulus=word)) < needed
        ]
        return np.setdiff1d(np.arange(len(self.listed)), np.array(missing, int))

    @property
    def start_range_ms(self) -> tuple[float, float]:
        step_ms = self.times_ms[-1] - self.times_ms[-2]
        earliest_ms = self.times_ms[0] - step_ms + 10 * SLACK_MS
        return earliest_ms, self.times_ms[-1] + step_ms - self.window_ms

    def blocks(self, bytes_a_patch: float | None = None) -> list[Block]:
        """The patches, in groups that fit in memory and have one distance."""
        if self.distance != "auto":
            return super().blocks(bytes_a_patch)
        is_small = self._is_too_small(self.patches.sum(axis=1))
        return [
            dataclasses.replace(block, patches=rows[block.patches])
            for rows in (np.flatnonzero(is_small), np.flatnonzero(~is_small))
            for block in plan_blocks(self.patches[rows], self._block_size(bytes_a_patch))
        ]

    def distance_of(self, block: Block) -> str:
        if self.distance != "auto":
            return self.distance
        return "euclidean" if self._is_too_small(block.members[0].sum()) else "correlation"

    def _is_too_small(self, n_sites: np.ndarray) -> np.ndarray:
        n_samples = np.ceil(self.window_ms / np.median(np.diff(self.times_ms)) - SLACK_MS)
        return (n_sites < 2) | (n_sites * n_samples < MIN_CORRELATED)

    def describe(self) -> str:
        sizes = self.patches.sum(axis=1)
        n_small = self._is_too_small(sizes).sum() if self.distance == "auto" else 0
        patch = "one site" if sizes.max() == 1 else f"{sizes.mean().round(1):g} sites"
        patch += " on average" if sizes.min() < sizes.max() else ""
        patterns = f"between response patterns of {patch} in windows of {self.window_ms:g} ms"
        if n_small == len(sizes):
            return f"Euclidean distances {patterns}, which are too small for a correlation"
        name = {"auto": "correlation", "euclidean": "Euclidean"}.get(self.distance, self.distance)
        but = f", but Euclidean ones in the {n_small} patches that are too small for a correlation"
        return f"{name} distances {patterns}{but if n_small else ''}"

    def windows(self, block: Block, starts_ms: np.ndarray) -> Iterator[list[Window]]:
        """Each window is [repetition x] word x site x sample."""
        earliest_ms, latest_ms = self.start_range_ms
        if ((starts_ms < earliest_ms - SLACK_MS) | (starts_ms > latest_ms + SLACK_MS)).any():
            raise ValueError(
                f"Windows must start between {self.times_ms[0]:g} and {latest_ms:g} ms."
            )
        firsts = np.searchsorted(self.times_ms, starts_ms - SLACK_MS)
        stops = np.searchsorted(self.times_ms, starts_ms + self.window_ms - SLACK_MS)
        if (stops == firsts).any():
            raise ValueError(f"window_ms is {self.window_ms}, which is less than one sample.")
        n_trials = self.responses.sizes.get("repetition", 1) * self.responses.sizes["stimulus"]
        n_samples = sources.BLOCK_BYTES // (
            n_trials * max(len(block.sites), 1) * self.responses.dtype.itemsize
        )
        time = 0
        while time < len(starts_ms) and len(block.sites):
            until = max(time + 1, int(np.searchsorted(stops, firsts[time] + n_samples, "right")))
            samples = self._read(block.sites, slice(firsts[time], stops[until - 1]))
            yield [
                (i, samples[..., firsts[i] - firsts[time] : stops[i] - firsts[time]])
                for i in range(time, until)
            ]
            time = until

    def _read(self, sites: np.ndarray, samples: slice) -> np.ndarray:
        is_run = sites[-1] - sites[0] == len(sites) - 1
        part = self.responses.isel(
            site=slice(sites[0], sites[-1] + 1) if is_run else sites, time_ms=samples
        )
        values = part.compute().transpose(..., "stimulus", "site", "time_ms").values
        if len(self._words) < values.shape[-3]:
            values = values.take(self._words, axis=-3)
        if values.ndim == 4 and self.distance != "crossnobis":
            with np.errstate(invalid="ignore"):
                return np.nansum(values, axis=0, dtype=float) / (~np.isnan(values)).sum(axis=0)
        return values if values.dtype in (np.float32, np.float64) else values.astype(float)

    def rdms(self, window: np.ndarray, block: Block) -> np.ndarray:
        scratch = Scratch(len(self.stimuli), block)
        if self.distance == "crossnobis":
            steps = crossnobis_keys(window, scratch)
            distances = (scratch.keys - KEYS_PER_UNIT) * steps[:, None]
            for patch in np.flatnonzero(np.isnan(steps)):  # some of its pairs may still have one
                distances[patch] = defined_distances(window, block.members[patch])[self.ends]
            return distances
        if self.distance_of(block) == "euclidean":
            # A root halves the decimals of a small distance, so these are as good as unrounded.
            steps = euclidean_keys(window, scratch, n_decimals=24)
            return np.sqrt(np.maximum(scratch.keys - KEYS_PER_UNIT, 0) * steps[:, None])
        is_usable = correlation_keys(window, scratch)
        return np.where(is_usable[:, None], scratch.keys / KEYS_PER_UNIT, np.nan)

    def rank_into(
        self,
        ranks: np.ndarray,
        window: np.ndarray,
        block: Block,
        kept: threading.local,
        pairs: np.ndarray | None = None,
    ) -> None:
        scratch = getattr(kept, "scratch", None)
        if not scratch or scratch.block is not block or scratch.keys.shape[1] != self.n_pairs:
            kept.scratch = scratch = None  # its memory is free before the next one takes any
            kept.scratch = scratch = Scratch(len(self.stimuli), block)
        _KERNELS[self.distance_of(block)](window, scratch)
        rank_keys(scratch.padded_keys if pairs is None else scratch.keys.take(pairs, axis=1), ranks)

    def window_fitter(self, schedule: Schedule, device: str) -> tuple[Callable, int]:
        if device == "cpu" or self.distance == "crossnobis":
            return super().window_fitter(schedule, device)
        from .on_torch import window_fitter

        return window_fitter(schedule, len(self.stimuli), device, self.distance_of), 1
