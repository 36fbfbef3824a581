"""Forward models: from a person's own MRI, or on a template head that needs no download."""

import tempfile
from pathlib import Path

import mne
import numpy as np

from ...store import Cache
from ..cortex import HEMISPHERES, mesh
from .channels import has, has_head_position

_SHIPPED = Path(mne.__file__).parent / "data" / "fsaverage"
_THICKEST_SKULL_MM = 7
_CONDUCTIVITIES = (0.3, 0.006, 0.3)  # of brain, skull and scalp, in S/m
_TEMPLATE_ICO = 3


def anatomy_files(subject: Path) -> list[Path]:
    """The files of a FreeSurfer subject that forward models and morphing read."""
    patterns = ("bem/*.surf", "surf/?h.white", "surf/?h.sphere*")
    return sorted(file for pattern in patterns for file in subject.glob(pattern))


def write_template(subjects_dir: Path, subject: str = "fsaverage") -> None:
    """A FreeSurfer subject made of nilearn's fsaverage5 and the inner skull that MNE ships."""
    surfaces, skull = subjects_dir / subject / "surf", subjects_dir / subject / "bem"
    for folder in (surfaces, skull):
        folder.mkdir(parents=True)
    for side in HEMISPHERES:
        for name, surface in (("white", "white"), ("sphere", "sphere"), ("sphere.reg", "sphere")):
            mne.write_surface(surfaces / f"{side}.{name}", *mesh(side, surface))
    (inner,) = mne.read_bem_surfaces(_SHIPPED / "fsaverage-inner_skull-bem.fif", verbose="error")
    mne.write_surface(skull / "inner_skull.surf", inner["rr"] * 1000, inner["tris"])


def _write_outer_shells(subjects_dir: Path) -> None:
    """MNE ships fsaverage's scalp, but no outer skull. Put one halfway, at most 7 mm out."""
    (inner,) = mne.make_bem_model("fsaverage", _TEMPLATE_ICO, _CONDUCTIVITIES[:1], subjects_dir)
    (head,) = mne.read_bem_surfaces(_SHIPPED / "fsaverage-head.fif")
    centre_mm = 1000 * inner["rr"].mean(axis=0)
    rays = 1000 * inner["rr"] - centre_mm
    inner_mm = np.linalg.norm(rays, axis=1)
    rays /= inner_mm[:, None]
    scalp_mm = _first_hits(rays, 1000 * head["rr"][head["tris"]] - centre_mm)
    skull_mm = inner_mm + np.minimum((scalp_mm - inner_mm) / 2, _THICKEST_SKULL_MM)
    shells = {"inner_skull": inner_mm, "outer_skull": skull_mm, "outer_skin": scalp_mm}
    for name, radii_mm in shells.items():
        path = subjects_dir / "fsaverage" / "bem" / f"{name}.surf"
        mne.write_surface(path, centre_mm + rays * radii_mm[:, None], inner["tris"], overwrite=True)


def _first_hits(rays: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """How far each unit ray from the origin goes until it meets a triangle x corner x axis."""
    # A ray passes through a triangle if it is a sum of the corners with no negative weight.
    weights = np.einsum("ra,tac->rtc", rays, np.linalg.inv(triangles))
    nearness = np.where((weights >= -1e-12).all(axis=2), weights.sum(axis=2), 0)
    return 1 / nearness.max(axis=1)


def require_head_position(info: mne.Info, name: str) -> None:
    if has(info, "meg") and not has_head_position(info):
        raise ValueError(
            f"The files of {name} do not say where the head was in the helmet, so no head model "
            "can be placed. Coregister them, or set space to sensor."
        )


def anatomical_forward(
    info: mne.Info,
    trans: str | Path,
    subject: str,
    subjects_dir: Path,
    spacing: str = "oct6",
    ico: int | None = 4,
) -> mne.Forward:
    """A forward model from a FreeSurfer subject: three shells with EEG, and one without."""
    conductivity = _CONDUCTIVITIES if has(info, "eeg") else _CONDUCTIVITIES[:1]
    with mne.use_log_level("warning"):
        sources = mne.setup_source_space(
            subject, spacing, subjects_dir=subjects_dir, add_dist=False
        )
        shells = mne.make_bem_model(subject, ico, conductivity, subjects_dir)
        return mne.make_forward_solution(info, trans, sources, mne.make_bem_solution(shells))


def template_forward(info: mne.Info, cache: Cache | None = None) -> mne.Forward:
    """A forward model on fsaverage, with a source at every vertex of fsaverage5."""

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as temporary, mne.use_log_level("warning"):
            write_template(Path(temporary))
            if has(info, "eeg"):
                _write_outer_shells(Path(temporary))
            forward = anatomical_forward(
                info, "fsaverage", "fsaverage", Path(temporary), "all", _TEMPLATE_ICO
            )
            forward["info"]["bads"] = []  # people with other bad channels share it
            forward.save(folder / "template-fwd.fif", overwrite=True, verbose="error")

    # FIF files keep positions as float32.
    sensors = [
        (one["ch_name"], int(one["coil_type"]), one["loc"].astype(np.float32))
        for one in info["chs"]
    ]
    position = info["dev_head_t"]["trans"].astype(np.float32) if has(info, "meg") else None
    compensation = [one["data"]["data"] for one in info["comps"]]
    cache = cache or Cache()
    entry = cache.get("forward", [sensors, position, compensation], build)
    return mne.read_forward_solution(entry / "template-fwd.fif", verbose="error")
