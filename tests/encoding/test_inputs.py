import numpy as np
import pytest
import xarray as xr
from planted_stories import OPTIONS, made_up_study

from brainnb import encoding


def test_words_that_outlast_their_epochs_are_cut_and_stories_are_refused():
    features, responses = made_up_study(0, 1)
    short = {"S0": {name: one[..., :50] for name, one in responses["S0"].items()}}
    parts = {"": features, "twin ": features, "none ": {}}
    joined = encoding.join_features(parts, short, are_words=True)
    r = encoding.fit(joined, short, **OPTIONS).r
    assert list(r.layer) == ["true", "blurred", "twin true", "twin blurred"] and r[0, 0].min() > 0.7
    with pytest.raises(ValueError, match="shorter than its sound"):
        encoding.fit(encoding.join_features(parts, short), short, **OPTIONS)


def test_a_sound_without_features_is_named():
    features, responses = made_up_study(0, 1)
    del features["sound3"]
    with pytest.raises(ValueError, match="sound3"):
        encoding.join_features({"": features}, responses)


def test_a_lower_rate_keeps_the_timing_the_bad_stretches_and_the_label():
    times_ms = np.arange(-100.0, 400)
    ramp = xr.DataArray([times_ms], {"site": ["Cz"], "time_ms": times_ms}, attrs={"simulated": 1})
    ramp = ramp.where(ramp.time_ms != 7)
    lowered = encoding.lower_rate({"S": {"a": ramp}}, 64)["S"]["a"]
    assert (
        set(np.diff(lowered.time_ms)) == {15} and lowered.simulated and lowered.isnull().sum() == 1
    )
    assert abs(lowered - lowered.time_ms).max() < 1e-9
    assert encoding.lower_rate({"S": {"a": lowered}}, 64)["S"]["a"] is lowered
