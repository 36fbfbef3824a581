import json
import shutil
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
from tiny_models import noise, pretend_to_train, save_checkpoint

from brainnb import models


@pytest.fixture(scope="module", params=["whisper", "wav2vec2", "hubert"])
def checkpoint(request, tmp_path_factory):
    return save_checkpoint(request.param, tmp_path_factory.mktemp(request.param))


def rewritten(checkpoint, folder, change):
    shutil.copytree(checkpoint, folder, dirs_exist_ok=True)
    weights = safetensors.torch.load_file(checkpoint / "model.safetensors")
    safetensors.torch.save_file(change(weights), folder / "model.safetensors", {"format": "pt"})
    return folder


def test_a_twin_does_not_depend_on_what_was_learned(checkpoint):
    model = models.load_model(checkpoint)
    first = model.untrained().module.state_dict()
    pretend_to_train(model.module)
    torch.testing.assert_close(first, model.untrained().module.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda all_: {f"module.{name}": one for name, one in all_.items()}, "lacks.*module\\."),
        (lambda all_: {n: one for n, one in all_.items() if "layers.1." not in n}, "layers.1"),
        (lambda all_: {n: one[:1] if "k_proj" in n else one for n, one in all_.items()}, "shape"),
    ],
    ids=["another prefix", "a layer missing", "another shape"],
)
def test_weights_that_do_not_load_are_refused(checkpoint, tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        models.load_model(rewritten(checkpoint, tmp_path, change))


def test_weights_that_are_never_run_may_be_missing(checkpoint, tmp_path):
    def strip(weights):
        unused = ("decoder", "masked_spec_embed", "lm_head")
        return {n: one for n, one in weights.items() if not any(part in n for part in unused)}

    stripped = models.load_model(rewritten(checkpoint, tmp_path, strip))
    assert stripped(noise(200))["T2"].equals(models.load_model(checkpoint)(noise(200))["T2"])


def test_another_kind_of_model_is_refused_and_logging_is_left_as_it_was(tmp_path):
    from transformers import logging

    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    before = logging.get_verbosity(), logging.is_progress_bar_enabled()
    with pytest.raises(ValueError, match="bert model. Wrap it"):
        models.load_model(tmp_path)
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before


def test_whisper_equals_the_library_and_is_never_padded(tmp_path):
    model, audio = models.load_model(save_checkpoint("whisper", tmp_path)), noise(31_000)
    mels = model.extractor(audio[:480_000], sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        theirs = model.module(mels.input_features, output_hidden_states=True).hidden_states[1][0]
    ours = model(audio)["T1"]
    np.testing.assert_allclose(ours[:1500], theirs, atol=1e-3)
    assert len(ours) == 1550 and len(model(audio[:8000])["T1"]) == 25


@pytest.mark.parametrize("kind", ["wav2vec2", "hubert", "wavlm"])
def test_frames_so_far_equal_the_library_on_each_opening(kind, tmp_path):
    from transformers import AutoModel

    model, sounds = models.load_model(save_checkpoint(kind, tmp_path)), noise(2000).reshape(8, -1)
    ours = np.stack([word["T2"] for word in model.frames_so_far(list(sounds), 185)])
    library, caught = AutoModel.from_pretrained(tmp_path), []
    library.encoder.layers[1].register_forward_hook(lambda *call: caught.append(call[2]))
    for end in range(400, 185 * 16 + 1, 320):
        with torch.no_grad():
            inputs = model.extractor(list(sounds[:, :end]), sampling_rate=16_000).input_values
            library(torch.tensor(np.array(inputs)))
    theirs = [(one[0] if isinstance(one, tuple) else one)[:, -1] for one in caught]
    np.testing.assert_allclose(ours, np.stack(theirs, axis=1), atol=1e-3)


@pytest.mark.parametrize(("name", "n_layers"), [("whisper", 5), ("wav2vec2", 13)])
def test_the_published_checkpoints_load_by_name(name, n_layers):
    assert len(models.load_model(name)(noise(100))) == n_layers


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match='pip install "transformers"'):
        models.load_model("whisper")
