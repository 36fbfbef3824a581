import numpy as np
import pandas as pd
import pytest

from brainnb import hmm, speech


def test_the_tree_finds_a_planted_context_effect():
    random, corpus, log_mels = np.random.default_rng(0), [], []
    for left in ["m", "n", "p", "s", "l", "iy"] * 10:
        rows = pd.DataFrame({"start_ms": [0, 100], "end_ms": [100, 400], "phone": [left, "aa"]})
        corpus.append(speech.Utterance("", None, (), alignment=rows))
        log_mels.append(random.normal(size=(39, 40)))
        log_mels[-1][10:18, :20] += 3 * (left in "mn")
    tying = hmm.tie_states(corpus, log_mels, 121)
    assert tying.n_outputs == 121 and tying.trees["aa/1"]["question"] == "left is nasal?"
    aa, m, ng, p = map(tying.phones.index, ["aa", "m", "ng", "p"])
    assert tying.table[ng, aa, 0, 0] == tying.table[m, aa, 0, 0] != tying.table[p, aa, 0, 0]
    with pytest.raises(ValueError, match="monophone states alone are 118"):
        hmm.tie_states(corpus, log_mels, 50)
