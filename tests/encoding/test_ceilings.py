import numpy as np
from planted_stories import made_up_study

from brainnb import encoding


def test_the_ceiling_is_the_r_of_the_true_response():
    features, responses = made_up_study(0, n_samples=400)
    responses["S1"] = {name: 1e-12 * own[:1] for name, own in responses["S1"].items()}
    ceiling = encoding.noise_ceiling(features, responses)
    np.testing.assert_allclose(ceiling.sel(subject="S0"), np.sqrt(1 / 1.5), atol=0.02)
    assert ceiling.sel(subject="S1").isnull().all()


def test_a_shared_onset_response_is_left_out_with_the_mean():
    features, responses = made_up_study(1, 1, n_samples=400)
    for response in responses["S0"].values():
        response += 5 * np.sin(response.time_ms / 50)
    assert encoding.noise_ceiling(features, responses).min() > 0.95
    without = encoding.noise_ceiling(features, responses, remove_mean=True)
    np.testing.assert_allclose(without, np.sqrt(1 / 1.5), atol=0.02)
