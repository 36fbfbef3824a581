import functools
import hashlib
import http.server
import shutil
import tarfile
import threading

import numpy as np
import pandas as pd
import pytest
import soundfile
from praatio import textgrid

from brainnb import phones, speech, text
from brainnb.speech import corpora

TIMIT = """aa ae ah ao aw ax ax-h axr ay b bcl ch d dcl dh dx eh el em en eng epi er ey f g gcl h#
hh hv ih ix iy jh k kcl l m n ng nx ow oy p pau pcl q r s sh t tcl th uh uw ux v w y z zh"""


def tone(rate_hz=16_000):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(2 * rate_hz) / rate_hz)


def write_grid(path, labels=("", "K", "AE1", "T"), tier="phones", form="long_textgrid"):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(0.1, 0.4, "cat")], 0, 0.4))
    entries = [(n / 10, (n + 1) / 10, label) for n, label in enumerate(labels)]
    grid.addTier(textgrid.IntervalTier(tier, entries, 0, 0.4))
    grid.save(str(path), form, includeBlankSpaces=True)
    return path


@pytest.mark.parametrize(
    ("name", "rate_hz", "channels", "form"),
    [
        ("a.WAV", 44_100, 2, "WAV"),
        ("é b.Flac", 22_050, 1, "FLAC"),
        ("c.wav", 8000, 1, "NIST"),
        ("d.aiff", 48_000, 3, "AIFF"),
        ("e.ogg", 44_100, 1, "OGG"),
    ],
)
def test_any_audio_file_gives_the_same_samples(tmp_path, name, rate_hz, channels, form):
    soundfile.write(
        tmp_path / name, np.tile(tone(rate_hz)[:, None], channels), rate_hz, format=form
    )
    audio = speech.read_audio(tmp_path / name)
    assert audio.dtype == np.float32
    np.testing.assert_allclose(
        audio[800:-800], tone()[800:-800], atol=0.03 if form == "OGG" else 1e-3
    )


@pytest.mark.parametrize("share", [0.002, 0.7])
@pytest.mark.parametrize("form", ["WAV", "FLAC", "NIST", "AIFF", "OGG", "OGG OPUS"])
def test_a_cut_off_audio_file_is_named(tmp_path, form, share):
    path, (container, _, codec) = tmp_path / "short.bin", form.partition(" ")
    soundfile.write(
        path,
        np.random.default_rng(0).normal(0, 0.1, 90_000),
        16_000,
        codec or None,
        format=container,
    )
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="short.bin"):
        speech.read_audio(path)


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


def test_timit_layout(tmp_path):
    folder = tmp_path / "TRAIN" / "DR1" / "FCJF0"
    folder.mkdir(parents=True)
    soundfile.write(folder / "SX1.WAV", tone(), 16_000, format="NIST")
    (folder / "SX1.TXT").write_text("0 8000 Cat.\n")
    (folder / "SX1.PHN").write_text(
        "0 1600 h#\n1600 2400 kcl\n2400 3200 k\n3200 6400 ae\n6400 8000 tcl\n"
    )
    (one,) = speech.read_corpus(tmp_path)
    assert (one.words, one.speaker, one.sex, one.user_aligned) == (("cat",), "FCJF0", "f", True)
    assert one.segments[["start_ms", "phone"]].to_numpy().tolist() == [
        [0, "sil"],
        [100, "k"],
        [200, "ae"],
        [400, "t"],
    ]


def test_a_folder_of_transcripts_reports_the_missing_one(tmp_path):
    for name in ("ann/a.wav", "ann/b.WAV", "bob/c.wav", "bob/._c.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, tone(), 16_000)
    (tmp_path / "ann/a.TXT").write_text("Don’t go, café!\r\n", "utf-16")
    write_grid(tmp_path / "bob/c.TextGrid")
    (tmp_path / "speakers.csv").write_text("Speaker;Sex\nAnn;Female\n")
    with pytest.warns(UserWarning, match="1 audio files.*ann/b"):
        corpus = speech.read_corpus(tmp_path)
    assert [(u.words, u.speaker, u.sex) for u in corpus] == [
        (("don't", "go", "café"), "ann", "f"),
        (("cat",), "bob", ""),
    ]


def test_librispeech_is_split_by_speaker(data):
    split = speech.read_split(
        str(data / "LibriSpeech/train-clean-5"), str(data / "LibriSpeech/test-clean")
    )
    train, validation, test = ({(u.speaker, u.sex) for u in part} for part in split)
    assert (len(train), len(validation), len(train | validation | test)) == (26, 2, 48)
    assert sum(sex == "f" for _, sex in test) == 10
    with pytest.raises(ValueError, match="share 461"):
        speech.split_corpus(split.test, split.test)


def test_stimuli_are_never_training_speech():
    words = speech.read_stimuli()
    assert len(words.stimuli) == 60 and not {w.name for w in words.stimuli} & {
        w.name for w in words.others
    }
    assert not {w.words for w in words.stimuli} & {u.words for u in speech.read_corpus()}


def test_stimuli_start_with_their_sound_and_have_one_file_each(tmp_path):
    soundfile.write(tmp_path / "Cat.wav", np.append(np.zeros(1920), tone()), 16_000)
    (cat,) = speech.read_stimuli(tmp_path).stimuli
    assert (cat.name, cat.onset_ms, len(cat.audio())) == ("cat", 120, 32_000)
    shutil.copy(tmp_path / "Cat.wav", tmp_path / "cat.flac")
    with pytest.raises(ValueError, match="more than one audio file for: cat"):
        speech.read_stimuli(tmp_path)


def test_download_checks_its_checksum(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "corpus.tar.gz", "w:gz") as archive:
        one = speech.read_corpus(n_utterances=1)[0].path
        archive.add(one, f"LibriSpeech/{one.name}")
        archive.add(one.with_name("sample.trans.txt"), "LibriSpeech/sample.trans.txt")
    digest = hashlib.md5((tmp_path / "corpus.tar.gz").read_bytes()).hexdigest()
    monkeypatch.setattr(corpora.pooch, "os_cache", lambda name: tmp_path / "cache")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/corpus.tar.gz"
        monkeypatch.setitem(corpora.DOWNLOADS, "mini-librispeech", (url, "md5:" + "0" * 32))
        with pytest.raises(ValueError, match="MD5"):
            speech.read_corpus("mini-librispeech")
        monkeypatch.setitem(corpora.DOWNLOADS, "mini-librispeech", (url, f"md5:{digest}"))
        speech.read_corpus("mini-librispeech")
        server.shutdown()
    assert speech.read_corpus("mini-librispeech")[0].words  # and needs no server now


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
