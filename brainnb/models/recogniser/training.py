"""Training a network on an aligned corpus: seeded, and resumable after any epoch."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ... import hmm, phones
from ...frontend import FrontEnd
from ...hmm import Tying
from ...speech import Split
from ...store import Cache
from ..training_speech import mark_recordings
from .batches import frame_targets
from .feed_forward import FeedForward, feed_forward, narrowest_layer
from .files import load_network
from .log_mels import LogMels
from .network import Network
from .own_module import OwnModule
from .precision import pick_device
from .recipes import Recipe, find_recipe
from .stack import Architecture
from .trainer import Trainer


def train(
    widths: Architecture | Sequence[int],
    tying: Tying,
    split: Split,
    recipe: str | Recipe = "paper",
    *,
    n_epochs: int = 20,
    front_end: FrontEnd | None = None,
    seed: int = 0,
    device: str = "cpu",
    cache: Cache | None = None,
) -> Network:
    """Train a network to name the HMM state of each frame.

    Parameters
    ----------
    widths : Architecture or list of int
        From ``architecture``, or the nodes in each hidden layer. A list gets the recipe's
        activation; under ReLUs, a layer that is narrower than all others is linear.
    tying : Tying
        The states to learn.
    split : Split
        Aligned. It learns from ``split.train``, and is steered by ``split.validation``.
    recipe : str
        "paper", "modern", "muon" or "nagamine". The first and last are for feed-forward networks.
    n_epochs : int
        The most that follow the pre-training, which takes one for each hidden layer.
    front_end : FrontEnd, optional
        By default the one that suits the architecture.
    seed : int
    device : str
        "cpu", "cuda" or "mps".
    cache : Cache, optional
        With one, a killed run resumes and ends on the same weights.

    Returns
    -------
    Network
        On the CPU, with its ``history`` and its ``training_speech``.
    """
    recipe, cache = find_recipe(recipe), cache or Cache()
    if isinstance(widths, Iterable):
        shape: Architecture = feed_forward(widths, recipe.activation, narrowest_layer(widths))
    else:
        shape = widths
    if recipe.pretraining != "none" and not isinstance(shape, FeedForward):
        raise ValueError("Only feed-forward networks are pre-trained. Use the recipe 'muon'.")
    network = Network(shape, tying, front_end, seed)
    data = [LogMels(part, cache, network.front_end.n_bands) for part in split[:2]]
    targets = [frame_targets(network, part) for part in data]
    inputs = [[part.key for part in data], [np.concatenate(part) for part in targets], tying]
    make = shape.make if isinstance(shape, OwnModule) else None
    described = [make, _own_code(network)] if make else shape
    key = [inputs, described, network.front_end, recipe, n_epochs, seed]

    def build(folder: Path) -> None:
        checkpoint = folder / "checkpoint.safetensors"
        trainer = Trainer(network, recipe, n_epochs, seed, data, targets)
        trained = trainer.run(checkpoint, pick_device(device), make)
        trained.trained_on = mark_recordings(split.train + split.validation)
        trained.save(folder / "network.safetensors")
        checkpoint.unlink(missing_ok=True)

    return load_network(cache.get("network", key, build) / "network.safetensors", make)


def _own_code(network: Network) -> list:
    """A user's module is known by its code and settings, and by what it does before training."""
    forwards = [type(module).forward for module in network.stack.modules()]
    own = [forward for forward in forwards if not forward.__module__.startswith("torch.")]
    log_mel = np.random.default_rng(0).normal(size=(50, network.front_end.n_bands))
    return [own, repr(network.stack), network.logits(log_mel.astype(np.float32)).numpy()]


def train_nagamine(
    split: Split,
    inventory: list[str] | None = None,
    n_epochs: int = 25,
    seed: int = 0,
    device: str = "cpu",
    cache: Cache | None = None,
) -> Network:
    """Train Nagamine's network: 792 inputs, five RBM-pretrained layers of 256, an output a phone.

    Parameters
    ----------
    split : Split
        Aligned.
    inventory : list of str, optional
        The phones, with silence first; by default those of English.
    n_epochs, seed, device, cache
        As for ``train``.

    Returns
    -------
    Network
    """
    return train(
        [256] * 5,
        hmm.monophone_states(inventory or phones.inventory(), n_states=1),
        split,
        "nagamine",
        n_epochs=n_epochs,
        front_end=FrontEnd(n_bands=24, n_deltas=2, context=5),
        seed=seed,
        device=device,
        cache=cache,
    )
