"""Mapping work over items: on threads, processes or a Dask cluster, with progress."""

import contextlib
import ctypes
import functools
import multiprocessing
import os
import signal
import sys
import threading
import time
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
_PR_SET_PDEATHSIG = 1
_BYTES_FOR_A_JOB = 1.5e9


def n_cores() -> int:
    """The cores that this job may use: ``BRAINNB_THREADS``, or all that the system grants."""
    return max(1, int(os.environ.get("BRAINNB_THREADS") or joblib.cpu_count()))


def free_bytes(system: Path = Path("/")) -> float:
    """The memory that this job may still take: the machine's, or less under Docker or Slurm."""
    return max(
        0, min(psutil.virtual_memory().available, *_left_in_groups(system), _left_in_slurm())
    )


def _left_in_groups(system: Path) -> Iterator[int]:
    """What is left under the limit of each Linux control group that this process is in."""
    membership = system / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers:
            root, files = system / "sys/fs/cgroup", ("memory.max", "memory.current")
        elif "memory" in controllers.split(","):  # the older version 1
            root = system / "sys/fs/cgroup/memory"
            files = ("memory.limit_in_bytes", "memory.usage_in_bytes")
        else:
            continue
        group = Path(name.lstrip("/"))
        for folder in (root / group, *(root / parent for parent in group.parents)):
            try:
                limit, used = (int((folder / file).read_text()) for file in files)
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # no such group here, or its limit is "max"
                continue
            # Files that were read count as used, but give way.
            kinds = ("active_file", "inactive_file")
            cached = sum(int(counts.get(f"total_{kind}", counts.get(kind, 0))) for kind in kinds)
            yield limit - used + cached


def _left_in_slurm() -> float:
    """Some clusters enforce a job's memory by watching it, and not by a control group."""
    per_node, per_cpu, n_cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    mebibytes = per_node or per_cpu * n_cpus
    return mebibytes * 2**20 - psutil.Process().memory_info().rss if mebibytes else float("inf")


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Refuse a job that needs more memory than is free."""
    free = free_bytes()
    if n_bytes > free:
        raise MemoryError(
            f"{job} needs {n_bytes / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free. "
            f"{remedy}"
        )


def child_environment() -> dict[str, str]:
    """The environment for a kernel, or for a server that starts kernels."""
    # PyTorch's and OpenBLAS's idle threads spin for many milliseconds by default. If anything else
    # wants a core, that slows the training of a small network twentyfold.
    spinning = {"GOMP_SPINCOUNT": "2000", "OPENBLAS_THREAD_TIMEOUT": "16"}
    # glibc would hand each freed array back to the system, and fetch the next one page by page.
    keeping = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
    return spinning | keeping | dict(os.environ)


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
    is_hidden = not description or bool(multiprocessing.parent_process())  # a worker's is noise
    return bar(items, description, total, leave=False, delay=3, mininterval=1, disable=is_hidden)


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
        n_processes,
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
        idle_worker_timeout=15,
        initializer=_follow,
        initargs=(os.getpid(),),
    )
    return list(
        progress(pool(joblib.delayed(function)(item) for item in items), description, total)
    )


def n_workers(bytes_each: float) -> int:
    """As many workers as there are cores, if half of the free memory holds them."""
    return max(1, min(n_cores(), int(free_bytes() / 2 // bytes_each)))


def in_quiet_process(function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Call a function in its own process, whose memory is freed and whose C++ log is hidden."""
    pool = loky.ProcessPoolExecutor(1, initializer=_start_quietly, initargs=(os.getpid(),))
    try:
        return pool.submit(function, *arguments).result()
    except KeyboardInterrupt:
        pool.shutdown(kill_workers=True)
        raise
    finally:
        pool.shutdown()


def _follow(parent_id: int) -> None:
    """Make a worker leave Ctrl-C to its parent, and end when its parent is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_quietly(parent_id: int) -> None:
    _follow(parent_id)
    if sys.platform == "linux":
        # C++ code may hold the interpreter lock for minutes, and no thread can watch meanwhile.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def on_cluster(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    description: str | None = None,
    scheduler: str | None = None,
    side_by_side: bool = False,
) -> list[Outcome]:
    """Return ``function(item)`` for each item, for large jobs that use every core themselves.

    ``scheduler`` is a Dask scheduler's address or its scheduler file. Without one, the items run
    here: one after another, or ``side_by_side`` in processes that share out the cores. A job that
    keeps its outcome in a ``Cache`` resumes.
    """
    n_processes = min(len(items), n_workers(_BYTES_FOR_A_JOB)) if side_by_side else 1
    if not scheduler and n_processes > 1:
        job = functools.partial(_with_share_of_cores, n_processes, function)
        return on_processes(job, items, description, n_processes)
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
        futures = client.map(
            functools.partial(_with_share_of_cores, 1, function), items, pure=False
        )
        return [future.result() for future in progress(futures, description)]


def _with_share_of_cores(
    n_sharing: int, function: Callable[[Item], Outcome], item: Item
) -> Outcome:
    """Dask starts its workers with one thread for every library, to run many small tasks."""
    n_threads = n_cores() // n_sharing
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(n_threads)
    with threadpool_limits(n_threads, "blas"):
        return function(item)


def missing_extra(feature: str, package: str) -> ImportError:
    """The error for an optional package that is not installed."""
    # A bare pip may belong to another Python, as it does after `make lab`.
    command = f'{sys.executable} -m pip install "{package}"'
    return ImportError(f"{feature} needs an optional package. Run: {command}")
