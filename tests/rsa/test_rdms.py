import numpy as np
import pytest
import xarray as xr
from oracle import random_layers
from scipy.spatial.distance import pdist

from brainnb import rsa


def test_a_job_too_large_is_refused_with_its_size():
    coords = {"stimulus": range(300_000), "frame_ms": [0.0]}
    layer = xr.DataArray(np.zeros((300_000, 1, 2)), coords, (*coords, "node"))
    with pytest.raises(MemoryError, match=r"needs \d+\.\d GB"):
        rsa.model_rdms({"huge": layer})


def test_a_control_must_have_the_models_frames_or_only_one():
    random = np.random.default_rng(0)
    own = rsa.model_rdms(random_layers(random, 6, [0, 20, 500]))
    control = rsa.model_rdms(random_layers(random, 6, [0, 10, 20], ["C"]))
    with pytest.raises(ValueError, match="RDMs of C have no frame for 500 ms"):
        rsa.join_models(own, control)
    near = rsa.join_models(own[:, :2], control[..., ::-1])
    assert near.role.values.tolist() == ["model", "model", "own"]
    np.testing.assert_array_equal(near[2], control[0, [0, 2]])
    for static in (control[:, :1], control[:, 0], control[0, 0]):
        np.testing.assert_array_equal(rsa.join_models(own, static)[2], control[0, [0, 0, 0]])


def test_controls_get_their_role_and_distance_and_layers_without_weights_are_left_out():
    random = np.random.default_rng(1)
    layers, others = random_layers(random, 6), random_layers(random, 6)
    envelope = others["A"].isel(node=[0])
    controls = {"acoustic": {"envelope": envelope}, "untrained": layers | {"B": others["B"]}}
    own = rsa.model_rdms(layers)
    joined = rsa.join_models(own, *rsa.control_rdms(own, controls))
    roles = {"A": "model", "B": "model", "envelope": "acoustic", "untrained B": "untrained"}
    assert joined.role.to_series().to_dict() == roles
    np.testing.assert_allclose(joined[2, 0], pdist(envelope[:, 0]))
    np.testing.assert_allclose(joined[3, 1], pdist(others["B"][:, 1], "correlation"), atol=1e-12)
