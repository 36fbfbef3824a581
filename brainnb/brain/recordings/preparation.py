"""From one person's files to the responses that the searchlight reads."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr

from ...store import Cache
from ..cortex import cortex_sites, is_on_cortex
from ..sensors import position_coords
from ..studies import write_person
from . import sources
from .files import PersonFiles, naming
from .matching import lock_to_sound, match_stimuli
from .readers import read_trials


@dataclass(frozen=True)
class Settings:
    """How recordings are prepared; notebook 07's parameters cell explains each field."""

    space: str = "source"
    channels: str = "all"
    mask: str | Sequence[str] = "auditory"
    subjects_dir: str | None = None
    template_head: bool = False
    locked_to: str = "file"
    audio_delay_ms: float = 0
    label_column: str | None = None
    mapping: dict[str, str] = field(default_factory=dict)
    ignore_events: Sequence[str] = ()
    keep_repetitions: bool = False


def prepare_person(
    person: PersonFiles,
    onsets_ms: pd.Series,
    settings: Settings,
    target: Path,
    cache: Cache | None = None,
) -> None:
    """Write one person's responses, with time zero at the onset of the sound.

    ``onsets_ms`` holds the leading silence of every stimulus's audio file, by label.
    """
    cache = cache or Cache()
    anatomy = _anatomy(person, settings)
    patterns = ("bem/*.surf", "surf/?h.white", "surf/?h.sphere*")
    used = sorted(file for one in patterns for file in anatomy.glob(one)) if anatomy else []
    key = [
        person,
        [file.name for file in person.data],
        onsets_ms.to_dict(),
        settings,
        cortex_sites(settings.mask).values,
        used,
    ]
    folder = cache.get(
        "person", key, lambda new: _prepare(person, onsets_ms, settings, new / "person.nc", cache)
    )
    shutil.copyfile(folder / "person.nc", target)


def _anatomy(person: PersonFiles, settings: Settings) -> Path | None:
    return Path(settings.subjects_dir, person.name).expanduser() if settings.subjects_dir else None


def _prepare(
    person: PersonFiles, onsets_ms: pd.Series, settings: Settings, target: Path, cache: Cache
) -> None:
    trials = read_trials(person, settings.label_column)
    labels = match_stimuli(
        trials, list(onsets_ms.index), settings.mapping, settings.ignore_events, person.name
    )
    shifts_ms = onsets_ms * (settings.locked_to == "file") + settings.audio_delay_ms
    data, kernel, facts = (
        trials.data,
        None,
        dict[str, Any](n_rejected=trials.n_rejected, read_from=person.kind),
    )
    if isinstance(data, xr.DataArray):
        data = _within_mask(data, settings, person.name)
    else:
        epochs = _pick_channels(data, settings, person.name)
        facts["bad_channels"] = ", ".join(epochs.info["bads"])
        facts["simulated"] = int(epochs.info["description"] == "simulated")
        if settings.space == "sensor":
            data = _in_sensor_space(epochs, settings)
        else:
            epochs = sources.with_average_reference(epochs)
            inverse, facts["head_model"] = _inverse(person, epochs, settings, cache)
            subjects_dir = (
                Path(settings.subjects_dir).expanduser() if settings.subjects_dir else None
            )
            kernel = sources.inverse_kernel(
                epochs.info, inverse, cortex_sites(settings.mask), subjects_dir
            )
            data = _as_array(epochs, "channel")
    if "pair" in data.dims:
        locked = _relabel_rdms(data, dict(zip(trials.events, labels, strict=True)), shifts_ms)
    else:
        locked = lock_to_sound(data, labels, shifts_ms, settings.keep_repetitions)
    write_person(target, locked.assign_attrs(facts), kernel)


def _within_mask(data: xr.DataArray, settings: Settings, name: str) -> xr.DataArray:
    if not is_on_cortex(data):
        return data
    inside = np.isin(data.site.values, cortex_sites(settings.mask).values)
    if not inside.any():
        raise ValueError(f"None of the vertices of {name} lies in the mask {settings.mask!r}.")
    return data.isel(site=inside)


