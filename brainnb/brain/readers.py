"""Finding each person's files in a lab's folder, and reading them as labelled trials."""

import contextlib
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import xarray as xr

from .. import jobs
from ..results import visible_files
from ..text import name_some
from .cortex import HEMISPHERES, vertex_sites
from .sources import BASELINE_S

_KINDS = {
    "epochs": r"[-_]epo\.fif(\.gz)?$",
    "evoked": r"[-_]ave\.fif(\.gz)?$",
    "estimates": r"\.(stc|h5)$",
    "arrays": r"\.(nc|npz)$",
}
_HELPERS = r"[-_](inv|fwd|cov|trans)\.fif(\.gz)?$"
_DEPOSIT = r"(.+?)_sess-\d+_(cond-\d+)"
_BIDS_EPOCH_S = (-0.3, 1.3)
_MAX_HEAD_SHIFT_M = 0.005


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
        elif kind:
            kinds[_person_name(file, root)][kind].append(file)
    if not kinds:
        raise ValueError(
            f"{root} holds no recordings. They are *-epo.fif, *-ave.fif, *.stc, *.h5, *.nc or *.npz "
            "files, or a BIDS data set."
        )
    people = []
    for name, own in sorted(kinds.items()):
        kind = next(kind for kind in [*_KINDS, "bids"] if kind in own)  # the least processed
        people.append(PersonFiles(name, kind, own[kind], helpers[name]))
    return people


def _person_name(file: Path, root: Path) -> str:
    relative = file.relative_to(root)
    if match := re.search(r"\bsub-[a-z0-9]+", relative.as_posix(), re.I):
        return match[0]
    if match := re.match(_DEPOSIT, file.name):
        return match[1]
    if len(relative.parts) > 1:
        return relative.parts[0]
    return re.sub(
        r"([-_](run|ses|block)[-_]?\d+)*([-_][a-z]+\.fif(\.gz)?|\.\w+)$", "", file.name, flags=re.I
    )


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


def read_trials(person: PersonFiles, label_column: str | None = None) -> Trials:
    """Read a person's files. Events are named by ``label_column`` of the metadata, if given."""
    if person.kind == "estimates":
        return _read_estimates(person)
    if person.kind == "arrays":
        return _read_array(person)
    if person.kind == "bids":
        runs = [
            _read_bids(file, label_column)
            for file in person.data
            if file.name.endswith("_events.tsv")
        ]
    elif person.kind == "epochs":
        runs = [_read_epochs(file, label_column) for file in person.data]
    else:
        runs = [_read_evoked(file) for file in person.data]
    return _join_runs(runs, person.name)


def _from_epochs(epochs: mne.BaseEpochs, label_column: str | None, path: Path) -> Trials:
    n_rejected = sum(bool(log) and "IGNORED" not in log for log in epochs.drop_log)
    if label_column is None:
        names = {code: name for name, code in epochs.event_id.items()}
        return Trials(
            [names[code] for code in epochs.events[:, 2]], epochs, dict(epochs.event_id), n_rejected
        )
    columns = {} if epochs.metadata is None else {name.lower(): name for name in epochs.metadata}
    if label_column.lower() not in columns:
        raise ValueError(
            f"{path} has no metadata column {label_column!r}; it has: {name_some(columns.values())}."
        )
    return Trials(
        list(map(str, epochs.metadata[columns[label_column.lower()]])), epochs, {}, n_rejected
    )


def _read_epochs(path: Path, label_column: str | None) -> Trials:
    with naming(path):
        epochs = mne.read_epochs(path, proj=False)
    return _from_epochs(epochs, label_column, path)


def _read_evoked(path: Path) -> Trials:
    with naming(path):
        averages = [one for one in mne.read_evokeds(path, proj=False) if one.kind == "average"]
        epochs = _as_epochs(
            np.array([one.data for one in averages]), averages[0].info, averages[0].tmin
        )
    events = [one.comment for one in averages]
    if twice := [name for name, count in Counter(events).items() if count > 1]:
        raise ValueError(f"{path} holds more than one average for: {name_some(twice)}.")
    return Trials(events, epochs, {})


