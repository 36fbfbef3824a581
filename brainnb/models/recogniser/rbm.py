"""Restricted Boltzmann machines, for pre-training a layer without labels (Hinton 2012)."""

from collections.abc import Iterable

import torch

from .feed_forward import Dense
from .precision import fast_products


@torch.no_grad()
def train_rbm(
    layer: Dense, batches: Iterable[torch.Tensor], gaussian: bool, random: torch.Generator
) -> float:
    """One epoch of one-step contrastive divergence; returns the last reconstruction error.

    The visible units are Gaussian with unit variance (for the input) or binary.
    """
    weight, hidden_bias = layer.weight, layer.bias
    weight.normal_(0, 0.05, generator=random)
    hidden_bias.zero_()
    visible_bias = torch.zeros_like(weight[0])
    parameters = [weight, hidden_bias, visible_bias]
    velocities = [torch.zeros_like(parameter) for parameter in parameters]
    rate = 0.002 if gaussian else 0.04
    error = torch.zeros((), device=weight.device)
    for visible in batches:
        with fast_products(weight.device):
            hidden = torch.sigmoid(visible @ weight.T + hidden_bias)
            dream = torch.bernoulli(hidden, generator=random) @ weight + visible_bias
            dream = dream if gaussian else torch.sigmoid(dream)
            dreamt = torch.sigmoid(dream @ weight.T + hidden_bias)
            associations = (hidden.T @ visible).float() - dreamt.T @ dream
        changes = [
            associations / len(visible) - 2e-4 * weight,
            (hidden - dreamt).mean(dim=0),
            (visible - dream).mean(dim=0),
        ]
        for parameter, velocity, change in zip(parameters, velocities, changes, strict=True):
            parameter += velocity.mul_(0.9).add_(change, alpha=rate)
        error.lerp_((visible - dream).square().mean(), 0.05)
    return float(error)
