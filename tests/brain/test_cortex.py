import mne
import numpy as np
import pytest
from scipy.spatial import ConvexHull

from brainnb import brain
from brainnb.brain import cortex, sensors


def test_the_mask_and_its_patches():
    sites = brain.cortex_sites()
    assert sites.hemisphere.to_series().value_counts().to_dict() == {"lh": 636, "rh": 605}
    patches, points_mm = brain.patches(sites), sensors.positions_mm(sites)
    rows, columns = patches.nonzero()
    assert (patches != patches.T).nnz == 0 and 110 < patches.sum(axis=1).mean() < 160
    assert np.linalg.norm(points_mm[rows] - points_mm[columns], axis=1).max() <= 20
    assert brain.patches(sites, rings=4).sum(axis=1).max() == 61
    assert brain.adjacency(sites).sum(axis=1).max() == 6
    with pytest.raises(ValueError, match="no region 'insular'.*insula"):
        brain.cortex_sites("insular")


@pytest.mark.parametrize("n_vertices", [2562, 642])
def test_a_coarser_mesh_has_its_own_neighbours(n_vertices):
    triangles = ConvexHull(cortex.mesh("lh", "sphere").points_mm[:n_vertices]).simplices
    expected = mne.spatial_tris_adjacency(triangles).toarray() > np.eye(n_vertices)
    sites = cortex.vertex_sites([np.arange(n_vertices), []])
    assert np.array_equal(brain.adjacency(sites).toarray(), expected)
    inside = np.isin(sites, brain.cortex_sites("auditory"))
    assert np.array_equal(brain.adjacency(sites[inside]).toarray(), expected[inside][:, inside])
