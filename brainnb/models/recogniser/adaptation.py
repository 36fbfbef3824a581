"""Adapting a network to one speaker by learning a scale for each hidden node."""

import copy

import numpy as np
import torch

from ...speech import StimulusSet, Utterance
from ..training_speech import file_mark, mark_recordings
from .batches import batches, frame_targets, summed_loss
from .log_mels import LogMels
from .network import Network
from .recipes import Recipe


def adapt(network: Network, words: list[Utterance], n_epochs: int = 10, seed: int = 0) -> Network:
    """Adapt a copy of a network to a speaker.

    Each node is scaled by between 0 and 2, and the running mean starts from this speaker's.

    Parameters
    ----------
    network : Network
    words : list of Utterance
        Aligned, and none of them a stimulus. Without any, the network is returned as it is.
    n_epochs : int
    seed : int
        For the order of the frames.

    Returns
    -------
    Network
    """
    if not words:
        return network
    adapted = copy.deepcopy(network)
    adapted.adapted_on = [file_mark(word.path) for word in words]
    adapted.trained_on += mark_recordings(words)
    log_mels = LogMels(words, n_bands=network.front_end.n_bands)
    targets = frame_targets(adapted, log_mels)
    adapted.band_mean.copy_(torch.from_numpy(np.concatenate(list(log_mels)).mean(axis=0)))
    stack = adapted.stack
    with torch.no_grad():
        sample = stack.hidden_layers(stack.as_batch(adapted.inputs(log_mels[0])))
    strengths = {
        layer: values.new_zeros(values.shape[-1], requires_grad=True)
        for layer, values in zip(stack.hidden, sample.values(), strict=True)
    }

    def set_scales() -> None:
        for layer, strength in strengths.items():
            layer.scale = 2 * torch.sigmoid(strength)

    for module in stack.modules():
        if isinstance(module, torch.nn.RNNBase):  # cuDNN has their gradients only in training mode
            module.train().dropout = 0
    optimiser = torch.optim.Adam(strengths.values(), lr=0.02)
    random = np.random.default_rng(seed)
    for _ in range(n_epochs):
        for inputs, wanted in batches(adapted, log_mels, targets, Recipe(), random):
            set_scales()
            optimiser.zero_grad()
            loss = summed_loss(stack(inputs), wanted) / wanted.numel()
            loss.backward(inputs=list(strengths.values()))
            optimiser.step()
    with torch.no_grad():
        set_scales()
    return adapted.eval()


def is_adapted_for(network: Network, words: StimulusSet) -> bool:
    """Whether a network was adapted on a folder of words, and on none of its stimuli.

    Parameters
    ----------
    network : Network
    words : StimulusSet
        From ``speech.read_stimuli``.

    Returns
    -------
    bool
    """
    others = {file_mark(word.path) for word in words.others}
    if not network.adapted_on or not others.issuperset(network.adapted_on):
        return False
    return not any(network.training_speech.includes(words.stimuli))
