"""Measure how often an optimum stays one when the repeats are resampled.

A neighbour's *margin* in a resample is its drawn errors less the optimum's, plus the price of a
feature added or minus that of one dropped. With the two prices as two more columns beside the
draws, the margins of all resamples are one matrix product.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.layered.neighbours import by_size, count_within
from featscape.analysis.layered.neighbours import neighbours as capped_neighbours
from featscape.analysis.pooling import ErrorTable
from featscape.core.errors import FeatscapeError
from featscape.core.spaces import Cube, UpToSize
from featscape.core.subsets import BLOCK, blocks, single_features

# How many margins are computed at once: few enough to stay in the cache.
_MARGINS_AT_ONCE = 2**17
# A float32 holds every whole number below this.
_FLOAT32_EXACT = 2**24
# Rates tie if they are within this many units in the last place, for each repeat.
_RATE_SLACK = 4


def draw_resamples(repeats: int, resamples: int, seed: int) -> NDArray[np.int64]:
    """Return how many times each bootstrap resample (row) draws each repeat (column)."""
    if resamples < 1:
        raise FeatscapeError(f"resamples must be 1 or more, not {resamples}")
    if seed < 0:
        raise FeatscapeError(f"seed must be 0 or more, not {seed}")
    return np.random.default_rng(seed).multinomial(repeats, [1 / repeats] * repeats, resamples)


def share_staying_optimal(
    errors: ErrorTable,
    test_sizes: NDArray | None,
    epsilon: Fraction,
    with_empty: bool,
    space: Cube | UpToSize,
    ids: NDArray,
    draws: NDArray,
) -> NDArray[np.float64]:
    """Return, for each subset, the share of `draws` in which no neighbour has a lower energy."""
    repeats = len(errors)

    @cache
    def weights_for(highest_count: int) -> NDArray:
        if test_sizes is None:
            return _weights_for_rates(errors, epsilon, draws)
        return _weights_for_counts(test_sizes, highest_count, epsilon, draws)

    shares = np.empty(len(ids))
    for block, neighbours in _with_neighbours(space, ids, max(1, _MARGINS_AT_ONCE // len(draws))):
        optima = ids[block]
        own_errors, neighbour_errors = errors[:, optima], errors[:, neighbours]
        highest_count = 0
        if test_sizes is not None:
            highest_count = int(max(test_sizes.max(), own_errors.max(), neighbour_errors.max()))
        weights = weights_for(highest_count)
        # The terms are indexed by [flipped bit, column of the weights, optimum].
        terms = np.empty((len(neighbours), repeats + 2, len(optima)), weights.dtype)
        terms[:, :repeats] = neighbour_errors.swapaxes(0, 1)
        terms[:, :repeats] -= own_errors
        terms[:, -2] = neighbours > optima  # a feature is added
        terms[:, -1] = neighbours < optima  # a feature is dropped
        if not with_empty:  # the empty subset gets a margin of 0, and so beats nothing
            empty_bits, empty_columns = np.nonzero(neighbours == 0)
            terms[empty_bits, :, empty_columns] = 0
        narrowest = weights @ terms[0]
        for terms_of_bit in terms[1:]:
            np.minimum(narrowest, weights @ terms_of_bit, out=narrowest)
        shares[block] = (narrowest >= 0).mean(axis=0)
    return shares


def _with_neighbours(
    space: Cube | UpToSize, ids: NDArray, at_once: int
) -> Iterator[tuple[slice | NDArray, NDArray]]:
    """Yield some positions in `ids` at a time, with a column of neighbours for each."""
    if isinstance(space, Cube):
        for block in blocks(len(ids), at_once):
            yield block, ids[block] ^ single_features(space.n)[:, np.newaxis]
        return
    for positions in by_size(space, ids):
        degree = count_within(space, int(space.sizes(ids[positions[0]])), distance=1)
        for block in blocks(len(positions), max(1, min(at_once, BLOCK // degree))):
            yield positions[block], capped_neighbours(space, ids[positions[block]]).T


def _weights_for_rates(errors: ErrorTable, epsilon: Fraction, draws: NDArray) -> NDArray:
    """Return the draws with the prices of adding and dropping, both eased for rounding errors."""
    repeats = len(errors)
    price = np.full(len(draws), float(epsilon) * repeats)
    slack = _RATE_SLACK * repeats * float(np.spacing(np.abs(errors[:, :]).max()))
    return np.c_[draws, price + slack, slack - price]


def _weights_for_counts(
    test_sizes: NDArray, highest_count: int, epsilon: Fraction, draws: NDArray
) -> NDArray:
    """Return the draws with whole prices of adding and dropping, for counts up to the highest."""
    # A price above every difference of errors decides as any higher one does.
    highest_price = len(test_sizes) * highest_count + 1
    prices = [min(epsilon * rows, highest_price) for rows in (draws @ test_sizes).tolist()]
    # Errors are whole, so rounding a margin down does not change whether it is below 0.
    adding = [math.floor(price) for price in prices]
    dropping = [math.floor(-price) for price in prices]
    # Floats hold these integers exactly, and multiply far faster.
    dtype = np.float32 if 2 * highest_price < _FLOAT32_EXACT else np.float64
    return np.c_[draws, adding, dropping].astype(dtype)
