"""Choosing speech that a model has never heard."""

from collections.abc import Sequence

from ..speech import Split, Utterance
from .seam import AnyModel, as_model
from .training_speech import file_mark, mark_recordings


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
        raise ValueError(
            f"The network was trained on all {len(corpus)} recordings that were to test it, such "
            f"as {corpus[0].path}, or on copies of them. Give other speech as test_corpus."
        )
    return left


def hold_out(model: AnyModel, split: Split, keep_test: bool = False) -> Split:
    """The same corpus, with a test part that a model has never heard.

    A model that was trained on another split may have heard this one's test part. Unheard
    recordings of the training part then change places with those, new speakers first.

    Parameters
    ----------
    model : Model
    split : Split
    keep_test : bool
        Only drop what was heard, and take nothing in its place: for a user's own ``test_corpus``.

    Returns
    -------
    Split
    """
    heard = as_model(model).training_speech
    test = heard.absent(split.test)
    if not keep_test and len(test) < len(split.test):
        spare = heard.absent(split.train)
        known = set(split.train + split.test) - set(spare + test)
        known_speakers = {utterance.speaker for utterance in known}
        # A hash gives an order that looks random, and is the same everywhere.
        spare.sort(key=lambda one: (one.speaker in known_speakers, file_mark(one.path)))
        moved = spare[: len(split.test) - len(test)]
        test = sorted(test + moved, key=lambda utterance: utterance.name)
        train = [one for one in split.train + split.test if one not in set(test)]
        split = split._replace(train=train)
    return split._replace(test=test or unheard(model, split.test))


def without_stimuli(split: Split, stimuli: Sequence[Utterance]) -> Split:
    """A split whose training and validation parts hold no stimulus, under any name.

    Parameters
    ----------
    split : Split
    stimuli : list of Utterance

    Returns
    -------
    Split
    """
    marked = mark_recordings(stimuli)
    return Split(marked.absent(split.train), marked.absent(split.validation), split.test)
