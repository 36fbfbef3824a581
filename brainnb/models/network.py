"""The feed-forward acoustic model, its shapes, and its file."""

import copy
import functools
import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
import xarray as xr

from .. import frontend
from ..frontend import FrontEnd
from ..hmm import Tying
from ..store import FORMAT_VERSION
from .layers import as_layer

ARCHITECTURES = ("BN7", "BN6", "BN5", "BN4", "none")
_N_HIDDEN = 6
_CHUNK_FRAMES = 1024


def n_parameters(n_inputs: int, widths: list[int], n_outputs: int) -> int:
    return sum((a + 1) * b for a, b in itertools.pairwise([n_inputs, *widths, n_outputs]))


def hidden_widths(
    architecture: str, n_outputs: int, width: int = 1000, bottleneck: int = 26, n_inputs: int = 720
) -> list[int]:
    """The widths of L2 to L7, with as nearly as possible the number of parameters of BN7.

    Layers before the bottleneck keep ``width``, and those after it share the width that fits.
    """
    if architecture not in ARCHITECTURES:
        raise ValueError(f"architecture is {architecture!r}; it must be one of {ARCHITECTURES}.")
    budget = n_parameters(n_inputs, [width] * (_N_HIDDEN - 1) + [bottleneck], n_outputs)
    kept = [] if architecture == "none" else [width] * (int(architecture[2]) - 2) + [bottleneck]
    options = (kept + [later] * (_N_HIDDEN - len(kept)) for later in range(1, 8 * width))
    return min(options, key=lambda widths: abs(n_parameters(n_inputs, widths, n_outputs) - budget))


def pick_device(device: str) -> torch.device:
    """Check that a device, such as "cpu", "cuda" or "mps", is there."""
    chosen = torch.device(device)
    if not torch.get_device_module(chosen).is_available():
        raise ValueError(f"device is {device!r}, but PyTorch finds none here. Use 'cpu'.")
    return chosen


@functools.cache
def _has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_products(device: torch.device) -> torch.autocast:
    """Multiply in bfloat16 where the hardware does that natively. Weights stay float32."""
    is_fast = _has_fast_bfloat16(device)
    return torch.autocast(device.type if is_fast else "cpu", torch.bfloat16, enabled=is_fast)


