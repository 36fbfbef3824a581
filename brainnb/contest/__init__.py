"""A fair contest between models on the same recordings, by RSA or by encoding."""

from .entries import encoding_fits, entry_rdms, layer_fits, rsa_fits
from .judging import cross_choose, paired_tests, standings, verdict

__all__ = [
    "cross_choose",
    "encoding_fits",
    "entry_rdms",
    "layer_fits",
    "paired_tests",
    "rsa_fits",
    "standings",
    "verdict",
]
