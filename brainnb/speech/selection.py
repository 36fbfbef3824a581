"""Picking from an aligned corpus: its phones, or a few minutes of it."""

import numpy as np
import pandas as pd

from .. import phones
from .corpora import Utterance


def phone_instances(corpus: list[Utterance], *, silence: bool = False) -> pd.DataFrame:
    """A row for each phone of an aligned corpus; ``utterance`` is its position in the list."""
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
    """Evenly spaced utterances of an aligned corpus, which last about this long at most."""
    total = sum(utterance.segments.end_ms.max() for utterance in corpus) / 60_000
    return corpus[:: max(1, int(np.ceil(total / minutes)))]
