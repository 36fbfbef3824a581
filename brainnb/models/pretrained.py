"""Any PyTorch module as a model, and wav2vec 2.0 and Whisper by name."""

import copy
import functools
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import jobs
from ..speech import SAMPLE_RATE_HZ, SAMPLES_PER_MS
from ..store import Cache, fingerprint
from ..text import name_some
from .layers import Layers, as_layer

_BATCH = 64


class TorchModel:
    """A module that takes batch x sample at 16 kHz, with some of its submodules as layers.

    Parameters
    ----------
    layers : names from ``module.named_modules()``, or a mapping from labels to those
    step_ms, length_ms, first_ms : frame i covers ``first_ms + i * step_ms`` for ``length_ms``
    time_axis : 1 if the layers give batch x frame x node, and 2 for batch x node x frame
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

    def _forward(self, sounds: np.ndarray) -> None:
        self.module(self._tensor(sounds))

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        device = next(self.module.parameters(), torch.empty(0)).device
        return torch.tensor(values, dtype=torch.float32, device=device)

    @torch.no_grad()
    def _run(self, sounds: np.ndarray) -> dict[str, np.ndarray]:
        """Each layer as sound x frame x node."""
        caught, caller = {}, threading.get_ident()

        def catch(label: str, module: Any, inputs: Any, output: Any) -> None:
            if threading.get_ident() == caller:
                tensor = output[0] if isinstance(output, tuple) else output
                caught[label] = (
                    tensor.movedim(self.time_axis, 1).flatten(2).float().cpu().numpy().copy()
                )

        hooks = [
            self.module.get_submodule(name).register_forward_hook(functools.partial(catch, label))
            for label, name in self.layers.items()
        ]
        try:
            self._forward(sounds)
        finally:
            for hook in hooks:
                hook.remove()
        return {label: caught[label] for label in self.layers}

    def __call__(self, audio: np.ndarray) -> Layers:
        """Every frame sees the whole sound."""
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

    def causal(
        self, sounds: list[np.ndarray], until_ms: float, cache: Cache | None = None
    ) -> list[Layers]:
        """Each sound's frames up to ``until_ms``, each made from the audio up to its own end."""
        first_end_ms = self.timing["first_ms"] + self.timing["length_ms"]
        ends_ms = np.arange(first_end_ms, until_ms + 1e-6, self.timing["step_ms"])
        heads = np.stack([audio[: round(until_ms * SAMPLES_PER_MS)] for audio in sounds])
        self(heads[0])  # checks the frame rate

        def frame(number: int) -> list[np.ndarray]:
            prefixes = heads[:, : round(ends_ms[number] * SAMPLES_PER_MS)]
            runs = [self._run(prefixes[at : at + _BATCH]) for at in range(0, len(heads), _BATCH)]
            return [np.concatenate([run[name][:, number] for run in runs]) for name in self.layers]

        def build(folder: Path) -> None:
            frames = [frame(number) for number in jobs.progress(range(len(ends_ms)), "Frames")]
            np.savez(
                folder / "layers.npz",
                *(np.stack(layer, axis=1) for layer in zip(*frames, strict=True)),
            )

        weights = fingerprint(
            [tensor.float().cpu().numpy() for tensor in self.module.state_dict().values()]
        )
        key = [
            weights,
            repr(self.module),
            list(self.layers.values()),
            self.timing,
            self.time_axis,
            heads,
        ]
        cache = cache or Cache()
        with np.load(cache.get("causal", key, build) / "layers.npz") as file:
            layers = dict(zip(self.layers, file.values(), strict=True))
        return [
            {name: as_layer(values[word], **self.timing) for name, values in layers.items()}
            for word in range(len(sounds))
        ]

    def untrained(self, seed: int = 0) -> "TorchModel":
        """The same architecture with PyTorch's default random weights."""
        fresh = copy.copy(self)
        fresh.module = copy.deepcopy(self.module)
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            for part in fresh.module.modules():
                getattr(part, "reset_parameters", lambda: None)()
        return fresh


class _Wav2Vec2(TorchModel):
    def __init__(self, module: Any, extractor: Any) -> None:
        config = module.config
        jumps = np.cumprod([1, *config.conv_stride])
        field = 1 + np.dot(np.array(config.conv_kernel) - 1, jumps[:-1])
        layers = {"CNN": "feature_projection"}
        layers |= {f"T{n + 1}": f"encoder.layers.{n}" for n in range(config.num_hidden_layers)}
        super().__init__(
            module, layers, step_ms=jumps[-1] / SAMPLES_PER_MS, length_ms=field / SAMPLES_PER_MS
        )
        self.extractor = extractor

    def _forward(self, sounds: np.ndarray) -> None:
        inputs = self.extractor(list(sounds), sampling_rate=SAMPLE_RATE_HZ, return_tensors="np")
        self.module(self._tensor(inputs["input_values"]))


class _Whisper(TorchModel):
    """The encoder, run on the sound's own frames only, never padded to 30 s."""

    def __init__(self, encoder: Any, extractor: Any) -> None:
        encoder.convolved = torch.nn.Identity()  # a place to catch the convolutions' output
        layers = {"CNN": "convolved"} | {
            f"T{n + 1}": f"layers.{n}" for n in range(len(encoder.layers))
        }
        # Frame i is centred on 20 i ms.
        super().__init__(encoder, layers, step_ms=20, length_ms=20, first_ms=-10)
        self.extractor = extractor

    def _run(self, sounds: np.ndarray) -> dict[str, np.ndarray]:
        limit, run = self.extractor.n_samples, super()._run
        starts = range(0, max(1, sounds.shape[1] - self.extractor.hop_length + 1), limit)
        pieces = [run(sounds[:, start : start + limit]) for start in starts]
        return {
            name: np.concatenate([piece[name] for piece in pieces], axis=1) for name in self.layers
        }

    def _forward(self, sounds: np.ndarray) -> None:
        encoder: Any = self.module
        # The last spectra need a few samples beyond the end.
        length = min(sounds.shape[1] + self.extractor.n_fft, self.extractor.n_samples)
        mels = self.extractor(
            list(sounds), sampling_rate=SAMPLE_RATE_HZ, max_length=length, return_tensors="np"
        )
        values = self._tensor(
            mels["input_features"][..., : max(1, sounds.shape[1] // self.extractor.hop_length)]
        )
        for convolution in (encoder.conv1, encoder.conv2):
            values = torch.nn.functional.gelu(convolution(values))
        values = encoder.convolved(values.transpose(1, 2))
        values = values + encoder.embed_positions.weight[: values.shape[1]]
        for layer in encoder.layers:
            values = layer(values, None)


def load_pretrained(source: str, device: str = "cpu") -> TorchModel:
    """wav2vec 2.0 (or HuBERT or WavLM) or Whisper, from a Hugging Face name or a folder.

    Only safetensors weights are read.
    """
    try:
        import transformers
    except ImportError as error:
        raise jobs.missing_extra("A pretrained model", "transformers") from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    module = transformers.AutoModel.from_pretrained(
        source, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
    )
    extractor = transformers.AutoFeatureExtractor.from_pretrained(source, trust_remote_code=False)
    if module.config.model_type == "whisper":
        return _Whisper(module.encoder.to(device), extractor)
    if module.config.model_type not in ("wav2vec2", "hubert", "wavlm"):
        raise ValueError(
            f"{source} is a {module.config.model_type} model. Wrap it in models.TorchModel."
        )
    if hasattr(module, "masked_spec_embed"):  # unused here, and random if the file lacks it
        module.masked_spec_embed.data.zero_()
    return _Wav2Vec2(module.to(device), extractor)
