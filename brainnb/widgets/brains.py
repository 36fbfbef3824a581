"""Explorers of maps and recordings, for notebooks 04 and 07."""

import functools
from collections.abc import Callable

import ipywidgets
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import sparse

from .. import brain, rsa
from ..brain.stories import open_openings
from ..brain.studies import is_simulated, recorded_stimuli
from ..plots import fits, maps
from ..plots.sensors import Electrodes
from ..results import Result
from ..rsa.brains import pattern_rdm
from .explorer import Explorer, choice, slider


def _site_rdms(result: Result) -> Callable[[str, str, float], xr.DataArray] | None:
    """A function from a person, a site and a time to that RDM; None if the recordings are gone."""
    if not (link := result.link("recordings")).exists():
        return None
    study, patches = brain.load_study(link), sparse.load_npz(result / "patches.npz")
    windows = {name: result.parameters[name] for name in ("window_ms", "distance")}

    @functools.lru_cache(1)
    def patch_data(person: str, site: str) -> xr.DataArray:
        index = study.sites.get_index("site").get_loc(site)
        members = [index] if study.holds_rdms else patches[[index]].indices
        return study.people[person].isel(site=members).compute()

    @functools.lru_cache(1)
    def site_rdm(person: str, site: str, start_ms: float) -> xr.DataArray:
        return pattern_rdm(patch_data(person, site), start_ms, **windows)

    return site_rdm


def cortex(result: Result) -> Explorer:
    """Notebook 04's maps, whether on the cortex, around the head or over electrodes."""
    test, alpha = result.dataset("group_test"), result.parameters["alpha"]
    models, site_rdm = result.array("model_rdms"), _site_rdms(result)
    picture, scale = maps.picture_of(test.site), maps.rho_scale(test)
    as_rows = isinstance(picture, Electrodes) and not picture.has_places
    key = maps.significance_key(test, alpha, picture.significant_are)
    is_significant = test.p_corrected < alpha
    shown = {"all": test.rho, "significant": test.rho.where(is_significant)}
    pair_numbers = rsa.square(models[0, 0].copy(data=np.arange(models.sizes["pair"]))).fillna(-1)

    def model_matrix(layer: str, frame_ms: float) -> xr.DataArray:
        distances = np.append(models.sel(layer=layer, frame_ms=frame_ms).values, np.nan)
        return pair_numbers.copy(data=distances[pair_numbers.values.astype(int)])

    def map_view(
        layer: str, latency_ms: float, show: str, site: str, reuse: Figure | None
    ) -> Figure:
        rho, marked = shown[show].sel(layer=layer), is_significant.sel(layer=layer)
        only = ", where significant" if show == "significant" else ""
        if as_rows:
            title = f"{layer}{only} ({key})"
            return maps.rows_map(rho, marked.values, title, scale, (latency_ms, site), reuse)
        values, marks = (part.sel(latency_ms=latency_ms).values for part in (rho, marked))
        title = f"{layer} at {latency_ms:g} ms{only} ({key})"
        return maps.one_map(picture, values, marks, title, scale, [site], reuse=reuse)

    def course_view(layer: str, site: str, reuse: Figure | None) -> Figure:
        title = f"Site {site} (ringed), with {layer} in bold"
        return fits.time_course(test.rho.sel(site=site), title, layer, reuse)

    def rdm_view(
        layer: str, latency_ms: float, site: str, person: str, frame_ms: float, reuse: Figure | None
    ) -> Figure:
        matrices = {f"{layer} at {frame_ms:g} ms": model_matrix(layer, frame_ms)}
        if not site_rdm:
            return fits.rdms(matrices, "The model's RDM; the recordings are no longer there", reuse)
        start_ms = frame_ms + latency_ms
        own = site_rdm(person, site, start_ms).reindex_like(pair_numbers)
        matrices[f"{person} at {start_ms:g} ms"] = own
        return fits.rdms(matrices, f"Model and brain RDMs at site {site}", reuse)

    def pick(x: float, y: float) -> None:
        if as_rows:
            controls["latency_ms"].index = int(abs(test.latency_ms.values - x).argmin())
            controls["site"].index = int(np.clip(round(y), 0, test.sizes["site"] - 1))
        else:
            controls["site"].value = picture.site_at(x, y)

    peak = test.rho.isel(test.rho.fillna(-1).argmax(...))  # type: ignore[arg-type]
    frames_ms = models.frame_ms.values.tolist()
    controls = {
        "layer": choice(test.layer.values, peak.layer.item()),
        "latency_ms": slider(test.latency_ms.values.tolist(), peak.latency_ms.item()),
        "show": choice(shown),
        "site": choice(test.site.values, peak.site.item()),
        "person": choice(result.summary["subjects"]),
        "frame_ms": choice(frames_ms, frames_ms[len(frames_ms) // 2]),
    }
    explorer = Explorer(
        controls, [map_view, course_view, rdm_view], simulated="data" in result.summary
    )
    explorer.on_click[map_view] = pick
    play = ipywidgets.Play(
        controls["latency_ms"].index, max=test.sizes["latency_ms"] - 1, interval=300
    )
    ipywidgets.link((play, "value"), (controls["latency_ms"], "index"))
    explorer.bar.children = (*explorer.bar.children[:2], play, *explorer.bar.children[2:])
    return explorer


def recordings(result: Result) -> Explorer:
    """Notebook 07's responses, one person and word at a time."""
    people = open_openings(result.folder)

    def word_choices(person: str) -> list[str]:
        return recorded_stimuli({person: people[person]})

    def response(person: str, word: str) -> Figure:
        own = people[person]
        if "pair" in own.dims:  # its mean distance from the other words
            own = own.isel(pair=np.asarray((own.stimulus_a == word) | (own.stimulus_b == word)))
        else:
            own = own.sel(stimulus=word)
        own = own.compute().mean([axis for axis in own.dims if axis not in ("site", "time_ms")])
        return fits.response(own.transpose("site", "time_ms"), f"{person} hears {word!r}")

    return Explorer(
        {"person": choice(people), "word": choice()},
        [response],
        {"word": word_choices},
        is_simulated(people),
    )
