"""A corpus's modulation features, on disk."""

import contextlib
from pathlib import Path

import numpy as np

from .. import frontend, jobs
from ..frontend.filterbank import N_BANDS
from ..frontend.modulation import N_FEATURES
from ..speech import Utterance, phone_instances
from ..store import Cache


class BandFeatures:
    """The modulation features of every phone and pause of a corpus, on disk, band by band.

    Parameters
    ----------
    corpus : list of Utterance
        Aligned.
    cache : Cache, optional
        Where the features are kept.

    Attributes
    ----------
    instances : DataFrame
        A row for each phone and pause.
    labels : ndarray of str, shape (instance,)
    """

    def __init__(self, corpus: list[Utterance], cache: Cache | None = None) -> None:
        self.corpus, self._cache = corpus, cache or Cache()
        self.instances = phone_instances(corpus, silence=True)
        self.labels = self.instances.phone.to_numpy(str)
        key = [
            [(u.path, u.onset_ms) for u in corpus],
            self.instances[["utterance", "start_ms", "end_ms"]],
        ]
        self._folder = self._cache.get("modulations", key, self._write)

    def _write(self, folder: Path) -> None:
        def compute(item: tuple) -> np.ndarray:
            number, rows = item
            return frontend.phone_modulations(
                self.corpus[number].audio(), rows.start_ms, rows.end_ms
            )

        with contextlib.ExitStack() as stack:
            files = [
                stack.enter_context((folder / f"{band}.float32").open("wb"))
                for band in range(N_BANDS)
            ]
            for features in jobs.on_threads(
                compute, list(self.instances.groupby("utterance")), "Modulations"
            ):
                for band, file in enumerate(files):
                    file.write(features[:, band].astype("<f4").tobytes())

    def band(self, number: int) -> np.ndarray:
        """One band's features, instance x feature."""
        return np.fromfile(self._folder / f"{number}.float32", "<f4").reshape(-1, N_FEATURES)
