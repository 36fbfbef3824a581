"""The general English trigram model that comes inside pocketsphinx, pruned to fit a graph.

pocketsphinx crashes when asked to write it as ARPA, so its binary trie is read here.
"""

import math
from pathlib import Path
from typing import BinaryIO

import kaldingram.prune
import numpy as np
import pocketsphinx

from .. import jobs
from ..store import Cache
from .language import write_arpa

GENERAL = "general"
_HEADER = b"Trie Language Model\x03"
_LOG10_OF_BASE = math.log10(1.0001)
_CODE_BITS = 16  # probabilities and backoff weights are places in tables of 65,536 values
_THRESHOLD = 1e-7  # of relative perplexity; it leaves a third of the 3.8 million n-grams


def general_english(cache: Cache) -> Path:
    """The pruned model's ARPA file, which is made once."""
    source = Path(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))

    def build(folder: Path) -> None:
        jobs.in_quiet_process(_prune, source, folder / "model.arpa")

    return cache.get("general-english", source, build) / "model.arpa"


def _prune(source: Path, target: Path) -> None:
    whole = target.with_stem("whole")
    write_arpa(read_trie(source), whole)
    files = ["--lm", str(whole), "--write-lm", str(target)]
    kaldingram.prune.main(["--threshold", str(_THRESHOLD), *files])
    whole.unlink()


def read_trie(path: Path) -> list[list[str]]:
    """The ARPA lines of each order. The trie leads from an n-gram's last word to its first."""
    with path.open("rb") as file:
        if file.read(len(_HEADER)) != _HEADER:
            raise ValueError(f"{path} is not a trigram model in pocketsphinx's trie format.")
        n_words, n_pairs, n_triples, _ = np.fromfile(file, "<u4", 4).tolist()
        tables = _LOG10_OF_BASE * np.fromfile(file, "<f4", 3 << _CODE_BITS).reshape(3, -1)
        singles = np.fromfile(file, "<f4, <f4, <u4", n_words + 1)
        word_bits = n_words.bit_length()
        pair_bits = [word_bits, _CODE_BITS, _CODE_BITS, n_triples.bit_length()]
        before, backoff, pair_p, first_triple = _packed(file, n_pairs, pair_bits)
        earliest, triple_p = _packed(file, n_triples, [word_bits, _CODE_BITS])
        words = np.array(file.read()[4:].decode().split("\0")[:n_words], object)

    # The header counts a few pairs too many, so the numbers come from the pointers.
    last = np.repeat(words, np.diff(singles["f2"]))
    pairs = words[before[: len(last)]] + " " + last
    endings = np.repeat(pairs, np.diff(first_triple[: len(pairs) + 1]))
    triples = words[earliest[: len(endings)]] + " " + endings
    return [
        _lines(words, _LOG10_OF_BASE * singles["f0"], _LOG10_OF_BASE * singles["f1"]),
        _lines(pairs, tables[0, pair_p], tables[1, backoff]),
        _lines(triples, tables[2, triple_p], np.zeros(len(triples))),
    ]


def _packed(file: BinaryIO, n_entries: int, widths_bits: list[int]) -> list[np.ndarray]:
    """The fields of entries that follow each other bit by bit, with one more to end the list."""
    starts = sum(widths_bits) * np.arange(n_entries + 1)
    data = file.read(math.ceil(sum(widths_bits) * (n_entries + 1) / 8) + 8)
    at_each_byte = np.ndarray(len(data) - 7, "<i8", data, strides=1)
    fields = []
    for width in widths_bits:
        fields.append((at_each_byte[starts // 8] >> (starts % 8)) & (2**width - 1))
        starts += width
    return fields


def _lines(ngrams: np.ndarray, log_p: np.ndarray, backoffs: np.ndarray) -> list[str]:
    return [
        f"{p:.4f}\t{words}\t{backoff:.4f}" if backoff else f"{p:.4f}\t{words}"
        for words, p, backoff in zip(ngrams, log_p.tolist(), backoffs.tolist(), strict=False)
    ]
