import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from brainnb.encoding._engine import definition, sums
from brainnb.encoding.timeline import Stretch, Timeline


@given(
    lengths=st.lists(st.integers(1, 150), min_size=1, max_size=4),
    first_lag=st.integers(-25, 25),
    n_lags=st.integers(1, 25),
    width=st.integers(1, 3),
    share_used=st.sampled_from([0.1, 0.9, 1]),
)
def test_sums_are_those_of_the_lagged_matrix(lengths, first_lag, n_lags, width, share_used):
    random = np.random.default_rng(0)
    stretches = tuple(Stretch(str(number), 0, n) for number, n in enumerate(lengths))
    timeline = Timeline(stretches, 10, range(first_lag, first_lag + n_lags))
    in_sound = timeline.ages >= 0
    features = random.normal(size=(len(timeline), width)) * in_sound[:, None]
    people = [random.normal(size=(len(timeline), n_sites)) for n_sites in (2, 1)]
    is_used = in_sound & (random.random(len(timeline)) < share_used)

    found = sums.sums_over(is_used, features, people, timeline.lags)

    x, y = definition.lagged(features, timeline.lags)[is_used], np.hstack(people)[is_used]
    plain = sums.Sums(len(x), x.sum(0), y.sum(0), x.T @ x, y.T @ x, np.square(y).sum(0))
    for name, expected in vars(plain).items():
        np.testing.assert_allclose(getattr(found, name), expected, atol=1e-10, err_msg=name)
