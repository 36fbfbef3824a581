"""Helpers under the brainnb notebooks. Import the part you need: ``from brainnb import rsa``."""
