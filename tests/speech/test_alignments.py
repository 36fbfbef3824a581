import pytest
from speech_files import tone, write_audio, write_grid

from brainnb import speech


def write_counted(folder, audio_hz, labels_hz, seconds=2):
    write_audio(folder / "a.wav", tone(audio_hz, seconds), audio_hz)
    half, one, two = (round(time_s * labels_hz) for time_s in (0.5, 1, 2))
    (folder / "a.phn").write_text(f"0 {half} h#\n{half} {one} s\n{one} {two} iy\n")
    (folder / "a.wrd").write_text(f"{half} {two} see\n")


@pytest.mark.parametrize(
    ("audio_hz", "labels_hz"),
    [(8000, 8000), (44_100, 44_100), (20_000, 20_000), (8000, 16_000), (48_000, 16_000)],
)
def test_samples_are_counted_at_the_rate_that_fits_the_audio(tmp_path, audio_hz, labels_hz):
    write_counted(tmp_path, audio_hz, labels_hz)
    (one,) = speech.read_corpus(tmp_path)
    for rows in (one.alignment, speech.read_alignment(tmp_path / "a.phn", detail=True)):
        assert rows.end_ms.tolist() == [500, 1000, 2000]
        assert rows.word.tolist() == ["", "see", "see"]


def test_labels_that_outlast_their_audio_are_refused(tmp_path):
    write_counted(tmp_path, 16_000, 44_100)
    with pytest.raises(ValueError, match="a.phn has a phone at 2.76 s.*lasts only 2.00 s"):
        speech.read_corpus(tmp_path)
    write_grid(tmp_path / "a.TextGrid", ["s"] * 30)
    with pytest.raises(ValueError, match="a.TextGrid has a phone at 2.90 s"):
        speech.read_corpus(tmp_path)


@pytest.mark.parametrize(("label", "word"), [("[noise]", ""), ("<unk>", ""), ("It‘s,", "it's")])
def test_a_word_tier_holds_only_words(tmp_path, label, word):
    rows = speech.read_alignment(write_grid(tmp_path / "a.TextGrid", word=label), detail=True)
    assert rows.word.tolist() == ["", word, word, word]
