"""What an architecture is, and the feed-forward ones of Wingfield et al. (2022).

A new kind of architecture is a dataclass with ``build``, and a ``Stack`` that it builds. Its entry
in ``KINDS`` lets its files be read.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from .recipes import find_recipe

ARCHITECTURES = ("BN7", "BN6", "BN5", "BN4", "none")
ACTIVATIONS = {"sigmoid": torch.sigmoid, "relu": torch.relu, "linear": lambda values: values}
_N_HIDDEN = 6


class Stack(torch.nn.Module, ABC):
    """The trainable part of a network: from input frames, through named layers, to logits."""

    hidden_names: list[str]

    @abstractmethod
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """The logits, frame x output."""

    @abstractmethod
    def hidden_layers(self, inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        """Each hidden layer, frame x node."""

    @abstractmethod
    def logits_from(self, layer: str, values: torch.Tensor) -> torch.Tensor:
        """The logits that follow from one hidden layer's values."""


@dataclass(frozen=True)
class FeedForward:
    """Fully connected hidden layers, from L2 on, and the activation of each."""

    widths: tuple[int, ...]
    activations: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.widths or min(self.widths) < 1:
            raise ValueError(f"widths is {self.widths}; it needs layers of one node or more.")
        if len(self.activations) != len(self.widths) or set(self.activations) - set(ACTIVATIONS):
            raise ValueError(
                f"activations is {self.activations}; each of the {len(self.widths)} layers needs "
                f"one of {', '.join(ACTIVATIONS)}."
            )

    def build(self, n_inputs: int, n_outputs: int, seed: int = 0) -> "FeedForwardStack":
        return FeedForwardStack(self, n_inputs, n_outputs, torch.Generator().manual_seed(seed))


KINDS = {"FeedForward": FeedForward}


class Dense(torch.nn.Module):
    """A linear map and its activation. Adapting to a speaker gives each node a ``scale``."""

    scale: torch.Tensor | None

    def __init__(
        self,
        n_inputs: int,
        n_nodes: int,
        activation: str,
        random: torch.Generator,
        follows_sigmoid: bool,
        is_output: bool = False,
    ) -> None:
        super().__init__()
        # A sigmoid's slope is 1/4 and its mean is 1/2: the gain and the bias undo both.
        hidden_gain = 4 if follows_sigmoid else 2**0.5
        gain = 1 if is_output else hidden_gain
        weight = torch.nn.init.xavier_uniform_(torch.empty(n_nodes, n_inputs), gain, random)
        self.weight = torch.nn.Parameter(weight)
        self.bias = torch.nn.Parameter(-0.5 * follows_sigmoid * weight.sum(dim=1))
        self.activation = activation
        self.register_buffer("scale", None)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        values = torch.nn.functional.linear(values, self.weight, self.bias)
        values = ACTIVATIONS[self.activation](values)
        return values if self.scale is None else values * self.scale

    def extra_repr(self) -> str:
        return f"{self.weight.shape[1]} -> {self.weight.shape[0]}, {self.activation}"


