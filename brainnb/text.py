"""Reading text files and tables as people save them, and writing tables that stay text."""

import csv
import io
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit


def read_text(path: str | Path) -> str:
    """Return a file's text, with ``\\n`` line ends."""
    text = UnicodeDammit(Path(path).read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    return "\n".join((text or "").splitlines())


def read_table(path: str | Path, columns: Sequence[str]) -> pd.DataFrame:
    """Read a CSV file whose header holds ``columns``; every cell is text.

    The header is the first row that names those columns, in any letter case and with commas,
    semicolons, tabs or bars between them. Empty rows and repeated headers are dropped.
    """
    text = unicodedata.normalize("NFC", read_text(path)).replace("\N{NO-BREAK SPACE}", " ")
    for separator in ",;\t|":
        rows = _split_rows(text, separator)
        for number, row in enumerate(rows):
            header = [cell.lower() for cell in row]
            if set(columns) <= set(header):
                if twice := [name for name in columns if header.count(name) > 1]:
                    raise ValueError(f"{path} has more than one column {twice[0]!r}.")
                body = [
                    (cells + [""] * len(header))[: len(header)]
                    for cells in rows[number + 1 :]
                    if any(cells) and (cells != row or len(row) == 1)
                ]
                return pd.DataFrame(body, columns=header, dtype=str)
    raise ValueError(f"{path} has no header row with the columns {', '.join(columns)}.")


def _split_rows(text: str, separator: str) -> list[list[str]]:
    # Programs that write tabs quote nothing, and there a stray " must not swallow the next rows.
    parts = text.split("\n") if separator == "\t" else [text]
    rows: list[list[str]] = []
    for part in parts:
        is_quoted = separator != "\t" or part.count('"') % 2 == 0
        quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
        file = io.StringIO(part)
        rows += csv.reader(file, delimiter=separator, skipinitialspace=True, quoting=quoting)
    return [[cell.strip() for cell in row] for row in rows]


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write a CSV file in which no text can act as a spreadsheet formula."""

    def as_text(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if is_formula else cell

    table = table.reset_index(drop=not any(table.index.names))
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(as_text)
    table.rename(columns=as_text).to_csv(path, index=False)


def name_some(items: Any, most: int = 8) -> str:
    """List the first few items for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
