"""Shuffled training batches from a corpus's log-mel frames."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from ...frontend.mel import mel_edges_hz, repeat_edges
from .log_mels import LogMels
from .network import Network

_TEMPI = (0.88, 1.12)
_BUFFER_FRAMES = 200_000  # shuffled together; this, not the corpus, sets the memory in use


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


def batches(
    network: Network,
    log_mels: LogMels,
    targets: list[np.ndarray],
    batch_size: int,
    random: np.random.Generator,
    perturbed: bool = False,
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """One epoch of inputs and targets, on the network's device."""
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
            if perturbed:
                log_mel, own = perturb(log_mel, own, random)
            padded = repeat_edges(network.normalise(log_mel), context)
            rows[n_filled:][: len(padded)], wanted[n_filled:][: len(own)] = padded, own
            n_filled += len(padded)
        # A frame and its context lie side by side in the buffer, so a batch is a single gather.
        buffer = torch.from_numpy(rows[:n_filled]).to(network.device)
        windows = buffer.view(-1).unfold(0, front_end.n_inputs, rows.shape[1])
        frames = random.permutation(np.flatnonzero(wanted >= 0))
        if len(frames) > batch_size:  # a last, short batch of a new size would compile new kernels
            frames = frames[len(frames) % batch_size :]
        picks = torch.from_numpy(np.stack([frames, wanted[frames]])).to(network.device)
        for chosen, outputs in picks.split(batch_size, dim=1) if len(frames) else ():
            yield windows.index_select(0, chosen), outputs
