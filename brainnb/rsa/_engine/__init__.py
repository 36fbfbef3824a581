"""The searchlight's machinery. ``definition`` says what it computes, and the rest is speed."""
