"""Mapping work over items: on threads, processes or a Dask cluster, with progress."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import joblib
import psutil
from joblib.externals import loky
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def n_cores() -> int:
    """The cores that this job may use: ``BRAINNB_THREADS``, or all that the system grants."""
    return max(1, int(os.environ.get("BRAINNB_THREADS") or joblib.cpu_count()))


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Refuse a job that needs more memory than is free."""
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise MemoryError(
            f"{job} needs {n_bytes / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free. "
            f"{remedy}"
        )


def is_watched_notebook() -> bool:
    """Whether a person runs this cell. papermill and nbconvert forbid input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))


class _CellBar(tqdm):
    """A bar that leaves nothing behind. One on stderr leaves a red stripe, like an error."""

    _output: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        from IPython.display import display

        shown = {"text/plain": str(self)} if msg is None else {}
        if self._output:
            self._output.update(shown, raw=True)
        else:
            self._output = display(shown, raw=True, display_id=True)
        return False


def progress(
    items: Iterable[Item], description: str | None, total: int | None = None
) -> Iterable[Item]:
    """Show a progress bar once the loop has run for a few seconds."""
    bar = _CellBar if is_watched_notebook() else tqdm
    return bar(
        items, description, total, leave=False, delay=3, mininterval=1, disable=not description
    )


def on_threads(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    description: str | None = None,
    n_threads: int | None = None,
) -> Iterator[Outcome]:
    """Yield ``function(item)`` in order, for work that releases the interpreter lock."""
    n_threads = n_threads or n_cores()

    def outcomes() -> Iterator[Outcome]:
        # Only a few items run ahead of the consumer, so finished ones never pile up in memory.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(n_threads) as pool:
            pending = []
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * n_threads:
                    yield pending.pop(0).result()
            while pending:
                yield pending.pop(0).result()

    yield from progress(outcomes(), description, len(items))


def on_processes(
    function: Callable[[Item], Outcome],
    items: Iterable[Item],
    description: str | None = None,
    n_processes: int | None = None,
) -> list[Outcome]:
    """Return ``function(item)`` for each item, for work that holds the interpreter lock."""
    total = len(items) if isinstance(items, Sequence) else None
    n_processes = max(1, min(n_processes or n_cores(), n_cores() if total is None else total))
    pool = joblib.Parallel(
        n_processes, return_as="generator", batch_size=1, max_nbytes=None, idle_worker_timeout=15
    )
    return list(
        progress(pool(joblib.delayed(function)(item) for item in items), description, total)
    )


def n_workers(bytes_each: float) -> int:
    """As many workers as there are cores, if half of the free memory holds them."""
    return max(1, min(n_cores(), int(psutil.virtual_memory().available / 2 // bytes_each)))


def in_quiet_process(function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Call a function in its own process, whose memory is freed and whose C++ log is hidden."""
    with loky.ProcessPoolExecutor(1, initializer=_drop_stderr) as pool:
        return pool.submit(function, *arguments).result()


def _drop_stderr() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def on_cluster(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    description: str | None = None,
    scheduler: str | None = None,
) -> list[Outcome]:
    """Return ``function(item)`` for each item, for large jobs that use every core themselves.

    ``scheduler`` is a Dask scheduler's address or its scheduler file. Without one, the items run
    here, one after another. A job that keeps its outcome in a ``results.Cache`` resumes.
    """
    if not scheduler:
        return [function(item) for item in progress(items, description)]
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("A scheduler", "dask[distributed]") from error
    where: dict[str, Any] = {
        "scheduler_file" if Path(scheduler).is_file() else "address": scheduler
    }
    with Client(**where, set_as_default=False) as client:
        futures = client.map(function, items, pure=False)
        return [future.result() for future in progress(futures, description)]


def missing_extra(feature: str, package: str) -> ImportError:
    """The error for an optional package that is not installed."""
    # A bare pip may belong to another Python, as it does after `make lab`.
    command = f'{sys.executable} -m pip install "{package}"'
    return ImportError(f"{feature} needs an optional package. Run: {command}")
