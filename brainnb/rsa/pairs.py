"""The pair axis of an RDM, whose pairs are matched by their labels."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from ..text import name_some

PAIR_LABELS = ("stimulus_a", "stimulus_b")


def require_axes(array: xr.DataArray, labelled: Iterable[str], what: str) -> None:
    if not isinstance(array, xr.DataArray):
        raise TypeError(f"{what} must be an xarray.DataArray, not {type(array).__name__}.")
    if missing := [axis for axis in labelled if axis not in array.dims or axis not in array.coords]:
        raise ValueError(
            f"{what} must have labelled axes {', '.join(missing)}; found {array.dims}."
        )


def unique_labels(labels: Iterable, where: str) -> list[str]:
    names = [str(label) for label in labels]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"These stimuli occur more than once in {where}: {name_some(twice)}.")
    return names


def pair_coords(stimuli: Iterable) -> dict[str, tuple]:
    """Labels for a ``pair`` axis in the order of SciPy's ``pdist``.

    Parameters
    ----------
    stimuli : list
        The labels of the rows that ``pdist`` was given.

    Returns
    -------
    dict
        The coordinates ``stimulus_a`` and ``stimulus_b``, for xarray.
    """
    labels = np.array(unique_labels(stimuli, "the list"))
    ends = np.triu_indices(len(labels), 1)
    return {name: ("pair", labels[end]) for name, end in zip(PAIR_LABELS, ends, strict=True)}


def pair_table(rdms: xr.DataArray) -> tuple[pd.Index, np.ndarray]:
    """The stimuli, and a stimulus x stimulus table of places on the pair axis (-1 if absent)."""
    if not set(PAIR_LABELS) <= set(rdms.coords):
        raise ValueError(
            "An RDM's pairs need the coordinates stimulus_a and stimulus_b. For pdist's order, use "
            "rdms.assign_coords(rsa.pair_coords(labels))."
        )
    ends, stimuli = pd.factorize(np.concatenate([rdms[name].values for name in PAIR_LABELS]))
    first, second = ends.reshape(2, -1)
    table = np.full((len(stimuli),) * 2, -1)
    table[first, second] = table[second, first] = np.arange(len(first))
    if (table >= 0).sum() != 2 * len(first):
        raise ValueError("An RDM lists a pair of stimuli twice, or pairs a stimulus with itself.")
    return pd.Index([str(label) for label in stimuli]), table


def pair_ends(rdms: xr.DataArray) -> tuple[pd.Index, np.ndarray]:
    """The stimuli, and each pair's two places among them, as 2 x pair."""
    stimuli, table = pair_table(rdms)
    rows, columns = np.nonzero(np.triu(table >= 0))
    return stimuli, np.stack([rows, columns])[:, np.argsort(table[rows, columns])]


def find_pairs(rdms: xr.DataArray, stimuli: Iterable[str]) -> np.ndarray:
    """The part of ``pair_table`` for these stimuli, all of which the RDMs must have."""
    known, table = pair_table(rdms)
    wanted = pd.Index(list(stimuli))
    if len(strangers := wanted.difference(known)):
        raise ValueError(f"These recordings have no matching stimulus: {name_some(strangers)}.")
    return table[np.ix_(*[known.get_indexer(wanted)] * 2)]


def require_pairs(places: np.ndarray) -> np.ndarray:
    """Refuse places on the models' pair axis of which some are absent."""
    if n_absent := (places < 0).sum():
        raise ValueError(f"The models lack {n_absent} pairs of the recorded words.")
    return places


def pair_places(rdms: xr.DataArray, like: xr.DataArray) -> np.ndarray:
    """For each pair of ``like``, its place on the pair axis of ``rdms`` (-1 if absent)."""
    known, table = pair_table(rdms)
    stimuli, own = pair_table(like)
    words = known.get_indexer(stimuli)
    places = np.empty(like.sizes["pair"], int)
    theirs = np.pad(table, (0, 1), constant_values=-1)[np.ix_(words, words)]
    places[own[own >= 0]] = theirs[own >= 0]
    return places


def align_pairs(rdms: xr.DataArray, like: xr.DataArray) -> xr.DataArray:
    """``rdms`` with the pairs of ``like``, in its order; NaN for those that it lacks."""
    places = pair_places(rdms, like)
    aligned = rdms.isel(pair=places).assign_coords(
        {name: like[name].variable for name in PAIR_LABELS}
    )
    return aligned.where(xr.Variable("pair", places >= 0)) if (places < 0).any() else aligned
