"""Shuffled training batches from a corpus's log-mel frames."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ...frontend.mel import mel_edges_hz
from .log_mels import LogMels
from .network import Network
from .recipes import Recipe

_TEMPI = (0.88, 1.12)
_BUFFER_FRAMES = 200_000  # shuffled together; this, not the corpus, sets the memory in use
_SEQUENCE_FRAMES = 192
_MASKED_TOGETHER, _MOST_MASKED_BANDS, _MOST_MASKED_FRAMES = 200, 7, 15


def frame_targets(network: Network, log_mels: LogMels) -> list[np.ndarray]:
    """The output that each frame of each utterance should give; -1 where that is not known."""
    return [
        network.tying.targets(utterance.segments, n_frames)
        for utterance, n_frames in zip(log_mels.corpus, log_mels.lengths, strict=True)
    ]


def perturb(
    log_mel: np.ndarray, targets: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The same utterance from another speaker: a new tempo, vocal tract length and microphone."""
    n_frames, n_bands = log_mel.shape
    times = np.arange(0, n_frames - 0.999, random.uniform(*_TEMPI))
    before, share = times.astype(int), (times % 1).astype(np.float32)[:, None]
    after = np.minimum(before + 1, n_frames - 1)
    resampled = (1 - share) * log_mel[before] + share * log_mel[after]

    centres_hz, bands = mel_edges_hz(n_bands)[1:-1], np.arange(n_bands)
    sources = np.interp(centres_hz * random.uniform(0.9, 1.1), centres_hz, bands)
    warp = np.maximum(0, 1 - np.abs(bands[:, None] - sources)).astype(np.float32)
    tilt = random.normal(0, 0.5, 4) @ np.cos(np.outer(np.arange(4), np.pi * bands / n_bands))
    # torch, since NumPy's BLAS threads would fight PyTorch's for the cores.
    warped = (torch.from_numpy(resampled) @ torch.from_numpy(warp)).numpy()
    return warped + tilt.astype(np.float32), targets[np.round(times).astype(int)]


def mask(features: np.ndarray, n_bands: int, random: np.random.Generator) -> None:
    """Blank two runs of bands and two of frames in every two seconds (Park et al. 2019)."""
    by_band = features.reshape(len(features), -1, n_bands)
    for first in range(0, len(features), _MASKED_TOGETHER):
        piece = by_band[first : first + _MASKED_TOGETHER]
        for _ in range(2):
            band, frame = random.integers(n_bands), random.integers(_MASKED_TOGETHER)
            piece[..., band : band + random.integers(_MOST_MASKED_BANDS + 1)] = 0
            piece[frame : frame + random.integers(_MOST_MASKED_FRAMES + 1)] = 0


def summed_loss(logits: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """The cross-entropy of a batch's frames whose targets are known, in nats."""
    return cross_entropy(logits.flatten(0, -2), wanted.flatten(), ignore_index=-1, reduction="sum")


def batches(
    network: Network,
    log_mels: LogMels,
    targets: list[np.ndarray],
    recipe: Recipe,
    random: np.random.Generator,
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """One epoch of inputs and targets, on the network's device: frames, or sequences of them."""
    front_end, context = network.front_end, network.front_end.context
    order = random.permutation(len(log_mels))
    n_parts = math.ceil(log_mels.lengths.sum() / _BUFFER_FRAMES)
    parts = np.array_split(order, min(len(order), n_parts))
    n_rows = max(
        int((log_mels.lengths[part] / _TEMPI[0] + 2 * context + 1).sum()) for part in parts
    )
    rows = np.empty((n_rows, front_end.n_inputs // (2 * context + 1)), np.float32)
    for members in parts:
        wanted, n_filled = np.full(n_rows, -1), 0
        for number in members:
            log_mel, own = log_mels[number], targets[number]
            if recipe.perturbed:
                log_mel, own = perturb(log_mel, own, random)
            features = network.normalise(log_mel)
            if recipe.masked:
                mask(features, front_end.n_bands, random)
            padded = front_end.padded(features)
            rows[n_filled:][: len(padded)], wanted[n_filled:][: len(own)] = padded, own
            n_filled += len(padded)
        # A frame and its context lie side by side in the buffer, so a batch is a single gather.
        buffer = torch.from_numpy(rows[:n_filled]).to(network.device)
        windows = buffer.view(-1).unfold(0, front_end.n_inputs, rows.shape[1])
        if stride := network.stack.stride:
            frames = _sequences(len(windows), stride, random)
        else:
            frames = random.permutation(np.flatnonzero(wanted >= 0))
        size = max(1, recipe.batch_size // math.prod(frames.shape[1:]))
        if len(frames) > size:  # a last, short batch of a new size would compile new kernels
            frames = frames[len(frames) % size :]
        picks = torch.from_numpy(np.stack([frames, wanted[frames]])).to(network.device)
        for chosen, outputs in picks.split(size, dim=1) if len(frames) else ():
            yield windows.index_select(0, chosen.flatten()).unflatten(0, chosen.shape), outputs


def _sequences(n_frames: int, stride: int, random: np.random.Generator) -> np.ndarray:
    """Stretches that cover the frames once, shuffled: sequence x step. They run across pauses."""
    steps = np.arange(0, min(_SEQUENCE_FRAMES, n_frames), stride)
    starts = np.arange(0, n_frames - steps[-1], _SEQUENCE_FRAMES)
    offset = random.integers(n_frames - steps[-1] - starts[-1])
    return offset + random.permutation(starts)[:, None] + steps
