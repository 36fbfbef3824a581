import functools
import http.server
import threading
import tracemalloc

import lab
import mne
import numpy as np
import pandas as pd
import pymatreader
import pytest
from lab import WORDS

from brainnb import brain, downloads, speech, store
from brainnb.brain.recordings import signals, study


def test_a_stopped_study_goes_on_and_each_person_is_kept_once(tmp_path, monkeypatch):
    lab.write_named(tmp_path / "eeg", "ann", "fif", WORDS)
    lab.write_named(tmp_path / "eeg", "bob", "fif", [*WORDS, "oops"])
    cache, opened, read_raw = store.Cache(tmp_path / "cache"), [], mne.io.read_raw
    monkeypatch.setattr(mne.io, "read_raw", lambda path: opened.append(path.name) or read_raw(path))
    with pytest.raises(ValueError, match="events of bob"):
        lab.prepare(tmp_path / "eeg", cache=cache)
    (tmp_path / "eeg" / "bob_raw.fif").unlink()
    lab.write_named(tmp_path / "eeg", "bob", "fif", WORDS)
    assert list(lab.prepare(tmp_path / "eeg", cache=cache).people) == ["ann", "bob"]
    assert opened == ["ann_raw.fif", "bob_raw.fif", "bob_raw.fif"]
    assert not list(tmp_path.glob("cache/**/*.nc"))


def test_preparing_again_while_the_files_are_open_gives_the_new_responses(tmp_path):
    lab.write_named(tmp_path / "eeg", "ann", "fif", WORDS)
    found, onsets_ms = brain.find_people(tmp_path / "eeg"), pd.Series(0, WORDS)
    first, second = (
        study.prepare_study(
            found, onsets_ms, brain.Settings(space="sensor", epoch_ms=span), tmp_path
        )
        for span in ([-100, 200], [-100, 400])
    )
    assert first.people["ann"].time_ms[-1] == 200 and lab.only(second).time_ms[-1] == 400


def test_memory_does_not_grow_with_the_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(signals, "BATCH_BYTES", 1e6)
    peaks, names = [], mne.channels.make_standard_montage("biosemi64").ch_names
    for n_words in (125, 375):
        words, folder = [f"w{number}" for number in range(n_words)], tmp_path / str(n_words)
        folder.mkdir()
        lab.annotated(words, names=names).save(folder / "ann_raw.fif")
        tracemalloc.start()
        lab.prepare(folder, words)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.fixture
def mirror(data, tmp_path, monkeypatch):
    """A local server with the authors' files at their repositories' paths; what it was asked."""
    for part, origin in downloads._ORIGINS.items():
        (tmp_path / "host" / origin).mkdir(parents=True)
        (tmp_path / "host" / origin / part).symlink_to(data / "ecog-sounds" / part)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "host")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("BRAINNB_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("BRAINNB_ECOG", str(tmp_path / "ecog"))
        yield asked
        server.shutdown()


def test_the_ecog_study_is_downloaded_once_and_read_as_its_authors_wrote_it(mirror, data, tmp_path):
    sounds = speech.read_stimuli("ecog-sounds").stimuli
    onsets_ms = pd.Series(0, [sound.name for sound in sounds])
    found = brain.find_people("ecog-sounds")
    prepared = study.prepare_study(found, onsets_ms, brain.Settings(), tmp_path / "out")
    theirs = pymatreader.read_mat(
        data / "ecog-sounds/individual-electrodes/song-elec3-response.mat"
    )
    ours = lab.only(prepared).sel(
        site="song-elec3", stimulus=[n[:-4] for n in theirs["stim_names"]]
    )
    assert np.array_equal(ours, theirs["R"]) and lab.only(prepared).shape == (165, 33, 300)

    assert len(mirror) == 165 + 33
    found[0].data[0].write_bytes(b"cut off")
    brain.find_people("ecog-sounds")
    assert len(mirror) == 165 + 33 + 1 and found[0].data[0].stat().st_size > 1000


def test_a_download_that_differs_from_its_checksum_is_refused(mirror, tmp_path):
    (link,) = tmp_path.glob("host/*/*/*/data/individual-electrodes")
    link.unlink()
    link.mkdir()
    (link / "music-elec1-response.mat").write_bytes(b"something else")
    with pytest.raises(ValueError, match="music-elec1-response.mat could not be downloaded whole"):
        brain.find_people("ecog-sounds")
    assert not list(tmp_path.glob("ecog/*/*.mat"))
