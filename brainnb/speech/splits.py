"""Splitting a corpus into speech for training, validation and testing."""

from typing import NamedTuple

import pandas as pd

from .corpora import Utterance, read_corpus, shuffled


class Split(NamedTuple):
    train: list[Utterance]
    validation: list[Utterance]
    test: list[Utterance]


def split_corpus(corpus: list[Utterance], test_corpus: list[Utterance] | None = None) -> Split:
    """Hold out a tenth for validation, and another for testing unless ``test_corpus`` is given.

    Whole speakers are held out where there are four or more, and otherwise utterances.
    """
    by_speaker = len({utterance.speaker for utterance in corpus}) >= 4
    groups = [utterance.speaker if by_speaker else utterance.name for utterance in corpus]
    order = shuffled(list(set(groups)))
    n_held = max(1, len(order) // 10)
    parts = dict.fromkeys(order[:n_held], 1)
    if test_corpus is None:
        parts |= dict.fromkeys(order[n_held : 2 * n_held], 2)
    elif shared := {u.path.resolve() for u in corpus} & {u.path.resolve() for u in test_corpus}:
        raise ValueError(f"corpus and test_corpus share {len(shared)} recordings; they must not.")
    split = Split([], [], list(test_corpus or []))
    for utterance, group in zip(corpus, groups, strict=True):
        split[parts.get(group, 0)].append(utterance)
    if not all(split):
        raise ValueError(f"{len(corpus)} utterances are too few to train, validate and test on.")
    return split


def read_split(
    corpus: str,
    test_corpus: str | None = None,
    n_utterances: int | None = None,
    phone_table: pd.DataFrame | None = None,
) -> Split:
    """Read and split the notebooks' ``corpus`` and ``test_corpus``."""
    return split_corpus(
        *(
            read_corpus(source, n_utterances=n_utterances, phone_table=phone_table)
            for source in (corpus, test_corpus)
            if source
        )
    )


def describe(split: Split) -> pd.DataFrame:
    """The size of each part of an aligned corpus."""
    return pd.DataFrame(
        {
            "utterances": [len(part) for part in split],
            "speakers": [len({u.speaker for u in part}) for part in split],
            "minutes": [
                round(sum(u.segments.end_ms.max() for u in part) / 6e4, 1) for part in split
            ],
            "words": [sum(len(u.words) for u in part) for part in split],
        },
        index=pd.Index(split._fields, name="part"),
    )
