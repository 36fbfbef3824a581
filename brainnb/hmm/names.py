"""Aligning stimuli to their file names, where the files really say them."""

import numpy as np
import pocketsphinx

from ..speech import Utterance
from ..store import Cache
from .first_pass import align
from .lexicon import lexicon
from .sphinx import decode, padded_samples

_N_HEARD = 12


def align_names(stimuli: list[Utterance], cache: Cache | None = None) -> list[Utterance]:
    """Align stimuli whose files are named after what is said in them.

    An aligner finds the phones of "applause" in any sound. So the names must mostly be English,
    and a recogniser must tell most of a dozen stimuli apart by them.

    Parameters
    ----------
    stimuli : list of Utterance
    cache : Cache, optional

    Returns
    -------
    list of Utterance
        All of them with their phones; or none, if they are other sounds or one cannot be aligned.
    """
    if any(one.alignment is None for one in stimuli) and not _say_their_names(stimuli):
        return []
    aligned = align(stimuli, cache)
    return aligned if len(aligned) == len(stimuli) else []


def _say_their_names(stimuli: list[Utterance]) -> bool:
    english = [one for one in stimuli if one.words and all(w in lexicon() for w in one.words)]
    if 2 * len(english) <= len(stimuli):
        return False
    heard = english[:: int(np.ceil(len(english) / _N_HEARD))]
    names = [" ".join(one.words) for one in heard]
    decoder = pocketsphinx.Decoder(lm=None, loglevel="FATAL")
    grammar = f"#JSGF V1.0; grammar names; public <name> = {' | '.join(sorted(set(names)))};"
    decoder.add_jsgf_string("names", grammar)
    decoder.activate_search("names")
    n_right = sum(_recognise(decoder, one) == name for one, name in zip(heard, names, strict=True))
    return 2 * n_right > len(heard)


def _recognise(decoder: pocketsphinx.Decoder, stimulus: Utterance) -> str:
    decode(decoder, padded_samples(stimulus.audio()))
    return decoder.hyp().hypstr if decoder.hyp() else ""
