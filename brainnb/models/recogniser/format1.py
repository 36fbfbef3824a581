"""Networks that release 0.1.0 saved, whose files state neither activations nor training speech."""

from pathlib import Path
from typing import Any

import torch

from ... import phones
from ...model_names import PLACEMENTS
from ...speech import read_split
from ...store import read_json
from ..training_speech import TrainingSpeech, mark_recordings, outline_marks

_UNKNOWN = TrainingSpeech(is_complete=False)
_TRAINING = "02_dnn_training"
_SELECTIVITY = "03_node_selectivity"
_RELOCATION = "05_bottleneck_relocation"


def upgrade(
    about: dict[str, Any], tensors: dict[str, torch.Tensor], path: Path
) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """The description and tensors of the same network in format 2."""
    widths, activations = about["widths"], [about["activation"]] * len(about["widths"])
    if about["activation"] != "sigmoid":
        activations = ["relu" if 3 * width > widths[0] else "linear" for width in widths]
    adapted_on = about["notes"].get("adapted_on", [])
    if not adapted_on:
        tensors = {name: value for name, value in tensors.items() if not name.endswith(".scale")}
    trained_on = _training_speech(path.resolve()) + TrainingSpeech(frozenset(adapted_on))
    return about | {
        "format_version": 2,
        "kind": "FeedForward",
        "architecture": {"widths": widths, "activations": activations},
        "history": about["notes"].get("history", []),
        "trained_on": trained_on.marks,
        "trained_on_is_complete": trained_on.is_complete,
        "adapted_on": adapted_on,
    }, tensors


def _training_speech(path: Path) -> TrainingSpeech:
    """What the result around a network tells of the speech that it was trained on."""
    if path.stem not in ("network", "adapted", *PLACEMENTS):  # somebody put it there
        return _UNKNOWN
    folder = path.parent
    record = _record(folder)
    if record.get("notebook") == _SELECTIVITY:
        return _from_corpus(record["parameters"])
    if record.get("notebook") == _RELOCATION:  # it trains on the alignments of 02
        folder = folder.parent / _TRAINING
        if _record(folder).get("identity") != record["upstream"].get(_TRAINING):
            return _UNKNOWN
    if _record(folder).get("notebook") == _TRAINING and (folder / "alignments.json").exists():
        return _from_alignments(folder / "alignments.json")
    return _UNKNOWN


def _record(folder: Path) -> dict[str, Any]:
    record = read_json(folder / "record.json") if (folder / "record.json").exists() else {}
    return record if record.get("format_version") == 1 else {}


def _from_alignments(path: Path) -> TrainingSpeech:
    """These outlast the corpus, which may have been moved or renamed since."""
    train, validation, _ = read_json(path)
    marks: set[str] = set()
    for name, columns in (train | validation).items():
        words = dict(zip(columns["word_number"], columns["word"], strict=True))
        spoken = [word for number, word in words.items() if number >= 0]
        marks |= outline_marks(name, spoken, max(columns["end_ms"]))
    return TrainingSpeech(frozenset(marks))


def _from_corpus(used: dict[str, Any]) -> TrainingSpeech:
    sources = [source for source in (used["corpus"], used["test_corpus"]) if source]
    if not all(source == "sample" or Path(source).is_dir() for source in sources):
        return _UNKNOWN
    try:
        table = phones.table(used["phone_table"])
        split = read_split(used["corpus"], used["test_corpus"], used["n_utterances"], table)
    except (OSError, ValueError):  # the network must open, whatever has become of its corpus
        return _UNKNOWN
    return mark_recordings(split.train + split.validation)
