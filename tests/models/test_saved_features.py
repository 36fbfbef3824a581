import numpy as np
import pytest
import scipy.io
import xarray as xr

from brainnb import models

RANDOM = np.random.default_rng(0)
VALUES = {"story1": RANDOM.normal(size=(40, 50)), "story2": RANDOM.normal(size=(70, 50))}


def labelled(values):
    return models.as_layer(values, 1000 / 64, length_ms=0)


def npy(folder):
    (folder / "mel").mkdir()
    (folder / "rate_hz.txt").write_text("64 Hz\r\n", encoding="utf-8-sig")
    for name, values in VALUES.items():
        np.save(folder / "mel" / f"{name.title()}.wav.npy", values)


def npz(folder):
    for name, values in VALUES.items():
        np.savez(folder / name, mel=values, rate_hz=64, t=np.arange(len(values)), note="mine")


def mat_with_frames_last(folder):
    for name, values in VALUES.items():
        scipy.io.savemat(folder / f"{name}.mat", {"mel": values.T, "Fs": 64.0})


def nc_each(folder):
    for name, values in VALUES.items():
        own = labelled(values).drop_attrs().rename(frame_ms="time_ms", node="band").T
        own.rename("mel").to_netcdf(folder / f"{name}.nc", engine="h5netcdf")


def nc_groups(folder):
    groups = {name: labelled(values).to_dataset(name="mel") for name, values in VALUES.items()}
    xr.DataTree.from_dict(groups).to_netcdf(folder / "all.nc", engine="h5netcdf")
    return folder / "all.nc"


def nc_padded(folder):
    names = xr.Variable("stimulus", list(VALUES))
    stacked = xr.concat(map(labelled, VALUES.values()), names, join="outer")
    models.save_activations({"mel": stacked}, folder / "all.nc")
    return folder / "all.nc"


@pytest.mark.parametrize("save", [npy, npz, mat_with_frames_last, nc_each, nc_groups, nc_padded])
def test_every_form_gives_the_same_features(save, tmp_path):
    features = models.load_features(save(tmp_path) or tmp_path)
    assert {name: list(own) for name, own in features.items()} == {name: ["mel"] for name in VALUES}
    for name, values in VALUES.items():
        xr.testing.assert_allclose(features[name]["mel"], labelled(values))
        assert features[name]["mel"].length_ms == 0


def test_a_published_envelope_needs_only_its_rate(data):
    path = data / "eeg-story" / "envelope.npy"
    layer = models.load_features(path, rate_hz=64)["envelope"]["features"]
    assert layer.shape == (3200, 1) and layer.frame_ms[64] == 1000


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda at: (at / "rate_hz.txt").unlink(), "rate of .*Story1.* is not stated"),
        (lambda at: (at / "rate_hz.txt").write_text("fast"), "must hold one number"),
        (lambda at: np.savez(at / "mel/3", x=np.ones((9, 50)), fs=100), "100 Hz .* 64 Hz"),
        (lambda at: np.save(at / "mel/story1", np.ones((9, 50))), "a second file"),
        (lambda at: np.save(at / "story1", np.ones(9)), "story2 lacks features"),
        (lambda at: np.save(at / "mel/3", np.ones((2, 3, 4))), "not frame x node"),
        (lambda at: np.save(at / "story1", np.ones((16, 900))), "more nodes than frames"),
        (lambda at: np.save(at / "mel/3", np.array([{}])), "3.npy cannot be read"),
        (lambda at: (at / "mel/3.mat").write_text("cut"), "3.mat cannot be read"),
        (lambda at: (at / "mel/3.nc").write_text("cut"), "3.nc cannot be read"),
    ],
)
def test_a_fault_is_named(spoil, message, tmp_path):
    npy(tmp_path)
    spoil(tmp_path)
    with pytest.raises(ValueError, match=message):
        models.load_features(tmp_path)
