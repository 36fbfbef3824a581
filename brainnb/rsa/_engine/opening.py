"""The one place where responses and stored RDMs are told apart."""

from collections.abc import Iterable, Mapping

import numpy as np
import xarray as xr
from scipy import sparse

from ...text import name_some
from ..pairs import find_pairs, require_axes
from .responses import ResponseRdms
from .sources import RdmSource
from .stored import StoredRdms

People = Mapping[str, xr.DataArray]  # responses, or RDMs with a ``pair`` axis, by subject


def rdm_source(
    person: xr.DataArray,
    patches: sparse.sparray,
    window_ms: float = 25,
    distance: str = "correlation",
    *,
    for_map: bool = False,
) -> RdmSource:
    """A person's RDMs for these patches.

    A stored RDM is that of its site's patch already. So ``for_map``, where each site has a patch,
    takes stored RDMs as they are.
    """
    require_axes(person, ["time_ms"], "A person's responses or RDMs")
    if "pair" not in person.dims:
        return ResponseRdms(person, patches, window_ms, distance)
    if for_map and patches.shape[0] == patches.shape[1]:
        patches = sparse.eye_array(patches.shape[0])
    return StoredRdms(person, patches)


def map_sources(
    people: People, models: xr.DataArray, patches: sparse.sparray, window_ms: float, distance: str
) -> list[RdmSource]:
    """Everyone's source, for a map that needs all people at once."""
    found = [
        rdm_source(person, patches, window_ms, distance, for_map=True)
        for person in with_same_sites(people).values()
    ]
    find_pairs(models, {label for source in found for label in source.listed})
    return found


def heard_by_any(sources: Iterable[RdmSource]) -> list[str]:
    return sorted({label for source in sources for label in source.stimuli})


def with_same_sites(people: People) -> dict[str, xr.DataArray]:
    """Everyone with the first person's order of sites, which is the order of the patches."""
    first, ordered = next(iter(people.values())), dict(people)
    for name, person in people.items():
        is_labelled = "site" in person.indexes and "site" in first.indexes
        if is_labelled and not np.array_equal(person.site, first.site):
            if odd := set(person.site.values.tolist()) ^ set(first.site.values.tolist()):
                raise ValueError(
                    f"The sites of {name} differ from the first person's: "
                    f"{name_some(sorted(map(str, odd)))}."
                )
            ordered[name] = person.sel(site=first.site.values)
    return ordered
