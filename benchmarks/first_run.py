"""The first ``brainnb run`` after installing, beside another checkout such as release 0.1.0.

    python benchmarks/first_run.py OTHER_CHECKOUT FOLDER

Both start with no results and nothing compiled, on all cores. Their results stay in FOLDER.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(checkout: Path, folder: Path) -> dict[str, float]:
    folder.mkdir(parents=True)
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with tempfile.TemporaryDirectory() as compiled, (folder / "log.txt").open("w") as log:
        environment = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": compiled}
        command = [sys.executable, "-m", "brainnb", "run"]
        subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, check=True)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    files = [file for file in (folder / "results").rglob("*") if file.is_file()]
    return {
        "seconds": seconds,
        "CPU seconds": sum(after[:2]) - sum(before[:2]),
        "MB": sum(file.stat().st_size for file in files) / 1e6,
    }


if __name__ == "__main__":
    other, target = (Path(argument).resolve() for argument in sys.argv[1:])
    ours = measure(Path(__file__).resolve().parents[1], target / "ours")
    theirs = measure(other, target / "other")
    for name, own in ours.items():
        print(f"{name}: {own:.0f} against {theirs[name]:.0f}, {own / theirs[name]:.2f}")
