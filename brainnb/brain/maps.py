"""Maps on the cortex, as files for MNE's viewers."""

import re
from pathlib import Path

import mne
import xarray as xr

from .cortex import HEMISPHERES, is_on_cortex


def write_maps(test: xr.Dataset, folder: Path, simulated: bool = False) -> None:
    """Save each layer's mean rho, t and corrected p as ``.stc`` files, with latency as time.

    Parameters
    ----------
    test : layer x site x latency_ms
        A test's ``rho``, ``t`` and ``p_corrected``. Off the cortex, nothing is written.
    folder : Path
    simulated : bool
        Whether the files' names say so.
    """
    if not is_on_cortex(test.site):
        return
    folder.mkdir(parents=True, exist_ok=True)
    for number, layer in enumerate(test.layer.values, start=1):
        stem = "simulated_" * simulated + f"{number}_" + re.sub(r"\W", "-", str(layer))
        for name in ("rho", "t", "p_corrected"):
            _to_stc(test[name].sel(layer=layer)).save(
                folder / f"{stem}_{name}", overwrite=True, verbose="error"
            )


def _to_stc(values: xr.DataArray) -> mne.SourceEstimate:
    """A site x latency_ms map as an MNE source estimate on fsaverage, with latency as time."""
    values = values.sortby(["hemisphere", "vertex"]).transpose("site", "latency_ms")
    vertices = [values.vertex.values[values.hemisphere.values == side] for side in HEMISPHERES]
    times_s = values.latency_ms.values / 1000
    step_s = times_s[1] - times_s[0] if len(times_s) > 1 else 0.01
    return mne.SourceEstimate(values.values, vertices, times_s[0], step_s, "fsaverage")
