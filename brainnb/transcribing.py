"""The command ``brainnb transcribe``."""

import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from . import decoding, models, user_code
from .model_names import is_architecture
from .results import Result
from .results.records import finished
from .results.staleness import remedy, shortest, staleness
from .speech.audio import rate_and_duration
from .speech.textgrids import write_tiers
from .store import Cache

_TRAINING = "02_dnn_training"


def transcribe_files(
    files: Sequence[Path],
    results_dir: Path,
    model: str | None = None,
    language_model: str | None = None,
    textgrid_dir: Path | None = None,
) -> None:
    """Print each file's words. Whatever can be refused is refused before the first."""
    durations_ms = [rate_and_duration(file)[1] for file in files]
    grids = _new_textgrids(files, textgrid_dir) if textgrid_dir else {}
    result = _recogniser(results_dir, model)
    make = user_code.function(model) if model and is_architecture(model) and ":" in model else None
    network = models.load_network(result / "network.safetensors", make)
    language_model = language_model or result.parameters["language_model"]
    print(_about(result, language_model), file=sys.stderr, flush=True)

    text = [] if language_model else _training_text(result)
    graph = decoding.sentence_graph(network.tying, language_model, text, _cache_of(result))
    weights = decoding.Weights(*(result.summary[name] for name in decoding.Weights._fields))
    for file, duration_ms in zip(files, durations_ms, strict=True):
        words = models.transcribe(file, network, graph, weights)
        print(f"{file}\t" * (len(files) > 1) + " ".join(words.word), flush=True)
        if file in grids:
            grids[file].parent.mkdir(parents=True, exist_ok=True)
            write_tiers({"words": words[["start_ms", "end_ms", "word"]]}, duration_ms, grids[file])


def _new_textgrids(files: Sequence[Path], folder: Path) -> dict[Path, Path]:
    grids: dict[Path, Path] = {}
    for file in files:
        grid = folder / f"{file.stem}.TextGrid"
        if grid.exists():
            raise ValueError(f"{grid} exists already. Choose another folder for the TextGrids.")
        if grid in grids.values():
            raise ValueError(f"Two of the files would both get {grid}. Give them in two commands.")
        grids[file] = grid
    return grids


def _recogniser(results_dir: Path, model: str | None) -> Result:
    """The one that is named, or else the one that was trained on most speech."""
    found = [one for one in finished(results_dir) if one.record["notebook"] == _TRAINING]
    if model and Result(Path(model)).exists():
        found = [Result(Path(model))]
    elif model:
        file, colon, function = model.rpartition(":")
        name = f"{Path(file).expanduser().absolute()}:{function}" if colon else model
        wanted = "BN7" if name == "dnn" else name
        found = [one for one in found if one.parameters.get("architecture", "BN7") == wanted]
    if not found or found[0].record["notebook"] != _TRAINING:
        raise ValueError(
            f"{results_dir} holds no recogniser{f' called {model}' if model else ''}. Train one "
            "with 'brainnb run 02 -f librispeech-tdnn', or a small one with 'brainnb run 02'."
        )
    return max(found, key=lambda one: (_training_part(one).minutes, -one.summary["wer"]))


def _training_part(result: Result) -> pd.Series:
    return pd.read_csv(result / "corpus.csv", index_col="part").loc["train"]


def _about(result: Result, language_model: str | None) -> str:
    part, corpus = _training_part(result), result.parameters["corpus"]
    source = "telephone prompts" if corpus == "sample" else Path(corpus).name
    amount = f"{part.minutes:.0f} minutes of {source}"
    speakers = "one speaker" if part.speakers == 1 else f"{part.speakers:.0f} speakers"
    lines = [f"{shortest(result.folder)} was trained on {amount}, by {speakers}."]
    if not language_model:
        lines.append("It knows only the words of that speech.")
    if corpus == "sample":
        lines.append("For any other speech, train a real one: brainnb run 02 -f librispeech-tdnn")
    if stale := staleness(result):
        lines.append(f"Its result is stale: {stale.reason}. To renew it: {remedy(stale)}")
    return " ".join(lines)


def _training_text(result: Result) -> list[list[str]]:
    """The transcripts, from alignments that outlast the corpus."""
    text = []
    for columns in result.json("alignments")[0].values():
        words = dict(zip(columns["word_number"], columns["word"], strict=True))
        text.append([word for number, word in words.items() if number >= 0])
    return text


def _cache_of(result: Result) -> Cache:
    return Cache(result.folder.parent / "cache")
