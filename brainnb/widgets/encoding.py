"""The explorer of notebook 09."""

import xarray as xr
from matplotlib.figure import Figure

from ..plots import fits, maps
from ..plots.encoding import UNIT, r_scale
from ..results import Result
from .explorer import Explorer, choice, slider

_EVERYONE, _ALL_LAGS = "everyone", "all"


def predictions(result: Result) -> Explorer:
    """Held-out r by layer, lag and site, for the group or for one person."""
    scores, test = result.dataset("scores"), result.dataset("map_test")
    layers, alpha = result.summary["layers"], result.parameters["alpha"]
    picture, scale = maps.picture_of(test.site), r_scale(scores.r.mean("subject"))
    key = maps.significance_key(test, alpha, picture.significant_are)
    group = scores[["r", "lag_r"]].mean("subject")

    def scores_of(person: str) -> xr.Dataset:
        return group if person == _EVERYONE else scores.sel(subject=person)

    def map_view(
        layer: str, lag_ms: float | str, site: str, person: str, reuse: Figure | None
    ) -> Figure:
        own, has_all_lags = scores_of(person).sel(layer=layer), lag_ms == _ALL_LAGS
        r = own.r if has_all_lags else own.lag_r.sel(lag_ms=lag_ms)
        was_tested = has_all_lags and person == _EVERYONE
        marked = (test.p_corrected.sel(layer=layer).values < alpha) & was_tested
        when = "all lags" if has_all_lags else f"lags around {lag_ms:g} ms"
        title = f"{layer}, {when}, {person} ({key if was_tested else 'not tested'})"
        return maps.one_map(picture, r.values, marked, title, scale, [site], UNIT, reuse)

    def lag_view(layer: str, site: str, person: str, reuse: Figure | None) -> Figure:
        curves = scores_of(person).lag_r.sel(site=site, layer=layers).rename(lag_ms="latency_ms")
        figure = fits.time_course(
            curves, f"Site {site} (ringed), with {layer} in bold", layer, reuse
        )
        figure.axes[0].set(xlabel="centre of the window of lags (ms)", ylabel=UNIT)
        return figure

    def pick(x: float, y: float) -> None:
        controls["site"].value = picture.site_at(x, y)

    peak = test.r.isel(test.r.fillna(-1).argmax(...))  # type: ignore[arg-type]
    controls = {
        "layer": choice(layers, peak.layer.item()),
        "lag_ms": slider([_ALL_LAGS, *scores.lag_ms.values.tolist()]),
        "site": choice(test.site.values, peak.site.item()),
        "person": choice([_EVERYONE, *scores.subject.values]),
    }
    explorer = Explorer(controls, [map_view, lag_view], simulated="data" in result.summary)
    explorer.on_click[map_view] = pick
    return explorer
