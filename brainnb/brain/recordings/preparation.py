"""From one person's files to the responses that the searchlight reads."""

import dataclasses
import tempfile
import warnings
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr

from ... import jobs
from ...store import Cache
from ...text import name_some
from ..cortex import cortex_sites, is_on_cortex
from ..sensors import INTRACRANIAL, position_coords
from ..studies import write_person
from . import cleaning, heads, quality, sources
from .channels import Channels, as_evoked, choose_channels, has_head_position, of_kinds, points_m
from .files import PersonFiles
from .responses import TrialFile, write_responses
from .runs import Run, open_runs
from .settings import Settings
from .signals import Cutter
from .trials import as_shown, leave_out, trial_table, why_left_out

BASELINE_MS = 100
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
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Write one person's responses, and return their trial table and what else was found.

    ``onsets_ms`` holds the leading silence of every stimulus's audio file, by label.
    """
    shifts_ms = onsets_ms * (settings.locked_to == "file") + settings.audio_delay_ms
    with warnings.catch_warnings(record=True) as caught, mne.use_log_level("warning"):
        warnings.simplefilter("always")
        runs = open_runs(person, settings)
        table, matched = trial_table(person, runs, list(onsets_ms.index), settings)
        facts: dict[str, Any] = {"read_from": person.kind, "matched": matched}
        with tempfile.TemporaryFile(dir=target.parent) as scratch:
            if isinstance(runs[0].data, xr.DataArray):
                _from_array(runs[0], table, shifts_ms, settings, scratch, target)
            else:
                job = _Sensors(person, runs, table, shifts_ms, settings)
                facts |= job.write(TrialFile(scratch), target, cache or Cache())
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
        job = _Sensors(person, runs, table, 0 * onsets_ms, settings)
        length_s = min(120, _PREVIEW_CHANNEL_S / job.channels.info["nchan"])
        return cleaning.read_excerpt(job.runs, table, job.channels, length_s)


def _from_array(
    run: Run,
    table: pd.DataFrame,
    shifts_ms: pd.Series,
    settings: Settings,
    scratch: Any,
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


class _Sensors:
    """One person's recordings that MNE reads, on their way to sensors or sources."""

    def __init__(
        self,
        person: PersonFiles,
        runs: list[Run],
        table: pd.DataFrame,
        shifts_ms: pd.Series,
        settings: Settings,
    ) -> None:
        self.person, self.table, self.settings = person, table, settings
        self.runs = [run for run in runs if (table.reason[table.run == run.name] == "").any()]
        self.cutters = [Cutter(run, shifts_ms, settings) for run in self.runs]
        self.times_ms = self.cutters[0].times_ms
        for cutter in self.cutters:
            if not cutter.is_continuous:
                settings.refuse(_FOR_CONTINUOUS_DATA, f"{cutter.run.name} is cut into trials")
            if not np.array_equal(cutter.times_ms, self.times_ms):
                raise ValueError(
                    f"{cutter.run.name} and {self.runs[0].name} differ in their times. If only "
                    "their rates differ, set resample_hz."
                )
        has_forward = person.helper("inv") or person.helper("fwd")
        needs_places = settings.space == "sensor" or not has_forward
        self.channels: Channels = choose_channels(self.runs, person.name, settings, needs_places)
        is_on_brain = bool(of_kinds(self.channels.info, INTRACRANIAL))
        self.wants_sources = settings.space == "source" and not is_on_brain
        # Epochs that start with the sound have only their first samples to show the noise.
        self.is_baseline = (self.times_ms >= -BASELINE_MS) & (self.times_ms <= 0)
        if self.is_baseline.sum() < 2:
            self.is_baseline = np.arange(len(self.times_ms)) < 2

    def write(self, trials: TrialFile, target: Path, cache: Cache) -> dict[str, Any]:
        person, settings, channels = self.person, self.settings, self.channels
        head_model = sources.head_model(person, settings) if self.wants_sources else ""
        if head_model in ("template", "own MRI"):
            heads.require_head_position(channels.info, person.name)
        inverse = sources.read_inverse(person) if self.wants_sources else None
        cleaner, measures = self._cleaner(inverse)
        products = self._cut(cleaner, trials)
        bads = [name for name in channels.used if name in channels.info["bads"]]
        facts = {
            "head_model": head_model,
            "bad_channels": ", ".join(bads),
            "simulated": int(channels.info["description"] == "simulated"),
        }
        frame = xr.Dataset(coords={"time_ms": self.times_ms}, attrs=facts)
        if self.wants_sources:
            frame["kernel"] = self._kernel(inverse, products, cleaner.interpolated, cache)
            scales: Any = 1
        else:
            frame, scales = frame.assign_coords(self._sites()), self._noise_levels(products)
        write_responses(target, trials, self.table, frame, settings.keep_repetitions, scales)
        return facts | {
            "rate_hz": self.cutters[0].rate_hz,
            "positions": channels.positions,
            "unplaced": channels.unplaced,
            "interpolated": cleaner.interpolated,
            "n_projectors": max(len(run.data.info["projs"]) for run in self.runs),
            "n_blink_components": len(cleaner.ica.exclude) if cleaner.ica else 0,
            "measures": measures,
        }

    def _cleaner(self, inverse: Any) -> tuple[cleaning.Cleaner, dict]:
        info, name = self.channels.info, self.person.name
        bads = [one for one in self.channels.used if one in info["bads"]]
        on_brain = of_kinds(info, INTRACRANIAL)
        placed = [one for one in bads if np.isfinite(points_m(info, [one])).all()]
        interpolated = [one for one in placed if one not in on_brain]
        if self.wants_sources:  # an inverse that we make leaves bad channels out
            interpolated = [one for one in bads if inverse and one in inverse["noise_cov"].ch_names]
            if unplaced := sorted(set(interpolated) - set(placed)):
                raise ValueError(
                    f"The inverse of {name} uses {name_some(unplaced)}, marked as bad and with no "
                    "place to interpolate from. Make the inverse again without them."
                )
        used = [one for one in self.channels.used if one not in set(bads) & set(on_brain)]
        self.channels = dataclasses.replace(self.channels, used=used)
        cleaner = cleaning.Cleaner(self.channels, self.settings, interpolated)
        excerpt = cleaning.read_excerpt(self.runs, self.table, self.channels)
        if excerpt is None:
            return cleaner, {}
        if self.settings.remove_blinks:
            cleaner = dataclasses.replace(cleaner, ica=cleaning.fit_blinks(cleaner, excerpt, name))
        return cleaner, quality.measure(excerpt, cleaner)

    def _cut(self, cleaner: cleaning.Cleaner, trials: TrialFile) -> np.ndarray:
        """Clean and keep each trial. Returns the channels' mean products before the sound."""
        info, used, table = self.channels.info, self.channels.used, self.table
        used_info, last_steps = as_evoked(info).pick(used).info, cleaner.after_reference()
        is_lost = np.isin(used, sorted(set(info["bads"]) - set(cleaner.interpolated)))
        is_unread = ~np.isin(info.ch_names, used) | np.isin(info.ch_names, info["bads"])
        products, n_samples = np.zeros((len(used), len(used))), 0
        for cutter in self.cutters:
            matrix = last_steps @ cleaner.before_ica(cleaning.with_projectors(info, cutter.run))
            is_plain = np.array_equal(matrix, np.eye(info["nchan"]))
            batches = cutter.batches(table, info.ch_names)
            for rows, values in jobs.progress(batches, f"Cutting {cutter.run.name}"):
                for row, trial in zip(rows, values, strict=True):
                    trial[is_unread] = np.nan_to_num(trial[is_unread])
                    if (has_gap := ~np.isfinite(trial).all(axis=1)).any():
                        channel = info.ch_names[has_gap.argmax()]
                        leave_out(table, table.index == row, f"rejected: {channel} holds NaN")
                        continue
                    trial = trial if is_plain else matrix @ trial
                    if cutter.is_continuous:
                        trial = trial - trial[:, self.is_baseline].mean(axis=1, keepdims=True)
                    if reason := cleaning.why_rejected(trial, used_info, self.settings):
                        leave_out(table, table.index == row, reason)
                        continue
                    products += trial[:, self.is_baseline] @ trial[:, self.is_baseline].T
                    n_samples += self.is_baseline.sum()
                    trial[is_lost] = 0 if self.wants_sources else np.nan
                    trials.add(row, trial)
        if not n_samples:
            raise ValueError(f"No trial of {self.person.name} is left. {why_left_out(table)}")
        self.n_baseline_samples = int(n_samples)
        return products / (n_samples - 1)

    def _sites(self) -> dict[str, Any]:
        info, used = self.channels.info, self.channels.used
        kinds, points = np.array(info.get_channel_types(used)), points_m(info, used)
        is_meg = np.isin(kinds, ["mag", "grad"])
        if is_meg.any() and has_head_position(info):
            points[is_meg] = mne.transforms.apply_trans(info["dev_head_t"], points[is_meg])
        coords = {"site": used, "sensor_type": ("site", kinds)}
        return coords | (position_coords(1000 * points) if np.isfinite(points).any() else {})

    def _noise_levels(self, products: np.ndarray) -> np.ndarray:
        """Each kind of sensor goes in units of its noise, so that tesla and volts can share one."""
        info, used = self.channels.info, self.channels.used
        powers = pd.Series(np.diag(products)).where(~np.isin(used, info["bads"]))
        levels = np.sqrt(powers.groupby(info.get_channel_types(used)).transform("mean"))
        return levels.where(levels > 0, 1).to_numpy()[:, None]

    def _kernel(
        self, inverse: Any, products: np.ndarray, interpolated: list[str], cache: Cache
    ) -> xr.DataArray:
        person, settings, used = self.person, self.settings, self.channels.used
        # Each run has had its own projectors. One kernel for all runs has to allow for them all.
        evoked = as_evoked(cleaning.with_projectors(self.channels.info, *self.runs))
        info = evoked.pick([*used, *of_kinds(evoked.info, ["ref_meg"])]).info
        info["bads"] = [name for name in info["bads"] if name not in interpolated]
        info = sources.with_average_reference(info)
        if inverse is None:
            noise = sources.read_noise(person)
            if noise is None and self.times_ms[0] > -BASELINE_MS / 2:
                raise ValueError(
                    f"The epochs of {person.name} have under 50 ms before the sound, from which "
                    "to measure the noise. Put a -cov.fif beside them."
                )
            if noise is None:
                noise = mne.Covariance(products, used, [], [], self.n_baseline_samples - 1)
            forward = sources.forward_model(person, info, settings, cache)
            inverse = sources.make_inverse(info, forward, noise)
        sites, subjects_dir = cortex_sites(settings.mask), sources.subjects_dir_of(settings)
        kernel = sources.inverse_kernel(info, inverse, sites, subjects_dir)
        return kernel.reindex(channel=used, fill_value=0).astype(np.float32)
