import numpy as np
import pytest

from brainnb.encoding.features import Components, resampler
from brainnb.encoding.timeline import Stretch, Timeline
from brainnb.models import as_layer


@pytest.mark.parametrize(("frame_ms", "step_ms"), [(10, 15.625), (1, 20), (20, 7.8125)])
def test_a_slow_wave_keeps_its_size_and_time(frame_ms, step_ms):
    centres_ms, times_ms = np.arange(12.5, 3000, frame_ms), 3 + step_ms * np.arange(140)
    found = resampler(centres_ms, 3, step_ms, 140) @ np.sin(centres_ms / 100)
    assert np.abs(found - np.sin(times_ms / 100))[4:].max() < 0.006  # 1 ms late would be 0.01


def test_a_wave_too_fast_for_the_recording_does_not_fold_down():
    centres_ms = np.arange(0, 3000, 2.0)
    found = resampler(centres_ms, 0, 15.625, 180) @ np.sin(2 * np.pi * 0.060 * centres_ms)
    assert np.abs(found[4:]).max() < 0.01


def test_components_are_only_as_many_as_the_layer_has():
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 2)) @ random.normal(size=(2, 9)) + 1e6
    values[:, 4] = 0.1
    timeline = Timeline((Stretch("a", 0, 200),), 10, range(1))
    found = Components("L", {"a": as_layer(values, 10, 0)}, 5).on(timeline)[timeline.rows[0]]
    assert found.shape == (200, 2) and found.var(axis=0).mean() == pytest.approx(1)
    assert np.abs(found.mean(axis=0)).max() < 1e-8
