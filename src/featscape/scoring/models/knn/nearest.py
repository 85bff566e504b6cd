"""Find how far the k-th nearest row is, for a wide vector of subsets side by side.

A row is *tied* if it is as far as the k-th, *nearer* if it comes before those, and *within* if it
is either. The tied rows divide evenly among them the part that the nearer ones leave. So no
prediction depends on the order of the rows.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE, Lanes

# Squared distances are float32, and tie if they differ by no more than this share.
_TIE_TOLERANCE = 1e-6
# Bounds are widened by this factor. They are added in another order than distances, and a row
# that ties must stay too.
SLACK = 1 + 1e-4
# One pass of `kth_smallest` holds this many vectors in registers.
_RANKS_PER_PASS = 5


@inline
def tie_range(distances: NDArray, n_voters: int, k: int, scratch: NDArray) -> tuple[Lanes, Lanes]:
    """Return the least and the greatest distance that ties with the k-th, in each lane.

    `distances` holds a wide vector for each voter, and `scratch` is as large.
    """
    kth_distance = kth_smallest(distances, n_voters, k, scratch)
    return kth_distance * (1 - _TIE_TOLERANCE), kth_distance * (1 + _TIE_TOLERANCE)


@inline
def kth_smallest(values: NDArray, n_vectors: int, k: int, scratch: NDArray) -> Lanes:
    """Return the k-th smallest value in each lane of the first `n_vectors` wide vectors.

    A pass keeps the five smallest. For a larger k, the others go through `scratch` to another pass.
    """
    # Floats that are not negative sort as their bits do, and integers are compared sooner.
    infinities = lanes.viewed(lanes.filled(lanes.load_wide(values, 0), np.inf), np.int32)
    while True:
        first = second = third = fourth = fifth = infinities
        for offset in range(0, n_vectors * WIDE, WIDE):
            # This is insertion sort: each rank keeps the smaller value, and passes on the larger.
            value = lanes.viewed(lanes.load_wide(values, offset), np.int32)
            first, value = lanes.minimum(first, value), lanes.maximum(first, value)
            second, value = lanes.minimum(second, value), lanes.maximum(second, value)
            third, value = lanes.minimum(third, value), lanes.maximum(third, value)
            fourth, value = lanes.minimum(fourth, value), lanes.maximum(fourth, value)
            if k > _RANKS_PER_PASS:
                lanes.store(scratch, offset, lanes.viewed(lanes.maximum(fifth, value), np.float32))
            fifth = lanes.minimum(fifth, value)
        if k <= _RANKS_PER_PASS:
            break
        values = scratch
        k -= _RANKS_PER_PASS
    kth = first
    for rank, value in enumerate((second, third, fourth, fifth), 2):
        if k == rank:
            kth = value
    return lanes.viewed(kth, np.float32)


@inline
def bound_kth_smallest(values: NDArray, count: int, k: int, scratch: NDArray) -> float:
    """Return an upper bound on the k-th smallest of `count` values, which is seldom far above it.

    The wide vector that follows those values is overwritten.
    """
    lanes.store(values, count, lanes.filled(lanes.load_wide(values, 0), np.inf))
    # Each lane offers its value of this rank. Together the lanes then cover 2k values or more.
    rank = (2 * k + WIDE - 1) // WIDE
    candidates = kth_smallest(values, (count + WIDE - 1) // WIDE, rank, scratch)
    # A candidate that is no smaller than j candidates is no smaller than j x rank values.
    lanes.store(scratch, 0, candidates)
    n_covered = lanes.filled(lanes.numbered(candidates), 0)
    for lane in range(WIDE):
        n_covered += lanes.converted(candidates >= scratch[lane], np.int32)
    return lanes.least(lanes.where(n_covered * rank >= k, candidates, np.inf))
