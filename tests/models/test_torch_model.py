import numpy as np
import pytest
import torch
import xarray as xr
from tiny_models import Attending, attending_model, noise, write_words

from brainnb import models
from brainnb.store import Cache

OWN_FILE = """
import torch
from brainnb import models

class Filters(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution, self.power = torch.nn.Conv1d(1, 4, 400, 160), 1

    def forward(self, audio):
        return self.convolution(helper(audio[:, None]) ** self.power)

def helper(audio):
    return audio

def make():
    torch.manual_seed(0)
    return models.TorchModel(Filters(), ["convolution"], step_ms=10, length_ms=25, time_axis=2)
"""


@pytest.fixture
def words(tmp_path):
    return write_words(tmp_path / "words", {name: noise(150, ord(name)) for name in "abc"})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("audio[:, None]", "audio[:, None].abs()"),
        ("return audio", "return -audio"),
        ("160), 1", "160), 2"),
        ("return audio", "return audio if audio.shape[-1] > 1000 else -audio"),
    ],
    ids=["forward", "a helper", "an attribute", "short sounds only"],
)
def test_an_edit_never_gets_the_old_activations(tmp_path, words, old, new):
    def activations(source, cache):
        (tmp_path / "own.py").write_text(source)
        model = models.load_model(f"{tmp_path}/own.py:make")
        return models.word_activations(model, words, cache=cache)["convolution"]

    cache, edited = Cache(), OWN_FILE.replace(old, new)
    before, after = activations(OWN_FILE, cache), activations(edited, cache)
    assert not after.equals(before)
    xr.testing.assert_identical(after, activations(edited, None))


def test_an_unchanged_module_is_not_run_again_on_every_frame_of_every_word(words):
    model, cache, batch_sizes = attending_model(), Cache(), []
    first = models.word_activations(model, words, cache=cache)["attention"]
    model.module.register_forward_pre_hook(lambda _, inputs: batch_sizes.append(len(inputs[0])))
    again = models.word_activations(model, words, cache=cache)["attention"]
    assert first.identical(again) and batch_sizes.count(len(words)) == 1


def test_each_frame_is_the_last_that_its_audio_gives(words):
    model = attending_model()
    so_far = models.word_activations(model, words)["attention"].sel(stimulus="b", frame_ms=50)
    whole = models.word_activations(model, words, whole_word=True)["attention"][1, 5]
    with torch.no_grad():
        expected = model.module(torch.tensor(words[1].audio()[None, : 75 * 16]))[0][0, -1]
    np.testing.assert_allclose(so_far, expected, atol=1e-4)
    assert not np.allclose(whole, expected, atol=0.01)


@pytest.mark.parametrize(
    ("layer", "timing", "message"),
    [
        ("attention", {"step_ms": 20}, "Check step_ms"),
        ("attention", {"first_ms": -10}, "length_ms and first_ms"),
        ("attention.out_proj", {}, "never calls attention.out_proj"),
        ("atention", {}, "has no atention"),
    ],
)
def test_a_wrong_description_is_refused(words, layer, timing, message):
    timing = {"step_ms": 10, "length_ms": 25} | timing
    with pytest.raises(ValueError, match=message):
        models.word_activations(models.TorchModel(Attending(), [layer], **timing), words)


def test_making_a_twin_leaves_the_global_generator_alone():
    model = attending_model()
    state = torch.get_rng_state()
    model.untrained(7)
    assert torch.get_rng_state().equal(state)
