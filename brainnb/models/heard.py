"""The phones in the sounds that people heard."""

import warnings

from ..hmm.first_pass import align
from ..hmm.names import align_names
from ..speech import Utterance
from ..speech.transcripts import split_words
from ..store import Cache
from ..text import name_some

_REMEDY = (
    "Give stimuli a folder of speech with, beside each audio file and under its name, a .TextGrid "
    "with a tier 'phones', or for English a .txt file with its words."
)


def align_heard(
    sounds: list[Utterance], are_words: bool, cache: Cache | None = None
) -> list[Utterance]:
    """Find the phones in a study's sounds, or refuse sounds whose phones cannot be known.

    Parameters
    ----------
    sounds : list of Utterance
        From `brain.load_stories`.
    are_words : bool
        Whether a file's name stands for its transcript. It counts only if the files say their
        names, as for `hmm.align_names`.
    cache : Cache, optional

    Returns
    -------
    list of Utterance
        Each with its ``alignment``. Those without a transcript are left out, with a warning.
    """
    if not sounds:
        raise ValueError(f"Saved features say nothing of phones. {_REMEDY}")
    unaligned = [one for one in sounds if one.alignment is None]
    named = [one for one in unaligned if are_words and one.words == split_words(one.name)]
    unknown = {one.name for one in unaligned if not one.words}
    # A dozen decide, so that one word that cannot be aligned does not cost all the others.
    if named and not align_names(named[:: max(1, len(named) // 12)], cache):
        unknown |= {one.name for one in named}
    problem = (
        f"{len(unknown)} of {len(sounds)} sounds have no transcript or TextGrid"
        f"{', and do not say their names' if are_words else ''}: {name_some(sorted(unknown))}."
    )
    if len(unknown) == len(sounds):
        raise ValueError(f"{problem} {_REMEDY}")
    if unknown:
        warnings.warn(f"{problem} They are left out.", stacklevel=2)
    aligned = align([one for one in sounds if one.name not in unknown], cache)
    if not aligned:
        raise ValueError(f"No sound fits its transcript. {_REMEDY}")
    return aligned


def align_transcribed(
    sounds: list[Utterance], are_words: bool, cache: Cache | None = None
) -> list[Utterance]:
    """Find the phones in a study's sounds, where four fifths of them or more have known words.

    Parameters
    ----------
    sounds : list of Utterance
    are_words : bool
        Whether each may say its own name.
    cache : Cache, optional

    Returns
    -------
    list of Utterance
        Those that could be aligned; none if they are too few.
    """
    if are_words:
        aligned = align_names(sounds, cache)
    else:
        aligned = align([one for one in sounds if one.words or one.alignment is not None], cache)
    return aligned if len(aligned) >= 0.8 * len(sounds) else []
