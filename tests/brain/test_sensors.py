import mne
import numpy as np
import pytest
import xarray as xr

from brainnb import brain
from brainnb.brain import sensors


def sites_at(points_mm, kind):
    coords = {"site": np.arange(len(points_mm)), "sensor_type": ("site", [kind] * len(points_mm))}
    return xr.Dataset(coords=coords | sensors.position_coords(np.array(points_mm, float))).site


@pytest.mark.parametrize("cap", ["biosemi16", "biosemi32", "biosemi64", "GSN-HydroCel-128"])
def test_the_default_patch_suits_the_cap(cap):
    places = mne.channels.make_standard_montage(cap).get_positions()["ch_pos"]
    sites = sites_at(1000 * np.array(list(places.values())), "eeg")
    sizes = brain.patches(sites).sum(axis=1)
    assert 7 <= np.median(sizes) <= 14 and np.percentile(sizes, 10) >= 3
    assert brain.adjacency(sites).sum(axis=1).min() >= 3


def test_electrodes_stand_alone_and_those_with_places_have_neighbours():
    sites = sites_at([[0, 0, 0], [10, 0, 0], [20, 0, 0], [30, 0, 0], [np.nan] * 3], "ecog")
    assert np.array_equal(brain.patches(sites).toarray(), np.eye(5))
    assert brain.patches(sites, 10).sum(axis=1).tolist() == [2, 3, 3, 2, 1]
    assert brain.adjacency(sites).sum(axis=1).tolist() == [1, 2, 2, 1, 0]
    pooled = sites.assign_coords(patient=("site", list("aabbb")))
    assert brain.adjacency(pooled).sum(axis=1).tolist() == [1, 1, 1, 1, 0]


def test_a_misspelt_site_in_a_region_is_named():
    sites = sites_at(np.eye(3), "eeg").assign_coords(site=["Cz", "Fz", "Pz"])
    assert brain.region_patch(sites, ["Pz", "Cz"]).toarray().tolist() == [[True, False, True]]
    with pytest.raises(ValueError, match="region names Zf, but"):
        brain.region_patch(sites, ["Cz", "Zf"])
