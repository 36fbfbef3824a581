import pytest

from brainnb import brain, encoding, models, speech
from brainnb.store import Cache


@pytest.mark.parametrize(("lag_ms", "strength"), [(60, 3), (200, 3), (200, 0)])
def test_the_planted_layer_and_lag_come_back(lag_ms, strength, tmp_path):
    sounds = speech.read_corpus("sample", n_utterances=10)
    features = models.acoustic_features(sounds)
    planted = {name: layers["onsets"] for name, layers in features.items()}
    study = brain.simulate_stories(
        sounds, planted, Cache(tmp_path), lag_ms=lag_ms, n_people=2, strength=strength
    )
    scores = encoding.held_out_scores(
        features, study.people, lags_ms=(0, 260), n_components=4, alphas=0.1, window_ms=0
    )
    mean = scores[["r", "lag_r"]].mean(["subject", "site"])
    assert study.simulated and scores.simulated
    if strength:
        assert mean.r.idxmax("layer") == "onsets" and mean.r.max() > 0.1
        assert mean.lag_r.sel(layer="onsets").idxmax("lag_ms") == lag_ms
    else:
        assert abs(mean.r).max() < 0.04
