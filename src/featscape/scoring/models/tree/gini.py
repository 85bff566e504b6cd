"""A cut, and which of two is better.

A cut that sends L rows left and R right has the lowest Gini impurity when it has the highest

    score = (sum of squared class counts on the left) / L + (the same on the right) / R.

That is compared as a fraction of integers, so ties are true ties. `sizes` is None, or the training
rows of each class if the classes are to weigh the same (see weighted.py). Numba compiles the two
cases apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDTH
from featscape.scoring.models.tree import weighted
from featscape.scoring.models.tree.workspace import MAX_CUTS


class Cut(NamedTuple):
    slot: int
    rank: int  # the highest that goes left
    lefts: int
    numerator: int
    denominator: int


@inline
def beats(cut: Cut, other: Cut, sizes: NDArray | None) -> bool:
    if sizes is not None:
        return cut.numerator > other.numerator + weighted.ROUNDING
    return lanes.product_exceeds(cut.numerator, other.denominator, other.numerator, cut.denominator)


@inline
def make_cut(
    slot: int, rank: int, lefts: int, rights: int, left_squares: int, right_squares: int
) -> Cut:
    return Cut(slot, rank, lefts, left_squares * rights + right_squares * lefts, lefts * rights)


@inline
def candidate_at(slot: int, number: int) -> np.uint64:
    return np.uint64(((slot // WIDTH) * MAX_CUTS + number) * WIDTH + slot % WIDTH)
