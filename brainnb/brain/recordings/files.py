"""Finding each person's files in a lab's folder, and the trials that readers make of them."""

import contextlib
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import mne
import xarray as xr

from ...store import visible_files
from ...text import name_some

_KINDS = {
    "epochs": r"[-_]epo\.fif(\.gz)?$",
    "evoked": r"[-_]ave\.fif(\.gz)?$",
    "estimates": r"\.(stc|h5)$",
    "arrays": r"\.(nc|npz)$",
}
_HELPERS = r"[-_](inv|fwd|cov|trans)\.fif(\.gz)?$"
_RUN = r"[-_]?(?:(?:run|sess|session|ses|block|rep)[-_]?\d+|ses-[a-z0-9]+)"
DEPOSIT = r"(.+?)_sess-\d+_(cond-\d+)"


@dataclass(frozen=True)
class PersonFiles:
    name: str
    kind: str  # epochs, evoked, estimates, arrays or bids
    data: list[Path]
    helpers: list[Path]  # inverse, forward, covariance and transform files

    def helper(self, kind: str) -> Path | None:
        found = [file for file in self.helpers if re.search(rf"[-_]{kind}\.fif", file.name.lower())]
        if len(found) > 1:
            raise ValueError(
                f"{self.name} has several -{kind}.fif files; keep one: {name_some(found)}."
            )
        return found[0] if found else None


@dataclass(frozen=True)
class Trials:
    """One person's trials as they were recorded, with the event name of each."""

    events: list[str]
    data: mne.BaseEpochs | xr.DataArray  # an array is trial x site x time_ms, or holds RDMs
    codes: dict[str, int]  # trigger codes, where events have them
    n_rejected: int = 0


def find_people(folder: str | Path) -> list[PersonFiles]:
    """Group a folder's recordings by person: a subfolder each, or else the start of a file name."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise ValueError(f"recordings must be a folder, and {root} is not one.")
    files = visible_files(root)
    helpers, kinds = defaultdict(list), defaultdict(lambda: defaultdict(list))  # type: ignore[var-annotated]
    is_bids = (root / "dataset_description.json").exists() and any(
        root.glob("sub-*/**/*_events.tsv")
    )
    for file in files:
        name = file.name.lower()
        kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, name)), None)
        if is_bids:
            kind = "bids" if file.relative_to(root).parts[0].startswith("sub-") else None
        if re.search(_HELPERS, name):
            helpers[_person_name(file, root)].append(file)
        elif kind and not re.search(r"_split-(?!0*1_)", name):  # MNE follows on from the first part
            kinds[_person_name(file, root)][kind].append(file)
    if not kinds:
        raise ValueError(
            f"{root} holds no recordings. They are *-epo.fif, *-ave.fif, *.stc, *.h5, *.nc or "
            "*.npz files, or a BIDS data set."
        )
    people = []
    for name, own in sorted(kinds.items()):
        kind = next(kind for kind in [*_KINDS, "bids"] if kind in own)  # the least processed
        _require_one_recording(name, kind, [file.relative_to(root) for file in own[kind]])
        people.append(PersonFiles(name, kind, own[kind], helpers[name]))
    return people


def _require_one_recording(name: str, kind: str, files: list[Path]) -> None:
    """Files are pooled only as runs, never as other people or other versions of the same data."""
    places = (file if kind == "epochs" else file.parent for file in files)
    variants = {
        re.sub(rf"{_RUN}|\b(lh|rh|left|right)\b|/", "", place.as_posix().lower())
        for place in places
    }
    if len(variants) > 1 and kind != "bids":  # BIDS says itself whose each file is
        raise ValueError(
            f"The files of {name} may not be runs of one recording: {name_some(files, 4)}. Give "
            "each person their own folder, and let their files differ only in run-1, run-2, ..."
        )


def _person_name(file: Path, root: Path) -> str:
    relative = file.relative_to(root)
    if match := re.search(r"\bsub-[a-z0-9]+", relative.as_posix(), re.I):
        return match[0]
    if match := re.match(DEPOSIT, file.name):
        return match[1]
    if len(relative.parts) > 1:
        return relative.parts[0]
    return re.sub(rf"({_RUN})*([-_][a-z]+\.fif(\.gz)?|\.\w+)$", "", file.name, flags=re.I)


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an error that names the file."""
    try:
        with mne.use_log_level("warning"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "Invalid tag")  # MNE only warns of a cut-off file
            yield
    except (
        OSError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RuntimeError,
        EOFError,
        Warning,
        zipfile.BadZipFile,
    ) as error:
        raise ValueError(f"{path} is damaged, or cannot be read: {error}") from error
