"""Score a bundle's candidate cuts a tile at a time, with one pass over the node's rows for each.

A tile holds DEPTH candidates for each of the bundle's WIDTH columns. Each class is one run of rows,
so a class is counted by comparing each row of its run with the whole tile.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import DEPTH, WIDTH, Lanes
from featscape.scoring.models.tree import balanced, variance
from featscape.scoring.models.tree.workspace import Cuts, Sums

# The square of a count of up to so many rows fits a signed integer of 16 bits, and of 32 bits.
_MAX_ROWS_16_BITS = 181
_MAX_ROWS_32_BITS = 46_340


@inline
def score_candidates(
    ranks: NDArray,
    cuts: Cuts,
    rows: NDArray,
    n_classes: int,
    first_offset: int,
    per_lane: int,
    min_leaf: int,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> Lanes:
    """Score the candidates in `cuts.ranks` from `first_offset` on, and return each lane's best.

    A cut that leaves fewer than `min_leaf` rows on a side gets a score of 0.
    """
    top_scores = lanes.filled(lanes.load(cuts.scores, first_offset), 0)
    for number in range(0, per_lane, DEPTH):
        offset = first_offset + number * WIDTH
        if sums is not None:
            variance.score_tile(ranks, cuts, sums, rows, n_classes, offset, min_leaf)
        elif train_counts is not None:
            _score_weighted_tile(ranks, cuts, rows, n_classes, offset, min_leaf)
        elif len(rows) <= _MAX_ROWS_16_BITS:
            _score_tile(ranks, cuts, rows, n_classes, offset, min_leaf, np.int16)
        # The first test is settled at compile time, and spares small tables the wide code.
        elif lanes.item_bits(ranks) == 16 or len(rows) <= _MAX_ROWS_32_BITS:
            _score_tile(ranks, cuts, rows, n_classes, offset, min_leaf, np.int32)
        else:
            _score_tile(ranks, cuts, rows, n_classes, offset, min_leaf, np.int64)
        for vector in range(DEPTH):
            top_scores = lanes.maximum(top_scores, lanes.load(cuts.scores, offset + vector * WIDTH))
    return top_scores


@inline
def _score_tile(
    ranks: NDArray,
    cuts: Cuts,
    rows: NDArray,
    n_classes: int,
    offset: int,
    min_leaf: int,
    count_type: type[np.integer],
) -> None:
    """Store the exact counts and the float32 scores of one tile of candidates."""
    candidates = lanes.load_tile(cuts.ranks, offset)
    zero = lanes.converted(lanes.filled(candidates, 0), count_type)
    right_sizes = left_squares = right_squares = zero
    begin = 0
    for end in cuts.class_ends[:n_classes]:
        going_right = _count_going_right(ranks, rows, begin, end, candidates)
        class_right = lanes.converted(going_right, count_type)
        class_left = lanes.filled(zero, end - begin) - class_right
        right_sizes += class_right
        left_squares += class_left * class_left
        right_squares += class_right * class_right
        begin = end
    left_sizes = lanes.filled(zero, len(rows)) - right_sizes
    lanes.store(cuts.left_sizes, offset, left_sizes)
    lanes.store(cuts.left_squares, offset, left_squares)
    lanes.store(cuts.right_squares, offset, right_squares)

    # score = (left_squares x R + right_squares x L) / (L x R)
    is_allowed = lanes.minimum(left_sizes, right_sizes) >= min_leaf
    left = lanes.converted(left_sizes, np.float32)
    right = lanes.filled(left, len(rows)) - left
    left_term = lanes.converted(left_squares, np.float32) * right
    right_term = lanes.converted(right_squares, np.float32) * left
    scores = (left_term + right_term) / (left * right)
    lanes.store(cuts.scores, offset, lanes.where(is_allowed, scores, 0))


@inline
def _score_weighted_tile(
    ranks: NDArray, cuts: Cuts, rows: NDArray, n_classes: int, offset: int, min_leaf: int
) -> None:
    """Store the left sizes and the weighted scores of one tile of candidates."""
    candidates = lanes.load_tile(cuts.ranks, offset)
    right_sizes = lanes.filled(candidates, 0)
    zero = lanes.converted(right_sizes, np.float64)
    sides = balanced.Sides(zero, zero, zero, zero)
    begin = 0
    for run, end in enumerate(cuts.class_ends[:n_classes]):
        going_right = _count_going_right(ranks, rows, begin, end, candidates)
        class_right = lanes.converted(going_right, np.float64)
        class_left = lanes.filled(zero, end - begin) - class_right
        weight = cuts.weights[run]
        sides = balanced.add_class(sides, class_left * weight, class_right * weight)
        right_sizes += going_right
        begin = end
    left_sizes = lanes.filled(right_sizes, len(rows)) - right_sizes
    is_allowed = lanes.minimum(left_sizes, right_sizes) >= min_leaf
    scores = lanes.where(is_allowed, balanced.tile_scores(sides), 0)
    lanes.store(cuts.left_sizes, offset, left_sizes)
    lanes.store(cuts.weighted_scores, offset, scores)
    lanes.store(cuts.scores, offset, scores)


@inline
def _count_going_right(
    ranks: NDArray, rows: NDArray, begin: int, end: int, candidates: Lanes
) -> Lanes:
    """Count how many of `rows[begin:end]` each candidate of a tile sends right."""
    counts = lanes.filled(candidates, 0)
    for place in range(begin, end):
        row_ranks = lanes.tiled(lanes.load(ranks, rows[np.uint64(place)] * WIDTH))
        counts = lanes.where(row_ranks > candidates, counts + 1, counts)
    return counts
