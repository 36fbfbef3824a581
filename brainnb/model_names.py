"""What the names of models mean, for notebooks' declarations, which must not wait for PyTorch."""

from pathlib import Path

from . import user_code

PLACEMENTS = ("BN7", "BN6", "BN5", "BN4", "none")
ARCHITECTURES = (*PLACEMENTS, "tdnn", "causal", "recurrent")


def is_architecture(name: str | None) -> bool:
    """Whether a model's name stands for a network that notebook 02 trains.

    Parameters
    ----------
    name : str or None
        ``file.py:function`` does if the function takes the numbers of inputs and outputs.

    Returns
    -------
    bool
    """
    file, _, function = (name or "").rpartition(":")
    if file.endswith(".py"):
        return user_code.n_required(Path(file).expanduser(), function) == 2
    return name in ARCHITECTURES


def recipes_for(architecture: str) -> list[str]:
    """The recipes that can train an architecture, with its usual one first."""
    return ["paper", "modern", "muon"] if architecture in PLACEMENTS else ["muon", "modern"]
