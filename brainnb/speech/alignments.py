"""Alignment files: TextGrids, and TIMIT's ``.phn``."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from .. import phones
from ..text import read_text
from .audio import SAMPLE_RATE_HZ, audio_beside, rate_and_duration
from .textgrids import Interval, read_interval_tiers
from .transcripts import split_words

COLUMNS = ["start_ms", "end_ms", "phone", "word", "word_number"]
_OVERHANG_MS = 100  # labels may end this long after their audio, through rounding or a codec
_TIER_NAMES = {"phone": r"phon|segment|^mau$", "word": r"word|ort|transcri|utter"}

Tiers = dict[str, list[Interval]]


def read_alignment(
    path: str | Path, *, phone_table: pd.DataFrame | None = None, detail: bool = False
) -> pd.DataFrame:
    """Read the phones of a TextGrid or of a TIMIT ``.phn`` file.

    Parameters
    ----------
    path : str or Path
        A ``.phn`` file counts the samples of the audio file beside it; without one, 16 kHz.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.
    detail : bool
        Keep speech that the aligner could not spell as "spn", and add ``word`` and
        ``word_number`` (-1 between words).

    Returns
    -------
    DataFrame
        A row for each phone: ``start_ms``, ``end_ms`` and ``phone``, which is "sil" in a pause.
    """
    path = Path(path)
    audio = audio_beside(path) if path.suffix.lower() == ".phn" else None
    rows = alignment_of(read_tiers(path, audio), path, phone_table)
    return (
        rows if detail else rows[COLUMNS[:3]].replace({"phone": {phones.UNKNOWN: phones.SILENCE}})
    )


def alignment_of(tiers: Tiers, path: Path, phone_table: pd.DataFrame | None) -> pd.DataFrame:
    """The detailed alignment in a file's tiers."""
    if "phone" not in tiers:
        raise ValueError(f"{path} has no phone tier; name one 'phones'.")
    intervals = tiers["phone"]
    try:
        labels = phones.fold([label for _, _, label in intervals], phone_table)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    rows = pd.DataFrame(intervals, columns=COLUMNS[:3]).assign(phone=labels)
    if (rows.end_ms < rows.start_ms).any() or not rows.start_ms.is_monotonic_increasing:
        raise ValueError(f"{path} is damaged: its times do not increase.")
    middles_ms = ((rows.start_ms + rows.end_ms) / 2).to_numpy()
    numbers = np.full(len(rows), -1)
    words = spoken_words(tiers)
    for number, (start_ms, end_ms, _) in enumerate(words):
        numbers[slice(*np.searchsorted(middles_ms, [start_ms, end_ms]))] = number
    return rows.assign(word=[words[n][2] if n >= 0 else "" for n in numbers], word_number=numbers)


def spoken_words(tiers: Tiers) -> list[Interval]:
    """The word tier without its pauses and tags."""
    words = [(a, b, " ".join(split_words(label))) for a, b, label in tiers.get("word", [])]
    return [row for row in words if row[2] not in ("", "sil", "sp", "spn")]


def read_tiers(path: Path, audio: Path | None) -> Tiers:
    """The "phone" and "word" tiers that a file has, which must fit in its ``audio``."""
    rate_hz, duration_ms = rate_and_duration(audio) if audio else (SAMPLE_RATE_HZ, np.inf)
    if path.suffix.lower() == ".phn":
        tiers = _timit_tiers(path, rate_hz, duration_ms)
    else:
        tiers = _textgrid_tiers(path)
    # Only the last interval may run on: it is often a pause up to a rounded end.
    last_ms = max((start_ms for start_ms, _, _ in tiers.get("phone", [])), default=0)
    if last_ms > duration_ms + _OVERHANG_MS:
        raise ValueError(
            f"{path} has a phone at {last_ms / 1000:.2f} s, but {audio} lasts only "
            f"{duration_ms / 1000:.2f} s. They do not belong together."
        )
    return tiers


def _textgrid_tiers(path: Path) -> Tiers:
    every_tier, tiers = read_interval_tiers(path), {}
    for kind, names in _TIER_NAMES.items():
        matches = [
            (name, intervals)
            for name, intervals in every_tier
            if re.search(names, name.lower().split(" - ")[-1])
        ]
        plain = [tier for tier in matches if re.search(rf"\b{kind}s?$", tier[0].lower())]
        matches = plain or matches
        if len(matches) > 1:
            found = ", ".join(repr(name) for name, _ in matches)
            raise ValueError(f"{path} has several {kind} tiers ({found}); keep one for each file.")
        if matches:
            tiers[kind] = matches[0][1]
    return tiers


def _timit_tiers(path: Path, rate_hz: int, duration_ms: float) -> Tiers:
    counted = {"phone": _join_closures(_sample_intervals(path))}
    for words in (path.with_suffix(".wrd"), path.with_suffix(".WRD")):
        if words.exists():
            counted["word"] = _sample_intervals(words)
    n_samples = max((end for _, end, _ in counted["phone"]), default=0)

    def gap_ms(rate_hz: int) -> float:
        return abs(1000 * n_samples / rate_hz - duration_ms)

    # TIMIT is often resampled while its labels are not. Those end where the audio does.
    if gap_ms(SAMPLE_RATE_HZ) < min(gap_ms(rate_hz), _OVERHANG_MS):
        rate_hz = SAMPLE_RATE_HZ
    return {
        kind: [(1000 * start / rate_hz, 1000 * end / rate_hz, label) for start, end, label in rows]
        for kind, rows in counted.items()
    }


def _sample_intervals(path: Path) -> list[Interval]:
    try:
        rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
        return [(int(start), int(end), label) for start, end, label in rows]
    except ValueError as error:
        raise ValueError(
            f"{path} is damaged: each line must be 'start end label', in whole samples."
        ) from error


def _join_closures(intervals: list[Interval]) -> list[Interval]:
    """TIMIT labels a stop's closure and its release apart; they are one phone here."""
    joined: list[Interval] = []
    for start, end, label in intervals:
        stop = {"jh": "d", "ch": "t"}.get(label.lower(), label.lower())
        if joined and joined[-1][2].lower() == f"{stop}cl":
            start = joined.pop()[0]
        joined.append((start, end, label))
    return joined
