"""The results folder: parameters, whole-or-nothing results, staleness, and the cache."""

from ..store import Cache, fingerprint, read_json, visible_files, write_json, write_netcdf
from .records import Result
from .reports import collect
from .run import Run

__all__ = [
    "Cache",
    "Result",
    "Run",
    "collect",
    "fingerprint",
    "read_json",
    "visible_files",
    "write_json",
    "write_netcdf",
]
