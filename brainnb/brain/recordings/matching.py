"""Matching trials to stimuli, and locking them to the onset of the sound."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ...speech import stimulus_label
from ...text import name_some, read_table
from .files import Trials


def read_mapping(path: str | Path | None) -> dict[str, str]:
    """A CSV file's ``event`` (a name or a trigger code) to its ``stimulus``, which may be empty."""
    if path is None:
        return {}
    rows = read_table(path, ["event", "stimulus"])
    pairs = pd.DataFrame(
        {"event": rows["event"].map(_event_key), "stimulus": rows["stimulus"].map(stimulus_label)}
    ).drop_duplicates()
    if twice := sorted(set(pairs.event[pairs.event.duplicated()])):
        raise ValueError(
            f"{path} gives more than one stimulus for these events: {name_some(twice)}."
        )
    return dict(zip(pairs.event, pairs.stimulus, strict=True))


def _event_key(event: object) -> str:
    """Spreadsheets and ``savetxt`` write the trigger code 7 as 7.0, 007 or 7.00e+00, too."""
    key = unicodedata.normalize("NFKC", str(event)).strip().lower()
    if re.fullmatch(r"\d(\.\d+)?e\+\d\d", key):
        key = str(float(key))
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", key)


def match_stimuli(
    trials: Trials,
    stimuli: Sequence[str],
    mapping: dict[str, str],
    ignored: Sequence[str],
    person: str,
) -> list[str]:
    """The stimulus of each trial, or "" for one that is ignored."""
    known = {stimulus_label(label): label for label in stimuli}
    alphabetical = sorted(known)
    mapping = mapping | dict.fromkeys(map(_event_key, ignored), "")

    def match(event: str) -> str | None:
        for key in map(_event_key, (event, trials.codes.get(event, event))):
            if key in mapping:
                return mapping[key] and known.get(mapping[key])
        # MNE's event names may hold several tags, such as "noun/cat".
        tags = {stimulus_label(tag) for tag in re.split(r"[/\\]", event)} & set(known)
        if len(tags) == 1:
            return known[tags.pop()]
        number = re.fullmatch(
            r"cond-(\d+)", event
        )  # Wingfield's files number the words from a to z
        return (
            known[alphabetical[int(number[1]) - 1]]
            if number and 0 < int(number[1]) <= len(known)
            else None
        )

    matches = {event: match(event) for event in dict.fromkeys(trials.events)}
    if strangers := [event for event, label in matches.items() if label is None]:
        raise ValueError(
            f"These events of {person} match no single stimulus: {name_some(strangers)}. The "
            f"stimuli are {name_some(stimuli, 4)}. Set label_column or mapping, or list them in "
            "ignore_events."
        )
    return [matches[event] or "" for event in trials.events]


def lock_to_sound(
    trials: xr.DataArray, labels: Sequence[str], shifts_ms: pd.Series, keep_repetitions: bool
) -> xr.DataArray:
    """Shift each trial (axis 0) by its stimulus's delay, and average or stack its repetitions.

    Shifts are rounded to whole samples: interpolating would smooth some words more than others.
    """
    times_ms = trials.time_ms.values
    step_ms = (times_ms[-1] - times_ms[0]) / (len(times_ms) - 1)
    shifts = np.rint(shifts_ms / step_ms).astype(int)
    n_samples = len(times_ms) - (shifts.max() - shifts.min())
    if n_samples < 2:
        raise ValueError(
            f"The sounds start up to {shifts_ms.max():g} ms after their triggers, which leaves "
            "nothing of the epochs."
        )
    rows = pd.Series(labels).groupby(list(labels)).indices
    rows.pop("", None)
    if not rows:
        raise ValueError("No trial is left after ignoring events.")
    n_repetitions = max(map(len, rows.values())) if keep_repetitions else 1
    values = np.full(
        (n_repetitions, len(rows), trials.shape[1], n_samples),
        np.nan,
        np.result_type(trials.dtype, np.float32),
    )
    for number, (label, own) in enumerate(rows.items()):
        first = shifts[label] - shifts.min()
        repetitions = trials.values[own, :, first : first + n_samples]
        values[: len(own), number] = repetitions if keep_repetitions else repetitions.mean(axis=0)
    space = trials.dims[1]
    coords = {name: axis for name, axis in trials.coords.items() if axis.dims == (space,)} | {
        "stimulus": list(rows),
        "n_trials": ("stimulus", [len(own) for own in rows.values()]),
        "time_ms": (times_ms[:n_samples] - shifts.min() * step_ms).round(3),
    }
    locked = xr.DataArray(
        values, coords, ("repetition", "stimulus", space, "time_ms"), attrs=trials.attrs
    )
    return locked if keep_repetitions else locked.squeeze("repetition")
