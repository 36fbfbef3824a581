"""One person's RDMs that were made elsewhere."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy import sparse

from ..pairs import pair_ends
from . import sources
from .blocks import Block
from .schedule import nearest_times, reach_ms
from .sources import RdmSource, Window


class StoredRdms(RdmSource):
    """RDMs as site x time_ms x pair. A patch's RDM is the mean of its sites'."""

    def __init__(self, rdms: xr.DataArray, patches: sparse.sparray) -> None:
        if set(rdms.dims) != {"site", "time_ms", "pair"}:
            raise ValueError(f"A person's RDMs must be site x time_ms x pair, not {rdms.dims}.")
        super().__init__(rdms, patches)
        self._rdms = rdms
        listed, ends = pair_ends(rdms)
        self._pairs = self._pairs_with_data()
        heard, places = np.unique(ends[:, self._pairs], return_inverse=True)
        self.listed, self.stimuli = list(listed), list(listed[heard])
        first, second = places.reshape(2, -1)
        self.ends = first, second

    def _pairs_with_data(self) -> np.ndarray:
        has_data = np.zeros(self._rdms.sizes["pair"], bool)
        for site in range(self._rdms.sizes["site"]):
            has_data |= self._rdms.isel(site=site).compute().notnull().any("time_ms").values
            if has_data.all():
                break
        return np.flatnonzero(has_data) if has_data.any() else np.arange(len(has_data))

    @property
    def start_range_ms(self) -> tuple[float, float]:
        reach = reach_ms(self.times_ms)
        return self.times_ms.min() - reach, self.times_ms.max() + reach

    def windows(self, block: Block, starts_ms: np.ndarray) -> Iterator[list[Window]]:
        nearest = nearest_times(self.times_ms, starts_ms)
        bytes_a_time = 8 * max(len(block.sites), 1) * self._rdms.sizes["pair"]
        step = max(1, int(sources.BLOCK_BYTES // bytes_a_time))
        for first in range(0, len(nearest) if len(block.sites) else 0, step):
            part = self._rdms.isel(site=block.sites, time_ms=nearest[first : first + step])
            yield list(enumerate(part.compute().transpose("time_ms", "site", "pair").values, first))

    def describe(self) -> str:
        return "the distances that were supplied, at the nearest time"

    def rdms(self, window: np.ndarray, block: Block) -> np.ndarray:
        values, members = window.take(self._pairs, axis=1), sparse.csr_array(block.members)
        is_there = np.isfinite(values)
        with np.errstate(invalid="ignore"):
            return members @ np.where(is_there, values, 0) / (members @ is_there)
