"""Prepare columns for a model that takes neither missing cells nor categories.

A missing number becomes the median, numbers are standardised, and a category becomes a column of
0s and 1s for each label, all as the training rows dictate. Every step treats a column on its own,
so one fit serves all the subsets of a split.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, kernel
from featscape.scoring.problem import Problem

# In standard deviations. Further out, a squared distance would overflow.
_FARTHEST = 1e15


class Columns(NamedTuple):
    cells: NDArray[np.float64]  # [column, row]; a missing category is the last label
    labels: NDArray[np.int64]  # [column]: how many it has, or 0 if it holds numbers

    @property
    def widths(self) -> NDArray[np.int64]:
        return np.maximum(self.labels, 1)


def columns_of(problem: Problem) -> Columns:
    cells, labels = problem.X.T.copy(), np.zeros(len(problem.categorical), np.int64)
    for column in np.flatnonzero(problem.categorical):
        last = np.fmax.reduce(cells[column], initial=-1)
        cells[column, np.isnan(cells[column])] = last + 1
        labels[column] = cells[column].max() + 1
    return Columns(cells, labels)


def preprocess(columns: Columns, train: NDArray, scale: bool) -> tuple[NDArray, NDArray]:
    """All rows, and the column that each new column came from. Unseen labels get none."""
    rows, widths = np.r_[train, : columns.cells.shape[1]], columns.widths
    prepared, variances = np.empty((widths.sum(), len(rows))), np.empty(widths.sum())
    _prepare_all(columns, rows, len(train), scale, prepared, variances)
    origins = np.repeat(np.arange(len(widths)), widths)
    kept = (columns.labels[origins] == 0) | prepared[:, : len(train)].any(axis=1)
    return prepared[kept, len(train) :].T, origins[kept]


@kernel
def _prepare_all(
    columns: Columns, rows: NDArray, trains: int, scale: bool, prepared: NDArray, variances: NDArray
) -> None:
    at = 0
    for column in range(len(columns.labels)):
        at += prepare_column(columns, column, rows, trains, scale, prepared[at:], variances[at:])


@inline
def prepare_column(
    columns: Columns,
    column: int,
    rows: NDArray,
    trains: int,
    scale: bool,
    prepared: NDArray,
    variances: NDArray,
) -> int:
    """Fill the first rows of `prepared`, and say how many. The first of `rows` are for training."""
    cells, labels = columns.cells[column], columns.labels[column]
    if not labels:
        numbers = prepared[0, : len(rows)]
        _impute(cells, rows, trains, numbers)
        variances[0] = _standardise(numbers, trains) if scale else 1
        return 1
    variances[:labels] = 0
    for label in range(labels):
        prepared[label, : len(rows)] = 0
    for place in range(len(rows)):
        label = int(cells[np.uint64(rows[place])])
        variances[label] += place < trains
        prepared[label, place] = variances[label] > 0
    for label in range(labels):
        variances[label] *= (trains - variances[label]) / (trains * trains)
    return labels


@inline
def _impute(cells: NDArray, rows: NDArray, trains: int, numbers: NDArray) -> None:
    has_gaps = False
    for place in range(len(rows)):
        numbers[place] = cell = cells[np.uint64(rows[place])]
        has_gaps |= cell != cell
    if not has_gaps:
        return
    known, median = 0, 0.0
    for cell in numbers[:trains]:
        numbers[known] = cell
        known += cell == cell
    if known:
        select(numbers[:known], None, known // 2)
        lower = median = numbers[known // 2]
        if known % 2 == 0:
            select(numbers[: known // 2], None, known // 2 - 1)
            lower = numbers[known // 2 - 1]
        median = lower / 2 + median / 2
    for place in range(len(rows)):
        cell = cells[np.uint64(rows[place])]
        numbers[place] = cell if cell == cell else median


@inline
def _standardise(numbers: NDArray, trains: int) -> float:
    """Gives the variance that results: 1, or 0 if the training rows are all alike."""
    first, reach, mean, squares = numbers[0], 0.0, 0.0, 0.0
    for number in numbers[:trains]:
        reach = max(reach, abs(number / 2 - first / 2))
    # In units of the reach, no square overflows.
    unit = 1 / max(reach, 1e-300) if reach else 2.0
    for place in range(len(numbers)):
        numbers[place] = (numbers[place] / 2 - first / 2) * unit
    for number in numbers[:trains]:
        mean += number
    mean /= trains
    for number in numbers[:trains]:
        squares += (number - mean) * (number - mean)
    unit = np.sqrt(trains / squares) if squares else 1.0
    for place in range(len(numbers)):
        numbers[place] = min(max((numbers[place] - mean) * unit, -_FARTHEST), _FARTHEST)
    return 1.0 if squares else 0.0


@inline
def select(numbers: NDArray, companions: NDArray | None, place: int) -> None:
    """Put at `place` what would be there if sorted, with nothing larger before or smaller after."""
    low, high = 0, len(numbers) - 1
    while low < high:
        pivot, left, right = numbers[np.uint64(low + (high - low) * 3 // 7)], low, high
        while left <= right:
            while numbers[np.uint64(left)] < pivot:
                left += 1
            while numbers[np.uint64(right)] > pivot:
                right -= 1
            if left <= right:
                numbers[left], numbers[right] = numbers[right], numbers[left]
                if companions is not None:
                    companions[left], companions[right] = companions[right], companions[left]
                left, right = left + 1, right - 1
        low, high = (left if right < place else low), (right if place < left else high)
