"""Tests that treat the words as a sample too, for one region that was named beforehand."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from .. import jobs
from .comparison import model_places, nearest_times
from .pairs import pair_table
from .ranking import unit_ranks
from .rdms import with_model_axes
from .schedule import Schedule

_BATCH_VALUES = 2**23


class _Region:
    """Ranked brain RDMs (time x subject x pair, 0 where missing) and the models that they meet."""

    def __init__(
        self, brain_rdms: xr.DataArray, models: xr.DataArray, latencies_ms: Iterable[float]
    ) -> None:
        if set(brain_rdms.dims) != {"subject", "time_ms", "pair"} or "subject" in models.dims:
            raise ValueError(
                "This needs one region's RDMs, subject x time_ms x pair, and shared models."
            )
        self.stimuli, self.table = pair_table(brain_rdms)
        places = model_places(brain_rdms, models)
        if (places < 0).any() or len(places) < len(self.stimuli) * (len(self.stimuli) - 1) // 2:
            raise ValueError("Resampling words needs every pair of them, in brain and models.")
        self.schedule = Schedule(with_model_axes(models), places, latencies_ms)
        values = brain_rdms.transpose("subject", "time_ms", "pair").values
        times = nearest_times(brain_rdms.time_ms.values.astype(float), self.schedule)
        self.has_pair = np.array([np.isfinite(person).any(axis=0) for person in values])
        self.ranks = np.zeros((len(times), *self.has_pair.shape), np.float32)
        for number, (person, has) in enumerate(zip(values, self.has_pair, strict=True)):
            self.ranks[:, number, has] = (
                unit_ranks(person[times].compress(has, axis=1)) if has.any() else np.nan
            )
        rows, columns = np.nonzero(np.triu(self.table >= 0))
        self.ends = np.stack([rows, columns])[:, np.argsort(self.table[rows, columns])]

    def batches(self, n_draws: int) -> list[slice]:
        step = max(1, _BATCH_VALUES // self.ends.shape[1])
        return [slice(first, first + step) for first in range(0, n_draws, step)]


def permute_words(
    brain_rdms: xr.DataArray,
    models: xr.DataArray,
    *,
    latencies_ms: Iterable[float],
    n_permutations: int = 1000,
    seed: int = 0,
) -> xr.Dataset:
    """Test the group's mean fit against shuffles of the word labels, the same for all people.

    Unlike sign flips, this is not fooled by structure that all people share and that resembles
    the model by chance. Gives ``rho``, ``p`` (corrected over latencies) and ``p_corrected`` (over
    layers too), each layer x latency_ms. The true labels count as one of the permutations.
    """
    region = _Region(brain_rdms, models, latencies_ms)
    schedule = region.schedule
    group = (region.ranks / np.sqrt(region.has_pair.mean(axis=1, dtype=np.float32))[:, None]).mean(
        axis=1
    )
    orders = np.tile(np.arange(len(region.stimuli)), (n_permutations, 1))
    orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)

    def fit_batch(batch: slice) -> np.ndarray:
        shuffled = region.table[orders[batch][:, region.ends[0]], orders[batch][:, region.ends[1]]]
        fit = schedule.new_fit(len(shuffled))
        for time, ranks in enumerate(group):
            schedule.add(fit, time, ranks.take(shuffled) @ schedule.ranks[schedule.rows(time)].T)
        return fit

    fits = np.concatenate(
        list(jobs.on_threads(fit_batch, region.batches(n_permutations), "Shuffling words")), 2
    )
    null = schedule.label(fits, {}, "draw")
    rho, peaks = null.isel(draw=0), null.max("latency_ms")
    slack = 1e-7  # so that a shuffle that changes nothing counts, whatever the rounding
    p = {"p": peaks, "p_corrected": peaks.max("layer")}
    return xr.Dataset(
        {"rho": rho}
        | {
            name: (rho - slack <= peak).mean("draw").where(rho.notnull())
            for name, peak in p.items()
        }
    )


def bootstrap(
    brain_rdms: xr.DataArray,
    models: xr.DataArray,
    *,
    latencies_ms: Iterable[float],
    n_draws: int = 1000,
    seed: int = 0,
) -> xr.DataArray:
    """The group's mean fit for draws of people and of words, as layer x draw x latency_ms.

    A pair counts as often as its two words were drawn, and a word is never paired with itself.
    Ranks are those of the whole sample. Drawing both at once errs towards wide intervals.
    """
    region = _Region(brain_rdms, models, latencies_ms)
    schedule, random = region.schedule, np.random.default_rng(seed)
    people, words = (
        random.multinomial(n, np.full(n, 1 / n), n_draws).astype(np.float32)
        for n in (len(region.has_pair), len(region.stimuli))
    )

    def fit_batch(batch: slice) -> np.ndarray:
        weights = words[batch][:, region.ends[0]] * words[batch][:, region.ends[1]]
        weights /= weights.sum(axis=1, keepdims=True)
        model_means = weights @ schedule.ranks.T
        model_spreads = np.sqrt(weights @ np.square(schedule.ranks).T - model_means**2)
        shares = weights @ region.has_pair.T.astype(np.float32)
        fit = schedule.new_fit(len(weights))
        for time, ranks in enumerate(region.ranks):
            means = weights @ ranks.T / shares
            spreads = np.sqrt(weights @ np.square(ranks).T / shares - means**2)
            loads = people[batch] / (len(ranks) * spreads * shares)
            # The mean of people's correlations is one product with their mean standard scores.
            scores = np.hstack([loads, -loads * means]) @ np.vstack([ranks, region.has_pair])
            scores *= weights
            rows = schedule.rows(time)
            schedule.add(fit, time, scores @ schedule.ranks[rows].T / model_spreads[:, rows])
        return fit

    fits = list(jobs.on_threads(fit_batch, region.batches(n_draws), "Bootstrap"))
    return schedule.label(np.concatenate(fits, axis=2), {}, "draw")