class FeedForwardStack(Stack):
    """The submodules L2, L3, ... and TRI."""

    def __init__(
        self, shape: FeedForward, n_inputs: int, n_outputs: int, random: torch.Generator
    ) -> None:
        super().__init__()
        self.hidden_names = [f"L{number + 2}" for number in range(len(shape.widths))]
        self.n_outputs = n_outputs
        self.hidden: list[Dense] = []
        follows_sigmoid = False
        for name, width, activation in zip(
            self.hidden_names, shape.widths, shape.activations, strict=True
        ):
            self.hidden.append(Dense(n_inputs, width, activation, random, follows_sigmoid))
            self.add_module(name, self.hidden[-1])
            n_inputs, follows_sigmoid = width, activation == "sigmoid"
        self.TRI = self.new_output(len(self.hidden), random)

    def new_output(self, depth: int, random: torch.Generator) -> Dense:
        """A random output layer to put on the first ``depth`` hidden layers."""
        below = self.hidden[depth - 1]
        follows_sigmoid = below.activation == "sigmoid"
        return Dense(
            len(below.bias), self.n_outputs, "linear", random, follows_sigmoid, is_output=True
        )

    def through(self, values: torch.Tensor, first: int, stop: int | None = None) -> torch.Tensor:
        """Pass values through a run of hidden layers."""
        for layer in self.hidden[first:stop]:
            values = layer(values)
        return values

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.TRI(self.through(inputs, 0))

    def hidden_layers(self, inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        layers, values = {}, inputs
        for name, layer in zip(self.hidden_names, self.hidden, strict=True):
            layers[name] = values = layer(values)
        return layers

    def logits_from(self, layer: str, values: torch.Tensor) -> torch.Tensor:
        return self.TRI(self.through(values, self.hidden_names.index(layer) + 1))


def n_parameters(n_inputs: int, widths: Sequence[int], n_outputs: int) -> int:
    """The number of weights and biases in a feed-forward network.

    Parameters
    ----------
    n_inputs : int
    widths : list of int
        The nodes in each hidden layer.
    n_outputs : int

    Returns
    -------
    int
    """
    return sum((a + 1) * b for a, b in itertools.pairwise([n_inputs, *widths, n_outputs]))


def hidden_widths(
    name: str, n_outputs: int, width: int = 1000, bottleneck: int = 26, n_inputs: int = 720
) -> list[int]:
    """The widths of L2 to L7, with as nearly as possible the number of parameters of BN7.

    Layers before the bottleneck keep ``width``, and those after it share the width that fits.
    """
    if name not in ARCHITECTURES:
        raise ValueError(f"architecture is {name!r}; it must be one of {ARCHITECTURES}.")
    budget = n_parameters(n_inputs, [width] * (_N_HIDDEN - 1) + [bottleneck], n_outputs)
    place = _bottleneck_place(name)
    kept = [] if place is None else [width] * place + [bottleneck]
    options = (kept + [later] * (_N_HIDDEN - len(kept)) for later in range(1, 8 * width))
    return min(options, key=lambda widths: abs(n_parameters(n_inputs, widths, n_outputs) - budget))


def _bottleneck_place(name: str) -> int | None:
    return None if name == "none" else int(name.removeprefix("BN")) - 2


def feed_forward(widths: Sequence[int], activation: str, bottleneck: int | None) -> FeedForward:
    """Layers that share one activation. ReLUs would waste half of a bottleneck, so it has none."""
    activations = [activation] * len(widths)
    if activation == "relu" and bottleneck is not None:
        activations[bottleneck] = "linear"
    return FeedForward(tuple(map(int, widths)), tuple(activations))


def narrowest_layer(widths: Sequence[int]) -> int | None:
    """The place of the one layer that is narrower than all others, if there is one."""
    places = [place for place, width in enumerate(widths) if width == min(widths)]
    return places[0] if len(places) == 1 < len(widths) else None


def architecture(
    name: str, n_outputs: int, width: int = 1000, bottleneck: int = 26, recipe: str = "paper"
) -> FeedForward:
    """One of the paper's five architectures, all of which have about the size of BN7.

    Parameters
    ----------
    name : str
        "BN4" to "BN7", after the layer that is the bottleneck, or "none".
    n_outputs : int
        The number of tied states.
    width : int
        The nodes in each layer before the bottleneck. Those after it get the width that fits.
    bottleneck : int
        The nodes in the bottleneck.
    recipe : str
        "paper" for sigmoids throughout, or "modern" for ReLUs and a linear bottleneck.

    Returns
    -------
    FeedForward
        With ``widths`` and ``activations`` for L2 to L7.
    """
    widths = hidden_widths(name, n_outputs, width, bottleneck)
    return feed_forward(widths, find_recipe(recipe).activation, _bottleneck_place(name))
