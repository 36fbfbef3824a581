"""The notebooks, and checking parameters against their ``parameters`` cells."""

import ast
import difflib
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..store import fingerprint, read_json

NOTEBOOKS = (
    "01_front_end",
    "02_dnn_training",
    "03_node_selectivity",
    "04_rsa_mapping",
    "05_bottleneck_relocation",
    "06_band_recognisers",
    "07_your_recordings",
    "08_pretrained_models",
)
# These say where work is done or kept, so changing them makes no result stale.
PLACEMENT = ("results_dir", "inputs_dir", "device", "scheduler")
MODEL_NAMES = ("dnn", "nagamine", "untrained", "gammatone", "envelope", "wav2vec2", "whisper")

_CORPORA = ("sample", "mini-librispeech", "mini-librispeech-dev")
# Parameters that name a file or folder, with the words that may stand for one.
_INPUTS: dict[str, tuple[str, ...]] = {
    "corpus": _CORPORA,
    "test_corpus": _CORPORA,
    "stimuli": ("sample",),
    "model": MODEL_NAMES,
    "beside": MODEL_NAMES,
} | dict.fromkeys(["language_model", "recordings", "phone_table", "mapping", "control_rdms"], ())
_RECIPES = ("paper", "modern")
_CHOICES = {
    "recipe": _RECIPES,
    "comparison_recipe": _RECIPES,
    "distance": ("correlation", "crossnobis"),
    "model_distance": ("correlation", "euclidean"),
    "planted": ("usual", "random"),
    "space": ("source", "sensor"),
    "channels": ("all", "meg", "eeg"),
    "locked_to": ("file", "sound"),
}
_MAY_BE_ZERO = (
    "seed",
    "n_realignments",
    "radius_mm",
    "rings",
    "planted_strength",
    "sensor_radius_mm",
)
_MAY_BE_NEGATIVE = ("first_latency_ms", "last_latency_ms", "audio_delay_ms")
_TYPES: dict[str, type] = {kind.__name__: kind for kind in (bool, int, float, str, list)}
_TYPES |= dict.fromkeys(["None", "Optional"], type(None))


class Parameter(NamedTuple):
    default: Any
    types: tuple[type, ...]


def packaged_notebooks() -> Path:
    """The notebooks that came with the package: inside it, or beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (
        package / "notebooks" if (package / "notebooks").exists() else package.parent / "notebooks"
    )


def notebook_path(name: str) -> Path:
    """The user's copy in ``./notebooks`` if there is one, and otherwise the packaged notebook."""
    own = Path("notebooks", f"{name}.ipynb")
    return own.resolve() if own.exists() else packaged_notebooks() / own.name


def full_name(name: str) -> str:
    """The notebook meant by "4", "04" or a file name."""
    for notebook in NOTEBOOKS:
        if Path(name).stem in (notebook, notebook[:2], notebook[1]):
            return notebook
    raise ValueError(f"There is no notebook {name!r}. There are: {', '.join(NOTEBOOKS)}.")


def parse_cell(source: str) -> dict[str, Parameter]:
    """The plain assignments of a cell. A type comes from the annotation, or else the value."""
    found = {}
    for line in ast.parse(source).body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
            try:
                default = ast.literal_eval(line.value)
            except ValueError:
                default = None
            if isinstance(line, ast.AnnAssign):
                names = re.findall(r"\w+", ast.unparse(line.annotation))
                types = tuple(_TYPES.get(name, object) for name in names if name != "Union")
                found[ast.unparse(line.target)] = Parameter(default, types)
            else:
                kind = object if default is None else type(default)
                found[ast.unparse(line.targets[0])] = Parameter(default, (kind,))
    return found


def code_cells(path: Path, tag: str | None = None) -> list[str]:
    return [
        "".join(cell["source"])
        for cell in read_json(path)["cells"]
        if cell["cell_type"] == "code" and (tag is None or tag in cell["metadata"].get("tags", []))
    ]


def declared(path: Path) -> dict[str, Parameter]:
    return parse_cell("\n".join(code_cells(path, "parameters")))


def defaults(name: str) -> dict[str, Any]:
    return {key: parameter.default for key, parameter in declared(notebook_path(name)).items()}


