"""Rules that several notebooks state in their ``declare``. None of them waits for PyTorch."""

from pathlib import Path
from typing import Any

from .model_names import ARCHITECTURES, is_architecture

_MODELS = ("dnn", "untrained", "nagamine", "gammatone", "envelope", "wav2vec2", "whisper")
_ON_HUB = r"(?!.*\.(nc|safetensors|py|pt|pth|bin|ckpt)$)\w[\w.-]*/\w[\w.-]*"
_CORPORA = ("sample", "mini-librispeech", "mini-librispeech-dev")


def device(notebook: Any) -> None:
    """``device`` is one of PyTorch's. It and ``scheduler`` say only where the work is done."""
    notebook.choose("device", among=["cpu", "cuda", "mps"], or_matching=r"(cpu|cuda|mps):\d+")
    notebook.placement(*{"device", "scheduler"} & notebook.values.keys())


def corpora(notebook: Any) -> None:
    """``corpus`` and ``test_corpus`` are speech, of which three utterances are the least."""
    notebook.reads("corpus", "test_corpus", words=_CORPORA)
    notebook.limit("n_utterances", at_least=3)


def network(notebook: Any, when: bool = True) -> None:
    """Ask for notebook 02's usual network."""
    if when:
        notebook.needs("02", without=_for_listeners(notebook))


def _for_listeners(notebook: Any) -> list[str]:
    """The sounds that people heard are not 02's stimuli."""
    return ["stimuli", "n_stimuli"] if notebook.values.get("recordings") else []


def models(notebook: Any, *parameters: str) -> None:
    """These parameters name models. Ask for those that another notebook trains."""
    notebook.reads(*parameters, words=[*_MODELS, *ARCHITECTURES], or_matching=_ON_HUB)
    for value in map(notebook.values.get, parameters):
        for name in value if isinstance(value, list) else [value]:
            network(notebook, when=name in ("dnn", "untrained"))
            if is_architecture(name):
                notebook.needs("02", {"architecture": name}, _for_listeners(notebook), called=name)
            if name == "nagamine" and "nagamine_epochs" not in notebook.values:
                notebook.needs("03", {"model": name}, without=["recordings"])


def model(notebook: Any) -> None:
    """``model`` names one, by default 02's network. Any other keeps its result apart."""
    if (name := notebook.values["model"]) not in (None, "dnn"):
        notebook.own_folder(name)
    notebook.none_means("model", "dnn")
    models(notebook, "model")


def recordings(notebook: Any, stimuli: str | None) -> None:
    """``recordings`` is a study. Notebook 07 prepares it, unless that has been done."""
    notebook.reads("recordings", words=["ecog-sounds"])
    folder = notebook.values["recordings"]
    if folder and not any(Path(folder).glob("responses/*.nc")):
        values = {"recordings": folder, "stimuli": stimuli}
        if notebook.values.get("distance") == "crossnobis":
            values["distance"] = "crossnobis"
        notebook.needs("07", values, without=["subjects", "distance", "seed"], strict=True)


def subjects(notebook: Any) -> None:
    """One person's result is kept apart, since it may be one job of an array."""
    if len(chosen := notebook.values["subjects"] or []) == 1:
        notebook.own_folder(f"subject-{chosen[0]}")


def simulated_region(notebook: Any, mask: str | list[str] = "auditory") -> None:
    """Without recordings, refuse a misspelt ``region``, and one outside the simulated mask."""
    if not notebook.values["recordings"]:
        from . import brain

        brain.region_patch(brain.cortex_sites(mask), notebook.values["region"] or "all")
