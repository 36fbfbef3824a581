"""Audio files, as mono float32 at 16 kHz."""

import io
import re
from pathlib import Path

import numpy as np
import soundfile
import soxr

SAMPLE_RATE_HZ = 16_000
SAMPLES_PER_MS = SAMPLE_RATE_HZ // 1000
AUDIO_SUFFIXES = frozenset(
    [".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".aif", ".aiff", ".aifc"]
    + [".au", ".caf", ".w64", ".rf64"]
)


def read_audio(path: str | Path) -> np.ndarray:
    """Read anything that libsndfile reads as mono float32 at 16 kHz."""
    try:
        with open(path, "rb") as handle, soundfile.SoundFile(handle) as file:
            if _is_cut_off(file, Path(path)):
                raise ValueError(f"{path} is cut off: it is shorter than its header says.")
            audio = file.read(dtype="float32", always_2d=True)
            if len(audio) < file.frames and file.format != "MP3":
                raise ValueError(f"{path} is cut off or damaged: it ends early.")
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} is damaged or is not audio: {error.error_string}") from error
    if not len(audio) or not np.isfinite(audio).all():
        raise ValueError(f"{path} is empty or holds samples that are not numbers.")
    mono = audio.mean(axis=1)
    if file.samplerate == SAMPLE_RATE_HZ:
        return mono
    return soxr.resample(mono, file.samplerate, SAMPLE_RATE_HZ)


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
