"""Models that have learned nothing: the auditory bands, and controls."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import xarray as xr

from .. import frontend, phones
from ..frontend.mel import FRAME_MS, frames
from ..speech import Utterance
from .layers import Layers, as_layer
from .seam import AnyModel, Model, as_model, combine
from .training_speech import TrainingSpeech
from .words import PAPER_SPAN_MS, word_activations


class _AcousticModel(Model):
    """Makes a model of a function, and states that it was trained on nothing."""

    def __init__(self, function: Callable[[np.ndarray], Layers]) -> None:
        functools.update_wrapper(self, function)
        self.function = function

    def __call__(self, audio: np.ndarray) -> Layers:
        return self.function(audio)

    @property
    def training_speech(self) -> TrainingSpeech:
        return TrainingSpeech()


@_AcousticModel
def gammatone_model(audio: np.ndarray) -> Layers:
    """The model of the ear's 30 bands.

    Parameters
    ----------
    audio : ndarray, shape (sample,), at 16 kHz

    Returns
    -------
    dict of DataArray, each frame_ms x node
        "bands", the log envelopes, and "modulation", their short-time AM and FM spectra.
    """
    return {
        name: as_layer(values) for name, values in frontend.short_time_modulations(audio).items()
    }


@_AcousticModel
def auditory_spectrogram(audio: np.ndarray) -> Layers:
    return {"spectrogram": as_layer(frontend.short_time_modulations(audio, False)["bands"])}


@_AcousticModel
def log_mel_model(audio: np.ndarray) -> Layers:
    """The model that is only a network's input.

    Parameters
    ----------
    audio : ndarray, shape (sample,), at 16 kHz

    Returns
    -------
    dict of DataArray, frame_ms x node
        "FBK", the natural log of the power in 40 mel bands.
    """
    return {"FBK": as_layer(frontend.log_mel(audio))}


@_AcousticModel
def envelope_model(audio: np.ndarray) -> Layers:
    """The model that knows only the level. With one node, its RDMs must be Euclidean.

    Parameters
    ----------
    audio : ndarray, shape (sample,), at 16 kHz

    Returns
    -------
    dict of DataArray, frame_ms x node
        "envelope", each frame's root mean square.
    """
    return {"envelope": as_layer(frames(audio).std(axis=1, keepdims=True))}


def acoustic_controls(stimuli: Sequence[Utterance], max_ms: float | None = PAPER_SPAN_MS) -> Layers:
    """What a network must beat: activations that describe only the sound.

    Parameters
    ----------
    stimuli : list of Utterance
    max_ms : float or None
        Keep only frames that end by then.

    Returns
    -------
    dict of DataArray, each stimulus x frame_ms x node
        "envelope", which has one node and so needs Euclidean RDMs, and "log-mel". Without
        stimuli, it is empty.
    """

    def both(audio: np.ndarray) -> Layers:
        return envelope_model(audio) | {"log-mel": log_mel_model(audio)["FBK"]}

    return word_activations(both, stimuli, max_ms) if stimuli else {}


def mean_envelope(stimuli: Sequence[Utterance]) -> xr.DataArray | None:
    """The sounds' mean level from their onsets, for as long as the shortest lasts.

    Parameters
    ----------
    stimuli : list of Utterance

    Returns
    -------
    DataArray, frame_ms
        None without stimuli.
    """
    envelopes = acoustic_controls(stimuli, None).get("envelope")
    return None if envelopes is None else envelopes.mean(["stimulus", "node"])


def phone_features(stimuli: Sequence[Utterance], frames_ms: np.ndarray) -> Layers:
    """Which phonetic features the aligned phone has in each frame, for Euclidean RDMs.

    Parameters
    ----------
    stimuli : list of Utterance
        Aligned.
    frames_ms : ndarray, shape (frame,)
        The starts of frames of 25 ms.

    Returns
    -------
    dict of DataArray, stimulus x frame_ms x node
        "phone features", with a node of 0 or 1 for each feature; empty without stimuli.
    """
    if not stimuli:
        return {}
    table = phones.features()
    centres_ms = frames_ms + FRAME_MS / 2
    values = []
    for word in stimuli:
        rows = np.searchsorted(word.segments.start_ms, centres_ms, "right") - 1
        spoken = word.segments.phone.iloc[rows]
        values.append(table.reindex(spoken, fill_value=False).to_numpy(float))
    coords = {"stimulus": [word.name for word in stimuli], "frame_ms": frames_ms}
    return {"phone features": xr.DataArray(values, coords, (*coords, "node"))}


def untrained_twins(named_models: Mapping[str, Model | None], seed: int = 0) -> dict[str, Model]:
    """Each model with random weights, for those that have any.

    Parameters
    ----------
    named_models : dict of Model or None
    seed : int

    Returns
    -------
    dict of Model
        Under the same names.
    """
    twins = {name: model.untrained(seed) for name, model in named_models.items() if model}
    return {name: twin for name, twin in twins.items() if twin}


def with_baselines(model: AnyModel, beside: AnyModel | None = None, seed: int = 0) -> Model:
    """A model's hidden layers, with baselines that go through every analysis beside them.

    Parameters
    ----------
    model : Model
    beside : Model, optional
        A second model.
    seed : int
        For the untrained twin.

    Returns
    -------
    Model
        Its layers are "model/...", "input/FBK" and, where there are such, "untrained/..." and
        "beside/...".
    """
    model = as_model(model)
    parts = {
        "model/": model,
        "input/": log_mel_model,
        "untrained/": model.untrained(seed),
        "beside/": beside,
    }
    return combine({prefix: part for prefix, part in parts.items() if part is not None}).hidden()
