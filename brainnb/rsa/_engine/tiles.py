"""Cutting the pairs of words into tiles, and the tiles into panels that share their words."""

import functools
from typing import NamedTuple

import numpy as np

from .simd import LANES

ROWS = 4  # a tile pairs this many words with LANES words
TILE = ROWS * LANES
_PANEL_ROWS, _PANEL_COLUMNS = 16, 32  # in words
PANEL_TILES = _PANEL_ROWS * _PANEL_COLUMNS // TILE


class Layout(NamedTuple):
    tiles: np.ndarray  # each tile's first row word, first column word, first pair and pair count
    panels: np.ndarray  # where each panel starts in ``tiles``, and where the last ends
    rows: np.ndarray  # each pair's first word
    columns: np.ndarray  # its second word
    cells: np.ndarray  # its place in its tile


@functools.lru_cache(8)
def layout_of(n_words: int) -> Layout:
    rows, columns = np.triu_indices(n_words, 1)
    corners, owners, counts = np.unique(
        rows // ROWS * ROWS * n_words + columns // LANES * LANES,
        return_inverse=True,
        return_counts=True,
    )
    tile_rows, tile_columns = np.divmod(corners, n_words)
    panels = tile_columns // _PANEL_COLUMNS * n_words + tile_rows // _PANEL_ROWS
    # Whole tiles are stored first, so that each of them starts on a cache line.
    stored = np.lexsort((panels, counts < TILE))
    places = np.argsort(stored)
    firsts = (np.cumsum(counts[stored]) - counts[stored])[places]
    pairs, visits = np.argsort(places[owners], kind="stable"), np.argsort(panels, kind="stable")
    return Layout(
        np.column_stack([tile_rows, tile_columns, firsts, counts])[visits],
        np.flatnonzero(np.diff(panels[visits], prepend=-1, append=-1)),
        rows[pairs],
        columns[pairs],
        (rows % ROWS * LANES + columns % LANES)[pairs].astype(np.uint8),
    )


def pair_order(n_words: int) -> tuple[np.ndarray, np.ndarray]:
    """The two words of each pair, in the order in which the kernels write them."""
    return layout_of(n_words).rows, layout_of(n_words).columns
