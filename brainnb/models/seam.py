"""The contract of every model: a callable from audio to ``{layer: frame_ms x node}``."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import jobs
from ..speech.audio import SAMPLES_PER_MS
from ..store import Cache
from ..text import name_some
from .layers import Layers, checked_layers, frame_ends_ms, frames_until
from .training_speech import TrainingSpeech

if TYPE_CHECKING:
    from .recogniser.network import Network


class Model(ABC):
    """What every analysis may ask of a model. A subclass needs only ``__call__``.

    A plain function from audio to layers is accepted wherever a model is.
    """

    @abstractmethod
    def __call__(self, audio: np.ndarray) -> Layers:
        """Listen to a whole sound.

        Parameters
        ----------
        audio : ndarray, shape (sample,)
            Mono, at 16 kHz.

        Returns
        -------
        dict of DataArray, each frame_ms x node
            From the first layer to the last, each labelled as by ``as_layer``.
        """

    def frames_so_far(
        self, sounds: Sequence[np.ndarray], until_ms: float, cache: Cache | None = None
    ) -> list[Layers]:
        """Frames that have not seen the end of the sound, so that their times mean something.

        A layer with a finite ``lookahead_ms`` is as it is in a plain call. In any other, each
        frame is computed from the audio up to its own end, and its look-ahead becomes 0.

        Parameters
        ----------
        sounds : list of ndarray, each shape (sample,)
            At 16 kHz, and no shorter than ``until_ms``.
        until_ms : float
            Only frames that end by then are given.
        cache : Cache, optional
            Where a slow model may keep the outcome.

        Returns
        -------
        list of dict of DataArray
            Each sound's layers, frame_ms x node.
        """
        return [
            _frames_so_far(self, audio, until_ms) for audio in jobs.progress(sounds, "Activations")
        ]

    def untrained(self, seed: int = 0) -> "Model | None":
        """A twin with the same layers and new random weights. The model itself is unchanged.

        Parameters
        ----------
        seed : int
            The same seed gives the same twin.

        Returns
        -------
        Model or None
            None if there are no weights to renew, or none that brainnb can reach.
        """
        return None

    def hidden(self) -> "Model":
        """The model without layers that only copy its input or name its targets.

        Returns
        -------
        Model
        """
        return self

    @property
    def training_speech(self) -> TrainingSpeech:
        """The recordings that it learned from, as far as they are known."""
        return TrainingSpeech(is_complete=False)

    @property
    def recogniser(self) -> "Network | None":
        """The network whose later layers turn this model's layers into phones, if there is one."""
        return None


AnyModel = Model | Callable[[np.ndarray], Layers]


def _frames_so_far(model: Model, audio: np.ndarray, until_ms: float) -> Layers:
    layers = frames_until(checked_layers(model(audio)), until_ms)

    @functools.cache
    def hear(end_ms: float) -> Layers:
        return checked_layers(model(audio[: round(end_ms * SAMPLES_PER_MS)]))

    for name, layer in layers.items():
        if np.isfinite(layer.lookahead_ms):
            continue
        own = layer.copy().assign_attrs(lookahead_ms=0)
        for number, end_ms in enumerate(frame_ends_ms(layer)):
            heard = hear(end_ms)[name]
            require_frame(name, len(heard), number, end_ms)
            own.values[number] = heard.values[number]
        layers[name] = own
    return layers


def require_frame(layer: str, n_frames: int, number: int, end_ms: float) -> None:
    """Refuse a layer that lacks a frame which, by its stated timing, is already over."""
    if n_frames <= number:
        raise ValueError(
            f"Frame {number} of {layer} is said to end at {end_ms:g} ms, but that much audio gives "
            f"only {n_frames} frames. Check the model's length_ms and first_ms."
        )


class FunctionModel(Model):
    """A function from audio to layers, of which nothing else is known."""

    def __init__(self, function: Callable[[np.ndarray], Layers]) -> None:
        self.function = function

    def __call__(self, audio: np.ndarray) -> Layers:
        return checked_layers(self.function(audio))


def as_model(model: AnyModel) -> Model:
    """The one place where a plain function is told from a ``Model``."""
    if isinstance(model, Model):
        return model
    if not callable(model):
        raise ValueError(f"A model must be a function from audio to layers, not {model!r}.")
    return FunctionModel(model)


class _Combined(Model):
    def __init__(self, parts: Mapping[str, Model]) -> None:
        self.parts = dict(parts)

    def _joined(self, outputs: Sequence[Layers]) -> Layers:
        joined: Layers = {}
        for prefix, layers in zip(self.parts, outputs, strict=True):
            renamed = {prefix + name: layer for name, layer in layers.items()}
            if twice := sorted(joined.keys() & renamed.keys()):
                raise ValueError(f"Two combined models both have the layer {name_some(twice)}.")
            joined |= renamed
        return joined

    def __call__(self, audio: np.ndarray) -> Layers:
        return self._joined([part(audio) for part in self.parts.values()])

    def frames_so_far(
        self, sounds: Sequence[np.ndarray], until_ms: float, cache: Cache | None = None
    ) -> list[Layers]:
        by_part = [part.frames_so_far(sounds, until_ms, cache) for part in self.parts.values()]
        return [self._joined(outputs) for outputs in zip(*by_part, strict=True)]

    def untrained(self, seed: int = 0) -> Model | None:
        twins = {}
        for prefix, part in self.parts.items():
            if twin := part.untrained(seed):
                twins[prefix] = twin
            elif part.training_speech != TrainingSpeech():
                return None  # what this part has learned would pass for untrained
        return _Combined(self.parts | twins) if twins else None

    def hidden(self) -> Model:
        return _Combined({prefix: part.hidden() for prefix, part in self.parts.items()})

    @property
    def training_speech(self) -> TrainingSpeech:
        return sum((part.training_speech for part in self.parts.values()), TrainingSpeech())


def combine(named_models: Mapping[str, AnyModel]) -> Model:
    """One model with the layers of several, each as it is alone.

    Parameters
    ----------
    named_models : dict of Model
        Each key, such as ``"whisper/"``, is put before the names of that model's layers.

    Returns
    -------
    Model
        Its untrained twin renews every part that has learned something.
    """
    return _Combined({prefix: as_model(model) for prefix, model in named_models.items()})
