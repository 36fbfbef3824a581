"""Patients have no electrode in common, so all their electrodes become one person's."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..sensors import is_intracranial, position_coords
from ..stories import open_listener, write_stories
from ..studies import holds_stories, open_person, write_person


def pool_patients(files: dict[str, Path], trials: pd.DataFrame, target: Path) -> bool:
    """Write the pool, over the stimuli that all have; or return False if these are no patients."""
    are_stories = holds_stories(next(iter(files.values())))
    people: dict[str, Any] = {
        name: (open_listener if are_stories else open_person)(file) for name, file in files.items()
    }
    firsts = [next(iter(one.values())) if are_stories else one for one in people.values()]
    if len({frozenset(one.site.values) for one in firsts}) == 1 or not all(
        map(is_intracranial, firsts)
    ):
        return False
    if len({tuple(one.time_ms.values[: 2 if are_stories else None]) for one in firsts}) > 1:
        raise ValueError("The patients differ in their times. Set resample_hz, to pool them.")
    shared = sorted(set.intersection(*trials[trials.kept].groupby("subject").stimulus.agg(set)))
    if not shared:
        raise ValueError("The patients have no stimulus in common, so they cannot be pooled.")
    is_lost = trials.kept & ~trials.stimulus.isin(shared)
    trials.loc[is_lost, ["kept", "reason"]] = False, "another patient has no trial of it"
    if are_stories:
        stories = {
            label: _joined({name: _repeated(own[label]) for name, own in people.items()})
            for label in shared
        }
        write_stories(target, stories, stories[shared[0]].attrs)
        return True
    parts = {name: person.sel(stimulus=shared) for name, person in people.items()}
    counts = {tuple(own.n_trials.values) for own in parts.values()}
    if "repetition" in firsts[0].dims:
        if len(counts) > 1:
            raise ValueError(
                "Crossnobis distances over pooled patients need each to have as many trials of a "
                "word as the others. Use another distance, or one patient at a time."
            )
        parts = {name: own.isel(repetition=slice(max(*counts))) for name, own in parts.items()}
    write_person(target, _joined({name: own.drop_vars("n_trials") for name, own in parts.items()}))
    return True


def _repeated(story: xr.DataArray) -> xr.DataArray:
    """With numbered repetitions, so that a patient who has fewer gets NaN for the rest."""
    story = story if "repetition" in story.dims else story.expand_dims("repetition")
    return story.assign_coords(repetition=range(story.sizes["repetition"]))


def _joined(parts: dict[str, xr.DataArray]) -> xr.DataArray:
    named = []
    for name, own in parts.items():
        n_sites = own.sizes["site"]
        coords = {
            "site": [f"{name}/{site}" for site in own.site.values],
            "patient": ("site", [name] * n_sites),
        }
        if "x_mm" not in own.coords and any("x_mm" in other.coords for other in parts.values()):
            coords |= position_coords(np.full((n_sites, 3), np.nan))
        named.append(own.assign_coords(coords))
    return xr.concat(named, "site", join="outer", combine_attrs="drop_conflicts")
