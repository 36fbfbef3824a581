import gc
import pickle
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from tiny_models import attending_model, noise, write_words

from brainnb import frontend, hmm, models
from brainnb.frontend.mel import long_log_mel
from brainnb.store import Cache


def test_the_cost_is_linear_and_no_call_hears_much(tmp_path):
    heard_ms = []

    def counting(audio):
        heard_ms.append(len(audio) / 16)
        return models.envelope_model(audio)

    for length_ms in (60_000, 600_000):
        heard_ms.clear()
        models.story_features(counting, write_words(tmp_path, {"a": noise(length_ms)}))
        assert max(heard_ms) < 31_000 and sum(heard_ms) < 30_000 + 1.6 * length_ms


def test_a_wide_layer_is_never_in_memory_whole(tmp_path):
    def wide(audio):
        level = models.envelope_model(audio)["envelope"].values
        return {"wide": models.as_layer(np.repeat(level, 500, axis=1))}

    sounds = write_words(tmp_path, {"a": noise(600_000)})
    audio = sounds[0].audio()
    tracemalloc.start()
    layer = models.story_features(wide, sounds)["a"]["wide"]
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < layer.nbytes / 20 and peak < audio.nbytes + layer.nbytes / 2
    gc.collect()
    copied = pickle.loads(pickle.dumps(layer))
    np.testing.assert_array_equal(copied[-98:], wide(audio[-16_000:])["wide"])


def test_steps_that_are_no_whole_samples_and_named_nodes_survive(tmp_path):
    def at_60_hz(audio):
        values = audio[np.arange(len(audio) * 3 // 800) * 800 // 3, None]
        layer = models.as_layer(values, 1000 / 60, 1000 / 60).assign_coords(node=["pressure"])
        return {"slow": layer} | models.envelope_model(audio)

    (sound,) = write_words(tmp_path, {"a": noise(45_003)})
    found = models.story_features(at_60_hz, [sound])["a"]
    for name, layer in at_60_hz(sound.audio()).items():
        xr.testing.assert_allclose(found[name], layer)


def test_a_frame_is_the_models_own_for_its_chunk_and_past(tmp_path):
    model, (sound,) = attending_model(), write_words(tmp_path, {"a": noise(3000)})
    found = models.story_features(model, [sound], lookahead_ms=100, past_ms=300)["a"]["attention"]
    alone = model(sound.audio()[16 * 1700 : 16 * 2100])["attention"]
    assert found.lookahead_ms == 100
    np.testing.assert_allclose(found.sel(frame_ms=slice(1980, 2070)), alone[-10:], atol=1e-3)


def test_the_cache_follows_the_model_the_sound_and_the_context(tmp_path):
    cache, model = Cache(tmp_path / "cache"), attending_model()
    sounds = write_words(tmp_path, {"a": noise(400)})

    def n_entries(model, **context):
        models.story_features(model, sounds, cache, **context)
        return len(list((tmp_path / "cache").glob("story-*")))

    assert [n_entries(model), n_entries(models.combine({"x/": model}))] == [1, 1]
    assert [n_entries(model.untrained()), n_entries(model, past_ms=50)] == [2, 3]
    write_words(tmp_path, {"a": noise(450)})
    assert n_entries(model) == 4


def test_a_networks_running_mean_is_carried_through_a_story(tmp_path):
    audio = noise(70_000) * np.geomspace(1, 0.01, 70_000 * 16, dtype=np.float32)
    np.testing.assert_allclose(long_log_mel(audio), frontend.log_mel(audio), atol=1e-4)
    network = models.Network(models.architecture("BN5", 118, 16, 4), hmm.monophone_states())
    (sound,) = write_words(tmp_path, {"a": audio})
    found = models.story_features(network, [sound])["a"]["L2"]
    xr.testing.assert_allclose(found, network(sound.audio())["L2"], atol=1e-4)


def test_bad_requests_are_refused_by_name(tmp_path):
    sounds = write_words(tmp_path, {"a": noise(300)})
    with pytest.raises(ValueError, match="same name: a"):
        models.story_features(models.envelope_model, 2 * sounds)
    with pytest.raises(ValueError, match="lookahead_ms must be"):
        models.story_features(models.envelope_model, sounds, lookahead_ms=0.2)
    with pytest.raises(ValueError, match="x has NaN or infinite values for a"):
        models.story_features(lambda _: {"x": models.as_layer(np.full((9, 1), np.nan))}, sounds)
