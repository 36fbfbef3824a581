"""What every use of pocketsphinx shares."""

import numpy as np
import pocketsphinx

from ..speech.audio import SAMPLES_PER_MS

# Its frames span 25.6 ms, so the boundary between two lies about 10 ms after the second's start.
DELAY_MS = 10
PADDING_MS = 100


def padded_samples(audio: np.ndarray) -> bytes:
    # The search must start and end in silence, and digital silence upsets its mean subtraction.
    padded = np.pad(audio / np.abs(audio).max(initial=1e-9), PADDING_MS * SAMPLES_PER_MS)
    dither = np.random.default_rng(0).normal(0, 4, len(padded))
    return (padded * 20_000 + dither).astype(np.int16).tobytes()


def decode(decoder: pocketsphinx.Decoder, samples: bytes) -> None:
    decoder.start_utt()
    decoder.process_raw(samples, full_utt=True)
    decoder.end_utt()


def is_word(name: str) -> bool:
    """Whether an entry of a search's path is neither silence, nor noise, nor an empty step."""
    return not name.startswith(("<", "[", "("))
