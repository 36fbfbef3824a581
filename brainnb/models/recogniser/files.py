"""A network's file: safetensors, with its description as JSON in the metadata."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from ...frontend import FrontEnd
from ...hmm import Tying
from ..training_speech import TrainingSpeech
from .feed_forward import FeedForward
from .format1 import upgrade
from .network import Network
from .own_module import Maker, OwnModule
from .stack import Architecture
from .temporal import Temporal

_FORMAT_VERSION = 2
_KINDS = {"FeedForward": FeedForward, "Temporal": Temporal}
_STACK = "stack."  # left out of the file, whose tensors are named like L2.weight
OPTIMISER = "optimiser/"  # starts the names of a checkpoint's further tensors


def save_network(
    network: Network, path: str | Path, optimiser: dict[str, torch.Tensor] | None = None
) -> None:
    description = {
        "format_version": _FORMAT_VERSION,
        "kind": type(network.architecture).__name__,
        "architecture": _fields(network.architecture),
        "front_end": dataclasses.asdict(network.front_end),
        "phones": network.tying.phones,
        "trees": network.tying.trees,
        "history": network.epochs,
        "trained_on": sorted(network.trained_on.marks),
        "trained_on_is_complete": network.trained_on.is_complete,
        "adapted_on": network.adapted_on,
    }
    tensors = {name.removeprefix(_STACK): value for name, value in network.state_dict().items()}
    tensors = {name: value.contiguous().clone() for name, value in tensors.items()}  # some share
    tensors["tying"] = torch.from_numpy(network.tying.table)
    tensors |= {OPTIMISER + name: value for name, value in (optimiser or {}).items()}
    safetensors.torch.save_file(tensors, path, {"brainnb": json.dumps(description)})


def _fields(shape: Any) -> dict[str, Any]:
    return {"name": shape.make.__name__} if isinstance(shape, OwnModule) else vars(shape)


class NeedsCode(ValueError):
    """The network is a user's own module, and no file makes brainnb run code unasked."""


def load_network(path: str | Path, make: Maker | None = None) -> Network:
    """Read a network that this or an earlier brainnb saved.

    Parameters
    ----------
    path : str or Path
        A ``.safetensors`` file from notebook 02, 03 or 05, or from ``Network.save``.
    make : callable, optional
        For your own module, the function that made it. The file holds only its weights.

    Returns
    -------
    Network
        On the CPU.
    """
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["brainnb"])
            names = [name for name in file.keys() if not name.startswith(OPTIMISER)]  # noqa: SIM118
            tensors = {name: file.get_tensor(name) for name in names}
        if about["format_version"] == 1:
            about, tensors = upgrade(about, tensors, Path(path))
        if about["format_version"] <= _FORMAT_VERSION:
            return _build(about, _shape(about, make, path), tensors)
    except (safetensors.SafetensorError, KeyError, RuntimeError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is damaged or is not a brainnb network ({error}).") from error
    raise ValueError(f"{path} was written by a later brainnb. Upgrade to open it.")


def _shape(about: dict[str, Any], make: Maker | None, path: str | Path) -> Architecture:
    if about["kind"] == "OwnModule":
        if make is None:
            raise NeedsCode(
                f"{path} holds the weights of your own module. Name the model as you named the "
                f"architecture: FILE.py:{about['architecture']['name']}."
            )
        return OwnModule(make)
    fields = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in about["architecture"].items()
    }
    return _KINDS[about["kind"]](**fields)


def _build(about: dict[str, Any], shape: Architecture, tensors: dict[str, torch.Tensor]) -> Network:
    tying = Tying(about["phones"], tensors.pop("tying").numpy().copy(), about["trees"])
    network = Network(shape, tying, FrontEnd(**about["front_end"]))
    network.epochs, network.adapted_on = about["history"], about["adapted_on"]
    network.trained_on = TrainingSpeech(
        frozenset(about["trained_on"]), about["trained_on_is_complete"]
    )
    for name, layer in zip(network.stack.hidden_names, network.stack.hidden, strict=True):
        layer.scale = tensors.get(f"{name}.scale")
    # Strict, so a weight that is missing, left over or of another shape is refused.
    network.load_state_dict(
        {_STACK + name if "." in name else name: value for name, value in tensors.items()}
    )
    return network
