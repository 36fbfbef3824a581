"""Tests that treat the words as a sample too, for one region that was named beforehand."""

import functools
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

_DRAWS_AT_ONCE, _PAIRS_AT_ONCE = 250, 384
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

    @functools.cached_property
    def masks(self) -> tuple[np.ndarray, np.ndarray]:
        """The different rows of ``has_pair``, as 0 and 1, and which is each person's."""
        _, firsts, which = np.unique([row.tobytes().hex() for row in self.has_pair], True, True)
        return self.has_pair[firsts].astype(np.float32), which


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
    random = np.random.default_rng(seed)
    people, words = (
        random.multinomial(n, np.full(n, 1 / n), n_draws).astype(np.float32)
        for n in (len(region.has_pair), len(region.stimuli))
    )
    step = min(_DRAWS_AT_ONCE, -(-n_draws // jobs.n_cores()))
    batches = [(people[at : at + step], words[at : at + step]) for at in range(0, n_draws, step)]
    fits = list(jobs.on_threads(lambda batch: _drawn_fits(region, *batch), batches, "Bootstrap"))
    return region.schedule.label(np.concatenate(fits, axis=2), {}, "draw")


@np.errstate(invalid="ignore", divide="ignore")
def _drawn_fits(region: _Region, people: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Layer x latency x draw, from how often each draw holds each person and each word.

    It goes through the pairs twice, a few at a time, so that their weights stay in the cache.
    """
    schedule, (n_times, n_people, n_pairs) = region.schedule, region.ranks.shape
    by_word = np.ascontiguousarray(words.T)
    totals = (np.square(words.sum(axis=1)) - np.square(words).sum(axis=1)) / 2
    masks, mask_of = region.masks
    parts = [slice(at, at + _PAIRS_AT_ONCE) for at in range(0, n_pairs, _PAIRS_AT_ONCE)]

    def weights(part: slice) -> np.ndarray:
        return by_word[region.ends[0][part]] * by_word[region.ends[1][part]] / totals

    def moments(ranks: np.ndarray) -> np.ndarray:
        """The weighted sums of each row and of its squares, as 2 x row x draw."""
        sums = np.zeros((2 * len(ranks), len(words)), np.float32)
        for part in parts:
            sums += np.vstack([ranks[:, part], np.square(ranks[:, part])]) @ weights(part)
        return sums.reshape(2, len(ranks), -1)

    flat = 1e-4 / n_pairs  # far below the variance of ranks of length one
    model_means, model_powers = moments(schedule.ranks)
    model_variances = model_powers - model_means**2
    model_spreads = np.sqrt(np.where(model_variances > flat, model_variances, np.inf))
    shares = moments(masks)[0][mask_of]
    means, powers = (
        moments(region.ranks.reshape(-1, n_pairs)).reshape(2, n_times, n_people, -1) / shares
    )
    spreads = np.sqrt(np.where(powers - means**2 > flat, powers - means**2, np.nan))
    # The mean of people's correlations is one product with their mean standard scores.
    loads = people.T / (n_people * spreads * shares)
    offsets = np.eye(len(masks), dtype=np.float32)[mask_of].T @ (-loads * means)
    loads = np.concatenate([loads, offsets], axis=1)

    rows = [schedule.rows(time) for time in range(n_times)]
    sums = [np.zeros((own.stop - own.start, len(words)), np.float32) for own in rows]
    for part in parts:
        own_weights = weights(part)
        for time, own in enumerate(rows):
            scores = np.vstack([region.ranks[time, :, part], masks[:, part]]).T @ loads[time]
            scores *= own_weights
            sums[time] += schedule.ranks[own, part] @ scores
    fit = schedule.new_fit(len(words))
    for time, own in enumerate(rows):
        schedule.add(fit, time, (sums[time] / model_spreads[own]).T)
    return fit
