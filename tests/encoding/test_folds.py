import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainnb.encoding.folds import BAD, assign_folds
from brainnb.encoding.timeline import Stretch, Timeline


def timeline_of(lengths, lags=range(-2, 8)):
    return Timeline(tuple(Stretch(str(i), 0, n) for i, n in enumerate(lengths)), 10, lags)


@given(
    st.lists(st.integers(200, 3000), min_size=1, max_size=8),
    st.integers(2, 5),
    st.sampled_from([range(-2, 8), range(5, 9), range(-9, -4)]),
)
def test_no_frame_or_sample_serves_two_folds(lengths, n_folds, lags):
    timeline = timeline_of(lengths, lags)
    is_good = (timeline.ages >= 0) & (np.arange(len(timeline)) % 100 > 3)
    folds = assign_folds(timeline, is_good, n_folds, "S")
    assert np.array_equal(folds != BAD, is_good) and folds.max() == n_folds - 1
    involved = [
        np.unique(np.flatnonzero(folds == fold)[:, None] - [0, *lags]) for fold in range(n_folds)
    ]
    assert np.bincount(np.concatenate(involved)).max() == 1


@pytest.mark.parametrize(
    ("lengths", "is_whole"),
    [
        ([100, 300, 150, 90], True),
        ([50] * 9, True),
        ([400] * 3, False),
        ([4000, 50, 50, 50], False),
    ],
)
def test_sounds_stay_whole_unless_they_cannot_fill_the_folds(lengths, is_whole):
    timeline = timeline_of(lengths)
    folds = assign_folds(timeline, timeline.ages >= 0, 4, "S")
    assert all(np.ptp(folds[rows]) == 0 for rows in timeline.rows) == is_whole
