"""Prepare columns for a model that takes neither missing cells nor categories.

A missing number becomes the median, numbers are standardised, and a category becomes a column of
0s and 1s for each level, or a target code if it has many, all as the training rows dictate. Every
step treats a column on its own, so one fit serves all the subsets of a split.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.interrupts import raise_if_stopped, stop_flag
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.transposing import lane_of, load_across
from featscape.scoring.levels import MAX_ONE_HOT_LEVELS, prepared_width
from featscape.scoring.problem import Problem
from featscape.scoring.target_code import Coder, draw_folds, make_coder, unit_numbers, write_code

# Standardised values are clipped to this. Further out, a squared distance would overflow.
_MAX_Z_SCORE = 1e15
# The inverse of anything smaller could overflow.
_MIN_DIVISOR = 1e-300
_ALL_LANES = 2**WIDTH - 1


class Columns(NamedTuple):
    """The columns of a table are held one after another, ready to be prepared for any split."""

    cells: NDArray[np.float64]  # [column, row]; a category's missing cells are one more level
    n_levels: NDArray[np.int64]  # [column]; 0 if it holds numbers
    widths: NDArray[np.int64]  # [column]: how many prepared columns it becomes
    y: NDArray[np.int64]  # [row]: its class
    numbers: NDArray[np.float64]  # [row]: its number for a target code, in a regression
    weights: NDArray[np.float64]  # [row]
    n_classes: int
    folds: NDArray[np.uint8]  # [row]: its fold for a target code


def table_columns(problem: Problem) -> Columns:
    """Copy a problem's table into columns, and give missing categories a level of their own."""
    cells, levels, n_classes = problem.X.T.copy(), problem.levels, problem.size.classes
    for column in np.flatnonzero(problem.categorical):
        cells[column, np.isnan(cells[column])] = levels[column] - 1
    return Columns(
        cells=cells,
        n_levels=np.array(levels, np.int64),
        widths=np.array([prepared_width(n_levels, n_classes) for n_levels in levels], np.int64),
        y=problem.class_of_rows,
        numbers=unit_numbers(problem),
        weights=np.ones(len(problem.y)) if problem.weights is None else problem.weights,
        n_classes=n_classes,
        folds=draw_folds(problem),
    )


def coder_for(columns: Columns) -> Coder:
    """Allocate what one thread needs to make the target codes of a table."""
    return make_coder(
        columns.y,
        columns.numbers,
        columns.weights,
        columns.folds,
        columns.n_classes,
        columns.n_levels.max(),
    )


def preprocess(columns: Columns, train: NDArray, scale: bool) -> tuple[NDArray, NDArray]:
    """Prepare all rows of a table, as its training rows dictate.

    Returns:
        The prepared table, of shape (rows, prepared columns), and the column that each prepared
        column came from. Of a few levels, one that no training row has gets no prepared column.
    """
    n_train, widths = len(train), columns.widths
    is_other = np.ones(columns.cells.shape[1], bool)
    is_other[train] = False
    rows = np.concatenate([train, np.flatnonzero(is_other)])
    prepared = np.empty((widths.sum(), len(rows) + WIDTH))
    variances = np.empty(widths.sum())
    listed, coder = np.arange(len(widths)), coder_for(columns)
    _prepare_all(columns, coder, listed, rows, n_train, scale, prepared, variances, stop_flag())
    raise_if_stopped()
    place_of_row = np.empty(len(is_other), np.int64)
    place_of_row[rows] = np.arange(len(rows))
    origins = np.repeat(np.arange(len(widths)), widths)
    n_levels = columns.n_levels[origins]
    is_one_hot = (n_levels > 0) & (n_levels <= MAX_ONE_HOT_LEVELS)
    is_kept = ~is_one_hot
    is_kept[is_one_hot] = prepared[is_one_hot, :n_train].any(axis=1)
    kept = prepared if is_kept.all() else prepared[is_kept]
    return kept.take(place_of_row, axis=1).T, origins[is_kept]


@kernel
def _prepare_all(*arguments: Any) -> None:
    """Call `prepare_columns` from Python."""
    prepare_columns(*arguments)


