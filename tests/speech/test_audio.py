import numpy as np
import pytest
import soundfile
from speech_files import tone, write_audio

from brainnb import speech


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


@pytest.mark.parametrize("read", [speech.read_stimuli, speech.read_corpus])
@pytest.mark.parametrize("name", ["dog.m4a", "more/dog.WMA", "dog.webm"])
def test_audio_that_cannot_be_read_is_named_until_it_is_converted(tmp_path, read, name):
    write_audio(tmp_path / "cat.wav")
    original = tmp_path / name
    original.parent.mkdir(exist_ok=True)
    original.write_bytes(b"\0\0\0 ftypM4A ")
    for path in (tmp_path / "cat.txt", original.with_suffix(".txt")):
        path.write_text("word")
    with pytest.raises(ValueError, match=f"cannot be read: {name}"):
        read(tmp_path)
    write_audio(original.with_suffix(".wav"))
    found = read(tmp_path)
    assert len(getattr(found, "stimuli", found)) == 2


def test_a_renamed_m4a_is_named(tmp_path):
    (tmp_path / "dog.wav").write_bytes(b"\0\0\0 ftypM4A " + bytes(500))
    with pytest.raises(ValueError, match="dog.wav is damaged, or is not in a format"):
        speech.read_stimuli(tmp_path)
