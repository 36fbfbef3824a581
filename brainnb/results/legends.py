"""The words that a notebook gives its files and numbers, for readers of its report."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

_ROW = re.compile(r"^\|\s*`([^`]+)`\s*\|(.+)\|\s*$", re.M)
_PERCENT = "(%)"


@dataclass(frozen=True)
class Legend:
    """In a name, ``*`` stands for any text, which then takes the place of ``*`` in the words."""

    title: str = ""
    question: str = ""
    captions: dict[str, str] = field(default_factory=dict)  # for a file: its title | its caption
    labels: dict[str, str] = field(default_factory=dict)  # for a headline number or a column
    terms: str = ""  # what a reader needs to know first

    @classmethod
    def read(cls, opening: str, tables: str) -> "Legend":
        """From the Markdown of a notebook's first cell, and of its cell tagged ``legend``."""
        title, question = (
            re.search(one, opening, re.M) for one in (r"^# (.+)", r"^\*\*(.+\?)\*\*")
        )
        rows = {name: words.strip() for name, words in _ROW.findall(tables)}
        captions = {name: words for name, words in rows.items() if "|" in words}
        labels = {name: words for name, words in rows.items() if name not in captions}
        terms = "".join(re.findall(r"^\*\*Terms\.\*\* (.+)", tables, re.M))
        heading = title[1] if title else "", question[1] if question else ""
        return cls(*heading, captions, labels, terms)

    def caption(self, file: str) -> tuple[str, str] | None:
        """A file's title and caption; None if the legend leaves it out of the report."""
        if not self.captions:
            return PurePath(file).stem.replace("_", " "), ""
        title, bar, caption = _look_up(self.captions, file).partition("|")
        return (title.strip(), caption.strip()) if bar else None

    def label(self, name: str) -> str:
        return _look_up(self.labels, name) or name.replace("_", " ")

    def text(self, name: str, value: Any) -> str:
        """A value as a reader wants it: rounded, in its label's unit, and with no folder."""
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, str):
            return PurePath(value).name if PurePath(value).is_absolute() else value
        if value != value or value is None:
            return ""
        number = 100 * value if self.label(name).endswith(_PERCENT) else value
        return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"


def _look_up(entries: dict[str, str], name: str) -> str:
    if name in entries:
        return entries[name]
    for pattern, words in entries.items():
        if found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)", 1), name):
            return words.replace("*", found[1])
    return ""
