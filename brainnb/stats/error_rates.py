"""The difference between two recognisers, with the luck of both training and testing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.stats

_FEWEST_SPEAKERS = 5


def error_difference(
    errors: Sequence[pd.DataFrame], baseline_errors: Sequence[pd.DataFrame]
) -> pd.Series:
    """A difference in word error, with a 95% interval over seeds and speakers.

    Both are random effects, crossed, and the degrees of freedom are Satterthwaite's. With fewer
    than five speakers, utterances take their place. One seed leaves out the luck of training.

    Parameters
    ----------
    errors, baseline_errors : list of DataFrame
        For each seed, a row for each of the same utterances, with its numbers of ``errors`` and
        ``words``, and perhaps its ``speaker``.

    Returns
    -------
    Series
        In errors for each word: the ``difference`` from the baseline, its interval from ``low`` to
        ``high``, and the smallest true difference that is ``detectable`` four times in five.
    """
    first = baseline_errors[0]
    has_speakers = "speaker" in first and first.speaker.nunique() >= _FEWEST_SPEAKERS
    units = first.speaker.to_numpy() if has_speakers else np.arange(len(first))
    n_words = first.words.groupby(units).sum().to_numpy()
    pairs = zip(errors, baseline_errors, strict=True)
    changes = np.array([(one.errors - other.errors).groupby(units).sum() for one, other in pairs])
    difference = changes.mean(axis=0).sum() / n_words.sum() if n_words.sum() else np.nan
    reach = detectable = np.nan
    if len(n_words) > 1:
        # A ratio of sums is, to first order, the mean of these.
        error, freedom = _crossed_error((changes - difference * n_words) / n_words.mean())
        reach, beyond = error * scipy.stats.t.ppf([0.975, 0.8], freedom)
        detectable = reach + beyond
    numbers = [difference, difference - reach, difference + reach, detectable]
    return pd.Series(numbers, ["difference", "low", "high", "detectable"])


def _crossed_error(values: np.ndarray) -> tuple[float, float]:
    """The standard error of the mean of seed x unit, and its degrees of freedom."""
    n_seeds, n_units = values.shape
    by_seed, by_unit = values.mean(axis=1), values.mean(axis=0)
    parts, freedoms = [by_unit.var(ddof=1) / n_units], [n_units - 1]
    if n_seeds > 1:
        freedom = (n_seeds - 1) * (n_units - 1)
        residuals = values - by_seed[:, None] - by_unit + values.mean()
        # Each of the other two parts holds this noise, which must count only once.
        noise = np.square(residuals).sum() / freedom / values.size
        parts += [max(by_seed.var(ddof=1) / n_seeds, noise), -noise]
        freedoms += [n_seeds - 1, freedom]
    variance = max(sum(parts), *parts)
    if not variance:  # as when nobody made an error, which says nothing of how sure that is
        return np.nan, n_units - 1
    return np.sqrt(variance), variance**2 / np.sum(np.square(parts) / freedoms)
