"""Source estimation by the paper's settings, as a kernel from sensors to fsaverage5."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mne
import numpy as np
import xarray as xr

from ...store import Cache
from ..cortex import HEMISPHERES, N_VERTICES, mesh

BASELINE_S = 0.1


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """MNE's running commentary would bury a notebook's own output."""
    with mne.use_log_level("error"):
        yield


def write_template(subjects_dir: Path, subject: str = "fsaverage") -> None:
    """A FreeSurfer subject made of nilearn's fsaverage5 and the inner skull that MNE ships."""
    surfaces, skull = subjects_dir / subject / "surf", subjects_dir / subject / "bem"
    for folder in (surfaces, skull):
        folder.mkdir(parents=True)
    for side in HEMISPHERES:
        for name, surface in (("white", "white"), ("sphere", "sphere"), ("sphere.reg", "sphere")):
            mne.write_surface(surfaces / f"{side}.{name}", *mesh(side, surface))
    shipped = Path(mne.__file__).parent / "data" / "fsaverage" / "fsaverage-inner_skull-bem.fif"
    (inner,) = mne.read_bem_surfaces(shipped, verbose="error")
    mne.write_surface(skull / "inner_skull.surf", inner["rr"] * 1000, inner["tris"])


@quietly()
def anatomical_forward(
    info: mne.Info,
    trans: str | Path,
    subject: str,
    subjects_dir: Path,
    spacing: str = "oct6",
    ico: int = 4,
) -> mne.Forward:
    """A forward model from a FreeSurfer subject: three shells with EEG, and one without."""
    conductivity = (0.3, 0.006, 0.3) if "eeg" in info else (0.3,)
    sources = mne.setup_source_space(subject, spacing, subjects_dir=subjects_dir, add_dist=False)
    shells = mne.make_bem_model(subject, ico, conductivity, subjects_dir)
    return mne.make_forward_solution(info, trans, sources, mne.make_bem_solution(shells))


def template_forward(info: mne.Info, cache: Cache | None = None) -> mne.Forward:
    """A forward model on the template head, for MEG."""
    if "eeg" in info:
        raise ValueError(
            "The template head has no skull or scalp, so it cannot model EEG. Set channels to "
            "'meg', set space to 'sensor', or put each person's -fwd.fif beside their epochs."
        )

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as subjects_dir:
            write_template(Path(subjects_dir))
            forward = anatomical_forward(
                info, "fsaverage", "fsaverage", Path(subjects_dir), "all", 3
            )
        forward.save(folder / "template-fwd.fif", overwrite=True, verbose="error")

    # FIF files keep positions as float32.
    sensors = [
        (c["ch_name"], int(c["coil_type"]), c["loc"].astype(np.float32)) for c in info["chs"]
    ]
    key, cache = [sensors, info["dev_head_t"]["trans"].astype(np.float32)], cache or Cache()
    return mne.read_forward_solution(
        cache.get("forward", key, build) / "template-fwd.fif", verbose="error"
    )


@quietly()
def with_average_reference(data: mne.BaseEpochs | mne.Evoked) -> mne.BaseEpochs | mne.Evoked:
    """Add the average EEG reference that source estimation needs, as a projection."""
    return data.set_eeg_reference(projection=True) if "eeg" in data else data


@quietly()
def baseline_covariance(epochs: mne.BaseEpochs, onset_s: float = 0) -> mne.Covariance:
    """The noise in the 100 ms before the sound."""
    if epochs.tmin > onset_s - BASELINE_S / 2:
        raise ValueError(
            "The epochs have under 50 ms before the sound. Put a -cov.fif beside them."
        )
    return mne.compute_covariance(epochs, tmin=max(epochs.tmin, onset_s - BASELINE_S), tmax=onset_s)


@quietly()
def make_inverse(
    info: mne.Info, forward: mne.Forward, noise: mne.Covariance
) -> mne.minimum_norm.InverseOperator:
    """Minimum norm without depth weighting, at the rank that the noise really has."""
    rank = mne.compute_rank(noise, info=info, tol=1e-6, tol_kind="relative")
    return mne.minimum_norm.make_inverse_operator(info, forward, noise, depth=None, rank=rank)


@quietly()
def estimate_sources(
    evoked: mne.Evoked, inverse: mne.minimum_norm.InverseOperator
) -> mne.SourceEstimate:
    """The signed current normal to the cortex; on a volume grid, its length."""
    is_free = inverse["source_ori"] == mne.io.constants.FIFF.FIFFV_MNE_FREE_ORI
    normal = "normal" if is_free and inverse["src"].kind == "surface" else None
    return mne.minimum_norm.apply_inverse(evoked, inverse, lambda2=1, method="MNE", pick_ori=normal)


@quietly()
def inverse_kernel(
    info: mne.Info,
    inverse: mne.minimum_norm.InverseOperator,
    sites: xr.DataArray,
    subjects_dir: Path | None = None,
) -> xr.DataArray:
    """The matrix, site x channel, that estimates sources and morphs them to fsaverage5."""
    if inverse["src"].kind != "surface":
        raise ValueError(
            "The searchlight needs sources on the cortical surface, or space 'sensor'."
        )
    # The estimate is linear, so that of the identity matrix is the kernel itself.
    identity = mne.EvokedArray(np.eye(len(info.ch_names)), info, nave=1)
    estimate = to_fsaverage5(estimate_sources(identity, inverse), subjects_dir)
    rows = (sites.hemisphere.values == "rh") * N_VERTICES + sites.vertex.values
    used = np.flatnonzero(estimate.data.any(axis=0))
    coords = {**sites.coords, "channel": np.array(info.ch_names)[used]}
    return xr.DataArray(estimate.data[rows][:, used], coords, ("site", "channel"))


@quietly()
def to_fsaverage5(estimate: mne.SourceEstimate, subjects_dir: Path | None) -> mne.SourceEstimate:
    """Morph an estimate, without writing anything into ``subjects_dir``."""
    subject, everywhere = estimate.subject or "fsaverage", [np.arange(N_VERTICES)] * 2
    is_template = subject in ("fsaverage", "fsaverage5")
    if is_template and all(map(np.array_equal, estimate.vertices, everywhere)):
        return estimate
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_template(folder, "target")
        if is_template and max(side.max(initial=0) for side in estimate.vertices) < N_VERTICES:
            write_template(folder, subject)
        else:
            (folder / subject / "surf").mkdir(parents=True)
            for side in HEMISPHERES:
                sphere = Path(subject, "surf", f"{side}.sphere.reg")
                if subjects_dir is None or not (subjects_dir / sphere).exists():
                    raise ValueError(f"Morphing needs subjects_dir, with {sphere} in it.")
                shutil.copyfile(subjects_dir / sphere, folder / sphere)
        morph = mne.compute_source_morph(estimate, subject, "target", folder, spacing=everywhere)
        return morph.apply(estimate)
