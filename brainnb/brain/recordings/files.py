"""Finding each person's files in a lab's folder."""

import contextlib
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import mne
from scipy.io.matlab import MatReadError

from ... import downloads
from ...store import visible_files
from ...text import name_some

_FIF = r"\.fif(\.gz)?$"
_HELPERS = rf"[-_](inv|fwd|cov|trans){_FIF}"
_NO_TRIALS = rf"[-_](ica|proj|eve|annot|bem|sol|src|head|fiducials|[a-z]cg-epo|eog-epo){_FIF}"
# Of a person who has several kinds, the first is read.
_KINDS = {
    "epochs": rf"[-_]epo{_FIF}",
    "evoked": rf"[-_]ave{_FIF}",
    "estimates": r"\.(stc|h5)$",
    "arrays": r"\.(nc|npz)$",
    "raw": rf"\.(vhdr|edf|bdf|set|con|sqd|ds)$|{_FIF}",
    "matlab": r"\.mat$",
}
_NOBODY = r"empty[-_]?room|(\b|_)erm(\b|_)|\bsub-average\b|-average-response\.mat$"
_RUN = r"[-_]?(?:(?:run|sess|session|ses|block|rep|part|split)[-_]?\d+|ses-[a-z0-9]+)"
DEPOSIT = r"(.+?)_sess-\d+_(cond-\d+)"
ONE_ELECTRODE = r"(.+)-response\.mat$"
_CUT_OFF = "Invalid tag|Omitted .* outside data range|Number of records from the header"


@dataclass(frozen=True)
class PersonFiles:
    name: str
    kind: str  # bids, or one of _KINDS
    root: Path
    data: list[Path]
    others: list[Path]  # the rest of their files: head models, logs, sidecars
    n_conditions: int = 0  # the highest cond-... of anybody's files

    def helper(self, kind: str) -> Path | None:
        """Their inverse, forward model, covariance or transform: "inv", "fwd", "cov", "trans"."""
        found = [file for file in self.others if re.search(f"[-_]{kind}{_FIF}", file.name.lower())]
        found = same_recording(found, self.data) or found
        if len(found) > 1:
            raise ValueError(
                f"{self.name} has several -{kind}.fif files; keep one: {name_some(found)}."
            )
        return found[0] if found else None


def find_people(
    folder: str | Path,
    task: Sequence[str] = (),
    session: Sequence[str] = (),
    channels: str = "all",
    file_pattern: str | None = None,
) -> list[PersonFiles]:
    """Group a folder's recordings by person.

    Parameters
    ----------
    folder : path
        A person is a ``sub-...`` in a path, or else a subfolder, or else the start of a file name.
        "ecog-sounds" downloads that study.
    task, session : list of str
        The ``task-...`` and ``ses-...`` to read. Several tasks are refused unless they are named.
    channels : str
        Chooses between a BIDS data set's ``meg`` and ``eeg`` folders, where it has both.
    file_pattern : str, optional
        Only recordings whose names match it are read, such as "*highgamma*".

    Returns
    -------
    list
        For each person: ``name``, the ``kind`` of recording, and its files as ``data``.
    """
    is_download = folder == downloads.ECOG
    root = (
        downloads.ecog_folder("individual-electrodes") if is_download else Path(folder).expanduser()
    )
    if not root.is_dir():
        raise ValueError(f"recordings must be a folder, and {root} is not one.")
    everything = [file.relative_to(root) for file in visible_files(root)]
    files = in_order({_whole_recording(file) for file in everything})
    is_bids = (root / "dataset_description.json").exists() and any(map(_is_bids_raw, files))
    owned = defaultdict(list)
    for file in files:
        if not re.search(_NOBODY, file.as_posix().lower()):
            owned[person_name(file, root)].append(file)
    found = {
        name: _recordings(
            [file for file in own if file.match(file_pattern or "*")], is_bids, channels
        )
        for name, own in owned.items()
    }
    candidates = [file for _, own in found.values() for file in own]
    if not candidates and file_pattern:
        raise ValueError(
            f"file_pattern is {file_pattern!r}, and no recording in {root} matches it."
        )
    if not candidates:
        raise ValueError(
            f"{root} holds no recordings. They are .vhdr, .edf, .bdf, .set, .fif, .con, .sqd, .ds, "
            ".stc, .h5, .nc, .npz or .mat files, loose or in BIDS."
        )
    chosen = set(_choose(_choose(candidates, "ses", session), "task", task, root))
    numbers = [int(match[1]) for file in chosen if (match := re.search(r"cond-(\d+)", file.name))]
    people = []
    for name, (kind, own) in sorted(found.items()):
        data = [file for file in own if file in chosen]
        if own and not data:
            warnings.warn(f"{name} has no file of that task or session.", stacklevel=2)
        if data:
            _require_one_recording(name, kind, data)
            others = [root / file for file in owned[name] if file not in own]
            paths = [root / file for file in data]
            people.append(PersonFiles(name, kind, root, paths, others, max(numbers, default=0)))
    return people


def in_order(files: Iterable[Path]) -> list[Path]:
    """Sorted as people count: run-2 comes before run-10."""
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(12), str(file)))


def entity(file: Path, key: str) -> str | None:
    """The label after ``key-`` in a BIDS name, such as the "words" of ``task-words``."""
    labels = re.findall(rf"(?:^|[_/]){key}-([a-z0-9]+)", "/".join(file.parts[-3:]), re.I)
    return labels[-1].lower() if labels else None


