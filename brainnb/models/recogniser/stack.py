"""What every architecture builds: named layers, one after another, from input frames to logits."""

from collections.abc import Mapping
from typing import Any, Protocol

import torch


class Stack(torch.nn.Module):
    """The trainable part of a network. Its layers are its submodules, and the last is TRI.

    Parameters
    ----------
    hidden : dict of torch.nn.Module
    output : torch.nn.Module
    stride : int, optional
        Its layers take sequences, batch x step x value, with a step for every so many frames.
        None if they take each frame alone.
    steps_ahead : dict of float, optional
        For each layer, how many later steps of the input it has seen.
    """

    def __init__(
        self,
        hidden: Mapping[str, torch.nn.Module],
        output: torch.nn.Module,
        stride: int | None = None,
        steps_ahead: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        self.hidden_names, self.stride = list(hidden), stride
        self.hidden: list[Any] = list(hidden.values())
        for name, layer in hidden.items():
            self.add_module(name, layer)
            layer.register_buffer("scale", None)  # adapting to a speaker gives each node one
        self.TRI: Any = output
        self.frames_ahead = {
            name: (stride or 1) * steps_ahead[name] if steps_ahead else 0
            for name in [*hidden, "TRI"]
        }

    def through(self, values: torch.Tensor, first: int, stop: int | None = None) -> torch.Tensor:
        """Pass values through a run of hidden layers."""
        for layer in self.hidden[first:stop]:
            values = layer(values) if layer.scale is None else layer(values) * layer.scale
        return values

    def hidden_layers(self, inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        """Each hidden layer's values for a batch."""
        layers, values = {}, inputs
        for number, name in enumerate(self.hidden_names):
            layers[name] = values = self.through(values, number, number + 1)
        return layers

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """The logits for a training batch."""
        return self.TRI(self.through(inputs, 0))

    def logits_from(self, layer: str, values: torch.Tensor) -> torch.Tensor:
        """The logits that follow from one hidden layer's values."""
        return self.TRI(self.through(values, self.hidden_names.index(layer) + 1))

    def as_batch(self, frames: torch.Tensor) -> torch.Tensor:
        """Deal a sound's frames into one sequence for each phase of the stride.

        Training saw only one of them at a time, but all together give a value every frame.
        """
        if self.stride is None:
            return frames
        padded = torch.cat([frames, frames[-1:].expand(-len(frames) % self.stride, -1)])
        return padded.unflatten(0, (-1, self.stride)).transpose(0, 1).contiguous()

    def as_frames(self, batch: torch.Tensor, n_frames: int) -> torch.Tensor:
        """Undo ``as_batch``."""
        return batch if self.stride is None else batch.transpose(0, 1).flatten(0, 1)[:n_frames]


class Architecture(Protocol):
    """A frozen dataclass of plain values, from which a stack can be built again."""

    def build(self, n_inputs: int, n_outputs: int, seed: int = 0) -> Stack: ...
