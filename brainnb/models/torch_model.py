"""Any PyTorch module as a model."""

import copy
import functools
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import jobs
from ..speech.audio import SAMPLES_PER_MS
from ..store import Cache
from ..text import name_some
from .chunks import Context, Timing, in_chunks
from .layers import Layers, as_layer, frames_until, require_frame
from .random_weights import with_random_weights
from .seam import Model

_BATCH = 64


class TorchModel(Model):
    """A PyTorch module as a model, with some of its submodules as layers.

    Parameters
    ----------
    module : torch.nn.Module
        Takes audio at 16 kHz, batch x sample. It is put in evaluation mode.
    layers : list of str, or dict of str
        Names from ``module.named_modules()``, or a mapping from labels to those.
    step_ms, length_ms, first_ms : float
        Frame i starts at ``first_ms + i * step_ms``, and lasts ``length_ms``.
    time_axis : int
        1 if the layers give batch x frame x node, and 2 for batch x node x frame.

    Attributes
    ----------
    module : torch.nn.Module
        The module itself, not a copy.
    """

    def __init__(
        self,
        module: torch.nn.Module,
        layers: Sequence[str] | Mapping[str, str],
        *,
        step_ms: float,
        length_ms: float,
        first_ms: float = 0,
        time_axis: int = 1,
    ) -> None:
        self.module = module.eval()
        self.layers = (
            dict(layers) if isinstance(layers, Mapping) else {name: name for name in layers}
        )
        known = dict(module.named_modules())
        if unknown := [name for name in self.layers.values() if name not in known]:
            raise ValueError(
                f"The module has no {name_some(unknown)}. It has: {name_some(known, 40)}."
            )
        self.timing = {"step_ms": step_ms, "length_ms": length_ms, "first_ms": first_ms}
        self.time_axis = time_axis

    def __call__(self, audio: np.ndarray) -> Layers:
        """Nothing is known of the module's look-ahead, so every frame may see the whole sound."""
        layers = self._run(audio[None])
        n_expected = len(audio) / SAMPLES_PER_MS / self.timing["step_ms"]
        margin = 2 + self.timing["length_ms"] / self.timing["step_ms"] + 0.01 * n_expected
        for name, values in layers.items():
            if abs(values.shape[1] - n_expected) > margin:
                raise ValueError(
                    f"{name} gave {values.shape[1]} frames, not about {n_expected:.0f}. Check "
                    "step_ms and time_axis."
                )
        return {
            name: as_layer(values[0], lookahead_ms=np.inf, **self.timing)
            for name, values in layers.items()
        }

    def frames_so_far(
        self, sounds: Sequence[np.ndarray], until_ms: float, cache: Cache | None = None
    ) -> list[Layers]:
        """One pass for each frame, on all sounds together."""
        first_end_ms = self.timing["first_ms"] + self.timing["length_ms"]
        ends_ms = np.arange(first_end_ms, until_ms + 1e-6, self.timing["step_ms"])
        if not len(ends_ms):
            return [frames_until(self(audio), until_ms) for audio in sounds]
        heads = np.stack([audio[: round(until_ms * SAMPLES_PER_MS)] for audio in sounds])
        self(heads[0])  # checks the frame rate

        def frame(number: int, sounds: np.ndarray = heads) -> list[np.ndarray]:
            return self._frame(sounds, number, ends_ms[number])

        last = frame(len(ends_ms) - 1)

        def compute() -> list[np.ndarray]:
            earlier = [frame(number) for number in jobs.progress(range(len(ends_ms) - 1), "Frames")]
            return [np.stack(layer, axis=1) for layer in zip(*earlier, last, strict=True)]

        def build(folder: Path) -> None:
            np.savez(folder / "layers.npz", *compute())

        if cache:
            # A module's code can change in more ways than a hash of its source could follow. So it
            # is known by what it does: to every sound's last frame, and to every frame of one.
            probes = [last, [frame(number, heads[:1]) for number in range(len(ends_ms) - 1)]]
            folder = cache.get("frames-so-far", [probes, self.timing, heads], build)
            with np.load(folder / "layers.npz") as file:
                stacked = list(file.values())
        else:
            stacked = compute()
        layers = dict(zip(self.layers, stacked, strict=True))
        return [
            {name: as_layer(values[word], **self.timing) for name, values in layers.items()}
            for word in range(len(sounds))
        ]

    def in_chunks(self, audio: np.ndarray, context: Context) -> Iterator[Layers]:
        """Several chunks in each pass."""
        timing = Timing(lookahead_ms=np.inf, **self.timing)
        return in_chunks(self._run, dict.fromkeys(self.layers, timing), audio, context)

    def untrained(self, seed: int = 0) -> "TorchModel":
        """Every parameter is drawn anew, by PyTorch's defaults where a submodule has them."""
        twin = copy.copy(self)
        device = self._device()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            twin.module = self._random_module().eval().to(device)
        return twin

    def _random_module(self) -> torch.nn.Module:
        return with_random_weights(self.module)

    def _device(self) -> torch.device:
        return next(self.module.parameters(), torch.empty(0)).device

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device())

    def _forward(self, sounds: np.ndarray) -> None:
        self.module(self._tensor(sounds))

    def _frame(self, sounds: np.ndarray, number: int, end_ms: float) -> list[np.ndarray]:
        """One frame of each layer, sound x node, from the audio up to that frame's end."""
        prefixes = sounds[:, : round(end_ms * SAMPLES_PER_MS)]
        batches = []
        for first in range(0, len(prefixes), _BATCH):
            layers = self._run(prefixes[first : first + _BATCH])
            for name, values in layers.items():
                require_frame(name, values.shape[1], number, end_ms)
            batches.append([values[:, number].copy() for values in layers.values()])
        return [np.concatenate(layer) for layer in zip(*batches, strict=True)]

    @torch.no_grad()
    def _run(self, sounds: np.ndarray) -> dict[str, np.ndarray]:
        """Each layer as sound x frame x node."""
        caught, caller = {}, threading.get_ident()

        def catch(label: str, module: Any, inputs: Any, output: Any) -> None:
            if threading.get_ident() == caller:  # other threads run the module on other sounds
                tensor = output[0] if isinstance(output, tuple) else output
                frames = tensor.movedim(self.time_axis, 1).flatten(2)
                caught[label] = frames.float().cpu().numpy().copy()

        hooks = [
            self.module.get_submodule(name).register_forward_hook(functools.partial(catch, label))
            for label, name in self.layers.items()
        ]
        try:
            self._forward(sounds)
        finally:
            for hook in hooks:
                hook.remove()
        if unused := [name for label, name in self.layers.items() if label not in caught]:
            raise ValueError(f"The module never calls {name_some(unused)}. Name other layers.")
        return {label: caught[label] for label in self.layers}
