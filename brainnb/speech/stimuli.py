"""Stimuli: a folder with one audio file for each word, named after it."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import downloads
from ..text import name_some
from .audio import (
    AUDIO_SUFFIXES,
    SAMPLES_PER_MS,
    UNREADABLE_SUFFIXES,
    audio_and_neighbours,
    read_audio,
)
from .corpora import SAMPLE_FOLDER, Utterance, shuffled
from .onsets import sound_onset_ms
from .transcripts import split_words

N_SAMPLE_STIMULI = 60
_SILENT_HEIGHT = 1e-4  # three steps of a 16-bit file, which dither can reach
_SILENT_DB = 45  # under the usual stimulus
_SHORTEST_MS = 25  # one frame
_LONG_ENOUGH_MS = 200


class StimulusSet(NamedTuple):
    """A folder of words or other sounds.

    Attributes
    ----------
    stimuli : list of Utterance
        Those that listeners hear.
    others : list of Utterance
        The rest of the folder, for adapting to its speaker.
    """

    stimuli: list[Utterance]
    others: list[Utterance]


def stimulus_label(name: str) -> str:
    """Give the label by which a file or an event is matched to a stimulus.

    Parameters
    ----------
    name : str
        Such as "stimuli/Cat.wav".

    Returns
    -------
    str
        In lower case, without folders or an audio suffix: "cat".
    """
    label = unicodedata.normalize("NFC", name).strip().lower().replace("\\", "/").split("/")[-1]
    is_file_name = Path(label).suffix in AUDIO_SUFFIXES | UNREADABLE_SUFFIXES
    return Path(label).stem if is_file_name else label


def read_stimuli(source: str | Path = "sample", n_stimuli: int | None = None) -> StimulusSet:
    """Read a folder with one audio file for each word or sound, and find where each starts.

    Parameters
    ----------
    source : str or Path
        A folder, or "sample" for the words in this package.
    n_stimuli : int, optional
        Keep a fixed random part of this size as stimuli. By default all, or 60 of the sample.

    Returns
    -------
    StimulusSet
        Sorted by name. Each one's ``audio()`` starts ``onset_ms`` into its file, with the sound.
    """
    is_sample = source == "sample"
    source = downloads.ecog_folder("wav") if source == downloads.ECOG else source
    root = SAMPLE_FOLDER / "words" if is_sample else Path(source).expanduser()
    files = [file for file in audio_and_neighbours(root) if file.suffix.lower() in AUDIO_SUFFIXES]
    labels = [stimulus_label(file.name) for file in files]
    if twice := [label for label, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"{root} has more than one audio file for: {name_some(twice)}.")
    n_stimuli = n_stimuli or (N_SAMPLE_STIMULI if is_sample else len(files))
    if n_stimuli > len(files):
        raise ValueError(f"n_stimuli is {n_stimuli}, but {root} holds {len(files)} audio files.")
    chosen = set(shuffled(labels)[:n_stimuli])
    words, sizes = StimulusSet([], []), {}
    for label, file in sorted(zip(labels, files, strict=True)):
        audio = read_audio(file)
        onset_ms = sound_onset_ms(audio)
        sizes[str(file)] = _size(audio[onset_ms * SAMPLES_PER_MS :])
        word = Utterance(label, file, split_words(label), root.name, onset_ms=onset_ms)
        (words.stimuli if label in chosen else words.others).append(word)
    _check_sizes(sizes)
    return words


def check_sounds(sounds: Mapping[str, np.ndarray]) -> None:
    """Refuse a silent stimulus, and one so short that it would cut all the others."""
    _check_sizes({name: _size(audio) for name, audio in sounds.items()})


def _size(audio: np.ndarray) -> tuple[float, float]:
    """The duration in ms, and the height that the samples keep up for a millisecond in all."""
    heights = np.sort(np.abs(audio - np.median(audio))) if len(audio) else np.zeros(1)
    return len(audio) / SAMPLES_PER_MS, float(heights[-SAMPLES_PER_MS:][0])


def _check_sizes(sizes: Mapping[str, tuple[float, float]]) -> None:
    if not sizes:
        return
    usual_ms, usual_height = np.median(list(sizes.values()), axis=0)
    lowest = max(_SILENT_HEIGHT, usual_height * 10 ** (-_SILENT_DB / 20))
    if silent := [name for name, (_, height) in sizes.items() if height < lowest]:
        raise ValueError(
            f"These stimuli are silent: {name_some(silent)}. Replace them, or move them out."
        )
    shortest_ms = np.clip(usual_ms / 3, _SHORTEST_MS, _LONG_ENOUGH_MS)
    if short := [f"{name} ({ms:.0f} ms)" for name, (ms, _) in sizes.items() if ms < shortest_ms]:
        raise ValueError(
            f"These stimuli last under {shortest_ms:.0f} ms from their onset: {name_some(short)}. "
            "All stimuli are cut to the shortest, so replace them, or move them out."
        )


def with_stimuli(words: StimulusSet, labels: list[str]) -> StimulusSet:
    """Choose which words of a folder are the stimuli.

    Parameters
    ----------
    words : StimulusSet
        From `read_stimuli`.
    labels : list of str
        The names of those that people heard.

    Returns
    -------
    StimulusSet
        With its stimuli in the order of ``labels``.
    """
    known = {
        word.name: word
        for word in sorted([*words.stimuli, *words.others], key=lambda word: word.name)
    }
    if strangers := sorted(set(labels) - set(known)):
        raise ValueError(f"These recordings have no matching stimulus: {name_some(strangers)}.")
    stimuli = [known.pop(label) for label in labels]
    return StimulusSet(stimuli, list(known.values()))
