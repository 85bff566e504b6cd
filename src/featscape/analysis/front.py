"""The best subset of each size, and the two things that follow: Pareto front and global path."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.moves import compact
from featscape.core import lanes
from featscape.core.compiling import kernel
from featscape.core.passes import by_block


def best_by_size(energy: Energy) -> pd.DataFrame:
    """For each size: the lowest error, how many subsets have it (`ties`) and the first of them."""
    counts, n = compact(replace(energy, epsilon=Fraction(0)).counts), energy.n

    def search(block: slice) -> NDArray:
        found = np.full((3, n + 1), np.iinfo(np.int64).max)
        _find_best(counts[block], block.start, *found)
        return found

    lowests, ties, firsts = np.stack(list(by_block(search, len(counts))), axis=1)
    lowest = lowests.min(axis=0)
    ties = (ties * (lowests == lowest)).sum(axis=0)
    first = firsts[lowests.argmin(axis=0), np.arange(n + 1)]

    sizes = np.arange(0 if energy.with_empty else 1, n + 1)
    lowest = lowest[sizes]
    return pd.DataFrame(
        {
            "subset": first[sizes],
            "size": sizes,
            "error": energy.error(first[sizes]),
            "ties": ties[sizes],
            "is_pareto": np.r_[True, lowest[1:] < np.minimum.accumulate(lowest)[:-1]],
        }
    )


@kernel
def _find_best(counts: NDArray, start: int, lowest: NDArray, ties: NDArray, first: NDArray) -> None:
    for i in range(len(counts)):
        size, count = np.uint64(lanes.bit_count(start + i)), np.int64(counts[i])
        if count < lowest[size]:
            lowest[size], ties[size], first[size] = count, 0, start + i
        ties[size] += count == lowest[size]


def best_subset(energy: Energy, best: pd.DataFrame) -> int:
    """The first global optimum, from `best_by_size`: the smallest, and then the lowest index."""
    return min(best["subset"].tolist(), key=energy.exact)


def global_path(energy: Energy, best: pd.DataFrame) -> pd.DataFrame:
    """The sizes that are ever globally optimal, each from epsilon `low` to `high` inclusive."""
    best = best.drop(columns="is_pareto")
    errors = {
        size: Fraction(str(energy.totals[subset])) / energy.denominator
        for size, subset in zip(best["size"].tolist(), best["subset"].tolist(), strict=True)
    }
    lows, highs = [], []
    for size, error in errors.items():
        crossings = {k: (error - errors[k]) / (k - size) for k in errors if k != size}
        lows.append(max([Fraction(0), *(at for k, at in crossings.items() if k > size)]))
        highs.append(min([math.inf, *(at for k, at in crossings.items() if k < size)]))
    best["low"], best["high"] = np.array(lows, object), np.array(highs, object)
    return best[best["low"] <= best["high"]][::-1].reset_index(drop=True)
