"""Which of a person's channels are used, what they are, and where."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from ...text import name_some
from ..sensors import INTRACRANIAL
from .files import naming
from .runs import Run
from .settings import Settings

USUAL_MONTAGE = "colin27_1005"
_KINDS = {"meg": ("mag", "grad"), "eeg": ("eeg",)}
# BrainVision, EDF and BDF files call every channel EEG.
_BY_NAME = {
    "eog": r".*eog.*|[hv]eo[lru]?",
    "ecg": r".*e[ck]g.*",
    "emg": r".*emg.*",
    "misc": r"(exg|gsr|erg|aux|misc|resp|plet|temp|audio|sound|stimtrak|photo|trig|mark|status).*",
}
_HEAD_CENTRE_M, _SCALP_M = np.array([0, 0, 0.04]), (0.04, 0.16)
_MAX_HEAD_SHIFT_M = 0.005
_MAX_STRAY_M = 0.06
_FEWEST_TO_FIT = 8


@dataclass(frozen=True)
class Channels:
    info: mne.Info  # all that are read, with their kinds and places, and the bad ones of any run
    used: list[str]  # those that become sites or sources, and not only help to clean
    positions: str  # in words, where the electrodes' places come from
    unplaced: list[str]  # left out for lack of one


def as_evoked(info: mne.Info) -> mne.Evoked:
    """The identity matrix as data. What MNE does to it is the matrix that does so to any data."""
    return mne.EvokedArray(np.eye(info["nchan"], info["nchan"] + 1), info)


def as_matrix(evoked: mne.Evoked) -> np.ndarray:
    """The last column of ``as_evoked`` was zero, and holds any constant that a step has added."""
    return evoked.data[:, :-1] - evoked.data[:, -1:]


def of_kinds(info: mne.Info, kinds: Iterable[str]) -> list[str]:
    named = zip(info.ch_names, info.get_channel_types(), strict=True)
    return [name for name, kind in named if kind in kinds]


def has(info: mne.Info, kind: str) -> bool:
    """Whether there are "meg" or "eeg" channels. ``kind in info`` would ask for a dict's key."""
    return bool(of_kinds(info, _KINDS[kind]))


def points_m(info: mne.Info, names: list[str]) -> np.ndarray:
    """Channel x 3; NaN for one without a place."""
    points = np.array([info["chs"][info.ch_names.index(name)]["loc"][:3] for name in names])
    points = points.reshape(-1, 3)
    points[~points.any(axis=1)] = np.nan
    return points


def choose_channels(runs: list[Run], name: str, settings: Settings, needs_places: bool) -> Channels:
    evoked = as_evoked(runs[0].data.info)
    references = _named(
        evoked, [one for one in settings.reference if one != "average"], "reference"
    )
    _set_kinds(evoked, settings, references)
    used = of_kinds(evoked.info, _KINDS.get(settings.channels, INTRACRANIAL))
    if settings.channels == "all":
        used = of_kinds(evoked.info, ("mag", "grad", "eeg", *INTRACRANIAL))
        used = of_kinds(evoked.info, INTRACRANIAL) or used
    if not used:
        kinds = name_some(sorted(set(evoked.get_channel_types())))
        raise ValueError(f"{name} has no {settings.channels} channels, only: {kinds}.")
    positions, unplaced = _place_electrodes(evoked, used, name, settings.montage, needs_places)
    used = [one for one in used if one not in unplaced]
    # CTF's compensators are part of what its other sensors measure.
    helping = of_kinds(evoked.info, ("eog", "ref_meg") if evoked.info["comps"] else ("eog",))
    evoked.pick([one for one in evoked.ch_names if one in {*used, *references, *helping}])
    bads = {bad for run in runs for bad in run.data.info["bads"]}
    bads |= set(_named(as_evoked(runs[0].data.info), _own_bads(settings, name), "bad_channels"))
    evoked.info["bads"] = [one for one in evoked.ch_names if one in bads]
    _require_alike(runs, evoked.info, name)
    if set(used) <= bads:
        raise ValueError(f"Every channel of {name} is marked as bad.")
    return Channels(
        evoked.info, used, positions, [one for one in unplaced if one not in references]
    )


