"""Adapting a network to one speaker by learning a scale for each hidden node."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ..speech import StimulusSet, Utterance
from ..store import fingerprint
from .frames import LogMels, batches, frame_targets
from .network import Network


def adapt(network: Network, words: list[Utterance], n_epochs: int = 10, seed: int = 0) -> Network:
    """A copy adapted on aligned words, none of which may be a stimulus.

    Each node is scaled by between 0 and 2, and the running mean starts from this speaker's.
    Without words, the network is returned as it is.
    """
    if not words:
        return network
    adapted = network.copy()
    adapted.notes["adapted_on"] = [fingerprint(word.path) for word in words]
    log_mels = LogMels(words, n_bands=network.front_end.n_bands)
    targets = frame_targets(adapted, log_mels)
    adapted.band_mean = np.concatenate(list(log_mels)).mean(axis=0)
    strengths = [torch.zeros_like(scale, requires_grad=True) for scale in adapted.node_scales]
    optimiser = torch.optim.Adam(strengths, lr=0.02)
    random = np.random.default_rng(seed)
    for _ in range(n_epochs):
        for inputs, wanted in batches(adapted, log_mels, targets, 800, random):
            adapted.node_scales = [2 * torch.sigmoid(strength) for strength in strengths]
            optimiser.zero_grad()
            cross_entropy(adapted.logits(inputs), wanted).backward(inputs=strengths)
            optimiser.step()
    adapted.node_scales = [2 * torch.sigmoid(strength.detach()) for strength in strengths]
    return adapted


def is_adapted_for(network: Network, words: StimulusSet) -> bool:
    """Whether a network was adapted on this folder of words, and on none of its stimuli."""
    heard = set(network.notes.get("adapted_on", []))
    return bool(heard) and heard <= {fingerprint(word.path) for word in words.others}
