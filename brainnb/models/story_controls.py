"""Controls for encoding models: what can be said of a sound without a network."""

from collections.abc import Sequence

import numpy as np

from .. import jobs
from ..frontend.mel import frames
from ..speech import Utterance
from .acoustic import envelope_model, log_mel_model, phone_features
from .layers import Layers, as_layer

_COMPRESSION = 0.6  # loudness grows with about this power of the amplitude


def acoustic_features(sounds: Sequence[Utterance]) -> dict[str, Layers]:
    """What a network must beat at predicting a recording.

    Parameters
    ----------
    sounds : list of Utterance

    Returns
    -------
    dict, {stimulus: {layer: frame_ms x node}}
        "envelope", each frame's root mean square to the power 0.6; "onsets", its rise from the
        frame before; and "log-mel".
    """
    found = {}
    for sound in jobs.progress(sounds, "Acoustic features"):
        audio = sound.audio()
        envelope = envelope_model(audio)["envelope"].values ** _COMPRESSION
        found[sound.name] = {
            "envelope": as_layer(envelope),
            "onsets": as_layer(np.diff(envelope, axis=0, prepend=0).clip(min=0)),
            "log-mel": log_mel_model(audio)["FBK"],
        }
    return found


def phonetic_features(sounds: Sequence[Utterance]) -> dict[str, Layers]:
    """Which phonetic features the phone that is being said has, every 10 ms.

    Parameters
    ----------
    sounds : list of Utterance
        Aligned.

    Returns
    -------
    dict, {stimulus: {layer: frame_ms x node}}
        "phone features", with a node of 0 or 1 for each column of ``phones.features``.
    """
    found = {}
    for sound in sounds:
        frames_ms = as_layer(frames(sound.audio())).frame_ms.values
        layers = phone_features([sound], frames_ms)
        found[sound.name] = {name: as_layer(layer.values[0]) for name, layer in layers.items()}
    return found
