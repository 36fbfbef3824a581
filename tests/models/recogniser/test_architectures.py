import numpy as np
import pytest
import torch

from brainnb import hmm, models
from brainnb.model_names import PLACEMENTS
from brainnb.models.recogniser.feed_forward import FeedForward


def size(*widths):
    return np.add(widths[:-1], 1) @ widths[1:]


def test_architectures_have_the_papers_sizes():
    widths = {name: models.architecture(name, 6027).widths for name in PLACEMENTS}
    sizes = {name: size(720, *own, 6027) for name, own in widths.items()}
    assert sizes["BN7"] == 4_913_755 and widths["none"] == (524,) * 6
    assert widths["BN5"][:4] == (1000, 1000, 1000, 26)
    assert all(abs(one / sizes["BN7"] - 1) < 0.03 for one in sizes.values())


@pytest.mark.parametrize(("n_states", "width"), [(6027, 1000), (300, 128), (150, 64), (150, 20)])
@pytest.mark.parametrize("name", PLACEMENTS)
def test_only_the_bottleneck_is_linear_at_any_size(name, n_states, width):
    shape = models.architecture(name, n_states, width, recipe="modern")
    with torch.no_grad():
        layers = shape.build(720, n_states).hidden_layers(torch.randn(50, 720))
    linear = [layer for layer, values in layers.items() if values.min() < 0]
    assert linear == ([] if name == "none" else [name.replace("BN", "L")])
    assert models.architecture(name, n_states, width).activations == ("sigmoid",) * 6


def test_a_network_is_a_torch_module_with_named_layers():
    network = models.Network(FeedForward((5, 3), ("sigmoid", "linear")), hmm.monophone_states())
    stack, inputs = network.stack, torch.randn(4, 720)
    hidden = torch.sigmoid(inputs @ stack.L2.weight.T + stack.L2.bias)
    hidden = hidden @ stack.L3.weight.T + stack.L3.bias
    torch.testing.assert_close(stack(inputs), hidden @ stack.TRI.weight.T + stack.TRI.bias)
    assert network.n_parameters == size(720, 5, 3, 118)
    assert {value.device.type for value in network.to("meta").state_dict().values()} == {"meta"}


@pytest.mark.parametrize("activations", [("relu",), ("relu", "tanh")])
def test_every_layer_needs_a_known_activation(activations):
    with pytest.raises(ValueError, match="one of sigmoid, relu, linear"):
        FeedForward((5, 3), activations)
