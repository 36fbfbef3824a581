"""A source of brain RDMs: one person's, by block of patches and window of time."""

import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ... import jobs
from .blocks import Block, plan_blocks
from .ranking import unit_ranks
from .schedule import Schedule, coords_along

BLOCK_BYTES = 450e6  # for a block's RDMs in one window, and again for the samples read at once
MAX_PATCHES = 800  # more, and a tile's products no longer stay in the cache

Window = tuple[int, np.ndarray]  # a place in the list of starts, and the data there


class RdmSource(ABC):
    """What every analysis needs of a person, whether they have responses or RDMs."""

    listed: list[str]  # every stimulus that the data name
    stimuli: list[str]  # those that have data
    ends: tuple[np.ndarray, np.ndarray]  # each pair's two places in ``stimuli``

    def __init__(self, data: xr.DataArray, patches: sparse.sparray) -> None:
        self.patches = sparse.csr_array(sparse.csr_array(patches) != 0)
        if self.patches.shape[1] != data.sizes["site"]:
            raise ValueError(
                f"patches is {patches.shape}, but there are {data.sizes['site']} sites."
            )
        is_square = self.patches.shape[0] == self.patches.shape[1]
        self.site_coords = coords_along(data, "site") if is_square else {}
        self.times_ms = data.time_ms.values.astype(float)

    @property
    @abstractmethod
    def start_range_ms(self) -> tuple[float, float]:
        """The earliest and the latest time at which a window can start."""

    @abstractmethod
    def windows(self, block: Block, starts_ms: np.ndarray) -> Iterator[list[Window]]:
        """The windows that start at these increasing times, in runs that are read at once."""

    @abstractmethod
    def rdms(self, window: np.ndarray, block: Block) -> np.ndarray:
        """A window's distances, patch x pair; NaN where undefined."""

    @abstractmethod
    def describe(self) -> str:
        """What the RDMs hold, in words."""

    def ranks(
        self, window: np.ndarray, block: Block, pairs: np.ndarray | None = None
    ) -> np.ndarray:
        """``unit_ranks`` of ``rdms``, or of some of its columns."""
        n_columns = self.n_pairs if pairs is None else len(pairs)
        ranks = np.empty((len(block.patches), n_columns), np.float32)
        self.rank_into(ranks, window, block, threading.local(), pairs)
        return ranks

    def rank_into(
        self,
        ranks: np.ndarray,
        window: np.ndarray,
        block: Block,
        kept: threading.local,
        pairs: np.ndarray | None = None,
    ) -> None:
        """The same, into an array. ``kept`` holds this thread's memory from call to call."""
        rdms = self.rdms(window, block)
        ranks[:] = unit_ranks(rdms if pairs is None else rdms.take(pairs, axis=1))

    def blocks(self, bytes_a_patch: float | None = None) -> list[Block]:
        """The patches, in groups that fit in memory."""
        return plan_blocks(self.patches, self._block_size(bytes_a_patch))

    def _block_size(self, bytes_a_patch: float | None) -> int:
        return int(np.clip(BLOCK_BYTES // (bytes_a_patch or 8 * self.n_pairs), 1, MAX_PATCHES))

    @property
    def n_pairs(self) -> int:
        return len(self.ends[0])

    def pairs_among(self, stimuli: Sequence[str]) -> np.ndarray:
        """For each pair of these stimuli in ``pdist``'s order, its column; -1 if it has none."""
        rows, columns = self.ends
        table = np.full((len(self.stimuli) + 1,) * 2, -1)
        table[rows, columns] = table[columns, rows] = np.arange(self.n_pairs)
        words = pd.Index(self.stimuli).get_indexer(stimuli)
        return table[np.ix_(words, words)][np.triu_indices(len(words), 1)]

    def window_fitter(self, schedule: Schedule, device: str) -> tuple[Callable, int]:
        """A function from a block and a window to rho (patch x model row), and its threads."""
        fit = functools.partial(self._fit_window, schedule, threading.local())
        return fit, jobs.n_workers(1.7 * BLOCK_BYTES)

    def _fit_window(
        self, schedule: Schedule, kept: threading.local, block: Block, item: Window
    ) -> np.ndarray:
        time, window = item
        shape = len(block.patches), self.n_pairs
        if not hasattr(kept, "ranks") or kept.ranks.shape != shape:
            kept.ranks = np.empty(shape, np.float32)
        self.rank_into(kept.ranks, window, block, kept)
        return (schedule.ranks[schedule.rows(time)] @ kept.ranks.T).T
