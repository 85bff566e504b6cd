"""Score cuts by the variance that they explain: for numbers, and for classes with row weights.

Each training row has a weight and a *moment*, which is its weight times its number. With W the sum
of the weights on a side of a cut, and M that of the moments,

    score = (M_left x W_right - M_right x W_left)**2 / (W_left x W_right x W**2).

Gini impurity is the variance of numbers that are 1 in one class and 0 in the others. So with
classes, a row's moment is its weight, and the squares of all classes are added up.

Weights and moments are rounded just so far that every sum of them is exact. A cut therefore has the
same sums however its rows were added up, and so the same score in every subcube. That score is
rounded to float32, and cuts tie if they are then equal.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.short_loops import inline
from featscape.scoring.models.tree.candidate_cuts import widened_counts
from featscape.scoring.models.tree.workspace import Cuts, Sums, Table, times_drawn

# Lower scores are only the rounding of a cut that explains nothing, and are raised to this one.
MIN_SCORE = np.float32(2.0**-64)
# No weight is a smaller share of all, so that none is rounded to 0.
_MIN_WEIGHT_SHARE = 2.0**-48
# The stride of lane_sort.py exceeds the largest moment so many times, even after its rounding.
_STRIDE_PER_MOMENT = 2.5
# A key of lane_sort.py holds a number of draws below this.
DRAWS_RADIX = 8
_EXPONENT_BITS = 0x7FF << 52


@inline
def prepare(table: Table, train: NDArray, class_weights: NDArray, sums: Sums | None) -> None:
    """Fill `sums` for a split's training rows, unless it is None."""
    if sums is not None:
        if sums.is_weighted:
            weigh_rows(table, train, class_weights, sums.weights)
            total = 0.0
            for place in range(len(train)):
                total += sums.weights[place]
            rounder = _rounder(4 * total)  # which no single weight comes near
            for place in range(len(train)):
                weight = max(sums.weights[place], _MIN_WEIGHT_SHARE * total)
                sums.weights[place] = (weight + rounder) - rounder

        if table.is_numeric:
            largest = 0.0
            for place, row in enumerate(train):
                sums.numbers[place] = table.numbers[np.uint64(row)]
                largest = max(largest, abs(sums.weights[place] * sums.numbers[place]))
            sums.stride[0] = _power_of_two_above(_STRIDE_PER_MOMENT * largest)
            # This bounds every key of lane_sort.py, and every sum of moments.
            rounder = _rounder(sums.stride[0] * DRAWS_RADIX * len(table.labels))
            for place in range(len(train)):
                moment = sums.weights[place] * sums.numbers[place]
                sums.moments[place] = (moment + rounder) - rounder


@inline
def _power_of_two_above(number: float) -> float:
    """Return the lowest power of two that exceeds a positive number."""
    exponent_bits = np.float64(number).view(np.int64) & _EXPONENT_BITS
    return 2 * float(np.int64(exponent_bits).view(np.float64))


@inline
def _rounder(bound: float) -> float:
    """Return what to add to small numbers and take away again, for exact sums up to `bound`."""
    return 0.75 * _power_of_two_above(bound)


@inline
def weigh_rows(table: Table, train: NDArray, class_weights: NDArray, weights: NDArray) -> None:
    """Fill `weights[training row]`. If classes are balanced, those of each class add up to 1."""
    for place, row in enumerate(train):
        weights[place] = table.weights[np.uint64(row)]
    if table.is_balanced:
        class_weights[:] = 0
        for place, row in enumerate(train):
            class_weights[table.labels[row]] += weights[place]
        for place, row in enumerate(train):
            weights[place] /= class_weights[table.labels[row]]


@inline
def add_up_node(
    sums: Sums, draws: NDArray | None, rows: NDArray, size: int, class_ends: NDArray
) -> None:
    """Fill `sums.run_moments` and `sums.node_weight` for a node's rows."""
    begin = 0
    for run, end in enumerate(class_ends):
        sums.run_moments[run] = total_of(sums.moments, draws, rows[begin:end])
        begin = end
    sums.node_weight[0] = total_of(sums.weights, draws, rows) if sums.is_weighted else size


