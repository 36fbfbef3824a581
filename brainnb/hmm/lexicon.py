"""The CMU pronouncing dictionary, from the pocketsphinx package."""

import functools
import re
from pathlib import Path

import pocketsphinx

_LETTERS = dict(
    zip(
        [
            "sh",
            "ch",
            "th",
            "ph",
            "ng",
            "ck",
            "ee",
            "oo",
            "ou",
            "ea",
            "a",
            "b",
            "c",
            "d",
            "e",
            "f",
            "g",
            "h",
            "i",
            "j",
            "k",
            "l",
            "m",
            "n",
            "o",
            "p",
            "q",
            "r",
            "s",
            "t",
            "u",
            "v",
            "w",
            "x",
            "y",
            "z",
        ],
        [
            "sh",
            "ch",
            "th",
            "f",
            "ng",
            "k",
            "iy",
            "uw",
            "aw",
            "iy",
            "ae",
            "b",
            "k",
            "d",
            "eh",
            "f",
            "g",
            "hh",
            "ih",
            "jh",
            "k",
            "l",
            "m",
            "n",
            "aa",
            "p",
            "k",
            "r",
            "s",
            "t",
            "ah",
            "v",
            "w",
            "s",
            "iy",
            "z",
        ],
        strict=True,
    )
)


@functools.cache
def lexicon() -> dict[str, list[tuple[str, ...]]]:
    """Each word's pronunciations."""
    entries: dict[str, list[tuple[str, ...]]] = {}
    path = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))
    for line in path.read_text(encoding="utf-8").lower().splitlines():
        word, *sounds = line.split()
        entries.setdefault(word.split("(")[0], []).append(tuple(sounds))
    return entries


def guess_pronunciation(word: str) -> tuple[str, ...]:
    """A rough spelling-to-sound guess, good enough to hold an unknown word's place."""
    letters = re.findall("|".join(_LETTERS), re.sub(r"(.)\1(?<![eo])|(?<=..)e$", r"\1", word))
    return tuple(_LETTERS[letter] for letter in letters) or ("ah", "n", "ah")
