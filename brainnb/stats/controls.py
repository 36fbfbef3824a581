"""Whether a model's best layer beats its controls in a region."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

_SAME = 1e-5  # fits whose difference varies by less are those of one RDM
_COLUMNS = [
    "role",
    "control_rho",
    "control_ms",
    "layer",
    "layer_rho",
    "layer_ms",
    "difference",
    "p",
]


def control_contrasts(rho: xr.DataArray, draws: xr.DataArray) -> pd.DataFrame:
    """A paired test of the model's peak fit against each control's.

    The peak was chosen among layers and latencies for being high. So its lead, in standard errors,
    is set against the largest lead that any layer gains at any latency in each draw, by chance.
    The control may take any latency too: p is the largest that one of them gives.

    Parameters
    ----------
    rho : DataArray, layer x latency_ms
        The mean fit, with the coordinate ``role`` from ``rsa.join_models``.
    draws : DataArray, layer x draw x latency_ms
        From ``rsa.bootstrap``. For one person they are draws of the stimuli.

    Returns
    -------
    DataFrame
        A row for each control that has a fit: its role and peak, the model's peak, their
        ``difference``, and the one-sided ``p``.
    """
    rho = rho.transpose("layer", "latency_ms").dropna("layer", how="all")
    draws = draws.sel(layer=rho.layer.values).transpose("draw", "layer", "latency_ms")
    is_model = rho.role.values == "model"
    errors = (draws - draws.mean("draw")).values
    rows = {}
    for number in np.flatnonzero(~is_model) if is_model.any() else ():
        best, own = _peak(rho[is_model]), _peak(rho[number])
        p = max(
            _lead_p(rho.values[is_model] - level, errors[:, is_model] - error[:, None, None])
            for level, error in zip(rho.values[number], errors[:, number].T, strict=True)
            if np.isfinite(level)
        )
        control = [own.role.item(), own.item(), own.latency_ms.item()]
        model = [best.layer.item(), best.item(), best.latency_ms.item()]
        rows[own.layer.item()] = [*control, *model, best.item() - own.item(), p]
    return pd.DataFrame.from_dict(rows, "index", columns=_COLUMNS).rename_axis("control")


def _peak(rho: xr.DataArray) -> xr.DataArray:
    return rho[np.unravel_index(np.nanargmax(rho), rho.shape)]


def _lead_p(leads: np.ndarray, errors: np.ndarray) -> float:
    """The highest lead's p, corrected for all of them. ``errors`` has a row for each draw."""
    is_defined = np.isfinite(leads)
    leads, errors = leads[is_defined], errors[:, is_defined]
    best, usable = leads.argmax(), errors[np.isfinite(errors).all(axis=1)]
    if leads[best] <= _SAME or not len(usable):
        return 1.0
    spreads = np.maximum(usable.std(axis=0), _SAME)
    # A draw of too few words to give a fit counts against the lead.
    n_below = ((usable / spreads).max(axis=1) < leads[best] / spreads[best]).sum()
    return 1 - n_below / (1 + len(errors))


def region_peak(
    rho: xr.DataArray, shuffled: xr.Dataset, contrasts: pd.DataFrame, alpha: float
) -> dict[str, Any]:
    """The model's best point in a region, and whether it beats the controls.

    Parameters
    ----------
    rho : DataArray, layer x latency_ms
        The mean fit, with the coordinate ``role``.
    shuffled : Dataset, layer x latency_ms
        From ``rsa.permute_words``.
    contrasts : DataFrame
        From ``control_contrasts``.
    alpha : float

    Returns
    -------
    dict
        ``region_layer``, ``region_latency_ms``, ``region_rho`` and ``region_p``, all of the point
        with the smallest p; NaN if the region has no fit. For the roles "untrained" and
        "acoustic", ``beats_untrained`` and so on say whether every such control is beaten, and
        ``beats_untrained_p`` is the largest p; both are None if there is no such control.
    """
    own = shuffled.isel(layer=rho.role.values == "model").transpose("layer", "latency_ms")
    found: dict[str, Any] = {"region_layer": None}
    found |= dict.fromkeys(["region_latency_ms", "region_rho", "region_p"], np.nan)
    if own.rho.notnull().any():
        best = _peak(own.rho)
        point = {"layer": best.layer.item(), "latency_ms": best.latency_ms.item()}
        found = {
            "region_layer": str(point["layer"]),
            "region_latency_ms": float(point["latency_ms"]),
            "region_rho": float(rho.sel(point)),
            "region_p": float(own.p_corrected.sel(point)),
        }
    for role in ("untrained", "acoustic"):
        p = contrasts.p[contrasts.role == role]
        found[f"beats_{role}"] = bool(p.max() < alpha) if len(p) else None
        found[f"beats_{role}_p"] = float(p.max()) if len(p) else None
    return found
