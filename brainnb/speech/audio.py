"""Audio files, as mono float32 at 16 kHz."""

import contextlib
import glob
import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from ..store import visible_files
from ..text import name_some
from .channels import to_mono

SAMPLE_RATE_HZ = 16_000
SAMPLES_PER_MS = SAMPLE_RATE_HZ // 1000
AUDIO_SUFFIXES = frozenset(
    [".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".aif", ".aiff", ".aifc"]
    + [".au", ".snd", ".caf", ".w64", ".rf64", ".wave", ".bwf", ".mp2", ".voc", ".ircam", ".paf"]
)
UNREADABLE_SUFFIXES = frozenset(
    [".m4a", ".m4b", ".mp4", ".aac", ".alac", ".wma", ".webm", ".weba", ".mka", ".amr", ".3gp"]
    + [".ac3", ".ape", ".wv", ".wv1", ".shn", ".spx", ".gsm", ".g722", ".pcm", ".raw"]
)


def read_audio(path: str | Path) -> np.ndarray:
    """Read any audio file that libsndfile reads.

    Channels are averaged. An empty or a trigger channel is left out, and an inverted one is
    turned back.

    Parameters
    ----------
    path : str or Path
        The file, at any rate.

    Returns
    -------
    ndarray of float32, shape (sample,)
        At 16 kHz; full scale is 1.
    """
    with _opened(Path(path)) as file:
        audio = file.read(dtype="float32", always_2d=True)
        if len(audio) < file.frames and file.format != "MP3":
            raise ValueError(f"{path} is cut off or damaged: it ends early.")
    if not len(audio) or not np.isfinite(audio).all():
        raise ValueError(f"{path} is empty or holds samples that are not numbers.")
    mono = np.ascontiguousarray(to_mono(audio, file.samplerate))
    if file.samplerate == SAMPLE_RATE_HZ:
        return mono
    return soxr.resample(mono, file.samplerate, SAMPLE_RATE_HZ)


def read_blocks(path: Path) -> Iterator[np.ndarray]:
    """What ``read_audio`` gives, a minute at a time, so that memory does not grow with the file."""
    with _opened(path) as file:
        resampler, n_read = soxr.ResampleStream(file.samplerate, SAMPLE_RATE_HZ, 1), 0
        while len(block := file.read(60 * file.samplerate, "float32", always_2d=True)):
            if not np.isfinite(block).all():
                raise ValueError(f"{path} holds samples that are not numbers.")
            n_read += len(block)
            yield resampler.resample_chunk(np.ascontiguousarray(to_mono(block, file.samplerate)))
        if n_read < file.frames and file.format != "MP3":
            raise ValueError(f"{path} is cut off or damaged: it ends early.")
        yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def rate_and_duration(path: Path) -> tuple[int, float]:
    """A file's own rate in Hz and its length in ms, from its header."""
    with _opened(path) as file:
        return file.samplerate, 1000 * file.frames / file.samplerate


def audio_beside(path: Path) -> Path | None:
    """The audio file that has this file's name."""
    namesakes = path.parent.glob(f"{glob.escape(path.stem)}.*")
    found = (file for file in namesakes if file.suffix.lower() in AUDIO_SUFFIXES)
    return min((file for file in found if file.stem == path.stem), default=None)


def audio_and_neighbours(root: Path) -> list[Path]:
    """Every file under a folder that must hold audio, all of which can be read."""
    if not root.is_dir():
        raise FileNotFoundError(f"There is no folder {root}.")
    files = visible_files(root)
    readable = {file.with_suffix("") for file in files if file.suffix.lower() in AUDIO_SUFFIXES}
    unreadable = [
        file.relative_to(root).as_posix()
        for file in files
        if file.suffix.lower() in UNREADABLE_SUFFIXES and file.with_suffix("") not in readable
    ]
    if unreadable:
        raise ValueError(
            f"{root} has audio in a format that cannot be read: {name_some(unreadable)}. "
            "Convert each to WAV (ffmpeg -i NAME.m4a NAME.wav), or move it out of the folder."
        )
    if not readable:
        raise ValueError(f"{root} holds no audio ({', '.join(sorted(AUDIO_SUFFIXES))}).")
    return files


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with path.open("rb") as handle, soundfile.SoundFile(handle) as file:
            if _is_cut_off(file, path):
                raise ValueError(f"{path} is cut off: it is shorter than its header says.")
            yield file
    except soundfile.LibsndfileError as error:
        raise ValueError(
            f"{path} is damaged, or is not in a format such as WAV or FLAC: {error.error_string}"
        ) from error


def _is_cut_off(file: soundfile.SoundFile, path: Path) -> bool:
    """libsndfile reads what is left of a cut-off file, and says so only in its log."""
    log = file.extra_info
    if file.frames >= 2**62 or re.search(r"lacks an end-of-stream|Junk after the last page", log):
        return True
    if file.format == "NIST":
        with path.open("rb") as handle:
            count = re.search(rb"sample_count -i (\d+)", handle.read(1024))
        return bool(count and int(count[1]) > file.frames)
    sizes = re.search(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", log, re.M)
    # Programs that write to a pipe put a huge placeholder where the size belongs.
    return bool(sizes and int(sizes[2]) < int(sizes[1]) < 0x7FFF0000)


def wav_bytes(audio: np.ndarray) -> bytes:
    """A WAV file at a comfortable level, for playing in the browser."""
    file = io.BytesIO()
    peak = np.abs(audio).max(initial=1e-9)
    soundfile.write(file, 0.7 * audio / peak, SAMPLE_RATE_HZ, format="WAV")
    return file.getvalue()
