"""A corpus's first alignment, from pocketsphinx."""

import dataclasses
import functools
import importlib.metadata
import warnings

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

# Its frames span 25.6 ms, so the boundary between two lies about 10 ms after the second's start.
_DELAY_MS = 10
_PADDING_MS = 100
_BATCH = 32  # utterances that share the cost of starting a decoder
_VERSION = importlib.metadata.version("pocketsphinx")
MAX_UTTERANCE_S = 120


def align(corpus: list[Utterance], cache: Cache | None = None) -> list[Utterance]:
    """Give each utterance a phone alignment, keeping those that it has.

    A word that the dictionary lacks becomes "spn", and the rest of its utterance is used.
    Utterances that cannot be aligned are left out, with a warning.

    Parameters
    ----------
    corpus : list of Utterance
        English speech with its words, at most 120 s each.
    cache : Cache, optional
        Keeps each utterance's alignment, for any corpus that holds it.

    Returns
    -------
    list of Utterance
        Each with its ``alignment``.
    """
    cache = cache or Cache()
    todo = [utterance for utterance in corpus if utterance.alignment is None]
    missing = [one for one in todo if not cache.find("alignment", _key(one), _align_batch)]
    batches = [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]
    jobs.on_processes(functools.partial(_align_batch, cache), batches, "Aligning")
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


def padded_samples(audio: np.ndarray) -> bytes:
    # The search must start and end in silence, and digital silence upsets its mean subtraction.
    padded = np.pad(audio / np.abs(audio).max(initial=1e-9), _PADDING_MS * SAMPLES_PER_MS)
    dither = np.random.default_rng(0).normal(0, 4, len(padded))
    return (padded * 20_000 + dither).astype(np.int16).tobytes()


def _align_one(decoder: pocketsphinx.Decoder, utterance: Utterance) -> list[list]:
    audio = utterance.audio()
    duration_ms = len(audio) // SAMPLES_PER_MS
    if duration_ms > 1000 * MAX_UTTERANCE_S:
        raise ValueError(
            f"{utterance.path} lasts {duration_ms / 1000:.0f} s, and the aligner takes at most "
            f"{MAX_UTTERANCE_S} s. Cut it into sentences, or put a TextGrid with phones beside it."
        )
    samples = padded_samples(audio)
    decoder.reinit_feat()  # or its estimate of the noise carries over from the utterance before
    try:
        decoder.set_align_text(" ".join(utterance.words))
        for is_phone_pass in (False, True):
            if is_phone_pass:
                decoder.set_alignment()
            decoder.start_utt()
            decoder.process_raw(samples, full_utt=True)
            decoder.end_utt()
    except RuntimeError:
        return []

    rows: list[list] = []
    n_words = 0
    for entry in decoder.get_alignment():
        word = entry.name.split("(")[0]
        if word.startswith(("<", "[")):
            parts, word, number = [(entry, phones.SILENCE)], "", -1
        else:
            known = word in lexicon()
            parts = [(p, p.name.lower()) for p in entry] if known else [(entry, phones.UNKNOWN)]
            number, n_words = n_words, n_words + 1
        for part, phone in parts:
            end_ms = min(10 * (part.start + part.duration) + _DELAY_MS - _PADDING_MS, duration_ms)
            start_ms = rows[-1][1] if rows else 0
            if rows and phone == rows[-1][2] == phones.SILENCE:
                rows[-1][1] = end_ms
            elif end_ms > start_ms:
                rows.append([start_ms, end_ms, phone, word, number])
    if n_words != len(utterance.words) or not rows:
        return []
    rows[-1][1] = duration_ms
    return rows
