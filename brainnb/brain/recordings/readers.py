"""Reading MNE epochs, evoked files and BIDS as labelled trials."""

from collections import Counter
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from ... import jobs
from ...text import name_some
from .array_readers import read_array, read_estimates
from .files import PersonFiles, Trials, naming
from .sources import BASELINE_S

_BIDS_EPOCH_S = (-0.3, 1.3)
_MAX_HEAD_SHIFT_M = 0.005


def read_trials(person: PersonFiles, label_column: str | None = None) -> Trials:
    """Read a person's files. Events are named by ``label_column`` of the metadata, if given."""
    if person.kind == "estimates":
        return read_estimates(person)
    if person.kind == "arrays":
        return read_array(person)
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
            f"{path} has no metadata column {label_column!r}; it has: "
            f"{name_some(columns.values())}."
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
        is_trial = ~rows.trial_type.str.lower().str.startswith(("bad", "edge"))
        rows = rows[is_trial & ~rows.index.duplicated()].sort_index()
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
                f"The head of {name} moved over 5 mm between files. Bring the runs to one position "
                "with Maxwell filtering."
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
