"""Models with nothing to train: the auditory bands, and controls."""

import numpy as np
import xarray as xr

from .. import frontend, phones
from ..speech import Utterance
from .layers import Layers, as_layer, word_activations


def gammatone_model(audio: np.ndarray) -> Layers:
    """The layers "bands" (log envelopes) and "modulation" (short-time AM and FM spectra)."""
    return {
        name: as_layer(values) for name, values in frontend.short_time_modulations(audio).items()
    }


def auditory_spectrogram(audio: np.ndarray) -> Layers:
    return {"spectrogram": as_layer(frontend.short_time_modulations(audio, False)["bands"])}


def log_mel_model(audio: np.ndarray) -> Layers:
    return {"FBK": as_layer(frontend.log_mel(audio))}


def envelope_model(audio: np.ndarray) -> Layers:
    """Each frame's root mean square. With one node, its RDMs must be Euclidean."""
    return {"envelope": as_layer(frontend.frames(audio).std(axis=1, keepdims=True))}


def phone_features(stimuli: list[Utterance], frames_ms: np.ndarray) -> Layers:
    """Which phonetic features the aligned phone has in each frame, for Euclidean RDMs."""
    table = phones.features()
    values = []
    for word in stimuli:
        rows = (
            np.searchsorted(word.segments.start_ms, frames_ms + frontend.FRAME_MS / 2, "right") - 1
        )
        values.append(
            table.reindex(word.segments.phone.iloc[rows], fill_value=False).to_numpy(float)
        )
    coords = {"stimulus": [word.name for word in stimuli], "frame_ms": frames_ms}
    return {"phone features": xr.DataArray(values, coords, (*coords, "node"))}


def simple_controls(stimuli: list[Utterance], aligned: list[Utterance], max_ms: float) -> Layers:
    """The envelope and, if every stimulus could be aligned, the phone features."""
    controls = word_activations(envelope_model, stimuli, max_ms)
    if len(aligned) == len(stimuli):
        controls |= phone_features(aligned, controls["envelope"].frame_ms.values)
    return controls
