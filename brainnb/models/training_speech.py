"""The recordings that a model has learned from, known by their content."""

import functools
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import jobs
from ..speech import Utterance, read_audio
from ..speech.audio import SAMPLES_PER_MS

_OUTLINE = "outline "


@dataclass(frozen=True)
class TrainingSpeech:
    """Marks of recordings. They are saved with networks, so how they are made must never change.

    A recording is marked by its file's bytes and by its samples, so a renamed file counts, and so
    does a lossless copy in another container. A lossy or an edited copy does not.
    """

    marks: frozenset[str] = frozenset()
    is_complete: bool = True  # False if there may be recordings that have no mark

    def __add__(self, other: "TrainingSpeech") -> "TrainingSpeech":
        return TrainingSpeech(self.marks | other.marks, self.is_complete and other.is_complete)

    def includes(self, corpus: Sequence[Utterance]) -> list[bool]:
        """Whether each recording is among these."""
        if not self.marks:
            return [False] * len(corpus)
        has_outlines = any(mark.startswith(_OUTLINE) for mark in self.marks)

        def is_included(utterance: Utterance) -> bool:
            of_file = file_mark(utterance.path)
            if of_file in self.marks:
                return True
            of_sound, length_ms = _listen(utterance.path, of_file)
            marks = {of_sound}
            if has_outlines:
                marks |= outline_marks(utterance.name, utterance.words, length_ms)
            if has_outlines and utterance.alignment is not None:
                end_ms = utterance.alignment.end_ms.max()
                marks |= outline_marks(utterance.name, utterance.words, end_ms)
            return not self.marks.isdisjoint(marks)

        return list(jobs.on_threads(is_included, corpus, "Comparing recordings"))

    def absent(self, corpus: Sequence[Utterance]) -> list[Utterance]:
        """The recordings that are not among these."""
        pairs = zip(corpus, self.includes(corpus), strict=True)
        return [utterance for utterance, is_included in pairs if not is_included]


def mark_recordings(corpus: Sequence[Utterance]) -> TrainingSpeech:
    """The marks of every recording of a corpus."""

    def both_marks(utterance: Utterance) -> list[str]:
        of_file = file_mark(utterance.path)
        return [of_file, _listen(utterance.path, of_file)[0]]

    pairs = jobs.on_threads(both_marks, corpus, "Marking recordings")
    return TrainingSpeech(frozenset(mark for pair in pairs for mark in pair))


def file_mark(path: Path) -> str:
    """A hash of a file's bytes, as release 0.1.0 made it for the words that it adapted on."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return _short_hash(json.dumps([1, [digest]]).encode())


@functools.cache
def _listen(path: Path, of_file: str) -> tuple[str, int]:
    """A hash of a file's samples, and their length in ms; read again if its bytes have changed."""
    audio = read_audio(path)
    samples = np.rint(audio * 2**15).astype("<i4")
    return _short_hash(samples.tobytes()), len(audio) // SAMPLES_PER_MS


def outline_marks(name: str, words: Sequence[str], end_ms: float) -> set[str]:
    """Marks for a recording of which only an alignment is left: its length, with name or words."""
    labels = [Path(name).name, " ".join(words)]
    return {
        _OUTLINE + _short_hash(f"{round(end_ms)} {label}".encode()) for label in labels if label
    }


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
