"""The Muon optimiser (Jordan et al. 2024), with the step size of Liu et al. (2025).

PyTorch's own always multiplies in bfloat16, which most laptops' processors must emulate.
"""

from collections.abc import Iterable

import torch

from .precision import fast_products

_POLYNOMIAL = (3.4445, -4.7750, 2.0315)
_N_ITERATIONS = 5


def orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Bring all of a matrix's singular values near to 1, by Newton-Schulz iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = _POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-12)
    with fast_products(matrix.device):
        for _ in range(_N_ITERATIONS):
            gram = matrix @ matrix.T
            factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
            matrix = torch.addmm(matrix, factor, matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    """Momentum on weight matrices, in which rare directions move as far as common ones."""

    def __init__(self, matrices: Iterable[torch.Tensor], momentum: float, decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "momentum": momentum, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        rate, momentum = group["lr"], group["momentum"]
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not (state := self.state[weight]):
                state["mean"] = torch.zeros_like(weight)
            state["mean"].lerp_(weight.grad, 1 - momentum)
            direction = orthogonalise(weight.grad.lerp(state["mean"], momentum))
            size = 0.2 * max(weight.shape) ** 0.5  # that of AdamW's steps, so one rate suits both
            weight.mul_(1 - rate * group["decay"]).sub_(direction, alpha=rate * size)
