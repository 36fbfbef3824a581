"""One person's responses, read in blocks of sites and windows of time, as RDMs."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from .. import jobs
from ..text import name_some
from .blocks import Block, plan_blocks
from .distances import crossnobis_distances, whiten_sites
from .kernels import Scratch, patch_keys
from .pairs import pair_coords, unique_labels
from .ranking import KEYS_PER_UNIT, rank_keys, unit_ranks
from .rdms import require_axes
from .schedule import SLACK_MS, coords_along
from .tiles import pair_order

BLOCK_BYTES = 450e6  # for a block's RDMs in one window, and again for the samples read at once
MAX_WORDS = 5000  # beyond about this, float32 no longer holds every rank exactly
MAX_PATCHES = 800  # more, and a tile's products no longer stay in the cache


class Person:
    """Responses that have been checked, without the words that this person lacks."""

    def __init__(
        self, responses: xr.DataArray, patches: sparse.sparray, window_ms: float, distance: str
    ) -> None:
        require_axes(responses, ["stimulus", "time_ms"], "responses")
        if set(responses.dims) - {"repetition"} != {"stimulus", "site", "time_ms"}:
            raise ValueError(f"responses must be stimulus x site x time_ms, not {responses.dims}.")
        if distance not in ("correlation", "crossnobis"):
            raise ValueError(f"distance is {distance!r}; it must be 'correlation' or 'crossnobis'.")
        if distance == "crossnobis" and responses.sizes.get("repetition", 0) < 2:
            raise ValueError("Crossnobis distances need two or more repetitions of each word.")
        self.patches = sparse.csr_array(sparse.csr_array(patches) != 0)
        if self.patches.shape[1] != responses.sizes["site"]:
            raise ValueError(
                f"patches is {patches.shape}, but there are {responses.sizes['site']} sites."
            )
        self.times_ms = responses.time_ms.values.astype(float)
        if len(self.times_ms) < 2 or (np.diff(self.times_ms) <= 0).any():
            raise ValueError("time_ms must hold at least two samples, and must increase.")
        self.responses, self.window_ms, self.distance = responses, window_ms, distance
        self.stimuli = unique_labels(responses.stimulus.values, "the responses")
        if len(self.stimuli) > MAX_WORDS:
            raise ValueError(f"There are {len(self.stimuli)} stimuli, and the most is {MAX_WORDS}.")
        is_square = self.patches.shape[0] == self.patches.shape[1]
        self.site_coords = coords_along(responses, "site") if is_square else {}
        self._words = np.arange(len(self.stimuli))

    def drop_missing_words(self) -> None:
        """Leave out words that are NaN throughout, and for crossnobis those heard only once."""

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
        self._words = np.setdiff1d(self._words, np.array(missing, int))
        self.stimuli = [self.stimuli[word] for word in self._words]
        if len(self.stimuli) < 3:
            raise ValueError(
                f"RSA needs three or more words, and found: {name_some(self.stimuli)}."
            )

    @property
    def start_range_ms(self) -> tuple[float, float]:
        """The earliest and the latest time at which a whole window can start."""
        step_ms = self.times_ms[-1] - self.times_ms[-2]
        earliest_ms = self.times_ms[0] - step_ms + 10 * SLACK_MS
        return earliest_ms, self.times_ms[-1] + step_ms - self.window_ms

    @property
    def n_pairs(self) -> int:
        return len(self.stimuli) * (len(self.stimuli) - 1) // 2

    def pairs_among(self, stimuli: Sequence[str]) -> np.ndarray:
        """Where in ``pair_order`` the pairs of these words are, in the order of ``pdist``."""
        rows, columns = pair_order(len(self.stimuli))
        table = np.zeros((len(self.stimuli),) * 2, int)
        table[rows, columns] = table[columns, rows] = np.arange(self.n_pairs)
        words = pd.Index(self.stimuli).get_indexer(stimuli)
        return table[np.ix_(words, words)][np.triu_indices(len(words), 1)]

    def blocks(self) -> list[Block]:
        n_patches = np.clip(BLOCK_BYTES // (8 * self.n_pairs), 1, MAX_PATCHES)
        return plan_blocks(self.patches, int(n_patches))

    def windows(
        self, block: Block, starts_ms: np.ndarray
    ) -> Iterator[list[tuple[int, np.ndarray]]]:
        """Runs of (index into ``starts_ms``, [repetition x] word x site x sample), read in turn."""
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
        n_samples = BLOCK_BYTES // (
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
        if values.ndim == 4 and self.distance == "correlation":
            with np.errstate(invalid="ignore"):
                return np.nansum(values, axis=0, dtype=float) / (~np.isnan(values)).sum(axis=0)
        return values if values.dtype in (np.float32, np.float64) else values.astype(float)

    def rdms(self, window: np.ndarray, block: Block) -> np.ndarray:
        """A window's distances, patch x pair in ``pair_order``; NaN where undefined."""
        pairs = pair_order(len(self.stimuli))
        if self.distance == "crossnobis":
            white = whiten_sites(window)
            patterns = (white[:, :, row > 0].reshape(*white.shape[:2], -1) for row in block.members)
            return np.array([crossnobis_distances(pattern)[pairs] for pattern in patterns])
        scratch = Scratch(len(self.stimuli), block)
        return np.where(patch_keys(window, scratch)[:, None], scratch.keys / KEYS_PER_UNIT, np.nan)

    def ranks(self, window: np.ndarray, block: Block, pairs: np.ndarray) -> np.ndarray:
        """``unit_ranks`` of some columns of ``rdms``."""
        if self.distance == "crossnobis":
            return unit_ranks(self.rdms(window, block).take(pairs, axis=1))
        scratch = Scratch(len(self.stimuli), block)
        ranks = np.empty((len(block.patches), len(pairs)), np.float32)
        patch_keys(window, scratch)
        rank_keys(scratch.padded_keys.take(pairs, axis=1), ranks)
        return ranks


