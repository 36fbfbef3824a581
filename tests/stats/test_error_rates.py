import numpy as np
import pandas as pd
import pytest
import scipy.stats

from brainnb import stats


def tables(errors, n_words, speakers):
    return [pd.DataFrame({"errors": own, "words": n_words, "speaker": speakers}) for own in errors]


def test_one_seed_and_one_speaker_give_a_paired_t_interval_over_utterances():
    one, other = np.random.default_rng(0).integers(0, 9, (2, 1, 30))
    found = stats.error_difference(tables(one, 10, "a"), tables(other, 10, "a"))
    expected = scipy.stats.ttest_rel(one[0] / 10, other[0] / 10).confidence_interval()
    np.testing.assert_allclose(found[["low", "high"]], expected)
    same = stats.error_difference(tables(one, 10, "a"), tables(one, 10, "a"))
    np.testing.assert_equal(same.to_numpy(), [0, np.nan, np.nan, np.nan])
    lone = stats.error_difference(tables([[3]], 4, "a"), tables([[1]], 4, "a"))
    np.testing.assert_equal(lone.to_numpy(), [0.5, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(("of_seeds", "of_speakers"), [(0, 0), (0.004, 0.005), (0, 0.02)])
def test_intervals_cover_a_planted_difference_and_detectable_ones_are_found(of_seeds, of_speakers):
    random, rows = np.random.default_rng(1), []
    n_words = random.integers(200, 800, 20)
    for _ in range(300):
        luck = random.normal(0, of_seeds, (3, 1)) + random.normal(0, of_speakers, 20)
        changes = n_words * (0.01 + luck) + random.normal(0, 0.25 * np.sqrt(n_words), (3, 20))
        both = (tables(errors, n_words, range(20)) for errors in (changes, 0 * changes))
        rows.append(stats.error_difference(*both))
    found = pd.DataFrame(rows)
    assert ((found.low < 0.01) & (found.high > 0.01)).mean() > 0.9
    # Three seeds tell their own spread only roughly, and so what is detectable.
    assert 0.7 < (found.low - 0.01 + found.detectable.mean() > 0).mean() < 0.95
