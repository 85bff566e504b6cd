"""How alike two landscapes of the same features are."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.moves import LEVEL, best_moves
from featscape.core.passes import by_block


def rank_correlations(energies: Sequence[Energy]) -> NDArray[np.float64]:
    """Spearman's, over the subsets that are solutions in all. NaN for a flat landscape."""
    first = 0 if all(energy.with_empty for energy in energies) else 1
    count = len(energies[0].totals) - first
    rankers = [_ranker(energy, first, count) for energy in energies]

    def multiply(block: slice) -> NDArray:
        ranks = np.array([rank(np.r_[block] + first) for rank in rankers])
        return ranks @ ranks.T

    products = np.sum(list(by_block(multiply, count)), axis=0)
    spreads = np.sqrt(products.diagonal())
    spreads = np.where(spreads > 0, spreads, math.nan)
    return np.clip(products / np.outer(spreads, spreads), -1, 1)


def _ranker(energy: Energy, first: int, count: int) -> Callable[[NDArray], NDArray]:
    """Ranks are centred, and tied subsets share the mean of theirs."""
    parts = by_block(
        lambda block: pd.Series(energy.keys(np.r_[block] + first)).value_counts(), count
    )
    counts = pd.concat(list(parts)).groupby(level=0).sum()
    ranks = (counts.cumsum() - counts / 2).to_numpy() - count / 2
    return lambda subsets: ranks[counts.index.get_indexer(energy.keys(subsets))]


def shared_optima(energies: Sequence[Energy]) -> NDArray[np.int64]:
    """How many subsets are local optima of each two."""
    marks = [np.packbits(best_moves(energy) >= LEVEL) for energy in energies]
    return np.array([[np.bitwise_count(one & other).sum() for other in marks] for one in marks])
