"""Choosing speech that a model has never heard."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..speech import Split, Utterance, read_split
from .seam import AnyModel, as_model
from .training_speech import TrainingSpeech, file_mark, mark_recordings


def unheard(model: AnyModel, corpus: Sequence[Utterance]) -> list[Utterance]:
    """The recordings that a model was not trained, validated or adapted on.

    Recordings are compared by content, so a copy under another name counts as heard. What a model
    from elsewhere has heard is not known: see ``model.training_speech.is_complete``.

    Parameters
    ----------
    model : Model
    corpus : list of Utterance

    Returns
    -------
    list of Utterance
        Never empty: a corpus that was all heard is refused.
    """
    left = as_model(model).training_speech.absent(corpus)
    if corpus and not left:
        raise _all_heard(corpus)
    return left


def read_held_out(
    model: AnyModel,
    corpus: str,
    test_corpus: str | None = None,
    n_utterances: int | None = None,
    phone_table: pd.DataFrame | None = None,
    fallback: str | None = None,
) -> Split:
    """Read and split a corpus, so that its test part is speech that a model has never heard.

    A network that was trained on another split may have heard the usual tenth. Recordings of the
    corpus that it has not heard then take their place, new speakers first.

    Parameters
    ----------
    model : Model
    corpus : str
        A folder, or a name such as "sample".
    test_corpus : str, optional
        Used in place of the tenth, without what the model has heard of it.
    n_utterances : int, optional
        The most to read of each corpus.
    phone_table : DataFrame, optional
        For another language.
    fallback : str, optional
        The corpus that the model was tested on, for when it has heard nearly all of ``corpus``.

    Returns
    -------
    Split
        A corpus with nothing unheard is refused.
    """
    heard = as_model(model).training_speech
    usual = read_split(corpus, test_corpus, n_utterances, phone_table)
    split = usual._replace(test=heard.absent(usual.test))
    n_heard = len(usual.test) - len(split.test)
    if not n_heard:
        return usual
    remedy = "They are left out."
    if not test_corpus:
        split, remedy = _with_new_test(usual, heard), "Recordings that it has not heard are used."
        if fallback and 2 * len(split.test) < len(usual.test):
            usual = read_split(corpus, fallback, n_utterances, phone_table)
            split = usual._replace(test=heard.absent(usual.test))
            remedy = f"Its own test corpus, {Path(fallback).name}, is used instead."
    if not split.test:
        raise _all_heard(usual.test)
    warnings.warn(f"The network has heard {n_heard} of the test recordings. {remedy}", stacklevel=2)
    return split


def _with_new_test(split: Split, heard: TrainingSpeech) -> Split:
    """Test recordings that were heard change places with training ones that were not."""
    kept, spare = heard.absent(split.test), heard.absent(split.train)
    everything = split.train + split.test
    known_speakers = {one.speaker for one in set(everything) - set(kept + spare)}
    # A hash gives an order that looks random, and is the same everywhere.
    spare.sort(key=lambda one: (one.speaker in known_speakers, file_mark(one.path)))
    test = set((kept + spare)[: len(split.test)])
    return Split(
        [one for one in everything if one not in test],
        split.validation,
        [one for one in everything if one in test],
    )


def _all_heard(corpus: Sequence[Utterance]) -> ValueError:
    return ValueError(
        f"The network was trained on all {len(corpus)} recordings that were to test it, such as "
        f"{corpus[0].path}, or on copies of them. Give other speech as test_corpus."
    )


def without_recordings(split: Split, recordings: Sequence[Utterance]) -> Split:
    """A split whose training and validation parts hold none of some recordings, by content.

    Parameters
    ----------
    split : Split
    recordings : list of Utterance
        Such as the stimuli, which must never be trained on.

    Returns
    -------
    Split
    """
    marked = mark_recordings(recordings)
    return Split(marked.absent(split.train), marked.absent(split.validation), split.test)
