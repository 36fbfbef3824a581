"""Responses to sounds of unequal length, on disk and as encoding models take them.

A person's file holds all their trials end to end, as ``responses`` (sample x site), or as
``sensors`` (sample x channel) with a ``kernel``. Along ``trial`` are ``story`` and ``n_samples``.
"""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ..speech.audio import AUDIO_SUFFIXES
from ..speech.corpora import Utterance, read_corpus
from ..speech.stimuli import read_stimuli, with_stimuli
from ..store import visible_files, write_netcdf
from .studies import People, holds_stories, open_study, person_files, pick_subjects, require_alike

Listeners = dict[str, dict[str, xr.DataArray]]
_OPENING_MS = 2000
_FEATURES = (".nc", ".npy", ".npz", ".mat")
_TRANSCRIPTS = (".textgrid", ".phn", ".txt", ".lab")


@dataclasses.dataclass(frozen=True)
class Stories:
    """The people of a study and the sounds that they heard, as ``load_stories`` gives them.

    Attributes
    ----------
    people : {subject: {stimulus: [repetition] x site x time_ms}}
        Read from disk when asked for. Bad stretches are NaN.
    sounds : list of Utterance
        What anybody heard. Each one's ``audio()`` and alignment start at the responses' time zero.
        It is empty where saved features stand in for the audio.
    sites : site
    simulated : bool
    are_words : bool
        Whether notebook 07 cut the responses to one length, from the onset of each sound.
    folder : Path
    """

    people: Listeners
    sounds: list[Utterance]
    sites: xr.DataArray
    simulated: bool
    are_words: bool
    folder: Path

    def __repr__(self) -> str:
        who = "1 person" if len(self.people) == 1 else f"{len(self.people)} people"
        n_heard = len({name for own in self.people.values() for name in own})
        return (
            f"{'Simulated' if self.simulated else 'Recorded'} responses of {who} to {n_heard} "
            f"sounds, at {len(self.sites)} sites"
        )


class _Story(BackendArray):
    """One story's trials in a person's file, as repetition x site x sample."""

    def __init__(
        self, samples: xr.Variable, kernel: np.ndarray | None, firsts: np.ndarray, length: int
    ) -> None:
        self.samples, self.kernel, self.firsts, self.dtype = samples, kernel, firsts, samples.dtype
        self.shape = (len(firsts), samples.shape[1] if kernel is None else len(kernel), length)

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: tuple) -> np.ndarray:
        trials, sites, times = (
            np.atleast_1d(np.arange(size)[part]) for size, part in zip(self.shape, key, strict=True)
        )
        values = np.empty((len(trials), len(sites), len(times)), self.dtype)
        for own, first in zip(values, self.firsts[trials] if values.size else [], strict=False):
            span = self.samples[first + times.min() : first + times.max() + 1].values
            span = span[times - times.min()].T
            own[:] = span[sites] if self.kernel is None else self.kernel[sites] @ span
        return values[tuple(slice(None) if isinstance(part, slice) else 0 for part in key)]


def write_trials(
    path: Path, frame: xr.Dataset, trials: list[tuple[str, int]], blocks: Iterable[np.ndarray]
) -> None:
    """Write trials, each a story and its length, from consecutive blocks of site x sample.

    ``frame`` has the sites or a ``kernel``, and the attributes ``first_ms`` and ``step_ms``.
    """
    names, lengths = zip(*trials, strict=True)
    index = {"story": ("trial", list(names)), "n_samples": ("trial", list(lengths))}
    write_netcdf(frame.assign_coords(index), path)
    name, axis = ("sensors", "channel") if "kernel" in frame else ("responses", "site")
    with h5netcdf.File(path, "a") as file:
        file.dimensions["sample"] = sum(lengths)
        variable, at = file.create_variable(name, ("sample", axis), np.float32), 0
        for block in blocks:
            variable[at : at + block.shape[1]] = block.T
            at += block.shape[1]


def write_stories(
    path: Path, stories: Mapping[str, xr.DataArray], attrs: Mapping | None = None
) -> None:
    """Write one person's {stimulus: [repetition] x site x time_ms}, which share a first time."""
    first = next(iter(stories.values()))
    times_ms = first.time_ms.values
    clock = {
        "first_ms": float(times_ms[0]),
        "step_ms": float(np.ptp(times_ms) / (len(times_ms) - 1)),
    }
    sites = {name: axis for name, axis in first.coords.items() if axis.dims == ("site",)}
    trials = [
        (name, story.sizes["time_ms"])
        for name, story in stories.items()
        for _ in range(story.sizes.get("repetition", 1))
    ]
    blocks = (
        trial
        for story in stories.values()
        for trial in story.compute()
        .transpose(..., "site", "time_ms")
        .values.reshape(-1, story.sizes["site"], story.sizes["time_ms"])
    )
    write_trials(path, xr.Dataset(coords=sites, attrs=dict(attrs or {}) | clock), trials, blocks)


def open_listener(path: Path) -> dict[str, xr.DataArray]:
    """One person's stories, without reading the data."""
    file = xr.open_dataset(path, engine="h5netcdf", cache=False)
    kernel = file.kernel.values if "kernel" in file else None
    samples = file["responses" if kernel is None else "sensors"].variable
    sites = {
        name: axis.variable.load() for name, axis in file.coords.items() if axis.dims == ("site",)
    }
    names, lengths = file.story.values.astype(str), file.n_samples.values
    firsts, stories = np.cumsum(lengths) - lengths, {}
    for name in dict.fromkeys(names.tolist()):
        length = int(lengths[names == name].min())
        lazy = indexing.LazilyIndexedArray(_Story(samples, kernel, firsts[names == name], length))
        times_ms = (file.first_ms + file.step_ms * np.arange(length)).round(6)
        variable = xr.Variable(("repetition", "site", "time_ms"), lazy, file.attrs)
        story = xr.DataArray(variable, sites | {"time_ms": times_ms})
        stories[name] = story if story.sizes["repetition"] > 1 else story.isel(repetition=0)
    return stories


