"""Source estimation by the paper's settings, as a kernel from sensors to fsaverage5."""

import shutil
import tempfile
from pathlib import Path

import mne
import numpy as np
import xarray as xr
from mne.minimum_norm import InverseOperator

from ...store import Cache
from ..cortex import HEMISPHERES, N_VERTICES
from . import heads
from .channels import has
from .files import PersonFiles, naming
from .settings import Settings

_TEMPLATES = ("fsaverage", "fsaverage5")


def subjects_dir_of(settings: Settings) -> Path | None:
    return Path(settings.subjects_dir).expanduser() if settings.subjects_dir else None


def read_inverse(person: PersonFiles) -> InverseOperator | None:
    if path := person.helper("inv"):
        with naming(path):
            return mne.minimum_norm.read_inverse_operator(path)
    return None


def read_noise(person: PersonFiles) -> mne.Covariance | None:
    if path := person.helper("cov"):
        with naming(path):
            return mne.read_cov(path)
    return None


def head_model(person: PersonFiles, settings: Settings) -> str:
    """In words, the first that a person has."""
    subjects_dir = subjects_dir_of(settings)
    if person.helper("inv"):
        return "own inverse"
    if person.helper("fwd"):
        return "own forward model"
    if subjects_dir and (subjects_dir / person.name).is_dir() and person.helper("trans"):
        return "own MRI"
    if settings.template_head:
        return "template"
    raise ValueError(
        f"{person.name} has no head model. Put a -inv.fif or -fwd.fif beside the recordings, or a "
        "-trans.fif with subjects_dir set; or set template_head to true, or space to sensor."
    )


def forward_model(
    person: PersonFiles, info: mne.Info, settings: Settings, cache: Cache
) -> mne.Forward:
    if path := person.helper("fwd"):
        with naming(path):
            return mne.read_forward_solution(path)
    heads.require_head_position(info, person.name)
    trans, subjects_dir = person.helper("trans"), subjects_dir_of(settings)
    if trans and subjects_dir and head_model(person, settings) == "own MRI":
        return heads.anatomical_forward(info, trans, person.name, subjects_dir)
    return heads.template_forward(info, cache)


def with_average_reference(info: mne.Info) -> mne.Info:
    """Add the average EEG reference that source estimation needs, as a projection."""
    evoked = mne.EvokedArray(np.zeros((info["nchan"], 1)), info)
    if has(info, "eeg"):
        with evoked.info._unlock():  # an earlier one may have been for other channels
            others = [one for one in info["projs"] if "average eeg" not in one["desc"].lower()]
            evoked.info["projs"] = others
        evoked.set_eeg_reference(projection=True, verbose="warning")
    return evoked.info


def make_inverse(info: mne.Info, forward: mne.Forward, noise: mne.Covariance) -> InverseOperator:
    """Minimum norm without depth weighting, at the rank that the noise really has."""
    bads = {*info["bads"], *noise["bads"], *forward["info"]["bads"]}
    shared = set(info.ch_names) & set(noise.ch_names) & set(forward.ch_names)
    with mne.use_log_level("warning"):
        # The rank has to be that of the very channels which the inverse uses.
        good = noise.copy().pick_channels([name for name in info.ch_names if name in shared - bads])
        rank = mne.compute_rank(good, info=info, tol=1e-6, tol_kind="relative")
        return mne.minimum_norm.make_inverse_operator(info, forward, good, depth=None, rank=rank)


def estimate_sources(evoked: mne.Evoked, inverse: InverseOperator) -> mne.SourceEstimate:
    """The signed current normal to the cortex; on a volume grid, its length."""
    is_free = inverse["source_ori"] == mne.io.constants.FIFF.FIFFV_MNE_FREE_ORI
    normal = "normal" if is_free and inverse["src"].kind == "surface" else None
    return mne.minimum_norm.apply_inverse(
        evoked, inverse, lambda2=1, method="MNE", pick_ori=normal, verbose="warning"
    )


def inverse_kernel(
    info: mne.Info, inverse: InverseOperator, sites: xr.DataArray, subjects_dir: Path | None = None
) -> xr.DataArray:
    """The matrix, site x channel, that estimates sources and morphs them to fsaverage5."""
    if inverse["src"].kind != "surface":
        raise ValueError("The searchlight needs sources on the cortical surface, or space sensor.")
    # The estimate is linear, so that of the identity matrix is the kernel itself.
    identity = mne.EvokedArray(np.eye(len(info.ch_names)), info, nave=1, verbose="warning")
    estimate = _to_fsaverage5(estimate_sources(identity, inverse), inverse["src"], subjects_dir)
    rows = (sites.hemisphere.values == "rh") * N_VERTICES + sites.vertex.values
    used = np.flatnonzero(estimate.data.any(axis=0))
    coords = {**sites.coords, "channel": np.array(info.ch_names)[used]}
    return xr.DataArray(estimate.data[rows][:, used], coords, ("site", "channel"))


def _to_fsaverage5(
    estimate: mne.SourceEstimate, space: mne.SourceSpaces, subjects_dir: Path | None
) -> mne.SourceEstimate:
    """Morph an estimate, without writing anything into ``subjects_dir``."""
    subject, everywhere = estimate.subject or "fsaverage", [np.arange(N_VERTICES)] * 2
    if subject in _TEMPLATES and all(map(np.array_equal, estimate.vertices, everywhere)):
        return estimate
    with tempfile.TemporaryDirectory() as temporary, mne.use_log_level("warning"):
        folder = Path(temporary)
        heads.write_template(folder, "target")
        if subject in _TEMPLATES and np.concatenate(estimate.vertices).max() < N_VERTICES:
            heads.write_template(folder, subject)
        else:
            (folder / subject / "surf").mkdir(parents=True)
            for side, surface in zip(HEMISPHERES, space, strict=True):
                sphere = Path(subject, "surf", f"{side}.sphere.reg")
                if subjects_dir is None or not (subjects_dir / sphere).exists():
                    raise ValueError(f"Morphing needs subjects_dir, with {sphere} in it.")
                _require_same_mesh(subjects_dir / sphere, surface)
                shutil.copyfile(subjects_dir / sphere, folder / sphere)
        morph = mne.compute_source_morph(estimate, subject, "target", folder, spacing=everywhere)
        return morph.apply(estimate)


def _require_same_mesh(sphere: Path, surface: dict) -> None:
    """Every run of FreeSurfer numbers a person's vertices anew."""
    with naming(sphere):
        points, triangles = mne.read_surface(sphere)
    has_other_triangles = surface["tris"] is not None and not np.array_equal(
        np.sort(surface["tris"]), np.sort(triangles)
    )
    if len(points) != surface["np"] or has_other_triangles:
        raise ValueError(
            f"{sphere} is another mesh ({len(points)} vertices) than the head model was made on "
            f"({surface['np']}). Set subjects_dir to the FreeSurfer run that it came from."
        )
