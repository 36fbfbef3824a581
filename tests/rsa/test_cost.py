import numpy as np
import pytest
from oracle import line_patches, random_responses

from brainnb import rsa


@pytest.mark.parametrize("rate_hz", [30, 400])
def test_the_cost_is_estimated_for_responses_and_rdms_at_any_rate(rate_hz):
    responses = random_responses(np.random.default_rng(0), 8, rate_hz=rate_hz)
    rdms = rsa.brain_rdms(responses, line_patches(9), [-20, 0], window_ms=40)
    for person in (responses, rdms):
        cost = rsa.estimate_cost({"ann": person}, line_patches(9), n_layers=2)
        assert np.isfinite(cost["minutes"]) and cost["gigabytes"] == 1
