import numpy as np
import pandas as pd

from brainnb import phones, selectivity
from brainnb.selectivity.structure import top_split


def test_the_top_split_follows_the_planted_scheme():
    table, random = phones.table(), np.random.default_rng(0)
    sonorant = (table.sonority == "sonorant").to_numpy()[:, None]
    trees = selectivity.upgma(
        pd.DataFrame(
            20 * (sonorant ^ (np.arange(40) < 15)) + random.integers(5, size=(39, 40)), table.index
        )
    )
    assert top_split(trees, "sonority") == 1 > 0.9 > top_split(trees, "kind")


def test_variants_recover_planted_subgroups():
    sizes, random = [50, 30, 20, 40], np.random.default_rng(0)
    values = np.repeat([[9, 5, 5], [5, 9, 5], [5, 5, 9], [0, 0, 0]], sizes, axis=0) + random.normal(
        0, 0.2, (140, 3)
    )
    labels = pd.Series(["t"] * 100 + ["s"] * 40)
    found = selectivity.variants(values, labels, selectivity.psi(values, labels))
    assert list(found[:100]) == list(np.repeat(["t/1", "t/2", "t/3"], sizes[:3]))
