"""The fsaverage5 cortex: its mesh, masks, neighbours and searchlight patches."""

import functools
import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import mne
import nibabel
import numpy as np
import xarray as xr
from scipy import sparse
from scipy.sparse import csgraph

from ..text import name_some
from . import sensors
from .sensors import position_coords

HEMISPHERES = ("lh", "rh")
N_VERTICES = 10_242
AUDITORY = ("superiortemporal", "bankssts", "transversetemporal")
_RADIUS_MM = 20.0
_COARSEST_STEP = 8
_DATA = Path(__file__).parents[1] / "data"


class Mesh(NamedTuple):
    points_mm: np.ndarray
    faces: np.ndarray


@functools.cache
def mesh(hemisphere: str, surface: str = "white") -> Mesh:
    """One of the fsaverage5 surfaces that nilearn ships: "white", "infl" or "sphere"."""
    from nilearn import datasets

    side = "left" if hemisphere == "lh" else "right"
    points, faces = nibabel.load(datasets.fetch_surf_fsaverage()[f"{surface}_{side}"]).agg_data()  # type: ignore[attr-defined]
    return Mesh(points.astype(float), faces)


@functools.cache
def regions(hemisphere: str) -> np.ndarray:
    """The Desikan-Killiany region of each vertex."""
    packed = (_DATA / f"desikan-killiany-{hemisphere}.label.gii.gz").read_bytes()
    atlas = nibabel.GiftiImage.from_bytes(gzip.decompress(packed))
    names = atlas.labeltable.get_labels_as_dict()
    return np.array([names.get(number, "unknown") for number in atlas.agg_data().tolist()])


def vertex_sites(vertices: Iterable[np.ndarray]) -> xr.DataArray:
    """A ``site`` axis for the given vertices of the left and the right hemisphere."""
    left, right = (np.asarray(part, int) for part in vertices)
    if max(left.max(initial=0), right.max(initial=0)) >= N_VERTICES:
        raise ValueError("These vertices are not on fsaverage5. Morph to fsaverage with spacing=5.")
    sides, numbers = np.repeat(HEMISPHERES, [len(left), len(right)]), np.concatenate([left, right])
    coords = {
        "site": [f"{side}-{number}" for side, number in zip(sides, numbers, strict=True)],
        "hemisphere": ("site", sides),
        "vertex": ("site", numbers),
        "region": ("site", np.concatenate([regions("lh")[left], regions("rh")[right]])),
    }
    points_mm = np.concatenate([mesh("lh").points_mm[left], mesh("rh").points_mm[right]])
    return xr.Dataset(coords=coords | position_coords(points_mm)).site


def cortex_sites(mask: str | Iterable[str] = "auditory") -> xr.DataArray:
    """The fsaverage5 vertices of a mask.

    Parameters
    ----------
    mask : str, or a list of them
        "auditory" (superior temporal cortex, its sulcus and Heschl's gyrus), "all",
        Desikan-Killiany names such as "insula" or "insula-lh", and ``.label`` files on fsaverage.

    Returns
    -------
    site
        With ``hemisphere``, ``vertex``, ``region``, and ``x_mm``, ``y_mm`` and ``z_mm``.
    """
    names = [mask] if isinstance(mask, str) else list(mask)
    inside = {side: np.zeros(N_VERTICES, bool) for side in HEMISPHERES}
    for name in names:
        if name.lower().endswith(".label"):
            label = mne.read_label(name)
            # fsaverage5 is the first 10,242 vertices of fsaverage.
            inside[label.hemi][label.vertices[label.vertices < N_VERTICES]] = True
            continue
        region, _, only = name.lower().partition("-")
        if region not in {"auditory", "all", *regions("lh")} or only not in ("", *HEMISPHERES):
            known = name_some(sorted(set(regions("lh"))), 40)
            raise ValueError(
                f"There is no region {name!r}. Use auditory, all, a .label file or: {known}."
            )
        for side in [only] if only else HEMISPHERES:
            wanted = AUDITORY if region == "auditory" else [region]
            inside[side] |= np.isin(regions(side), wanted) | (region == "all")
    return vertex_sites(np.flatnonzero(inside[side]) for side in HEMISPHERES)


def is_on_cortex(sites: xr.DataArray | xr.Dataset) -> bool:
    """Whether sites are vertices of fsaverage5.

    Parameters
    ----------
    sites : site
        Or any array with that axis.

    Returns
    -------
    bool
    """
    return "vertex" in sites.coords


@functools.cache
def _path_lengths_mm(hemisphere: str, across_faces: bool) -> sparse.csr_array:
    """Edges of the mesh and, if asked, straight lines across each two neighbouring faces.

    Paths along edges alone zigzag, and so come out several per cent too long.
    """
    points, faces = mesh(hemisphere)
    a, b, opposite = np.concatenate([np.roll(faces, turn, axis=1) for turn in range(3)]).T
    lengths = np.linalg.norm(points[a] - points[b], axis=1)
    if across_faces:
        # The two faces of an edge list it in opposite directions. Unfold them into a plane.
        other = sparse.csr_array((opposite + 1, (a, b)))[b, a] - 1
        axis = (points[b] - points[a]) / lengths[:, None]
        offsets = points[[opposite, other]] - points[a]
        along = (offsets * axis).sum(axis=2)
        heights = np.linalg.norm(offsets - along[..., None] * axis, axis=2)
        crossing = (along * heights[::-1]).sum(axis=0) / heights.sum(axis=0)
        stays = (crossing > 0) & (crossing < lengths)
        straight = np.hypot(along[0] - along[1], heights.sum(axis=0))
        a, b = np.append(a, opposite[stays]), np.append(b, other[stays])
        lengths = np.append(lengths, straight[stays])
    _, first = np.unique(a.astype(np.int64) * N_VERTICES + b, return_index=True)
    return sparse.csr_array((lengths[first], (a[first], b[first])), (N_VERTICES,) * 2)


