"""One person's recordings that MNE reads, on their way to being sensors or sources."""

import dataclasses
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr

from ...store import Cache
from ...text import name_some
from ..cortex import cortex_sites
from ..sensors import INTRACRANIAL, position_coords
from . import cleaning, heads, quality, sources
from .channels import Channels, as_evoked, choose_channels, has_head_position, of_kinds, points_m
from .files import PersonFiles
from .runs import Run
from .settings import Settings


@dataclasses.dataclass
class Noise:
    """The channels' products, summed over the samples that stand for the noise."""

    products: Any = 0
    n_samples: int = 0
    is_enough: bool = True  # to estimate sources with

    def add(self, samples: np.ndarray) -> None:
        self.products = self.products + samples @ samples.T
        self.n_samples += samples.shape[1]

    @property
    def covariance(self) -> np.ndarray:
        return self.products / max(self.n_samples - 1, 1)


def runs_and_channels(
    person: PersonFiles, runs: list[Run], table: pd.DataFrame, settings: Settings
) -> tuple[list[Run], Channels]:
    """The runs that have trials, and their channels."""
    runs = [run for run in runs if (table.reason[table.run == run.name] == "").any()]
    has_forward = person.helper("inv") or person.helper("fwd")
    needs_places = settings.space == "sensor" or not has_forward
    return runs, choose_channels(runs, person.name, settings, needs_places)


