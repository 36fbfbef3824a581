from pathlib import Path

import pandas as pd
import pytest

from brainnb import phones

TIMIT = """aa ae ah ao aw ax ax-h axr ay b bcl ch d dcl dh dx eh el em en eng epi er ey f g gcl h#
hh hv ih ix iy jh k kcl l m n ng nx ow oy p pau pcl q r s sh t tcl th uh uw ux v w y z zh"""


def test_symbols_fold_onto_the_phone_set():
    assert set(phones.fold(TIMIT.split())) == set(phones.inventory())
    assert phones.fold(["AH0", " Iy1", "ˈiː", "t͡ʃ", "ɹ", "j", "kʰ", "", "sp", "S_B"]) == [
        "ah",
        "iy",
        "iy",
        "ch",
        "r",
        "y",
        "k",
        "sil",
        "sil",
        "s",
    ]
    with pytest.raises(ValueError, match="xx, ø"):
        phones.fold(["aa", "xx", "ø"])


ENGLISH = (Path(phones.__file__).parent / "data" / "phones.csv").read_text("utf-8")
HEADER = ENGLISH.splitlines()[0]


def own_table(tmp_path, content):
    (tmp_path / "mine.csv").write_text(content, "utf-8")
    return phones.table(tmp_path / "mine.csv")


@pytest.mark.parametrize(
    ("labels", "meant"),
    [
        ("S i:", "sh iy"),
        ("D @ s T I N z Z", "dh ah s th ih ng z zh"),
        ("<p:> tS 3: dZ <usb>", "sil ch er jh spn"),
        ('h "{ p i V Q O: U u: A:', "hh ae p iy ah aa ao uh uw aa"),
        ("eI aI OI @U aU oU I@", "ey ay oy ow aw ow ih"),
        ("r\\ 3` 4 n= ? j SIL", "r er d n t y sil"),
        ("b e d I N", "b eh d ih ng"),
        ("b e d E", "b ey d eh"),
        ("S T D N V", "s t d n v"),
        ("S IY1 D ae", "s iy d ae"),
        ("d̪ ə t̪ ɪ ŋ ʔ", "dh ah th ih ng t"),
        ("d̪ʲ ʈʲ ɖ ʋ ɫ̩ cʷ ʉː ej spn", "dh t d v l k uw ey spn"),
    ],
)
def test_sampa_and_the_montreal_aligners_ipa(labels, meant):
    assert phones.fold(labels.split()) == meant.split()


def test_a_mixture_of_alphabets_is_refused():
    with pytest.raises(ValueError, match="@, I"):
        phones.fold(["AA1", "I", "@"])


def test_a_table_of_another_language_tells_case_apart_and_keeps_its_dentals(tmp_path):
    rows = [f"{phone},,,,,,,consonant," for phone in "sSt"] + ["e,,,,,,,vowel,", "E,,,,,,,vowel,ɛ"]
    table = own_table(tmp_path, "\n".join([HEADER, *rows]))
    assert phones.fold(["S", "s", "E", "e"], table) == ["S", "s", "E", "e"]
    assert phones.fold(["t̪", "ɛ"], table) == ["t", "E"]
    with pytest.raises(ValueError, match="not in the phone table: T"):
        phones.fold(["T", "e"], table)


def test_a_table_in_capitals_is_the_same_table(tmp_path):
    classes = "\n".join(line.rsplit(",", 1)[0] for line in ENGLISH.splitlines())
    pd.testing.assert_frame_equal(
        phones.features(own_table(tmp_path, classes.upper().replace("VOICED", "Voiced.", 1))),
        phones.features(),
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("manner", "manner of articulation", "one column each for manner"),
        ("aliases", "alias", "one column each for aliases"),
        ("closeness", "place", "one column each for place, closeness"),
        ("vowel,æ", "V,æ", "has the kind v"),
        ("vowel,æ", "vowel,æ ɛ", "gives ɛ to both ae and eh"),
        ("\nae,", "\naa,", "twice: aa"),
        ("\nae,", "\n```\nae,", "no class at all to ```"),
        ("\nae,", "\n,", "row without a phone"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        own_table(tmp_path, ENGLISH.replace(old, new))
