import pytest
from speech_files import write_audio

from brainnb import speech


def sexes(tmp_path, folders, rows):
    for folder in folders:
        write_audio(tmp_path / folder / "a.wav").with_suffix(".txt").write_text("cat")
    (tmp_path / "speakers.csv").write_text(f"speaker,sex\n{rows}", "utf-8")
    return [one.sex for one in speech.read_corpus(tmp_path)]


@pytest.mark.parametrize(
    ("folders", "rows", "expected"),
    [
        (["01", "02", "10"], "1,F\n2.0,male\n10,n/a", ["f", "m", ""]),
        (["1", "2"], "001,m\n002,f\n003,f", ["m", "f"]),
        (["01", "1"], "1,m\n01,f", ["f", "m"]),
        (["Zoe\N{COMBINING DIAERESIS}", "bob"], "ZOË,woman", ["f", ""]),
    ],
)
def test_speakers_find_their_rows(tmp_path, folders, rows, expected):
    assert sexes(tmp_path, folders, rows) == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ann,f\nbbo,m", "no row for bob, and lists bbo"),
        ("ann,1\nbob,2", "gives ann the sex '1'"),
        ("ann,f\nAnn,m", "lists ann twice"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, rows, message):
    with pytest.raises(ValueError, match=message):
        sexes(tmp_path, ["ann", "bob"], rows)
