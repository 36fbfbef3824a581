import json

import numpy as np
import pytest
from oracle import line_patches, random_layers, random_responses
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from brainnb import brain, results, rsa
from brainnb.brain import studies
from brainnb.brain.sensors import position_coords
from brainnb.plots import maps
from brainnb.store import write_netcdf
from brainnb.widgets import brains

POINTS_MM = np.array([[0, 70, 50], [-70, 0, 50], [0, 0, 95], [70, 0, 50], [0, -70, 50]])


def one_persons_result(folder, kind):
    random, alone = np.random.default_rng(0), line_patches(5, 0)
    person = random_responses(random, 8, 5, 100).assign_coords(site=list("abcde"))
    if kind != "unplaced":
        person = person.assign_coords(
            position_coords(POINTS_MM) | {"sensor_type": ("site", [kind] * 5)}
        )
    (folder / "people").mkdir()
    studies.write_person(folder / "people" / "ann.nc", person)
    people, rdms = brain.open_study(folder / "people"), rsa.model_rdms(random_layers(random, 8))
    rho = rsa.fit_study(people, rdms, alone, latencies_ms=[0, 10, 20], distance="auto")
    test = rsa.map_test(rho, people, rdms, alone, alone, distance="auto", n_permutations=10)
    write_netcdf(test, folder / "group_test.nc")
    write_netcdf(rdms, folder / "model_rdms.nc")
    sparse.save_npz(folder / "patches.npz", alone)
    record = {
        "format_version": 1,
        "notebook": "04_rsa_mapping",
        "identity": "",
        "inputs": {},
        "upstream": {},
        "parameters": {"alpha": 0.5, "window_ms": 25, "distance": "auto"},
        "links": {"recordings": str(folder / "people")},
    }
    (folder / "record.json").write_text(json.dumps(record))
    (folder / "summary.json").write_text(json.dumps({"subjects": ["ann"]}))
    return results.Result(folder), person


@pytest.mark.parametrize("kind", ["eeg", "ecog", "unplaced"])
def test_a_click_on_a_sensor_or_electrode_shows_its_euclidean_rdm(kind, tmp_path):
    result, person = one_persons_result(tmp_path, kind)
    explorer = brains.cortex(result)
    map_view, _, rdm_view = explorer.views
    explorer.controls["frame_ms"].value, explorer.controls["latency_ms"].value = 0, 10
    for number, site in enumerate("ab"):
        figure = explorer.figures[map_view]
        point = (10, number) if kind == "unplaced" else maps.picture_of(person.site).places[number]
        across, up = (figure.axes[0].transData - figure.transFigure).transform(point)
        explorer.click(map_view, across, 1 - up)
        assert explorer.controls["site"].value == site
        expected = squareform(pdist(person.sel(site=site, time_ms=slice(10, 34))))
        shown = explorer.figures[rdm_view].axes[1].images[0].get_array()[::-1]
        np.testing.assert_allclose(shown.filled(0), expected)


def test_without_the_recordings_the_explorer_says_why_it_has_no_brain_rdm(tmp_path):
    result, _ = one_persons_result(tmp_path, "unplaced")
    (tmp_path / "people").rename(tmp_path / "elsewhere")
    explorer = brains.cortex(result)
    assert "no longer there" in explorer.figures[explorer.views[2]].get_suptitle()
