"""Prepare the columns of one split for least squares, and multiply them with each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, routine
from featscape.core.lanes import WIDE, WIDTH
from featscape.scoring.draws import Splitting
from featscape.scoring.levels import MAX_ONE_HOT_LEVELS
from featscape.scoring.models.arithmetic import aligned, dot, four_dots, padded, round_up
from featscape.scoring.preprocessing import Columns, coder_for, prepare_column
from featscape.scoring.target_code import Coder

# The penalty is at least this share of the training rows' weight. It outweighs the rounding error
# of a cross-product, so collinear columns get the fit with the smallest coefficients.
_MIN_PENALTY = 1e-13
# With more columns than rows, the penalty decides much of a fit, and rounding must matter less.
_MIN_PENALTY_IF_WIDE = 1e-11
# Sums are made over so many rows at a time, which keeps both rounding errors and reads short.
ROWS_PER_SUM = 1024
_DOTS_AT_ONCE = 4
# A test value stops at so many standard deviations, which keeps every product finite.
_MAX_VALUE = 1e15
# The inverse of a smaller range could overflow.
_MIN_RANGE = 1e-300


class Regression(NamedTuple):
    """A regression holds what is the same for all splits and subsets."""

    table: Columns
    order: NDArray[np.int64]  # the table's columns, from the last to be eliminated to the first
    first_positions: NDArray[np.int64]  # [column]: its first position among all the table's
    truths: NDArray[np.float64]  # [row]
    weights: NDArray[np.float64]  # [row], in training
    row_units: NDArray[np.float64]  # [row]: its weight in testing
    alpha: float
    n_positions: int  # of the whole table


class Prepared(NamedTuple):
    """These arrays hold one split's columns, centred on the weighted means of the training rows.

    Each training value is multiplied by the root of its row's weight. The training places and the
    test places are each padded with zeros to whole wide vectors.
    """

    Z: NDArray[np.float64]  # [position, place]
    rows: NDArray[np.int64]  # [place]: its row of the table
    weights: NDArray[np.float64]  # [place]; 0 in the padding
    factors: NDArray[np.float64]  # [place]: what its values are multiplied by
    positions: NDArray[np.int64]  # 0, 1, 2, ...
    # These two are scratch space for `prepare_column`.
    variances: NDArray[np.float64]
    coder: Coder


class Extent(NamedTuple):
    """An extent says what `prepare` filled, and what it found."""

    n_positions: int
    tests_start: int  # the first test place
    n_test: int
    penalty: float  # what is added to each column's sum of squares


def make_prepared(table: Columns, n_positions: int, n_train: int, n_test: int) -> Prepared:
    """Allocate the arrays for so many positions, training rows and test rows."""
    # An odd number of wide vectors keeps the columns from competing for one set of the cache.
    n_places = (round_up(n_train, WIDE) + round_up(n_test, WIDE)) | WIDE
    n_positions += _DOTS_AT_ONCE
    return Prepared(
        Z=aligned(n_positions, n_places),
        rows=np.empty(n_places, np.int64),
        weights=np.empty(n_places),
        factors=np.empty(n_places),
        positions=np.arange(n_positions),
        variances=np.empty(n_positions),
        coder=coder_for(table),
    )


def make_matrices(count: int, n_positions: int) -> NDArray[np.float64]:
    """Allocate matrices for `multiply`, whose rows are whole vectors."""
    return aligned(count, n_positions, round_up(n_positions + _DOTS_AT_ONCE, WIDTH))


@routine
def prepare(
    regression: Regression,
    splitting: Splitting,
    columns: NDArray,
    weigh_tests: np.bool_,
    prepared: Prepared,
) -> Extent:
    """Prepare the target and some columns of the table, which follow `regression.order`.

    With `weigh_tests`, the test values too are multiplied by the roots of their weights.
    """
    Z, weights, factors = prepared.Z, prepared.weights, prepared.factors
    n_train, n_test = len(splitting.train), len(splitting.test)
    tests_start = padded(n_train)
    n_places = tests_start + padded(n_test)
    rows = prepared.rows[:n_places]
    _place_rows(splitting.train, regression.weights, 0, splitting.train[0], prepared)
    _place_rows(splitting.test, regression.row_units, tests_start, splitting.train[0], prepared)
    for place in range(n_places):
        factors[place] = np.sqrt(weights[place])
        Z[0, place] = regression.truths[np.uint64(rows[place])]
    if not weigh_tests:
        factors[tests_start : tests_start + n_test] = 1
    total_weight = dot(factors, 0, factors, 0, tests_start)

    _centre(prepared, 0, tests_start, n_places, total_weight, 1.0)
    n_positions = 1
    for column in columns:
        first = n_positions
        n_positions += prepare_column(
            regression.table,
            prepared.coder,
            column,
            rows,
            n_train,
            Z[first:],
            prepared.variances,
        )
        scale = 1.0
        is_one_hot = 0 < regression.table.n_levels[column] <= MAX_ONE_HOT_LEVELS
        if is_one_hot:
            _spread_unseen(prepared, first, n_positions, tests_start, n_places)
        else:
            scale = _shrink(Z, first, n_train, n_places)
        for position in range(first, n_positions):
            _centre(prepared, position, tests_start, n_places, total_weight, scale)
    min_penalty = _MIN_PENALTY_IF_WIDE if regression.n_positions > n_train else _MIN_PENALTY
    penalty = max(regression.alpha, min_penalty * total_weight)
    return Extent(n_positions, tests_start, n_test, penalty)


@inline
def _place_rows(
    rows: NDArray, weights: NDArray, start: int, filler: int, prepared: Prepared
) -> None:
    """Give `rows` the places from `start` on, and pad them with the row `filler` at no weight."""
    for index, row in enumerate(rows):
        prepared.rows[np.uint64(start + index)] = row
        prepared.weights[np.uint64(start + index)] = weights[np.uint64(row)]
    for place in range(start + len(rows), start + padded(len(rows))):
        prepared.rows[place] = filler
        prepared.weights[place] = 0


@inline
def _spread_unseen(
    prepared: Prepared, first: int, end: int, tests_start: int, n_places: int
) -> None:
    """Give a test row whose level no training row has an equal share of each level that one has.

    The smallest coefficients of the levels add up to 0, so this changes no prediction. But the
    levels now add up to 1 in every row, and the rounding error of that sum drops out.
    """
    Z, variances = prepared.Z[first:end], prepared.variances[: end - first]
    n_seen = 0
    for variance in variances:
        n_seen += variance > 0
    if n_seen in (0, len(Z)):
        return
    for place in range(tests_start, n_places):
        if Z[:, place].sum() == 0:
            for level, variance in enumerate(variances):
                Z[level, place] = 1 / n_seen if variance > 0 else 0.0


@inline
def _shrink(Z: NDArray, position: int, n_train: int, n_places: int) -> float:
    """Bring a column's training values into [-1, 1], and return 1 over their standard deviation.

    As in `preprocessing`, x <- (x - first) / max |x - first|, with both sides halved so that
    nothing overflows. The padding repeats the first row, and so becomes 0.
    """
    offset = position * Z.shape[1]
    halves = lanes.load_wide(Z, offset) * 0.5
    half_first = Z[position, 0] * 0.5
    lowest = highest = halves
    for place in range(WIDE, n_train, WIDE):
        halves = lanes.load_wide(Z, offset + place) * 0.5
        lowest, highest = lanes.minimum(lowest, halves), lanes.maximum(highest, halves)
    half_range = max(lanes.greatest(highest) - half_first, half_first - lanes.least(lowest))
    factor = 1 / max(half_range, _MIN_RANGE)
    sums = squares = lanes.filled(halves, 0)
    for place in range(0, n_places, WIDE):
        values = (lanes.load_wide(Z, offset + place) * 0.5 - half_first) * factor
        lanes.store(Z, offset + place, values)
        if place < n_train:
            sums += values
            squares += values * values
    # The first value is 0 and another is 1 or -1, so this difference cancels few digits.
    mean = lanes.total(sums) / n_train
    variance = lanes.total(squares) / n_train - mean * mean
    return 1 / np.sqrt(variance) if variance > 0 else 1.0


@inline
def _centre(
    prepared: Prepared,
    position: int,
    tests_start: int,
    n_places: int,
    total_weight: float,
    scale: float,
) -> None:
    """Set x <- (x - the weighted training mean) x scale x the place's factor."""
    Z, offset = prepared.Z, position * prepared.Z.shape[1]
    mean = dot(Z, offset, prepared.weights, 0, tests_start) / total_weight
    for place in range(0, n_places, WIDE):
        values = (lanes.load_wide(Z, offset + place) - mean) * scale
        values = lanes.minimum(lanes.maximum(values, -_MAX_VALUE), _MAX_VALUE)
        lanes.store(Z, offset + place, values * lanes.load_wide(prepared.factors, place))


@routine
def multiply(
    prepared: Prepared, n_positions: int, start: int | np.int64, stop: int, products: NDArray
) -> None:
    """Set `products[i, j]`, for j <= i, to the sum of Z[i] Z[j] over the places of a range.

    Up to three entries beyond the diagonal are written too.
    """
    Z = prepared.Z
    for i in range(n_positions):
        products[i, : i + _DOTS_AT_ONCE] = 0
    for first in range(start, stop, ROWS_PER_SUM):
        count = min(ROWS_PER_SUM, stop - first)
        for i in range(n_positions):
            for j in range(0, i + 1, _DOTS_AT_ONCE):
                dots = four_dots(Z, i * Z.shape[1] + first, Z, prepared.positions[j:], first, count)
                for k in range(_DOTS_AT_ONCE):
                    products[i, j + k] += dots[k]
