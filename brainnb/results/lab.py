"""JupyterLab, with kernels that work in the folder where it was started."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager

from .. import jobs


class KernelManager(AsyncMappingKernelManager):
    """So that a relative path means the same in any notebook as under ``brainnb run``."""

    async def start_kernel(self, *, path: str | None = None, **options: Any) -> str:  # type: ignore[override]
        return await super().start_kernel(cwd=str(Path.cwd()), **options)


def start(folder: Path, options: list[str]) -> int:
    """Run JupyterLab on a folder of notebooks until it is stopped, and return its exit status."""
    settings = [
        f"--FileContentsManager.preferred_dir={folder.resolve()}",
        f"--ServerApp.kernel_manager_class={__name__}.KernelManager",
        "--MappingKernelManager.transport_encryption=auto",
    ]
    command = [sys.executable, "-m", "jupyterlab", *settings, *options]
    with subprocess.Popen(command, env=jobs.child_environment()) as server:
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:
                continue  # JupyterLab has it too, and asks whether to stop