def same_recording(files: list[Path], recordings: list[Path]) -> list[Path]:
    """The files that are of no other task or session than the recordings."""
    for key in ("task", "ses"):
        labels = {entity(file, key) for file in recordings}
        files = [file for file in files if None in labels or entity(file, key) in (None, *labels)]
    return files


def _whole_recording(file: Path) -> Path:
    """A CTF recording is a folder."""
    return next((place for place in file.parents[::-1] if place.suffix.lower() == ".ds"), file)


def _is_bids_raw(file: Path) -> bool:
    is_recording = re.search(_KINDS["raw"], file.name.lower())
    return bool(is_recording and re.match(r"sub-.*_task-.*_(meg|i?eeg)\.\w+$", file.as_posix()))


def _recordings(files: list[Path], is_bids: bool, channels: str) -> tuple[str, list[Path]]:
    """The kind of recording that is read for a person, and its files."""
    # MNE follows on from the first part of a file that it split.
    wholes = {file.with_name(f"{file.stem}-{n}.fif") for file in files for n in range(1, 20)}
    files = [
        file
        for file in files
        if not re.search(rf"{_HELPERS}|{_NO_TRIALS}|_split-(?!0*1_)", file.name.lower())
        and file not in wholes
    ]
    if is_bids:
        files = list(filter(_is_bids_raw, files))
        return "bids", [file for file in files if file.parent.name == channels] or files
    for kind, pattern in _KINDS.items():
        if own := [file for file in files if re.search(pattern, file.name.lower())]:
            # MNE-BIDS-Pipeline keeps the epochs of every step beside the last.
            return kind, [file for file in own if "_proc-clean" in file.name] or own
    return "", []


def _choose(
    files: list[Path], key: str, wanted: Sequence[str], root: Path | None = None
) -> list[Path]:
    """The files of the wanted sessions or tasks. Given ``root``, several need to be named."""

    def plain(label: object) -> str:
        return str(label).lower().removeprefix(f"{key}-").lstrip("0")

    wanted = [wanted] if isinstance(wanted, str) else wanted
    parameter = "session" if key == "ses" else key
    labels = sorted({label for file in files if (label := entity(file, key))})
    if strangers := [one for one in wanted if plain(one) not in map(plain, labels)]:
        known = name_some(labels) or f"none: no file has {key}-... in its name"
        raise ValueError(f"{parameter} is {strangers[0]!r}, but the recordings have {known}.")
    if root and not wanted and len(labels) > 1:
        # Rest and noise recordings have no events.
        wanted = sorted({entity(f, key) or "" for f in files if events_file(root / f).exists()})
        if len(wanted) != 1:
            raise ValueError(
                f"The recordings hold the tasks {name_some(labels)}. Set task to the one in which "
                "people heard the stimuli, or to a list of those."
            )
    return [f for f in files if not wanted or plain(entity(f, key)) in map(plain, wanted)]


def events_file(recording: Path) -> Path:
    """Where BIDS puts a recording's own events."""
    return recording.with_name(re.sub(r"(_split-\d+)?_[^_]*$", "", recording.name) + "_events.tsv")


def _require_one_recording(name: str, kind: str, files: list[Path]) -> None:
    """Files are pooled only as runs, never as other people or other versions of the same data."""
    places = (file if kind in ("epochs", "raw", "bids") else file.parent for file in files)
    variants = {
        re.sub(rf"{_RUN}|_?task-[a-z0-9]+|\b(lh|rh|left|right)\b|/", "", place.as_posix().lower())
        for place in places
    }
    if len(variants) == 1:
        return
    if kind == "bids" and len({file.parent.name for file in files}) > 1:
        raise ValueError(f"{name} has recordings of several kinds. Set channels to meg or eeg.")
    raise ValueError(
        f"The files of {name} may not be runs of one recording: {name_some(files, 4)}. Give "
        "each person their own folder, and let their files differ only in run-1, run-2, ...; or "
        "choose among them with file_pattern."
    )


def person_name(file: Path, root: Path) -> str:
    """Whose a file is, from its path within ``root``."""
    if match := re.search(r"\bsub-[a-z0-9]+", file.as_posix(), re.I):
        return match[0]
    if match := re.match(DEPOSIT, file.name):
        return match[1]
    if len(file.parts) > 1:
        return file.parts[0]
    if re.match(ONE_ELECTRODE, file.name):
        return "electrodes"
    endings = r"[-_](raw|meg|i?eeg|t?sss|mc|epo|ave|inv|fwd|cov|trans|task-[a-z0-9]+)"
    name = re.sub(rf"({_RUN}|{endings})*(-\d\.fif|{_FIF}|\.\w+$)", "", file.name, flags=re.I)
    return name or root.resolve().name


@contextlib.contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn what a library raises on a damaged file into an error that names the file."""
    try:
        with mne.use_log_level("warning"), warnings.catch_warnings():
            warnings.filterwarnings("error", _CUT_OFF)  # of which MNE only warns
            warnings.filterwarnings("ignore", "This filename .* does not conform")
            yield
    except Warning as error:
        raise ValueError(f"{path} is damaged or cut off: {error}") from error
    except TypeError as error:  # a slip in the code, rather than in the file
        error.add_note(f"This happened while {path} was being read.")
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        AttributeError,
        AssertionError,
        RuntimeError,
        EOFError,
        MatReadError,
        zipfile.BadZipFile,
    ) as error:
        raise ValueError(f"{path} is damaged, or cannot be read: {error}") from error
