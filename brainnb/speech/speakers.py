"""The sex of a corpus's speakers."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from ..text import name_some, read_table, read_text

_SEXES = (
    dict.fromkeys(["f", "female", "woman", "w"], "f")
    | dict.fromkeys(["m", "male", "man"], "m")
    | dict.fromkeys(["", "-", "?", "n/a", "na", "u", "unknown", "x", "o", "other"], "")
    | dict.fromkeys(["d", "diverse", "nb", "nonbinary", "non-binary"], "")
)


def read_sexes(root: Path, files: list[Path], speakers: Collection[str]) -> dict[str, str]:
    """From LibriSpeech's SPEAKERS.TXT, or from a speakers.csv with ``speaker`` and ``sex``."""
    sexes: dict[str, str] = {}
    for file in [root.resolve().parent / "SPEAKERS.TXT", *files]:
        if file.name == "SPEAKERS.TXT" and file.exists():
            sexes |= dict(re.findall(r"(?m)^(\d+)\s*\|\s*([fm])\s*\|", read_text(file).lower()))
    if tables := [file for file in files if file.name.lower() == "speakers.csv"]:
        sexes |= _from_tables(tables, speakers)
    return sexes


def _from_tables(tables: list[Path], speakers: Collection[str]) -> dict[str, str]:
    listed: dict[str, str] = {}
    for file in tables:
        rows = read_table(file, ["speaker", "sex"])
        rows = rows[rows.speaker != ""]
        for name, sex in zip(rows.speaker.map(_plain), rows.sex.str.lower(), strict=True):
            if sex not in _SEXES:
                raise ValueError(f"{file} gives {name} the sex {sex!r}; write f, m or nothing.")
            if listed.setdefault(name, _SEXES[sex]) != _SEXES[sex]:
                raise ValueError(f"{file} lists {name} twice, with different sexes.")

    # A spreadsheet turns 01 into 1.
    exact = {speaker: _plain(speaker) for speaker in speakers if _plain(speaker) in listed}
    spare = {_as_number(name): name for name in listed if name not in exact.values()}
    row_of = {one: spare[_as_number(one)] for one in speakers if _as_number(one) in spare} | exact
    without_row = sorted(set(speakers) - set(row_of))
    without_folder = sorted(set(listed) - set(row_of.values()))
    if without_row and without_folder:
        raise ValueError(
            f"{name_some(tables)} has no row for {name_some(without_row)}, and lists "
            f"{name_some(without_folder)}, who have no folder. Name each speaker as their folder."
        )
    return {speaker: listed[name] for speaker, name in row_of.items()}


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().lower()


def _as_number(name: str) -> str:
    number = re.fullmatch(r"(\d+)([.,]0+)?", name)
    return str(int(number[1])) if number else _plain(name)
