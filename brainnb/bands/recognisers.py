"""The two stages: a recogniser for each band, and one on all of their outputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from .. import frontend, jobs, phones
from ..frontend.filterbank import N_BANDS
from .features import BandFeatures
from .mixtures import discriminant_axes, fit_mixtures, scatter_matrices

_MAX_SURPRISE = 20  # nats; one freak segment must not steer the second LDA


@dataclass(frozen=True)
class BandScores:
    """What the band recognisers make of the training and the test phones."""

    phones: np.ndarray
    log_prior: np.ndarray
    train_classes: np.ndarray
    test_labels: np.ndarray
    train: np.ndarray  # instance x band x phone: -log P(phone | band), equation 11
    test: np.ndarray

    def error(self, guesses: np.ndarray, silence: bool = True) -> float:
        """The share of test phones guessed wrongly, with or without the pauses among them."""
        counted = (self.test_labels != phones.SILENCE) | silence
        return float((guesses != self.test_labels)[counted].mean())

    def band_guesses(self, band: int) -> np.ndarray:
        """Equation 9."""
        return self.phones[self.test[:, band].argmin(axis=1)]

    def band_errors(self, silence: bool = True) -> np.ndarray:
        """e_k for each band."""
        return np.array([self.error(self.band_guesses(band), silence) for band in range(N_BANDS)])

    def prior_error(self, silence: bool = True) -> float:
        """The error of always guessing the commonest phone."""
        return self.error(self.phones[[self.log_prior.argmax()]], silence)

    def independent_guesses(self, n_bands: int = N_BANDS) -> np.ndarray:
        """Equation 10: the product of the bands' likelihoods, and the prior once."""
        surprise = self.test[:, :n_bands].sum(axis=1) + (n_bands - 1) * self.log_prior
        return self.phones[surprise.argmin(axis=1)]


def fit_bands(
    train: BandFeatures,
    test: BandFeatures,
    columns: slice = frontend.WHOLE_PHONE,
    *,
    modes_per_phone: float = 3.75,
    n_dims: int = 30,
    train_share: float = 1,
    seed: int = 0,
) -> BandScores:
    """Train a recogniser for each band, by LDA and tied mixtures, and score every phone with it.

    Parameters
    ----------
    train, test : BandFeatures
    columns : slice
        The features to use: ``frontend.WHOLE_PHONE``, ``AM``, ``FM`` or ``WITH_THIRDS``.
    modes_per_phone : float
        Mixture components, on average. The paper has 120 for its 32 phones.
    n_dims : int
        The dimensions that LDA keeps.
    train_share : float
        Train on this share of the utterances, chosen at random.
    seed : int

    Returns
    -------
    BandScores
        ``train`` and ``test`` are -log P(phone | band) in nats, instance x band x phone. Its
        ``band_errors()``, ``prior_error()`` and ``error(guesses)`` are shares of the test phones.
    """
    order = np.random.default_rng(seed).permutation(len(train.corpus))
    kept = train.instances.utterance.isin(
        order[: max(1, round(train_share * len(order)))]
    ).to_numpy()
    names, classes = np.unique(train.labels[kept], return_inverse=True)
    log_prior = np.log(np.bincount(classes) / len(classes))
    shapes = [(n, N_BANDS, len(names)) for n in (len(classes), len(test.labels))]
    jobs.require_memory(
        4.4 * sum(np.prod(shape, dtype=float) for shape in shapes),
        "The phone feature vectors",
        "Set n_utterances.",
    )
    surprises = [np.empty(shape, np.float32) for shape in shapes]

    def fit_band(band: int) -> None:
        parts = [train.band(band)[kept, columns], test.band(band)[:, columns]]
        axes = discriminant_axes(*scatter_matrices(parts[0], classes), n_dims)
        parts = [part @ axes for part in parts]
        mixtures = fit_mixtures(parts[0], classes, round(modes_per_phone * len(names)), seed=seed)
        for surprise, part in zip(surprises, parts, strict=True):
            joint = mixtures.log_likelihoods(part) + log_prior
            surprise[:, band] = np.minimum(
                logsumexp(joint, axis=1, keepdims=True) - joint, _MAX_SURPRISE
            )

    list(jobs.on_threads(fit_band, range(N_BANDS), "Bands", min(jobs.n_cores(), 4)))
    return BandScores(names, log_prior, classes, test.labels, *surprises)


class AllBands:
    """The second stage: LDA and tied mixtures on the bands' phone feature vectors.

    Parameters
    ----------
    scores : BandScores
        From ``fit_bands``.
    n_dims : int
        The dimensions that LDA keeps.
    seed : int
    """

    def __init__(self, scores: BandScores, n_dims: int = 32, seed: int = 0) -> None:
        self.scores, self.n_dims, self.seed = scores, n_dims, seed
        self._parts = [part.reshape(len(part), -1) for part in (scores.train, scores.test)]
        self._scatter = scatter_matrices(self._parts[0], scores.train_classes)

    def guesses(self, modes_per_phone: float = 4, n_bands: int = N_BANDS) -> np.ndarray:
        """Recognise the test phones.

        Parameters
        ----------
        modes_per_phone : float
            Mixture components, on average.
        n_bands : int
            How many bands to use, from the lowest up.

        Returns
        -------
        ndarray of str, shape (instance,)
        """
        scores = self.scores
        used = slice(n_bands * len(scores.phones))
        within, between = (matrix[used, used] for matrix in self._scatter)
        axes = discriminant_axes(within, between, self.n_dims).astype(np.float32)
        train, test = (part[:, used] @ axes for part in self._parts)
        n_modes = round(modes_per_phone * len(scores.phones))
        mixtures = fit_mixtures(train, scores.train_classes, n_modes, seed=self.seed)
        return scores.phones[(mixtures.log_likelihoods(test) + scores.log_prior).argmax(axis=1)]

    def errors(self, modes_per_phone: float = 4) -> dict[str, float]:
        """The errors of the paper's Table 4, with silence counted as a phone.

        Parameters
        ----------
        modes_per_phone : float
            Mixture components of the all-band recogniser, on average.

        Returns
        -------
        dict of float
            "mean e_k", "e_I", "e_II" and "e", as shares of the test phones.
        """
        scores = self.scores
        return {
            "mean e_k": scores.band_errors().mean(),
            "e_I": scores.error(scores.independent_guesses()),
            "e_II": scores.band_errors().prod(),
            "e": scores.error(self.guesses(modes_per_phone)),
        }

    def fletcher_table(self) -> pd.DataFrame:
        """Measured and predicted error as bands are added from the lowest up.

        Fletcher predicts the product of the e_k. Since guessing is already right now and then,
        the fairer prediction multiplies each e_k's share of the error of guessing.

        Returns
        -------
        DataFrame
            A row for each number of bands, with two measured errors and two predictions.
        """
        scores, counts = self.scores, range(1, N_BANDS + 1)
        singles, chance = scores.band_errors(), scores.prior_error()
        combined = jobs.on_threads(lambda n: self.guesses(n_bands=n), counts, "Adding bands")
        columns = {
            "all-band recogniser": [scores.error(guesses) for guesses in combined],
            "product of likelihoods": [scores.error(scores.independent_guesses(n)) for n in counts],
            "Fletcher's product": singles.cumprod(),
            "product, relative to guessing": chance * (singles / chance).cumprod(),
        }
        return pd.DataFrame(columns, pd.Index(counts, name="bands"))
