import numpy as np
import pytest
from tiny_models import noise, write_words

from brainnb import frontend, models

GOOD = {name: noise(400, ord(name)) for name in "abc"}


@pytest.mark.parametrize("max_ms", [285, None])
@pytest.mark.parametrize(
    ("audio", "message"),
    [(noise(40), "last under"), (np.zeros(6400), "silent"), (np.full(6400, 0.1), "silent")],
)
def test_one_bad_file_is_refused_by_name(tmp_path, audio, message, max_ms):
    words = write_words(tmp_path, GOOD | {"odd": audio})
    with pytest.raises(ValueError, match=f"{message}.*odd.wav"):
        models.word_activations(models.log_mel_model, words, max_ms)


@pytest.mark.parametrize(("lengths_ms", "n_frames"), [([50, 50, 55], 3), ([210, 900, 900], 19)])
def test_short_sounds_that_belong_together_are_taken(tmp_path, lengths_ms, n_frames):
    words = write_words(tmp_path, {f"w{n}": noise(ms, n) for n, ms in enumerate(lengths_ms)})
    assert models.word_activations(models.log_mel_model, words)["FBK"].shape == (3, n_frames, 40)


def test_a_plain_functions_activations_are_its_frames_and_can_be_saved(tmp_path):
    words = write_words(tmp_path, GOOD)
    layers = models.word_activations(
        lambda audio: {"a/b": models.as_layer(frontend.log_mel(audio))}, words
    )
    expected = frontend.log_mel(words[1].audio())[:27]
    np.testing.assert_array_equal(layers["a/b"].sel(stimulus="b"), expected)
    assert models.acoustic_controls(words)["log-mel"].equals(layers["a/b"])
    models.save_activations(layers, tmp_path / "saved.nc")
    assert models.load_activations(tmp_path / "saved.nc")["a/b"].equals(layers["a/b"])
