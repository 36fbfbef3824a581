"""Praat's TextGrids, in the long and the short text form."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from praatio import textgrid

from ..text import read_text

Interval = tuple[float, float, str]  # start_ms, end_ms, label

# As Praat does, take the strings and numbers in order, and pass over the names between them.
# praatio's reader drops a minus sign, fails on an exponent and accepts a cut-off file.
_TOKEN = re.compile(r'"((?:[^"]|"")*)"|![^\n]*|([^\s="]+)')
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read_interval_tiers(path: Path) -> list[tuple[str, list[Interval]]]:
    """Each interval tier's name and intervals, without what lies before the audio's start."""
    values = _values(read_text(path))

    def take(kind: type) -> Any:
        value = next(values, None)
        if value is None:
            raise ValueError(f"{path} is cut off: it has fewer intervals than it declares.")
        if not isinstance(value, kind):
            wanted = "text in quotes" if kind is str else "a number"
            raise ValueError(f"{path} is damaged: it has {value!r} where {wanted} belongs.")
        return value

    if not str(next(values, "")).startswith("ooTextFile") or next(values, "") != "TextGrid":
        raise ValueError(f"{path} is not a TextGrid as Praat's 'Save as text file' writes it.")
    _, _, n_tiers = take(float), take(float), take(float)
    tiers = []
    for _ in range(int(n_tiers)):
        kind, name, _, _, n_entries = take(str), take(str), take(float), take(float), take(float)
        fields = (float, float, str) if kind == "IntervalTier" else (float, str)
        entries = [[take(field) for field in fields] for _ in range(int(n_entries))]
        if kind == "IntervalTier":
            intervals = [(_ms(start), _ms(end), label) for start, end, label in entries if end > 0]
            tiers.append((name, intervals))
    if next(values, None) is not None:
        raise ValueError(f"{path} is damaged: it has more intervals than it declares.")
    return tiers


def _values(text: str) -> Iterator[str | float]:
    for token in _TOKEN.finditer(text):
        quoted, bare = token.groups()
        if quoted is not None:
            yield quoted.replace('""', '"')
        elif bare and _NUMBER.fullmatch(bare.replace(",", ".")):
            yield float(bare.replace(",", "."))  # some locales write a decimal comma


def _ms(seconds: float) -> float:
    return round(max(seconds, 0.0) * 1000, 4)


def write_textgrid(alignment: pd.DataFrame, path: str | Path) -> None:
    """Write a detailed alignment as a TextGrid with ``words`` and ``phones`` tiers."""
    words = (
        alignment[alignment.word_number >= 0]
        .groupby("word_number")
        .agg(start_ms=("start_ms", "min"), end_ms=("end_ms", "max"), word=("word", "first"))
    )
    tiers = {"words": words, "phones": alignment[["start_ms", "end_ms", "phone"]]}
    write_tiers(tiers, alignment.end_ms.max(), path)


def write_tiers(tiers: dict[str, pd.DataFrame], duration_ms: float, path: str | Path) -> None:
    """Write a TextGrid. Each tier's columns are start_ms, end_ms and the label, in that order."""
    grid = textgrid.Textgrid()
    for name, rows in tiers.items():
        entries = [(a / 1000, b / 1000, label) for a, b, label in rows.to_numpy() if b > a]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, duration_ms / 1000))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
