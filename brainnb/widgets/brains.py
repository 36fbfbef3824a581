"""Explorers of maps and recordings, for notebooks 04 and 07."""

import functools

import ipywidgets
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import sparse

from .. import brain, plots, rsa
from ..results import Result
from ..rsa.brains import pattern_rdm
from .explorer import Explorer, choice, slider


def cortex(result: Result) -> Explorer:
    test, alpha = result.dataset("group_test"), result.parameters["alpha"]
    models, patches = result.array("model_rdms"), sparse.load_npz(result / "patches.npz")
    link = result.link("recordings")
    people = brain.open_study(link, result.summary["subjects"]) if link.exists() else {}
    picture, limit = plots.SiteMap(test.site), float(test.rho.max())
    shown = {"significant": test.rho.where(test.p_corrected < alpha), "all": test.rho}

    @functools.lru_cache(1)
    def patch_responses(person: str, site: str) -> xr.DataArray:
        index = test.get_index("site").get_loc(site)
        return people[person].isel(site=patches[[index]].indices).compute()

    pair_numbers = rsa.square(models[0, 0].copy(data=np.arange(models.sizes["pair"]))).fillna(-1)

    def model_matrix(layer: str, frame_ms: float) -> xr.DataArray:
        distances = np.append(models.sel(layer=layer, frame_ms=frame_ms).values, np.nan)
        return pair_numbers.copy(data=distances[pair_numbers.values.astype(int)])

    @functools.lru_cache(1)
    def brain_matrix(person: str, site: str, start_ms: float) -> xr.DataArray:
        own = pattern_rdm(patch_responses(person, site), start_ms, window_ms)
        return own.reindex_like(pair_numbers)

    def map_view(
        layer: str, latency_ms: float, show: str, site: str, reuse: Figure | None
    ) -> Figure:
        values = shown[show].sel(layer=layer, latency_ms=latency_ms).values
        threshold = f", corrected p < {alpha:g}" if show == "significant" else ""
        return picture.figure(
            values, f"{layer} at {latency_ms:g} ms{threshold}", limit, marks=[site], reuse=reuse
        )

    def course_view(layer: str, site: str, reuse: Figure | None) -> Figure:
        return plots.time_course(
            test.rho.sel(site=site), f"Site {site}, with {layer} in bold", layer, reuse
        )

    def rdm_view(
        layer: str, latency_ms: float, site: str, person: str, frame_ms: float, reuse: Figure | None
    ) -> Figure:
        matrices = {f"{layer} at {frame_ms:g} ms": model_matrix(layer, frame_ms)}
        if people:
            start_ms = frame_ms + latency_ms
            matrices[f"{person} at {start_ms:g} ms"] = brain_matrix(person, site, start_ms)
        return plots.rdms(matrices, f"Model and brain RDMs at site {site}", reuse)

    window_ms = result.parameters["window_ms"]
    peak = test.rho.isel(test.rho.fillna(-1).argmax(...))  # type: ignore[arg-type]
    frames_ms = models.frame_ms.values.tolist()
    controls = {
        "layer": choice(test.layer.values, peak.layer.item()),
        "latency_ms": slider(test.latency_ms.values.tolist(), peak.latency_ms.item()),
        "show": choice(shown, "significant" if shown["significant"].notnull().any() else "all"),
        "site": choice(test.site.values, peak.site.item()),
        "person": choice(result.summary["subjects"]),
        "frame_ms": choice(frames_ms, frames_ms[len(frames_ms) // 2]),
    }
    explorer = Explorer(
        controls, [map_view, course_view, rdm_view], simulated="data" in result.summary
    )
    explorer.on_click[map_view] = lambda x, y: setattr(
        controls["site"], "value", picture.site_at(x, y)
    )
    play = ipywidgets.Play(
        controls["latency_ms"].index, max=test.sizes["latency_ms"] - 1, interval=300
    )
    ipywidgets.link((play, "value"), (controls["latency_ms"], "index"))
    explorer.bar.children = (*explorer.bar.children[:2], play, *explorer.bar.children[2:])
    return explorer


def recordings(result: Result) -> Explorer:
    people = brain.open_study(result.folder)

    def word_choices(person: str) -> list[str]:
        return brain.recorded_stimuli({person: people[person]})

    def response(person: str, word: str) -> Figure:
        own = people[person]
        if "pair" in own.dims:  # its mean distance from the other words
            own = own.isel(pair=np.asarray((own.stimulus_a == word) | (own.stimulus_b == word)))
        else:
            own = own.sel(stimulus=word)
        own = own.compute().mean([axis for axis in own.dims if axis not in ("site", "time_ms")])
        return plots.response(own.transpose("site", "time_ms"), f"{person} hears {word!r}")

    return Explorer(
        {"person": choice(people), "word": choice()},
        [response],
        {"word": word_choices},
        brain.is_simulated(people),
    )
