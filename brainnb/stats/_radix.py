"""Sorting whole numbers by some of their bits, several times faster than by comparing them."""

import numba
import numpy as np
from numba import uint32

_DIGIT_BITS = 11
_N_DIGITS = 2**_DIGIT_BITS


@numba.njit(nogil=True, cache=True)
def radix_sort(values: np.ndarray, spare: np.ndarray, first_bit: int, stop_bit: int) -> np.ndarray:
    """Two int64 arrays of one length are overwritten, and the one that ends sorted is returned."""
    for shift in range(first_bit, stop_bit, _DIGIT_BITS):
        starts = np.zeros(_N_DIGITS + 1, np.uint32)
        for value in values:
            starts[uint32((value >> shift & _N_DIGITS - 1) + 1)] += 1
        for digit in range(_N_DIGITS):
            starts[digit + 1] += starts[digit]
        for value in values:
            digit = uint32(value >> shift & _N_DIGITS - 1)
            spare[starts[digit]] = value
            starts[digit] += 1
        values, spare = spare, values
    return values
