"""Every path that takes a device, on a GPU against the CPU. The searchlight's are in rsa/."""

import numpy as np
import pytest
import torch
from tiny_models import noise, own_layers, save_checkpoint

from brainnb import hmm, models
from brainnb.models.recogniser.adaptation import adapt
from brainnb.store import Cache

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def assert_same_layers(found, expected):
    """cuDNN multiplies in TensorFloat-32, which has three decimal digits."""
    assert list(found) == list(expected)
    for name, layer in expected.items():
        error = np.linalg.norm(found[name].values - layer.values) / np.linalg.norm(layer.values)
        assert error < 5e-3, name


@pytest.mark.parametrize(
    ("name", "recipe"),
    [("BN7", "paper"), ("BN7", "modern"), ("none", "nagamine")]
    + [(name, "muon") for name in ("tdnn", "causal", "recurrent", own_layers)],
)
def test_a_gpu_trains_adapts_and_hears_as_the_cpu_does(split, cache, tmp_path, name, recipe):
    shape = models.architecture(name, 118, 96, 48, n_layers=3) if recipe == "muon" else [96, 48]
    accuracies = []
    for device in ("cpu", "cuda"):
        # A cache of its own, or the second run would find the first one's network.
        own = Cache(None, *cache.folders)
        network = models.train(
            shape, hmm.monophone_states(), split, recipe, n_epochs=6, device=device, cache=own
        )
        accuracies.append(models.frame_accuracy(network.to(device), split.test, cache)["phone"])
    assert accuracies[0] > 0.4 and abs(accuracies[1] - accuracies[0]) < 0.05

    adapted, audio = adapt(network, split.test, n_epochs=3), split.test[0].audio()
    assert models.frame_accuracy(adapted, split.test, cache)["phone"] > accuracies[1]
    adapted.save(tmp_path / "a.safetensors")
    on_cpu = models.load_network(tmp_path / "a.safetensors", own_layers)
    assert_same_layers(adapted(audio), on_cpu(audio))
    assert_same_layers(adapted.untrained(3)(audio), on_cpu.untrained(3)(audio))
    chunked = [models.story_features(one, split.test[:1]) for one in (adapted, on_cpu)]
    assert_same_layers(*(one[split.test[0].name] for one in chunked))


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2", "hubert"])
def test_a_pretrained_model_hears_as_on_the_cpu(kind, tmp_path):
    folder, audio = save_checkpoint(kind, tmp_path), noise(600)
    pair = [models.load_model(folder, device=device) for device in ("cuda", "cpu")]
    assert next(pair[0].module.parameters()).is_cuda
    assert_same_layers(*(one(audio) for one in pair))
    assert_same_layers(*(one.untrained(3)(audio) for one in pair))
    assert_same_layers(*(one.frames_so_far([audio, -audio], 200)[1] for one in pair))
