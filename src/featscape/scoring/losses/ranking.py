"""Count the misranked pairs of test rows, which 1 - AUC is made of, for several subsets at once.

Each subset has a lane. A *key* is a score whose last bit is replaced by the row's class. One pass
over the sorted keys counts the pairs: 2 for each in which class 0 scores higher, and 1 for a tie.
With weights, each row's units travel with its key, and a pair counts their product times as much.

A *short key* is the same in 32 bits, and sorts several times faster. Rounding never reverses two
scores, so short keys give the same count, unless rows of different classes tie in them.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, routine
from featscape.core.integer_ops import Definition, Values, operation
from featscape.core.lanes import WIDE, WIDTH, Lanes
from featscape.core.vector_type import LANE_NUMBER, Vector
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.sorting_network import (
    GROUP,
    MAX_SHORT_KEY,
    fill_spare_rows,
    sort_lanes,
    sort_short_keys,
)
from featscape.scoring.models.arithmetic import aligned

# So many subsets are counted in the time of one.
BLOCK = WIDTH
# Infinity with its last bit set would be NaN.
_MAX_SCORE = 1e300
# With more test rows, two short keys would too often tie.
_MAX_ROWS_FOR_SHORT_KEYS = 1024


class Ranking(NamedTuple):
    """A ranking is the memory that `add_misranked` works in."""

    keys: NDArray[np.float64]  # [test row, lane]
    units: NDArray[np.float64]  # [test row, lane]
    counts: NDArray[np.int64]  # [lane]
    truths: NDArray[np.int64]  # [test row]: its class


def make_ranking(n_test: int) -> Ranking:
    """Allocate the memory to rank up to `n_test` rows. A loss that needs no scores may pass 0."""
    n_rows = 1 << (max(n_test, GROUP) - 1).bit_length()
    keys, units = aligned(2, n_rows, BLOCK)
    return Ranking(keys, units, np.zeros(BLOCK, np.int64), np.zeros(n_test, np.int64))


@routine
def add_misranked(
    loss: CompiledLoss, ranking: Ranking, rows: NDArray, scores: NDArray, totals: NDArray
) -> None:
    """Add the misranked pairs of `scores[subset, test]` to `totals[subset]`, for every subset.

    `rows[test]` is a test row's place in the table, and `scores` may have spare columns after the
    last. It may be any view, such as a transposed one, and is left as it is.
    """
    n_test = len(rows)
    for test in range(n_test):
        ranking.truths[test] = loss.truths[np.uint64(rows[test])]
    fill_spare_rows(ranking.keys, n_test)
    for first in range(0, len(scores), BLOCK):
        for test in range(n_test):
            _set_keys(ranking, test, _column(scores, first, test), ranking.truths[test])
        _count_block(loss, ranking, rows)
        for lane in range(min(BLOCK, len(scores) - first)):
            totals[first + lane] += ranking.counts[lane]


@routine
def rank_lanes(
    loss: CompiledLoss,
    ranking: Ranking,
    rows: NDArray,
    scores: NDArray,
    sign: float,
    wanted: int,
    counts: NDArray,
) -> None:
    """Set `counts[lane]` to the misranked pairs of `sign` x `scores[test x lane]`.

    The lanes are those of a wide vector, and only those in the mask `wanted` need come out right.
    """
    n_test = len(rows)
    for test in range(n_test):
        ranking.truths[test] = loss.truths[np.uint64(rows[test])]
    if not loss.is_weighted and n_test <= _MAX_ROWS_FOR_SHORT_KEYS:
        wanted &= _count_by_short_keys(ranking, n_test, scores, sign, counts)
    for first in range(0, WIDE, BLOCK):
        if (wanted >> first) & ((1 << BLOCK) - 1):
            fill_spare_rows(ranking.keys, n_test)
            for test in range(n_test):
                block = lanes.load(scores, test * WIDE + first) * sign
                _set_keys(ranking, test, block, ranking.truths[test])
            _count_block(loss, ranking, rows)
            lanes.store(counts, first, lanes.load(ranking.counts, 0))


@inline
def _count_by_short_keys(
    ranking: Ranking, n_test: int, scores: NDArray, sign: float, counts: NDArray
) -> int:
    """Fill `counts`, and return a mask of the lanes in which a tie leaves that in doubt."""
    keys = ranking.keys.view(np.int32)
    zeros = lanes.filled(lanes.load_wide(keys, 0), 0)
    for test in range(n_test):
        score = lanes.viewed(_score_bits(lanes.load_wide(scores, test * WIDE) * sign), np.float64)
        bits = lanes.viewed(lanes.converted(score, np.float32), np.int32)
        # As integers, the bits of floats are in order only if they are positive.
        ordered = lanes.where(bits < 0, zeros - (bits & MAX_SHORT_KEY), bits)
        lanes.store(keys, test * WIDE, (ordered & -2) | ranking.truths[test])
    sort_short_keys(keys, n_test)
    count = positives = ties = zeros
    previous = lanes.load_wide(keys, 0)
    for test in range(n_test):
        key = lanes.load_wide(keys, test * WIDE)
        truth = key & 1
        count = lanes.where(truth == 0, count + positives, count)
        ties = lanes.where(key == previous + 1, ties | truth, ties)
        positives += truth
        previous = key
    lanes.store(counts, 0, count * 2)
    return lanes.as_bits(ties != 0)


@inline
def _score_bits(scores: Lanes) -> Lanes:
    """Return the bits of each score, made finite and with the last bit cleared."""
    scores = scores + 0.0  # which turns -0 into 0
    scores = lanes.minimum(lanes.maximum(scores, -_MAX_SCORE), _MAX_SCORE)
    return lanes.viewed(scores, np.int64) & -2


@inline
def _set_keys(ranking: Ranking, test: int, scores: Lanes, truth: int) -> None:
    """Store the keys of a test row of class `truth`, given its score in each lane."""
    lanes.store(ranking.keys, test * BLOCK, lanes.viewed(_score_bits(scores) | truth, np.float64))


@operation
def _column(
    _: object, matrix: types.Array, first: types.Integer, column: types.Integer
) -> Definition:
    """Return `matrix[first : first + BLOCK, column]` as a vector. The last row fills it up."""
    result = Vector(types.float64, BLOCK)

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: Values) -> ir.Value:
        array = context.make_array(matrix)(context, builder, args[0])
        n_rows = builder.extract_value(array.shape, 0)
        vector = context.get_value_type(result)(None)
        for lane in range(BLOCK):
            row = builder.add(args[1], n_rows.type(lane))
            last = builder.sub(n_rows, n_rows.type(1))
            row = builder.select(builder.icmp_signed("<", row, last), row, last)
            pointer = cgutils.get_item_pointer(
                context,
                builder,
                matrix,
                array,
                [row, args[2]],
                boundscheck=context.enable_boundscheck,
            )
            number = context.cast(builder, builder.load(pointer), matrix.dtype, types.float64)
            vector = builder.insert_element(vector, number, LANE_NUMBER(lane))
        return vector

    return result(matrix, types.intp, types.intp), code


@routine
def _count_block(loss: CompiledLoss, ranking: Ranking, rows: NDArray) -> None:
    """Sort each lane of `ranking.keys`, and count its misranked pairs."""
    # Each constant gives its case machine code of its own.
    if loss.is_weighted:
        for test, row in enumerate(rows):
            units = lanes.filled(lanes.load(ranking.units, 0), loss.row_units[row])
            lanes.store(ranking.units, test * BLOCK, units)
        sort_lanes(ranking.keys, ranking.units, len(rows), True)
        _count_sorted(ranking, len(rows), True)
    else:
        sort_lanes(ranking.keys, ranking.units, len(rows), False)
        _count_sorted(ranking, len(rows), False)


@inline
def _count_sorted(ranking: Ranking, n_test: int, is_weighted: bool) -> None:
    """Fill `ranking.counts` from the sorted keys. Without weights, each row has one unit."""
    # Of the rows so far, the `lower` ones are those that do not tie with this one.
    #   a negative adds 2 x lower positives + tied positives = positives + lower positives
    #   a positive adds tied negatives = negatives - lower negatives
    zeros = lanes.filled(lanes.load(ranking.counts, 0), 0)
    count = negatives = positives = lower_negatives = lower_positives = previous = zeros
    for test in range(n_test):
        bits = lanes.viewed(lanes.load(ranking.keys, test * BLOCK), np.int64)
        score, is_positive = bits & -2, (bits & 1) == 1
        lower_negatives = lanes.where(score == previous, lower_negatives, negatives)
        lower_positives = lanes.where(score == previous, lower_positives, positives)
        previous = score
        units = zeros + 1
        if is_weighted:
            units = lanes.converted(lanes.load(ranking.units, test * BLOCK), np.int64)
        pairs = lanes.where(is_positive, negatives - lower_negatives, positives + lower_positives)
        count += pairs * units
        positives += lanes.where(is_positive, units, 0)
        negatives += lanes.where(is_positive, 0, units)
    lanes.store(ranking.counts, 0, count)
