"""Log files that name the stimuli in order, where the triggers do not."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ...store import visible_files
from ...text import name_some, read_table
from .events import as_numbers, column_of, event_key
from .files import PersonFiles, in_order, same_recording
from .settings import Settings

_SLACK_S, _CLOCK_ERROR = 0.05, 0.001  # how far an interval may be off, and more for each second
_UNITS_S = (1, 1e-3, 1e-4, 1e-6)


def find_logs(person: PersonFiles, log: str | None) -> list[Path]:
    """``log`` is one file for everyone, a folder of logs, or a pattern among the recordings."""
    if not log:
        return []
    place = Path(log).expanduser()
    if place.is_file():
        return [place]
    root = place if place.is_dir() else person.root
    files = [file for file in visible_files(root) if place.is_dir() or file.match(log)]
    whose = rf"(?<![a-z0-9]){re.escape(person.name)}(?![a-z0-9])"
    own = [file for file in files if re.search(whose, file.relative_to(root).as_posix(), re.I)]
    if not (own := same_recording(own, person.data)):
        raise ValueError(
            f"log is {log!r}, and no such file in {root} has {person.name} in its name or folder."
        )
    return in_order(own)


def read_log(path: Path, settings: Settings) -> pd.DataFrame:
    """The rows that are stimuli, with their ``label``."""
    label_column = settings.label_column or ""
    rows = read_table(path, [label_column.lower()])
    if settings.log_rows:
        name, _, wanted = settings.log_rows.partition("=")
        cells = column_of(rows, name.strip(), path)
        rows = rows[cells.map(event_key).isin(map(event_key, wanted.split(",")))]
        if rows.empty:
            raise ValueError(
                f"log_rows is {settings.log_rows!r}, but that column of {path} holds "
                f"{name_some(cells.unique())}."
            )
    if settings.log_time_column:
        column_of(rows, settings.log_time_column, path)
    labels = column_of(rows, label_column, path)
    return rows.assign(label=labels, log_file=str(path))[labels != ""]


def labels_from_logs(
    triggers: pd.DataFrame, person: PersonFiles, settings: Settings
) -> tuple[list[str], str]:
    """A label for each trigger, and in words what was checked.

    Intervals count only between triggers of the same ``stretch``, in which the recording ran on.
    """
    files = find_logs(person, settings.log)
    logs = [read_log(file, settings) for file in files]
    by_run = [own for _, own in triggers.groupby("run", sort=False)]
    pairs = [(triggers, pd.concat(logs), files)]
    if len(logs) == len(by_run) > 1:
        pairs = [(own, log, [file]) for own, log, file in zip(by_run, logs, files, strict=True)]
    errors_s = []
    for own, log, names in pairs:
        where = name_some(file.name for file in names)
        if len(own) != len(log):
            counts = own.event.replace("", "dropped epochs").value_counts()
            raise ValueError(
                f"{person.name} has {len(own)} triggers, and {where} has {len(log)} rows. The "
                f"triggers are {name_some(f'{name} ({n})' for name, n in counts.items())}. Choose "
                "triggers with keep_events or ignore_events, and rows with log_rows."
            )
        errors_s += _interval_errors_s(own, log, settings.log_time_column, where)
    checked = "the log has no times, so only its length was checked"
    if errors_s:
        checked = f"the log's intervals agree within {1000 * max(errors_s):.0f} ms"
    return pd.concat(logs).label.tolist(), checked


def _interval_errors_s(
    triggers: pd.DataFrame, log: pd.DataFrame, time_column: str | None, where: str
) -> list[float]:
    """The largest error of the log's best clock, or nothing if it has none."""
    pattern = re.escape(time_column.lower()) if time_column else r".*(time|onset|start).*"
    is_unbroken = np.ones(max(len(log) - 1, 0), bool)
    for part in (triggers.run, triggers.stretch, log.log_file):
        is_unbroken &= part.to_numpy()[1:] == part.to_numpy()[:-1]
    intervals_s = np.diff(triggers.onset_s)
    compared = np.flatnonzero(is_unbroken & np.isfinite(intervals_s))
    intervals_s, outcomes = intervals_s[compared], []
    for name, cells in log.items():
        times = as_numbers(cells)
        steps = np.diff(times)[compared]
        if time_column and name == time_column.lower() and times.isna().all():
            raise ValueError(f"The column {name!r} of {where} holds no numbers.")
        is_clock = np.isfinite(steps).any() and (
            time_column or np.mean(steps[np.isfinite(steps)] > 0) > 0.9
        )
        if re.fullmatch(pattern, str(name)) and is_clock:
            errors_s = min((abs(steps * unit - intervals_s) for unit in _UNITS_S), key=np.nanmedian)
            is_wrong = errors_s > _SLACK_S + _CLOCK_ERROR * intervals_s
            outcomes.append(
                (is_wrong.sum(), np.nanmax(errors_s), name, is_wrong.argmax(), errors_s)
            )
    if not outcomes:
        return []
    n_wrong, largest_s, name, first, errors_s = min(outcomes, key=lambda outcome: outcome[:2])
    if n_wrong:
        trigger, row = triggers.iloc[compared[first] + 1], log.iloc[compared[first] + 1]
        raise ValueError(
            f"{where} does not fit the triggers of {trigger.run}: {n_wrong} of {len(compared)} "
            f"intervals in its column {name!r} differ. The first is before {row.label!r}, at "
            f"{trigger.onset_s:.2f} s, by {1000 * errors_s[first]:.0f} ms. It may be another run's "
            "log, or a trigger may be missing. If another column holds the sounds' times, name it "
            "as log_time_column."
        )
    return [largest_s]
