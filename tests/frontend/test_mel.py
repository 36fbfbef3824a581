import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainnb import frontend, speech


@pytest.fixture(scope="module")
def audio():
    return speech.read_corpus(n_utterances=1)[0].audio()


@pytest.mark.parametrize("n_bands", [24, 40])
def test_log_mel_equals_librosa(audio, n_bands):
    options = {"n_fft": 512, "hop_length": 160, "win_length": 400, "window": np.hamming(400)}
    power = librosa.feature.melspectrogram(
        y=np.pad(audio, 56), sr=16_000, center=False, n_mels=n_bands, htk=True, norm=None, **options
    )
    np.testing.assert_allclose(frontend.log_mel(audio, n_bands), np.log(power.T + 1e-6), atol=2e-3)


@given(st.integers(1, 20), st.integers(0, 5))
def test_context_repeats_the_edges(n_frames, context):
    features = np.random.default_rng(0).normal(size=(n_frames, 3))
    rows = (np.arange(n_frames)[:, None] + np.arange(-context, context + 1)).clip(0, n_frames - 1)
    np.testing.assert_array_equal(
        frontend.stack_context(features, context), features[rows].reshape(n_frames, -1)
    )
