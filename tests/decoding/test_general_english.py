from pathlib import Path

import numpy as np
import pocketsphinx

from brainnb.decoding.general_english import read_trie


def test_the_trie_is_read_as_pocketsphinx_reads_it():
    path = pocketsphinx.get_model_path("en-us/en-us.lm.bin")
    logs = pocketsphinx.LogMath()
    oracle = pocketsphinx.NGramModel(pocketsphinx.Config(), logs, path)
    sections, random = read_trie(Path(path)), np.random.default_rng(0)
    assert [len(lines) for lines in sections] == [72_547, 2_051_541, 1_669_625]

    def log_p(words):
        return logs.log_to_log10(oracle.prob(words[::-1]))

    for order, lines in enumerate(sections, start=1):
        for number in [0, -1, *random.integers(len(lines), size=300)]:
            found, text, *backoff = lines[number].split("\t")
            words = text.split()
            assert len(words) == order and abs(float(found) - log_p(words)) < 1e-3
            if backoff:  # nothing was ever followed by this word
                step = log_p([*words, "zyuganov's"]) - log_p([*words[1:], "zyuganov's"])
                assert abs(float(backoff[0]) - step) < 1e-3
