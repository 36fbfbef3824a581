"""Splitting a corpus into speech for training, validation and testing."""

from typing import NamedTuple

import pandas as pd

from .corpora import Utterance, read_corpus, shuffled


class Split(NamedTuple):
    """A corpus in three parts.

    Attributes
    ----------
    train, validation, test : list of Utterance
        For fitting a model, for choosing its settings, and for its final score.
    """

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
    """Read a corpus, and hold out a tenth for validation and a tenth for testing.

    Whole speakers are held out where there are four or more, and otherwise utterances.

    Parameters
    ----------
    corpus : str
        As for `read_corpus`.
    test_corpus : str, optional
        Test on this one instead.
    n_utterances : int, optional
        The most to read of each.
    phone_table : DataFrame, optional
        From `phones.table`; English by default.

    Returns
    -------
    Split
        The same for the same files, on any machine.
    """
    return split_corpus(
        *(
            read_corpus(source, n_utterances=n_utterances, phone_table=phone_table)
            for source in (corpus, test_corpus)
            if source
        )
    )


def separate_sentences(split: Split) -> Split:
    """Make the training text free of the sentences that are tuned and tested on.

    Speakers often read the same sentences, as in TIMIT, and a language model that has seen a
    sentence recognises it too easily.

    Parameters
    ----------
    split : Split
        Any corpus.

    Returns
    -------
    Split
        Its ``train`` shares no sentence with the other parts. Where that would take more than half
        of the training sentences, those parts keep only a fixed fifth of the shared ones.
    """
    trained = {one.words for one in split.train if one.words}
    validation, test = split.validation, split.test
    if len(trained & {one.words for one in validation + test}) > len(trained) / 2:
        validation, test = (_few_shared(part, trained) for part in (validation, test))
    held_out = {one.words for one in validation + test}
    train = [one for one in split.train if one.words not in held_out]
    if trained and not any(one.words for one in train):
        raise ValueError(
            "The speakers read too few different sentences to make a language model from some and "
            "test on others. Give an ARPA file as language_model."
        )
    return Split(train, validation, test)


def _few_shared(part: list[Utterance], trained: set[tuple[str, ...]]) -> list[Utterance]:
    shared = shuffled(list({" ".join(one.words) for one in part if one.words in trained}))
    dropped = set(shared[max(1, len(shared) // 5) :])
    return [one for one in part if " ".join(one.words) not in dropped]


def describe(split: Split) -> pd.DataFrame:
    """Measure each part of a corpus.

    Parameters
    ----------
    split : Split
        Aligned speech.

    Returns
    -------
    DataFrame
        A row for each part: ``utterances``, ``speakers``, ``minutes`` and ``words``.
    """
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
