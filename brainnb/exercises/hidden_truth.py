"""A simulated study for students to analyse."""

import shutil
from pathlib import Path

from ..brain import Study
from ..models import save_activations


def hand_out(study: Study, folder: str | Path | None) -> None:
    """Copy a simulated study to a new folder, without a word of what was planted.

    Parameters
    ----------
    study : Study
    folder : path or None
        Must not exist. It gets the people's ``responses``, and all the layers that could have been
        planted, as ``activations.nc``. With None, nothing is copied.
    """
    if folder is None:
        return
    target = Path(folder).expanduser()
    if target.exists():
        raise ValueError(f"{folder} exists already. Choose a new folder to export to.")
    (target / "responses").mkdir(parents=True)
    for file in study.folder.glob("*.nc"):
        shutil.copyfile(file, target / "responses" / file.name)
    save_activations(dict(study.planted_layers), target / "activations.nc")
