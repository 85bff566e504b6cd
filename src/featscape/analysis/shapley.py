"""Each feature's exact Shapley value, in one pass over the subsets and a block at a time."""

from math import comb

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes, subsets
from featscape.core.compiling import kernel
from featscape.core.passes import by_block
from featscape.core.subsets import bit_table, hinge


def shapley_values(
    totals: NDArray, denominator: int, has_baseline: bool = True
) -> NDArray[np.float64]:
    """A subset of k features counts w[k - 1] for each that it holds, and -w[k] for the others."""
    n = len(totals).bit_length() - 1
    w = np.array([1 / (n * comb(n - 1, k)) for k in range(n)])
    if not has_baseline:
        if n == 1:
            return np.array([np.nan])
        w = np.r_[0, w[1:] * n / (n - 1)]
    holding, lacking = np.r_[0, w], np.r_[w, 0]
    leading, trailing = map(bit_table, hinge(n))
    table = totals.reshape(len(leading), len(trailing))

    def add_up(rows: slice) -> NDArray:
        errors = (table[rows] - np.float64(totals[0])) / denominator
        by_row, by_column = np.zeros(len(errors)), np.zeros(len(trailing))
        lost = _add_terms(errors, rows.start, holding + lacking, lacking, by_row, by_column)
        return np.r_[by_row @ leading[rows], by_column @ trailing] - lost

    return sum(by_block(add_up, len(table), max(1, subsets.BLOCK // len(trailing))), np.zeros(n))


@kernel
def _add_terms(
    errors: NDArray,
    first: int,
    both: NDArray,
    lacking: NDArray,
    by_row: NDArray,
    by_column: NDArray,
) -> float:
    """All features count as lacking, and those that a subset holds get that back."""
    lost = 0.0
    for row in range(len(errors)):
        gained = 0.0
        for column in range(errors.shape[1]):
            size = np.uint64(lanes.bit_count(first + row) + lanes.bit_count(column))
            term = errors[row, column] * both[size]
            by_column[column] += term
            gained, lost = gained + term, lost + errors[row, column] * lacking[size]
        by_row[row] = gained
    return lost


def without_baseline(interactions: NDArray, totals: NDArray, denominator: int) -> NDArray:
    """An interaction is a mean over n - 1 sizes of the other features. Leave out size 0."""
    if (n := len(interactions)) < 3:
        return np.where(np.eye(n), 0, np.nan)
    bits = 1 << np.arange(n)[::-1]
    alone = totals[bits].astype(np.float64)
    first = (
        totals[bits[:, np.newaxis] | bits] - np.add.outer(alone, alone) + totals[0]
    ) / denominator
    return np.where(np.eye(n), 0, (interactions * (n - 1) - first) / (n - 2))