def check(given: dict[str, Any], own: dict[str, Parameter] | None = None) -> dict[str, Any]:
    """Refuse unknown names, wrong types and missing files; return the values as their types."""
    known: dict[str, Parameter] = {}
    for notebook in NOTEBOOKS:
        known = declared(notebook_path(notebook)) | known
    known |= own or {}
    for name in given:
        if name not in known:
            raise ValueError(f"There is no parameter {name!r}.{_nearest(name, known)}")
    return {name: _checked(name, value, known[name].types) for name, value in given.items()}


def _nearest(name: str, options: Any, cutoff: float = 0) -> str:
    matches = difflib.get_close_matches(str(name).lower(), list(options), 1, cutoff)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def _checked(name: str, value: Any, types: tuple[type, ...]) -> Any:
    value = _as_type(name, os.fspath(value) if isinstance(value, Path) else value, types)
    if name in _CHOICES and value not in _CHOICES[name]:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(_CHOICES[name])}.")
    if name == "device" and not re.fullmatch(r"(cpu|cuda|mps)(:\d+)?", value):
        raise ValueError(f"device is {value!r}; it must be cpu, cuda or mps.")
    is_limited = type(value) in (int, float) and name not in (*_MAY_BE_NEGATIVE, "subjects")
    if is_limited and not (value >= 0 if name in _MAY_BE_ZERO else value > 0):
        raise ValueError(f"{name} is {value}, which is too small.")
    if name in _INPUTS and isinstance(value, str) and value not in _INPUTS[name]:
        if _input_path(value).exists():
            return os.path.abspath(Path(value).expanduser())
        is_hub_name = (
            name in ("model", "beside") and value.count("/") == 1 and not Path(value).suffix
        )
        if not is_hub_name:
            hint = _nearest(value, _INPUTS[name], 0.6)
            raise ValueError(f"{name} is {value!r}, and there is no such file or folder.{hint}")
    return value


def _as_type(name: str, value: Any, types: tuple[type, ...]) -> Any:
    if isinstance(value, str):
        if value.lower() in ("none", "null", "") and type(None) in types:
            return None
        if str not in types or (list in types and value.startswith("[")):
            try:
                # YAML reads 1e-3 as text, and 010 as eight.
                is_number = re.fullmatch(r"-?[\d.]+(e-?\d+)?", value)
                value = (
                    (float if re.search("[.e]", value) else int)(value)
                    if is_number
                    else yaml.safe_load(value)
                )
            except (yaml.YAMLError, ValueError):
                raise ValueError(f"{name} is {value!r}, which cannot be read as a value.") from None
    if object in types or type(value) in types:
        return value
    if type(value) is int and float in types:
        return float(value)
    if type(value) is int and str in types:
        return str(value)
    if list in types and type(value) in (tuple, range, int, float, str):
        return list(value) if type(value) in (tuple, range) else [value]
    wanted = " or ".join(kind.__name__.replace("NoneType", "None") for kind in types)
    raise ValueError(f"{name} is {value!r}; it must be {wanted}.")


def _input_path(value: str) -> Path:
    """The file in a value, which for a model may be ``file.py:function``."""
    return Path(value.rpartition(":")[0] if ".py:" in value else value).expanduser()


def anatomy_files(subjects: Path, subject: str = "*") -> list[Path]:
    """The files of a FreeSurfer folder that forward models and morphing read."""
    patterns = ("bem/*.surf", "surf/?h.white", "surf/?h.sphere*")
    return sorted(file for pattern in patterns for file in subjects.glob(f"{subject}/{pattern}"))


def input_fingerprints(parameters: dict[str, Any]) -> dict[str, str]:
    """The content of the files and folders that the parameters name."""
    found = {}
    for name, value in parameters.items():
        files = []
        if name in _INPUTS and isinstance(value, str) and value not in _INPUTS[name]:
            files, value = [_input_path(value)], value.partition(".py:")[2]
        elif name in ("mask", "region", "pretrained"):
            files = [_input_path(str(item)) for item in value or []]
        elif name == "subjects_dir" and value:
            files = anatomy_files(_input_path(value))
        if files := [file for file in files if file.exists()]:
            found[name] = fingerprint(*files, value)
    return found
