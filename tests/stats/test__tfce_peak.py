import numpy as np
import pytest
import tfce
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from brainnb.stats._tfce_peak import tfce_peak
from brainnb.stats.group import space_time_graph


@given(st.integers(2, 60), st.integers(1, 9), st.floats(0, 0.3), st.booleans(), st.integers(0, 99))
def test_the_peak_is_that_of_the_librarys_whole_map(n_sites, n_latencies, density, tied, seed):
    random = np.random.default_rng(seed)
    near = np.triu(random.random((n_sites, n_sites)) < density, 1)
    near = sparse.csr_array(near | near.T)
    t = random.normal(random.normal(), 2, (n_sites, n_latencies)).astype(np.float32)
    t = t.round() if tied else t
    graph = space_time_graph(near, n_latencies)
    whole = tfce.tfce(t.reshape(-1, 1), adjacency=graph, E=0.5, H=2, two_sided=False)
    assert tfce_peak(t, near) == pytest.approx(whole.max(), rel=1e-6)