def brain_rdms(
    responses: xr.DataArray,
    patches: sparse.sparray,
    times_ms: Sequence[float] | np.ndarray,
    *,
    window_ms: float = 25,
    distance: str = "correlation",
    stimuli: Sequence[str] | None = None,
) -> xr.DataArray:
    """One person's RDMs as site x time_ms x pair, for windows that start at ``times_ms``.

    ``patches`` has a row for each patch or region. ``stimuli`` fixes the pairs, so that people
    can be stacked; pairs with a word that this person lacks are NaN.
    """
    person = Person(responses, patches, window_ms, distance)
    stimuli = list(person.stimuli if stimuli is None else stimuli)
    if strangers := sorted(set(person.stimuli) - set(stimuli)):
        raise ValueError(f"These recordings have no matching stimulus: {name_some(strangers)}.")
    person.drop_missing_words()
    starts_ms = np.unique(np.asarray(times_ms, float))
    shape = (patches.shape[0], len(starts_ms), len(stimuli) * (len(stimuli) - 1) // 2)
    jobs.require_memory(
        8 * np.prod(shape, dtype=float), "Keeping these RDMs", "Ask for fewer, or use searchlight."
    )
    numbers = {label: number for number, label in enumerate(stimuli)}
    words = np.array([numbers[label] for label in person.stimuli])
    low, high = np.sort(words[np.array(pair_order(len(words)))], axis=0)
    places = low * (2 * len(stimuli) - low - 3) // 2 + high - 1
    rdms = np.full(shape, np.nan)
    for block in person.blocks():
        for run in person.windows(block, starts_ms):
            for time, window in run:
                rdms[block.patches[:, None], time, places] = person.rdms(window, block)
    coords = person.site_coords | {"time_ms": starts_ms} | pair_coords(stimuli)
    return xr.DataArray(rdms, coords, ("site", "time_ms", "pair"), "distance")
