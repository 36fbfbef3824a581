import pytest
import torch
from tiny_models import pretend_to_train
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

from brainnb.models.random_weights import with_random_weights


class Handmade(nn.Module):
    """Parameters and learned buffers that no ``reset_parameters`` covers, beside constants."""

    def __init__(self):
        super().__init__()
        self.mixing = nn.Parameter(torch.eye(8), requires_grad=False)
        self.gain, self.temperature = nn.Parameter(torch.ones(8)), nn.Parameter(torch.tensor(1.0))
        self.register_buffer("running_mean", torch.zeros(8))
        self.register_buffer("codebook", torch.eye(8))
        self.register_buffer("window", torch.hann_window(8))
        self.register_buffer("order", torch.arange(8).flip(0))

    def forward(self, values):
        if self.training:
            self.running_mean += values.detach().mean(dim=0)
            self.codebook += values.detach()[:8]
        mixed = (values - self.running_mean) @ self.mixing @ self.codebook
        return (mixed * self.window * self.gain * self.temperature)[:, self.order]


class Symmetric(nn.Module):
    def forward(self, weight):
        return weight + weight.T


MODULES = {
    "attention": lambda: nn.TransformerEncoderLayer(8, 2, 16),
    "lstm": lambda: nn.LSTM(8, 8, bidirectional=True),
    "batch norm": lambda: nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.PReLU()),
    "weight norm": lambda: parametrizations.weight_norm(nn.Linear(8, 8)),
    "older weight norm": lambda: nn.utils.weight_norm(nn.Linear(8, 8)),
    "spectral norm": lambda: parametrizations.spectral_norm(nn.Linear(8, 8)),
    "older spectral norm": lambda: nn.utils.spectral_norm(nn.Linear(8, 8)),
    "orthogonal": lambda: parametrizations.orthogonal(nn.Linear(8, 8)),
    "own parametrisation": lambda: parametrize.register_parametrization(
        nn.Linear(8, 8), "weight", Symmetric()
    ),
    "pruned": lambda: prune.identity(nn.Linear(8, 8), "weight"),
    "handmade": Handmade,
}


def trained(kind, seed):
    torch.manual_seed(seed)
    module = pretend_to_train(MODULES[kind](), seed)
    module(torch.randn(20, 8) + seed)  # moves the running statistics
    return module.eval()


def twin(module):
    torch.manual_seed(0)
    return with_random_weights(module)


@pytest.mark.filterwarnings("ignore:.*weight_norm.*deprecated")
@pytest.mark.parametrize("kind", MODULES)
def test_a_twin_does_not_depend_on_what_was_learned(kind):
    first, second = trained(kind, 1), trained(kind, 2)
    before = {name: value.clone() for name, value in first.state_dict().items()}
    torch.testing.assert_close(twin(first).state_dict(), twin(second).state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(first.state_dict(), before, atol=0, rtol=0)
    output = twin(first).eval()(torch.randn(20, 8))
    assert 0.05 < (output[0] if kind == "lstm" else output).std(dim=0).mean() < 3


def test_constants_are_kept():
    fresh = twin(trained("handmade", 1))
    assert fresh.window.equal(torch.hann_window(8)) and fresh.order.equal(Handmade().order)


def test_weights_are_drawn_as_pytorch_draws_them():
    fresh = twin(pretend_to_train(nn.MultiheadAttention(64, 2)))
    assert fresh.in_proj_weight.std().item() == pytest.approx((2 / (64 + 192)) ** 0.5, rel=0.05)
    assert not fresh.in_proj_bias.any() and not fresh.out_proj.bias.any()
    fresh = twin(pretend_to_train(parametrizations.weight_norm(nn.Linear(100, 100))))
    assert 0.099 < fresh.weight.abs().max() < 0.1001
