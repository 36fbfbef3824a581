"""wav2vec 2.0 and Whisper as models."""

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from .. import jobs
from ..speech.audio import SAMPLE_RATE_HZ, SAMPLES_PER_MS
from ..text import name_some
from .torch_model import TorchModel

_LIKE_WAV2VEC2 = ("wav2vec2", "hubert", "wavlm")
_SAMPLES_IN_CACHE = 12_000
_NEVER_RUN = ("decoder.", "masked_spec_embed")  # so a checkpoint may lack them


class _Pretrained(TorchModel):
    def _random_module(self) -> torch.nn.Module:
        """Built anew from the configuration, as it was before its training."""
        return type(self.module)(copy.deepcopy(self.module.config))


class _Wav2Vec2(_Pretrained):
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
        _suit_short_sounds(module)

    def _random_module(self) -> torch.nn.Module:
        return _suit_short_sounds(super()._random_module())

    def _forward(self, sounds: np.ndarray) -> None:
        inputs = self.extractor(list(sounds), sampling_rate=SAMPLE_RATE_HZ, return_tensors="np")
        self.module(self._tensor(inputs["input_values"]))


def _suit_short_sounds(module: Any) -> torch.nn.Module:
    """The same outputs for less work, where many sounds have a few frames each."""
    filters, positions = module.feature_extractor, module.encoder.pos_conv_embed.conv
    filters.forward = functools.partial(_few_at_a_time, filters)
    positions.forward = functools.partial(_taps_within_reach, positions)
    return module


def _few_at_a_time(filters: torch.nn.Module, sounds: torch.Tensor) -> torch.Tensor:
    """The first filters' output is a hundred times the sound, and should stay in the cache."""
    n_sounds = max(1, _SAMPLES_IN_CACHE // sounds.shape[1]) if sounds.is_cpu else len(sounds)
    return torch.cat([type(filters).forward(filters, part) for part in sounds.split(n_sounds)])


def _taps_within_reach(convolution: Any, frames: torch.Tensor) -> torch.Tensor:
    """Most of its 128 taps would meet only the padding around a short sound."""
    padding = min(convolution.padding[0], frames.shape[2])
    unused = convolution.padding[0] - padding
    taps = convolution.weight[..., unused : convolution.kernel_size[0] - unused]
    return torch.nn.functional.conv1d(
        frames, taps, convolution.bias, padding=padding, groups=convolution.groups
    )


class _Whisper(_Pretrained):
    """The encoder, run on the sound's own frames only, never padded to 30 s."""

    def __init__(self, encoder: Any, extractor: Any) -> None:
        encoder.convolved = torch.nn.Identity()  # a place to catch the convolutions' output
        layers = {"CNN": "convolved"} | {
            f"T{n + 1}": f"layers.{n}" for n in range(len(encoder.layers))
        }
        # Frame i is centred on 20 i ms.
        super().__init__(encoder, layers, step_ms=20, length_ms=20, first_ms=-10)
        self.extractor = extractor

    def _random_module(self) -> torch.nn.Module:
        encoder = super()._random_module()
        encoder.convolved = torch.nn.Identity()
        return encoder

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
    with _quiet(transformers.logging):
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.model_type not in ("whisper", *_LIKE_WAV2VEC2):
            raise ValueError(
                f"{source} is a {config.model_type} model. Wrap it in models.TorchModel."
            )
        module, report = transformers.AutoModel.from_pretrained(
            source,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            ignore_mismatched_sizes=True,  # they are refused below, with their names
            output_loading_info=True,
        )
        extractor = transformers.AutoFeatureExtractor.from_pretrained(
            source, trust_remote_code=False
        )
    _require_every_weight(source, report)
    if config.model_type == "whisper":
        return _Whisper(module.encoder.to(device), extractor)
    return _Wav2Vec2(module.to(device), extractor)


def _require_every_weight(source: str, report: dict[str, Any]) -> None:
    """transformers fills in random values for what a checkpoint lacks, and only logs it."""
    misshapen = [name for name, *_ in report["mismatched_keys"]]
    problems = {"lacks": report["missing_keys"], "has the wrong shape for": misshapen}
    for problem, names in problems.items():
        if needed := sorted(name for name in names if not name.startswith(_NEVER_RUN)):
            unused = sorted(report["unexpected_keys"])
            hint = f" It has others, such as {unused[0]}." if unused else ""
            raise ValueError(
                f"The checkpoint in {source} {problem} {len(needed)} of the weights that its "
                f"config.json calls for: {name_some(needed, 3)}.{hint}"
            )


@contextlib.contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hide transformers' report on the heads that are not used, and its progress bars."""
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
