"""A copy of any PyTorch module in which nothing that was learned is left."""

import copy
import re

import torch
from torch.nn.utils import parametrize
from torch.nn.utils.spectral_norm import SpectralNorm

# PyTorch does not say whether a buffer is a constant, such as a window or a filter bank, or was
# learned. These are the usual names of learned ones that no ``reset_parameters`` covers.
_STARTS_AT_ZERO = re.compile(r"(^|_)(mean|bias)$")
_STARTS_AT_ONE = re.compile(r"(^|_)(var|std|cluster_size)$")
_STARTS_AT_RANDOM = re.compile(r"^(weight|embed(dings?|_avg)?|_u|_v)$|^weight_[uv]$|codebook")
_N_POWER_ITERATIONS = 15


@torch.no_grad()
def with_random_weights(module: torch.nn.Module) -> torch.nn.Module:
    """A copy on the CPU, drawn from PyTorch's global generator.

    Every parameter is first drawn blindly, so none can be missed. Then each submodule that knows
    how it starts has the last word.
    """
    # The older weight_norm and pruning leave tensors that deepcopy refuses.
    computed = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    fresh = copy.deepcopy(module, computed).cpu()
    for name, parameter in fresh.named_parameters():
        if parameter.is_floating_point() or parameter.is_complex():
            _draw(parameter, is_bias="bias" in name.rpartition(".")[2])
    for name, buffer in fresh.named_buffers():
        _renew_if_learned(buffer, name.rpartition(".")[2])
    for part in reversed(list(fresh.modules())):  # children first, as when it was built
        _reset(part)
    for part in fresh.modules():
        _settle_spectral_norm(part)
    return fresh


def _draw(tensor: torch.Tensor, is_bias: bool = False) -> None:
    if is_bias:
        tensor.normal_(0, 0.02)
    elif tensor.squeeze().ndim < 2:  # perhaps a gain, which must let the signal through
        tensor.normal_(1, 0.02)
    else:
        tensor.normal_(0, tensor.squeeze()[0].numel() ** -0.5)


def _renew_if_learned(buffer: torch.Tensor, name: str) -> None:
    if not buffer.is_floating_point():
        return
    if _STARTS_AT_ZERO.search(name):
        buffer.zero_()
    elif _STARTS_AT_ONE.search(name):
        buffer.fill_(1)
    elif _STARTS_AT_RANDOM.search(name):
        _draw(buffer)


def _reset(part: torch.nn.Module) -> None:
    # A parametrised weight is computed each time that it is read. Held still, it can be reset,
    # and assigning it then sets the parameters behind it.
    with parametrize.cached():
        for method in ("reset_parameters", "_reset_parameters"):  # attention has the second
            if reset := getattr(part, method, None):
                reset()
        for name, steps in getattr(part, "parametrizations", {}).items():
            if all(hasattr(step, "right_inverse") for step in steps):
                setattr(part, name, getattr(part, name).clone())


def _settle_spectral_norm(part: torch.nn.Module) -> None:
    """Its estimate of the largest singular value moves only in training mode."""
    hooks = [hook for hook in part._forward_pre_hooks.values() if isinstance(hook, SpectralNorm)]
    names = list(getattr(part, "parametrizations", {}))
    if hooks or names:
        part.train()
        for _ in range(_N_POWER_ITERATIONS):
            for hook in hooks:
                hook(part, None)
            for name in names:
                getattr(part, name)
        part.eval()
