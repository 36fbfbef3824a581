import io

import numpy as np
import xarray as xr
from planted_electrodes import listen, made_up_speech

from brainnb import phones, plots, selectivity

NAMES, INSTANCES = made_up_speech(0, n_sounds=10)


def layers_for(instances):
    """Nodes that follow the electrodes' features, other features, and nothing."""
    random, features = np.random.default_rng(5), phones.features().loc[instances.phone]
    tunings = {
        "model/other": features[["labial", "coronal", "dorsal"]].to_numpy(float),
        "model/same": features[["fricative", "nasal", "vowel"]].to_numpy(float),
        "untrained/same": np.zeros((len(instances), 3)),
    }
    noise = random.normal(size=(len(instances), 30))
    return {
        key: xr.Dataset({"window": (("instance", "node"), np.tile(tuning, 10) + noise)})
        for key, tuning in tunings.items()
    }


def compare(seed, **options):
    heard = listen(NAMES, INSTANCES, seed, **options)
    electrodes = selectivity.electrode_responses({"a": heard}, NAMES, INSTANCES)
    layers = layers_for(electrodes.instances)
    return electrodes, layers, selectivity.layer_likeness(electrodes, layers, 99)


def test_the_layer_with_the_electrodes_features_is_most_like_them():
    other, same, untrained = compare(1)[2].itertuples()
    assert same.is_best and 0.8 < same.low < same.r < same.high and same.p == 0.01
    assert other.gap_low > 0 and untrained.gap_low > 0 and untrained.p > 0.05


def test_noise_is_like_no_layer_although_both_have_the_same_rare_phones():
    found = [compare(seed, tuned={}, n_noise=8)[2] for seed in range(10)]
    assert sum((one.p <= 0.05).any() for one in found) <= 2  # as 99% of sets of ten are
    assert np.abs(np.mean([one.r for one in found], axis=0)).max() < 0.15


def test_the_figure_says_when_there_is_nothing():
    electrodes, layers, likeness = compare(0, tuned={})
    sites, trees = selectivity.electrode_groups(electrodes, selectivity.electrode_psi(electrodes))
    nodes = selectivity.psi(layers["model/same"].window, electrodes.instances.phone)
    figure = plots.electrodes_beside_layer(sites, trees, selectivity.upgma(nodes), likeness)
    figure.savefig(io.BytesIO(), dpi=30)
    titles = " ".join(axis.get_title() for axis in figure.axes)
    assert "0 of 3 sites are selective" in titles and "not beyond chance" in titles
