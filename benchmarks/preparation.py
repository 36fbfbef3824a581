"""Time and peak memory of notebook 07 on one large MEG recording: 600 trials, 306 channels, 1 kHz.

Usage: python benchmarks/preparation.py SCRATCH_FOLDER [NAME=VALUE ...], with 07's parameters,
such as template_head=true.
The signals are noise, and take 1.2 GB in the scratch folder.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import mne
import numpy as np
import psutil

from brainnb import speech
from brainnb.brain.simulation.meg import neuromag_info

N_TRIALS, SPACING_S, RATE_HZ = 600, 1.6, 1000


def write_study(folder: Path) -> None:
    """Every trial is another word, so that averaging makes nothing smaller."""
    for name in ("audio", "meg"):
        (folder / name).mkdir(parents=True)
    words = speech.read_stimuli().stimuli
    labels = [f"word{number}" for number in range(N_TRIALS)]
    for number, label in enumerate(labels):
        shutil.copyfile(words[number % len(words)].path, folder / "audio" / f"{label}.opus")
    shape = 306, round((N_TRIALS + 3) * SPACING_S * RATE_HZ)
    signals = np.random.default_rng(0).normal(0, 1e-13, shape)
    raw = mne.io.RawArray(signals, neuromag_info(RATE_HZ), verbose="error")
    raw.set_annotations(mne.Annotations(SPACING_S * np.arange(1, N_TRIALS + 1), 0, labels))
    raw.save(folder / "meg" / "sub-01_raw.fif", verbose="error")


def main(folder: Path, values: list[str]) -> None:
    if not folder.exists():
        write_study(folder)
    command = [sys.executable, "-m", "brainnb", "run", "07"]
    for value in ["recordings=meg", "stimuli=audio", *values]:
        command += ["-p", *value.split("=")]
    started, peak_bytes = time.perf_counter(), 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            try:
                family = [psutil.Process(job.pid), *psutil.Process(job.pid).children(True)]
                peak_bytes = max(peak_bytes, sum(one.memory_info().rss for one in family))
            except psutil.NoSuchProcess:
                pass  # it ended between two looks
            time.sleep(0.05)
    if job.returncode:
        sys.exit("Notebook 07 failed.")
    print(f"{time.perf_counter() - started:.0f} s; {peak_bytes / 1e9:.2f} GB in all its processes")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
