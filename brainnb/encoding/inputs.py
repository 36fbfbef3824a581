"""Bringing features and responses together for one analysis."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from ..models.layers import Layers, frames_until
from ..text import name_some
from .responses import Responses
from .timeline import SLACK, even_step_ms


def join_features(
    parts: Mapping[str, Mapping[str, Layers]], responses: Responses, *, are_words: bool = False
) -> dict[str, Layers]:
    """Several sets of features as one, for the sounds that people heard.

    Parameters
    ----------
    parts : dict, {prefix: {stimulus: {layer: frame_ms x node}}}
        A part's prefix is put before the names of its layers. An empty part adds nothing.
    responses : dict, {subject: {stimulus: [repetition] x site x time_ms}}
    are_words : bool
        The responses are epochs of one length, so the frames past their end are left out.

    Returns
    -------
    dict, {stimulus: {layer: frame_ms x node}}
        Of two layers with one name, the first is kept.
    """
    ends_ms = {
        stimulus: float(response.time_ms[-1])
        for heard in responses.values()
        for stimulus, response in heard.items()
    }
    joined: dict[str, Layers] = {stimulus: {} for stimulus in ends_ms}
    for prefix, part in parts.items():
        if part and (lacking := [stimulus for stimulus in joined if stimulus not in part]):
            raise ValueError(f"People heard {name_some(lacking)}, which the features lack.")
        for stimulus, layers in joined.items() if part else ():
            own = frames_until(part[stimulus], ends_ms[stimulus]) if are_words else part[stimulus]
            for name, layer in own.items():
                layers.setdefault(prefix + name, layer)
    return joined


def lower_rate(responses: Responses, rate_hz: float) -> Responses:
    """Average runs of samples, since a fit's time grows with the cube of the number of lags.

    Parameters
    ----------
    responses : dict, {subject: {stimulus: [repetition] x site x time_ms}}
    rate_hz : float
        The runs are as long as leaves this rate or more.

    Returns
    -------
    dict
        As ``responses``. One at under twice the rate is unchanged, and stays on disk.
    """

    def lowered(response: xr.DataArray) -> xr.DataArray:
        step_ms = even_step_ms(response.time_ms.values, "time_ms")
        n_in_run = int(1000 / rate_hz / step_ms + SLACK)
        if n_in_run < 2:
            return response
        return response.coarsen(time_ms=n_in_run, boundary="trim").reduce(np.mean, keep_attrs=True)

    return {
        subject: {stimulus: lowered(response) for stimulus, response in heard.items()}
        for subject, heard in responses.items()
    }
