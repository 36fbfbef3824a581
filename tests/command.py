import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
BRAINNB = [sys.executable, "-m", "brainnb"]


def brainnb(folder, arguments, succeeds=True):
    done = subprocess.run(
        [*BRAINNB, *arguments.split()], cwd=folder, capture_output=True, text=True
    )
    assert (done.returncode == 0) == succeeds, done.stderr[-3000:]
    return done.stdout + done.stderr
