"""How often an optimum stays one when the repeats are resampled."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.core.subsets import blocks

# Margins in one block: few enough to stay in the cache.
_MARGINS = 2**17


def draw_resamples(repeats: int, resamples: int, seed: int) -> NDArray[np.int64]:
    """How many times each bootstrap resample (row) draws each repeat (column)."""
    if resamples < 1:
        raise FeatscapeError(f"resamples must be 1 or more, not {resamples}")
    if seed < 0:
        raise FeatscapeError(f"seed must be 0 or more, not {seed}")
    return np.random.default_rng(seed).multinomial(repeats, [1 / repeats] * repeats, resamples)


def share_staying_optimal(
    errors: Any,
    test_sizes: NDArray | None,
    epsilon: Fraction,
    with_empty: bool,
    subsets: NDArray,
    draws: NDArray,
) -> NDArray[np.float64]:
    """For each of `subsets`, the share of `draws` in which no neighbour has a lower energy."""
    repeats, n = len(errors), errors.shape[1].bit_length() - 1
    # A neighbour's margin is its drawn errors less the subset's, plus the price of a feature
    # added or minus that of one dropped. With the prices as two more columns, that is one product.
    if test_sizes is None:
        price = np.full(len(draws), float(epsilon) * repeats)
        largest = np.abs(errors[:, :]).max()
        slack = 4 * repeats * float(np.spacing(largest))
        weights = np.c_[draws, price + slack, slack - price]
    else:
        # Errors are whole, so a price can be rounded. One above any difference is as good as more.
        ceiling = repeats * int(test_sizes.max()) + 1
        prices = [min(epsilon * rows, ceiling) for rows in (draws @ test_sizes).tolist()]
        weights = np.c_[draws, [math.floor(p) for p in prices], [-math.ceil(p) for p in prices]]
        # Floats hold these integers exactly, and multiply far faster.
        weights = weights.astype(np.float32 if 2 * ceiling < 2**24 else np.float64)

    flips = 1 << np.arange(n)[:, np.newaxis]
    shares = np.empty(len(subsets))
    for block in blocks(len(subsets), max(1, _MARGINS // len(draws))):
        own = subsets[block]
        neighbours = own ^ flips
        terms = np.empty((n, repeats + 2, len(own)), weights.dtype)
        terms[:, :repeats] = errors[:, neighbours].swapaxes(0, 1)
        terms[:, :repeats] -= errors[:, own]
        terms[:, -2], terms[:, -1] = neighbours > own, neighbours < own
        if not with_empty:
            terms *= (neighbours != 0)[:, np.newaxis]
        narrowest = weights @ terms[0]
        for flipped in terms[1:]:
            np.minimum(narrowest, weights @ flipped, out=narrowest)
        shares[block] = (narrowest >= 0).mean(axis=0)
    return shares
