"""Explorers. Each reads a finished result, so it opens without computing that again."""

import warnings
from pathlib import Path

from ..results import Result
from ..results.staleness import remedy, staleness
from . import brains, encoding, networks, pitfalls, sounds
from .explorer import Explorer

_EXPLORERS = {
    "01": sounds.front_end,
    "02": networks.recogniser,
    "03": networks.nodes,
    "04": brains.cortex,
    "05": networks.architectures,
    "06": sounds.bands,
    "07": brains.recordings,
    "08": networks.model_comparison,
    "09": encoding.predictions,
    "10": pitfalls.context,
}


def explore(result: Result | str | Path) -> Explorer:
    """Open the explorer of a finished result. If that is stale, a warning says why.

    Parameters
    ----------
    result : Result, str or Path
        Such as ``"results/04_rsa_mapping"``.

    Returns
    -------
    Explorer
        Controls and pictures, which a notebook's cell shows.
    """
    result = result if isinstance(result, Result) else Result(Path(result))
    notebook = result.record["notebook"]
    if notebook[:2] not in _EXPLORERS:
        raise ValueError(f"There is no explorer for the results of {notebook}.")
    if stale := staleness(result):
        message = f"{result.folder} is stale: {stale.reason}. To renew it:\n{remedy(stale)}"
        warnings.warn(message, stacklevel=2)
    return _EXPLORERS[notebook[:2]](result)


__all__ = ["Explorer", "explore"]
