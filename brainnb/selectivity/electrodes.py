"""Recorded sites, put through the same measures as nodes."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special
from scipy.cluster import hierarchy

from .. import jobs, phones
from ..text import name_some
from . import lags
from .indices import MIN_INSTANCES, f_ratio, psi, rare_labels
from .structure import Trees, upgma
from .tables import davies_bouldin_table, f_ratio_table, nagamine_labellings

_ALPHA = 0.01
_MIN_PHONES = 5
_SHORTEST_SEARCH_MS = 200
_GROUP_DISTANCE = 0.5
_MOST_IN_TREE = 1000


@dataclasses.dataclass(frozen=True)
class Electrodes:
    """Everyone's responses to phones, as `electrode_responses` gives them.

    Attributes
    ----------
    people : dict of Dataset
        For each person, ``window`` (instance x node) and ``f_ratio`` (lag_ms x node). The nodes are
        that person's good sites, and ``instance`` gives positions in ``instances``.
    instances : DataFrame
        The instances that anybody's responses cover.
    counts : DataFrame
        For each person, the sites and instances that were used, and those left out by cause.
    """

    people: dict[str, xr.Dataset]
    instances: pd.DataFrame
    counts: pd.DataFrame

    def instances_of(self, subject: str) -> pd.DataFrame:
        """The rows of ``instances`` that one person's responses belong to."""
        return self.instances.iloc[self.people[subject].instance.values]


def electrode_responses(
    people: Mapping[str, Mapping[str, xr.DataArray]], names: Sequence[str], instances: pd.DataFrame
) -> Electrodes:
    """Average each site's response to each phone instance over 190 ms, at the site's own lag.

    Parameters
    ----------
    people : {subject: {stimulus: [repetition] x site x time_ms}}
        From `brain.load_stories`. Repetitions are averaged; NaN marks what is bad.
    names : list of str
        The stimulus that each number in ``instances.utterance`` stands for.
    instances : DataFrame
        From `speech.phone_instances`.

    Returns
    -------
    Electrodes
        With the phones that every person has 10 instances of. A person who has under half as many
        phones as another is left out, with a warning.
    """
    instances = instances.assign(in_second_half=lags.in_second_half(instances))
    found, counts = {}, {}
    for subject, heard in jobs.progress(people.items(), "Electrodes"):
        found[subject], counts[subject] = _one_person(subject, heard, names, instances)
    labels = instances.phone.to_numpy(str)
    own_phones = {name: set(labels[one.instance]) if one else set() for name, one in found.items()}
    fewest = max(_MIN_PHONES, max(map(len, own_phones.values())) / 2)
    kept = {name: one for name, one in found.items() if len(own_phones[name]) >= fewest}
    shared = sorted(set(labels).intersection(*(own_phones[name] for name in kept)))
    if not kept or len(shared) < _MIN_PHONES:
        raise ValueError(
            f"Under {_MIN_PHONES} phones have {MIN_INSTANCES} instances with good responses in "
            "every person. Give a minute of speech or 100 words, without bad stretches."
        )
    if few := [name for name in found if name not in kept]:
        warnings.warn(f"Left out, with too little good data: {name_some(few)}.", stacklevel=2)
    kept = {
        name: one.isel(instance=np.isin(labels[one.instance], shared)) for name, one in kept.items()
    }
    rows = np.unique(np.concatenate([one.instance for one in kept.values()]))
    table = pd.DataFrame(counts).T.rename_axis("subject")
    n_used = pd.Series({name: one.sizes["instance"] for name, one in kept.items()})
    table["instances"] = n_used.reindex(table.index, fill_value=0)
    table["too_rare"] = table.heard - table.past_the_end - table.in_bad_stretches - table.instances
    return Electrodes(
        {name: one.assign(instance=rows.searchsorted(one.instance)) for name, one in kept.items()},
        instances.iloc[rows].reset_index(drop=True),
        table,
    )


def _one_person(
    subject: str, heard: Mapping[str, xr.DataArray], names: Sequence[str], instances: pd.DataFrame
) -> tuple[xr.Dataset, dict[str, int]]:
    """The Dataset is empty if too little is left."""
    timeline = lags.read_timeline(heard, names, instances)
    lags_ms = _searched_lags(subject, timeline.room_ms)
    is_good_site, is_good = lags.good_part(timeline, lags_ms)
    n_cut = (timeline.room_ms < lags_ms[-1]).sum()
    counts = {
        "sites": is_good_site.sum() if is_good.any() else 0,
        "bad_sites": (~is_good_site).sum() if is_good.any() else len(is_good_site),
        "heard": len(is_good),
        "past_the_end": n_cut,
        "in_bad_stretches": (~is_good).sum() - n_cut,
    }
    own = instances.iloc[timeline.rows]
    good = own[is_good]
    in_both = good.groupby("phone").in_second_half.nunique() == 2
    is_used = is_good & own.phone.isin(in_both.index[in_both].difference(rare_labels(good.phone)))
    own, onsets = own[is_used], timeline.onsets[is_used]
    if own.phone.nunique() < _MIN_PHONES:
        return xr.Dataset(), counts
    values, labels = timeline.values[:, is_good_site], own.phone.to_numpy(str)
    windows = lags.at_own_lags(values, onsets, labels, own.in_second_half.to_numpy(), lags_ms)
    variables = {
        "window": (("instance", "node"), windows),
        "f_ratio": (("lag_ms", "node"), lags.f_ratio_by_lag(values, onsets, labels, lags_ms)),
    }
    sites = next(iter(heard.values())).site.values[is_good_site]
    axes = {"instance": timeline.rows[is_used], "node": sites, "lag_ms": lags_ms}
    return xr.Dataset(variables, axes), counts