def patch_radius_mm(
    sites: xr.DataArray, on_cortex_mm: float = _RADIUS_MM, among_sensors_mm: float | None = None
) -> float:
    """The radius of a searchlight patch that suits these sites.

    Parameters
    ----------
    sites : site
        As from ``cortex_sites`` or ``study_sites``.
    on_cortex_mm, among_sensors_mm : float, optional
        Your own choice for each kind of site.

    Returns
    -------
    float
        By default 20 mm on the cortex. Among sensors 40 mm, or as much more as a typical patch
        needs to hold seven. 0 for electrodes on the brain and for regions, which stand alone.
    """
    if is_on_cortex(sites):
        return on_cortex_mm
    return sensors.usual_radius_mm(sites) if among_sensors_mm is None else among_sensors_mm


def patches(
    sites: xr.DataArray, radius_mm: float | None = None, rings: int | None = None
) -> sparse.csr_array:
    """Which sites lie in each site's searchlight patch.

    Parameters
    ----------
    sites : site
        Sites without a place, such as regions, each stand alone.
    radius_mm : float, optional
        Along the cortex for vertices, and a straight line otherwise. None: ``patch_radius_mm``.
    rings : int, optional
        For vertices, rings of their mesh in place of the radius.

    Returns
    -------
    sparse boolean, site x site
    """
    n_sites = sites.sizes["site"]
    radius_mm = patch_radius_mm(sites) if radius_mm is None else radius_mm
    if is_on_cortex(sites):
        steps = None if rings is None else rings * _mesh_step(sites)
        rows, columns = _near_on_cortex(sites, radius_mm, steps)
        return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (n_sites, n_sites))
    if "x_mm" not in sites.coords:
        return sparse.eye_array(n_sites, dtype=bool, format="csr")
    return sensors.within(sites, radius_mm)


def _mesh_step(sites: xr.DataArray) -> int:
    """How many edges of fsaverage5 one edge of the sites' own mesh spans: 2 for ``spacing=4``."""
    for step in range(1, _COARSEST_STEP + 1):
        rows, _ = _near_on_cortex(sites, 0, step)
        if np.median(np.bincount(rows)) > 1:
            return step
    return 1


def _near_on_cortex(sites: xr.DataArray, radius_mm: float, rings: int | None) -> np.ndarray:
    found = []
    for side in HEMISPHERES:
        own = np.flatnonzero(sites.hemisphere.values == side)
        vertices = sites.vertex.values[own]
        for first in range(0, len(own), 500):
            distances = csgraph.dijkstra(
                _path_lengths_mm(side, rings is None),
                indices=vertices[first : first + 500],
                unweighted=rings is not None,
                limit=radius_mm if rings is None else rings,
            )
            rows, columns = np.nonzero(np.isfinite(distances[:, vertices]))
            found.append([own[first + rows], own[columns]])
    return np.concatenate(found, axis=1)


def adjacency(sites: xr.DataArray) -> sparse.csr_array:
    """Which sites are neighbours in a cluster test.

    Parameters
    ----------
    sites : site
        Vertices are neighbours on their mesh, and sensors by distance. Regions have none.

    Returns
    -------
    sparse boolean, site x site
    """
    if is_on_cortex(sites) or "x_mm" not in sites.coords:
        near = patches(sites, rings=1)
    else:
        near = sensors.neighbours(sites)
    return sparse.csr_array(near > sparse.eye_array(near.shape[0], dtype=bool))


def region_patch(sites: xr.DataArray, region: str | Iterable[str]) -> sparse.csr_array:
    """One patch that holds a region.

    Parameters
    ----------
    sites : site
    region : str, or a list of them
        On the cortex, a mask as for ``cortex_sites``. Elsewhere, names of sites, or "all".

    Returns
    -------
    sparse boolean, 1 x site
    """
    names = [region] if isinstance(region, str) else list(map(str, region))
    if is_on_cortex(sites):
        names = list(cortex_sites(names).values)
    elif strangers := sorted(set(names) - {"all", *sites.site.values.astype(str)}):
        raise ValueError(
            f"region names {name_some(strangers)}, but the sites are {name_some(sites.values, 40)}."
        )
    inside = np.isin(sites.site.values.astype(str), names) | (names == ["all"])
    if not inside.any():
        raise ValueError(f"None of the recorded sites lies in the region {region!r}.")
    return sparse.csr_array(inside[None])


def usual_region(sites: xr.DataArray) -> list[str]:
    """The region that is tested when none is named.

    Parameters
    ----------
    sites : site

    Returns
    -------
    list of str
        The left auditory cortex where it was recorded, and otherwise every site.
    """
    was_recorded = np.isin(sites.values.astype(str), cortex_sites("auditory-lh")).any()
    return ["auditory-lh" if was_recorded else "all"]
