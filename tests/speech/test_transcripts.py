import pytest

from brainnb.speech.transcripts import read_transcript, split_words


@pytest.mark.parametrize(
    "tag", ["[noise]", "[door slams]", "<UNK>", "{LG}", "++BREATH++", "(Laughs)", "*cough*"]
)
def test_a_tag_is_not_speech(tag):
    assert split_words(f"{tag} so{tag}it goes {tag}") == ("so", "it", "goes")


def test_words_in_round_brackets_are_spoken():
    assert split_words("it (the noise) went") == ("it", "the", "noise", "went")


@pytest.mark.parametrize("mark", "'’‘ʼ´`′＇")
def test_every_apostrophe_is_one(mark):
    assert split_words(f"{mark}It{mark}s ﬁne, to\N{SOFT HYPHEN}day{mark}") == (
        "it's",
        "fine",
        "today",
    )


def test_times_are_never_words(tmp_path):
    path = tmp_path / "a.lab"
    path.write_text("0 46797 She had it.\n")
    assert read_transcript(path) == ("she", "had", "it")
    path.write_text("1 2 3 go")
    assert read_transcript(path) == ("1", "2", "3", "go")
    for timed in ("0 1200000 sil\n1200000 2000000 sh\n", "0.1\t0.4\tshe\n0.4\t0.9\thad\n"):
        path.write_text(timed)
        with pytest.raises(ValueError, match="a.lab holds timed labels"):
            read_transcript(path)
