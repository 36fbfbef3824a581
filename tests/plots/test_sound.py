import itertools

import numpy as np
import pandas as pd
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


def test_phone_labels_never_collide():
    ends_ms = np.random.default_rng(0).choice([30, 40, 50, 70, 120], 45).cumsum()
    names = (["dh", "iy", "ng", "m", "aw"] * 9)[: len(ends_ms)]
    alignment = pd.DataFrame({"start_ms": [0, *ends_ms[:-1]], "end_ms": ends_ms, "phone": names})
    audio, n_frames = np.ones(16 * ends_ms[-1]), ends_ms[-1] // 10
    frames = np.ones((n_frames, 40)), np.ones((n_frames, 720))
    for figure in (
        plots.frame_input(audio, alignment, *frames, 50),
        plots.features("", audio, alignment, {}),
    ):
        figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in figure.axes[0].texts]
        assert len(boxes) > 10 and all(a.x1 <= b.x0 for a, b in itertools.pairwise(boxes))
