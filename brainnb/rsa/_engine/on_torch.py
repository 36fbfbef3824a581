"""The searchlight's window in PyTorch, for a GPU."""

from collections.abc import Callable

import numpy as np
import torch

from .blocks import Block
from .ranking import KEYS_PER_UNIT
from .schedule import Schedule
from .tiles import pair_order

_BATCH_BYTES = 500e6


def window_fitter(
    schedule: Schedule, n_words: int, device: str, distance_of: Callable[[Block], str]
) -> Callable:
    """A function from a block and one of its windows to rho, patch x model row."""
    chosen = torch.device(device)
    if chosen.type == "mps" or not torch.get_device_module(chosen).is_available():
        raise ValueError(f"device is {device!r}, and PyTorch finds none with float64. Use 'cpu'.")
    models = torch.from_numpy(schedule.ranks).to(chosen)
    rows, columns = (torch.from_numpy(words).to(chosen) for words in pair_order(n_words))

    def fit(block: Block, item: tuple[int, np.ndarray]) -> np.ndarray:
        time, window = item
        values = torch.from_numpy(window.copy()).to(chosen).double()
        values = torch.cat([values, torch.zeros_like(values[:, :1])], dim=1)  # pads small patches
        members = torch.from_numpy(block.members > 0).to(chosen)
        width = max(int(members.sum(dim=1).max()), 1)
        is_member, sites = members.int().sort(dim=1, descending=True, stable=True)
        is_member, sites = is_member[:, :width].bool(), sites[:, :width]
        step = max(1, int(_BATCH_BYTES // (8 * n_words * max(n_words, width * values.shape[2]))))
        distance_keys = _euclidean_keys if distance_of(block) == "euclidean" else _correlation_keys
        fits = []
        for inside, picks in zip(is_member.split(step), sites.split(step), strict=True):
            patterns = values.transpose(0, 1)[picks.where(inside, -1)].transpose(1, 2)
            keys = distance_keys(patterns, inside)[:, rows, columns]
            fits.append(_unit_ranks(keys) @ models[schedule.rows(time)].T)
        return torch.cat(fits).cpu().numpy()

    return fit


def _correlation_keys(patterns: torch.Tensor, inside: torch.Tensor) -> torch.Tensor:
    """Rounded correlation distances, from patch x word x site x sample and its padding mask."""
    mask = inside[:, None, :, None]
    centred = (patterns - patterns[:, :, :1, :1]) * mask
    n_values = mask.sum(dim=2, keepdim=True) * patterns.shape[3]
    centred = ((centred - centred.sum(dim=(2, 3), keepdim=True) / n_values) * mask).flatten(2)
    centred /= centred.norm(dim=2, keepdim=True)
    return ((1 - centred @ centred.transpose(1, 2)) * KEYS_PER_UNIT).round()


def _euclidean_keys(patterns: torch.Tensor, inside: torch.Tensor) -> torch.Tensor:
    """Squared distances to 12 decimals of their median. The padding is zero, and adds nothing."""
    patterns = patterns.flatten(2)
    centred = patterns - patterns.median(dim=1, keepdim=True).values  # an offset costs digits
    products = centred @ centred.transpose(1, 2)
    own = products.diagonal(dim1=1, dim2=2)
    squares = own[:, :, None] + own[:, None] - 2 * products
    typical = squares.where(squares > 0, torch.nan).flatten(1).nanmedian(dim=1).values
    return (squares * (KEYS_PER_UNIT / 10 ** typical.log10().ceil())[:, None, None]).round()


def _unit_ranks(keys: torch.Tensor) -> torch.Tensor:
    is_finite = keys.isfinite().all(dim=1, keepdim=True)
    ordered, order = keys.where(is_finite, 0).sort(dim=1)
    n_below = torch.searchsorted(ordered, ordered)
    n_above = keys.shape[1] - torch.searchsorted(ordered, ordered, right=True)
    ranks = torch.empty_like(keys).scatter_(1, order, (n_below - n_above).double())
    return (ranks / ranks.norm(dim=1, keepdim=True)).float()
