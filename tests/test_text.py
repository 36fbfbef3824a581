import pandas as pd
import pytest

from brainnb import text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t")
def test_tables_as_people_save_them(tmp_path, encoding, separator):
    lines = ["My study", "", " Event |STIMULUS|", "7|café|", "||", "8| NA"]
    (tmp_path / "t.csv").write_bytes("\r\n".join(lines).replace("|", separator).encode(encoding))
    rows = text.read_table(tmp_path / "t.csv", ["event", "stimulus"])
    assert rows[["event", "stimulus"]].to_numpy().tolist() == [["7", "café"], ["8", "NA"]]


def test_written_text_is_never_a_formula(tmp_path):
    text.write_table(
        pd.DataFrame({"=a": ["=1+1"], "n": [-2]}, pd.Index(["@b"], name="who")), tmp_path / "t.csv"
    )
    assert (tmp_path / "t.csv").read_text().split() == ["who,'=a,n", "'@b,'=1+1,-2"]


def test_a_stray_quote_among_tabs_swallows_no_row(tmp_path):
    (tmp_path / "a.tsv").write_text('onset\tword\n1\t"oh\n2\tno"\n3\t"a b"\n')
    assert text.read_table(tmp_path / "a.tsv", ["word"]).word.tolist() == ['"oh', 'no"', "a b"]


def test_a_list_of_words_may_hold_its_own_heading(tmp_path):
    (tmp_path / "a.csv").write_text("word\ncat\nword\n")
    assert text.read_table(tmp_path / "a.csv", ["word"]).word.tolist() == ["cat", "word"]
