"""The best subset of each size, and the two things that follow: Pareto front and global path."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd

from featscape.analysis.energy import Energy
from featscape.core.subsets import blocks


def best_by_size(energy: Energy) -> pd.DataFrame:
    """For each size: the lowest error, how many subsets have it (`ties`) and the first of them."""
    totals, n = energy.totals, energy.n
    lowest = np.full(n + 1, totals.max())
    for block in blocks(len(totals)):
        np.minimum.at(lowest, np.bitwise_count(np.r_[block]), totals[block])
    ties, first = np.zeros(n + 1, np.int64), np.full(n + 1, len(totals), np.int64)
    for block in blocks(len(totals)):
        sizes = np.bitwise_count(np.r_[block])
        best = np.flatnonzero(totals[block] == lowest[sizes])
        ties += np.bincount(sizes[best], minlength=n + 1)
        np.minimum.at(first, sizes[best], best + block.start)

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


def best_subset(energy: Energy, best: pd.DataFrame) -> int:
    """The first global optimum, from `best_by_size`: the smallest, and then the lowest index."""
    return min(best["subset"].tolist(), key=energy.exact)


def global_path(energy: Energy) -> pd.DataFrame:
    """The sizes that are ever globally optimal, each from epsilon `low` to `high` inclusive."""
    best = best_by_size(energy).drop(columns="is_pareto")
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
