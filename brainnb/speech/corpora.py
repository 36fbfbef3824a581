"""Corpora: LibriSpeech's layout, TIMIT's, or any folder of audio beside transcripts."""

import hashlib
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pooch

from ..text import name_some, read_text
from .alignments import alignment_of, read_tiers, spoken_words
from .audio import AUDIO_SUFFIXES, SAMPLES_PER_MS, audio_and_neighbours, read_audio
from .speakers import read_sexes
from .transcripts import read_transcript, split_words

SAMPLE_FOLDER = Path(__file__).parents[1] / "data" / "speech"
DOWNLOADS = {
    "mini-librispeech": (
        "https://www.openslr.org/resources/31/train-clean-5.tar.gz",
        "md5:5df7d4e78065366204ca6845bb08f490",
    ),
    "mini-librispeech-dev": (
        "https://www.openslr.org/resources/31/dev-clean-2.tar.gz",
        "md5:6d7ab67ac6a1d2c993d050e16d61080d",
    ),
}


@dataclass(frozen=True, eq=False)
class Utterance:
    """One recording. A corpus is a list of these.

    Attributes
    ----------
    name : str
        In a corpus, its path under the corpus's folder, without the suffix; a stimulus's label.
    path : Path
        The audio file.
    words : tuple of str
        What is said, in lower case.
    speaker : str
        Who says it.
    sex : str
        "f", "m", or "" when unknown.
    alignment : DataFrame or None
        Its phones, as from ``read_alignment(..., detail=True)``. Times count from the onset.
    user_aligned : bool
        Whether the alignment came with the corpus. Its phone boundaries are then never moved.
    onset_ms : int
        Where a stimulus's sound starts in its file; 0 in a corpus.
    """

    name: str
    path: Path
    words: tuple[str, ...]
    speaker: str = ""
    sex: str = ""
    alignment: pd.DataFrame | None = None
    user_aligned: bool = False
    onset_ms: int = 0

    def audio(self) -> np.ndarray:
        """The samples from the onset on, at 16 kHz."""
        return read_audio(self.path)[self.onset_ms * SAMPLES_PER_MS :]

    @property
    def segments(self) -> pd.DataFrame:
        """The alignment, which must exist."""
        if self.alignment is None:
            raise ValueError(f"{self.name} has no alignment; call hmm.align on the corpus first.")
        return self.alignment


def download(name: str) -> Path:
    """Fetch and unpack one of ``DOWNLOADS``, once, into the user's cache folder."""
    url, checksum = DOWNLOADS[name]
    cache = pooch.os_cache("brainnb")
    unpack = pooch.Untar(extract_dir=name)
    marker = cache / f"{name}.complete"
    if not marker.exists():
        (cache / f"{name}.tar.gz").unlink(missing_ok=True)  # makes pooch redo a killed unpacking
        pooch.retrieve(url, checksum, f"{name}.tar.gz", cache, unpack, progressbar=True)
        marker.touch()
    return cache / name


def read_corpus(
    source: str | Path = "sample",
    *,
    n_utterances: int | None = None,
    phone_table: pd.DataFrame | None = None,
) -> list[Utterance]:
    """Read a folder of audio and transcripts.

    An audio file's words come from a TextGrid, ``.phn``, ``.txt`` or ``.lab`` file of the same
    name, or from a ``*.trans.txt`` file in its folder.

    Parameters
    ----------
    source : str or Path
        A folder, "sample" (the speech in this package), or "mini-librispeech" or
        "mini-librispeech-dev", which are downloaded.
    n_utterances : int, optional
        Keep a fixed random part of this size.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    list of Utterance
        In the order of their paths.
    """
    if source == "sample":
        root = SAMPLE_FOLDER / "sentences"
    else:
        root = download(str(source)) if source in DOWNLOADS else Path(source).expanduser()
    files = audio_and_neighbours(root)
    listed = {
        (file.parent, line.split()[0].lower()): "".join(line.split(maxsplit=1)[1:])
        for file in files
        if file.name.lower().endswith(".trans.txt")
        for line in read_text(file).splitlines()
        if line.strip()
    }
    siblings: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    for file in files:
        # TIMIT is often passed on with a converted SA1.WAV.wav beside each SA1.WAV.
        if not file.name.lower().endswith(".wav.wav"):
            siblings[file.parent, file.stem.lower()][file.suffix.lower()] = file
    recordings = {
        key: min(beside[suffix] for suffix in AUDIO_SUFFIXES & set(beside))
        for key, beside in siblings.items()
        if AUDIO_SUFFIXES & set(beside)
    }
    names = {
        key: file.relative_to(root).with_suffix("").as_posix() for key, file in recordings.items()
    }
    speakers = {key: _speaker(audio, root, key in listed) for key, audio in recordings.items()}
    sexes = read_sexes(root, files, set(speakers.values()))
    corpus, untranscribed = [], []
    for key in sorted(shuffled(list(names), names)[:n_utterances]):
        audio, beside = recordings[key], siblings[key]
        words, alignment = _transcript(audio, beside, listed.get(key), phone_table)
        if not words and alignment is None:
            untranscribed.append(names[key])
            continue
        speaker = speakers[key]
        is_timit = ".phn" in beside and re.fullmatch(r"[fm][a-z]{3}\d", speaker.lower())
        sex = speaker[0].lower() if is_timit else sexes.get(speaker, "")
        aligned = alignment is not None
        corpus.append(Utterance(names[key], audio, words, speaker, sex, alignment, aligned))
    problem = f"{len(untranscribed)} audio files in {root} have no transcript"
    if not corpus:
        raise ValueError(f"{problem}. Put a .txt, .lab or .TextGrid of the same name beside each.")
    if untranscribed:
        warnings.warn(f"{problem} and are left out: {name_some(untranscribed)}.", stacklevel=2)
    return corpus


def _transcript(
    audio: Path, beside: dict[str, Path], listed: str | None, phone_table: pd.DataFrame | None
) -> tuple[tuple[str, ...], pd.DataFrame | None]:
    words: tuple[str, ...] = ()
    alignment = None
    if grid := beside.get(".textgrid") or beside.get(".phn"):
        tiers = read_tiers(grid, audio)
        words = split_words(" ".join(word for _, _, word in spoken_words(tiers)))
        if any(label.strip() for _, _, label in tiers.get("phone", [])):
            alignment = alignment_of(tiers, grid, phone_table)
    if not words and (file := beside.get(".txt") or beside.get(".lab")):
        words = read_transcript(file)
    return words or split_words(listed or ""), alignment


def _speaker(audio: Path, root: Path, is_listed: bool) -> str:
    if is_listed and re.fullmatch(r"\d+-\d+-\d+", audio.stem):
        return audio.stem.split("-")[0]
    return audio.parent.name if audio.parent != root else root.resolve().name


def shuffled(items: list, names: dict | None = None) -> list:
    """An order that looks random, and depends only on the names."""
    return sorted(
        items, key=lambda item: hashlib.sha256((names[item] if names else item).encode()).digest()
    )
