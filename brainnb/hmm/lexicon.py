"""The CMU pronouncing dictionary, from the pocketsphinx package."""

import functools
import re
from pathlib import Path

import pocketsphinx

# Pairs of letters come first, so that they are matched before single ones.
_SPELLINGS = """sh:sh ch:ch th:th ph:f ng:ng ck:k ee:iy oo:uw ou:aw ea:iy
a:ae b:b c:k d:d e:eh f:f g:g h:hh i:ih j:jh k:k l:l m:m n:n o:aa p:p q:k r:r s:s t:t u:ah v:v w:w
x:s y:iy z:z"""
_LETTERS = dict(pair.split(":") for pair in _SPELLINGS.split())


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
