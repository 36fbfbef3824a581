import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from brainnb.rsa._engine import ranking


@given(
    st.integers(2, 30_000),
    st.sampled_from(["normal", "ties", "outliers", "a crowd", "skewed"]),
    st.integers(0, 99),
)
def test_ranks_are_exact(n, kind, seed):
    random = np.random.default_rng(seed)
    values = {
        "normal": random.normal(1, 0.02, n),
        "ties": random.integers(2 + n // (1 + seed), size=n) * 1e-5,
        "outliers": np.where(random.random(n) < 0.01, 2, random.normal(1e-3, 1e-6, n)),
        "a crowd": np.where(np.arange(n) % (1 + n // 300), 1, 0.3) + random.normal(0, 0.01, n),
        "skewed": random.random(n) ** 9,
    }[kind]
    keys, ranks = np.rint(values * 1e12)[None], np.empty((1, n), np.float32)
    keys[0, 0] += 1
    ranking.rank_keys(keys, ranks)
    expected = rankdata(keys[0]) - (n + 1) / 2
    np.testing.assert_allclose(ranks[0] * np.linalg.norm(expected), expected, atol=0.05)
