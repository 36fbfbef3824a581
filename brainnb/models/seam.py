"""The contract of every model: a callable from audio to ``{layer: frame_ms x node}``."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import jobs
from ..speech.audio import SAMPLES_PER_MS
from ..store import Cache
from ..text import name_some
from .chunks import Context, function_in_chunks
from .layers import Layers, checked_layers, frame_ends_ms, frames_until, require_frame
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

    def in_chunks(self, audio: np.ndarray, context: Context) -> Iterator[Layers]:
        """Hear a sound of any length a stretch at a time, as ``story_features`` does.

        Parameters
        ----------
        audio : ndarray, shape (sample,)
            At 16 kHz.
        context : Context
            The ``lookahead_ms`` and ``past_ms`` of layers that would see the whole sound.

        Returns
        -------
        iterator of dict of DataArray, each frame_ms x node
            The next frames of some of the layers, with the look-ahead that they had.
        """
        return function_in_chunks(self, audio, context)

    def parts(self) -> list[tuple[str, "Model"]]:
        """The models that this one combines, or itself.

        Returns
        -------
        list of (str, Model)
            Each with what is put before the names of its layers.
        """
        return [("", self)]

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
        self.named = dict(parts)

    def _joined(self, outputs: Sequence[Layers]) -> Layers:
        joined: Layers = {}
        for prefix, layers in zip(self.named, outputs, strict=True):
            renamed = {prefix + name: layer for name, layer in layers.items()}
            if twice := sorted(joined.keys() & renamed.keys()):
                raise ValueError(f"Two combined models both have the layer {name_some(twice)}.")
            joined |= renamed
        return joined

    def __call__(self, audio: np.ndarray) -> Layers:
        return self._joined([part(audio) for part in self.named.values()])

    def frames_so_far(
        self, sounds: Sequence[np.ndarray], until_ms: float, cache: Cache | None = None
    ) -> list[Layers]:
        by_part = [part.frames_so_far(sounds, until_ms, cache) for part in self.named.values()]
        return [self._joined(outputs) for outputs in zip(*by_part, strict=True)]

    def parts(self) -> list[tuple[str, Model]]:
        return [
            (prefix + inner, model)
            for prefix, part in self.named.items()
            for inner, model in part.parts()
        ]

    def untrained(self, seed: int = 0) -> Model | None:
        twins = {}
        for prefix, part in self.named.items():
            if twin := part.untrained(seed):
                twins[prefix] = twin
            elif part.training_speech != TrainingSpeech():
                return None  # what this part has learned would pass for untrained
        return _Combined(self.named | twins) if twins else None

    def hidden(self) -> Model:
        return _Combined({prefix: part.hidden() for prefix, part in self.named.items()})

    @property
    def training_speech(self) -> TrainingSpeech:
        return sum((part.training_speech for part in self.named.values()), TrainingSpeech())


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
