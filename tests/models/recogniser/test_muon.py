import pytest
import torch

from brainnb.models.recogniser.muon import Muon


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="PyTorch has Muon from 2.9 on")
@pytest.mark.parametrize("shape", [(12, 30), (30, 12)])
def test_steps_equal_those_of_pytorchs_own(shape):
    random = torch.Generator().manual_seed(0)
    start = torch.randn(shape, generator=random)
    ours, theirs = start.clone(), start.clone()
    optimisers = [
        Muon([ours], 0.9, 0.1),
        torch.optim.Muon([theirs], 0.01, 0.1, 0.9, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(5):
        gradient = 1000 * torch.randn(shape, generator=random)
        for weight, optimiser in zip((ours, theirs), optimisers, strict=True):
            weight.grad, optimiser.param_groups[0]["lr"] = gradient.clone(), 0.01
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
