"""A user's own torch module as an architecture."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from .stack import Stack

Maker = Callable[[int, int], torch.nn.Sequential]
_FURTHEST_FRAMES = 100  # a layer that sees further ahead counts as seeing the whole sound


@dataclass(frozen=True)
class OwnModule:
    """``make(n_inputs, n_outputs)`` gives a Sequential, from batch x frame x input to logits."""

    make: Maker

    def build(self, n_inputs: int, n_outputs: int, seed: int = 0) -> Stack:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            module = self.make(n_inputs, n_outputs)
            if not isinstance(module, torch.nn.Sequential) or len(module) < 2:
                raise ValueError(
                    f"{self.make.__name__} must return a torch.nn.Sequential of hidden layers "
                    "and then an output layer."
                )
            given = [name for name, _ in module.named_children()]
            if len(given) < len(module):
                raise ValueError(f"{self.make.__name__} uses one module as two of its layers.")
            names = [f"L{int(name) + 2}" if name.isdigit() else name for name in given[:-1]]
            if taken := {"FBK", "TRI"} & set(names):
                raise ValueError(f"A hidden layer cannot be called {taken.pop()}.")
            ahead = _frames_ahead(module, [*names, "TRI"], n_inputs, n_outputs)
        hidden = {
            name: torch.nn.Sequential(layer)
            for name, layer in zip(names, list(module)[:-1], strict=True)
        }
        return Stack(hidden, module[-1], 1, ahead)


@torch.enable_grad()
def _frames_ahead(
    module: torch.nn.Sequential, names: list[str], n_inputs: int, n_outputs: int
) -> dict[str, float]:
    """Follow each layer's gradient back to the input, to find the last frame that it sees."""
    probe = copy.deepcopy(module).eval()
    with torch.no_grad():
        for weight in probe.parameters():  # one that starts at zero would hide its connections
            weight.add_(torch.randn_like(weight), alpha=0.02)
    # Several frames are asked, since a layer that pools may see further from some than others.
    asked = torch.arange(8, 24)
    shape = (len(asked), 24 + 2 * _FURTHEST_FRAMES)
    values = inputs = torch.randn(*shape, n_inputs, requires_grad=True)
    found: dict[str, float] = {}
    for name, layer in zip(names, probe, strict=True):
        values = layer(values)
        if not isinstance(values, torch.Tensor) or values.shape[:-1] != shape:
            raise ValueError(
                f"The layer {name} must give batch x frame x node, with as many frames as it got."
            )
        own = values[torch.arange(len(asked)), asked]
        (slopes,) = torch.autograd.grad(own, inputs, torch.randn_like(own), retain_graph=True)
        rows, frames = slopes.any(dim=2).nonzero().T
        furthest = max([0, *(frames - asked[rows]).tolist()])
        found[name] = furthest if furthest <= _FURTHEST_FRAMES else math.inf
    if values.shape[2] != n_outputs:
        raise ValueError(f"The last layer has {values.shape[2]} outputs, and needs {n_outputs}.")
    return found
