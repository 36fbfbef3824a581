"""Notebooks in kernels of their own, several at a time."""

import logging
import sys
from collections.abc import Callable, Collection, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from jupyter_core.utils import run_sync

from .. import jobs
from .notebooks import SESSION_VARIABLE, Notebook

# Each notebook uses every core where it can, so a few fill the gaps that the others leave.
_MOST_AT_ONCE, _BYTES_EACH = 3, 3e9
_alive: set[Any] = set()


def side_by_side(
    prepare: Callable[[Path], Callable[[], object]], earlier: Mapping[Path, Collection[Path]]
) -> Generator[Path, None, None]:
    """Do each folder's work once its ``earlier`` ones are done, and yield it when it is.

    ``prepare`` gives that work. It runs in this thread, where an interrupt can end a wait for
    another program's lock. An error or an interrupt stops all work.
    """
    n_at_once = min(_MOST_AT_ONCE, jobs.n_workers(_BYTES_EACH))
    waiting = list(earlier)
    done: list[Path] = []
    running: dict[Future, Path] = {}

    def start_what_is_ready() -> None:
        ready = [folder for folder in waiting if set(earlier[folder]) <= set(done)]
        for folder in ready[: n_at_once - len(running)]:
            waiting.remove(folder)
            running[pool.submit(prepare(folder))] = folder

    with ThreadPoolExecutor(n_at_once) as pool:
        try:
            start_what_is_ready()
            while running:
                # On Windows, only a wait that ends lets Ctrl-C through.
                for future in wait(running, 1, FIRST_COMPLETED).done:
                    future.result()
                    done.append(running.pop(future))
                    start_what_is_ready()
                    yield done[-1]
        finally:
            while wait(running, 0.1).not_done:  # a kernel may be only starting
                _kill_kernels()


def _kill_kernels() -> None:
    for kernel in list(_alive):
        if kernel.provisioner:  # it may have none yet
            run_sync(kernel.provisioner.kill)()  # with all its workers


def through_papermill(notebook: Notebook, output: Path, values: Mapping) -> None:
    """Run a notebook with these values, and write the executed copy to ``output``."""
    import papermill
    from jupyter_client import AsyncKernelManager
    from nbclient.exceptions import DeadKernelError

    class Kernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            session = {SESSION_VARIABLE: str(notebook.path)}
            await super().start_kernel(**options, env=jobs.child_environment() | session)

    # Without encryption, anyone on a shared machine can listen to a kernel's outputs.
    kernel, is_stopped = Kernel(transport_encryption="auto"), False
    _alive.add(kernel)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        papermill.execute_notebook(
            *(str(path).replace("{", "{{").replace("}", "}}") for path in (notebook.path, output)),
            dict(values),
            kernel_name="python3",
            language="python",
            progress_bar={"desc": notebook.name, "leave": False},
            stderr_file=None if jobs.is_watched_notebook() else sys.stderr,
            request_save_on_cell_execute=False,
            start_timeout=300,
            km=kernel,
        )
    except DeadKernelError:
        raise RuntimeError(
            f"The process that ran {notebook.name} was killed, perhaps for lack of memory."
        ) from None
    except KeyboardInterrupt:
        is_stopped = True
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # it would list each task cut short
        raise
    finally:
        _alive.discard(kernel)
        if kernel.has_kernel:
            run_sync(kernel.shutdown_kernel)(now=is_stopped)  # at once, with all its workers
