"""What the notebooks' ``model`` parameter means."""

import functools
import runpy
from collections.abc import Mapping

from .. import hmm, phones
from ..frontend import FrontEnd
from ..results import Result
from ..speech import Split, StimulusSet
from ..store import Cache
from .adaptation import is_adapted_for
from .layers import Model, combine
from .network import Network, load_network
from .pretrained import load_pretrained
from .simple import envelope_model, gammatone_model, log_mel_model
from .training import train

PRETRAINED = {"wav2vec2": "facebook/wav2vec2-base-960h", "whisper": "openai/whisper-tiny"}


def load_model(
    name: str | None,
    inputs: Mapping[str, Result] | None = None,
    words: StimulusSet | None = None,
    device: str = "cpu",
) -> Model:
    """A model by name, Hugging Face name, folder, ``.safetensors`` file or ``file.py:function``.

    "dnn" and "untrained" come from ``inputs["02"]``, and "nagamine" from ``inputs["03"]``. "dnn" is
    the adapted network if it was adapted on the rest of ``words``.
    """
    name = name or "dnn"
    if name in ("gammatone", "envelope"):
        return gammatone_model if name == "gammatone" else envelope_model
    if name in ("dnn", "untrained", "nagamine"):
        notebook = "03" if name == "nagamine" else "02"
        if notebook not in (inputs or {}):
            raise ValueError(f"The model {name!r} needs notebook {notebook}'s result among inputs.")
        result = (inputs or {})[notebook]
        if (
            name == "dnn"
            and words
            and is_adapted_for(adapted := load_network(result / "adapted.safetensors"), words)
        ):
            return adapted.to(device)
        network = load_network(result / "network.safetensors")
        return (network.untrained() if name == "untrained" else network).to(device)
    if name.endswith(".safetensors"):
        return load_network(name).to(device)
    if name.endswith(".nc"):
        raise ValueError("Saved activations can stand in for a model only in notebook 04.")
    if ".py:" in name:
        file, _, function = name.rpartition(":")
        if function not in (defined := runpy.run_path(file)):
            raise ValueError(f"{file} defines no {function}.")
        return defined[function]()
    return load_pretrained(PRETRAINED.get(name, name), device)


def train_nagamine(
    split: Split,
    inventory: list[str] | None = None,
    n_epochs: int = 25,
    seed: int = 0,
    device: str = "cpu",
    cache: Cache | None = None,
) -> Network:
    """Nagamine's network: 792 inputs, five RBM-pretrained layers of 256, one output a phone."""
    outputs = hmm.monophone_states(inventory or phones.inventory(), n_states=1)
    front_end = FrontEnd(n_bands=24, n_deltas=2, context=5)
    return train(
        [256] * 5,
        outputs,
        split,
        "nagamine",
        n_epochs=n_epochs,
        front_end=front_end,
        seed=seed,
        device=device,
        cache=cache,
    )


def hidden_layers(model: Model) -> Model:
    """A network without its input and output layers; any other model as it is."""
    if not isinstance(model, Network):
        return model
    hidden = functools.partial(model, output=False)
    return lambda audio: {name: layer for name, layer in hidden(audio).items() if name != "FBK"}


def with_baselines(model: Model, beside: Model | None = None, seed: int = 0) -> Model:
    """One model whose layers are "model/...", "input/FBK", "untrained/..." and "beside/..."."""
    parts = {"model/": model, "input/": log_mel_model}
    if hasattr(model, "untrained"):
        parts["untrained/"] = model.untrained(seed)
    if beside:
        parts["beside/"] = beside
    return combine({prefix: hidden_layers(part) for prefix, part in parts.items()})
