"""The acoustic model: a front end, a stack of layers, and the states that its outputs stand for."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from ... import frontend
from ...frontend import FrontEnd
from ...frontend.mel import STEP_MS, long_log_mel
from ...hmm import Tying
from ..chunks import CHUNK_MS, PAST_MS, Context, function_in_chunks
from ..layers import Layers, as_layer
from ..seam import Model
from ..training_speech import TrainingSpeech
from .architectures import front_end_for
from .precision import in_chunks
from .stack import Architecture


class Network(torch.nn.Module, Model):
    """A recogniser's network, which is a PyTorch module and a model.

    ``network(audio)`` gives the layers FBK, L2, L3, ... and TRI. ``train`` and ``load_network``
    make one.

    Parameters
    ----------
    architecture : Architecture
    tying : Tying
        The HMM state that each output stands for.
    front_end : FrontEnd, optional
        By default the one that suits the architecture.
    seed : int
        For the random weights.

    Attributes
    ----------
    stack : torch.nn.Module
        From input frames to logits, with the layers as submodules.
    """

    band_mean: torch.Tensor
    input_scale: torch.Tensor
    log_prior: torch.Tensor

    def __init__(
        self,
        architecture: Architecture,
        tying: Tying,
        front_end: FrontEnd | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.architecture, self.tying = architecture, tying
        self.front_end = front_end = front_end or front_end_for(architecture)
        self.stack = architecture.build(front_end.n_inputs, tying.n_outputs, seed)
        self.register_buffer("band_mean", torch.zeros(front_end.n_bands))
        self.register_buffer(
            "input_scale", torch.ones(front_end.n_bands * (1 + front_end.n_deltas))
        )
        self.register_buffer("log_prior", torch.zeros(tying.n_outputs))
        self.epochs: list[dict] = []
        self.trained_on = TrainingSpeech()
        self.adapted_on: list[str] = []  # each word's file_mark
        self.eval()

    def forward(self, audio: np.ndarray, *, hidden_only: bool = False) -> Layers:
        """The layers for a sound, as for any ``Model``."""
        log_mel = frontend.log_mel(audio, self.front_end.n_bands)
        return self._layers(log_mel, self.inputs(log_mel), hidden_only)

    def in_chunks(
        self, audio: np.ndarray, context: Context, *, hidden_only: bool = False
    ) -> Iterator[Layers]:
        """The frames of the whole sound, whose running mean is carried from chunk to chunk."""
        n_ahead = self.stack.frames_ahead["TRI"]
        if not np.isfinite(n_ahead):
            hear = functools.partial(self, hidden_only=hidden_only)
            yield from function_in_chunks(hear, audio, context)
            return
        log_mel = long_log_mel(audio, self.front_end.n_bands)
        stacked, n_frames = self.front_end.stacked(self.normalise(log_mel)), CHUNK_MS // STEP_MS
        n_past = PAST_MS // STEP_MS if self.stack.stride else 0
        for first in range(0, len(log_mel), n_frames):
            heard = slice(max(0, first - n_past), first + n_frames + int(n_ahead))
            inputs = torch.from_numpy(stacked[heard].copy()).to(self.device)
            layers = self._layers(log_mel[heard], inputs, hidden_only, heard.start * STEP_MS)
            yield {name: one[first - heard.start :][:n_frames] for name, one in layers.items()}

    @torch.no_grad()
    def _layers(
        self, log_mel: np.ndarray, inputs: torch.Tensor, hidden_only: bool, first_ms: float = 0
    ) -> Layers:
        stack = self.stack
        deeper = stack.hidden_layers(stack.as_batch(inputs))
        if not hidden_only:
            deeper["TRI"] = stack.TRI(deeper[stack.hidden_names[-1]]).softmax(dim=-1)
        layers = {
            name: as_layer(
                stack.as_frames(nodes, len(inputs)).cpu().numpy(),
                lookahead_ms=self.lookaheads_ms[name],
                first_ms=first_ms,
            )
            for name, nodes in deeper.items()
        }
        return layers if hidden_only else {"FBK": as_layer(log_mel, first_ms=first_ms)} | layers

    @property
    def lookaheads_ms(self) -> dict[str, float]:
        """For each layer from L2 to TRI, how much audio after a frame's end it has seen."""
        ahead = self.stack.frames_ahead
        return {name: self.front_end.lookahead_ms + STEP_MS * ahead[name] for name in ahead}

    def untrained(self, seed: int = 0) -> "Network":
        """The same architecture and input scaling, with random weights."""
        twin = Network(self.architecture, self.tying, self.front_end, seed).to(self.device)
        twin.band_mean, twin.input_scale = self.band_mean.clone(), self.input_scale.clone()
        twin.trained_on = self.trained_on  # the scaling was measured on them
        return twin

    def hidden(self) -> Model:
        """The network without FBK and TRI."""
        return _HiddenLayers(self)

    @property
    def training_speech(self) -> TrainingSpeech:
        return self.trained_on

    @property
    def recogniser(self) -> "Network":
        return self

    @property
    def history(self) -> pd.DataFrame:
        """A row for each epoch of training: its stage, learning rate, loss and accuracies."""
        return pd.DataFrame(self.epochs, pd.RangeIndex(1, len(self.epochs) + 1, name="epoch"))

    @property
    def n_parameters(self) -> int:
        """The number of weights and biases."""
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def device(self) -> torch.device:
        return self.log_prior.device

    def normalise(self, log_mel: np.ndarray) -> np.ndarray:
        """Level-free, scaled log-mel and deltas (frame x value), before the context is stacked."""
        centred = frontend.remove_running_mean(log_mel, self.band_mean.numpy(force=True))
        return self.front_end.with_deltas(centred) * self.input_scale.numpy(force=True)

    def inputs(self, log_mel: np.ndarray) -> torch.Tensor:
        """What the stack takes (frame x input), from log-mel frames (frame x band)."""
        stacked = self.front_end.stacked(self.normalise(log_mel))
        return torch.from_numpy(stacked.copy()).to(self.device)

    @torch.no_grad()
    def logits(self, log_mel: np.ndarray) -> torch.Tensor:
        """The outputs before the softmax, frame x output, from log-mel frames (frame x band)."""
        stack, inputs = self.stack, self.inputs(log_mel)
        if stack.stride is None:
            return in_chunks(stack, inputs)
        # In float32, since in bfloat16 each new length would compile a kernel.
        return stack.as_frames(stack(stack.as_batch(inputs)), len(inputs))

    def log_posteriors(self, log_mel: np.ndarray) -> np.ndarray:
        """log P(state | frame), frame x output, from log-mel frames (frame x band)."""
        return self.logits(log_mel).log_softmax(dim=1, dtype=torch.float32).cpu().numpy()

    def scores(self, log_mel: np.ndarray) -> np.ndarray:
        """Wingfield's equation 1: log posterior minus log prior, frame x output."""
        return self.log_posteriors(log_mel) - self.log_prior.numpy(force=True)

    def save(self, path: str | Path) -> None:
        """Write a ``.safetensors`` file, which ``load_network`` reads.

        Parameters
        ----------
        path : str or Path
        """
        from .files import save_network  # which imports this module

        save_network(self, path)


class _HiddenLayers(Model):
    def __init__(self, network: Network) -> None:
        self.network = network

    def __call__(self, audio: np.ndarray) -> Layers:
        return self.network(audio, hidden_only=True)

    def in_chunks(self, audio: np.ndarray, context: Context) -> Iterator[Layers]:
        return self.network.in_chunks(audio, context, hidden_only=True)

    def untrained(self, seed: int = 0) -> Model:
        return self.network.untrained(seed).hidden()

    @property
    def training_speech(self) -> TrainingSpeech:
        return self.network.training_speech

    @property
    def recogniser(self) -> Network:
        return self.network
