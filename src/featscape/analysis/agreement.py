"""Measure how alike the landscapes of the same features are."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.moves import is_optimum
from featscape.analysis.tally import Tally
from featscape.core.passes import by_block


def rank_correlations(energies: Sequence[Energy]) -> NDArray[np.float64]:
    """Return Spearman's correlation of each two landscapes, or NaN where one is flat.

    It is taken over the subsets that are solutions in all of them.
    """
    first = max(energy.first_solution for energy in energies)
    solutions = len(energies[0].totals) - first
    rankers = [_ranker(energy, first, solutions) for energy in energies]

    def multiply_ranks(block: slice) -> NDArray:
        subsets = np.arange(block.start, block.stop) + first
        ranks = np.array([rank(subsets) for rank in rankers])
        return ranks @ ranks.T

    products = np.sum(list(by_block(multiply_ranks, solutions)), axis=0)
    norms = np.sqrt(products.diagonal())
    norms = np.where(norms > 0, norms, math.nan)
    return np.clip(products / np.outer(norms, norms), -1, 1)


def _ranker(energy: Energy, first: int, solutions: int) -> Callable[[NDArray], NDArray]:
    """Return a function from subsets to their ranks, centred on 0. Ties get their mean rank."""

    def count_keys(block: slice) -> pd.Series:
        subsets = np.arange(block.start, block.stop) + first
        return pd.Series(energy.keys(subsets)).value_counts()

    tally = Tally()
    for block_counts in by_block(count_keys, solutions):
        tally.add(block_counts)
    counts = tally.total()
    ranks = (counts.cumsum() - counts / 2).to_numpy() - solutions / 2
    return lambda subsets: ranks[counts.index.get_indexer(energy.keys(subsets))]


def count_common_optima(moves: Iterable[NDArray]) -> NDArray[np.int64]:
    """Count, for each two landscapes, the local optima of both, given each one's best moves."""
    masks = [np.packbits(is_optimum(each)) for each in moves]
    return np.array([[np.bitwise_count(one & other).sum() for other in masks] for one in masks])
