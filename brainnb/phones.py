"""The phone table, and folding other symbols onto it."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from .text import name_some, read_table

SILENCE = "sil"
UNKNOWN = "spn"  # speech whose phones are not known; never trained on or analysed
SCHEMES = ("place", "manner", "frontness", "closeness", "voicing", "sonority", "kind")

_PAUSES = ("", "sil", "sp", "pau", "epi", "h#", "q", "ʔ", "<sil>", "<eps>", "<p:>", "silence")
_UNKNOWNS = ("spn", "<unk>", "nsn", "noise", "ns", "lg", "br", "cg", "ls")
# Stress, Kaldi's word-position suffixes, and IPA's length, release and tie marks.
_MARKS = re.compile(r"_[bies]$|[0-2ˈˌːˑʰʲʷ\u0329\u032a\u032f\u0361\u035c\u031a]")


@functools.cache
def _read(path: Path, modified_ns: int) -> pd.DataFrame:
    rows = read_table(path, ["phone"])
    rows["phone"] = rows["phone"].str.lower()
    if twice := sorted(set(rows["phone"][rows["phone"].duplicated()])):
        raise ValueError(f"{path} lists these phones twice: {name_some(twice)}.")
    rows = rows.set_index("phone").reindex(columns=[*SCHEMES, "aliases"], fill_value="")
    return rows.map(str.lower).drop(index=[SILENCE, UNKNOWN], errors="ignore")


def table(path: str | Path | None = None) -> pd.DataFrame:
    """One row for each phone, with its class in each scheme ("" where it has none).

    ``path`` is a CSV file like ``brainnb/data/phones.csv``, for another language.
    """
    file = Path(path or Path(__file__).parent / "data" / "phones.csv").resolve()
    return _read(file, file.stat().st_mtime_ns).copy()


def inventory(phone_table: pd.DataFrame | None = None) -> list[str]:
    """Silence, then every phone."""
    return [SILENCE, *(table() if phone_table is None else phone_table).index]


def fold(labels: Iterable[str], phone_table: pd.DataFrame | None = None) -> list[str]:
    """Map ARPAbet in any case or stress, TIMIT's 61 symbols and IPA onto the phone set."""
    phone_table = table() if phone_table is None else phone_table
    known = dict.fromkeys(_PAUSES, SILENCE) | dict.fromkeys(_UNKNOWNS, UNKNOWN)
    for phone, aliases in phone_table["aliases"].items():
        known |= dict.fromkeys(aliases.split(), phone)
    known |= {phone: phone for phone in phone_table.index}
    cleaned = [unicodedata.normalize("NFC", label.strip().lower()) for label in labels]
    folded = [known.get(label) or known.get(_MARKS.sub("", label) or "?", "") for label in cleaned]
    if left := sorted({label for label, phone in zip(cleaned, folded, strict=True) if not phone}):
        raise ValueError(
            f"These labels are not in the phone table: {name_some(left, 40)}. "
            "Add them to a copy of brainnb/data/phones.csv and give that as phone_table."
        )
    return folded


def classes(
    labels: Iterable[str], scheme: str, phone_table: pd.DataFrame | None = None
) -> np.ndarray:
    """Each phone's class in a scheme (or itself, for "phone"); "" for silence and outsiders."""
    phone_table = table() if phone_table is None else phone_table
    if scheme not in ("phone", *SCHEMES):
        raise ValueError(f"scheme is {scheme!r}; it must be phone, {', '.join(SCHEMES)}.")
    lookup = phone_table.assign(phone=phone_table.index)[scheme].to_dict()
    return np.array([lookup.get(label, "") for label in labels], dtype=str)


def features(phone_table: pd.DataFrame | None = None) -> pd.DataFrame:
    """A boolean table, phone x feature, with one column for each class of each scheme."""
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
