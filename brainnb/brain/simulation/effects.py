"""Effects to plant in a simulated study, and how near a map comes to them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..cortex import cortex_sites
from ..sensors import positions_mm


class Effect(NamedTuple):
    """Activity to plant in a simulated study.

    Attributes
    ----------
    layer : str
        The layer whose frames the cortex follows.
    site : str
        The vertex at the centre, such as "lh-1234".
    latency_ms : float
        How long after each frame the cortex follows it.
    """

    layer: str
    site: str
    latency_ms: float


def central_site(region: str) -> str:
    """The vertex nearest to the middle of a region.

    Parameters
    ----------
    region : str
        A mask as for ``cortex_sites``, such as "superiortemporal-lh".

    Returns
    -------
    str
        The vertex's name.
    """
    sites = cortex_sites(region)
    points_mm = positions_mm(sites)
    return str(sites.values[np.linalg.norm(points_mm - points_mm.mean(axis=0), axis=1).argmin()])


def usual_effects(early: str = "L3", late: str = "L7") -> list[Effect]:
    """An early layer in the left Heschl's gyrus, and a late one in the right superior temporal."""
    return [
        Effect(early, central_site("transversetemporal-lh"), 80),
        Effect(late, central_site("superiortemporal-rh"), 170),
    ]


def random_effects(layers: Iterable[str], seed: int) -> list[Effect]:
    """One effect in each auditory cortex, with its layer, site and latency drawn at random."""
    random, names = np.random.default_rng(seed), list(layers)
    return [
        Effect(
            str(random.choice(names)),
            str(random.choice(cortex_sites(mask).values)),
            10 * int(random.integers(5, 21)),
        )
        for mask in ("auditory-lh", "auditory-rh")
    ]


def recovery(rho: xr.DataArray, effects: list[Effect]) -> pd.DataFrame:
    """The planted truth beside the peak of the group's mean fit in that hemisphere.

    Parameters
    ----------
    rho : DataArray, layer x site x latency_ms
        The mean fit. If it lacks the planted layer, its best one is used.
    effects : list of Effect

    Returns
    -------
    DataFrame
        A row for each effect in a hemisphere that was fitted. ``error_mm`` is the straight line
        from the planted site to the peak, and ``error_ms`` is how much later the peak is.
    """
    cortex, rows = cortex_sites("all"), []
    for effect in effects:
        planted = cortex.sel(site=effect.site)
        own = rho.isel(site=rho.hemisphere.values == planted.hemisphere.item())
        own = own.sel(layer=[effect.layer]) if effect.layer in own.layer else own
        if not own.notnull().any():
            continue
        peak = own.isel(own.argmax(...))  # type: ignore[arg-type]
        rows.append(
            {
                "planted_layer": effect.layer,
                "planted_site": effect.site,
                "planted_ms": effect.latency_ms,
                "layer": peak.layer.item(),
                "peak_site": peak.site.item(),
                "peak_ms": peak.latency_ms.item(),
                "peak_rho": peak.item(),
                "error_mm": np.linalg.norm(positions_mm(peak) - positions_mm(planted)),
                "error_ms": peak.latency_ms.item() - effect.latency_ms,
            }
        )
    return pd.DataFrame(rows)
