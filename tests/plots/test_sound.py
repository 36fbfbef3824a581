import numpy as np
import pytest

from brainnb import frontend, plots


def test_a_click_lies_at_the_same_time_in_the_waveform_and_in_its_frames():
    click = np.eye(1, 8000, 203 * 16)[0]
    log_mel = frontend.log_mel(click)
    wave, frames = plots.features("Click", click, None, {("band", "log power"): log_mel}).axes[:2]
    outline = wave.collections[0].get_paths()[0].vertices
    start_ms, end_ms, *_ = frames.images[0].get_extent()
    loudest = log_mel.mean(axis=1).argmax()
    assert outline[outline[:, 1].argmax(), 0] == 203
    assert start_ms + (loudest + 0.5) * (end_ms - start_ms) / len(log_mel) == pytest.approx(202.5)
