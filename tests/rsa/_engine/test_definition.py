import numpy as np
import pytest
from oracle import line_patches, plain_searchlight, random_layers, random_responses

from brainnb import rsa
from brainnb.rsa._engine import definition


@pytest.mark.parametrize("distance", ["correlation", "euclidean"])
def test_the_definition_equals_scipy_and_the_kernels(distance):
    random = np.random.default_rng(0)
    layers, responses = random_layers(random, 12), 1e-12 * (50 + random_responses(random, 12, 6))
    rdms, patches = rsa.model_rdms(layers), line_patches(6)
    distances = getattr(definition, f"{distance}_distances")
    plain = definition.plain_searchlight(responses, rdms, patches.toarray(), [0, 15], 25, distances)
    search = {"patches": patches, "latencies_ms": [0, 15], "distance": distance}
    np.testing.assert_allclose(plain, plain_searchlight(responses, layers, **search), atol=1e-9)
    np.testing.assert_allclose(plain, rsa.searchlight(responses, rdms, **search), atol=1e-6)