def _relabel_rdms(rdms: xr.DataArray, labels: dict[str, str], shifts_ms: pd.Series) -> xr.DataArray:
    if shifts_ms.nunique() > 1:
        raise ValueError(
            "The audio files begin with different amounts of silence, and RDMs cannot be shifted "
            "word by word. If their time zero is the onset of the sound, set locked_to to 'sound'."
        )
    ends = {
        name: ("pair", [labels[str(event)] for event in rdms[name].values])
        for name in ("stimulus_a", "stimulus_b")
    }
    rdms = rdms.assign_coords(ends | {"time_ms": rdms.time_ms.values - shifts_ms.iloc[0]})
    return rdms.isel(pair=((rdms.stimulus_a != "") & (rdms.stimulus_b != "")).values)


def _pick_channels(epochs: mne.BaseEpochs, settings: Settings, name: str) -> mne.BaseEpochs:
    meg, eeg, others = (
        settings.channels != "eeg",
        settings.channels != "meg",
        settings.channels == "all" and settings.space == "sensor",
    )
    picks = mne.pick_types(
        epochs.info, meg=meg, eeg=eeg, ecog=others, seeg=others, ref_meg=False, exclude=()
    )
    if not len(picks):
        raise ValueError(f"{name} has no channels of the kind {settings.channels!r}.")
    return epochs.pick(picks, verbose="error")


def _as_array(epochs: mne.BaseEpochs, axis: str) -> xr.DataArray:
    coords = {axis: epochs.ch_names, "time_ms": epochs.times * 1000}
    return xr.DataArray(epochs.get_data(copy=False).astype(np.float32), coords, ("trial", *coords))


@sources.quietly()
def _in_sensor_space(epochs: mne.BaseEpochs, settings: Settings) -> xr.DataArray:
    """Each kind of sensor in units of its noise, so that tesla and volts can share a pattern."""
    points = np.array([channel["loc"][:3] for channel in epochs.info["chs"]])
    has_positions = np.isfinite(points).all() and points.any()
    if epochs.info["bads"] and has_positions:
        epochs.interpolate_bads(origin="auto" if epochs.info["dig"] else (0, 0, 0.04))
    data, kinds = _as_array(epochs.apply_proj(), "site"), np.array(epochs.get_channel_types())
    data.values[:, np.isin(epochs.ch_names, epochs.info["bads"])] = np.nan
    before = data.time_ms.values <= max(settings.audio_delay_ms, data.time_ms.values[1])
    for kind in set(kinds):
        data.values[:, kinds == kind] /= np.nanstd(
            data.values[..., before][:, kinds == kind], dtype=float
        )
    if not has_positions:
        return data
    is_meg = np.isin(kinds, ["mag", "grad"])
    if is_meg.any() and epochs.info["dev_head_t"]:
        points[is_meg] = mne.transforms.apply_trans(epochs.info["dev_head_t"], points[is_meg])
    return data.assign_coords(position_coords(points * 1000))


def _inverse(
    person: PersonFiles, epochs: mne.BaseEpochs, settings: Settings, cache: Cache
) -> tuple[Any, str]:
    """The lab's own inverse, or one made from its forward model, its MRI, or the template head."""
    if path := person.helper("inv"):
        with naming(path):
            return mne.minimum_norm.read_inverse_operator(path), "own inverse"
    anatomy, trans = _anatomy(person, settings), person.helper("trans")
    if path := person.helper("fwd"):
        with naming(path):
            forward, origin = mne.read_forward_solution(path), "own forward model"
    elif anatomy and anatomy.is_dir() and trans:
        forward, origin = (
            sources.anatomical_forward(epochs.info, trans, anatomy.name, anatomy.parent),
            "own MRI",
        )
    elif settings.template_head:
        forward, origin = sources.template_forward(epochs.info, cache), "template"
    else:
        raise ValueError(
            f"{person.name} has no head model. Put a -inv.fif or -fwd.fif beside the recordings, "
            "or a -trans.fif with subjects_dir set; or set template_head to true, or space to "
            "'sensor'."
        )
    if path := person.helper("cov"):
        with naming(path):
            noise = mne.read_cov(path)
    else:
        noise = sources.baseline_covariance(epochs, min(settings.audio_delay_ms / 1000, 0))
    return sources.make_inverse(epochs.info, forward, noise), origin
