"""From kept trials to a person's file, through the disk so that memory holds one word at a time."""

from pathlib import Path
from typing import IO, Any

import h5netcdf
import numpy as np
import pandas as pd
import xarray as xr

from ...store import write_netcdf


class TrialFile:
    """Arrays in a scratch file, found again by a number such as their row in the trial table."""

    def __init__(self, file: IO[bytes], dtype: Any = np.float32) -> None:
        self._file, self.dtype = file, np.dtype(dtype)
        self._places: dict[int, tuple[int, tuple]] = {}

    def __len__(self) -> int:
        return len(self._places)

    def add(self, row: int, trial: np.ndarray) -> None:
        self._places[row] = self._file.seek(0, 2), trial.shape
        self._file.write(np.ascontiguousarray(trial, self.dtype).data)

    def read(self, row: int) -> np.ndarray:
        offset, shape = self._places[row]
        self._file.seek(offset)
        n_bytes = self.dtype.itemsize * int(np.prod(shape))
        return np.frombuffer(self._file.read(n_bytes), self.dtype).reshape(shape)


def write_responses(
    target: Path,
    trials: TrialFile,
    table: pd.DataFrame,
    frame: xr.Dataset,
    keep_repetitions: bool,
    scales: np.ndarray | float = 1,
) -> None:
    """Write each stimulus's kept trials, or their mean, in the layout of ``brain/studies.py``.

    ``frame`` holds the sites, times and attributes and, for source estimates, the ``kernel``.
    Each channel is divided by its one of ``scales``.
    """
    kept = table[table.reason == ""]
    rows = kept.groupby("stimulus").groups
    counts = [len(own) for own in rows.values()]
    write_netcdf(frame.assign_coords(stimulus=list(rows), n_trials=("stimulus", counts)), target)
    name, axis = ("sensors", "channel") if "kernel" in frame else ("responses", "site")
    with h5netcdf.File(target, "a") as file:
        if keep_repetitions:
            file.dimensions["repetition"] = max(counts)
        axes = ("repetition", "stimulus", axis, "time_ms")[0 if keep_repetitions else 1 :]
        variable = file.create_variable(name, axes, trials.dtype, fillvalue=np.nan)
        for number, own in enumerate(rows.values()):
            if keep_repetitions:
                for repetition, row in enumerate(own):
                    variable[repetition, number] = trials.read(row) / scales
            else:
                total = sum(trials.read(row).astype(float) for row in own)
                variable[number] = total / len(own) / scales
