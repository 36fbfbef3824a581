"""Encoding models: predicting each site from a layer's recent frames."""

from .fitting import fit

__all__ = ["fit"]