def _own_bads(settings: Settings, name: str) -> list[str]:
    """``bad_channels`` holds "Fp1" for everyone, and "sub-01/Fp1" for one person."""
    pairs = [str(entry).rpartition("/") for entry in settings.bad_channels]
    return [channel for person, _, channel in pairs if person.lower() in ("", name.lower())]


def _plain(name: str) -> str:
    """EDF files write Fp1 as "Fp1.", or as "EEG FP1-REF"."""
    return re.sub(r"^eeg[ _-](?=[a-z])|-(ref|le|avg?)$|[. ]", "", name.lower())


def _named(evoked: mne.Evoked, names: Iterable[str], parameter: str) -> list[str]:
    known = {_plain(name): name for name in evoked.ch_names}
    if strangers := [name for name in map(str, names) if _plain(name) not in known]:
        raise ValueError(
            f"{parameter} names {name_some(strangers)}, but the channels are "
            f"{name_some(evoked.ch_names, 80)}."
        )
    return [known[_plain(str(name))] for name in names]


def reference_channels(info: mne.Info, settings: Settings) -> str | list[str]:
    """The reference, as MNE's ``set_eeg_reference`` takes it.

    Parameters
    ----------
    info : mne.Info
    settings : Settings

    Returns
    -------
    "average", or a list of str
        Channels are named as the recording spells them.
    """
    if list(settings.reference) == ["average"]:
        return "average"
    return _named(as_evoked(info), settings.reference, "reference")


def _set_kinds(evoked: mne.Evoked, settings: Settings, references: list[str]) -> None:
    electrode = "eeg"
    if settings.channels in INTRACRANIAL and not of_kinds(evoked.info, INTRACRANIAL):
        electrode = settings.channels
    kinds = {
        name: next((k for k, p in _BY_NAME.items() if re.fullmatch(p, name.lower())), electrode)
        for name in of_kinds(evoked.info, ["eeg"])
    }
    kinds |= {
        name: electrode for name in references if name not in of_kinds(evoked.info, INTRACRANIAL)
    }
    evoked.set_channel_types(
        {name: kind for name, kind in kinds.items() if kind != evoked.get_channel_types(name)[0]},
        on_unit_change="ignore",
    )


def _read_montage(montage: str) -> dict[str, np.ndarray]:
    """The places of one of MNE's montages or of a file's, in the head's frame, by plain name."""
    known = {name.lower(): name for name in mne.channels.get_builtin_montages()}
    if builtin := known.get(montage.lower().replace("standard_", "colin27_")):
        return _builtin_places(builtin)
    if not (path := Path(montage).expanduser()).is_file():
        raise ValueError(
            f"montage is {montage!r}; it must be a file, or one of {', '.join(known.values())}."
        )
    is_fif = path.suffix.lower() == ".fif"
    with naming(path):
        return _places(
            (mne.channels.read_dig_fif if is_fif else mne.channels.read_custom_montage)(path)
        )


@functools.cache
def _builtin_places(name: str) -> dict[str, np.ndarray]:
    return _places(mne.channels.make_standard_montage(name))


def _places(montage: mne.channels.DigMontage) -> dict[str, np.ndarray]:
    info = mne.create_info(montage.ch_names, 1000, "eeg").set_montage(montage, verbose="error")
    return dict(zip(map(_plain, info.ch_names), points_m(info, info.ch_names), strict=True))


def _are_on_scalp(points: np.ndarray) -> np.ndarray:
    """Wrong units and placeholders put an electrode far from any head, or where another is."""
    radii_m = np.linalg.norm(points - _HEAD_CENTRE_M, axis=1)
    _, owners, counts = np.unique(points.round(3), axis=0, return_inverse=True, return_counts=True)
    is_plausible = (radii_m > _SCALP_M[0]) & (radii_m < _SCALP_M[1]) & (counts[owners] == 1)
    extent_m = np.ptp(points[is_plausible], axis=0).max() if is_plausible.any() else 0
    return is_plausible & (extent_m > 0.02 or len(points) == 1)


