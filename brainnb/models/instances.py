"""Streaming a corpus through a model, keeping only what belongs to each phone instance."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
import xarray as xr
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from .. import jobs
from ..speech import Utterance
from .layers import Layers, Model, combine, frame_centres_ms
from .named import hidden_layers
from .network import Network
from .simple import auditory_spectrogram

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
    model: Model,
    corpus: list[Utterance],
    instances: pd.DataFrame,
    groupings: Mapping[str, tuple[str, np.ndarray]] | None = None,
    lags_ms: np.ndarray = LAGS_MS,
) -> dict[str, xr.Dataset]:
    """Responses around phone onsets, z-scored for each node over all frames.

    Each Dataset has ``mean`` and ``variance`` (group x lag_ms x node) and ``count``. By default
    there is one for each layer, grouped by phone; ``groupings`` names others, each as a layer and
    a label for every instance.
    """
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
    model: Model,
    corpus: list[Utterance],
    instances: pd.DataFrame,
    peaks_ms: Mapping[str, float] | None = None,
    kinds: Sequence[str] = ("segment",),
) -> dict[str, xr.Dataset]:
    """For each layer, an instance x node array of each kind.

    "segment" is the mean over the phone, and "middle" its middle frame. "peak" is the frame at
    ``peaks_ms[layer]`` after its onset, and "window" the mean over the 190 ms around that.
    """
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


def variant_portraits(
    model: Model,
    corpus: list[Utterance],
    instances: pd.DataFrame,
    variants: Mapping[str, np.ndarray],
) -> tuple[dict[str, xr.Dataset], np.ndarray]:
    """For each layer's groups of instances: mean responses, mean spectrogram and neighbours.

    Also returns the rows of ``instances`` that serve as examples, three for each group.
    """
    both = combine({"model/": hidden_layers(model), "": auditory_spectrogram})
    groupings = {
        f"{kind} {layer}": (source, labels)
        for layer, labels in variants.items()
        for kind, source in (("nodes", f"model/{layer}"), ("sound", "spectrogram"))
    }
    averages = onset_averages(both, corpus, instances, groupings)

    def commonest(neighbours: pd.Series) -> str:
        shares = neighbours.value_counts(normalize=True).head(2)
        return ", ".join(f"{phone} {share:.0%}" for phone, share in shares.items())

    portraits = {}
    for layer, labels in variants.items():
        groups, nodes = instances.groupby(labels), averages[f"nodes {layer}"]
        variables = {
            "variant_onset": nodes["mean"].astype(np.float32),
            "spectrogram": averages[f"sound {layer}"]["mean"]
            .rename(node="band")
            .astype(np.float32),
            "n_instances": nodes["count"],
            "examples": (
                ("group", "example"),
                [np.resize(own.index[:: -(-len(own) // 3)], 3) for _, own in groups],
            ),
        }
        for side in ("before", "after"):
            variables[side] = ("group", [commonest(own[side]) for _, own in groups])
        portraits[layer] = xr.Dataset(variables)
    return portraits, np.unique(
        np.concatenate([portrait.examples for portrait in portraits.values()])
    )


def phone_readout(
    model: Model, layer: str, responses: np.ndarray, labels: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a layer's responses (instance x node) to the phones that they suggest.

    A network uses its own later layers. For any other model, a linear discriminant is fitted to
    ``responses`` and ``labels``, so judge it on other instances.
    """
    if not isinstance(model, Network):
        return (
            LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01).fit(responses, labels).predict
        )
    owners = torch.nn.functional.one_hot(torch.from_numpy(model.tying.output_phones)).float()

    @torch.no_grad()
    def guess(values: np.ndarray) -> np.ndarray:
        logits = model.logits(
            torch.from_numpy(values).to(model.device), model.hidden_names.index(layer) + 1
        )
        by_phone = logits.softmax(dim=1).cpu() @ owners
        return np.array(model.tying.phones)[1 + by_phone[:, 1:].argmax(dim=1).numpy()]

    return guess
