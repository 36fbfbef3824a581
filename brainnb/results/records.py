"""Finished results: where each one lives, what it needs, and whether it is stale."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from ..store import FORMAT_VERSION, fingerprint, read_json, recover
from .parameters import MODEL_NAMES, NOTEBOOKS, PLACEMENT, input_fingerprints

_, TRAINING, SELECTIVITY, MAPPING, RELOCATION, _, RECORDINGS, PRETRAINED = NOTEBOOKS


@dataclass(frozen=True)
class Result:
    """One notebook's folder. ``result / "name"`` is a file in it."""

    folder: Path
    results_dir: Path | None = None  # if the folder is not there yet

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def exists(self) -> bool:
        recover(self.folder)
        return (self / "record.json").exists()

    @property
    def record(self) -> dict[str, Any]:
        if not self.exists():
            raise FileNotFoundError(f"{self.folder} holds no finished result.")
        record = read_json(self / "record.json")
        if record["format_version"] > FORMAT_VERSION:
            raise ValueError(f"{self.folder} was written by a later brainnb. Upgrade to open it.")
        return record

    @property
    def parameters(self) -> dict[str, Any]:
        return self.record["parameters"]

    @property
    def summary(self) -> dict[str, Any]:
        return read_json(self / "summary.json")

    def array(self, name: str) -> xr.DataArray:
        return xr.load_dataarray(self / f"{name}.nc", engine="h5netcdf")

    def dataset(self, name: str) -> xr.Dataset:
        return xr.load_dataset(self / f"{name}.nc", engine="h5netcdf")

    def json(self, name: str) -> Any:
        return read_json(self / f"{name}.json")

    def link(self, name: str) -> Path:
        """A folder outside this result that it refers to."""
        return ((self.results_dir or self.folder.parent) / self.record["links"][name]).resolve()


def folder_name(notebook: str, parameters: dict[str, Any]) -> str:
    """Another model, or one person of a job array, gets a folder beside the usual one."""
    parts = [notebook]
    model, subjects = parameters.get("model"), parameters.get("subjects")
    if notebook in (SELECTIVITY, MAPPING) and model not in (None, "dnn"):
        parts.append(
            model if model in MODEL_NAMES else f"{Path(model).stem}-{fingerprint(model)[:6]}"
        )
    if notebook == MAPPING and subjects is not None and len(subjects) == 1:
        parts.append(f"subject-{subjects[0]}")
    return ".".join(re.sub(r"[^\w-]", "_", part) for part in parts)


def prerequisites(notebook: str, parameters: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The notebooks whose results this one reads, each with the values that it must have."""
    model, recordings = parameters.get("model"), parameters.get("recordings")
    if notebook == MAPPING and recordings:
        _require_model_and_stimuli(parameters)
    if notebook in (RECORDINGS, PRETRAINED) and recordings and not parameters.get("stimuli"):
        raise ValueError(
            "With recordings, name stimuli too: the folder of audio that people heard."
        )
    needs: dict[str, dict[str, Any]] = {}
    named = {model or "dnn", parameters.get("beside") if notebook == SELECTIVITY else None}
    if notebook in (SELECTIVITY, MAPPING) and named & {"dnn", "untrained"}:
        needs[TRAINING] = {}
    if notebook in (RELOCATION, PRETRAINED) or (notebook == MAPPING and not recordings):
        needs[TRAINING] = {}
    if notebook == MAPPING and model == "nagamine":
        needs[SELECTIVITY] = {"model": model}
    if notebook in (MAPPING, PRETRAINED) and recordings and not _is_prepared(recordings):
        # Saved activations stand in for the audio too.
        needs[RECORDINGS] = {} if parameters.get("stimuli") or not model else {"stimuli": model}
    if notebook == RELOCATION:
        needs[MAPPING] = {"model": "dnn"} if model else {}
    return needs


def _is_prepared(recordings: str) -> bool:
    return any(Path(recordings).glob("responses/*.nc"))


def _require_model_and_stimuli(parameters: dict[str, Any]) -> None:
    model = parameters.get("model")
    if not model or not (parameters.get("stimuli") or model.endswith(".nc")):
        raise ValueError(
            "With recordings, name both model and stimuli, so that the small default network and "
            "the sample words never stand in by accident. Notebook 02's network is model 'dnn'."
        )


def why_stale(result: Result, given: dict[str, Any], inputs_dir: Path) -> str | None:
    """Why a result does not fit the given parameters or its own inputs; None if it does."""
    if not result.exists():
        return "there is no result yet"
    record = result.record
    wanted = record["parameters"] | {k: v for k, v in given.items() if k in record["parameters"]}
    contents = input_fingerprints(wanted)
    for name, value in wanted.items():
        before = record["parameters"][name]
        if name in contents and name in record["inputs"]:
            if contents[name] != record["inputs"][name]:
                return f"the files of {name} have changed"
        elif name not in PLACEMENT and _meaning(name, value) != _meaning(name, before):
            return f"{name} was {before!r} and is now {value!r}"
    for name, identity in record["upstream"].items():
        upstream = Result(inputs_dir / name)
        if not upstream.exists() or upstream.record["identity"] != identity:
            return f"{name} has changed"
    missing = [name for name in record["links"] if not result.link(name).exists()]
    return f"its {missing[0]} are no longer there" if missing else None


def _meaning(name: str, value: Any) -> Any:
    return value or {"model": "dnn", "stimuli": "sample"}.get(name, value)
