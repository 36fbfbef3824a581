"""Checks for the notebooks' exercises, and a study to hand out."""

from .checking import check
from .hidden_truth import hand_out

__all__ = ["check", "hand_out"]
