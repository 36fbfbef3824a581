"""The fit under many shuffles of the stimuli.

A fit is linear in the ranked brain RDMs, and a shuffle only reorders their pairs, so nothing is
ranked again. The mean over frames at each latency is a cross-correlation in time. Where frames and
latencies lie on one grid, it is taken frequency by frequency, which needs several times fewer
products: 128 in place of 972 for 27 frames and 36 latencies.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from ... import jobs
from .schedule import Schedule

_COLUMNS = 256  # of a matrix product: enough to keep the processor busy
_PAIRS_AT_ONCE = 512  # so that what was gathered is still in the cache when it is multiplied
_MAX_INDICES = 2**22


class Shuffler:
    """Shuffles of ``n_stimuli`` against a schedule whose pairs are in ``pdist``'s order.

    The first shuffle leaves the stimuli as they are.
    """

    def __init__(self, schedule: Schedule, n_stimuli: int, n_permutations: int, seed: int) -> None:
        if n_permutations < 1:
            raise ValueError(f"n_permutations is {n_permutations}; it must be one or more.")
        self.schedule = schedule
        self.orders = np.tile(np.arange(n_stimuli), (n_permutations, 1))
        self.orders[1:] = np.random.default_rng(seed).permuted(self.orders[1:], axis=1)
        self._ends = rows, columns = np.triu_indices(n_stimuli, 1)
        self._table = np.zeros((n_stimuli, n_stimuli), np.intp)
        self._table[rows, columns] = self._table[columns, rows] = np.arange(len(rows))
        self._grid = _grid(schedule)

    @property
    def n_products(self) -> float:
        """The multiplications for one site under all shuffles."""
        n_layers, n_latencies = len(self.schedule.n_frames), len(self.schedule.latencies_ms)
        by_time = len(self.schedule.layers) * n_latencies
        each = n_layers * _by_frequency_cost(self._grid[1]) if self._grid else by_time
        return float(each) * len(self._ends[0]) * len(self.orders)

    def fits(self, ranks: np.ndarray, description: str | None = None) -> Iterator[np.ndarray]:
        """Batches of layer x latency x shuffle x site, from ranks as time x pair x site.

        ``ranks`` is overwritten. A fit is NaN if it meets an RDM that is.
        """
        n_pairs, n_sites = ranks.shape[1:]
        undefined = self.schedule.new_fit(n_sites)
        for time, own in enumerate(ranks):
            rows = self.schedule.rows(time)
            self.schedule.add(
                undefined, time, np.outer(0 * own[0], np.ones(rows.stop - rows.start))
            )
            own[:, np.isnan(own[0])] = 0
        fit: Callable[[np.ndarray], np.ndarray]
        if self._grid:
            spectra = _transform(self._waves(self.schedule.times_ms), ranks)
            fit = functools.partial(self._by_frequency, self._model_spectra, spectra)
            n_gathered = min(n_sites, len(undefined))
        else:
            fit, n_gathered = functools.partial(self._by_time, ranks), n_sites
        step = max(1, min(_COLUMNS // n_gathered, _MAX_INDICES // n_pairs))
        batches = np.split(self.orders, range(step, len(self.orders), step))
        for batch in jobs.on_threads(fit, batches, description):
            yield batch + undefined[:, :, None].astype(np.float32)

    def _shuffled_pairs(self, orders: np.ndarray) -> np.ndarray:
        """Where each pair goes, as pair x shuffle."""
        return self._table[orders.T[self._ends[0]], orders.T[self._ends[1]]]

    def _by_time(self, ranks: np.ndarray, orders: np.ndarray) -> np.ndarray:
        pairs, schedule = self._shuffled_pairs(orders), self.schedule
        fit = schedule.new_fit(len(orders) * ranks.shape[2])
        for time, brain in enumerate(ranks):
            models = schedule.ranks[schedule.rows(time)].T
            schedule.add(fit, time, _products(models, brain, pairs).T)
        return fit.reshape(*fit.shape[:2], len(orders), -1)

    def _by_frequency(
        self, models: np.ndarray, brain: np.ndarray, orders: np.ndarray
    ) -> np.ndarray:
        # Shuffling the models back equals shuffling the brain. The narrower one is cheaper.
        moves_models = models.shape[2] < brain.shape[2]
        still, moved = (brain, models) if moves_models else (models, brain)
        pairs = self._shuffled_pairs(orders.argsort(axis=1) if moves_models else orders)
        products = np.stack([_products(*both, pairs) for both in zip(still, moved, strict=True)])
        fit = (self._inverse @ products.reshape(len(products), -1)).real
        fit = fit.reshape(len(fit), still.shape[2], len(orders), moved.shape[2])
        return fit.transpose((3, 0, 2, 1) if moves_models else (1, 0, 2, 3))

    def _waves(self, times_ms: np.ndarray) -> np.ndarray:
        """The discrete Fourier transform's weights for these times, as frequency x time."""
        assert self._grid
        step_ms, length = self._grid
        turns = np.outer(np.arange(length // 2 + 1), times_ms / step_ms) / length
        return np.exp(-2j * np.pi * turns)

    @functools.cached_property
    def _model_spectra(self) -> np.ndarray:
        """Conjugated and divided by the number of frames, as frequency x pair x layer."""
        schedule, spectra = self.schedule, []
        for layer, n_frames in enumerate(schedule.n_frames):
            rows = schedule.layers == layer
            waves = self._waves(schedule.frames_ms[rows]).conj() / max(n_frames, 1)
            spectra.append(_transform(waves, schedule.ranks[rows]))
        return np.stack(spectra, axis=2)

    @functools.cached_property
    def _inverse(self) -> np.ndarray:
        """From frequencies back to latencies. Most frequencies stand for their negatives too."""
        assert self._grid
        length = self._grid[1]
        counts = np.where(2 * np.arange(length // 2 + 1) % length, 2, 1)
        waves = self._waves(self.schedule.latencies_ms).conj().T
        return (waves * counts / length).astype(np.complex64)


def _grid(schedule: Schedule) -> tuple[float, int] | None:
    """The step in ms and the length of a grid that holds every time; None if it saves nothing."""
    offsets_ns = np.rint((schedule.times_ms - schedule.times_ms[:1]) * 1e6).astype(np.int64)
    if len(offsets_ns) < 2:
        return None
    step_ns = np.gcd.reduce(offsets_ns)
    length = int(offsets_ns[-1] // step_ns) + 1
    by_time = schedule.n_frames.mean() * len(schedule.latencies_ms)
    return (step_ns / 1e6, length) if _by_frequency_cost(length) < by_time else None


def _by_frequency_cost(length: int) -> int:
    return 4 * (length // 2 + 1)  # a complex product takes four real ones


def _transform(waves: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Complex ``waves`` times a real array whose first axis is time."""
    spectra = np.empty((len(waves), *series.shape[1:]), np.complex64)
    spectra.real = np.tensordot(waves.real.astype(np.float32), series, 1)
    spectra.imag = np.tensordot(waves.imag.astype(np.float32), series, 1)
    return spectra


def _products(still: np.ndarray, moved: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each column of ``still`` times each shuffle of each column of ``moved``, over the pairs."""
    total = np.zeros((still.shape[1], pairs.shape[1] * moved.shape[1]), still.dtype)
    for first in range(0, len(pairs), _PAIRS_AT_ONCE):
        part = slice(first, first + _PAIRS_AT_ONCE)
        total += still[part].T @ moved.take(pairs[part], axis=0).reshape(-1, total.shape[1])
    return total
