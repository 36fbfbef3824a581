"""From an audio file of any length to its words and their times."""

from pathlib import Path

import numpy as np
import pandas as pd

from ... import decoding, frontend, jobs
from ...decoding.search import timed_words
from ...frontend.mel import STEP_MS
from ...hmm.states import frame_edge_ms
from ...speech.utterances import sounding_stretches
from .network import Network


def transcribe(
    path: str | Path, network: Network, graph: decoding.Graph, weights: decoding.Weights
) -> pd.DataFrame:
    """Recognise a file of any length, a stretch between pauses at a time.

    Parameters
    ----------
    path : str or Path
        Audio, as for ``speech.read_audio``.
    network : Network
    graph : Graph
        From ``decoding.sentence_graph``, for the network's ``tying``.
    weights : Weights

    Returns
    -------
    DataFrame
        A row for each ``word``, with its ``start_ms`` and ``end_ms``.
    """
    rows = []
    for start_ms, audio in jobs.progress(sounding_stretches(Path(path)), "Stretches of speech"):
        scores = network.scores(_at_training_level(audio, network))
        for word, *frames in timed_words(graph, scores, weights):
            edges_ms = np.minimum(frame_edge_ms(np.array(frames)), STEP_MS * len(scores))
            rows.append([word, *(start_ms + edges_ms)])
    return pd.DataFrame(rows, columns=["word", "start_ms", "end_ms"])


def _at_training_level(audio: np.ndarray, network: Network) -> np.ndarray:
    """Log-mel frames. The running mean would take seconds to follow a very quiet recording."""
    n_bands, wanted = network.front_end.n_bands, float(network.band_mean.mean())
    audio = 0.5 * audio / np.abs(audio).max()
    levels = frontend.log_mel(audio, n_bands).mean(axis=1)
    # The middle frame stands for the level, since digital silence would drag a mean down.
    middle = float(np.median(levels[levels > levels.min() + 0.1 * np.ptp(levels)]))
    return frontend.log_mel(audio * np.exp((wanted - middle) / 2), n_bands)
