"""From one person's files to their responses."""

import dataclasses
import tempfile
import warnings
from pathlib import Path
from typing import IO, Any

import mne
import numpy as np
import pandas as pd
import xarray as xr

from ...store import Cache
from ..cortex import cortex_sites, is_on_cortex
from ..stories import write_stories
from ..studies import open_person, write_person
from .cleaning import read_excerpt
from .files import PersonFiles
from .long_trials import write_long_trials
from .responses import TrialFile, write_responses
from .runs import Run, open_runs
from .sensor_data import SensorData, runs_and_channels
from .settings import Settings
from .signals import Cutter
from .trials import as_shown, trial_table
from .words import write_words

_PREVIEW_CHANNEL_S = 18_000  # a notebook keeps several copies
_FOR_CONTINUOUS_DATA = ("highpass_hz", "line_noise_hz", "remove_blinks")
_LIMITS = ("reject_uv", "reject_ft", "reject_ft_per_cm")
_FOR_CHANNELS = (
    *_FOR_CONTINUOUS_DATA,
    *_LIMITS,
    "lowpass_hz",
    "reference",
    "montage",
    "bad_channels",
)


def prepare_person(
    person: PersonFiles,
    onsets_ms: pd.Series,
    settings: Settings,
    target: Path,
    cache: Cache | None = None,
    lengths_ms: pd.Series | None = None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Write one person's responses, and return their trial table and what else was found.

    ``onsets_ms`` holds the leading silence of every stimulus's audio file, by label, and for
    stories ``lengths_ms`` holds its length.
    """
    with warnings.catch_warnings(record=True) as caught, mne.use_log_level("warning"):
        warnings.simplefilter("always")
        runs = open_runs(person, settings)
        table, matched = trial_table(person, runs, list(onsets_ms.index), settings)
        facts: dict[str, Any] = {"read_from": person.kind, "matched": matched}
        with tempfile.TemporaryFile(dir=target.parent) as scratch:
            files = scratch, target, cache or Cache()
            if settings.stories and all(isinstance(run.data, mne.io.BaseRaw) for run in runs):
                data = SensorData(person, runs, table, settings)
                facts |= data.facts() | write_long_trials(data, lengths_ms, *files)
            elif settings.stories:
                # Trials that are cut already go the way of words, from the start of each file.
                unaveraged = dataclasses.replace(settings, keep_repetitions=True)
                facts |= _write_cut(person, runs, table, 0 * onsets_ms, unaveraged, *files)
                _rewrite_as_stories(target)
            else:
                facts |= _write_cut(person, runs, table, onsets_ms, settings, *files)
    said = [one for one in caught if issubclass(one.category, RuntimeWarning | UserWarning)]
    facts["notes"] = list(dict.fromkeys(" ".join(str(one.message).split()) for one in said))
    return as_shown(table), facts


def first_minutes(
    person: PersonFiles, onsets_ms: pd.Series, settings: Settings
) -> mne.io.BaseRaw | None:
    """An excerpt of one person's recording, to try MNE's own steps on.

    Parameters
    ----------
    person
        One of ``find_people``.
    onsets_ms : series
        The silence at the start of each stimulus's audio file, by its label.
    settings : Settings

    Returns
    -------
    mne.io.Raw, or None if the recordings are not continuous
        A minute or two at about 250 Hz, not cleaned. Its channels have their kinds and places,
        and an annotation ``trial`` marks each kept trigger.
    """
    if person.kind not in ("raw", "bids"):
        return None
    with mne.use_log_level("error"):  # prepare_person passes on MNE's warnings
        runs = open_runs(person, settings)
        table, _ = trial_table(person, runs, list(onsets_ms.index), settings)
        runs, channels = runs_and_channels(person, runs, table, settings)
        length_s = min(120, _PREVIEW_CHANNEL_S / channels.info["nchan"])
        return read_excerpt(runs, table, channels, length_s)


def _write_cut(
    person: PersonFiles,
    runs: list[Run],
    table: pd.DataFrame,
    onsets_ms: pd.Series,
    settings: Settings,
    scratch: IO[bytes],
    target: Path,
    cache: Cache,
) -> dict[str, Any]:
    """Trials of one length."""
    shifts_ms = onsets_ms * (settings.locked_to == "file") + settings.audio_delay_ms
    if isinstance(runs[0].data, xr.DataArray):
        _from_array(runs[0], table, shifts_ms, settings, scratch, target)
        return {}
    for run in runs:
        if not isinstance(run.data, mne.io.BaseRaw):
            settings.refuse(_FOR_CONTINUOUS_DATA, f"{run.name} is cut into trials")
    data = SensorData(person, runs, table, settings)
    write_words(data, shifts_ms, scratch, target, cache)
    return data.facts()


def _rewrite_as_stories(path: Path) -> None:
    words = open_person(path.replace(path.with_name("words.nc")))
    if "pair" in words.dims:
        raise ValueError("stories needs the responses themselves, and these files hold RDMs.")
    stories = {
        str(label): words.isel(stimulus=number, repetition=slice(count))
        for number, (label, count) in enumerate(
            zip(words.stimulus.values, words.n_trials.values, strict=True)
        )
    }
    write_stories(path, stories, words.attrs)
    del words, stories  # closes the file
    path.with_name("words.nc").unlink()


def _from_array(
    run: Run,
    table: pd.DataFrame,
    shifts_ms: pd.Series,
    settings: Settings,
    scratch: IO[bytes],
    target: Path,
) -> None:
    settings.refuse(_FOR_CHANNELS, f"{run.path} holds an array or estimates, and no raw channels")
    data = run.data
    if is_on_cortex(data):
        inside = np.isin(data.site.values, cortex_sites(settings.mask).values)
        if not inside.any():
            raise ValueError(f"No vertex of {run.name} lies in the mask {settings.mask!r}.")
        data = data if inside.all() else data.isel(site=inside)
    if "pair" in data.dims:
        settings.refuse(["resample_hz"], f"{run.path} holds RDMs")
        write_person(target, _relabelled_rdms(data, table, shifts_ms))
        return
    cutter = Cutter(dataclasses.replace(run, data=data), shifts_ms, settings)
    trials = TrialFile(scratch, np.result_type(data.dtype, np.float32))
    for rows, values in cutter.batches(table, None):
        for row, trial in zip(rows, values, strict=True):
            trials.add(row, trial)
    frame = xr.Dataset(coords={**data.site.coords, "time_ms": cutter.times_ms}, attrs=data.attrs)
    write_responses(target, trials, table, frame, settings.keep_repetitions)


def _relabelled_rdms(rdms: xr.DataArray, table: pd.DataFrame, shifts_ms: pd.Series) -> xr.DataArray:
    if shifts_ms.nunique() > 1:
        raise ValueError(
            "The audio files begin with different amounts of silence, and RDMs cannot be shifted "
            "word by word. If their time zero is the onset of the sound, set locked_to to sound."
        )
    labels = dict(zip(table.event, table.stimulus.where(table.reason == "", ""), strict=True))
    ends = {
        name: ("pair", [labels[str(event)] for event in rdms[name].values])
        for name in ("stimulus_a", "stimulus_b")
    }
    rdms = rdms.assign_coords(ends | {"time_ms": rdms.time_ms.values - shifts_ms.iloc[0]})
    return rdms.isel(pair=((rdms.stimulus_a != "") & (rdms.stimulus_b != "")).values)
