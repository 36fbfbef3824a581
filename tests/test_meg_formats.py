import mne
import numpy as np
import pytest
from meg_formats import HELMET_RADIUS_M, STEP_T, write_ctf, write_kit

RATE_HZ = 500.0
SIGNALS_T = np.random.default_rng(2).normal(size=(20, 1300)) * np.logspace(-13, -11, 20)[:, None]
EVENTS = np.array([[5 * code, 0, code] for code in range(1, 256)])
TRIGGERS = np.zeros(1300, int)
for start, _, code in EVENTS:
    TRIGGERS[start : start + 3] = code


def assert_read_back(raw, helmet_centre_m):
    gradiometers = mne.pick_types(raw.info, meg=True, ref_meg=False)
    assert raw.info["sfreq"] == RATE_HZ
    assert raw.get_channel_types().count("ref_meg") == 3
    np.testing.assert_allclose(raw.get_data(gradiometers), SIGNALS_T, rtol=0, atol=0.51 * STEP_T)
    np.testing.assert_array_equal(mne.find_events(raw), EVENTS)

    locations = np.array([raw.info["chs"][number]["loc"] for number in gradiometers])
    places_m = mne.transforms.apply_trans(raw.info["dev_head_t"], locations[:, :3])
    normals = mne.transforms.apply_trans(raw.info["dev_head_t"], locations[:, 9:], move=False)
    np.testing.assert_allclose(places_m - helmet_centre_m, HELMET_RADIUS_M * normals, atol=1e-6)


def test_mne_reads_a_kit_file_back(tmp_path):
    raw = mne.io.read_raw_kit(write_kit(tmp_path / "run.con", SIGNALS_T, RATE_HZ, TRIGGERS))
    assert_read_back(raw, helmet_centre_m=[0, 0, 0])


@pytest.mark.parametrize("grade", [0, 3])
def test_mne_reads_a_ctf_folder_back(tmp_path, grade):
    markers = [(0.1, "word"), (0.502, "a pause"), (2.0, "word")]
    folder = write_ctf(tmp_path / "run.ds", SIGNALS_T, RATE_HZ, TRIGGERS, markers, grade)
    raw = mne.io.read_raw_ctf(folder, preload=True)
    assert_read_back(raw, helmet_centre_m=[0, 0, 0.04])
    assert raw.compensation_grade == grade
    assert list(zip(raw.annotations.onset, raw.annotations.description, strict=True)) == markers

    regraded = raw.copy().apply_gradient_compensation(3 - grade)
    assert np.std(regraded.get_data("mag") - SIGNALS_T) > 1e-13
    source = {"rr": np.array([[0.04, 0, 0.07]]), "nn": np.array([[0, 1.0, 0]])}
    space = mne.setup_volume_source_space(pos=source)
    sphere = mne.make_sphere_model((0, 0, 0.04), head_radius=None)
    gain, regraded_gain = (
        mne.make_forward_solution(info, None, space, sphere)["sol"]["data"]
        for info in (raw.info, regraded.info)
    )
    assert np.linalg.norm(regraded_gain - gain) > 0.05 * np.linalg.norm(gain)
