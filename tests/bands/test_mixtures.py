import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

from brainnb.bands import mixtures


@pytest.fixture
def blobs():
    random = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], [150, 300, 500])
    return (4 * random.normal(size=(3, 5))[classes] + random.normal(size=(950, 5))) @ random.normal(
        size=(5, 5)
    ), classes


def test_mixtures_of_one_class_equal_scikit_learns_tied_mixture(blobs):
    values, classes = blobs
    ours = mixtures.fit_mixtures(values, np.zeros(950, int), 3, n_iterations=300)
    truth = [values[classes == number].mean(axis=0) for number in range(3)]
    precision = np.linalg.inv(np.cov(values[classes == 2].T))
    theirs = GaussianMixture(
        3,
        covariance_type="tied",
        tol=1e-10,
        means_init=truth,
        precisions_init=precision,
        random_state=0,
    ).fit(values)
    np.testing.assert_allclose(
        ours.log_likelihoods(values)[:, 0], theirs.score_samples(values), atol=1e-3
    )


def test_one_mode_for_each_class_equals_scikit_learns_lda(blobs):
    values, classes = blobs
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(values, classes)
    axes = mixtures.discriminant_axes(*mixtures.scatter_matrices(values, classes), 2)
    np.testing.assert_allclose(abs(axes), abs(theirs.scalings_[:, :2]), rtol=0.01, atol=1e-3)
    ours = mixtures.fit_mixtures(values, classes, 3).log_likelihoods(values) + np.log(
        theirs.priors_
    )
    expected = theirs.decision_function(values)
    np.testing.assert_allclose(np.diff(ours), np.diff(expected), rtol=0.01, atol=0.05)
