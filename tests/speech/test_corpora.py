import functools
import hashlib
import http.server
import tarfile
import threading

import pytest
import soundfile
from speech_files import tone, write_grid

from brainnb import speech
from brainnb.speech import corpora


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
