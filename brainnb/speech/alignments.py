"""Alignment files: TextGrids, and TIMIT's ``.phn``."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from praatio import textgrid
from praatio.utilities import errors, textgrid_io

from .. import phones
from ..text import read_text
from .audio import SAMPLES_PER_MS

Interval = tuple[float, float, str]  # start_ms, end_ms, label
COLUMNS = ["start_ms", "end_ms", "phone", "word", "word_number"]


def read_alignment(
    path: str | Path, *, phone_table: pd.DataFrame | None = None, detail: bool = False
) -> pd.DataFrame:
    """Read a TextGrid or a TIMIT ``.phn`` file as ``start_ms, end_ms, phone``.

    Phones are lower-case ARPAbet or "sil". With ``detail``, speech that the aligner could not
    spell stays "spn", and ``word`` and ``word_number`` (-1 between words) are added.
    """
    tiers = read_tiers(path)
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
    if not detail:
        return rows.replace({"phone": {phones.UNKNOWN: phones.SILENCE}})
    middles_ms = ((rows.start_ms + rows.end_ms) / 2).to_numpy()
    numbers = np.full(len(rows), -1)
    words = spoken_words(tiers)
    for number, (start_ms, end_ms, _) in enumerate(words):
        numbers[slice(*np.searchsorted(middles_ms, [start_ms, end_ms]))] = number
    return rows.assign(word=[words[n][2] if n >= 0 else "" for n in numbers], word_number=numbers)


def spoken_words(tiers: dict[str, list[Interval]]) -> list[Interval]:
    """The word tier without its pauses."""
    labelled = [(start, end, word.strip().lower()) for start, end, word in tiers.get("word", [])]
    return [row for row in labelled if row[2] not in ("", "sil", "sp", "<sil>", "<eps>")]


def read_tiers(path: str | Path) -> dict[str, list[Interval]]:
    """The "phone" and "word" tiers that a file has."""
    path = Path(path)
    if path.suffix.lower() != ".phn":
        return _textgrid_tiers(path)
    tiers = {"phone": _join_closures(_timit_intervals(path))}
    for words in (path.with_suffix(".wrd"), path.with_suffix(".WRD")):
        if words.exists():
            tiers["word"] = _timit_intervals(words)
    return tiers


def _textgrid_tiers(path: Path) -> dict[str, list[Interval]]:
    text = read_text(path) + "\n"
    try:
        grid: dict[str, Any] = textgrid_io.parseTextgridStr(text, includeEmptyIntervals=True)
    except (errors.PraatioException, ValueError, IndexError, KeyError, AttributeError) as error:
        raise ValueError(f"{path} is damaged or is not a TextGrid.") from error
    tiers = {}
    for kind, names in (("phone", r"phon|segment|^mau$"), ("word", r"word|ort|transcri|utter")):
        matches = [
            tier
            for tier in grid["tiers"]
            if tier["class"] == "IntervalTier"
            and re.search(names, tier["name"].lower().split(" - ")[-1])
        ]
        plain = [tier for tier in matches if re.search(rf"\b{kind}s?$", tier["name"].lower())]
        matches = plain or matches
        if len(matches) > 1:
            found = ", ".join(repr(tier["name"]) for tier in matches)
            raise ValueError(f"{path} has several {kind} tiers ({found}); keep one for each file.")
        for tier in matches:
            tiers[kind] = [
                (round(float(start) * 1000, 3), round(float(end) * 1000, 3), label)
                for start, end, label in tier["entries"]
            ]
    if _lacks_intervals(text, grid):
        raise ValueError(f"{path} is cut off: it has fewer intervals than it declares.")
    return tiers


def _lacks_intervals(text: str, grid: dict[str, Any]) -> bool:
    """praatio accepts a cut-off file, so compare it with the counts in its own headers."""
    values = re.sub(r"(?m)^[^\"\n]*=", "", text)
    counts = re.findall(r'"(?:Interval|Text)Tier"\s+"[^\n]*\s+\S+\s+\S+\s+(\d+)', values)
    n_tiers = re.search(r"<exists>\s+(\d+)", values)
    n_found = sum(len(tier["entries"]) for tier in grid["tiers"])
    return n_found < sum(map(int, counts)) or bool(n_tiers and len(counts) < int(n_tiers[1]))


def _timit_intervals(path: Path) -> list[Interval]:
    try:
        rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
        return [(int(a) / SAMPLES_PER_MS, int(b) / SAMPLES_PER_MS, label) for a, b, label in rows]
    except ValueError as error:
        raise ValueError(f"{path} is damaged: each line must be 'start end label'.") from error


def _join_closures(intervals: list[Interval]) -> list[Interval]:
    """TIMIT labels a stop's closure and its release apart; they are one phone here."""
    joined: list[Interval] = []
    for start_ms, end_ms, label in intervals:
        stop = {"jh": "d", "ch": "t"}.get(label.lower(), label.lower())
        if joined and joined[-1][2].lower() == f"{stop}cl":
            start_ms = joined.pop()[0]
        joined.append((start_ms, end_ms, label))
    return joined


def write_textgrid(alignment: pd.DataFrame, path: str | Path) -> None:
    """Write a detailed alignment as a TextGrid with ``words`` and ``phones`` tiers."""
    words = (
        alignment[alignment.word_number >= 0]
        .groupby("word_number")
        .agg(start_ms=("start_ms", "min"), end_ms=("end_ms", "max"), word=("word", "first"))
    )
    grid = textgrid.Textgrid()
    for name, rows in (("words", words), ("phones", alignment[COLUMNS[:3]])):
        entries = [(a / 1000, b / 1000, label) for a, b, label in rows.to_numpy() if b > a]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, alignment.end_ms.max() / 1000))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
