"""Höge's phone recognisers: one for each critical band, and one for all of them."""

from .features import BandFeatures
from .recognisers import AllBands, fit_bands

__all__ = [
    "AllBands",
    "BandFeatures",
    "fit_bands",
]
