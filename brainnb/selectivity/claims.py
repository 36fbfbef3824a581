"""The claims of Nagamine et al. and Wingfield et al., judged on one run's numbers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .indices import selective_share
from .structure import top_split, upgma
from .tables import own_layers

_CLEAR_SPLIT = 0.8
_SAME_SELECTIVITY = 0.7


def check_claims(
    psi: Mapping[str, pd.DataFrame],
    f_ratios: pd.DataFrame,
    clustering: pd.DataFrame,
    confusion_test: Mapping[str, float],
    phone_table: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Judge each claim of Nagamine et al. and Wingfield et al. on one run's numbers.

    Parameters
    ----------
    psi : dict of DataFrame, phone x node
        The `psi` of each layer, in order of depth. Layers named "beside/…" are a second model's.
    f_ratios : DataFrame
        From `f_ratio_table`, with `nagamine_labellings`.
    clustering : DataFrame
        From `davies_bouldin_table`.
    confusion_test : dict
        From `shared_feature_test`.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    DataFrame
        ``paper``, ``claim``, ``verdict`` (reproduced, not reproduced or not testable), and the
        ``evidence``.
    """
    own = own_layers(psi)
    layers = list(own)
    first, last = layers[0], layers[-1]
    f, index = (
        table[table.role == "model"]
        .pivot(index="layer", columns="labelling", values=value)
        .loc[layers]
        for table, value in ((f_ratios, "f_ratio"), (clustering, "davies_bouldin"))
    )
    rows = []
    depth = 1 if len(layers) > 1 else np.nan  # a single layer says nothing about depth

    def judge(
        paper: str,
        claim: str,
        holds: object,
        numbers: Mapping[str, float],
        lack: str = "too few layers, classes or live nodes",
    ) -> None:
        if not numbers or np.isnan(list(numbers.values())).any():
            rows.append([paper, claim, "not testable", lack])
        else:
            evidence = "; ".join(
                f"{name} {value:.4g}" if value > 99 else f"{name} {value:.3g}"
                for name, value in numbers.items()
            )
            rows.append([paper, claim, "reproduced" if holds else "not reproduced", evidence])

    schemes = {"sonorant/obstruent": "sonority", "consonant/vowel": "kind"}
    for layer, expected in zip((first, last), schemes, strict=True):
        fits = {
            name: top_split(upgma(own[layer]), scheme, phone_table)
            for name, scheme in schemes.items()
        }
        holds = fits[expected] == max(fits.values()) >= _CLEAR_SPLIT
        judge("Nagamine", f"The top split in {layer} is {expected}", holds, fits)
    shares = {layer: depth * selective_share(own[layer]) for layer in (first, last)}
    judge("Nagamine", "Selectivity is sparser with depth", shares[last] < shares[first], shares)
    phonetic = f.drop(columns="speaker sex")
    growth = depth * phonetic.loc[last] / phonetic.loc[first]
    judge(
        "Nagamine",
        f"Every F-ratio grows with depth ({last} / {first})",
        (growth > 1).all(),
        growth.to_dict(),
    )
    sex = (depth * f["speaker sex"][[first, last]]).to_dict()
    judge(
        "Nagamine",
        "The F-ratio for sex falls",
        sex[last] < sex[first],
        sex,
        "needs speakers of both sexes",
    )
    means = phonetic.mean()
    judge(
        "Nagamine",
        "Manner has the largest F-ratio (mean of layers)",
        means.dropna().size and means.idxmax() == "manner",
        means.to_dict(),
    )
    places = means[["vowel place", "consonant place"]]
    judge(
        "Nagamine",
        "Vowel place exceeds consonant place",
        places.iloc[0] > places.iloc[1],
        places.to_dict(),
    )
    judge(
        "Nagamine",
        "Errors follow shared features",
        confusion_test["p"] < 0.05,
        confusion_test,
        "there were no errors",
    )
    other = own_layers(psi, "beside")
    likeness = {"correlation of phone similarities": _likeness(own, other)} if other else {}
    holds = all(value >= _SAME_SELECTIVITY for value in likeness.values())
    judge(
        "Nagamine",
        "The network beside it shows the same selectivity",
        holds,
        likeness,
        "set beside, such as to dnn",
    )

    fall = depth * index.loc[last] / index.loc[first]
    judge(
        "Wingfield",
        f"Davies-Bouldin falls with depth ({last} / {first})",
        (fall < 1).all(),
        fall.to_dict(),
    )
    lead = (index.loc[last] / index.drop(last).min())[["phone", "place", "manner"]]
    judge(
        "Wingfield",
        f"{last} clusters best (over the best other layer)",
        (lead < 1).all(),
        lead.to_dict(),
    )
    return pd.DataFrame(rows, columns=["paper", "claim", "verdict", "evidence"])


def _likeness(*models: Mapping[str, pd.DataFrame]) -> float:
    """Do two models find the same phones alike, going by the PSI of all their nodes?"""
    similarities = [pd.concat(model.values(), axis=1).T.corr().to_numpy() for model in models]
    pairs = np.triu_indices(len(similarities[0]), 1)
    return pd.Series(similarities[0][pairs]).corr(pd.Series(similarities[1][pairs]))
