"""Each feature's exact Shapley value, in one pass over the subsets and a block at a time."""

from math import comb

import numpy as np
from numpy.typing import NDArray

from featscape.core.subsets import BLOCK, bit_table, blocks, hinge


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
    table, values = totals.reshape(len(leading), len(trailing)), np.zeros(n)
    for rows in blocks(len(table), max(1, BLOCK // len(trailing))):
        errors = (table[rows] - np.float64(totals[0])) / denominator
        sizes = np.bitwise_count(
            np.r_[rows][:, np.newaxis] * len(trailing) + np.r_[: len(trailing)]
        )
        for weights, bit in ((holding, 1), (-lacking, 0)):
            terms = errors * weights[sizes]
            values += np.r_[
                terms.sum(axis=1) @ (leading[rows] == bit), terms.sum(axis=0) @ (trailing == bit)
            ]
    return values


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
