"""Streaming a corpus through a model, keeping only what belongs to each phone instance."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
import xarray as xr
from scipy import sparse

from .. import jobs
from ..speech import Utterance
from .layers import Layers, frame_centres_ms
from .seam import AnyModel, Model, as_model

LAGS_MS = np.arange(-100, 201, 10)
WINDOW_MS = 190


def _each_utterance(
    model: Model,
    corpus: list[Utterance],
    instances: pd.DataFrame,
    reduce: Callable[[Layers, np.ndarray], Any],
) -> Iterator:
    """Yield ``reduce(layers, rows of instances)`` for each utterance."""
    items = list(instances.groupby("utterance").indices.items())
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)  # an utterance for each core is faster than all cores for each
    try:
        yield from jobs.on_threads(
            lambda item: reduce(model(corpus[item[0]].audio()), item[1]), items, "Listening"
        )
    finally:
        torch.set_num_threads(n_threads)


def _nearest_frames(layer: xr.DataArray, times_ms: np.ndarray) -> np.ndarray:
    centres_ms = frame_centres_ms(layer)
    return np.searchsorted((centres_ms[1:] + centres_ms[:-1]) / 2, times_ms)


def onset_averages(
    model: AnyModel,
    corpus: list[Utterance],
    instances: pd.DataFrame,
    groupings: Mapping[str, tuple[str, np.ndarray]] | None = None,
    lags_ms: np.ndarray = LAGS_MS,
) -> dict[str, xr.Dataset]:
    """Responses around phone onsets, z-scored for each node over all frames.

    Parameters
    ----------
    model : Model
    corpus : list of Utterance
    instances : DataFrame
        From ``speech.phone_instances(corpus)``, or some of its rows.
    groupings : dict, optional
        For each outcome, a layer's name and a label for every instance. By default there is an
        outcome for each layer, grouped by phone.
    lags_ms : ndarray, shape (lag,)
        Times from the onset.

    Returns
    -------
    dict of Dataset
        Each has ``mean`` and ``variance`` (group x lag_ms x node), and ``count`` (group).
    """
    model = as_model(model)
    if groupings is None:
        groupings = {
            name: (name, instances.phone.to_numpy(str)) for name in model(corpus[0].audio())
        }
    coded = {
        key: (layer, *np.unique(labels, return_inverse=True))
        for key, (layer, labels) in groupings.items()
    }
    onsets_ms = instances.start_ms.to_numpy(float)

    def reduce(layers: Layers, rows: np.ndarray) -> dict:
        sums = {}
        for key, (name, groups, codes) in coded.items():
            values = layers[name].values.astype(float)
            frames = _nearest_frames(layers[name], onsets_ms[rows, None] + lags_ms)
            cells = codes[rows, None] * len(lags_ms) + np.arange(len(lags_ms))
            shape = (len(groups) * len(lags_ms), len(values))
            gather = sparse.csr_array(
                (np.ones(frames.size), (cells.ravel(), frames.ravel())), shape
            )
            squares = np.square(values)
            sums[key] = [
                gather @ values,
                gather @ squares,
                values.sum(0),
                squares.sum(0),
                len(values),
            ]
        return sums

    totals: dict[str, list] = {}
    for sums in _each_utterance(model, corpus, instances, reduce):
        for key, parts in sums.items():
            total = totals.setdefault(key, [0] * len(parts))
            for number, part in enumerate(parts):
                total[number] += part

    averages = {}
    for key, (_, groups, codes) in coded.items():
        sums, squares, frame_sums, frame_squares, n_frames = totals[key]
        counts, centre = np.bincount(codes), frame_sums / n_frames
        spread = frame_squares / n_frames - centre**2
        spread[spread <= 1e-12 * frame_squares / n_frames] = np.nan  # a dead node
        means, powers = (
            part.reshape(len(groups), len(lags_ms), -1) / counts[:, None, None]
            for part in (sums, squares)
        )
        axes = ("group", "lag_ms", "node")
        variables = {
            "mean": (axes, (means - centre) / np.sqrt(spread)),
            "variance": (axes, (powers - means**2) / spread),
        }
        averages[key] = xr.Dataset(
            variables | {"count": ("group", counts)}, {"group": groups, "lag_ms": lags_ms}
        )
    return averages


def instance_responses(
    model: AnyModel,
    corpus: list[Utterance],
    instances: pd.DataFrame,
    peaks_ms: Mapping[str, float] | None = None,
    kinds: Sequence[str] = ("segment",),
) -> dict[str, xr.Dataset]:
    """Every layer's response to every instance of a phone.

    Parameters
    ----------
    model : Model
    corpus : list of Utterance
    instances : DataFrame
        From ``speech.phone_instances(corpus)``, or some of its rows.
    peaks_ms : dict of float, optional
        For each layer, a time from the phone's onset; by default 0.
    kinds : list of str
        "segment" is the mean over the phone, and "middle" its middle frame. "peak" is the frame at
        ``peaks_ms``, and "window" the mean over the 190 ms around that.

    Returns
    -------
    dict of Dataset
        For each layer, a variable of each kind, instance x node.
    """
    model = as_model(model)
    starts_ms, ends_ms = instances.start_ms.to_numpy(float), instances.end_ms.to_numpy(float)
    widths = {name: layer.sizes["node"] for name, layer in model(corpus[0].audio()).items()}
    n_bytes = 4.0 * len(instances) * sum(widths.values()) * len(kinds)
    jobs.require_memory(n_bytes, "A row for each phone instance", "Set n_utterances.")
    found = {
        name: {kind: np.empty((len(instances), n), np.float32) for kind in kinds}
        for name, n in widths.items()
    }

    def reduce(layers: Layers, rows: np.ndarray) -> None:
        start_ms, end_ms = starts_ms[rows], ends_ms[rows]
        for name, layer in layers.items():
            peak_ms = start_ms + (peaks_ms[name] if peaks_ms else 0)
            spans = {
                "segment": (start_ms, end_ms),
                "middle": ((start_ms + end_ms) / 2,) * 2,
                "peak": (peak_ms, peak_ms),
                "window": (peak_ms - WINDOW_MS / 2, peak_ms + WINDOW_MS / 2),
            }
            for kind in kinds:
                found[name][kind][rows] = _span_means(layer, *spans[kind])

    for _ in _each_utterance(model, corpus, instances, reduce):
        pass
    return {
        name: xr.Dataset({kind: (("instance", "node"), values) for kind, values in arrays.items()})
        for name, arrays in found.items()
    }


def _span_means(layer: xr.DataArray, starts_ms: np.ndarray, ends_ms: np.ndarray) -> np.ndarray:
    """The mean of the frames whose centres lie in each span, or else the nearest frame."""
    firsts, stops = np.searchsorted(frame_centres_ms(layer), [starts_ms, ends_ms])
    counts = np.maximum(stops - firsts, 1)
    firsts = np.where(stops > firsts, firsts, _nearest_frames(layer, (starts_ms + ends_ms) / 2))
    bounds = np.append(0, counts.cumsum())
    frames = np.arange(bounds[-1]) + np.repeat(firsts - bounds[:-1], counts)
    gather = sparse.csr_array((np.ones(len(frames)), frames, bounds), (len(counts), len(layer)))
    return gather @ layer.values / counts[:, None]
