"""Nested lagged ridge regression. ``definition`` says what it computes, and the rest is speed."""
