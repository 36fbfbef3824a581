import copy

import pytest
from tiny_models import noise, pretend_to_train, write_words

from brainnb import hmm, models, speech
from brainnb.models import loading
from brainnb.models.training_speech import file_mark, mark_recordings


def test_a_hub_name_with_a_dot_is_no_file(monkeypatch):
    monkeypatch.setattr(loading, "load_pretrained", lambda source, device: source)
    assert models.load_model("openai/whisper-base.en") == "openai/whisper-base.en"


def test_a_pickle_is_refused_unread(tmp_path):
    (tmp_path / "weights.pt").write_bytes(b"")
    with pytest.raises(ValueError, match="file.py:function"):
        models.load_model(str(tmp_path / "weights.pt"))


def test_a_file_may_make_a_plain_function(tmp_path):
    (tmp_path / "own.py").write_text(
        "from brainnb import models\n"
        "def make(): return lambda audio: {'x': models.as_layer(audio.reshape(-1, 160))}\n"
    )
    model = models.load_model(f"{tmp_path}/own.py:make")
    assert model(noise(100))["x"].shape == (10, 160) and model.untrained() is None


def test_a_folders_adapted_network_is_used_only_if_it_heard_no_stimulus(tmp_path):
    a, b, copy_of_b = write_words(tmp_path, {"a": noise(99), "b": noise(98), "c": noise(98)})
    network = models.Network(models.architecture("BN7", 118, 8, 2), hmm.monophone_states())
    adapted = pretend_to_train(copy.deepcopy(network))
    adapted.adapted_on, adapted.trained_on = [file_mark(b.path)], mark_recordings([b])
    for layer in adapted.stack.hidden:
        layer.scale = layer.bias.detach().clone()
    network.save(tmp_path / "network.safetensors")
    adapted.save(tmp_path / "adapted.safetensors")

    def is_adapted(stimuli, others):
        words = speech.StimulusSet(stimuli, others)
        return bool(models.load_model("dnn", {"02": tmp_path}, words).adapted_on)

    assert is_adapted([a], [b])
    assert not is_adapted([b], [a]) and not is_adapted([a, copy_of_b], [b])
    assert models.load_model(str(tmp_path))(noise(99))["L2"].equals(network(noise(99))["L2"])


def test_labels_keep_models_apart():
    names = ["dnn", "a/whisper.en", "b/Whisper.en", "runs/dnn", "dnn", "x/own.py:make"]
    labels = ["dnn", "whisper.en", "Whisper.en-2", "dnn-2", "own.py-make"]
    assert list(models.model_labels(names)) == labels
