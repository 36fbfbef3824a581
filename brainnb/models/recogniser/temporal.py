"""Architectures whose layers reach through time: time-delay networks and recurrent ones."""

import itertools
from dataclasses import dataclass

import torch
from torch import nn

from .stack import Stack

KINDS = ("tdnn", "causal", "recurrent")
_N_BANDS = 40


@dataclass(frozen=True)
class Temporal:
    """Layers from L2 on, of which each but the first and the bottleneck looks at other steps.

    Attributes
    ----------
    kind : str
        In "tdnn" a layer taps the step before and the step after, in "causal" the two before, and
        in "recurrent" it is a GRU.
    widths : tuple of int
    bottleneck : int, optional
        The place among them of a linear layer.
    bypass : bool
        A layer that is as wide as its input adds to that input.
    stride : int
        The frames from one step to the next.
    """

    kind: str
    widths: tuple[int, ...]
    bottleneck: int | None = None
    bypass: bool = True
    stride: int = 3

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"kind is {self.kind!r}; it must be one of {', '.join(KINDS)}.")
        if len(self.widths) < 2 or min(self.widths) < 1:
            raise ValueError(f"widths is {self.widths}; it needs two layers or more, with nodes.")

    def build(self, n_inputs: int, n_outputs: int, seed: int = 0) -> Stack:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            layers: list[nn.Module] = [_AlongBands(n_inputs, self.widths[0])]
            layers += [self._layer(place) for place in range(1, len(self.widths))]
            output = nn.Linear(self.widths[-1], n_outputs)
        hidden = {f"L{place + 2}": layer for place, layer in enumerate(layers)}
        ahead = list(itertools.accumulate(getattr(layer, "n_ahead", 0) for layer in layers))
        steps_ahead = dict(zip(hidden, ahead, strict=True)) | {"TRI": ahead[-1]}
        return Stack(hidden, output, self.stride, steps_ahead)

    def _layer(self, place: int) -> nn.Module:
        n_inputs, n_nodes = self.widths[place - 1 : place + 1]
        if place == self.bottleneck:
            return nn.Sequential(nn.LayerNorm(n_inputs), nn.Linear(n_inputs, n_nodes))
        adds = self.bypass and n_inputs == n_nodes
        if self.kind == "recurrent":
            return _Recurrent(n_inputs, n_nodes, adds)
        return _TimeDelay(n_inputs, n_nodes, adds, n_ahead=int(self.kind == "tdnn"))


class _AlongBands(nn.Module):
    """Two convolutions over frequency, so that what one voice teaches holds for higher ones too.

    They are written as products, which a CPU runs faster than convolutions that are so small.
    """

    def __init__(self, n_inputs: int, n_nodes: int) -> None:
        super().__init__()
        if n_inputs % _N_BANDS:
            raise ValueError(f"These architectures take frames of {_N_BANDS} mel bands.")
        n_filters = max(4, n_nodes // 8)
        self.narrow = nn.Linear(6 * n_inputs // _N_BANDS, n_filters)  # 6 bands, at 18 places
        self.wide = nn.Linear(4 * n_filters, 2 * n_filters)  # 4 of those places, at 8
        self.mix = nn.Linear(8 * 2 * n_filters, n_nodes)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        by_band = values.unflatten(2, (-1, _N_BANDS)).transpose(2, 3).flatten(2)
        n_frames = values.shape[2] // _N_BANDS
        narrow = self.narrow(by_band.unfold(2, 6 * n_frames, 2 * n_frames).contiguous()).relu()
        pairs = narrow.flatten(2).unflatten(2, (9, -1))
        wide = self.wide(torch.cat([pairs[:, :, :-1], pairs[:, :, 1:]], dim=3)).relu()
        return self.mix(wide.flatten(2))


class _TimeDelay(nn.Module):
    """Three neighbouring steps, each squeezed to a third of the width, feed a layer of ReLUs."""

    def __init__(self, n_inputs: int, n_nodes: int, adds: bool, n_ahead: int) -> None:
        super().__init__()
        n_squeezed = max(1, n_nodes // 3)
        self.norm = nn.LayerNorm(n_inputs)
        self.squeeze = nn.Linear(n_inputs, n_squeezed, bias=False)
        self.taps = nn.Linear(3 * n_squeezed, n_nodes)
        self.adds, self.n_ahead = adds, n_ahead

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        squeezed = self.squeeze(self.norm(values))
        padded = nn.functional.pad(squeezed, (0, 0, 2 - self.n_ahead, self.n_ahead))
        neighbours = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=2)
        new = self.taps(neighbours).relu()
        return values + new if self.adds else new


class _Recurrent(nn.Module):
    def __init__(self, n_inputs: int, n_nodes: int, adds: bool) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(n_inputs)
        self.gru = nn.GRU(n_inputs, n_nodes, batch_first=True)
        self.adds = adds

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        new, _ = self.gru(self.norm(values))
        return values + new if self.adds else new
