import numpy as np
import pytest
import torch

from brainnb import hmm, models
from brainnb.models.recogniser.batches import batches
from brainnb.models.recogniser.recipes import Recipe


def test_batches_hold_what_the_network_sees_when_decoding(network, split, cache):
    log_mels = models.LogMels(split.test[:3], cache)
    numbers = np.split(np.arange(log_mels.lengths.sum()), log_mels.lengths.cumsum()[:-1])
    ((inputs, picked),) = batches(
        network, log_mels, numbers, Recipe(batch_size=10**6), np.random.default_rng(0)
    )
    assert torch.equal(inputs, torch.cat([network.inputs(one) for one in log_mels])[picked])


@pytest.mark.parametrize("name", ["tdnn", "causal"])
def test_sequences_hold_every_third_frame_of_what_the_network_sees(name, split, cache):
    network = models.Network(models.architecture(name, 118, 8, 4), hmm.monophone_states())
    log_mels = models.LogMels(split.train[:20], cache)
    numbers = np.split(np.arange(log_mels.lengths.sum()), log_mels.lengths.cumsum()[:-1])
    recipe = Recipe(batch_size=10**6)
    ((inputs, picked),) = batches(network, log_mels, numbers, recipe, np.random.default_rng(0))
    whole, known = torch.cat([network.inputs(one) for one in log_mels]), picked[picked >= 0]
    assert torch.equal(inputs[picked >= 0], whole[known])
    assert picked.diff().median() == 3 and len(known.unique()) == len(known) > 0.31 * len(whole)
