"""What the names of models mean, for notebooks' declarations, which must not wait for PyTorch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import user_code

PLACEMENTS = ("BN7", "BN6", "BN5", "BN4", "none")
ARCHITECTURES = (*PLACEMENTS, "tdnn", "causal", "recurrent")
_MODELS = ("dnn", "untrained", "nagamine", "gammatone", "envelope", "wav2vec2", "whisper")
_ON_HUB = r"(?!.*\.(nc|safetensors|py|pt|pth|bin|ckpt)$)\w[\w.-]*/\w[\w.-]*"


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


def declare_models(notebook: Any, *parameters: str, without: Sequence[str] = ()) -> None:
    """State that parameters name models, and ask for each architecture among them.

    Parameters
    ----------
    notebook : Declaration
    *parameters : str
        Parameters of that notebook.
    without : sequence of str
        As for ``Declaration.needs``.
    """
    notebook.reads(*parameters, words=[*_MODELS, *ARCHITECTURES], or_matching=_ON_HUB)
    for value in map(notebook.values.get, parameters):
        for name in filter(is_architecture, value if isinstance(value, list) else [value]):
            notebook.needs("02", {"architecture": name}, without, called=name)
