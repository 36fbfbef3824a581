"""Which stimulus an event names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ...speech.stimuli import stimulus_label
from ...text import name_some, read_table
from .events import event_key
from .files import in_order

BY_NAME_IN_MAPPING = "its name in the mapping"
_BY_NAME = "its name"
_MOST_TAGS = 9


class Match(NamedTuple):
    stimulus: str  # "" where the mapping leaves it blank
    route: str  # what said so
    kind: str  # the rest of the event's name, such as the "noun" of "noun/cat"


def read_mapping(source: str | Path | Mapping[str, str] | None) -> dict[str, str]:
    """A CSV file's ``event`` (a name or a trigger code) to its ``stimulus``, which may be empty."""
    if isinstance(source, str | Path):
        pairs = read_table(source, ["event", "stimulus"])[["event", "stimulus"]].to_numpy()
    else:
        pairs = list((source or {}).items())
    unique = {(event_key(event), stimulus_label(str(label))) for event, label in pairs}
    counts = Counter(event for event, _ in unique if event)
    if twice := sorted(event for event, count in counts.items() if count > 1):
        raise ValueError(f"The mapping gives several stimuli for the events {name_some(twice)}.")
    return {event: label for event, label in unique if event}


def tags(event: str) -> list[str]:
    """MNE's event names may hold several, such as "noun/cat"."""
    return re.split(r"[/\\]", event)


class Matcher:
    """Finds the stimulus for an event, by the mapping or by the audio files' names."""

    def __init__(
        self,
        stimuli: Sequence[str],
        mapping: dict[str, str],
        events: Iterable[str],
        n_conditions: int = 0,
    ) -> None:
        self.mapping, self._n_conditions = mapping, n_conditions
        self._exact = {stimulus_label(label): label for label in stimuli}
        alike = defaultdict(list)
        for plain, label in self._exact.items():
            alike[event_key(plain)].append(label)
        self._numbered = {key: labels[0] for key, labels in alike.items() if len(labels) == 1}
        counts = Counter(tag for event in set(events) for tag in set(tags(event)))
        self._common_tags = {tag for tag, count in counts.items() if count > 2}

    def stimulus(self, name: str) -> str | None:
        """The stimulus of that name. 7 stands for 007.wav, if there is no 7.wav."""
        label = stimulus_label(name)
        found = self._exact.get(label) or self._numbered.get(event_key(label))
        # A number that went through a table as a float: "story_1.0.wav" for story_1.wav.
        return found or self._exact.get(re.sub(r"(?<=\d)\.0$", "", label))

    def by_label(self, label: str, event: str) -> Match | None:
        """From the cell that the user chose, with the event's own name as its kind."""
        match = self.by_event(label, "", "")
        is_named = match and (self.by_event(event, "", "") or event == label)
        return match and Match(match.stimulus, "its label", "" if is_named else event)

    def by_event(self, event: str, code: str, sound: str) -> Match | None:
        if event_key(event) in self.mapping:
            if self.mapping.get(code, mapped := self.mapping[event_key(event)]) != mapped:
                raise ValueError(
                    f"The mapping gives one stimulus for the event {event!r}, and another for its "
                    f"code {code}. Keep one of those rows."
                )
            return self._mapped(event_key(event), BY_NAME_IN_MAPPING, "")
        if code in self.mapping:
            return self._mapped(code, "its code in the mapping", event)
        if stimulus := self.stimulus(sound):
            return Match(stimulus, "its stim_file", "" if self.stimulus(event) else event)
        parts = tags(event)
        if len(mapped_tags := {event_key(tag) for tag in parts} & set(self.mapping)) == 1:
            key = mapped_tags.pop()
            rest = "/".join(tag for tag in parts if event_key(tag) != key)
            return self._mapped(key, "a tag in the mapping", rest)
        return self._by_tag(parts) or self._by_condition(event)

    def _mapped(self, key: str, route: str, kind: str) -> Match:
        label = self.mapping[key]
        stimulus = self.stimulus(label) if label else ""
        if stimulus is None:
            raise ValueError(f"The mapping gives {label!r} for {key}, and no stimulus is named so.")
        return Match(stimulus, route, kind)

    def _by_tag(self, parts: list[str]) -> Match | None:
        is_path = stimulus_label(parts[-1]) != stimulus_label(parts[-1] + ".wav")
        named = {n: self.stimulus(tag) for n, tag in enumerate(parts)}
        places = [n for n, name in named.items() if name and (n == len(parts) - 1 or not is_path)]
        if len({named[n] for n in places}) > 1:  # "word/cat", where word.wav is a stimulus too
            places = [n for n in places if parts[n] not in self._common_tags]
        if len({named[n] for n in places}) != 1:
            return None
        rest = "/".join(parts[: places[-1]] + parts[places[-1] + 1 :])
        return Match(named[places[-1]] or "", _BY_NAME, rest)

    def _by_condition(self, event: str) -> Match | None:
        """Wingfield's files number the words from a to z."""
        if not (number := re.fullmatch(r"cond-(\d+)", event)):
            return None
        labels = sorted(self._exact)
        if all(label.isdigit() for label in labels):
            stimulus = self.stimulus(number[1])
            return Match(stimulus, _BY_NAME, "") if stimulus else None
        is_certain = labels == [path.name for path in in_order(map(Path, labels))]
        if not is_certain or len(labels) != self._n_conditions or int(number[1]) < 1:
            raise ValueError(
                f"{event} would be a word's place in the alphabet, but the files go up to "
                f"{self._n_conditions} and the {len(labels)} stimuli are {name_some(labels, 4)}. "
                f"Give a mapping with events such as {event}."
            )
        return Match(self._exact[labels[int(number[1]) - 1]], _BY_NAME, "")


def are_listed(events: pd.DataFrame, names: Sequence[str], matcher: Matcher) -> pd.Series:
    """Which events a list names: whole, by some of their tags, by their code or by their label."""
    fields = [
        [*map(event_key, tags(event)), *[""] * _MOST_TAGS][:_MOST_TAGS] + [code, label]
        for event, code, label in zip(
            events.event, events.code, events.label.map(stimulus_label).map(event_key), strict=True
        )
    ]
    parts = pd.DataFrame(fields, events.index, [*range(_MOST_TAGS), "code", "label"])
    listed = pd.Series(False, events.index)
    for name in map(str, names):
        has_all = pd.Series(True, events.index)
        for tag in tags(name):
            hits = (parts == event_key(stimulus_label(tag))) & (parts != "")
            if matcher.stimulus(tag) and hits.any(axis=None):
                # "press" means the kind in "press/cat", and then not the word in "sound/press".
                first = hits.any().idxmax()
                hits = hits[[first, "code"] if first != "label" else [first]]
            has_all &= hits.any(axis=1)
        listed |= has_all
    return listed
