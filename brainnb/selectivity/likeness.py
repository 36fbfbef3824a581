"""Which layer is most like the electrodes, by the correlation of phone x phone distances."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from .electrodes import Electrodes
from .tables import role_and_layer

_N_DRAWS = 1000


class _Halves:
    """Instance x node, ready to give distances between phones that noise does not lengthen.

    A rare phone's mean is noisy, and so far from all others, in a layer and in a brain alike. That
    alone would correlate their distances. The product of two halves' differences has no such bias.
    """

    def __init__(self, values: np.ndarray, instances: pd.DataFrame) -> None:
        codes, names = pd.factorize(instances.phone, sort=True)
        spreads = values.std(axis=0, dtype=float)
        self.scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        self.values, self.n_phones = values, len(names)
        is_second = instances.in_second_half.to_numpy()
        self.halves = [(np.flatnonzero(own), codes[own]) for own in (~is_second, is_second)]

    def distances(self, shifts: tuple[float, float] = (0, 0)) -> np.ndarray:
        """Squared, summed over z-scored nodes. Each half's labels move on by a share of it."""
        means = []
        for (rows, codes), shift in zip(self.halves, shifts, strict=True):
            labels = np.roll(codes, int(shift * len(codes)))
            weights = (1 / np.bincount(labels)[labels]).astype(self.values.dtype)
            gather = sparse.csr_array((weights, (labels, rows)), (self.n_phones, len(self.values)))
            means.append(gather @ self.values * self.scales)
        products = (means[0] - means[0].mean(axis=0)) @ (means[1] - means[1].mean(axis=0)).T
        return np.add.outer(products.diagonal(), products.diagonal()) - products - products.T


def _correlations(one: np.ndarray, others: np.ndarray, picked: np.ndarray) -> np.ndarray:
    """Of phone x phone with layer x phone x phone, over pairs of two different picked phones."""
    first, second = (picked[side] for side in np.triu_indices(len(picked), 1))
    first, second = first[first != second], second[first != second]
    pairs = np.vstack([one[first, second], others[:, first, second]])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.corrcoef(pairs)[0, 1:] if len(first) > 1 else np.full(len(others), np.nan)


def layer_likeness(
    electrodes: Electrodes,
    layers: Mapping[str, xr.Dataset],
    n_permutations: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Correlate the distances between phones in all sites with those in each layer.

    Parameters
    ----------
    electrodes : Electrodes
    layers : dict of Dataset
        From `models.instance_responses` for ``electrodes.instances``, with ``window``.
    n_permutations : int
        For each of the two tests.
    seed : int
        For the random draws.

    Returns
    -------
    DataFrame
        For each ``role`` and ``layer``: Pearson's ``r``, with a 95% interval over phones from
        ``low`` to ``high``. ``is_best`` marks the model's layer with the highest r, and ``gap_low``
        to ``gap_high`` is the interval of that r minus this one. ``p`` is corrected for all layers.
        It is the larger of two: with the phones' labels moved along the recording, and with the
        phones exchanged. Both speak of these sites, and not of people in general.
    """
    people = [
        _Halves(person.window.values, electrodes.instances_of(subject))
        for subject, person in electrodes.people.items()
    ]
    in_layers = np.array(
        [_Halves(one.window.values, electrodes.instances).distances() for one in layers.values()]
    )

    def in_sites(shifts: tuple[float, float] = (0, 0)) -> np.ndarray:
        return np.sum([person.distances(shifts) for person in people], axis=0)

    random, observed = np.random.default_rng(seed), in_sites()
    every = np.arange(len(observed))
    r = _correlations(observed, in_layers, every)
    shifts = random.uniform(0.05, 0.95, (n_permutations, 2))
    orders = [random.permutation(every) for _ in range(n_permutations)]
    p = np.zeros(len(r))
    for null in (map(in_sites, shifts), (observed[np.ix_(order, order)] for order in orders)):
        highest = np.array([np.fmax.reduce(_correlations(one, in_layers, every)) for one in null])
        p = np.maximum(p, (1 + (highest[:, None] >= r).sum(axis=0)) / (1 + n_permutations))

    table = pd.DataFrame(map(role_and_layer, layers)).assign(r=r)
    best = table.r[table.role == "model"].fillna(-np.inf).idxmax()
    picks = random.integers(len(every), size=(_N_DRAWS, len(every)))
    draws = pd.DataFrame([_correlations(observed, in_layers, picked) for picked in picks])
    gaps = draws.rsub(draws[best], axis=0)
    return table.assign(
        low=draws.quantile(0.025),
        high=draws.quantile(0.975),
        p=np.where(np.isnan(r), np.nan, p),
        is_best=table.index == best,
        gap_low=gaps.quantile(0.025),
        gap_high=gaps.quantile(0.975),
    )
