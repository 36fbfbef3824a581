import pytest
import torch
from tiny_models import own_layers

from brainnb import hmm, models, speech
from brainnb.models.recogniser import trainer
from brainnb.models.recogniser.adaptation import adapt
from brainnb.store import Cache


def test_training_beats_guessing_by_far(network, split, cache):
    accuracy = models.frame_accuracy(network, split.test, cache)
    assert (
        accuracy["commonest_state"] < 0.15 and accuracy["state"] > 0.45 and accuracy["phone"] > 0.6
    )
    assert models.frame_accuracy(network.untrained(), split.test, cache)["state"] < 0.15


@pytest.mark.parametrize("name", ["tdnn", "causal", "recurrent", own_layers])
def test_every_architecture_learns_adapts_and_comes_back_from_its_file(
    name, split, cache, tmp_path
):
    shape = models.architecture(name, 118, 32, 16, n_layers=3)
    network = models.train(shape, hmm.monophone_states(), split, "muon", n_epochs=4, cache=cache)
    assert (
        models.frame_accuracy(network, split.test, cache)["phone"] > 0.3
    )  # untrained, it is under 0.15
    adapted, audio = adapt(network, split.test, n_epochs=3), split.test[0].audio()
    assert all(layer.scale.std() > 0.01 for layer in adapted.stack.hidden)
    adapted.save(tmp_path / "a.safetensors")
    again = models.load_network(tmp_path / "a.safetensors", own_layers)
    assert again(audio)["TRI"].equals(adapted(audio)["TRI"])


def test_adapting_takes_a_grus_gradients_in_training_mode_as_cudnn_demands(split):
    shape = models.architecture("recurrent", 118, 16, 8, n_layers=3)
    network, modes = models.Network(shape, hmm.monophone_states()), set()
    network.stack.L3.gru.register_forward_hook(
        lambda gru, *_: modes.add((torch.is_grad_enabled(), gru.training))
    )
    adapted = adapt(network, split.test[:2], n_epochs=1)
    assert (True, True) in modes and (True, False) not in modes
    assert not any(module.training for module in adapted.modules())


@pytest.mark.parametrize(
    ("name", "recipe", "n_before"),
    [
        *((None, recipe, n) for recipe in ("paper", "modern", "nagamine") for n in (1, 3)),
        *((name, "muon", 2) for name in ("BN7", "tdnn", "causal", "recurrent", own_layers)),
    ],
)
def test_a_killed_run_resumes_to_the_same_weights(
    split, tmp_path, monkeypatch, name, recipe, n_before
):
    shape = models.architecture(name, 118, 16, 8, recipe) if name else [16, 8]
    small = speech.Split(split.train[:12], split.validation[:2], [])
    arguments = shape, hmm.monophone_states(), small, recipe
    unbroken = models.train(*arguments, n_epochs=4)
    calls, batches = [], trainer.batches

    def dying(*given):
        calls.append(None)
        if len(calls) == n_before + 1:
            raise KeyboardInterrupt
        return batches(*given)

    monkeypatch.setattr(trainer, "batches", dying)
    with pytest.raises(KeyboardInterrupt):
        models.train(*arguments, n_epochs=4, cache=Cache(tmp_path))
    resumed = models.train(*arguments, n_epochs=4, cache=Cache(tmp_path))
    assert len(calls) == len(unbroken.history) + 1  # only the broken epoch ran twice
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)
    assert resumed.training_speech == unbroken.training_speech


def test_rbm_pretraining_learns_to_reconstruct(split, cache):
    network = models.train_nagamine(split, n_epochs=3, cache=cache)
    assert network.front_end.n_inputs == 792 and network.tying.n_outputs == 40
    assert network.history.reconstruction_error[1] < 0.85  # the inputs have variance 1
    assert models.frame_accuracy(network, split.test, cache)["phone"] > 0.5


def test_widths_alone_get_one_linear_bottleneck_under_relus(network):
    assert network.architecture.activations == ("relu", "relu", "linear")
