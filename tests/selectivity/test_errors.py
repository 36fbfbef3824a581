import numpy as np
import pytest

from brainnb import phones, selectivity


@pytest.fixture(scope="module")
def feature_layer():
    """Six noisy nodes for each phonetic feature."""
    random, features = np.random.default_rng(0), phones.features()
    labels = np.repeat(features.index.to_numpy(str), 30)
    centres = np.repeat(features.to_numpy(float), 6, axis=1)
    values = np.repeat(centres, 30, axis=0) + random.normal(0, 0.8, (len(labels), centres.shape[1]))

    def readout(rows):
        return features.index.to_numpy(str)[
            (rows @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        ]

    return values, labels, selectivity.psi(values, labels), readout


def test_errors_and_silencing_follow_planted_features(feature_layer):
    values, labels, psi, readout = feature_layer
    assert (
        selectivity.shared_feature_test(selectivity.confusions(labels, readout(values)), 199)["p"]
        == 1 / 200
    )
    at_random = selectivity.confusions(labels, np.random.default_rng(0).permutation(labels))
    assert selectivity.shared_feature_test(at_random, 199)["p"] > 0.05
    damage = selectivity.silencing(readout, values, labels, psi, share=0.05).set_index("feature")
    assert damage.p["stop"] == 1 / 40 and (damage.loss_selective > damage.loss_random).all()
