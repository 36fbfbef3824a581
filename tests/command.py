import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
BRAINNB = [sys.executable, "-m", "brainnb"]
NOTEBOOKS = sorted(path.stem for path in (ROOT / "notebooks").glob("[0-9]*.ipynb"))


def brainnb(folder, arguments, succeeds=True):
    done = subprocess.run(
        [*BRAINNB, *shlex.split(arguments)], cwd=folder, capture_output=True, text=True
    )
    assert (done.returncode == 0) == succeeds, done.stderr[-3000:]
    return done.stdout + done.stderr
