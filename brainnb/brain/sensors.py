"""Sites that are not vertices: sensors around the head, electrodes on the brain, and regions."""

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.spatial import KDTree

INTRACRANIAL = ("ecog", "seeg", "dbs")
_SMALLEST_RADIUS_MM = 40
_SENSORS_IN_A_PATCH = 7  # one, and the ring around it
_FEWEST_NEIGHBOURS = 3
_APART_MM = 1e6


def position_coords(points_mm: np.ndarray) -> dict[str, tuple]:
    return {f"{axis}_mm": ("site", column) for axis, column in zip("xyz", points_mm.T, strict=True)}


def positions_mm(sites: xr.DataArray | xr.Dataset) -> np.ndarray:
    return np.stack([sites[f"{axis}_mm"].values for axis in "xyz"], axis=-1)


def is_intracranial(sites: xr.DataArray | xr.Dataset) -> bool:
    return "sensor_type" in sites.coords and bool(np.isin(sites.sensor_type, INTRACRANIAL).all())


def _points_mm(sites: xr.DataArray) -> np.ndarray:
    """Places, with a fourth axis that sets apart unplaced sites, and each patient's own frame."""
    points_mm = positions_mm(sites)
    groups: np.ndarray = np.zeros(len(points_mm))
    if "patient" in sites.coords:
        groups = np.unique(sites.patient.values, return_inverse=True)[1]
    groups = np.where(np.isnan(points_mm).any(axis=1), -1 - np.arange(len(groups)), groups)
    return np.column_stack([np.nan_to_num(points_mm), _APART_MM * groups])


def _nearest_mm(points_mm: np.ndarray, among_mm: np.ndarray, rank: int) -> np.ndarray:
    """How far each point is from its ``rank``-th nearest, itself included; NaN if it has none."""
    distances_mm = KDTree(among_mm).query(points_mm, [rank])[0][:, 0]
    return np.where(distances_mm < _APART_MM, distances_mm, np.nan)


def _median(values: np.ndarray) -> float:
    return float(np.nanquantile(values, 0.5, method="higher")) if np.isfinite(values).any() else 0.0


def within(sites: xr.DataArray, radius_mm: float | np.ndarray) -> sparse.csr_array:
    """Site x site: those within a straight line of one length, or of each site's own."""
    points_mm = _points_mm(sites)
    found = KDTree(points_mm).query_ball_point(points_mm, radius_mm)
    rows, columns = np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found)
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (len(found),) * 2)


def usual_radius_mm(sites: xr.DataArray) -> float:
    """A radius at which a typical patch holds a ring of sensors; 0 where sites stand alone."""
    if "x_mm" not in sites.coords or is_intracranial(sites):
        return 0.0
    points_mm = _points_mm(sites)
    n_wanted = min(_SENSORS_IN_A_PATCH, 1 + len(points_mm) // 2)
    reach_mm = _median(_nearest_mm(points_mm, points_mm, n_wanted))
    return float(max(_SMALLEST_RADIUS_MM, np.ceil(reach_mm)))


def neighbours(sites: xr.DataArray) -> sparse.csr_array:
    """Site x site: those within 1.5 times the usual spacing, and on a cap the nearest three."""
    points_mm = _points_mm(sites)
    places_mm = np.unique(points_mm.round(), axis=0)  # some systems have three sensors in one
    reach_mm = 1.5 * _median(_nearest_mm(places_mm, places_mm, 2))
    fewest_mm = _nearest_mm(points_mm, places_mm, 1 + _FEWEST_NEIGHBOURS) + 1
    near = within(sites, reach_mm if is_intracranial(sites) else np.fmax(reach_mm, fewest_mm))
    return near + near.T
