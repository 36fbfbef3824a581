"""Helpers under the brainnb notebooks. Import the part you need: ``from brainnb import rsa``."""

import os

# PyTorch's idle threads spin for milliseconds by default. If anything else wants a core, that
# slows the training of a small network twentyfold.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