class SensorData:
    """What is done to a person's channels, whether they are then cut into words or stories."""

    def __init__(
        self, person: PersonFiles, runs: list[Run], table: pd.DataFrame, settings: Settings
    ) -> None:
        self.person, self.table, self.settings = person, table, settings
        self.runs, self.channels = runs_and_channels(person, runs, table, settings)
        is_on_brain = bool(of_kinds(self.channels.info, INTRACRANIAL))
        self.wants_sources = settings.space == "source" and not is_on_brain
        self.head_model = sources.head_model(person, settings) if self.wants_sources else ""
        if self.head_model in ("template", "own MRI"):
            heads.require_head_position(self.channels.info, person.name)
        self._inverse = sources.read_inverse(person) if self.wants_sources else None
        self.cleaner, self._measures = self._cleaner()
        self._last_steps = self.cleaner.after_reference()
        info, used = self.channels.info, self.channels.used
        self.used_info = as_evoked(info).pick(used).info
        self._is_lost = np.isin(used, sorted(set(info["bads"]) - set(self.cleaner.interpolated)))
        self.is_good = np.isin(info.ch_names, used) & ~np.isin(info.ch_names, info["bads"])

    def _cleaner(self) -> tuple[cleaning.Cleaner, dict]:
        info, name, inverse = self.channels.info, self.person.name, self._inverse
        bads = [one for one in self.channels.used if one in info["bads"]]
        on_brain = of_kinds(info, INTRACRANIAL)
        placed = [one for one in bads if np.isfinite(points_m(info, [one])).all()]
        interpolated = [one for one in placed if one not in on_brain]
        if self.wants_sources:  # an inverse that we make leaves bad channels out
            interpolated = [one for one in bads if inverse and one in inverse["noise_cov"].ch_names]
            if unplaced := sorted(set(interpolated) - set(placed)):
                raise ValueError(
                    f"The inverse of {name} uses {name_some(unplaced)}, marked as bad and with no "
                    "place to interpolate from. Make the inverse again without them."
                )
        used = [one for one in self.channels.used if one not in set(bads) & set(on_brain)]
        self.channels = dataclasses.replace(self.channels, used=used)
        cleaner = cleaning.Cleaner(self.channels, self.settings, interpolated)
        excerpt = cleaning.read_excerpt(self.runs, self.table, self.channels)
        if excerpt is None:
            return cleaner, {}
        if self.settings.remove_blinks:
            cleaner = dataclasses.replace(cleaner, ica=cleaning.fit_blinks(cleaner, excerpt, name))
        return cleaner, quality.measure(excerpt, cleaner)

    def matrix(self, run: Run) -> np.ndarray:
        """What cleans a run across its channels: used channel x channel that is read."""
        own = cleaning.with_projectors(self.channels.info, run)
        return self._last_steps @ self.cleaner.before_ica(own)

    def without_lost(self, values: np.ndarray) -> np.ndarray:
        """Blank the bad channels that were not interpolated, in place."""
        values[self._is_lost] = 0 if self.wants_sources else np.nan
        return values

    def frame(self, noise: Noise, cache: Cache) -> tuple[xr.Dataset, Any]:
        """The sites or the kernel of the person's file, and what each channel is divided by."""
        frame = xr.Dataset(
            attrs={"simulated": int(self.channels.info["description"] == "simulated")}
        )
        if self.wants_sources:
            return frame.assign(kernel=self._kernel(noise, cache)), 1
        return frame.assign_coords(self._sites()), self._noise_levels(noise.covariance)

    def facts(self) -> dict[str, Any]:
        return {
            "head_model": self.head_model,
            "bad_channels": ", ".join(self.channels.info["bads"]),
            "rate_hz": self.runs[0].data.info["sfreq"],
            "positions": self.channels.positions,
            "unplaced": self.channels.unplaced,
            "interpolated": self.cleaner.interpolated,
            "n_projectors": max(len(run.data.info["projs"]) for run in self.runs),
            "n_blink_components": len(self.cleaner.ica.exclude) if self.cleaner.ica else 0,
            "measures": self._measures,
        }

    def _sites(self) -> dict[str, Any]:
        info, used = self.channels.info, self.channels.used
        kinds, points = np.array(info.get_channel_types(used)), points_m(info, used)
        is_meg = np.isin(kinds, ["mag", "grad"])
        if is_meg.any() and has_head_position(info):
            points[is_meg] = mne.transforms.apply_trans(info["dev_head_t"], points[is_meg])
        coords = {"site": used, "sensor_type": ("site", kinds)}
        return coords | (position_coords(1000 * points) if np.isfinite(points).any() else {})

    def _noise_levels(self, products: np.ndarray) -> np.ndarray:
        """Each kind of sensor goes in units of its noise, so that tesla and volts can share one."""
        info, used = self.channels.info, self.channels.used
        powers = pd.Series(np.diag(products)).where(~np.isin(used, info["bads"]))
        levels = np.sqrt(powers.groupby(info.get_channel_types(used)).transform("mean"))
        return levels.where(levels > 0, 1).to_numpy()[:, None]

    def _kernel(self, noise: Noise, cache: Cache) -> xr.DataArray:
        person, settings, used = self.person, self.settings, self.channels.used
        # Each run has had its own projectors. One kernel for all runs has to allow for them all.
        evoked = as_evoked(cleaning.with_projectors(self.channels.info, *self.runs))
        info = evoked.pick([*used, *of_kinds(evoked.info, ["ref_meg"])]).info
        info["bads"] = [name for name in info["bads"] if name not in self.cleaner.interpolated]
        info = sources.with_average_reference(info)
        inverse = self._inverse
        if inverse is None:
            covariance = sources.read_noise(person)
            if covariance is None and not noise.is_enough:
                raise ValueError(
                    f"The epochs of {person.name} have under 50 ms before the sound, from which "
                    "to measure the noise. Put a -cov.fif beside them."
                )
            if covariance is None:
                covariance = mne.Covariance(noise.covariance, used, [], [], noise.n_samples - 1)
            forward = sources.forward_model(person, info, settings, cache)
            inverse = sources.make_inverse(info, forward, covariance)
        sites, subjects_dir = cortex_sites(settings.mask), sources.subjects_dir_of(settings)
        kernel = sources.inverse_kernel(info, inverse, sites, subjects_dir)
        return kernel.reindex(channel=used, fill_value=0).astype(np.float32)