def _as_epochs(data: np.ndarray, info: mne.Info, tmin: float) -> mne.EpochsArray:
    return mne.EpochsArray(data, info, tmin=tmin, proj=False, verbose="error")


def _read_bids(events_file: Path, label_column: str | None) -> Trials:
    try:
        import mne_bids
    except ImportError as error:
        raise jobs.missing_extra("Reading BIDS", "mne-bids") from error
    with naming(events_file):
        place = mne_bids.get_bids_path_from_fname(events_file, check=False)
        raw = mne_bids.read_raw_bids(place.update(suffix=events_file.parent.name, extension=None))
        events, codes = mne.events_from_annotations(raw)
        metadata = mne_bids.events_file_to_annotation_kwargs(events_file)
        epochs = mne.Epochs(
            raw,
            events,
            codes,
            *_BIDS_EPOCH_S,
            (-BASELINE_S, 0),
            preload=True,
            proj=False,
            event_repeated="drop",
        )
    if label_column:
        rows = pd.DataFrame(metadata["extras"], metadata["onset"]).assign(
            trial_type=metadata["description"]
        )
        rows = rows[
            ~rows.index.duplicated() & ~rows.trial_type.str.lower().str.startswith(("bad", "edge"))
        ].sort_index()
        onsets_s = (epochs.events[:, 0] - raw.first_samp) / raw.info["sfreq"]
        with mne.use_log_level("error"):
            epochs.metadata = rows.reindex(onsets_s, method="nearest")
    return _from_epochs(epochs, label_column, events_file)


def _join_runs(runs: list[Trials], name: str) -> Trials:
    if len(runs) == 1:
        return runs[0]
    first = runs[0].data
    for other in (run.data for run in runs[1:]):
        if other.ch_names != first.ch_names or not np.array_equal(other.times, first.times):
            raise ValueError(f"The files of {name} differ in their channels or times.")
        heads = [epochs.info["dev_head_t"] for epochs in (first, other)]
        if (
            "meg" in first
            and all(heads)
            and np.linalg.norm(np.subtract(*(h["trans"][:3, 3] for h in heads))) > _MAX_HEAD_SHIFT_M
        ):
            raise ValueError(
                f"The head of {name} moved over 5 mm between files. Bring the runs to one position with Maxwell filtering."
            )
    joined = _as_epochs(
        np.concatenate([run.data.get_data(copy=False) for run in runs]), first.info, first.tmin
    )
    joined.info["bads"] = sorted({channel for run in runs for channel in run.data.info["bads"]})
    codes = {name: code for run in runs for name, code in run.codes.items()}
    return Trials(
        [event for run in runs for event in run.events],
        joined,
        codes,
        sum(run.n_rejected for run in runs),
    )


