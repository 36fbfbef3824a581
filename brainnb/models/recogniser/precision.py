"""Devices, and the fastest products that each has."""

import functools
from collections.abc import Callable

import torch

_CHUNK_FRAMES = 1024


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
