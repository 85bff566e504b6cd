"""Score a bundle's candidate cuts a tile or a block at a time, each in one pass over the rows.

Each class is one run of rows, so a class is counted by comparing each row of its run with all the
candidates of the pass.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lane_blocks import BLOCK, load_block, repeated
from featscape.core.lanes import DEPTH, WIDTH, Lanes
from featscape.core.short_loops import inline, one_to_count_with
from featscape.scoring.models.tree import balanced, gini, variance
from featscape.scoring.models.tree.candidate_cuts import widened_counts
from featscape.scoring.models.tree.workspace import Cuts, Sums, times_drawn

# The square of a count of up to so many rows fits 16 bits, and 32 bits.
_MAX_ROWS_16_BITS = 2**8 - 1
_MAX_ROWS_32_BITS = 2**16 - 1
# With fewer rows, the spare lanes of a block cost more than the passes that it saves.
_MIN_ROWS_FOR_BLOCKS = 9
_TILE = DEPTH * WIDTH


@inline
def score_candidates(
    cuts: Cuts,
    draws: NDArray | None,
    rows: NDArray,
    size: int,
    n_classes: int,
    first_offset: int,
    end: int,
    min_leaf: int,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> Lanes:
    """Score the candidates from `first_offset` to `end`, and return each lane's best.

    A cut that leaves fewer than `min_leaf` rows on a side gets a score of 0.
    """
    top_scores = lanes.filled(lanes.load(cuts.scores, first_offset), 0)
    offset = first_offset
    while offset < end:
        n_scored = _TILE
        if sums is not None:
            variance.score_tile(cuts, sums, draws, rows, size, n_classes, offset, min_leaf)
        elif train_counts is not None:
            _score_weighted_tile(cuts, rows, n_classes, offset, min_leaf)
        # The first test is settled at compile time, and spares small tables the wide code.
        elif lanes.item_bits(cuts.ranks) > 16 and size > _MAX_ROWS_32_BITS:
            _score(cuts, draws, rows, size, n_classes, offset, min_leaf, np.int64, lanes.load_tile)
        elif (end - offset > _TILE) & (len(rows) >= _MIN_ROWS_FOR_BLOCKS):
            n_scored = BLOCK
            if size <= _MAX_ROWS_16_BITS:
                _score(cuts, draws, rows, size, n_classes, offset, min_leaf, np.uint16, load_block)
            else:
                _score(cuts, draws, rows, size, n_classes, offset, min_leaf, np.uint32, load_block)
        elif size <= _MAX_ROWS_16_BITS:
            _score(cuts, draws, rows, size, n_classes, offset, min_leaf, np.uint16, lanes.load_tile)
        else:
            _score(cuts, draws, rows, size, n_classes, offset, min_leaf, np.uint32, lanes.load_tile)
        for tile in range(offset, offset + n_scored, _TILE):
            top_scores = lanes.maximum(top_scores, _top_of_tile(cuts.scores, tile))
        offset += n_scored
    return top_scores


@inline
def _top_of_tile(scores: NDArray, offset: int) -> Lanes:
    """Return the highest score in each lane of a tile's four vectors."""
    first, second = lanes.load(scores, offset), lanes.load(scores, offset + WIDTH)
    third, fourth = lanes.load(scores, offset + 2 * WIDTH), lanes.load(scores, offset + 3 * WIDTH)
    return lanes.maximum(lanes.maximum(first, second), lanes.maximum(third, fourth))


@inline
def _score(
    cuts: Cuts,
    draws: NDArray | None,
    rows: NDArray,
    size: int,
    n_classes: int,
    offset: int,
    min_leaf: int,
    count_type: type[np.integer],
    load: Callable[..., Lanes],
) -> None:
    """Store the exact counts and the float32 scores of the candidates that `load` reads."""
    candidates = load(cuts.ranks, offset)
    zero = lanes.converted(lanes.filled(candidates, 0), count_type)
    right_sizes = left_squares = right_squares = zero
    begin = 0
    for end in cuts.class_ends[:n_classes]:
        going_right, class_size = _count_going_right(cuts, draws, rows, begin, end, candidates)
        class_right = lanes.converted(going_right, count_type)
        class_left = lanes.filled(zero, class_size) - class_right
        right_sizes += class_right
        left_squares += class_left * class_left
        right_squares += class_right * class_right
        begin = end
    left_sizes = lanes.filled(zero, size) - right_sizes
    lanes.store(cuts.left_sizes, offset, left_sizes)
    lanes.store(cuts.left_squares, offset, left_squares)
    lanes.store(cuts.right_squares, offset, right_squares)
    scores = gini.rough_scores(left_sizes, left_squares, right_squares, size, min_leaf, 0)
    lanes.store(cuts.scores, offset, scores)


@inline
def _score_weighted_tile(
    cuts: Cuts, rows: NDArray, n_classes: int, offset: int, min_leaf: int
) -> None:
    """Store the left sizes and the weighted scores of one tile of candidates.

    A forest balances its classes by how it draws, so here each row counts once.
    """
    candidates = lanes.load_tile(cuts.ranks, offset)
    right_sizes = lanes.filled(lanes.numbered(candidates), 0)
    zero = lanes.converted(right_sizes, np.float64)
    sides = balanced.Sides(zero, zero, zero, zero)
    begin = 0
    for run, end in enumerate(cuts.class_ends[:n_classes]):
        going_right, _ = _count_going_right(cuts, None, rows, begin, end, candidates)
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
    cuts: Cuts, draws: NDArray | None, rows: NDArray, begin: int, end: int, candidates: Lanes
) -> tuple[Lanes, int]:
    """Count the rows from `begin` to `end`: those that each candidate sends right, and all."""
    counts, size, one = lanes.filled(candidates, 0), 0, one_to_count_with()
    for place in range(begin, end):
        row_ranks = repeated(lanes.load(cuts.node_ranks, place * WIDTH), candidates)
        times = times_drawn(draws, rows[np.uint64(place)])
        counts = lanes.where(
            row_ranks > candidates, counts + (one if draws is None else times), counts
        )
        size += times
    return widened_counts(counts, cuts.node_ranks), size
