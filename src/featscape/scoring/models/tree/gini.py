"""Describe a cut, and decide which of two is better.

A cut that sends L rows left and R right has the lowest Gini impurity when it has the highest

    score = (sum of squared class counts on the left) / L + (the same on the right) / R.

That is compared as a fraction of integers, so ties are true ties. If the classes are to weigh the
same, the score is a float instead (see balanced.py).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import Lanes

# Weighted scores tie if they are within so many units of the last place: about one part in 10**13.
_WEIGHTED_TOLERANCE = 512
# A float32 score is within 1e-6 of the truth, so one below this share of another is truly lower.
CLOSE = np.float32(1 - 1e-5)
# Two scores of n rows differ by at least 16 / n**5 of their size, or else not at all. Up to so many
# rows, that is more than float32 rounds away.
MAX_ROWS_EXACT_IN_FLOAT32 = 40


class Cut(NamedTuple):
    """A Cut sends left the `left_size` rows that have at most `rank` in `track`.

    Its score is `numerator / denominator`, unless it comes from `make_weighted_cut`.
    """

    track: int
    rank: int
    left_size: int
    numerator: int
    denominator: int


@inline
def no_cut(track: int) -> Cut:
    """Return a cut with a score of 0, which every real cut beats."""
    return Cut(track, 0, 0, 0, 1)


@inline
def make_cut(
    track: int, rank: int, left_size: int, right_size: int, left_squares: int, right_squares: int
) -> Cut:
    """Return a cut with its exact score, given each side's sum of squared class counts."""
    numerator = left_squares * right_size + right_squares * left_size
    return Cut(track, rank, left_size, numerator, left_size * right_size)


@inline
def rough_scores(
    left_sizes: Lanes,
    left_squares: Lanes,
    right_squares: Lanes,
    size: int,
    min_leaf: int,
    no_score: int,
) -> Lanes:
    """Return the float32 scores of many cuts, with `no_score` where a side has too few rows."""
    # score = (left_squares x R + right_squares x L) / (L x R)
    is_allowed = lanes.minimum(left_sizes, lanes.filled(left_sizes, size) - left_sizes) >= min_leaf
    left = lanes.converted(left_sizes, np.float32)
    right = lanes.filled(left, size) - left
    left_term = lanes.converted(left_squares, np.float32) * right
    right_term = lanes.converted(right_squares, np.float32) * left
    return lanes.where(is_allowed, (left_term + right_term) / (left * right), no_score)


@inline
def make_weighted_cut(track: int, rank: int, left_size: int, score: float) -> Cut:
    """Return a cut whose numerator holds the bits of its weighted score.

    The bits of a positive float rise with it, a step for each unit of the last place.
    """
    return Cut(track, rank, left_size, int(np.float64(score).view(np.int64)), 1)


@inline
def beats(cut: Cut, other: Cut, train_counts: NDArray | None) -> bool:
    """Tell whether `cut` has a strictly higher score than `other`."""
    if train_counts is not None:
        return cut.numerator > other.numerator + _WEIGHTED_TOLERANCE
    return lanes.product_exceeds(cut.numerator, other.denominator, other.numerator, cut.denominator)


@inline
def is_preferred(cut: Cut, other: Cut, wins_ties: bool, train_counts: NDArray | None) -> bool:
    """Tell whether `cut` beats `other`, or else ties with it and `wins_ties`."""
    is_no_worse = not beats(other, cut, train_counts)
    return beats(cut, other, train_counts) | (wins_ties & is_no_worse)
