import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid
from speech_files import write_grid

from brainnb import speech
from brainnb.speech.textgrids import read_interval_tiers


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-8-sig", "\r\n")]
)
def test_textgrids_as_people_save_them(tmp_path, form, encoding, newline):
    path = write_grid(tmp_path / "é a.textgrid", ["", "k", "æ", "T"], "Ann - Phones", form)
    path.write_bytes(path.read_text("utf-8").replace("\n", newline).encode(encoding))
    rows = speech.read_alignment(path)
    assert rows.to_dict("list") == {
        "start_ms": [0, 100, 200, 300],
        "end_ms": [100, 200, 300, 400],
        "phone": ["sil", "k", "ae", "t"],
    }


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.85])
def test_a_cut_off_textgrid_is_named(tmp_path, form, share):
    path = write_grid(tmp_path / "short.TextGrid", form=form)
    path.write_text(path.read_text()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="short.TextGrid"):
        speech.read_alignment(path)


def typed_grid(path, intervals):
    """The short form, with times spelled as given and a point tier first."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "-1 9 <exists> 2 ! two tiers"]
    lines += ['"TextTier" "tones" -1 9 1', '0.5 "H*"', '"IntervalTier" "phones" -1 9']
    lines += [str(len(intervals)), *(f'{a} {b} "{label}"' for a, b, label in intervals)]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("times", "starts_ms"),
    [
        ("-0.05 0.1 0.2", [0, 100]),
        ("-0.2 -0.05 0.2", [0]),
        ("0 6.25e-05 1E-1", [0, 0.0625]),
        ("-0 +.1 2.", [0, 100]),
        ("0 0,1 0,2", [0, 100]),
    ],
)
def test_numbers_as_programs_write_them(tmp_path, times, starts_ms):
    a, b, c = times.split()
    rows = speech.read_alignment(typed_grid(tmp_path / "a.TextGrid", [(a, b, "s"), (b, c, "iy")]))
    assert rows.start_ms.tolist() == starts_ms and rows.phone.iloc[-1] == "iy"


@given(
    labels=st.lists(st.text('ab1 "=![]<>é', min_size=1).filter(str.strip), min_size=2, max_size=5),
    form=st.sampled_from(["long_textgrid", "short_textgrid"]),
)
def test_any_label_is_read_as_it_was_written(tmp_path_factory, labels, form):
    labels = [label.strip() for label in labels]
    path = write_grid(tmp_path_factory.mktemp("grid") / "a.TextGrid", labels, form=form)
    expected = [(100 * n, 100 * (n + 1), label) for n, label in enumerate(labels)]
    assert dict(read_interval_tiers(path))["phones"] == expected


@pytest.mark.parametrize(
    ("old", "new"), [("size = 4", "size = 3"), ("= 0.3", "= oops"), ("ooText", "ooBinary")]
)
def test_a_damaged_textgrid_is_named(tmp_path, old, new):
    path = write_grid(tmp_path / "bad.TextGrid")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match="bad.TextGrid"):
        speech.read_alignment(path)


def test_real_textgrids_read_as_praatio_reads_them(data):
    for path in sorted((data / "aligned").rglob("*.TextGrid"))[::8]:
        theirs = textgrid.openTextgrid(str(path), includeEmptyIntervals=True)
        for name, intervals in read_interval_tiers(path):
            entries = theirs.getTier(name).entries
            assert [label for *_, label in intervals] == [entry.label for entry in entries]
            assert [row[1] for row in intervals] == pytest.approx([1000 * e.end for e in entries])
