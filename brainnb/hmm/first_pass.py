"""A corpus's first alignment, from pocketsphinx."""

import dataclasses
import functools
import importlib.metadata
import itertools
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pocketsphinx

from .. import jobs, phones
from ..speech import Split, Utterance
from ..speech.alignments import COLUMNS
from ..speech.audio import SAMPLES_PER_MS
from ..store import Cache
from ..text import name_some
from .lexicon import guess_pronunciation, lexicon
from .pieces import WINDOW_MS, Piece, cut_pieces
from .sphinx import DELAY_MS, PADDING_MS, decode, is_word, padded_samples

_BATCH = 16  # utterances that share the cost of starting a decoder
_VERSION = importlib.metadata.version("pocketsphinx")


def align(corpus: list[Utterance], cache: Cache | None = None) -> list[Utterance]:
    """Give each utterance a phone alignment, keeping those that it has.

    A word that the dictionary lacks becomes "spn", and the rest of its utterance is used.
    Utterances that cannot be aligned are left out, with a warning.

    Parameters
    ----------
    corpus : list of Utterance
        English speech with its words, of any length. A long recording is cut at its pauses.
    cache : Cache, optional
        Keeps each utterance's alignment, for any corpus that holds it.

    Returns
    -------
    list of Utterance
        Each with its ``alignment``.
    """
    cache = cache or Cache()
    todo = [utterance for utterance in corpus if utterance.alignment is None]
    _fill_cache(todo, cache)
    found = {
        utterance: pd.DataFrame(rows, columns=COLUMNS)
        for utterance, rows in zip(todo, _align_batch(cache, todo), strict=True)
        if rows
    }
    if failed := [utterance.name for utterance in todo if utterance not in found]:
        warnings.warn(
            f"{len(failed)} of {len(corpus)} recordings did not fit their transcripts and are left "
            f"out: {name_some(failed)}.",
            stacklevel=2,
        )
    return [
        dataclasses.replace(utterance, alignment=found.get(utterance, utterance.alignment))
        for utterance in corpus
        if utterance in found or utterance.alignment is not None
    ]


def _fill_cache(corpus: Iterable[Utterance], cache: Cache) -> None:
    todo = [one for one in corpus if one.alignment is None]
    missing = [one for one in todo if not cache.find("alignment", _key(one), _align_batch)]
    batches = [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]
    jobs.on_processes(functools.partial(_align_batch, cache), batches, "Aligning")


def align_split(split: Split, cache: Cache | None = None) -> Split:
    """Align the training, validation and test parts.

    Parameters
    ----------
    split : Split
        From `speech.read_split`.
    cache : Cache, optional
        Keeps the work for later calls.

    Returns
    -------
    Split
        Without the utterances that could not be aligned.
    """
    cache = cache or Cache()
    _fill_cache(itertools.chain(*split), cache)  # together, so that no core waits between parts
    aligned = Split(*(align(part, cache) for part in split))
    if not all(aligned):
        raise ValueError("Too few recordings fit their transcripts. Is the speech English?")
    return aligned


def unknown_words(corpus: list[Utterance]) -> list[str]:
    """Find the words that the dictionary lacks.

    Parameters
    ----------
    corpus : list of Utterance
        Speech with its words.

    Returns
    -------
    list of str
        Every occurrence of such a word.
    """
    return [word for utterance in corpus for word in utterance.words if word not in lexicon()]


def _key(utterance: Utterance) -> list:
    return [utterance.path, utterance.words, utterance.onset_ms, _VERSION]


def _align_batch(cache: Cache, batch: list[Utterance]) -> list[list]:
    """Each utterance has its own entry, so any other part of the corpus finds it."""

    @functools.cache
    def decoder() -> pocketsphinx.Decoder:
        started = pocketsphinx.Decoder(
            lm=None, bestpath=False, loglevel="FATAL", beam=1e-80, pbeam=1e-80, wbeam=1e-60
        )
        for word in set(unknown_words(batch)):
            started.add_word(word, " ".join(guess_pronunciation(word)).upper(), False)
        return started

    def rows(utterance: Utterance) -> list[list]:
        return cache.json("alignment", _key(utterance), lambda: _align_one(decoder(), utterance))

    return [rows(utterance) for utterance in batch]


def _align_one(decoder: pocketsphinx.Decoder, utterance: Utterance) -> list[list]:
    """A row of ``COLUMNS`` for each phone, or none if the words do not fit."""
    audio = utterance.audio()
    duration_ms = len(audio) // SAMPLES_PER_MS
    if duration_ms <= 2 * WINDOW_MS:
        return _align_words(decoder, audio, utterance.words)
    rows: list[list] = []
    n_words = 0
    for piece in cut_pieces(decoder, audio, utterance.words):
        if not (own := _align_piece(decoder, audio, piece)):
            return []
        _extend(rows, piece.start_ms, phones.SILENCE)
        for _, end_ms, phone, word, number in own:
            _extend(rows, piece.start_ms + end_ms, phone, word, number + n_words if word else -1)
        n_words += len(piece.words)
    _extend(rows, duration_ms, phones.SILENCE)
    return rows if n_words == len(utterance.words) else []


def _align_piece(decoder: pocketsphinx.Decoder, audio: np.ndarray, piece: Piece) -> list[list]:
    if not piece.words:  # music, or speech that the transcript lacks
        return [[0, piece.end_ms - piece.start_ms, phones.UNKNOWN, "", -1]]
    own = audio[piece.start_ms * SAMPLES_PER_MS : piece.end_ms * SAMPLES_PER_MS]
    return _align_words(decoder, own, piece.words)


def _extend(rows: list[list], end_ms: int, phone: str, word: str = "", number: int = -1) -> None:
    """Add a phone that starts where the last one ends."""
    start_ms = rows[-1][1] if rows else 0
    if rows and phone == rows[-1][2] == phones.SILENCE:
        rows[-1][1] = end_ms
    elif end_ms > start_ms:
        rows.append([start_ms, end_ms, phone, word, number])


def _align_words(
    decoder: pocketsphinx.Decoder, audio: np.ndarray, words: Sequence[str]
) -> list[list]:
    duration_ms, samples = len(audio) // SAMPLES_PER_MS, padded_samples(audio)
    decoder.reinit_feat()  # or its estimate of the noise carries over from the utterance before
    try:
        decoder.set_align_text(" ".join(words))
        decode(decoder, samples)
        decoder.set_alignment()
        decode(decoder, samples)
    except RuntimeError:
        return []

    rows: list[list] = []
    n_words = 0
    for entry in decoder.get_alignment():
        word = entry.name.split("(")[0]
        if is_word(entry.name):
            known = word in lexicon()
            parts = [(p, p.name.lower()) for p in entry] if known else [(entry, phones.UNKNOWN)]
            number, n_words = n_words, n_words + 1
        else:
            parts, word, number = [(entry, phones.SILENCE)], "", -1
        for part, phone in parts:
            end_ms = min(10 * (part.start + part.duration) + DELAY_MS - PADDING_MS, duration_ms)
            _extend(rows, end_ms, phone, word, number)
    if n_words != len(words) or not rows:
        return []
    rows[-1][1] = duration_ms
    return rows
