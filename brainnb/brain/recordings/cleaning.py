"""Cleaning across channels: projectors, reference, blinks and bad channels, as one matrix a run."""

import warnings
from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from ...text import name_some
from ..sensors import INTRACRANIAL
from .channels import Channels, as_evoked, as_matrix, of_kinds, points_m, reference_channels
from .files import naming
from .runs import Run
from .settings import REJECTION, Settings
from .signals import resampled
from .trials import BAD, BREAK

_EXCERPT_S, _EXCERPT_HZ, _PIECE_S = 240, 250, 20
_BLINK_V, _BLINK_SPREADS = 40e-6, 5  # a blink is larger than both
_FOREHEAD_M = 0.06
_N_COMPONENTS, _ICA_STEPS, _BLINK_CORRELATION = 20, 100, 0.7
_CENTRE_M = (0, 0, 0.04)


def read_excerpt(
    runs: list[Run], table: pd.DataFrame, channels: Channels, length_s: float = _EXCERPT_S
) -> mne.io.BaseRaw | None:
    """A few minutes of a continuous recording from its first trial on, at 250 Hz or so."""
    continuous = [run for run in runs if isinstance(run.data, mne.io.BaseRaw)]
    if not continuous:
        return None
    run = max(continuous, key=lambda one: ((table.run == one.name) & (table.reason == "")).sum())
    raw, events = run.data, table[table.run == run.name]
    factor = max(1, int(raw.info["sfreq"] // _EXCERPT_HZ))
    rate_hz, piece = raw.info["sfreq"] / factor, factor * _EXCERPT_HZ * _PIECE_S
    start_s = max(0, min(events.onset_s[events.reason == ""].min(), raw.times[-1] - length_s))
    first = round(start_s * raw.info["sfreq"])
    stop = min(raw.n_times, first + round(length_s * raw.info["sfreq"]))
    picks = [raw.ch_names.index(name) for name in channels.info.ch_names]
    values = np.empty((len(picks), (stop - first) // factor))
    for at in range(0, factor * values.shape[1], piece):
        with naming(run.path):
            part = raw.get_data(picks, first + at, min(first + at + piece, stop))
        own = values[:, at // factor : (at + piece) // factor]
        own[:] = resampled(part, raw.info["sfreq"], rate_hz)[:, : own.shape[1]]
    info = with_projectors(channels.info, run)
    with info._unlock():
        info["sfreq"], info["lowpass"] = rate_hz, min(info["lowpass"], rate_hz / 2)
    excerpt = mne.io.RawArray(np.nan_to_num(values, copy=False), info)
    names = events.reason.map({BAD: "BAD", BREAK: "EDGE", "": "trial"}).dropna()
    marks = events.loc[names.index]
    annotations = mne.Annotations(marks.onset_s - start_s, marks.duration_s, names.tolist())
    return excerpt.set_annotations(annotations, emit_warning=False)


def with_projectors(info: mne.Info, *runs: Run) -> mne.Info:
    """A copy with the projectors of these runs, each once, in place of its own."""
    projectors: list = []
    for run in runs:
        for projector in run.data.info["projs"]:
            is_new = not any(_is_same(projector, other) for other in projectors)
            if is_new and set(projector["data"]["col_names"]) & set(info.ch_names):
                projectors.append(projector)
    own = info.copy()
    with own._unlock():  # MNE has no way to remove a projector that was applied
        own["projs"] = projectors
    return own.copy()


def _is_same(first: mne.Projection, second: mne.Projection) -> bool:
    is_alike = first["data"]["col_names"] == second["data"]["col_names"]
    return is_alike and np.array_equal(first["data"]["data"], second["data"]["data"])


def eye_channels(info: mne.Info) -> list[str]:
    """The channels that show blinks.

    Parameters
    ----------
    info : mne.Info

    Returns
    -------
    list of str
        The good EOG channels; or else the electrode nearest to the eyes, if one is on the forehead.
    """
    if eog := [name for name in of_kinds(info, ["eog"]) if name not in info["bads"]]:
        return eog
    scalp = [name for name in of_kinds(info, ["eeg"]) if name not in info["bads"]]
    forwards_m = np.nan_to_num(points_m(info, scalp)[:, 1])
    return [scalp[forwards_m.argmax()]] if forwards_m.max(initial=0) > _FOREHEAD_M else []


def find_blinks(excerpt: mne.io.BaseRaw) -> np.ndarray | None:
    """The samples at which blinks peak; None if no channel could show them."""
    if not (names := eye_channels(excerpt.info)):
        return None
    rate_hz = excerpt.info["sfreq"]
    eyes = mne.filter.filter_data(excerpt.get_data(names), rate_hz, 1, 10, verbose="error")
    spreads = 1.48 * np.median(np.abs(eyes), axis=1)
    heights = np.maximum(_BLINK_V, _BLINK_SPREADS * spreads)
    found = [
        find_peaks(np.abs(eye), height, distance=0.6 * rate_hz)[0]
        for eye, height in zip(eyes, heights, strict=True)
    ]
    return max(found, key=len)


@dataclass(frozen=True)
class Cleaner:
    """What is done across a person's channels, in this order."""

    channels: Channels
    settings: Settings
    interpolated: list[str]
    ica: mne.preprocessing.ICA | None = None

    def before_ica(self, info: mne.Info) -> np.ndarray:
        """A run's own projectors, and then the reference. Neither draws on a bad channel."""
        evoked = as_evoked(info).apply_proj()
        if self.settings.reference:
            kinds = [kind for kind in ("eeg", *INTRACRANIAL) if of_kinds(info, [kind])]
            if not kinds:
                raise ValueError("reference is for electrodes, and no channel in use is one.")
            evoked.set_eeg_reference(reference_channels(info, self.settings), ch_type=kinds)
        return as_matrix(evoked)

    def after_reference(self) -> np.ndarray:
        """Blinks, and then bad channels from their cleaned neighbours; used x all channels."""
        evoked = as_evoked(with_projectors(self.channels.info))
        if self.ica:
            self.ica.apply(evoked)
        references = set(of_kinds(evoked.info, ["eeg"])) - set(self.channels.used)
        evoked.drop_channels(sorted(references))
        if self.interpolated:
            left = [name for name in evoked.info["bads"] if name not in self.interpolated]
            evoked.interpolate_bads(origin=_origin_m(evoked.info), exclude=left)
        return as_matrix(evoked)[[evoked.ch_names.index(name) for name in self.channels.used]]


def _origin_m(info: mne.Info) -> tuple:
    """The centre of the sphere that fits the electrodes, or else the usual one of a head."""
    points = points_m(info, of_kinds(info, ["eeg"]))
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 16:
        return _CENTRE_M
    design = np.column_stack([2 * points, np.ones(len(points))])
    return tuple(np.linalg.lstsq(design, np.square(points).sum(axis=1))[0][:3])


def fit_blinks(
    cleaner: Cleaner, excerpt: mne.io.BaseRaw, name: str
) -> mne.preprocessing.ICA | None:
    """An ICA that excludes the components which follow the eyes; None if there are no blinks."""
    blinks = find_blinks(excerpt)
    if blinks is None:
        raise ValueError(
            f"remove_blinks needs an EOG channel, or an electrode on the forehead, and {name} has "
            "neither."
        )
    if len(blinks) < 2:
        return None
    values = cleaner.before_ica(excerpt.info) @ excerpt.get_data()
    raw = mne.io.RawArray(values, with_projectors(excerpt.info)).set_annotations(
        excerpt.annotations
    )
    raw.filter(1, None, picks="all")  # drift would take up the components
    good = [one for one in cleaner.channels.used if one not in raw.info["bads"]]
    rank = sum(mne.compute_rank(raw.copy().pick(good), tol=1e-6, tol_kind="relative").values())
    if rank < 2:
        raise ValueError(f"remove_blinks needs more channels than {name} has: {name_some(good)}.")
    ica = mne.preprocessing.ICA(min(_N_COMPONENTS, rank), max_iter=_ICA_STEPS, random_state=0)
    with warnings.catch_warnings():
        # A blink's component settles in a few steps, and those of plain noise never do.
        warnings.filterwarnings("ignore", "FastICA did not converge")
        ica.fit(raw, good, decim=2)
    eyes = eye_channels(raw.info)
    ica.exclude = ica.find_bads_eog(raw, eyes, _BLINK_CORRELATION, measure="correlation")[0]
    return ica


def why_rejected(trial: np.ndarray, info: mne.Info, settings: Settings) -> str:
    """Why a cleaned trial (the channels of ``info`` x sample) is left out, or ""."""
    if not settings.limits:
        return ""
    ranges, kinds = np.ptp(trial, axis=1), np.array(info.get_channel_types())
    is_good = ~np.isin(info.ch_names, info["bads"])
    for kind, limit in settings.limits.items():
        own = np.where((kinds == kind) & is_good, ranges, 0)
        if own.max() > limit:
            return f"rejected: {info.ch_names[own.argmax()]} is over {REJECTION[kind][0]}"
    return ""
