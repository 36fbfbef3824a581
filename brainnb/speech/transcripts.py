"""From written text to the words that were spoken."""

import re
import unicodedata
from pathlib import Path

from ..text import read_text

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("’‘‛ʼʹ´`′＇", "'")
    | dict.fromkeys("\N{SOFT HYPHEN}\N{ZERO WIDTH JOINER}\N{WORD JOINER}", "")
)
# Round brackets and stars also enclose spoken words, so there only these count as tags.
_NOISES = (
    r"(?:laugh|cough|sigh|breath|sniff|sneez|noise|pause|silence|applause|music|beep)\w*"
    r"|inaudible|unintelligible|clears throat"
)
_TAG = re.compile(rf"\[[^][]*\]|<[^<>]*>|\{{[^{{}}]*\}}|\+\+\w+\+\+|[(*](?:{_NOISES})[)*]")
_TIMES = re.compile(r"\s*(\d[\d.,]*)\s+(\d[\d.,]*)\s+(?=\S)")


def split_words(text: str) -> tuple[str, ...]:
    """Lower-case words, without punctuation or tags such as ``[noise]``."""
    text = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY)).lower()
    return tuple(re.findall(r"[^\W_]+(?:'[^\W_]+)*", _TAG.sub(" ", text)))


def read_transcript(path: Path) -> tuple[str, ...]:
    """The words of a ``.txt`` or ``.lab`` file. TIMIT's start with two counts of samples."""
    lines = [line for line in read_text(path).splitlines() if line.strip()]
    times = [_TIMES.match(line) for line in lines]
    if len(lines) > 1 and all(times):
        raise ValueError(
            f"{path} holds timed labels, not a transcript. Give the words alone, or a TextGrid."
        )
    if len(lines) == 1 and (span := times[0]) and len(span[2]) > 3:
        return split_words(lines[0][span.end() :])
    return split_words(" ".join(lines))
