"""Beam search through a graph, and tuning its two weights."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import kaldi_decoder
import kaldifst
import numpy as np
import pandas as pd

from .. import jobs
from ..hmm import Tying
from ..hmm.lexicon import lexicon
from ..speech import Utterance
from ..store import Cache
from .graph import Graph, load_graph, word_graph
from .scoring import isolated_word_errors, word_error_rate, word_errors

Transcript = tuple[str, ...]
_LANGUAGE_WEIGHTS = (3, 4, 5, 6.5, 8, 10, 12.5, 16, 20)
_BEAM, _MAX_ACTIVE = 12, 3000
_PENALTIES = (-12, -8, -4, 0, 4, 8, 12, 16)


class Weights(NamedTuple):
    """A path scores: acoustic + language_weight x log P(words) - insertion_penalty x words.

    Attributes
    ----------
    language_weight : float
        How much the language model counts.
    insertion_penalty : float
        The cost of each word, in natural log units.
    """

    language_weight: float = 8
    insertion_penalty: float = 0


def decode(
    graph: Graph,
    scores: Iterable[np.ndarray],
    weights: Weights | None = None,
    *,
    beam: float = _BEAM,
    max_active: int = _MAX_ACTIVE,
    cache: Cache | None = None,
) -> list[Transcript]:
    """Find the best words for each utterance, by beam search.

    Parameters
    ----------
    graph : Graph
        From `sentence_graph`.
    scores : iterable of ndarray, frame x output
        Log posterior minus log prior, every 10 ms; one array for each utterance.
    weights : Weights, optional
        From `tune`.
    beam : float
        How far behind the best a path may be, in units of the language model's log probability.
    max_active : int
        The most paths that are kept in a frame.
    cache : Cache, optional
        Keeps the work for later calls.

    Returns
    -------
    list of tuple of str
        The words of each utterance.
    """
    search = functools.partial(
        _search,
        graph.folder,
        weights or Weights(),
        beam,
        max_active,
        cache,
    )
    # Starting processes, each with its own copy of the graph, does not pay for a list of words.
    n_processes = jobs.n_workers(graph.n_bytes + 5e8) if graph.n_bytes > 2e6 else 1
    return jobs.on_processes(search, scores, n_processes=n_processes)


def _search(
    folder: Path,
    weights: Weights,
    beam: float,
    max_active: int,
    cache: Cache | None,
    frames: np.ndarray,
) -> Transcript:
    def best_words() -> list[str]:
        return _best_path(folder, frames, weights, beam, max_active)[1]

    key = [folder.name, weights, beam, max_active, frames]
    return tuple(cache.json("words", key, best_words) if cache else best_words())


def _best_path(
    folder: Path, frames: np.ndarray, weights: Weights, beam: float, max_active: int
) -> tuple[list[int], list[str]]:
    """Each frame's input label, and the words."""
    fst, words = load_graph(folder)
    options = kaldi_decoder.FasterDecoderOptions(beam, max_active, min_active=200)
    decoder = kaldi_decoder.FasterDecoder(fst, options)
    columns = np.hstack([frames, frames - weights.insertion_penalty], dtype=np.float32)
    decoder.decode(kaldi_decoder.DecodableCtc(columns / weights.language_weight))
    # If the audio ends mid-word, the best unfinished path is still the best guess.
    found, path = decoder.get_best_path(use_final_probs=decoder.reached_final())
    inputs, outputs = kaldifst.get_linear_symbol_sequence(path)[1:3] if found else ([], [])
    return inputs, [words[label] for label in outputs]


def timed_words(graph: Graph, frames: np.ndarray, weights: Weights) -> list[tuple[str, int, int]]:
    """One utterance's words, each with its first frame and its stop frame."""
    labels, words = _best_path(graph.folder, frames, weights, _BEAM, _MAX_ACTIVE)
    columns = np.array(labels) - 1
    is_first, is_silent = columns >= frames.shape[1], columns == 0
    firsts, edges = np.flatnonzero(is_first), np.flatnonzero([*(is_first | is_silent), True])
    stops = edges[np.searchsorted(edges, firsts, "right")]
    return list(zip(words, firsts.tolist(), stops.tolist(), strict=False))


def recognise_words(
    stimuli: list[Utterance], scores: Iterable[np.ndarray], tying: Tying, cache: Cache | None = None
) -> pd.DataFrame:
    """Recognise each stimulus as one of the stimuli, with no language model.

    Parameters
    ----------
    stimuli : list of Utterance
        Only those that are one word of the dictionary count.
    scores : iterable of ndarray, frame x output
        Log posterior minus log prior, every 10 ms; one array for each utterance.
    tying : Tying
        What the network's outputs stand for.
    cache : Cache, optional
        Keeps the work for later calls.

    Returns
    -------
    DataFrame
        As from `word_errors`; a homophone is right.
    """
    is_word = [len(one.words) == 1 and one.words[0] in lexicon() for one in stimuli]
    references = [one.words for one in itertools.compress(stimuli, is_word)]
    if not references:
        return word_errors([], [])
    graph = word_graph(tying, [words[0] for words in references], cache)
    guesses = decode(graph, itertools.compress(scores, is_word), beam=30)
    return isolated_word_errors(references, guesses)


def tune(
    graph: Graph,
    scores: Iterable[np.ndarray],
    references: Sequence[Transcript],
    cache: Cache | None = None,
) -> tuple[Weights, pd.DataFrame]:
    """Walk downhill in word error over the two weights.

    Give it validation speech, never the test set.

    Parameters
    ----------
    graph : Graph
        From `sentence_graph`.
    scores : iterable of ndarray, frame x output
        Log posterior minus log prior, every 10 ms; one array for each utterance.
    references : sequence of tuple of str
        The words that were said.
    cache : Cache, optional
        Keeps the work for later calls.

    Returns
    -------
    Weights
        The best.
    DataFrame
        All that were tried: ``language_weight``, ``insertion_penalty`` and ``wer``.
    """
    held = list(scores)

    def walk() -> list[list[float]]:
        tried: dict[Weights, float] = {}

        def error(weights: Weights) -> float:
            if weights not in tried:
                guesses = decode(graph, held, weights)
                tried[weights] = word_error_rate(word_errors(references, guesses))
            return tried[weights]

        best = Weights()
        for axis, grid in enumerate((_LANGUAGE_WEIGHTS, _PENALTIES)):
            for direction in (-1, 1):
                while 0 <= (index := grid.index(best[axis]) + direction) < len(grid):
                    neighbour = best._replace(**{Weights._fields[axis]: grid[index]})
                    if error(best) <= error(neighbour):
                        break
                    best = neighbour
        return [[*weights, rate] for weights, rate in tried.items()]

    rows = (cache or Cache()).json("tuning", [graph.folder.name, held, references], walk)
    best = min(rows, key=lambda row: row[2])
    return Weights(*best[:2]), pd.DataFrame(rows, columns=[*Weights._fields, "wer"])
