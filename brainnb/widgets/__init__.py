"""Explorers. Each reads a finished result, so it opens without computing that again."""

from pathlib import Path

from ..results import Result
from . import brains, networks, sounds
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
}


def explore(result: Result | str | Path) -> Explorer:
    """The explorer for a result, such as ``"results/04_rsa_mapping"``."""
    result = result if isinstance(result, Result) else Result(Path(result))
    return _EXPLORERS[result.record["notebook"][:2]](result)


__all__ = ["Explorer", "explore"]
