"""From a file's channels to the one sound that was heard."""

import numpy as np

_BLOCK_S = 0.01
_EMPTY_DB = 50  # under the loudest channel
_ON_DB = 30  # under the channel's own peak
_SAME_SOUND = 0.5  # the size of a correlation
_LONGEST_PULSE_BLOCKS = 10


def to_mono(audio: np.ndarray, rate_hz: int) -> np.ndarray:
    """Average sample x channel, without empty and trigger channels, and with none inverted."""
    if audio.shape[1] == 1 or (audio == audio[:, :1]).all():
        return audio[:, 0]
    centred = audio - np.median(audio, axis=0)
    block_starts = np.arange(0, len(audio), max(1, round(_BLOCK_S * rate_hz)))
    peaks = np.maximum.reduceat(np.abs(centred), block_starts)  # block x channel
    kept = np.flatnonzero(peaks.max(axis=0) > peaks.max() * 10 ** (-_EMPTY_DB / 20))
    if not len(kept):
        return audio[:, 0]
    correlations = np.zeros((audio.shape[1],) * 2)
    correlations[np.ix_(kept, kept)] = np.corrcoef(centred[:, kept].T)
    for looks_like_trigger in (_is_brief, _is_on_or_off):
        sounds = [channel for channel in kept if not looks_like_trigger(peaks[:, channel])]
        if sounds:
            kept = kept[np.abs(correlations[np.ix_(kept, sounds)]).max(axis=1) > _SAME_SOUND]
    signs = np.where(correlations[kept[0], kept] < -_SAME_SOUND, -1, 1).astype(audio.dtype)
    return (audio[:, kept] * signs).mean(axis=1)


def _while_on(peaks: np.ndarray) -> np.ndarray:
    return peaks[peaks > peaks.max() * 10 ** (-_ON_DB / 20)]


def _is_brief(peaks: np.ndarray) -> bool:
    """A click, a pulse or a beep."""
    return len(_while_on(peaks)) <= _LONGEST_PULSE_BLOCKS


def _is_on_or_off(peaks: np.ndarray) -> bool:
    """A gate, a train of pulses or a long tone: always the same height, as no natural sound is."""
    heights = _while_on(peaks)
    return bool((np.abs(heights / np.median(heights) - 1) < 0.03).mean() > 0.75)
