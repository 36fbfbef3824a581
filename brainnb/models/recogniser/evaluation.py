"""The steps that judge a recogniser: frame accuracy, the graph, tuning, and word errors."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from ... import decoding, hmm, jobs, speech
from ...speech import Split, StimulusSet, Utterance
from ...store import Cache
from ..held_out import unheard
from ..training_speech import mark_recordings
from .adaptation import adapt
from .batches import frame_targets
from .log_mels import LogMels
from .network import Network

_TUNING_MINUTES = 6
_LEAD_IN_MS = 100  # a stop's closure comes before its burst, which is where its onset lies


def corpus_scores(
    network: Network, corpus: list[Utterance], cache: Cache | None = None
) -> Iterator[np.ndarray]:
    """Each utterance's scores for alignment and decoding, one at a time.

    Parameters
    ----------
    network : Network
    corpus : list of Utterance
    cache : Cache, optional
        Keeps the log-mel frames.

    Returns
    -------
    iterator of ndarray, each shape (frame, output)
        Log posterior minus log prior, in nats.
    """
    log_mels = LogMels(corpus, cache, network.front_end.n_bands)
    return (network.scores(log_mel) for log_mel in jobs.progress(log_mels, "Scoring", len(corpus)))


def frame_accuracy(
    network: Network, corpus: list[Utterance], cache: Cache | None = None
) -> dict[str, float]:
    """How often a network names a frame rightly.

    Parameters
    ----------
    network : Network
    corpus : list of Utterance
        Aligned.
    cache : Cache, optional
        Keeps the log-mel frames.

    Returns
    -------
    dict of float
        The shares of frames with the right "state" and "phone", and that of the "commonest_state".
    """
    log_mels = LogMels(corpus, cache, network.front_end.n_bands)
    owners = network.tying.output_phones
    wanted = np.concatenate(frame_targets(network, log_mels))
    states, phones = [], []
    for log_mel in log_mels:
        posteriors = torch.from_numpy(network.log_posteriors(log_mel)).exp()
        by_phone = torch.zeros(len(log_mel), len(network.tying.phones))
        states.append(posteriors.argmax(dim=1))
        phones.append(by_phone.index_add_(1, torch.from_numpy(owners), posteriors).argmax(dim=1))
    known = wanted >= 0
    return {
        "state": float((np.concatenate(states) == wanted)[known].mean()),
        "phone": float((np.concatenate(phones) == owners[wanted])[known].mean()),
        "commonest_state": float(np.bincount(wanted[known]).max() / known.sum()),
    }


def prepare_decoding(
    tying: hmm.Tying,
    split: Split,
    language_model: str | Path | None = None,
    cache: Cache | None = None,
) -> tuple[decoding.Graph, Split]:
    """Build the decoding graph, and choose the sentences that it may be judged on.

    Parameters
    ----------
    tying : Tying
    split : Split
    language_model : str or Path, optional
        An ARPA file, or "general"; by default a trigram model of the training text.
    cache : Cache, optional

    Returns
    -------
    graph : Graph
    judged : Split
        Tune on its validation part, and score its test part. None of their sentences is in the
        text of the default language model.
    """
    judged = split if language_model else speech.separate_sentences(split)
    text = [utterance.words for utterance in judged.train]
    return decoding.sentence_graph(tying, language_model, text, cache), judged


def tune_decoding(
    network: Network, graph: decoding.Graph, split: Split, cache: Cache | None = None
) -> tuple[decoding.Weights, pd.DataFrame]:
    """Balance sound against language on six minutes of validation speech.

    Parameters
    ----------
    network : Network
    graph : Graph
    split : Split
        From ``prepare_decoding``. Its test part is not used.
    cache : Cache, optional

    Returns
    -------
    weights : Weights
        Those with the fewest word errors.
    tried : DataFrame
        A row for each pair of weights that was tried, with its ``wer``.
    """
    tuning = speech.some_minutes(split.validation, _TUNING_MINUTES)
    scores = corpus_scores(network, tuning, cache)
    return decoding.tune(graph, scores, [utterance.words for utterance in tuning], cache)


def sentence_errors(
    network: Network,
    graph: decoding.Graph,
    weights: decoding.Weights,
    corpus: list[Utterance],
    cache: Cache | None = None,
) -> pd.DataFrame:
    """Recognise sentences, and count the errors.

    Parameters
    ----------
    network : Network
    graph : Graph
    weights : Weights
    corpus : list of Utterance
        Those with no transcript, and any that the network was trained on, are left out.
    cache : Cache, optional

    Returns
    -------
    DataFrame
        A row for each ``utterance``: its ``speaker``, what was ``said`` and ``heard``, and its
        numbers of ``words`` and ``errors``.
    """
    sentences = unheard(network, [utterance for utterance in corpus if utterance.words])
    heard = decoding.decode(graph, corpus_scores(network, sentences, cache), weights, cache=cache)
    errors = decoding.word_errors([utterance.words for utterance in sentences], heard)
    return errors.assign(
        utterance=[one.name for one in sentences], speaker=[one.speaker for one in sentences]
    )


def adapt_to_speaker(
    network: Network, words: StimulusSet, cache: Cache | None = None, seed: int = 0
) -> Network:
    """Adapt a copy of a network on the words of a folder that are not stimuli, or copies of them.

    Each hidden node learns a scale between 0 and 2.

    Parameters
    ----------
    network : Network
    words : StimulusSet
        From ``speech.read_stimuli``. If all are stimuli, the network is returned as it is.
    cache : Cache, optional
        Keeps the words' alignments.
    seed : int
        For the order of the frames.

    Returns
    -------
    Network
    """
    others = mark_recordings(words.stimuli).absent(words.others)
    return adapt(network, hmm.align(others, cache), seed=seed)


def stimulus_errors(
    network: Network, stimuli: list[Utterance], cache: Cache | None = None
) -> pd.DataFrame:
    """Recognise each stimulus as one of the stimuli, with no language model.

    The network hears up to 100 ms of each file before the onset. Without that, "bait" is "ate".

    Parameters
    ----------
    network : Network
    stimuli : list of Utterance
    cache : Cache, optional

    Returns
    -------
    DataFrame
        As from ``sentence_errors``, for the stimuli that are in the dictionary.
    """
    heard = [
        dataclasses.replace(one, onset_ms=max(0, one.onset_ms - _LEAD_IN_MS), alignment=None)
        for one in stimuli
    ]
    scores = corpus_scores(network, heard, cache)
    return decoding.recognise_words(stimuli, scores, network.tying, cache)