def _read_stc(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One hemisphere's vertices, times and vertex x time data. MNE reads only pairs of files."""
    words = np.fromfile(path, ">u4")
    n_vertices = int(words[2])
    n_times, values = int(words[3 + n_vertices]), words[4 + n_vertices :].view(">f4")
    first_ms, step_ms = words[:2].view(">f4").astype(float)
    data = values.reshape(n_times, n_vertices).T.astype(np.float32)
    return words[3 : 3 + n_vertices].astype(int), first_ms + step_ms * np.arange(n_times), data


def _hemisphere(path: Path) -> str:
    for text in (path.stem[-3:], *reversed(path.parts[-3:])):
        if match := re.search(r"(?<![a-z])(lh|rh|left|right)(?![a-z])", text.lower()):
            return f"{match[1][0]}h"
    raise ValueError(
        f"{path} does not say its hemisphere. End its name in -lh.stc, or put it in a folder named lh."
    )


def _read_estimates(person: PersonFiles) -> Trials:
    trials: dict[tuple, dict[str, tuple]] = defaultdict(dict)
    for file in person.data:
        stem = re.sub(r"[-_](lh|rh|stc)$", "", file.stem, flags=re.I)
        own = trials[
            stem,
            tuple(
                part
                for part in file.parent.parts
                if part.lower() not in ("lh", "rh", "left", "right")
            ),
        ]
        side = _hemisphere(file) if file.suffix.lower() == ".stc" else None
        with naming(file):
            if side:
                own[side] = _read_stc(file)
                continue
            estimate = mne.read_source_estimate(file)
            own["lh"] = estimate.lh_vertno, estimate.times * 1000, estimate.lh_data
            own["rh"] = estimate.rh_vertno, estimate.times * 1000, estimate.rh_data
        if estimate.subject not in (None, "fsaverage", "fsaverage5"):
            raise ValueError(
                f"{file} is on the subject {estimate.subject!r}. Morph it to fsaverage with spacing=5."
            )
    first = next(iter(trials.values()))
    sides = [side for side in HEMISPHERES if side in first]
    for (stem, _), own in trials.items():
        if set(own) != set(first) or not all(
            np.array_equal(own[s][part], first[s][part]) for s in sides for part in (0, 1)
        ):
            raise ValueError(
                f"{stem} of {person.name} differs from the first file in its hemispheres, vertices or times."
            )
    sites = vertex_sites(first[side][0] if side in first else np.empty(0) for side in HEMISPHERES)
    events = [
        match[2]
        if (match := re.match(_DEPOSIT, stem))
        else re.sub(rf"^{re.escape(person.name)}[-_]", "", stem)
        for stem, _ in trials
    ]
    # Each trial is let go as it is joined, so that the data are in memory only once.
    data = np.empty((len(events), len(sites), len(first[sides[0]][1])), np.float32)
    for row, key in zip(data, list(trials), strict=True):
        own = trials.pop(key)
        row[:] = np.concatenate([own[side][2] for side in sides])
    coords = {**sites.coords, "time_ms": first[sides[0]][1].round(3)}
    return Trials(events, xr.DataArray(data, coords, ("trial", "site", "time_ms")), {})


def _read_array(person: PersonFiles) -> Trials:
    if len(person.data) > 1:
        raise ValueError(
            f"{person.name} has several array files; keep one: {name_some(person.data)}."
        )
    path = person.data[0]
    with naming(path):
        if path.suffix.lower() == ".nc":
            array = xr.load_dataarray(path, engine="h5netcdf")
        else:
            with np.load(path, allow_pickle=False) as file:
                coords = {
                    name: file[name] for name in ("stimulus", "site", "time_ms") if name in file
                }
                axes = ("repetition", "stimulus", "site", "time_ms")[-file["responses"].ndim :]
                array = xr.DataArray(file["responses"], coords, axes)
    if "site" in array.dims and "site" not in array.coords:
        array = array.assign_coords(site=np.arange(array.sizes["site"]))
    if {"vertex", "hemisphere"} <= set(array.coords):
        array = array.sortby(["hemisphere", "vertex"])
        array = array.assign_coords(
            vertex_sites(
                array.vertex.values[array.hemisphere.values == side] for side in HEMISPHERES
            ).coords
        )
    if set(array.dims) == {"site", "time_ms", "pair"} and {
        "stimulus_a",
        "stimulus_b",
        "time_ms",
    } <= set(array.coords):
        return Trials(
            sorted(map(str, {*array.stimulus_a.values, *array.stimulus_b.values})), array, {}
        )
    if set(array.dims) - {"repetition"} != {"stimulus", "site", "time_ms"} or not {
        "stimulus",
        "time_ms",
    } <= set(array.coords):
        raise ValueError(
            f"{path} must be stimulus x site x time_ms, or site x time_ms x pair, with labels; it is {array.dims}."
        )
    labels = list(map(str, array.stimulus.values))
    if twice := [name for name, count in Counter(labels).items() if count > 1]:
        raise ValueError(
            f"{path} lists these stimuli twice: {name_some(twice)}. Give repetitions their own axis."
        )
    values = array.transpose(..., "stimulus", "site", "time_ms").values
    values = values.reshape(-1, *values.shape[-2:])
    is_there = ~np.isnan(values).all(axis=(1, 2))
    coords = {
        name: axis for name, axis in array.coords.items() if axis.dims in (("site",), ("time_ms",))
    }
    trials = xr.DataArray(values[is_there], coords, ("trial", "site", "time_ms"), attrs=array.attrs)
    return Trials(
        np.resize(labels, len(values))[is_there].tolist(), trials, {}, int((~is_there).sum())
    )
