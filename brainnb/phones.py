"""The phone table, and folding other symbols onto it."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from .text import name_some, read_table

__all__ = ["inventory", "table"]

SILENCE = "sil"
UNKNOWN = "spn"  # speech whose phones are not known; never trained on or analysed
SCHEMES = ("place", "manner", "frontness", "closeness", "voicing", "sonority", "kind")

_PAUSES = ("", "sil", "sp", "pau", "epi", "h#", "q", "<sil>", "<eps>", "<p:>", "<p>", "silence")
_UNKNOWNS = ("spn", "nsn", "noise", "ns", "lg", "br", "cg", "ls")
_TAG = re.compile(r"<.*>|\[.{3,}\]|\{.+\}")
# Stress, Kaldi's word-position suffixes, and IPA's length, release and tie marks.
_MARKS = re.compile(r"_[biesBIES]$|(?<=.)[0-2]|[ˈˌːˑʰʲʷ\u0329\u032f\u0361\u035c\u031a]")
_DENTAL = "\u032a"
_SAMPA_TO_IPA = str.maketrans("ADEINOQRSTUVZ{}@3456?:=", "ɑðɛɪŋɔɒɹʃθʊʌʒæʉəɜɾɫɐʔː\u0329", "\"%'`\\")
# Symbols of SAMPA that ARPAbet lacks, and vowels of ARPAbet and TIMIT that SAMPA lacks.
_ONLY_SAMPA = re.compile(r"[aeoO@]?[IU]|[AEO]|tS|dZ|[^<]*[@:?`\\=].*|[{}3-6]")
_ONLY_ARPABET = re.compile(r"(a[aehowxy]|e[hry]|i[hxy]|o[wy]|u[hwx])(r|-h)?\d?(_\w)?", re.I)


@functools.cache
def _read(path: Path, modified_ns: int) -> pd.DataFrame:
    rows = read_table(path, ["phone"])
    rows = rows.loc[:, rows.columns != ""]
    if set(rows.columns) <= {"phone", *SCHEMES}:
        rows = rows.assign(aliases="")
    if lacking := [name for name in (*SCHEMES, "aliases") if list(rows).count(name) != 1]:
        raise ValueError(
            f"{path} needs one column each for {', '.join(lacking)}, though it may be empty. "
            f"Its columns are {', '.join(rows.columns)}."
        )
    rows[list(SCHEMES)] = rows[list(SCHEMES)].map(_class_name)
    spellings = rows["phone"]
    if (spellings == "").any():
        raise ValueError(f"{path} has a row without a phone.")
    if twice := sorted(set(spellings[spellings.duplicated()])):
        raise ValueError(f"{path} lists these phones twice: {name_some(twice)}.")
    is_phone = ~spellings.str.lower().isin([SILENCE, UNKNOWN])
    has_class = (rows[list(SCHEMES)] != "").any(axis=1)
    if not is_phone.any():
        raise ValueError(f"{path} lists no phones.")
    if has_class.any() and (bare := list(spellings[is_phone & ~has_class])):
        raise ValueError(f"{path} gives no class at all to {name_some(bare)}; give each its kind.")
    if odd := sorted(set(rows["kind"][is_phone]) - {"consonant", "vowel", ""}):
        raise ValueError(f"{path} has the kind {name_some(odd)}; write consonant or vowel.")

    # Case counts only where it tells two phones apart, as in SAMPA.
    names = spellings if spellings.str.lower().duplicated().any() else spellings.str.lower()
    owners: dict[str, str] = {}
    for name, spelling, aliases in zip(names, spellings, rows["aliases"], strict=True):
        for alias in [spelling, *re.findall(r"[^\s,;]+", aliases)]:
            if owners.setdefault(alias, name) != name and alias not in set(spellings):
                raise ValueError(f"{path} gives {alias} to both {owners[alias]} and {name}.")
    rows["aliases"] = [
        " ".join(alias for alias, owner in owners.items() if owner == name and alias != name)
        for name in names
    ]
    rows = rows.assign(phone=names).set_index("phone")[[*SCHEMES, "aliases"]]
    return rows.drop(index=[SILENCE, UNKNOWN], errors="ignore")


def _class_name(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).lower().strip(" .")


def table(path: str | Path | None = None) -> pd.DataFrame:
    """Read a table of phones and their classes.

    Parameters
    ----------
    path : str or Path, optional
        A CSV file like ``brainnb/data/phones.csv``, which is the default and is for English.

    Returns
    -------
    DataFrame
        A row for each phone: its class in each scheme ("" where it has none), and ``aliases``.
    """
    file = Path(path or Path(__file__).parent / "data" / "phones.csv").expanduser().resolve()
    return _read(file, file.stat().st_mtime_ns).copy()


def inventory(phone_table: pd.DataFrame | None = None) -> list[str]:
    """List the phone set.

    Parameters
    ----------
    phone_table : DataFrame, optional
        From `table`; English by default.

    Returns
    -------
    list of str
        "sil", then every phone.
    """
    return [SILENCE, *(table() if phone_table is None else phone_table).index]


def fold(labels: Iterable[str], phone_table: pd.DataFrame | None = None) -> list[str]:
    """Map ARPAbet in any case or stress, TIMIT's 61 symbols, IPA or SAMPA onto the phone set.

    Give it a whole file's labels: only together do they show whether ``S`` is /s/ or SAMPA's /sh/.
    """
    phone_table = table() if phone_table is None else phone_table
    listed = {
        alias: str(phone)
        for phone, aliases in phone_table["aliases"].items()
        for alias in aliases.split()
    } | {phone: phone for phone in phone_table.index}
    cleaned = [unicodedata.normalize("NFC", label.strip()) for label in labels]
    distinct = set(cleaned)
    is_sampa = _is_sampa(distinct)
    if is_sampa and listed.get("e") == "ey" and "E" not in distinct:
        listed["e"] = "eh"  # British SAMPA writes "pet" with e, and American with E
    if not is_sampa:
        listed = {spelling.lower(): phone for spelling, phone in listed.items()} | listed
    known = dict.fromkeys(_PAUSES, SILENCE) | dict.fromkeys(_UNKNOWNS, UNKNOWN) | listed
    found = {label: _look_up(label, known, is_sampa) for label in distinct}
    if left := sorted(label for label, phone in found.items() if not phone):
        raise ValueError(
            f"These labels are not in the phone table: {name_some(left, 40)}. "
            "Add them to a copy of brainnb/data/phones.csv and give that as phone_table."
        )
    return [found[label] for label in cleaned]


def _is_sampa(labels: set[str]) -> bool:
    if any(_ONLY_ARPABET.fullmatch(label) or not label.isascii() for label in labels):
        return False
    letters = [label for label in labels if len(label) == 1]
    has_both_cases = any(map(str.isupper, letters)) and any(map(str.islower, letters))
    return has_both_cases or any(map(_ONLY_SAMPA.fullmatch, labels))


def _look_up(label: str, known: dict[str, str], is_sampa: bool) -> str:
    """The phone of the most exact spelling that is known, or ""."""
    if is_sampa and label.upper() not in ("SIL", "SP", "SPN"):
        spellings = [label, label.translate(_SAMPA_TO_IPA)]
    elif len(label) == 1 and label in "AEIOU":  # no symbol of ARPAbet, and not IPA's a, e, i, o, u
        spellings = [label]
    else:
        spellings = [label, label.lower()]
    unmarked = _MARKS.sub("", spellings[-1])
    spellings += filter(None, [unmarked, unmarked.replace(_DENTAL, "")])
    fallback = UNKNOWN if _TAG.fullmatch(label) else ""
    return next((known[spelling] for spelling in spellings if spelling in known), fallback)


def classes(
    labels: Iterable[str], scheme: str, phone_table: pd.DataFrame | None = None
) -> np.ndarray:
    """Look up each phone's class.

    Parameters
    ----------
    labels : iterable of str
        Phones.
    scheme : str
        "place", "manner", "frontness", "closeness", "voicing", "sonority", "kind", or "phone"
        for the phone itself.
    phone_table : DataFrame, optional
        From `table`; English by default.

    Returns
    -------
    ndarray of str, shape (label,)
        "" for silence, and for a phone outside the scheme.
    """
    phone_table = table() if phone_table is None else phone_table
    if scheme not in ("phone", *SCHEMES):
        raise ValueError(f"scheme is {scheme!r}; it must be phone, {', '.join(SCHEMES)}.")
    lookup = phone_table.assign(phone=phone_table.index)[scheme].to_dict()
    return np.array([lookup.get(label, "") for label in labels], dtype=str)


def features(phone_table: pd.DataFrame | None = None) -> pd.DataFrame:
    """Describe each phone by the classes that it is in.

    Parameters
    ----------
    phone_table : DataFrame, optional
        From `table`; English by default.

    Returns
    -------
    DataFrame of bool, phone x feature
        A column for each class of each scheme.
    """
    phone_table = table() if phone_table is None else phone_table
    return pd.DataFrame(
        {
            name: phone_table[scheme] == name
            for scheme in SCHEMES
            for name in phone_table[scheme].unique()
            if name
        },
        index=phone_table.index,
    )
