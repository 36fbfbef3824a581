"""The trial table: a row for every event, with its stimulus or the reason why it is left out."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...text import name_some
from .events import REJECTED, new_events
from .files import PersonFiles
from .logs import labels_from_logs
from .matching import BY_NAME_IN_MAPPING, Match, Matcher, are_listed, read_mapping, tags
from .runs import Run
from .settings import Settings

COLUMNS = ["subject", "run", "onset_s", "event", "code", "stimulus", "kept", "reason"]
BAD, BREAK = "marks a bad stretch", "marks a break in the recording"
_BAD = r"(?i:bad)(?![a-z])|BAD"
_BREAK = r"(?i:edge(?![a-z])|bad.boundary|bad_acq_skip|new segment/)"
_MAY_BE_A_CHANNEL = r"is over reject_|holds NaN|all of it is bad"
_AMPLIFIER = r"SyncStatus/|Comment/(no USB Connection|actiCAP|ControlBox)"
_NOT_HEARD = r"press|resp|button|key|offset|end$|probe|pict|image|visual|read|feedback|question"
_SAME_ONSET_S = 0.005


def trial_table(
    person: PersonFiles, runs: list[Run], stimuli: Sequence[str], settings: Settings
) -> tuple[pd.DataFrame, str]:
    """Every event of a person's runs, and in words how they were matched."""
    table = pd.concat([run.events.assign(run=run.name) for run in runs], ignore_index=True)
    matcher = Matcher(stimuli, read_mapping(settings.mapping), table.event, person.n_conditions)
    _set_aside_markers(table, matcher)
    if settings.sound_of_run:
        table = _with_a_sound_for_each_run(table, runs, settings.sound_of_run)
    _set_aside_other_sources(table, matcher, settings)
    checked = []
    if settings.log:
        _set_aside_unwanted(table, matcher, settings)
        # An epoch that was rejected still has its row in the log.
        is_logged = (table.reason == "") | table.reason.str.startswith(REJECTED)
        table.loc[is_logged, "label"], words = labels_from_logs(table[is_logged], person, settings)
        leave_out(table, are_listed(table, settings.ignore_events, matcher), "in ignore_events")
        checked.append(words)
    else:
        _set_aside_unwanted(table, matcher, settings)
    matches = _matches(table[table.reason == ""], matcher, settings)
    _require_matches(table.loc[matches.index[matches.isna()]], person.name, stimuli, settings)
    found = pd.DataFrame(matches.tolist(), matches.index, Match._fields, dtype=str)
    table = table.join(found).fillna(dict.fromkeys(Match._fields, ""))
    leave_out(table, table.stimulus == "", "its stimulus is blank in the mapping")
    _set_aside_doubles(table)
    kept = table[table.reason == ""]
    if kept.empty:
        raise ValueError(f"No event of {person.name} is a stimulus. {why_left_out(table)}")
    if not settings.keep_events and not settings.log:
        _require_one_kind(kept, person.name)
    how = "; ".join([f"by {' or '.join(kept.route.unique())}", *checked])
    return table.assign(subject=person.name), how


def leave_out(table: pd.DataFrame, rows: pd.Series | np.ndarray, reason: str) -> None:
    """Give these rows a reason, unless they have one."""
    table.loc[rows & (table.reason == ""), "reason"] = reason


def why_left_out(table: pd.DataFrame) -> str:
    counts = table.reason.value_counts()
    reasons = name_some(f"{reason} ({n})" for reason, n in counts.items() if reason)
    if not reasons:
        return "Their files hold no events."
    if table.reason.str.contains(_MAY_BE_A_CHANNEL).any():
        return f"Left out: {reasons}. Name broken channels in bad_channels."
    return f"Left out: {reasons}."


