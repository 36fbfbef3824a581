"""Where the sound in a file starts."""

import itertools

import numpy as np
from scipy import signal

from .audio import SAMPLE_RATE_HZ, SAMPLES_PER_MS

_BAND_EDGES_HZ = (200, 800, 2000, 4000, 7900)  # rumble and most hum lie lower
_LOUDEST_MS = 40  # the peak is the level that lasts this long in all, so a click cannot set it

# Levels, in dB under the peak.
_HISS_DB = 55
_SILENCE_DB = 42
_FAINT_DB = 28  # a breath, or a smack of the lips
_QUIET_DB = 16  # a background

_STEADY_DB = 6  # how far a background strays from its own level
_CLICK_MS = 45  # with the time that the filters and windows add
_PAUSE_MS = 70  # longer than any gap between a stop's burst and its vowel
_MOST_STRAY_CLICKS = 3
_SHORTEST_HISS_MS = 25  # a codec's echo before a burst is shorter
_SHORTEST_LEAD_IN_MS = 80
_LONGEST_CONSONANT_MS = 200
_BAND_FILTERS = [
    signal.butter(4, band_hz, "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
    for band_hz in itertools.pairwise(_BAND_EDGES_HZ)
]


def sound_onset_ms(audio: np.ndarray) -> int:
    """Find where a sound starts: after silence, a lone click, or a steady and quiet background.

    Parameters
    ----------
    audio : ndarray, shape (sample,)
        At 16 kHz.

    Returns
    -------
    int
        Milliseconds from the first sample.
    """
    if len(audio) < _LOUDEST_MS * SAMPLES_PER_MS:
        return 0
    power = _band_power(audio)
    level = _recent_mean(power.sum(axis=0), 5)
    peak = np.sort(level)[-_LOUDEST_MS] + 1e-6 * level.max() + 1e-30
    power, level = power / peak, level / peak
    rise_ms = _first_event_ms(level > _ratio(-_SILENCE_DB), level > _ratio(-_FAINT_DB))
    onset_ms = _after_background_ms(power, level, rise_ms)
    if onset_ms is None:
        return _with_weak_hiss_ms(power, rise_ms)

    # A background may stop before the word, whose start can then be weaker than it was.
    lead_in = _recent_mean(power.sum(axis=0), 20)[rise_ms:onset_ms]
    has_stopped = lead_in < np.median(lead_in[:_LONGEST_CONSONANT_MS]) * _ratio(-_STEADY_DB)
    has_stopped[:_LONGEST_CONSONANT_MS] = False
    if has_stopped.sum() < _SHORTEST_HISS_MS:
        return onset_ms
    stop_ms = rise_ms + int(np.argmax(np.convolve(has_stopped, np.ones(10), "valid")))
    return min(onset_ms, stop_ms + sound_onset_ms(audio[stop_ms * SAMPLES_PER_MS :]))


def _band_power(audio: np.ndarray) -> np.ndarray:
    """Power as band x millisecond. The filters are causal, so nothing shows before it happens."""
    whole_ms = audio[: len(audio) // SAMPLES_PER_MS * SAMPLES_PER_MS] - np.float64(audio[0])
    power = []
    for sections in _BAND_FILTERS:
        squares = np.square(signal.sosfilt(sections, whole_ms))
        power.append(squares.reshape(-1, SAMPLES_PER_MS).mean(axis=1))
    return np.array(power)


def _recent_mean(power: np.ndarray, span_ms: int) -> np.ndarray:
    return signal.lfilter(np.full(span_ms, 1 / span_ms), 1, power)


def _ratio(decibels: float) -> float:
    return 10 ** (decibels / 10)


def _first_event_ms(active: np.ndarray, loud: np.ndarray) -> int:
    """The start of the first event that is neither faint nor a stray click. Pauses part events."""
    times_ms = np.flatnonzero(active)
    if not len(times_ms):
        return 0
    events = np.split(times_ms, np.flatnonzero(np.diff(times_ms) > _PAUSE_MS) + 1)
    events = [event for event in events if loud[event].any()] or events
    is_click = [len(event) <= _CLICK_MS for event in events]
    # Among ticks, drips or steps, a click is the sound itself.
    if all(is_click) or sum(is_click) > _MOST_STRAY_CLICKS:
        return int(events[0][0])
    return int(events[is_click.index(False)][0])


def _after_background_ms(power: np.ndarray, level: np.ndarray, rise_ms: int) -> int | None:
    """Where the sound leaves the background that starts at ``rise_ms``, if that is one.

    A weak consonant is steady and quiet too, but it is short and does not last through the file.
    """
    bands = _recent_mean(power, 20)  # a whole cycle of the mains
    first_stretch = bands[:, rise_ms + 20 : rise_ms + 120]
    if not first_stretch.size:
        return None
    background = np.quantile(first_stretch, 0.4, axis=1, keepdims=True)
    if background.sum() > _ratio(-_QUIET_DB):
        return None
    is_louder = (bands > background * _ratio(_STEADY_DB)).any(axis=0)
    is_quieter = (bands < background * _ratio(-_STEADY_DB)).any(axis=0)
    total = bands.sum(axis=0) / (background.sum() + 1e-30)
    stands_out, sinks = total > _ratio(_STEADY_DB / 2), total < _ratio(-_STEADY_DB / 2)
    onset_ms = _first_event_ms(
        is_louder & (level > _ratio(-_SILENCE_DB)), stands_out & (level > _ratio(-_FAINT_DB))
    )
    lead_in_ms = onset_ms - rise_ms
    is_swell = total[onset_ms:][: 2 * _LONGEST_CONSONANT_MS].max() < _ratio(2 * _STEADY_DB)
    if lead_in_ms < _SHORTEST_LEAD_IN_MS or is_swell:
        return None
    if lead_in_ms >= _LONGEST_CONSONANT_MS:
        strays = (stands_out | sinks)[rise_ms + 20 : rise_ms + _LONGEST_CONSONANT_MS]
        return onset_ms if strays.mean() < 0.3 else None
    lasts = is_quieter[onset_ms:].mean() < 0.02
    ends_the_file = total[-_PAUSE_MS:].min() < _ratio(_STEADY_DB)
    return onset_ms if lasts and ends_the_file else None


def _with_weak_hiss_ms(power: np.ndarray, rise_ms: int) -> int:
    """Move back over an /f/ or /h/ that is weaker than other sounds need to be."""
    if not rise_ms:
        return 0
    before, after = np.split(_recent_mean(power[1:].sum(axis=0), 10), [rise_ms])
    floor = max(np.quantile(before, 0.1), np.quantile(after, 0.02))
    threshold = max(_ratio(-_HISS_DB), floor * _ratio(_STEADY_DB))
    length_ms = int(np.argmin(before[::-1] > threshold))
    is_consonant = _SHORTEST_HISS_MS <= length_ms < _LONGEST_CONSONANT_MS
    return rise_ms - length_ms if is_consonant else rise_ms
