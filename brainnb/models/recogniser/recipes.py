"""Training recipes and their learning-rate schedules."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Recipe:
    """How a network is trained."""

    activation: str = "sigmoid"  # for an architecture that is given only by its widths
    optimiser: str = "sgd"  # "sgd" runs under NewBob, and "adam" and "muon" under one cosine cycle
    learning_rate: float = 0.002  # for SGD, on the loss summed over the batch
    momentum: float = 0.5
    batch_size: int = 800
    pretraining: str = "growth"  # "growth", "rbm" or "none"
    perturbed: bool = False
    masked: bool = False  # SpecAugment
    weight_decay: float = 0.02  # not for SGD


RECIPES = {
    "paper": Recipe(),
    "nagamine": Recipe(pretraining="rbm", learning_rate=0.004, batch_size=256),
    "modern": Recipe("relu", "adam", 0.0015, 0.9, pretraining="none", perturbed=True),
    "muon": Recipe("relu", "muon", 0.008, 0.9, 4096, "none", True, True, weight_decay=0.1),
}


def find_recipe(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise ValueError(f"recipe is {recipe!r}; it must be one of {', '.join(RECIPES)}.")
    return RECIPES[recipe]


def newbob(accuracies: list[float], n_epochs: int) -> float:
    """The share of the first learning rate to use next, or 0 to stop.

    ``accuracies`` are on validation speech: before fine-tuning, then after each epoch. Once half
    of the epochs are done, a gain under 0.5 points starts halving the rate every epoch, and then
    a gain under 0.1 points ends training. Before that, only a loss of accuracy halves it.
    """
    share, is_ramping = 1.0, False
    for epoch, gain in enumerate(np.diff(accuracies).tolist(), start=1):
        if is_ramping and gain < 0.001:
            return 0.0
        is_ramping = is_ramping or (gain < 0.005 and 2 * epoch >= n_epochs)
        if is_ramping or gain < 0:
            share /= 2
    return share


def cosine_cycle(progress: float) -> float:
    """The share of the peak learning rate, for progress from 0 to 1."""
    return min(0.01 + progress / 0.03, 0.5 + 0.5 * np.cos(np.pi * min(progress, 1.0)))
