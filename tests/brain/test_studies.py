import numpy as np
import pytest
import xarray as xr
from oracle import random_responses

from brainnb import brain
from brainnb.brain import studies


@pytest.fixture
def responses():
    return random_responses(np.random.default_rng(0), 5, 3).assign_coords(site=["Fz", "Cz", "Pz"])


def test_sites_in_another_order_are_matched_by_name(responses, tmp_path):
    kernel = xr.DataArray(np.eye(3)[::-1], {"site": responses.site[::-1], "channel": range(3)})
    sensors = responses.rename(site="channel").assign_coords(channel=range(3))
    studies.write_person(tmp_path / "ann.nc", responses)
    studies.write_person(tmp_path / "bob.nc", responses[:, [2, 0, 1]])
    studies.write_person(tmp_path / "cy.nc", sensors, kernel)
    for person in brain.open_study(tmp_path).values():
        xr.testing.assert_allclose(person, responses)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:, 1:], "sensors of bob differ.*Fz"),
        (lambda x: x[:, [0, 0, 1]], "bob has these sites more than once: Fz"),
        (lambda x: x[..., :-1], "times of bob"),
    ],
)
def test_the_odd_one_out_is_named(responses, tmp_path, change, message):
    for name, own in {"ann": responses, "bob": change(responses), "cy": responses}.items():
        studies.write_person(tmp_path / f"{name}.nc", own)
    with pytest.raises(ValueError, match=message):
        brain.open_study(tmp_path)


def test_people_are_picked_by_name_or_number():
    names = ["pilot", "sub-008", "sub-010"]
    assert studies.pick_subjects(names, ["010", "pilot"]) == ["pilot", "sub-010"]
    assert studies.pick_subjects(names, [8]) == ["sub-008"]
    for subjects in ([0], ["sub-8"], []):
        with pytest.raises(ValueError, match="subjects"):
            studies.pick_subjects(names, subjects)
