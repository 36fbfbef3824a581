import lab
import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from oracle import random_responses, words
from scipy.io import savemat

from brainnb import brain, rsa


def prepare(folder, onsets_ms=None, **settings):
    labels = words(5) if onsets_ms is None else onsets_ms
    return lab.prepare(folder, labels, keep_repetitions=False, **settings)


@pytest.fixture
def estimates():
    sites = brain.cortex_sites("transversetemporal")
    responses = random_responses(np.random.default_rng(0), 5, len(sites), 200)
    return responses.assign_coords(sites.coords)


def as_stc(one):
    vertices = [one.vertex.values[one.hemisphere == side] for side in ("lh", "rh")]
    return mne.SourceEstimate(one.values, vertices, -0.02, 0.005, "fsaverage")


@pytest.mark.parametrize("layout", ["stc", "h5", "deposit", "deposit by folder"])
def test_every_layout_of_estimates_gives_the_same_responses(estimates, tmp_path, layout):
    (tmp_path / "ann").mkdir()
    for number, one in enumerate(estimates, start=1):
        name = f"ann/{one.stimulus.item().upper()}"
        name = f"ann_sess-01_cond-{number:03d}_masked" if "deposit" in layout else name
        as_stc(one).save(tmp_path / name, "h5" if layout == "h5" else "stc")
    for file in list(tmp_path.glob("*.stc")) if layout == "deposit by folder" else []:
        (tmp_path / file.stem[-2:]).mkdir(exist_ok=True)
        file.rename(tmp_path / file.stem[-2:] / f"{file.stem[:-3]}.stc")
    found = lab.only(prepare(tmp_path))
    np.testing.assert_allclose(found, estimates, atol=1e-6)
    np.testing.assert_allclose(found.time_ms, estimates.time_ms)
    assert np.array_equal(found.vertex, estimates.vertex)


@pytest.mark.parametrize("layout", ["nc", "npz", "mat", "mat with cells"])
def test_every_kind_of_array_file_gives_the_same_responses(estimates, tmp_path, layout):
    turned = estimates[::-1]
    variables = {"responses": turned.values, "stimulus": turned.stimulus.values}
    variables["time_ms"] = turned.time_ms.values
    if layout == "nc":
        turned[:, ::-1].transpose().to_netcdf(tmp_path / "ann.nc", engine="h5netcdf")
    elif layout == "npz":
        np.savez(tmp_path / "ann.npz", **variables)
    else:
        cells = {"stimulus": turned.stimulus.values.astype(object)} if "cells" in layout else {}
        savemat(tmp_path / "ann.mat", variables | cells)
    np.testing.assert_array_equal(lab.only(prepare(tmp_path)), estimates)


def test_matlab_numbers_places_and_missing_trials(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 3, 4, 10))
    values[1, 0] = np.nan
    variables = {"responses": values, "stimulus": [3.0, 1.0, 2.0], "time_ms": np.arange(0, 100, 10)}
    variables |= dict.fromkeys(["x_mm", "y_mm", "z_mm"], np.arange(4.0)) | {"sensor_type": "ecog"}
    savemat(tmp_path / "ann.mat", variables)
    prepared = prepare(tmp_path, pd.Series(0, ["1", "2", "3"]))
    found = lab.only(prepared)
    np.testing.assert_allclose(found.sel(stimulus=["3", "1", "2"]), np.nanmean(values, axis=0))
    assert found.y_mm.values.tolist() == [0, 1, 2, 3] and brain.patch_radius_mm(found.site) == 0
    assert prepared.trials.kept.tolist() == [True] * 3 + [False] + [True] * 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time_ms": np.arange(10) / 100}, "in seconds"),
        ({"responses": np.ones((5, 10, 4))}, r"\(5, 10, 4\), with 5 in stimulus, 10 in time_ms"),
        ({"responses": np.array([{}], object)}, "ann.npz.*allow_pickle"),
    ],
)
def test_an_array_that_cannot_be_right_is_refused(tmp_path, change, message):
    good = {"responses": np.ones((5, 4, 10)), "stimulus": words(5), "time_ms": np.arange(10) * 10}
    np.savez(tmp_path / "ann.npz", **good | change)
    with pytest.raises(ValueError, match=message):
        prepare(tmp_path)


def test_cleaning_that_cannot_be_done_is_refused(estimates, tmp_path):
    estimates.to_netcdf(tmp_path / "ann.nc", engine="h5netcdf")
    with pytest.raises(ValueError, match="remove_blinks cannot be used: .*ann.nc holds an array"):
        prepare(tmp_path, remove_blinks=True)


@pytest.mark.parametrize(
    "estimate",
    [
        mne.VectorSourceEstimate(np.ones((2, 3, 9)), [[0], [0]], 0, 0.01, "fsaverage"),
        mne.VolSourceEstimate(np.ones((2, 9)), [[0, 1]], 0, 0.01, "fsaverage"),
    ],
)
def test_estimates_off_the_surface_are_refused(tmp_path, estimate):
    (tmp_path / "ann").mkdir()
    estimate.save(tmp_path / "ann" / "w00", ftype="h5")
    with pytest.raises(ValueError, match="vector or volume estimate"):
        prepare(tmp_path)


def test_rdms_pass_through_unless_they_would_need_shifting(estimates, tmp_path):
    rdms = rsa.brain_rdms(estimates, brain.patches(estimates.site), [0, 10])
    rdms.to_netcdf(tmp_path / "ann.nc", engine="h5netcdf")
    silences_ms = pd.Series(range(5), words(5))
    with pytest.raises(ValueError, match="locked_to"):
        prepare(tmp_path, silences_ms)
    xr.testing.assert_allclose(lab.only(prepare(tmp_path, silences_ms, locked_to="sound")), rdms)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:, 1:], "vertices or sensors of bob"),
        (lambda x: x[..., :-1], "times of bob"),
        (lambda x: x[[0, 0, 1]], "bob.nc lists these stimuli twice: w00"),
    ],
)
def test_the_odd_one_out_is_named(estimates, tmp_path, change, message):
    for name, own in {"ann": estimates, "bob": change(estimates), "cy": estimates}.items():
        own.to_netcdf(tmp_path / f"{name}.nc", engine="h5netcdf")
    with pytest.raises(ValueError, match=message):
        prepare(tmp_path)


@pytest.mark.parametrize("name", ["cut.nc", "cut.npz", "cut.mat", "ann/w00-lh.stc"])
def test_a_cut_off_array_is_named(estimates, tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    {
        ".nc": lambda: estimates.to_netcdf(path, engine="h5netcdf"),
        ".npz": lambda: np.savez(path, responses=estimates),
        ".mat": lambda: savemat(path, {"responses": estimates.values}),
        ".stc": lambda: as_stc(estimates[0]).save(path.with_name("w00")),
    }[path.suffix]()
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        prepare(tmp_path)
