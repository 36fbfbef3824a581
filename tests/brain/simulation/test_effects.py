import xarray as xr

from brainnb import brain
from brainnb.brain.simulation.effects import usual_effects

LAYERS = ["FBK", "L2", "L3", "L4", "L5", "L6", "L7", "TRI"]


def test_the_usual_effects_come_later_and_further_forward_with_depth():
    early, middle, late = effects = usual_effects(LAYERS)
    assert [effect.layer for effect in effects] == ["FBK", "L2", "L7"]
    assert early.latency_ms < middle.latency_ms < late.latency_ms
    sites = brain.cortex_sites().sel(site=[effect.site for effect in effects])
    assert (sites.y_mm.diff("site") > 10).all() and sites.region[0] == "transversetemporal"


def test_another_model_is_set_beside_each_effect_and_not_only_the_strongest():
    effects, sites = usual_effects(LAYERS), brain.cortex_sites()
    axes = {"layer": ["bands"], "latency_ms": [40, 120, 200]}
    rho = xr.zeros_like(sites, float).expand_dims(axes).copy()
    for height, effect in enumerate(effects, start=1):
        rho.loc["bands", effect.latency_ms, effect.site] = height
    found = brain.recovery(rho, effects)
    assert found.peak_rho.tolist() == [1, 2, 3] and not found[["error_mm", "error_ms"]].any(
        axis=None
    )
