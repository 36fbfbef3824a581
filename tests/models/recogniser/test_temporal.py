import numpy as np
import pytest
import torch
from tiny_models import noise, pretend_to_train

from brainnb import frontend, hmm, models

CLICK_MS = 1203


def network(name, context=4, **options):
    shape = models.architecture(name, 118, 24, 8, "modern", **options)
    front_end = models.front_end_for(shape, context)
    return pretend_to_train(models.Network(shape, hmm.monophone_states(), front_end))


def first_heard_ms(model):
    """For each layer, the end of the first frame that a click changes."""
    quiet = noise(1500) / 15
    before, after = model(quiet), model(quiet + (np.arange(len(quiet)) == 16 * CLICK_MS))
    return {
        name: float(layer.frame_ms[(layer != after[name]).any("node")][0]) + layer.length_ms
        for name, layer in before.items()
    }


@pytest.mark.parametrize("context", [0, 4])
@pytest.mark.parametrize("bypass", [True, False])
@pytest.mark.parametrize("name", ["BN7", "tdnn", "causal", "recurrent"])
def test_a_click_is_first_heard_just_within_the_stated_lookahead(name, bypass, context):
    model = network(name, context, n_layers=6, bypass=bypass)
    layers = model(noise(100))
    for layer, end_ms in first_heard_ms(model).items():
        assert CLICK_MS < end_ms + layers[layer].lookahead_ms <= CLICK_MS + 10, layer


def test_time_delays_look_further_ahead_with_depth():
    ahead = network("tdnn", n_layers=4).lookaheads_ms
    assert ahead == {"L2": 40, "L3": 70, "L4": 100, "L5": 100, "TRI": 100}


@pytest.mark.parametrize("n_deltas", [0, 2])
@pytest.mark.parametrize("end_ms", [25, 35, 45, 405])
def test_nothing_after_a_frames_end_reaches_the_causal_network(end_ms, n_deltas):
    shape = models.architecture("causal", 118, 24, 8)
    front_end = frontend.FrontEnd(n_deltas=n_deltas, is_causal=True)
    model = models.Network(shape, hmm.monophone_states(), front_end if n_deltas else None)
    audio = noise(800)
    changed = np.concatenate([audio[: 16 * end_ms], 9 * noise(800 - end_ms, seed=1)])
    others, cut = model(changed), model(audio[: 16 * end_ms])
    for name, layer in model(audio).items():
        n_ended = int((layer.frame_ms + layer.length_ms <= end_ms).sum())
        assert layer.lookahead_ms == 0 and not layer[n_ended].equals(others[name][n_ended])
        np.testing.assert_array_equal(layer[:n_ended], others[name][:n_ended])
        np.testing.assert_allclose(layer[:n_ended], cut[name], atol=1e-4)


def test_a_time_delay_layer_is_a_dilated_convolution_beside_its_input():
    model, inputs = network("tdnn", n_layers=3), torch.randn(30, 360)
    stack, own = model.stack, model.stack.L3
    with torch.no_grad():
        layers = stack.hidden_layers(stack.as_batch(inputs))
        below, found = (stack.as_frames(layers[name], 30) for name in ("L2", "L3"))
        kernel = own.taps.weight.view(24, 3, 8).transpose(1, 2)
        squeezed = own.squeeze(own.norm(below)).T
        new = torch.nn.functional.conv1d(squeezed, kernel, own.taps.bias, padding=3, dilation=3)
    torch.testing.assert_close(found, below + new.relu().T, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["tdnn", "recurrent"])
def test_the_bottleneck_moves_and_the_size_stays(name):
    sizes = []
    for place, placement in enumerate(["BN4", "BN5", "BN6", "BN7"], start=2):
        shape = models.architecture(name, 118, 96, 12, n_layers=6, placement=placement)
        assert shape.widths[: place + 1] == (96,) * place + (12,)
        sizes.append(models.Network(shape, hmm.monophone_states()).n_parameters)
    assert np.ptp(sizes) < 0.03 * sizes[-1]
