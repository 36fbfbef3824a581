"""Each person's RDM against the mean ranks of the others, and of everyone.

Doubled centred ranks are whole numbers, so their sums can be sorted digit by digit, and tied sums
stay tied. Each sum carries the person's own rank through that sort, in its low bits.
"""

import numba
import numpy as np

from ...stats._radix import radix_sort

_OWN_BITS = 26  # enough for the pairs of 5,000 words


def pooled_fits(ranks: np.ndarray) -> tuple[float, float]:
    """The mean of Spearman's rho with the others, and with all, from ``unit_ranks`` by person."""
    n_people, n_pairs = ranks.shape
    total, packed, spare = np.zeros((3, n_pairs), np.int64)
    scales = [_whole_scale(own) for own in ranks]
    for own, scale in zip(ranks, scales, strict=True):
        _add(own, scale, total)
    total += n_people * n_pairs  # so that no sum is negative
    stop_bit = _OWN_BITS + (2 * n_people * n_pairs).bit_length()

    def fit(own: np.ndarray, scale: float, is_taken_out: bool) -> float:
        _pack(total, own, scale, is_taken_out, packed)
        return _with_ranks(radix_sort(packed, spare, _OWN_BITS, stop_bit)) / scale

    lower = np.mean([fit(own, scale, True) for own, scale in zip(ranks, scales, strict=True)])
    mean = ranks.mean(axis=0)  # its product with any ranks is the mean of everyone's products
    return float(lower), fit(mean, 2 ** (_OWN_BITS - 2) / (float(abs(mean).max()) or 1), False)


def _whole_scale(own: np.ndarray) -> float:
    """What makes unit ranks whole. The lowest is then its count minus the number of pairs."""
    lowest = own.min()
    return (np.count_nonzero(own == lowest) - len(own)) / float(lowest)


@numba.njit(nogil=True, cache=True)
def _add(own: np.ndarray, scale: float, total: np.ndarray) -> None:
    for pair in range(len(total)):
        total[pair] += np.int32(np.rint(own[pair] * scale))


@numba.njit(nogil=True, cache=True)
def _pack(
    total: np.ndarray, own: np.ndarray, scale: float, is_taken_out: bool, packed: np.ndarray
) -> None:
    for pair in range(len(total)):
        whole = np.int32(np.rint(own[pair] * scale))
        pooled = total[pair] - whole if is_taken_out else total[pair]
        packed[pair] = (pooled << _OWN_BITS) + whole + 2 ** (_OWN_BITS - 1)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _with_ranks(ordered: np.ndarray) -> float:
    """The product of the low bits with the unit ranks of the high ones; NaN if all are tied."""
    n = len(ordered)
    product = ties = 0.0
    previous, n_tied, own_of_tied = -1, 0, 0
    for place in range(n):
        pooled, own = ordered[place] >> _OWN_BITS, ordered[place] & 2**_OWN_BITS - 1
        own -= 2 ** (_OWN_BITS - 1)
        # A value that joins a tie lifts the others' ranks by a half, and lowers its own.
        kept = -int(pooled == previous)  # a mask, since a branch would be mispredicted
        n_tied, own_of_tied = kept & n_tied, kept & own_of_tied
        product += own * (2 * place - n_tied - (n - 1)) + own_of_tied
        ties += n_tied * (n_tied + 1)
        previous, n_tied, own_of_tied = pooled, n_tied + 1, own_of_tied + own
    if n_tied == n:
        return np.nan
    return product / np.sqrt((float(n) ** 3 - n) / 3 - ties)
