"""What the notebooks' ``model`` parameter means."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import user_code
from ..model_names import is_architecture
from ..speech import StimulusSet
from .acoustic import envelope_model, gammatone_model
from .pretrained import load_pretrained
from .recogniser.adaptation import is_adapted_for
from .recogniser.files import load_network
from .recogniser.network import Network
from .recogniser.own_module import Maker
from .seam import Model, as_model

_ACOUSTIC = {"gammatone": gammatone_model, "envelope": envelope_model}
_PRETRAINED = {"wav2vec2": "facebook/wav2vec2-base-960h", "whisper": "openai/whisper-tiny"}
_TRAINED_BY = {"dnn": "02", "untrained": "02", "nagamine": "03"}


def load_model(
    name: str | Path | None,
    inputs: Mapping[str, Path] | None = None,
    words: StimulusSet | None = None,
    device: str = "cpu",
) -> Model:
    """Any model, by what the notebooks' ``model`` parameter says.

    Parameters
    ----------
    name : str, Path or None
        "dnn" (also for None), "untrained", "nagamine", "gammatone", "envelope", "wav2vec2" or
        "whisper"; an architecture, such as "tdnn"; a ``.safetensors`` file, or a result's folder
        that holds a network; ``file.py:function``, which is run; or a Hugging Face name or folder.
    inputs : dict of Path, optional
        The folders of notebook "02", for "dnn" and "untrained", and of "03", for "nagamine".
        An architecture's is under its own name.
    words : StimulusSet, optional
        From ``speech.read_stimuli``. A folder's adapted network is used if it was adapted on the
        others of these words, and on no stimulus.
    device : str
        "cpu", "cuda" or "mps".

    Returns
    -------
    Model
    """
    if isinstance(name, Path):
        return _from_source(str(name), words, device)
    name = name or "dnn"
    if name in _ACOUSTIC:
        return _ACOUSTIC[name]
    if is_architecture(name):
        if not inputs or name not in inputs:
            raise ValueError(f"The model {name!r} needs its folder from notebook 02 among inputs.")
        make = user_code.function(name) if ".py:" in name else None
        return _from_folder(inputs[name], words, make).to(device)
    if name not in _TRAINED_BY:
        return _from_source(_PRETRAINED.get(name, name), words, device)
    notebook = _TRAINED_BY[name]
    if not inputs or notebook not in inputs:
        raise ValueError(f"The model {name!r} needs notebook {notebook}'s folder among inputs.")
    if name == "untrained":
        return _from_folder(inputs[notebook], None).untrained().to(device)
    return _from_folder(inputs[notebook], words).to(device)


def _from_source(source: str, words: StimulusSet | None, device: str) -> Model:
    if ".py:" in source:
        return as_model(user_code.function(source)())
    path = Path(source).expanduser()
    if (path / "network.safetensors").exists():
        return _from_folder(path, words).to(device)
    if path.suffix.lower() == ".safetensors":
        return load_network(path).to(device)
    if path.suffix.lower() == ".nc":
        raise ValueError("Saved activations can stand in for a model only in notebooks 04 and 09.")
    if path.is_file():
        raise ValueError(
            f"{path} is not a .safetensors file. For your own PyTorch module, write a function "
            "that returns a models.TorchModel, and name it as file.py:function."
        )
    return load_pretrained(str(path) if path.is_dir() else source, device)


def _from_folder(folder: Path, words: StimulusSet | None, make: Maker | None = None) -> Network:
    if words and (folder / "adapted.safetensors").exists():
        adapted = load_network(folder / "adapted.safetensors", make)
        if is_adapted_for(adapted, words):
            return adapted
    return load_network(folder / "network.safetensors", make)


def model_labels(names: Sequence[str]) -> dict[str, str]:
    """Short labels for models, which differ from each other and can be part of a file's name.

    Parameters
    ----------
    names : list of str
        As for ``load_model``.

    Returns
    -------
    dict of str
        From each label to its name, in order. A name that is given twice counts once.
    """
    labelled: dict[str, str] = {}
    for name in dict.fromkeys(names):
        label = short = Path(name).name.replace(":", "-")
        number = 1
        while label.lower() in map(str.lower, labelled):
            number += 1
            label = f"{short}-{number}"
        labelled[label] = name
    return labelled
