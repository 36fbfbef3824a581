"""The feed-forward architectures of Wingfield et al. (2022)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from .stack import Stack

ACTIVATIONS = {"sigmoid": torch.sigmoid, "relu": torch.relu, "linear": lambda values: values}


@dataclass(frozen=True)
class FeedForward:
    """Fully connected hidden layers, from L2 on, and the activation of each."""

    widths: tuple[int, ...]
    activations: tuple[str, ...]
    bypass: bool = False  # a layer that is as wide as its input adds to that input

    def __post_init__(self) -> None:
        if not self.widths or min(self.widths) < 1:
            raise ValueError(f"widths is {self.widths}; it needs layers of one node or more.")
        if len(self.activations) != len(self.widths) or set(self.activations) - set(ACTIVATIONS):
            raise ValueError(
                f"activations is {self.activations}; each of the {len(self.widths)} layers needs "
                f"one of {', '.join(ACTIVATIONS)}."
            )

    def build(self, n_inputs: int, n_outputs: int, seed: int = 0) -> Stack:
        random, hidden, follows_sigmoid = torch.Generator().manual_seed(seed), {}, False
        for number, (width, kind) in enumerate(zip(self.widths, self.activations, strict=True)):
            hidden[f"L{number + 2}"] = last = Dense(n_inputs, width, kind, random, follows_sigmoid)
            last.adds = self.bypass and number > 0 and width == n_inputs
            n_inputs, follows_sigmoid = width, kind == "sigmoid"
        return Stack(hidden, last.new_output(n_outputs, random))


class Dense(torch.nn.Module):
    """A linear map and its activation."""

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
        self.activation, self.adds = activation, False

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        sums = torch.nn.functional.linear(values, self.weight, self.bias)
        new = ACTIVATIONS[self.activation](sums)
        return values + new if self.adds else new

    def new_output(self, n_outputs: int, random: torch.Generator) -> "Dense":
        """A random output layer to put on this one."""
        follows_sigmoid = self.activation == "sigmoid"
        return Dense(len(self.bias), n_outputs, "linear", random, follows_sigmoid, is_output=True)

    def extra_repr(self) -> str:
        return f"{self.weight.shape[1]} -> {self.weight.shape[0]}, {self.activation}"


def feed_forward(
    widths: Sequence[int], activation: str, bottleneck: int | None, bypass: bool = False
) -> FeedForward:
    """Layers that share one activation. ReLUs would waste half of a bottleneck, so it has none."""
    activations = [activation] * len(widths)
    if activation == "relu" and bottleneck is not None:
        activations[bottleneck] = "linear"
    return FeedForward(tuple(map(int, widths)), tuple(activations), bypass)


def narrowest_layer(widths: Sequence[int]) -> int | None:
    """The place of the one layer that is narrower than all others, if there is one."""
    places = [place for place, width in enumerate(widths) if width == min(widths)]
    return places[0] if len(places) == 1 < len(widths) else None
