"""The events that a file holds, under its own names and codes."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
import pymatreader

from ...text import name_some, read_table

ANNOTATIONS = "annotations"
REJECTED = "rejected"  # how every reason of that kind begins
_DEFAULTS = {
    "onset_s": np.nan,  # from the file's first sample
    "duration_s": 0.0,
    "event": "",
    "code": "",  # only a trigger code that was really sent
    "label": "",  # the cell of label_column
    "sound": "",  # the cell of BIDS's stim_file
    "source": "",  # annotations, or a stimulus channel
    "reason": "",  # why it is left out
    "trial": -1,  # its place in a file that is already cut into trials
}
_MNE_OWN_CODES = range(10_001, 99_998)  # given to BrainVision markers that carry no number


def new_events(**columns: Any) -> pd.DataFrame:
    rows = pd.DataFrame({name: list(values) for name, values in columns.items()})
    missing = {name: value for name, value in _DEFAULTS.items() if name not in rows}
    return rows.assign(**missing).astype({name: type(value) for name, value in _DEFAULTS.items()})


def event_key(event: object) -> str:
    """What events are compared by. A spreadsheet writes the code 7 as 7.0, 007 or 7.00e+00, too."""
    key = "".join(unicodedata.normalize("NFKC", str(event)).lower().split())
    if re.fullmatch(r"\d(\.\d+)?e\+\d\d", key):
        key = str(float(key))
    key = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", key)
    return re.sub("[.,]", "", key) if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", key) else key


def as_numbers(cells: pd.Series) -> pd.Series:
    """Times as a spreadsheet writes them: the last point or comma is the decimal one."""
    text = cells.astype(str).str.normalize("NFKC").str.replace(r"\s|[.,](?=.*[.,])", "", regex=True)
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    return numbers.where(np.isfinite(numbers))


def _cell(value: object) -> str:
    return "" if pd.isna(value) or str(value).lower() == "n/a" else str(value)


def _code_in(name: str) -> str:
    """The trigger code that a name spells out: "12", "S12" or "Stimulus/S 12"."""
    match = re.fullmatch(r"(?:stimulus/|comment/)?s?(\d+)", event_key(name))
    return str(int(match[1])) if match else ""


def _may_be_made_up(codes: Mapping[str, int]) -> bool:
    """MNE numbers annotations in the order of their names, and saves those like real codes."""
    ordered = [codes[name] for name in sorted(codes)]
    return ordered == sorted(ordered)


def of_annotations(raw: mne.io.BaseRaw) -> pd.DataFrame:
    names = list(map(str, raw.annotations.description))
    return new_events(
        onset_s=raw.annotations.onset - raw.first_time,
        duration_s=raw.annotations.duration,
        event=names,
        code=map(_code_in, names),
        source=[ANNOTATIONS] * len(names),
    )


def of_stimulus_channel(raw: mne.io.BaseRaw, name: str) -> pd.DataFrame:
    """A row for each step to a code, with a reason for those that only lead to or from another."""
    values = np.rint(np.nan_to_num(raw.get_data([raw.ch_names.index(name)])[0])).astype(np.int64)
    levels, counts = np.unique(values, return_counts=True)
    idle = levels[counts.argmax()]
    if idle < 0 or levels[0] < 0 or idle > 0xFFFF:
        # Neuromag's top bit reads as a sign, and BioSemi keeps its own status above the 16th.
        values, levels, idle = values & 0xFFFF, levels & 0xFFFF, idle & 0xFFFF
    if idle == np.bitwise_and.reduce(levels):  # lines that are always on carry no code
        values = values & ~idle
    starts = np.flatnonzero(np.diff(values, prepend=0))
    codes, lengths = values[starts], np.diff(starts, append=len(values))
    before, after = np.append(0, codes[:-1]), np.append(codes[1:], 0)
    is_pulsed = (codes == 0).sum() >= (codes > 0).sum() / 4
    is_rising = (lengths == 1) & (np.append(lengths[1:], 0) > 1) & (codes & ~after == 0)
    is_falling = is_pulsed & (codes & ~before == 0)
    reasons = np.select(
        [starts == 0, is_rising, is_falling],
        [
            "the trigger was already on at the start",
            "one sample on the way to the next code",
            "what was left as part of the last code was switched off",
        ],
        "",
    )
    events = new_events(
        onset_s=starts / raw.info["sfreq"],
        event=map(str, codes),
        code=map(str, codes),
        source=[name] * len(codes),
        reason=reasons,
    )
    return events[codes != 0]


def of_bids(path: Path, label_column: str | None) -> pd.DataFrame:
    """The rows of an ``events.tsv``, as text: MNE-BIDS would rename and renumber them."""
    rows = read_table(path, ["onset", "duration"]).map(_cell)
    blank = pd.Series("", rows.index, dtype=str)
    kinds, values = rows.get("trial_type", blank), rows.get("value", blank)
    names = kinds.where(kinds != "", values)
    codes = values.map(event_key).where(lambda keys: keys.str.fullmatch(r"\d+"), "")
    spelled = names.map(_code_in)
    numbered = dict(zip(names[codes != ""], map(int, codes[codes != ""]), strict=True))
    if (spelled != "").sum() > 1 and _may_be_made_up(numbered):
        codes = spelled  # the file was converted from annotations, and they were numbered afresh
    onsets_s, durations_s = as_numbers(rows["onset"]), as_numbers(rows["duration"])
    return new_events(
        onset_s=onsets_s,
        duration_s=durations_s.fillna(0),
        event=names,
        code=codes.where(codes != "", spelled),
        label=column_of(rows, label_column, path) if label_column else blank,
        sound=rows.get("stim_file", blank),
        reason=np.where(onsets_s.isna(), "its onset is not given", ""),
    )


def column_of(table: pd.DataFrame | None, name: str, path: Path) -> pd.Series:
    """A column as text, by its name in any letter case."""
    columns = {} if table is None else {str(column).lower(): column for column in table}
    if table is None or name.lower() not in columns:
        known = name_some(columns.values(), 20) or "none"
        raise ValueError(f"{path} has no column {name!r}. Its columns are: {known}.")
    return table[columns[name.lower()]].map(_cell)


def of_epochs(epochs: mne.BaseEpochs, path: Path, label_column: str | None) -> pd.DataFrame:
    """A row for each epoch, and one for each that was dropped before the file was saved."""
    names = {code: name for name, code in epochs.event_id.items()}
    is_real = not _may_be_made_up(epochs.event_id)
    is_real = is_real and not any(code in _MNE_OWN_CODES for code in names)
    codes = {code: str(code) if is_real else _code_in(name) for code, name in names.items()}
    present = new_events(
        # Events keep the recording's own clock when epochs are decimated.
        onset_s=epochs.events[:, 0] / np.ravel(epochs._raw_sfreq)[0],
        event=map(names.get, epochs.events[:, 2]),
        code=map(codes.get, epochs.events[:, 2]),
        label=column_of(epochs.metadata, label_column, path)
        if label_column
        else [""] * len(epochs),
        trial=range(len(epochs)),
    )
    dropped = {
        number: "not made an epoch" if "IGNORED" in why else f"{REJECTED} before: {', '.join(why)}"
        for number, why in enumerate(epochs.drop_log)
        if why
    }
    absent = new_events(reason=dropped.values())
    both = pd.concat([present.set_axis(epochs.selection), absent.set_axis(list(dropped))])
    return both.sort_index(kind="stable").reset_index(drop=True)


def of_eeglab_epochs(path: Path, label_column: str | None) -> pd.DataFrame:
    """Each epoch's event at its time zero. MNE would join its name with all later ones'."""
    variables = pymatreader.read_mat(path, variable_names=["EEG", "epoch"])
    fields = variables.get("EEG", variables)["epoch"]
    rows = pd.DataFrame(
        [
            {
                name.removeprefix("event"): np.ravel(np.array(values[n], object))
                for name, values in fields.items()
            }
            for n in range(len(fields["eventtype"]))
        ]
    )
    at_zero = [np.abs(latencies.astype(float)).argmin() for latencies in rows.latency]
    rows = rows.apply(
        lambda column: [_item(cells, at) for cells, at in zip(column, at_zero, strict=True)]
    )
    names = rows["type"].map(_cell)
    return new_events(
        event=names,
        code=names.map(_code_in),
        label=column_of(rows, label_column, path) if label_column else [""] * len(rows),
        trial=range(len(rows)),
    )


def _item(cells: np.ndarray, at: int) -> object:
    """EEGLAB leaves a field empty where an event has none, and holds whole numbers as floats."""
    cell = cells[at] if at < len(cells) and np.size(cells[at]) == 1 else ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