def open_stories(folder: str | PathLike) -> Listeners:
    """Everyone's responses by stimulus, to stories or to words, with the sites in one order."""
    files = person_files(folder)
    if not any(map(holds_stories, files.values())):
        return {name: _by_word(name, person) for name, person in open_study(Path(folder)).items()}
    people = {name: open_listener(file) for name, file in files.items()}
    firsts = {name: next(iter(own.values())) for name, own in people.items()}
    require_alike({name: story.isel(time_ms=slice(2)) for name, story in firsts.items()})
    sites = next(iter(firsts.values())).site.values
    for name, own in people.items():
        if not np.array_equal(firsts[name].site, sites):
            people[name] = {label: story.sel(site=sites) for label, story in own.items()}
    return people


def _by_word(name: str, person: xr.DataArray) -> dict[str, xr.DataArray]:
    if "pair" in person.dims:
        raise ValueError(f"The file of {name} holds RDMs, and this needs the responses themselves.")
    return {
        str(label): person.isel(stimulus=number, drop=True)
        for number, label in enumerate(person.stimulus.values)
    }


def open_openings(folder: str | PathLike) -> People:
    """As ``open_study``, to look at; of stories, the mean of each one's first two seconds."""
    if not any(map(holds_stories, person_files(folder).values())):
        return open_study(Path(folder))
    everyone, people = open_stories(folder), {}
    end_ms = min(float(story.time_ms[-1]) for own in everyone.values() for story in own.values())
    for name, own in everyone.items():
        starts = [
            one.sel(time_ms=slice(min(end_ms, _OPENING_MS))).compute() for one in own.values()
        ]
        means = [one.mean("repetition", keep_attrs=True) if one.ndim > 2 else one for one in starts]
        people[name] = xr.concat(means, xr.Variable("stimulus", list(own)))
    return people


def load_stories(
    recordings: str | PathLike,
    stimuli: str | Path | None,
    subjects: Sequence | None = None,
    phone_table: pd.DataFrame | None = None,
) -> Stories:
    """Open a prepared study, of stories or of words, as encoding models take it.

    Parameters
    ----------
    recordings : path
        A result of notebook 07.
    stimuli : path or None
        The folder of audio, with any transcripts or TextGrids; or saved features.
    subjects : list, optional
        Picks people by name, or by the number in their name.
    phone_table : DataFrame, optional
        For TextGrids in another language.

    Returns
    -------
    Stories
    """
    everyone = open_stories(recordings)
    people = {name: everyone[name] for name in pick_subjects(list(everyone), subjects)}
    first = next(iter(next(iter(people.values())).values()))
    are_words = "step_ms" not in first.attrs
    heard = sorted({label for own in everyone.values() for label in own})
    return Stories(
        people=people,
        sounds=_sounds(stimuli, heard, are_words, phone_table)
        if stimuli and not are_features(stimuli)
        else [],
        sites=first.site,
        simulated=any(
            one.attrs.get("simulated") for own in people.values() for one in own.values()
        ),
        are_words=are_words,
        folder=Path(recordings),
    )


def are_features(stimuli: str | Path) -> bool:
    """Whether ``stimuli`` names saved features, and not audio.

    Parameters
    ----------
    stimuli : path

    Returns
    -------
    bool
        True for a file, and for a folder with arrays and no audio.
    """
    path = Path(stimuli).expanduser()
    if not path.is_dir():
        return path.is_file()
    suffixes = {file.suffix.lower() for file in visible_files(path)}
    return bool(suffixes & set(_FEATURES)) and not suffixes & AUDIO_SUFFIXES


def _sounds(
    stimuli: str | Path, heard: list[str], are_words: bool, phone_table: pd.DataFrame | None
) -> list[Utterance]:
    sounds = with_stimuli(read_stimuli(str(stimuli)), heard).stimuli
    stems = {sound.path.with_suffix("") for sound in sounds}
    beside = [file for folder in {stem.parent for stem in stems} for file in folder.iterdir()]
    transcribed = {}
    if any(
        (file.suffix.lower() in _TRANSCRIPTS and file.with_suffix("") in stems)
        or file.name.lower().endswith(".trans.txt")
        for file in beside
    ):
        root = os.path.commonpath([stem.parent for stem in stems])
        transcribed = {
            one.path.resolve(): one for one in read_corpus(root, phone_table=phone_table)
        }
    found = []
    for sound in sounds:
        plain = sound if are_words else dataclasses.replace(sound, words=(), onset_ms=0)
        own = transcribed.get(sound.path.resolve(), plain)
        alignment = own.alignment
        if alignment is not None:
            alignment = alignment[alignment.end_ms > plain.onset_ms].reset_index(drop=True)
            alignment[["start_ms", "end_ms"]] -= plain.onset_ms
            alignment["start_ms"] = alignment.start_ms.clip(lower=0)
        changes: dict[str, Any] = {"name": sound.name, "onset_ms": plain.onset_ms}
        found.append(dataclasses.replace(own, alignment=alignment, **changes))
    return found