def as_shown(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(kept=table.reason == "", onset_s=table.onset_s.round(6))[COLUMNS]


def _set_aside_markers(table: pd.DataFrame, matcher: Matcher) -> None:
    """Annotations about the recording itself. "bad" and "edge" may be words, though."""
    is_word = table.event.map(lambda name: bool(matcher.stimulus(tags(name)[0]))).astype(bool)
    is_bare = table.event.str.fullmatch("(?i)bad|edge")
    words = table.event[is_word & ~is_bare]
    if words.empty:  # the others are not named after their words
        is_word &= ~is_bare
    elif (words != words.str.upper()).any():
        is_word &= ~table.event.isin(["BAD", "EDGE"])
    is_marker = ~is_word & (table.trial < 0) & table.onset_s.notna()
    leave_out(table, is_marker & table.event.str.match(_BREAK), BREAK)
    leave_out(table, is_marker & table.event.str.match(_BAD), BAD)
    leave_out(table, table.event.str.match(_AMPLIFIER), "a note by the amplifier")
    table["stretch"] = (table.reason == BREAK).cumsum()


def _with_a_sound_for_each_run(table: pd.DataFrame, runs: list[Run], pattern: str) -> pd.DataFrame:
    """An event at each run's start, named by the pattern, in place of the files' own."""

    def sound(run: Run) -> str:
        def label(field: re.Match) -> str:
            if not (found := re.findall(rf"{field[1]}[-_]?(\d+|(?<=-)[^\W_]+)", run.name, re.I)):
                raise ValueError(
                    f"sound_of_run has {field[0]}, and {run.name} has no {field[1]}-..."
                )
            return found[-1]

        return re.sub(r"\{(run|task|ses)\}", label, pattern)

    if (table.trial >= 0).any():
        raise ValueError("sound_of_run needs continuous recordings, and these are cut into trials.")
    leave_out(table, table.run != "", "sound_of_run names the sound")
    starts = new_events(onset_s=[0] * len(runs), event=map(sound, runs), run=[r.name for r in runs])
    order = {run.name: number for number, run in enumerate(runs)}
    both = pd.concat([starts.assign(stretch=0), table])
    return both.sort_values(
        "run", key=lambda names: names.map(order), kind="stable", ignore_index=True
    )


def _set_aside_unwanted(table: pd.DataFrame, matcher: Matcher, settings: Settings) -> None:
    leave_out(table, are_listed(table, settings.ignore_events, matcher), "in ignore_events")
    if settings.keep_events:
        leave_out(table, ~are_listed(table, settings.keep_events, matcher), "not in keep_events")


def _matches(rows: pd.DataFrame, matcher: Matcher, settings: Settings) -> pd.Series:
    found = [
        matcher.by_label(row.label, row.event)
        if settings.label_column
        else matcher.by_event(row.event, row.code, row.sound)
        for row in rows.itertuples()
    ]
    return pd.Series(found, rows.index, object)


def _set_aside_other_sources(table: pd.DataFrame, matcher: Matcher, settings: Settings) -> None:
    """A file may have both annotations and stimulus channels, and only one gives its trials."""
    wanted = table.copy()
    _set_aside_unwanted(wanted, matcher, settings)
    for run, rows in wanted[wanted.reason == ""].groupby("run"):
        if rows.source.nunique() < 2:
            continue
        if not settings.log:
            matches = _matches(rows, matcher, settings).dropna()
            rows = rows.loc[matches.index].assign(label=[match.stimulus for match in matches])
        sources = dict(list(rows.groupby("source", sort=False)))
        if not sources:
            continue
        chosen = settings.triggers or next(iter(sources))
        if not settings.triggers and not all(_agree(sources[chosen], o) for o in sources.values()):
            counts = ", ".join(f"{name} ({len(own)})" for name, own in sources.items())
            raise ValueError(f"{run} has different events in {counts}. Set triggers to one.")
        is_other = (table.run == run) & (table.source != chosen)
        leave_out(table, is_other, f"the trials come from {chosen}")


def _agree(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    is_same = first.label.tolist() == second.label.tolist()
    return is_same and np.allclose(first.onset_s, second.onset_s, 0, _SAME_ONSET_S)


def _require_matches(
    strangers: pd.DataFrame, name: str, stimuli: Sequence[str], settings: Settings
) -> None:
    if strangers.empty:
        return
    shown = strangers.event.where(strangers.event != "", "n/a")
    if settings.label_column:
        shown = strangers.label.where(strangers.label != "", shown + " (with no label)")
    else:
        has_other_code = (strangers.code != "") & (strangers.code != strangers.event)
        shown = shown.where(~has_other_code, shown + " (code " + strangers.code + ")")
    advice = "Name the stimuli with mapping, label_column or log, or list these in ignore_events."
    if settings.mapping and ((strangers.code == "") & (strangers.trial >= 0)).any():
        advice += (
            " The codes in these epochs may be MNE's own numbering and not the triggers, so the "
            "mapping has to use the events' names."
        )
    raise ValueError(
        f"These events of {name} match no single stimulus: {name_some(shown.unique())}. The "
        f"stimuli are {name_some(stimuli, 4)}. {advice}"
    )


def _set_aside_doubles(table: pd.DataFrame) -> None:
    """Two rows at one instant of a continuous recording are one trial."""
    rows = table[(table.reason == "") & (table.trial < 0)]
    is_double = rows.groupby("run").onset_s.diff().abs() < _SAME_ONSET_S
    if not (clashes := rows[is_double & (rows.stimulus != rows.stimulus.shift())]).empty:
        second = clashes.iloc[0]
        raise ValueError(
            f"In {second.run}, {rows.stimulus.shift()[second.name]!r} and {second.stimulus!r} both "
            f"start at {second.onset_s:g} s. List the one that is no sound in ignore_events."
        )
    doubles = table.index.isin(rows.index[is_double])
    leave_out(table, doubles, "the same trial as the row before")


def _require_one_kind(kept: pd.DataFrame, name: str) -> None:
    """Refuse to average a word with a button press or a marker that happens to name it."""
    kept = kept.assign(kind=kept.kind.str.lower().str.replace(r"[\d\s]", "", regex=True))
    kinds = kept.route + ":" + kept.kind
    follows_itself = (kept.stimulus == kept.stimulus.shift()) & (kinds != kinds.shift())
    n_named = kept.stimulus.groupby(kinds).transform("nunique")
    is_suspect = (kept.route != BY_NAME_IN_MAPPING) & (
        kept.kind.map(lambda kind: bool(re.search(_NOT_HEARD, kind)))
        | (follows_itself.groupby(kinds).transform("mean") > 0.9)
        | ((n_named == 1) & (n_named.max() > 2))
    )
    for stimulus in kept.stimulus[is_suspect].unique():
        is_own = kept.stimulus == stimulus
        if kinds[is_own].nunique() > 1:
            raise ValueError(
                f"Events of different kinds give {name} the stimulus {stimulus!r}: "
                f"{name_some(kept.event[is_own].unique())}. List those that are no sounds in "
                "ignore_events or, if all are sounds, list them in keep_events."
            )