def in_chunks(
    forward: Callable[[torch.Tensor], torch.Tensor], inputs: torch.Tensor
) -> torch.Tensor:
    """Run frames through layers in a few fixed sizes, since each new size compiles a kernel."""
    padded = torch.nn.functional.pad(inputs, (0, 0, 0, -len(inputs) % (_CHUNK_FRAMES // 8)))
    with fast_products(inputs.device):
        return torch.cat([forward(chunk) for chunk in padded.split(_CHUNK_FRAMES)])[: len(inputs)]


class Network:
    """A model: ``network(audio)`` gives the layers FBK, L2, L3, ... and TRI."""

    def __init__(
        self,
        widths: list[int],
        tying: Tying,
        front_end: FrontEnd | None = None,
        activation: str = "sigmoid",
        seed: int = 0,
    ) -> None:
        self.widths, self.tying, self.activation = list(widths), tying, activation
        self.front_end = front_end = front_end or FrontEnd()
        self.band_mean = np.zeros(front_end.n_bands, np.float32)
        self.input_scale = np.ones(front_end.n_bands * (1 + front_end.n_deltas), np.float32)
        self.log_prior = np.zeros(tying.n_outputs, np.float32)
        self.notes: dict[str, Any] = {}
        random = torch.Generator().manual_seed(seed)
        sizes = [front_end.n_inputs, *widths, tying.n_outputs]
        self.layers = [
            self.new_layer(number, *pair, random)
            for number, pair in enumerate(itertools.pairwise(sizes))
        ]
        self.node_scales = [torch.ones(width) for width in widths]

    def new_layer(
        self, number: int, n_inputs: int, n_nodes: int, random: torch.Generator
    ) -> torch.nn.Linear:
        """Random weights for the layer at position ``number``."""
        layer = torch.nn.utils.skip_init(torch.nn.Linear, n_inputs, n_nodes)
        is_output = number == len(self.widths)
        follows_sigmoid = self.activation == "sigmoid" and number > 0
        # A sigmoid's slope is 1/4 and its mean is 1/2: the gain and the bias undo both.
        gain = 1 if is_output else 4 if follows_sigmoid else 2**0.5
        torch.nn.init.xavier_uniform_(layer.weight, gain, random)
        layer.bias.data = -0.5 * follows_sigmoid * layer.weight.data.sum(dim=1)
        return layer

    @property
    def hidden_names(self) -> list[str]:
        return [f"L{number + 2}" for number in range(len(self.widths))]

    @property
    def n_parameters(self) -> int:
        return n_parameters(self.front_end.n_inputs, self.widths, self.tying.n_outputs)

    @property
    def device(self) -> torch.device:
        return self.layers[0].weight.device

    def to(self, device: str | torch.device) -> "Network":
        self.layers = [layer.to(device) for layer in self.layers]
        self.node_scales = [scale.to(device) for scale in self.node_scales]
        return self

    def normalise(self, log_mel: np.ndarray) -> np.ndarray:
        """Level-free, scaled log-mel and deltas, before the context is stacked."""
        centred = frontend.remove_running_mean(log_mel, self.band_mean)
        return self.front_end.with_deltas(centred) * self.input_scale

    def inputs(self, log_mel: np.ndarray) -> torch.Tensor:
        stacked = frontend.stack_context(self.normalise(log_mel), self.front_end.context)
        return torch.from_numpy(stacked.copy()).to(self.device)

    def step(self, number: int, values: torch.Tensor) -> torch.Tensor:
        """Pass values through hidden layer ``number``."""
        values = self.layers[number](values)
        if self.activation == "sigmoid":
            values = torch.sigmoid(values)
        elif self.widths[number] * 3 > self.widths[0]:  # ReLUs would waste half of a bottleneck
            values = torch.relu(values)
        return values * self.node_scales[number] if "adapted_on" in self.notes else values

    def logits(self, values: torch.Tensor, first: int = 0) -> torch.Tensor:
        """Run the layers from position ``first`` to the output."""
        for number in range(first, len(self.widths)):
            values = self.step(number, values)
        return self.layers[-1](values)

    @torch.no_grad()
    def log_posteriors(self, log_mel: np.ndarray) -> np.ndarray:
        """log P(state | frame), frame x output."""
        return (
            in_chunks(self.logits, self.inputs(log_mel))
            .log_softmax(dim=1, dtype=torch.float32)
            .cpu()
            .numpy()
        )

    def scores(self, log_mel: np.ndarray) -> np.ndarray:
        """Wingfield's equation 1: log posterior minus log prior, frame x output."""
        return self.log_posteriors(log_mel) - self.log_prior

    @torch.no_grad()
    def __call__(self, audio: np.ndarray, *, output: bool = True) -> dict[str, xr.DataArray]:
        log_mel = frontend.log_mel(audio, self.front_end.n_bands)
        values, deeper = self.inputs(log_mel), {}
        for number, name in enumerate(self.hidden_names):
            deeper[name] = values = self.step(number, values)
        if output:
            deeper["TRI"] = self.layers[-1](values).softmax(dim=1)
        return {"FBK": as_layer(log_mel)} | {
            name: as_layer(nodes.cpu().numpy(), lookahead_ms=self.front_end.lookahead_ms)
            for name, nodes in deeper.items()
        }

    def untrained(self, seed: int = 0) -> "Network":
        """The same shape and input scaling, with random weights."""
        fresh = Network(self.widths, self.tying, self.front_end, self.activation, seed)
        fresh.band_mean, fresh.input_scale = self.band_mean, self.input_scale
        return fresh

    def copy(self) -> "Network":
        return copy.deepcopy(self)

    def tensors(self) -> dict[str, torch.Tensor]:
        """Everything that training and adaptation change, by name."""
        named = {
            name: torch.from_numpy(getattr(self, name))
            for name in ("band_mean", "input_scale", "log_prior")
        }
        for name, layer in zip([*self.hidden_names, "TRI"], self.layers, strict=True):
            named |= {f"{name}.weight": layer.weight.data, f"{name}.bias": layer.bias.data}
        scales = zip(self.hidden_names, self.node_scales, strict=True)
        return named | {f"{name}.scale": scale.data for name, scale in scales}

    def save(self, path: str | Path, extra: dict[str, torch.Tensor] | None = None) -> None:
        description = {
            "format_version": FORMAT_VERSION,
            "widths": self.widths,
            "activation": self.activation,
            "front_end": vars(self.front_end),
            "phones": self.tying.phones,
            "trees": self.tying.trees,
            "notes": self.notes,
        }
        tensors = self.tensors() | {"tying": torch.from_numpy(self.tying.table)} | (extra or {})
        safetensors.torch.save_file(tensors, path, {"brainnb": json.dumps(description)})


def load_network(path: str | Path) -> Network:
    """Read a file from ``Network.save``."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["brainnb"])
            tying = Tying(about["phones"], file.get_tensor("tying").numpy().copy(), about["trees"])
            network = Network(
                about["widths"], tying, FrontEnd(**about["front_end"]), about["activation"]
            )
            for name, tensor in network.tensors().items():
                tensor.copy_(file.get_tensor(name))
    except (safetensors.SafetensorError, KeyError) as error:
        raise ValueError(f"{path} is damaged or is not a brainnb network ({error}).") from error
    network.notes = about["notes"]
    return network
