"""A corpus's log-mel frames, on disk."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ... import frontend, jobs
from ...speech import Utterance
from ...store import Cache


class LogMels:
    """The log-mel frames of each utterance, computed once and read from disk when asked for.

    ``log_mels[i]`` is utterance i's array, frame x band.

    Parameters
    ----------
    corpus : list of Utterance
    cache : Cache, optional
        Where the frames are kept, in 16 bits.
    n_bands : int
        The number of mel bands.
    """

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