def _searched_lags(subject: str, room_ms: np.ndarray) -> np.ndarray:
    """Out to 500 ms, or as far as the recordings of half the instances reach."""
    last_ms = int(min(lags.LAST_LAG_MS, np.median(room_ms) if len(room_ms) else np.inf))
    problem = f"The recordings of {subject} end {last_ms} ms after the typical phone's onset"
    remedy = "Let them run 600 ms past the end of each sound; in notebook 07, with epoch_ms."
    if last_ms < _SHORTEST_SEARCH_MS:
        raise ValueError(f"{problem}, before a brain has answered. {remedy}")
    if last_ms < lags.LAST_LAG_MS:
        warnings.warn(f"{problem}, so no later lag is searched. {remedy}", stacklevel=4)
    return np.arange(0, last_ms + 1, lags.STEP_MS)


def electrode_psi(electrodes: Electrodes, two_sided: bool = False) -> pd.DataFrame:
    """Take the `psi` of every person's sites.

    Parameters
    ----------
    electrodes : Electrodes
    two_sided : bool
        As for `psi`. It suits voltages and fields, whose sign means nothing.

    Returns
    -------
    DataFrame, phone x (subject, site)
    """
    matrices = {
        subject: psi(person.window, electrodes.instances_of(subject).phone, two_sided=two_sided)
        for subject, person in electrodes.people.items()
    }
    return pd.concat(matrices, axis=1, names=["subject", "site"])


def electrode_groups(
    electrodes: Electrodes, psi: pd.DataFrame, phone_table: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, Trees]:
    """Find the selective sites, and cluster them across people.

    A site is selective if its PSI varies, and its F-test passes 0.01 over the number of sites
    and lags.

    Parameters
    ----------
    electrodes : Electrodes
    psi : DataFrame, phone x (subject, site)
        From `electrode_psi`.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    sites : DataFrame
        For each subject and site: ``f_ratio``, ``p_corrected`` and ``is_selective``. Selective
        sites have a ``lag_ms``, the feature that each ``prefers``, and a ``group``, within
        which profiles correlate by 0.5 or more on average.
    trees : named tuple
        The `upgma` of the selective sites, or of the 1000 with the highest F-ratio.
    """
    parts = []
    for subject, person in electrodes.people.items():
        ratios = f_ratio(person.window, electrodes.instances_of(subject).phone)
        p = special.fdtrc(len(psi) - 1, person.sizes["instance"] - len(psi), ratios)
        peaks_ms = person.f_ratio.fillna(0).idxmax("lag_ms").values
        # The halves remove the bias, but noise still stands out when both choose the same lag.
        n_tests = psi.shape[1] * person.sizes["lag_ms"]
        parts.append(np.c_[ratios, np.minimum(p * n_tests, 1), peaks_ms])
    sites = pd.DataFrame(np.vstack(parts), psi.columns, ["f_ratio", "p_corrected", "lag_ms"])
    is_selective = (sites.p_corrected < _ALPHA) & (psi.std() > 0)
    trees = upgma(psi[sites.f_ratio[is_selective].nlargest(_MOST_IN_TREE).index])
    groups = (
        np.arange(trees.psi.shape[1]) + 1
        if trees.nodes is None
        else hierarchy.fcluster(trees.nodes, _GROUP_DISTANCE, "distance")
    )
    table = sites.assign(
        is_selective=is_selective,
        lag_ms=sites.lag_ms.where(is_selective),
        prefers=_best_features(psi.loc[:, is_selective], phone_table),
        group=pd.Series(groups, trees.psi.columns, "Int64"),
    )
    return table, trees


def _best_features(psi: pd.DataFrame, phone_table: pd.DataFrame | None) -> pd.Series:
    """The feature that correlates best with each column. A mean PSI would favour small classes."""
    members = phones.features(phone_table).loc[psi.index].astype(float)
    members = members.loc[:, members.std() > 0]
    return (((members - members.mean()) / members.std()).T @ psi).idxmax()


def electrode_measures(
    electrodes: Electrodes,
    layers: Mapping[str, xr.Dataset],
    n_permutations: int = 0,
    seed: int = 0,
    phone_table: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Take the F-ratios and Davies-Bouldin indices of each person's sites, and of some layers.

    Parameters
    ----------
    electrodes : Electrodes
    layers : dict of Dataset
        From `models.instance_responses` for ``electrodes.instances``, with ``window``.
    n_permutations : int
        Shuffles for the p of each Davies-Bouldin index.
    seed : int
        For the random draws.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    f_ratios, clustering : DataFrame
        As from `f_ratio_table` and `davies_bouldin_table`, but all on the 190 ms averages. A person
        is a ``layer`` with the ``role`` "electrodes".
    """
    sources = {key: (layer, electrodes.instances) for key, layer in layers.items()} | {
        f"electrodes/{subject}": (person, electrodes.instances_of(subject))
        for subject, person in electrodes.people.items()
    }
    f_ratios, clustering = [], []
    for key, (source, own) in sources.items():
        averaged = {key: source.assign(peak=source.window, segment=source.window)}
        labellings = nagamine_labellings(own, phone_table)
        f_ratios.append(f_ratio_table(averaged, labellings, own.speaker, seed=seed))
        clustering.append(
            davies_bouldin_table(averaged, own.phone, n_permutations, seed, phone_table)
        )
    return pd.concat(f_ratios, ignore_index=True), pd.concat(clustering, ignore_index=True)
