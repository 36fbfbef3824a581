"""Opening a person's files, without reading their signals."""

import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import mne
import mne_bids
import numpy as np
import pandas as pd
import xarray as xr

from ...store import read_json
from ...text import name_some, read_table
from . import arrays, events
from .files import PersonFiles, events_file, naming
from .settings import Settings

_SUMMED_CHANNELS = ("STI101", "STI 014", "UPPT001", "Status")
_METRES = {"m": 1, "cm": 0.01, "mm": 0.001}
_NOT_EVENTS = {"boundary": "EDGE boundary"}  # EEGLAB's name for a cut
# What MNE-BIDS says of sidecars that play no part here.
_UNUSED_SIDECARS = r"(?s).*(participants\.tsv|events\.tsv|Unable to map the following column)"


@dataclass(frozen=True)
class Run:
    """One file, and a row for each of its events."""

    name: str
    path: Path
    data: mne.io.BaseRaw | mne.BaseEpochs | xr.DataArray  # trial x site x time_ms, or RDMs
    events: pd.DataFrame


def open_runs(person: PersonFiles, settings: Settings) -> list[Run]:
    if person.kind in ("estimates", "arrays", "matlab"):
        read = arrays.read_estimates if person.kind == "estimates" else arrays.read_arrays
        return [Run(person.name, person.data[0], *read(person))]
    # With a log, label_column is one of the log's.
    label_column = None if settings.log else settings.label_column
    runs = []
    for path in person.data:
        if person.kind == "epochs":
            with naming(path):
                data = mne.read_epochs(path, proj=False, preload=False)
            found = data, events.of_epochs(data, path, label_column)
        elif person.kind == "evoked":
            found = _open_evoked(path)
        elif person.kind == "bids":
            found = _open_bids(path, label_column, settings.triggers)
        else:
            found = _open_loose(path, person, label_column, settings.triggers)
        runs.append(Run(path.relative_to(person.root).as_posix(), path, *found))
    return runs


def _open_evoked(path: Path) -> tuple[mne.BaseEpochs, pd.DataFrame]:
    with naming(path):
        averages = [one for one in mne.read_evokeds(path, proj=False) if one.kind == "average"]
        values = np.array([one.data for one in averages])
        epochs = mne.EpochsArray(values, averages[0].info, tmin=averages[0].tmin, proj=False)
    names = [one.comment for one in averages]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{path} holds more than one average for: {name_some(twice)}.")
    return epochs, events.new_events(event=names, trial=range(len(names)))


def _open_bids(
    path: Path, label_column: str | None, triggers: str | None
) -> tuple[mne.io.BaseRaw, pd.DataFrame]:
    with naming(path):
        place = mne_bids.get_bids_path_from_fname(path, check=False)
        table = events_file(path)
        if not table.exists():  # it may be inherited from a folder above
            table = place.find_matching_sidecar("events", ".tsv", on_error="ignore")
    is_used = table and Path(table).parent.name not in ("beh", "func") and not triggers
    listed = events.of_bids(table, label_column) if is_used else None
    with naming(f"{path}, or a sidecar of it,"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _UNUSED_SIDECARS)
        raw = mne_bids.read_raw_bids(place, on_ch_mismatch="reorder", verbose="warning")
    if path.parent.name == "ieeg" and raw.get_montage() is None:
        _place_on_brain(raw, path.parent)
    if listed is None:
        return raw, _triggers(raw, path, label_column, triggers)
    own = events.of_annotations(raw)
    gaps = own[(own.event == "BAD_ACQ_SKIP") & ~own.event.isin(listed.event)].assign(source="")
    return raw, pd.concat([listed, gaps]).sort_values("onset_s", kind="stable", ignore_index=True)


def _place_on_brain(raw: mne.io.BaseRaw, folder: Path) -> None:
    """MNE-BIDS gives up where electrodes are listed in several spaces. Any with a unit will do."""
    for table in sorted(folder.glob("*_electrodes.tsv")):
        system = table.with_name(table.name.replace("electrodes.tsv", "coordsystem.json"))
        unit = read_json(system).get("iEEGCoordinateUnits") if system.exists() else None
        if unit in _METRES:
            rows = read_table(table, ["name", "x", "y", "z"]).set_index("name")[["x", "y", "z"]]
            points_m = _METRES[unit] * rows.apply(pd.to_numeric, errors="coerce")
            for channel in raw.info["chs"]:
                if channel["ch_name"] in rows.index:
                    channel["loc"][:3] = points_m.loc[channel["ch_name"]]
            return


def _open_loose(
    path: Path, person: PersonFiles, label_column: str | None, triggers: str | None
) -> tuple[mne.io.BaseRaw | mne.BaseEpochs, pd.DataFrame]:
    suffix, options = path.suffix.lower(), {}
    if suffix in (".con", ".sqd"):  # KIT keeps the head's position in three files of its own
        beside = {
            kind: [file for file in person.others if file.suffix.lower() == f".{kind}"]
            for kind in ("mrk", "elp", "hsp")
        }
        if all(beside.values()):
            options = {"mrk": beside["mrk"], "elp": beside["elp"][0], "hsp": beside["hsp"][0]}
    with naming(path):
        try:
            data = mne.io.read_raw(path, **options)
        except TypeError as error:
            if suffix != ".set" or "number of trials" not in str(error):
                raise
            data = mne.read_epochs_eeglab(path)
    if isinstance(data, mne.BaseEpochs):
        return data, events.of_eeglab_epochs(path, label_column)
    found = _triggers(data, path, label_column, triggers)
    return data, found.replace({"event": _NOT_EVENTS}) if suffix == ".set" else found


def _triggers(
    raw: mne.io.BaseRaw, path: Path, label_column: str | None, triggers: str | None
) -> pd.DataFrame:
    """The annotations, and the steps of the stimulus channel."""
    if label_column:
        raise ValueError(f"{path} has no columns. label_column needs a log, BIDS events or epochs.")
    names = [raw.ch_names[number] for number in mne.pick_types(raw.info, stim=True, exclude=())]
    if triggers and triggers not in (events.ANNOTATIONS, *raw.ch_names):
        raise ValueError(
            f"triggers is {triggers!r}; for {path} it must be annotations, or a channel: "
            f"{name_some(names or raw.ch_names, 20)}."
        )
    if triggers:
        names = [] if triggers == events.ANNOTATIONS else [triggers]
    else:
        names = [name for name in _SUMMED_CHANNELS if name in names][:1] or names
    with naming(path):
        found = [events.of_stimulus_channel(raw, name) for name in names]
    rows = pd.concat([events.of_annotations(raw), *found])
    return rows.sort_values("onset_s", kind="stable", ignore_index=True)
