"""The contract, held against every kind of model."""

import numpy as np
import pytest
import xarray as xr
from tiny_models import attending_model, noise, own_layers, save_checkpoint, write_words

from brainnb import frontend, hmm, models
from brainnb.models import chunks, stories
from brainnb.models.recogniser import network as networks
from brainnb.models.seam import as_model

WITH_TWIN = [
    "network",
    "hidden layers",
    "tdnn",
    "causal",
    "recurrent",
    "own layers",
    "module",
    "whisper",
    "wav2vec2",
    "wavlm",
    "combined",
    "combined twice",
]
WITHOUT_TWIN = ["gammatone", "envelope", "function", "function that sees all", "partly unknown"]


def bare_function(audio):
    """With its axes the other way round, and no attributes."""
    powers = np.square(audio[: len(audio) // 160 * 160]).reshape(1, -1, 160).sum(axis=2)
    starts_ms = 10.0 * np.arange(powers.shape[1])
    return {"power": xr.DataArray(powers, {"frame_ms": starts_ms}, ("node", "frame_ms"))}


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    shape = models.architecture("BN5", 118, 16, 4, "modern")
    network = models.Network(shape, hmm.monophone_states())
    zoo = {
        kind: models.load_model(save_checkpoint(kind, tmp_path_factory.mktemp(kind)))
        for kind in ("whisper", "wav2vec2", "wavlm")
    }
    zoo |= {name: models.load_model(name) for name in ("gammatone", "envelope")}
    zoo |= {"network": network, "hidden layers": network.hidden(), "module": attending_model()}
    for name in ("tdnn", "causal", "recurrent", "own layers"):
        shape = models.architecture(own_layers if " " in name else name, 118, 16, 4, n_layers=4)
        zoo[name] = models.Network(shape, hmm.monophone_states())
    zoo["function"] = as_model(bare_function)
    zoo["function that sees all"] = as_model(lambda audio: zoo["module"](audio))
    zoo["combined"] = models.combine({"w/": zoo["whisper"], "e/": zoo["envelope"], "n/": network})
    zoo["combined twice"] = models.combine({"again/": zoo["combined"]}).hidden()
    zoo["partly unknown"] = models.combine({"n/": network, "f/": bare_function})
    return zoo


@pytest.fixture(params=WITH_TWIN + WITHOUT_TWIN)
def model(request, zoo):
    return zoo[request.param]


def test_layers_say_when_their_frames_are(model):
    layers, again = model(noise(500)), model(noise(500))
    for name, layer in layers.items():
        assert layer.dims == ("frame_ms", "node") and np.isfinite(layer).all()
        assert (np.diff(layer.frame_ms) > 0).all() and layer.lookahead_ms >= 0
        assert 470 <= layer.frame_ms[-1] + layer.length_ms <= 500
        xr.testing.assert_identical(layer, again[name])


def test_no_frame_so_far_hears_a_click_before_its_stated_lookahead(model):
    quiet = noise(300) / 15
    clicked = quiet + 0.8 * (np.arange(4800) == 203 * 16).astype(np.float32)
    before, after = model.frames_so_far([quiet, clicked], 280)
    assert list(before) == list(model(quiet))
    for name, layer in before.items():
        ends_ms = layer.frame_ms + layer.length_ms
        assert 260 < ends_ms[-1] <= 280
        change = abs(after[name] - layer).max("node") / abs(layer).max()
        assert change[ends_ms + layer.lookahead_ms < 203].max() < 1e-4
        assert change[ends_ms + layer.lookahead_ms > 203][0] > 1e-4


def test_a_long_sound_keeps_its_frames_and_its_stated_lookahead(model, tmp_path, monkeypatch):
    for module in (chunks, networks):
        monkeypatch.setattr(module, "CHUNK_MS", 700)
    for name in ("PAST_MS", "_OPENING_MS"):
        monkeypatch.setattr(chunks, name, 600)
    monkeypatch.setattr(stories, "_probe", lambda: noise(300))
    quiet = noise(2513) / 15
    clicked = quiet + 0.8 * (np.arange(len(quiet)) == 1587 * 16)
    sounds = write_words(tmp_path, {"quiet": quiet, "clicked": clicked, "short": quiet[:1500]})
    found = models.story_features(model, sounds)
    for sound in sounds:
        whole = model(sound.audio())
        assert list(found[sound.name]) == list(whole)
        for name, layer in found[sound.name].items():
            xr.testing.assert_allclose(layer.frame_ms, whole[name].frame_ms)
            if np.isfinite(whole[name].lookahead_ms):
                xr.testing.assert_allclose(layer, whole[name], rtol=1e-3, atol=1e-3)
                assert layer.attrs == whole[name].attrs
    for name, layer in found["quiet"].items():
        heard_ms = layer.frame_ms + layer.length_ms + layer.lookahead_ms
        change = abs(found["clicked"][name] - layer).max("node") / abs(layer).max()
        assert layer.lookahead_ms <= stories.LOOKAHEAD_MS
        assert change[heard_ms < 1587].max() < 1e-4 < change[heard_ms < 1830].max()


def test_hidden_layers_are_among_the_layers(model):
    layers, hidden = model(noise(200)), model.hidden()(noise(200))
    assert hidden and not any(name.endswith(("FBK", "TRI")) for name in hidden)
    for name, layer in hidden.items():
        xr.testing.assert_identical(layer, layers[name])


def test_a_model_is_the_same_when_combined(model, tmp_path):
    words = write_words(tmp_path, {"a": noise(150, 1), "b": noise(200, 2)})
    combined = models.combine({"x/": model, "": models.log_mel_model})
    together = models.word_activations(combined, words)
    for name, layer in models.word_activations(model, words).items():
        xr.testing.assert_identical(layer, together[f"x/{name}"])


@pytest.mark.parametrize("name", WITH_TWIN)
def test_a_twin_has_the_same_frames_and_other_values(zoo, name):
    model, audio = zoo[name], noise(200)
    trained = model(audio)
    twin, same, other = (model.untrained(seed)(audio) for seed in (3, 3, 4))
    assert list(twin) == list(trained)
    for name, layer in trained.items():
        xr.testing.assert_identical(layer, model(audio)[name])
        xr.testing.assert_identical(twin[name], same[name])
        xr.testing.assert_identical(twin[name].frame_ms, layer.frame_ms)
        assert np.isfinite(twin[name]).all()
        if not name.endswith(("FBK", "envelope")):
            assert not twin[name].equals(layer) and not twin[name].equals(other[name])


@pytest.mark.parametrize("name", WITHOUT_TWIN)
def test_no_twin_is_offered_that_could_not_be_made_anew(zoo, name):
    assert zoo[name].untrained() is None


def test_only_brainnbs_own_models_claim_to_know_what_they_heard(zoo):
    knowing = {name for name, model in zoo.items() if model.training_speech.is_complete}
    assert knowing == {*WITH_TWIN[:6], "gammatone", "envelope"}


def test_a_function_around_a_module_gets_the_modules_frames_so_far(zoo):
    (through_function,) = zoo["function that sees all"].frames_so_far([noise(200)], 150)
    (direct,) = zoo["module"].frames_so_far([noise(200)], 150)
    xr.testing.assert_allclose(through_function["attention"], direct["attention"])


def test_combining_never_drops_a_layer(zoo):
    with pytest.raises(ValueError, match="both have the layer n/FBK"):
        models.combine({"n": models.combine({"/": zoo["network"]}), "n/": zoo["network"]})(
            noise(99)
        )


@pytest.mark.parametrize(
    ("function", "message"),
    [(frontend.log_mel, "dictionary"), (lambda audio: {"x": frontend.log_mel(audio)}, "as_layer")],
)
def test_a_function_that_gives_no_layers_is_told_how_to(function, message):
    with pytest.raises(ValueError, match=message):
        as_model(function)(noise(100))
