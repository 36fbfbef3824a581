from collections import OrderedDict

import numpy as np
import pytest
import torch
from tiny_models import Delays, noise, own_layers
from torch import nn

from brainnb import hmm, models, speech
from brainnb.store import Cache


class BothWays(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.attention = nn.MultiheadAttention(width, 1, batch_first=True)

    def forward(self, values):
        return self.attention(values, values, values)[0]


def network(make):
    return models.Network(models.architecture(make, 118), hmm.monophone_states())


def test_each_layers_lookahead_is_found_even_behind_weights_of_zero():
    def make(n_inputs, n_outputs):
        late = Delays(6, 6, n_ahead=5)
        nn.init.zeros_(late.taps.weight)
        layers = {"early": Delays(n_inputs, 6, n_ahead=2), "late": late, "all": BothWays(6)}
        return nn.Sequential(OrderedDict(layers, out=nn.Linear(6, n_outputs)))

    assert network(make).lookaheads_ms == {"early": 20, "late": 70, "all": np.inf, "TRI": np.inf}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda a, b: nn.Linear(a, b), "Sequential"),
        (lambda a, b: nn.Sequential(nn.Linear(a, 4), nn.Linear(4, 7)), "7 outputs, and needs 118"),
        (lambda a, b: nn.Sequential(nn.GRU(a, 4), nn.Linear(4, b)), "L2 must give batch x frame"),
        (lambda a, b: nn.Sequential(nn.AvgPool2d((2, 1)), nn.Linear(a, b)), "as many frames"),
    ],
)
def test_a_module_of_another_shape_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        network(make)


def test_its_file_opens_only_with_the_function_that_made_it(tmp_path):
    trained = network(own_layers).untrained(seed=4)
    trained.save(tmp_path / "own.safetensors")
    with pytest.raises(ValueError, match="FILE.py:own_layers"):
        models.load_model(tmp_path / "own.safetensors")
    again = models.load_network(tmp_path / "own.safetensors", own_layers)
    assert again(noise(200))["TRI"].identical(trained(noise(200))["TRI"])


def test_an_edit_that_shows_only_in_training_is_trained_again(split, tmp_path):
    small, found = speech.Split(split.train[:4], split.validation[:1], []), []
    for rate in (0.1, 0.1, 0.5):
        (tmp_path / "own.py").write_text(
            "import torch\n"
            "class Noisy(torch.nn.Linear):\n"
            "    def forward(self, x):\n"
            f"        return torch.dropout(super().forward(x), {rate}, self.training)\n"
            "def make(a, b):\n"
            "    return torch.nn.Sequential(Noisy(a, 8), torch.nn.Linear(8, b))\n"
        )
        shape = models.architecture(f"{tmp_path / 'own.py'}:make", 118)
        options = {"n_epochs": 1, "cache": Cache(tmp_path / "cache")}
        found.append(models.train(shape, hmm.monophone_states(), small, "muon", **options))
    assert len(list(tmp_path.glob("cache/network-*"))) == 2
    assert not torch.equal(found[0].stack.TRI.weight, found[2].stack.TRI.weight)