@inline
def total_of(amounts: NDArray, draws: NDArray | None, rows: NDArray) -> float:
    """Return the sum of the weights or the moments of some training rows."""
    total = 0.0
    for row in rows:
        total += amounts[row] * times_drawn(draws, row)
    return total


@inline
def mean(sums: Sums, draws: NDArray | None, rows: NDArray) -> float:
    """Return the weighted mean of the numbers of some training rows."""
    total = 0.0
    for row in rows:
        for _ in range(times_drawn(draws, row)):
            total += float(sums.weights[row] * sums.numbers[row])
    return total / total_of(sums.weights, draws, rows)


@inline
def squared_gap(moment: Lanes, run_moment: float, weight: Lanes, other_weight: Lanes) -> Lanes:
    """Return a run's term of the score, for one cut or a tile of them.

    `moment` and `weight` are those of one side. The other side would give the same bits.
    """
    gap = moment * other_weight + (moment - run_moment) * weight
    return gap * gap


@inline
def unrounded_score(
    squared_gaps: Lanes, weight: Lanes, other_weight: Lanes, node_weight: float
) -> Lanes:
    """Return the score in float64, for one cut or a tile of them."""
    return squared_gaps / ((weight * other_weight) * (node_weight * node_weight))


@inline
def score_tile(
    cuts: Cuts,
    sums: Sums,
    draws: NDArray | None,
    rows: NDArray,
    size: int,
    n_runs: int,
    offset: int,
    min_leaf: int,
) -> None:
    """Store the left sizes and the scores of one tile of candidates."""
    candidates = lanes.load_tile(cuts.ranks, offset)
    ranks, node_weight = cuts.node_ranks, sums.node_weight[0]
    if n_runs > 1:  # These are classes, whose moments add up to the weight.
        right_sizes = lanes.filled(lanes.numbered(candidates), 0)
        right, begin = lanes.converted(right_sizes, np.float64), 0
        for run, end in enumerate(cuts.class_ends[:n_runs]):
            run_ranks, run_rows = ranks[begin * WIDTH :], rows[begin:end]
            counts, moments = _sum_going_right(run_ranks, draws, run_rows, candidates, sums.moments)
            lanes.store(sums.right_moments[run], 0, moments)
            right_sizes, right, begin = right_sizes + counts, right + moments, end
    else:
        right_sizes, moments = _sum_going_right(ranks, draws, rows, candidates, sums.moments)
        lanes.store(sums.right_moments, 0, moments)
        right = lanes.converted(right_sizes, np.float64)
        if sums.is_weighted:
            _, right = _sum_going_right(ranks, draws, rows, candidates, sums.weights)

    left, squared_gaps = lanes.filled(right, node_weight) - right, lanes.filled(right, 0)
    for run in range(n_runs):
        moments = lanes.load_tile(sums.right_moments[run], 0)
        squared_gaps += squared_gap(moments, sums.run_moments[run], right, left)
    left_sizes = lanes.filled(right_sizes, size) - right_sizes
    is_allowed = lanes.minimum(left_sizes, right_sizes) >= min_leaf
    scores = lanes.converted(unrounded_score(squared_gaps, right, left, node_weight), np.float32)
    lanes.store(cuts.left_sizes, offset, left_sizes)
    lanes.store(cuts.scores, offset, lanes.where(is_allowed, lanes.maximum(scores, MIN_SCORE), 0))


@inline
def _sum_going_right(
    node_ranks: NDArray, draws: NDArray | None, rows: NDArray, candidates: Lanes, amounts: NDArray
) -> tuple[Lanes, Lanes]:
    """Count the rows that each candidate of a tile sends right, and add up their `amounts`."""
    counts = lanes.filled(candidates, 0)
    totals = lanes.converted(counts, np.float64)
    for place, row in enumerate(rows):
        goes_right = lanes.tiled(lanes.load(node_ranks, place * WIDTH)) > candidates
        times = times_drawn(draws, row)
        counts = lanes.where(goes_right, counts + times, counts)
        totals = lanes.where(goes_right, totals + amounts[row] * times, totals)
    return widened_counts(counts, node_ranks), totals
