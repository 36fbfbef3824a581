"""Tests that treat the words as a sample too, for one region that was named beforehand."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from .. import jobs
from ..stats.group import share_at_least
from ._engine.ranking import unit_ranks
from ._engine.schedule import Schedule
from ._engine.shuffles import Shuffler
from .pairs import find_pairs, pair_ends, pair_table, require_pairs
from .rdms import with_model_axes

_BATCH_VALUES = 2**23
TIE = 1e-6  # so that a shuffle that changes nothing counts, whatever the rounding


class _Region:
    """Ranked brain RDMs (time x subject x pair, 0 where missing) and the models that they meet.

    The stimuli are those that anybody heard, sorted, and the pairs are in ``pdist``'s order.
    """

    def __init__(
        self, brain_rdms: xr.DataArray, models: xr.DataArray, latencies_ms: Iterable[float]
    ) -> None:
        if set(brain_rdms.dims) != {"subject", "time_ms", "pair"} or "subject" in models.dims:
            raise ValueError(
                "This needs one region's RDMs, subject x time_ms x pair, and shared models."
            )
        values = brain_rdms.transpose("subject", "time_ms", "pair").values
        has_pair = np.array([np.isfinite(person).any(axis=0) for person in values])
        listed, ends = pair_ends(brain_rdms)
        heard = listed[np.unique(ends[:, has_pair.any(axis=0)])] if has_pair.any() else listed
        self.stimuli = sorted(heard)
        self.ends = np.triu_indices(len(heard), 1)
        own = find_pairs(brain_rdms, self.stimuli)[self.ends]
        if (own < 0).any():
            raise ValueError("Resampling words needs every pair of them in the brain's RDMs.")
        find_pairs(models, pair_table(brain_rdms)[0])  # refuses stimuli that the models lack
        places = require_pairs(find_pairs(models, self.stimuli)[self.ends])
        self.schedule = Schedule(with_model_axes(models), places, latencies_ms)
        times = self.schedule.nearest(brain_rdms.time_ms.values.astype(float))
        self.has_pair = has_pair.take(own, axis=1)
        self.ranks = np.zeros((len(times), *self.has_pair.shape), np.float32)
        for number, (person, has) in enumerate(zip(values, self.has_pair, strict=True)):
            if has.any():
                self.ranks[:, number, has] = unit_ranks(person[times].take(own[has], axis=1))
            else:
                self.ranks[:, number], has[:] = np.nan, True


def permute_words(
    brain_rdms: xr.DataArray,
    models: xr.DataArray,
    *,
    latencies_ms: Iterable[float],
    n_permutations: int = 1000,
    seed: int = 0,
) -> xr.Dataset:
    """Test the mean fit against shuffles of the word labels, the same for all people.

    Unlike sign flips, this works for one person, and is not fooled by structure that all people
    share and that resembles the model by chance. It holds for these people only.

    Parameters
    ----------
    brain_rdms : DataArray, subject x time_ms x pair
        One region's. People may lack words.
    models : DataArray, [layer] x [frame_ms] x pair
    latencies_ms : list of float
    n_permutations : int
        The true labels count as one of them.
    seed : int

    Returns
    -------
    Dataset, layer x latency_ms
        ``rho``; ``p``, corrected over latencies; and ``p_corrected``, over layers too. Where layers
        have a ``role``, those of each role are corrected for among themselves. If people
        lack words, ``rho`` is close to the mean of their fits, and not equal to it.
    """
    region = _Region(brain_rdms, models, latencies_ms)
    # Ranks of length one over fewer pairs meet a shorter part of the models' ranks.
    shares = region.has_pair.mean(axis=1, dtype=np.float32)
    group = (region.ranks / np.sqrt(shares)[:, None]).mean(axis=1)
    shuffler = Shuffler(region.schedule, len(region.stimuli), n_permutations, seed)
    fits = np.concatenate(list(shuffler.fits(group[..., None], "Shuffling words")), axis=2)
    null = region.schedule.label(fits[..., 0].astype(float), {}, "draw")
    rho, peaks = null.isel(draw=0), null.max("latency_ms")
    roles = rho.role.values if "role" in rho.coords else np.zeros(len(rho))
    p, corrected = [], []
    for fit, own, role in zip(rho.values - TIE, peaks.values, roles, strict=True):
        p.append(share_at_least(own, fit))
        corrected.append(share_at_least(np.fmax.reduce(peaks.values[roles == role]), fit))
    return xr.Dataset({"rho": rho, "p": rho.copy(data=p), "p_corrected": rho.copy(data=corrected)})


def bootstrap(
    brain_rdms: xr.DataArray,
    models: xr.DataArray,
    *,
    latencies_ms: Iterable[float],
    n_draws: int = 1000,
    seed: int = 0,
) -> xr.DataArray:
    """The mean fit for draws of people and of words; with one person, of words alone.

    A pair counts as often as its two words were drawn, and a word is never paired with itself.
    Ranks are those of the whole sample. This errs towards wide intervals.

    Parameters
    ----------
    brain_rdms : DataArray, subject x time_ms x pair
        One region's. People may lack words.
    models : DataArray, [layer] x [frame_ms] x pair
    latencies_ms : list of float
    n_draws : int
    seed : int

    Returns
    -------
    DataArray, layer x draw x latency_ms
        Mean rho. Every layer has the same draws, so their differences are paired. A draw is NaN if
        it leaves a brain RDM flat, as it may with very few words. A flat model frame counts as 0.
    """
    region = _Region(brain_rdms, models, latencies_ms)
    schedule, random = region.schedule, np.random.default_rng(seed)
    people, words = (
        random.multinomial(n, np.full(n, 1 / n), n_draws).astype(np.float32)
        for n in (len(region.has_pair), len(region.stimuli))
    )
    flat = 1e-4 / region.has_pair.shape[1]  # far below the variance of ranks of length one

    @np.errstate(invalid="ignore", divide="ignore")
    def fit_batch(batch: slice) -> np.ndarray:
        weights = words[batch][:, region.ends[0]] * words[batch][:, region.ends[1]]
        weights /= weights.sum(axis=1, keepdims=True)
        model_means = weights @ schedule.ranks.T
        model_variances = weights @ np.square(schedule.ranks).T - model_means**2
        model_spreads = np.sqrt(np.where(model_variances > flat, model_variances, np.inf))
        shares = weights @ region.has_pair.T.astype(np.float32)
        fit = schedule.new_fit(len(weights))
        for time, ranks in enumerate(region.ranks):
            means = weights @ ranks.T / shares
            variances = weights @ np.square(ranks).T / shares - means**2
            spreads = np.sqrt(np.where(variances > flat, variances, np.nan))
            loads = people[batch] / (len(ranks) * spreads * shares)
            # The mean of people's correlations is one product with their mean standard scores.
            scores = np.hstack([loads, -loads * means]) @ np.vstack([ranks, region.has_pair])
            scores *= weights
            rows = schedule.rows(time)
            schedule.add(fit, time, scores @ schedule.ranks[rows].T / model_spreads[:, rows])
        return fit

    step = max(1, _BATCH_VALUES // region.has_pair.shape[1])
    batches = [slice(first, first + step) for first in range(0, n_draws, step)]
    fits = list(jobs.on_threads(fit_batch, batches, "Bootstrap"))
    return schedule.label(np.concatenate(fits, axis=2), {}, "draw")
