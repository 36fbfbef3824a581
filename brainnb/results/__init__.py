"""A notebook's run, and the result that it leaves. Nothing here knows any one notebook."""

from ..store import Cache
from .declaration import Declaration
from .records import Result
from .reports import collect
from .run import Run

__all__ = ["Cache", "Declaration", "Result", "Run", "collect"]
