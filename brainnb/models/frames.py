"""A corpus's log-mel frames on disk, and shuffled training batches from them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from .. import frontend, jobs
from ..frontend.mel import repeat_edges
from ..speech import Utterance
from ..store import Cache
from .network import Network

_TEMPI = (0.88, 1.12)
_BUFFER_FRAMES = 200_000  # shuffled together; this, not the corpus, sets the memory in use


class LogMels:
    """The log-mel frames of each utterance, computed once and read from disk when asked for."""

    def __init__(
        self, corpus: list[Utterance], cache: Cache | None = None, n_bands: int = 40
    ) -> None:
        self.corpus, self.n_bands = corpus, n_bands
        self._cache = cache or Cache()
        self.key = [n_bands, [(utterance.path, utterance.onset_ms) for utterance in corpus]]
        self._folder = self._cache.get("log-mel", self.key, self._write)
        self.lengths = np.load(self._folder / "lengths.npy")
        self._offsets = np.cumsum(self.lengths) - self.lengths

    def _write(self, folder: Path) -> None:
        def compute(utterance: Utterance) -> np.ndarray:
            return frontend.log_mel(utterance.audio(), self.n_bands).astype("<f2")

        lengths = []
        with (folder / "frames.float16").open("wb") as file:
            for log_mel in jobs.on_threads(compute, self.corpus, "Log-mel"):
                file.write(log_mel.tobytes())
                lengths.append(len(log_mel))
        np.save(folder / "lengths.npy", np.array(lengths, np.int64))

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, number: int) -> np.ndarray:
        count, offset = self.lengths[number] * self.n_bands, self._offsets[number] * self.n_bands
        values = np.fromfile(self._folder / "frames.float16", "<f2", count, offset=2 * offset)
        return values.astype(np.float32).reshape(-1, self.n_bands)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[number] for number in range(len(self)))


def frame_targets(network: Network, log_mels: LogMels) -> list[np.ndarray]:
    """The output that each frame of each utterance should give; -1 where that is not known."""
    return [
        network.tying.targets(utterance.segments, n_frames)
        for utterance, n_frames in zip(log_mels.corpus, log_mels.lengths, strict=True)
    ]


def corpus_scores(
    network: Network, corpus: list[Utterance], cache: Cache | None = None
) -> Iterator[np.ndarray]:
    """Each utterance's scores for alignment and decoding, one at a time."""
    log_mels = LogMels(corpus, cache, network.front_end.n_bands)
    return (network.scores(log_mel) for log_mel in jobs.progress(log_mels, "Scoring", len(corpus)))


def perturb(
    log_mel: np.ndarray, targets: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The same utterance from another speaker: a new tempo, vocal tract length and microphone."""
    n_frames, n_bands = log_mel.shape
    times = np.arange(0, n_frames - 0.999, random.uniform(*_TEMPI))
    before, share = times.astype(int), (times % 1).astype(np.float32)[:, None]
    after = np.minimum(before + 1, n_frames - 1)
    resampled = (1 - share) * log_mel[before] + share * log_mel[after]

    centres_hz, bands = frontend.mel_edges_hz(n_bands)[1:-1], np.arange(n_bands)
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
    parts = np.array_split(order, min(len(order), -(-log_mels.lengths.sum() // _BUFFER_FRAMES)))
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
