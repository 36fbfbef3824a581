"""Picking from an aligned corpus: its phones, or a few minutes of it."""

import numpy as np
import pandas as pd

from .. import phones
from .corpora import Utterance


def phone_instances(corpus: list[Utterance], *, silence: bool = False) -> pd.DataFrame:
    """List every phone that is spoken in a corpus.

    Parameters
    ----------
    corpus : list of Utterance
        Aligned speech.
    silence : bool
        Keep the pauses too.

    Returns
    -------
    DataFrame
        A row for each instance: its alignment's columns, ``utterance`` (the position in
        ``corpus``), ``speaker``, ``sex``, and the phones ``before`` and ``after`` it.
    """
    rows = pd.concat(
        [
            utterance.segments.assign(
                utterance=number,
                speaker=utterance.speaker,
                sex=utterance.sex,
                before=utterance.segments.phone.shift(1, fill_value=phones.SILENCE),
                after=utterance.segments.phone.shift(-1, fill_value=phones.SILENCE),
            )
            for number, utterance in enumerate(corpus)
        ]
    )
    left_out = [phones.UNKNOWN] if silence else [phones.UNKNOWN, phones.SILENCE]
    return rows[~rows.phone.isin(left_out)].reset_index(drop=True).rename_axis("instance")


def some_minutes(corpus: list[Utterance], minutes: float) -> list[Utterance]:
    """Take a few minutes of a corpus.

    Parameters
    ----------
    corpus : list of Utterance
        Aligned speech.
    minutes : float
        About the most that is wanted.

    Returns
    -------
    list of Utterance
        Evenly spaced through the corpus.
    """
    total = sum(utterance.segments.end_ms.max() for utterance in corpus) / 60_000
    return corpus[:: max(1, int(np.ceil(total / minutes)))]
