"""Small audio and label files for the tests of the speech readers."""

import numpy as np
import soundfile
from praatio import textgrid


def tone(rate_hz=16_000, seconds=2):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate_hz)) / rate_hz)


def write_audio(path, audio=None, rate_hz=16_000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, tone(rate_hz) if audio is None else audio, rate_hz, **options)
    return path


def write_grid(path, labels=("", "K", "AE1", "T"), tier="phones", form="long_textgrid", word="cat"):
    """A TextGrid with 100 ms for each label, and one word over all but the first."""
    grid, end_s = textgrid.Textgrid(), len(labels) / 10
    grid.addTier(textgrid.IntervalTier("words", [(0.1, end_s, word)], 0, end_s))
    entries = [(n / 10, (n + 1) / 10, label) for n, label in enumerate(labels)]
    grid.addTier(textgrid.IntervalTier(tier, entries, 0, end_s))
    grid.save(str(path), form, includeBlankSpaces=True)
    return path


def onset_errors_ms(ours, reference):
    """How far each phone of the reference is from the nearest like it in our alignment."""
    errors = []
    for one, other in zip(ours, reference, strict=True):
        for row in other.segments.query("phone != 'sil'").itertuples():
            same = one.segments.start_ms[one.segments.phone == row.phone] - row.start_ms
            errors.append(min(same, key=abs, default=999))
    return np.array(errors)
