"""Responses with planted classes, for the tests of selectivity."""

import numpy as np


def unbalanced(seed, sizes=(10, 25, 60, 14)):
    random = np.random.default_rng(seed)
    codes = random.permutation(np.repeat(range(len(sizes)), sizes))
    values = (
        random.normal(size=(len(sizes), 7))[codes]
        + random.normal(size=(len(codes), 7)) * (1 + codes[:, None]) / 2
    )
    return values, np.array(list("bdgkp"))[codes]
