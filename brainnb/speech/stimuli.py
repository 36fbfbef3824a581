"""Stimuli: a folder with one audio file for each word, named after it."""

import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ..text import name_some
from .audio import AUDIO_SUFFIXES, read_audio
from .corpora import SAMPLE_FOLDER, Utterance, audio_and_neighbours, shuffled, split_words
from .onsets import sound_onset_ms

N_SAMPLE_STIMULI = 60


class StimulusSet(NamedTuple):
    stimuli: list[Utterance]
    others: list[Utterance]  # the rest of the folder, for adapting to its speaker


def stimulus_label(name: str) -> str:
    """What a file name or an event name is matched by: no folder, audio suffix or letter case."""
    label = unicodedata.normalize("NFC", name).strip().lower().replace("\\", "/").split("/")[-1]
    return Path(label).stem if Path(label).suffix in AUDIO_SUFFIXES else label


def read_stimuli(source: str | Path = "sample", n_stimuli: int | None = None) -> StimulusSet:
    """Read a folder of words, sorted by label. Their ``audio()`` starts with the sound.

    ``n_stimuli`` keeps a fixed random part as stimuli. By default all are stimuli, or 60 of the
    words in this package.
    """
    is_sample = source == "sample"
    root = SAMPLE_FOLDER / "words" if is_sample else Path(source).expanduser()
    files = [file for file in audio_and_neighbours(root) if file.suffix.lower() in AUDIO_SUFFIXES]
    labels = [stimulus_label(file.name) for file in files]
    if twice := [label for label, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"{root} has more than one audio file for: {name_some(twice)}.")
    n_stimuli = n_stimuli or (N_SAMPLE_STIMULI if is_sample else len(files))
    if n_stimuli > len(files):
        raise ValueError(f"n_stimuli is {n_stimuli}, but {root} holds {len(files)} audio files.")
    chosen = set(shuffled(labels)[:n_stimuli])
    words = StimulusSet([], [])
    for label, file in sorted(zip(labels, files, strict=True)):
        onset_ms = sound_onset_ms(read_audio(file))
        word = Utterance(label, file, split_words(label), root.name, onset_ms=onset_ms)
        (words.stimuli if label in chosen else words.others).append(word)
    return words


def with_stimuli(words: StimulusSet, labels: list[str]) -> StimulusSet:
    """The same folder of words, with those that people heard as the stimuli."""
    known = {
        word.name: word
        for word in sorted([*words.stimuli, *words.others], key=lambda word: word.name)
    }
    if strangers := sorted(set(labels) - set(known)):
        raise ValueError(f"These recordings have no matching stimulus: {name_some(strangers)}.")
    stimuli = [known.pop(label) for label in labels]
    return StimulusSet(stimuli, list(known.values()))
