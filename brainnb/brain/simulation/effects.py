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
    strength : float
        Its size at the sensors, as a multiple of the study's.
    """

    layer: str
    site: str
    latency_ms: float
    strength: float = 1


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
    return _nearest_site(sites, positions_mm(sites).mean(axis=0))


def _nearest_site(sites: xr.DataArray, point_mm: np.ndarray) -> str:
    return str(sites.values[_distances_mm(sites, point_mm).argmin()])


def _distances_mm(sites: xr.DataArray, point_mm: np.ndarray) -> np.ndarray:
    return np.linalg.norm(positions_mm(sites) - point_mm, axis=1)


def usual_effects(layers: Iterable[str]) -> list[Effect]:
    """A network's input, first hidden layer and last, each later and further forward.

    The second is on the right, where it cannot leak into the others. At these strengths each
    leaves a peak rho near 0.035, and no layer is significant everywhere.
    """
    names = list(layers)
    middle = _nearest_site(cortex_sites("superiortemporal-rh"), np.array([58, -5, -5]))
    front = _nearest_site(cortex_sites("superiortemporal-lh"), np.array([-48, 12, -20]))
    return [
        Effect(names[0], central_site("transversetemporal-lh"), 40, 0.38),
        Effect(names[1], middle, 120, 0.52),
        Effect(names[-2], front, 200, 0.48),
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
        The mean fit. If it lacks a planted layer, its best one is used, among the sites that are
        nearer to that effect than to any other.
    effects : list of Effect

    Returns
    -------
    DataFrame
        A row for each effect in a hemisphere that was fitted. ``error_mm`` is the straight line
        from the planted site to the peak, and ``error_ms`` is how much later the peak is.
    """
    cortex, rows = cortex_sites("all"), []
    centres = [cortex.sel(site=effect.site) for effect in effects]
    gaps_mm = np.array([_distances_mm(rho.site, positions_mm(centre)) for centre in centres])
    for number, (effect, planted) in enumerate(zip(effects, centres, strict=True)):
        is_there = rho.hemisphere.values == planted.hemisphere.item()
        if effect.layer in rho.layer:
            own = rho.sel(layer=[effect.layer]).isel(site=is_there)
        else:
            own = rho.isel(site=is_there & (gaps_mm.argmin(axis=0) == number))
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