@inline
def prepare_columns(
    columns: Columns,
    coder: Coder,
    listed: NDArray,
    rows: NDArray,
    n_train: int,
    scale: bool,
    prepared: NDArray,
    variances: NDArray,
    stopped: NDArray,
) -> None:
    """Call `prepare_column` for each listed column, and put the results one after another.

    With `scale`, numbers and target codes are standardised too. A vector must then fit into
    `prepared` from any training row on.
    """
    # The prepared columns from `waiting` to `done` are yet to be standardised, side by side.
    waiting = done = 0
    for index, column in enumerate(listed):
        if stopped[0]:
            return
        n_levels = columns.n_levels[column]
        width = prepare_column(
            columns, coder, column, rows, n_train, prepared[done:], variances[done:]
        )
        done += width
        next_is_number = index + 1 < len(listed) and columns.n_levels[listed[index + 1]] == 0
        if n_levels == 0 and next_is_number and done - waiting < WIDTH:
            continue
        if scale and not 0 < n_levels <= MAX_ONE_HOT_LEVELS:
            for first in range(waiting, done, WIDTH):
                group = prepared[first : min(first + WIDTH, done)]
                _standardise(group, len(rows), n_train, width, variances[first:])
        waiting = done


@inline
def prepare_column(
    columns: Columns,
    coder: Coder,
    column: int,
    rows: NDArray,
    n_train: int,
    prepared: NDArray,
    variances: NDArray,
) -> int:
    """Prepare one column without standardising it, and return how many prepared columns it became.

    Args:
        columns: The table.
        coder: Space to make a target code in.
        column: Which of its columns to prepare.
        rows: The rows to prepare. The first `n_train` are the training rows.
        n_train: The number of training rows.
        prepared: Receives the values, as [prepared column, position in `rows`].
        variances: Receives each prepared column's variance in the training rows, or 1 for numbers
            and target codes.
    """
    cells, n_levels, width = columns.cells[column], columns.n_levels[column], columns.widths[column]
    if n_levels == 0:
        values = prepared[0, : len(rows)]
        if _gather(cells, rows, values):
            _impute(cells, rows, n_train, values)
        variances[0] = 1
    elif n_levels <= MAX_ONE_HOT_LEVELS:
        _one_hot(cells, n_levels, rows, n_train, prepared, variances)
    else:
        write_code(coder, cells, rows, n_train, width, prepared)
        variances[:width] = 1
    return width


@inline
def _one_hot(
    cells: NDArray,
    n_levels: int,
    rows: NDArray,
    n_train: int,
    prepared: NDArray,
    variances: NDArray,
) -> None:
    """Give each level a column of 0s and 1s, which is all 0 if no training row has the level."""
    # The array holds each level's count of training rows, until the variance replaces it.
    counts = variances
    counts[:n_levels] = 0
    for level in range(n_levels):
        prepared[level, : len(rows)] = 0
    for place in range(len(rows)):
        level = int(cells[np.uint64(rows[place])])
        counts[level] += place < n_train
        prepared[level, place] = counts[level] > 0
    # variance = p (1 - p), where p = count / n_train
    for level in range(n_levels):
        count = counts[level]
        variances[level] = count * ((n_train - count) / (n_train * n_train))


@inline
def _gather(cells: NDArray, rows: NDArray, values: NDArray) -> bool:
    """Fill `values` with the cells of `rows`, and tell whether any is missing."""
    n_in_vectors, any_missing = len(rows) - len(rows) % WIDTH, False
    for place in range(0, n_in_vectors, WIDTH):
        gathered = lanes.gathered(cells, rows, place, 1)
        lanes.store(values, place, gathered)
        any_missing |= lanes.as_bits(gathered <= np.inf) != _ALL_LANES  # NaN compares as false
    for place in range(n_in_vectors, len(rows)):
        values[place] = cells[rows[place]]
        any_missing |= np.isnan(values[place])
    return any_missing


@inline
def _impute(cells: NDArray, rows: NDArray, n_train: int, values: NDArray) -> None:
    """Put the training median wherever `values`, which are the cells of `rows`, lack one."""
    # Gather the known training values at the front.
    n_known = 0
    for cell in values[:n_train]:
        values[n_known] = cell
        n_known += not np.isnan(cell)
    median = _median(values[:n_known]) if n_known else 0.0
    for place in range(len(rows)):
        cell = cells[np.uint64(rows[place])]
        values[place] = median if np.isnan(cell) else cell


