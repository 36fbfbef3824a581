import numpy as np
import pytest

from brainnb.encoding._engine import definition, ridge
from brainnb.encoding.folds import assign_folds
from brainnb.encoding.timeline import Stretch, Timeline

WORDS, STORY = [40, 55, 31, 62, 47, 50, 38, 70, 44], [450]


@pytest.mark.parametrize(
    ("lengths", "smallest", "options"),
    [
        (WORDS, 0.01, {}),
        (STORY, 0.01, {"alpha_per_site": True}),
        (STORY, 1e-9, {}),  # too small for float32
        (WORDS, 0.01, {"remove_mean": True}),
        (WORDS, 0.01, {"remove_mean": True, "alpha_per_site": True}),
    ],
)
def test_nested_fits_equal_the_definition(lengths, smallest, options):
    random = np.random.default_rng(1)
    stretches = tuple(Stretch(str(number), 0, n) for number, n in enumerate(lengths))
    timeline = Timeline(stretches, 10, range(-2, 6))
    in_sound = timeline.ages >= 0
    features = random.normal(size=(len(timeline), 3)).cumsum(axis=1) * in_sound[:, None]
    signal = definition.lagged(features, timeline.lags) @ random.normal(size=(24, 3))
    people = [signal + noise * random.normal(size=signal.shape) for noise in ([0.3, 1, 30], 40)]
    folds = assign_folds(timeline, in_sound & (random.random(len(timeline)) > 0.05), 4, "S")
    alphas = np.array([smallest, 0.1, 1, 10])

    fits = ridge.nested_fit(features, people, timeline, folds, alphas, **options)

    assert len(np.unique([fit.alpha for fit in fits])) > 1
    for person, fit in zip(people, fits, strict=True):
        plain = definition.plain_fit(features, person, timeline, folds, alphas, **options)
        for found, expected in zip(fit, plain, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-9)
