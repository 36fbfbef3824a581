import numpy as np
import pytest
import xarray as xr
from oracle import line_patches, words

from brainnb import rsa
from brainnb.rsa.brains import pattern_rdm


def stored(times_ms):
    coords = {"site": ["a", "b"], "time_ms": times_ms}
    values = np.random.default_rng(0).random((2, len(times_ms), 15))
    return xr.DataArray(values, coords | rsa.pair_coords(words(6)), (*coords, "pair"))


MODEL = stored([0])[0, 0].drop_vars(["site", "time_ms"])
ALONE = line_patches(2, 0)
USES = {
    "brain_rdms": lambda x, ms: rsa.brain_rdms(x, ALONE, [ms]),
    "study_rdms": lambda x, ms: rsa.study_rdms({"a": x}, ALONE, [ms], MODEL),
    "pattern_rdm": pattern_rdm,
    "compare": lambda x, ms: rsa.compare(x, MODEL, latencies_ms=[ms]),
    "fit_study": lambda x, ms: rsa.fit_study({"a": x}, MODEL, ALONE, latencies_ms=[ms]),
    "noise_ceiling": lambda x, ms: rsa.noise_ceiling(
        xr.concat([x, x**2], "subject"), MODEL, latencies_ms=[ms]
    ),
    "searchlight_ceiling": lambda x, ms: rsa.searchlight_ceiling(
        {"a": x, "b": x**2}, MODEL, ALONE, latencies_ms=[ms]
    ),
    "permute_words": lambda x, ms: (
        rsa.permute_words(x.rename(site="subject"), MODEL, latencies_ms=[ms]).rho
    ),
    "bootstrap": lambda x, ms: rsa.bootstrap(
        x.rename(site="subject"), MODEL, latencies_ms=[ms], n_draws=3
    ),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_time_that_is_not_stored_is_refused(use):
    rdms = stored([0, 10, 20])
    np.testing.assert_array_equal(use(rdms, 24), use(rdms, 20))
    with_a_gap = stored([0, 10, 20, 900, 910])
    for own, time_ms in [(rdms, 500), (rdms, 26), (rdms, -6), (with_a_gap, 500)]:
        with pytest.raises(ValueError, match=f"{time_ms} ms"):
            use(own, time_ms)


def test_maps_take_stored_rdms_as_they_are_and_regions_average_them():
    rdms = stored([0, 10])
    rdms = rdms.where(rdms.stimulus_a != "w00").isel(pair=slice(None, None, -1)).transpose()
    rho = rsa.searchlight(rdms, MODEL, line_patches(2), latencies_ms=[0, 10])
    np.testing.assert_allclose(rho, rsa.compare(rdms, MODEL, latencies_ms=[0, 10]), atol=1e-6)
    region = rsa.study_rdms({"a": rdms}, line_patches(2)[[0]], [10], MODEL)
    np.testing.assert_allclose(region.squeeze(), rdms.sel(time_ms=10).mean("site")[::-1])