@inline
def _median(values: NDArray) -> float:
    """Return the median of `values`, which are reordered."""
    middle = len(values) // 2
    quickselect(values, middle)
    lower = upper = values[middle]
    if len(values) % 2 == 0:
        quickselect(values[:middle], middle - 1)
        lower = values[middle - 1]
    return lower / 2 + upper / 2  # their sum could overflow


@inline
def _standardise(
    group: NDArray, n_places: int, n_train: int, width: int, variances: NDArray
) -> None:
    """Give up to WIDTH prepared columns a training mean of 0 and variance of 1 / `width`, in place.

    So the `width` columns of a target code weigh as one number. `variances` gets what results,
    which is 0 if the training rows are all alike.
    """
    firsts = load_across(group, 0)[0]
    totals = sums_of_squares = factors = lanes.filled(firsts, 0)
    for column in range(len(group)):
        factor = _shrinking_factor(group[column, :n_train])
        factors = lanes.where(lanes.numbered(factors) == column, factor, factors)

    # x <- (x - mean) / sqrt(sum of squares / n_train), where x has been shrunk
    for start in range(0, n_train, WIDTH):
        for step, values in enumerate(load_across(group, start)):
            if start + step < n_train:
                totals += _shrunk(values, firsts, factors)
    means = totals / n_train
    for start in range(0, n_train, WIDTH):
        for step, values in enumerate(load_across(group, start)):
            if start + step < n_train:
                deviations = _shrunk(values, firsts, factors) - means
                sums_of_squares += deviations * deviations
    share = 1 / np.sqrt(width)
    for column in range(len(group)):
        first, factor = lane_of(firsts, column), lane_of(factors, column)
        mean, sum_of_squares = lane_of(means, column), lane_of(sums_of_squares, column)
        precision = np.sqrt(n_train / sum_of_squares) if sum_of_squares else 1.0
        values_of_column = group[column]
        for place in range(n_places):
            z_score = (_shrunk(values_of_column[place], first, factor) - mean) * precision
            values_of_column[place] = min(max(z_score, -_MAX_Z_SCORE), _MAX_Z_SCORE) * share
        variances[column] = 1 / width if sum_of_squares else 0.0


@inline
def _shrunk(value: Lanes, first: Lanes, factor: Lanes) -> Lanes:
    """Return (x - first) / max |x - first|, for a number or for each lane.

    That brings the training rows into [-1, 1], where no square overflows. Both sides of the
    fraction are halved, so that no difference overflows either.
    """
    return (value / 2 - first / 2) * factor


@inline
def _shrinking_factor(values: NDArray) -> float:
    """Return the factor that `_shrunk` takes, given a column's training rows."""
    # Floats that are not negative sort as their bits do, and a loop over integers is vectorised.
    first, largest_bits = values[0], 0
    for place in range(len(values)):
        half_difference = np.float64(abs(values[place] / 2 - first / 2))
        largest_bits = max(largest_bits, int(half_difference.view(np.int64)))
    half_range = float(np.int64(largest_bits).view(np.float64))
    return 1 / max(half_range, _MIN_DIVISOR) if half_range else 2.0


@inline
def quickselect(values: NDArray, position: int) -> None:
    """Reorder `values` so that none before `position` is larger, and none after it is smaller."""
    while len(values) > 1:
        # Values from off the centre suit sorted ones, and those that peak in the middle too.
        count = len(values)
        one, two, three = values[count // 7], values[count * 3 // 7], values[count * 6 // 7]
        pivot = max(min(one, two), min(max(one, two), three))
        n_lower = _partition(values, pivot, False)
        if n_lower == 0:
            # The pivot is the least, and may be there many times.
            n_lower = _partition(values, pivot, True)
            if position < n_lower:
                return
        if position < n_lower:
            values = values[:n_lower]
        else:
            values, position = values[n_lower:], position - n_lower


@inline
def _partition(values: NDArray, pivot: float, includes_pivot: bool) -> int:
    """Move the values below a pivot to the front, and count them. This is Lomuto's scheme."""
    n_lower = np.uint64(0)
    for index in range(len(values)):
        # Always swap, and advance only for a lower one, as a branch would often be mispredicted.
        value = values[index]
        values[index] = values[n_lower]
        values[n_lower] = value
        n_lower += np.uint64(value <= pivot if includes_pivot else value < pivot)
    return int(np.int64(n_lower))
