"""Cutting a long recording and its transcript at the same pauses."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pocketsphinx
from scipy import ndimage

from ..speech.audio import SAMPLES_PER_MS
from .sphinx import DELAY_MS, PADDING_MS, decode, is_word, padded_samples

WINDOW_MS = 30_000
_UNSURE_MS = 4000  # at a window's end, where a word may be cut in two
_MOST_WORDS = 250  # that anybody says in a window
_QUIET = 10 ** (-35 / 10)  # of the power of loud speech
_MARGIN_MS = 1000  # of quiet that stays around speech


class Piece(NamedTuple):
    """A stretch of sound, and the words in it."""

    start_ms: int
    end_ms: int
    words: Sequence[str]


def cut_pieces(
    decoder: pocketsphinx.Decoder, audio: np.ndarray, words: Sequence[str]
) -> Iterator[Piece]:
    """Pieces of at most ``WINDOW_MS``, in order. Long silences lie between them.

    Each window is searched for as many of the next words as it holds, and is cut at a pause.
    """
    n_done = 0
    for start_ms, last_ms in _sounding(audio):
        while start_ms < last_ms:
            end_ms = min(start_ms + WINDOW_MS, last_ms)
            window = audio[start_ms * SAMPLES_PER_MS : end_ms * SAMPLES_PER_MS]
            spans_ms = _word_spans_ms(decoder, window, words[n_done : n_done + _MOST_WORDS])
            n_words = len(spans_ms)
            if end_ms < last_ms:
                n_words, cut_ms = _best_pause(spans_ms)
                end_ms = start_ms + cut_ms
            yield Piece(start_ms, end_ms, words[n_done : n_done + n_words])
            start_ms, n_done = end_ms, n_done + n_words


def _sounding(audio: np.ndarray) -> list[tuple[int, int]]:
    """The stretches between long silences, which the search would level up and take for speech."""
    step_ms = 10
    step = step_ms * SAMPLES_PER_MS
    frames = audio[: len(audio) // step * step].reshape(-1, step)
    powers = np.einsum("fs,fs->f", frames, frames)
    is_loud = powers > _QUIET * np.percentile(powers, 99)
    is_near = ndimage.maximum_filter1d(is_loud, 2 * _MARGIN_MS // step_ms + 1)
    edges_ms = step_ms * np.flatnonzero(np.diff(is_near, prepend=False, append=False))
    return [(start, end) for start, end in edges_ms.reshape(-1, 2).tolist()]


def _word_spans_ms(
    decoder: pocketsphinx.Decoder, audio: np.ndarray, words: Sequence[str]
) -> np.ndarray:
    """The start and end of each of the first words, as many as are said. Word x 2."""
    spans = []
    if words:
        steps = [(number, number + 1, 1.0, word) for number, word in enumerate(words)]
        exits = [(number, len(words), 1.0) for number in range(len(words))]
        decoder.add_fsg("opening", decoder.create_fsg("opening", 0, len(words), steps + exits))
        decoder.activate_search("opening")
        decoder.reinit_feat()
        decode(decoder, padded_samples(audio))
        found = (one for one in decoder.seg() or [] if is_word(one.word))
        spans = [(one.start_frame, one.end_frame + 1) for one in found]
    return 10 * np.array(spans, int).reshape(-1, 2) + DELAY_MS - PADDING_MS


def _best_pause(spans_ms: np.ndarray) -> tuple[int, int]:
    """How many words precede the longest pause in a window's second half, and its middle in ms."""
    first_ms, last_ms = WINDOW_MS // 2, WINDOW_MS - _UNSURE_MS
    starts_ms = np.maximum(np.r_[0, spans_ms[:, 1]], first_ms)
    ends_ms = np.minimum(np.r_[spans_ms[:, 0], WINDOW_MS], last_ms)
    best = int(np.argmax(ends_ms - starts_ms))
    return best, int(starts_ms[best] + ends_ms[best]) // 20 * 10
