"""The same errors dealt to the subsets at random: what a landscape with no structure looks like."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.moves import LEVEL, best_moves
from featscape.core.errors import require_whole

# A larger space is not dealt out just to be counted. Its count hardly varies from its mean.
MOST_DEALT = 2**22


def dealing(subsets: int, with_empty: bool, seed: int) -> NDArray[np.int64]:
    """Whose errors each subset gets. The baseline stays in its place."""
    require_whole("seed", seed, 0, 2**32 - 1)
    order = np.arange(subsets)
    np.random.RandomState(seed).shuffle(order[0 if with_empty else 1 :])
    return order


def shuffled_optima(energy: Energy) -> int:
    """How many local optima the landscape has once shuffled with seed 0, or has on average."""
    if len(energy.totals) > MOST_DEALT:
        return round(expected_optima(energy))
    dealt = energy.totals[dealing(len(energy.totals), energy.with_empty, 0)]
    return int(np.count_nonzero(best_moves(replace(energy, totals=dealt)) >= LEVEL))


def expected_optima(energy: Energy) -> float:
    """A subset is an optimum if it draws a total that none of its neighbours' draws beats."""
    first, n = 0 if energy.with_empty else 1, energy.n
    sample = np.random.RandomState(0).randint(first, len(energy.totals), MOST_DEALT // 4)
    totals, counts = np.unique(energy.totals[sample], return_counts=True)
    at_least = np.r_[np.cumsum(counts[::-1])[::-1], 0] / len(sample)
    price = float(energy.epsilon * energy.denominator)
    larger, smaller = (at_least[np.searchsorted(totals, totals + step)] for step in (-price, price))
    return sum(
        math.comb(n, k) * float(counts @ (larger ** (n - k) * smaller ** (k if k > first else 0)))
        for k in range(first, n + 1)
    ) / len(sample)
