import numpy as np
import torch

from brainnb import models
from brainnb.models.recogniser.batches import batches


def test_batches_hold_what_the_network_sees_when_decoding(network, split, cache):
    log_mels = models.LogMels(split.test[:3], cache)
    numbers = np.split(np.arange(log_mels.lengths.sum()), log_mels.lengths.cumsum()[:-1])
    ((inputs, picked),) = batches(network, log_mels, numbers, 10**6, np.random.default_rng(0))
    assert torch.equal(inputs, torch.cat([network.inputs(one) for one in log_mels])[picked])