def _place_electrodes(
    evoked: mne.Evoked, used: list[str], name: str, montage: str | None, needs_places: bool
) -> tuple[str, list[str]]:
    """Give scalp electrodes their places. Returns where from, and those that have none."""
    names = [one for one in of_kinds(evoked.info, ["eeg"]) if one in used]
    if not names:
        return "", []
    points, cap = points_m(evoked.info, names), _read_montage(montage or USUAL_MONTAGE)
    standard = np.array([cap.get(_plain(one), [np.nan] * 3) for one in names])
    is_own, is_standard = _are_on_scalp(points) & (not montage), _are_on_scalp(standard)
    # BioSemi's A1, C3 and F7 are not those of the 10-20 system, so most names have to be known.
    is_standard &= is_standard.mean() > 0.5
    both, origin = is_own & is_standard, "the files"
    strays_m = np.linalg.norm(points - standard, axis=1)
    if both.any() and np.median(strays_m[both]) > _MAX_STRAY_M:  # as when the axes are swapped
        is_own[:] = False
    if is_own.mean() <= 0.5 or (both.sum() < _FEWEST_TO_FIT and is_standard.sum() > is_own.sum()):
        points, is_own, origin = standard, is_standard, montage or USUAL_MONTAGE
    elif (missing := is_standard & ~is_own).any():
        affine = np.column_stack([standard, np.ones(len(names))])
        points[missing] = affine[missing] @ np.linalg.lstsq(affine[both], points[both])[0]
        is_own, origin = is_own | missing, f"the files, and {USUAL_MONTAGE} for {missing.sum()}"
    if not is_own.any() and needs_places:
        raise ValueError(
            f"The electrodes of {name} ({name_some(names, 4)}) have no plausible places, in "
            f"{montage or 'the files or the 10-05 system'}. Set montage to their cap, such as "
            "biosemi128 or GSN-HydroCel-128, or to a file. If they lie on or in the brain, set "
            "channels to ecog or seeg; to leave them out, set it to meg."
        )
    points[~is_own] = np.nan
    for one, point in zip(names, points, strict=True):
        channel = evoked.info["chs"][evoked.ch_names.index(one)]
        channel["loc"][:3], channel["coord_frame"] = point, mne.io.constants.FIFF.FIFFV_COORD_HEAD
    return origin, list(np.array(names)[~is_own]) if needs_places else []


def has_head_position(info: mne.Info) -> bool:
    return info["dev_head_t"] is not None and not np.allclose(
        info["dev_head_t"]["trans"], np.eye(4)
    )


def _require_alike(runs: list[Run], info: mne.Info, name: str) -> None:
    # Points on either side of the brain show a turn as well as a shift.
    landmarks_m = _HEAD_CENTRE_M + 0.07 * np.vstack([np.eye(3), -np.eye(3)])

    def in_helmet_m(own: mne.Info) -> np.ndarray:
        to_helmet = mne.transforms.invert_transform(own["dev_head_t"])
        return mne.transforms.apply_trans(to_helmet, landmarks_m)

    for run in runs[1:]:
        other = run.data.info
        if lacking := sorted(set(info.ch_names) - set(other.ch_names)):
            raise ValueError(f"{run.name} lacks channels of {runs[0].name}: {name_some(lacking)}.")
        if not has(info, "meg"):
            continue
        if other.compensation_grade != runs[0].data.info.compensation_grade:
            raise ValueError(f"The runs of {name} differ in their compensation grade.")
        if info["dev_head_t"] and other["dev_head_t"]:
            shift_m = np.linalg.norm(in_helmet_m(info) - in_helmet_m(other), axis=1).mean()
            if shift_m > _MAX_HEAD_SHIFT_M:
                raise ValueError(
                    f"The head of {name} moved or turned by {1000 * shift_m:.0f} mm between "
                    f"{runs[0].name} and {run.name}; the most is 5. Bring the runs to one position "
                    "with Maxwell filtering, or choose one session."
                )
