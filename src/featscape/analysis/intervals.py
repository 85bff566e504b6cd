"""All epsilons at once: the interval on which each subset is a local optimum.

A subset is no worse than its best neighbour with one feature more once epsilon reaches the error
which that feature saves. It is no worse than its best neighbour with one fewer until epsilon
passes the error which that feature's loss costs.
"""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.cube import halves
from featscape.analysis.energy import Energy
from featscape.core.subsets import blocks


@dataclass(frozen=True, eq=False)
class Intervals:
    """`low` and `high` are places in `breakpoints`, which rise from 0 and end with infinity."""

    subsets: NDArray
    low: NDArray
    high: NDArray
    breakpoints: NDArray[np.object_]

    def steps(self) -> pd.DataFrame:
        """The number of optima `at` each breakpoint, and `after` it until the next."""
        opened, closed = (
            np.bincount(ends, minlength=len(self.breakpoints))[:-1]
            for ends in (self.low, self.high)
        )
        after = np.cumsum(opened - closed)
        return pd.DataFrame(
            {
                "epsilon": self.breakpoints[:-1],
                "next_epsilon": self.breakpoints[1:],
                "optima_at": after + closed,
                "optima_after": after,
            }
        )


def find_intervals(energy: Energy) -> Intervals:
    """The subsets that are a local optimum at some epsilon, by rising index."""
    subsets, larger, smaller = _candidates(energy)
    own = energy.totals[subsets]
    scale = energy.denominator
    if own.dtype.kind == "f":
        (own, larger, smaller), scale = _as_decimals(np.stack([own, larger, smaller]))
    low, high = own - larger, smaller - own
    bounded = np.bitwise_count(subsets) > (0 if energy.with_empty else 1)
    keep = ~bounded | (low <= high)
    subsets, low, high, bounded = subsets[keep], low[keep], high[keep], bounded[keep]

    ends = np.sort(pd.unique(np.concatenate([pd.unique(low), pd.unique(high[bounded])])))
    return Intervals(
        subsets=subsets,
        low=np.searchsorted(ends, low),
        high=np.where(bounded, np.searchsorted(ends, high), len(ends)),
        breakpoints=np.array([*(Fraction(end, scale) for end in ends.tolist()), math.inf], object),
    )


def _candidates(energy: Energy) -> tuple[NDArray, NDArray, NDArray]:
    """The subsets that no smaller neighbour beats, and the lowest totals above and below them.

    The total above is at most the subset's own, as epsilon cannot be negative.
    """
    totals = energy.totals
    larger, smaller = totals.copy(), np.full_like(totals, totals.max())
    for bit in range(energy.n):
        without, having = halves(totals, bit)
        above, below = halves(larger, bit)[0], halves(smaller, bit)[1]
        np.minimum(above, having, out=above)
        np.minimum(below, without, out=below)
        if not energy.with_empty:
            smaller[1 << bit] = totals[1 << bit]
    possible = smaller >= totals
    possible[0] = energy.with_empty
    if totals.dtype.kind == "f":
        # Floats rule out the clearly empty intervals, which spares most of the exact arithmetic.
        slack = 8 * np.spacing(np.abs(totals).max())
        for block in blocks(len(totals)):
            is_open = totals[block] - larger[block] <= smaller[block] - totals[block] + slack
            possible[block] &= is_open | (np.bitwise_count(np.r_[block]) <= 1)
    subsets = np.flatnonzero(possible)
    return subsets, larger[subsets], smaller[subsets]


def _as_decimals(floats: NDArray) -> tuple[NDArray[np.object_], int]:
    """Integers, and a common denominator, for the decimals that `floats` print as."""
    values, place = np.unique(floats, return_inverse=True)
    ratios = [Decimal(str(value)).as_integer_ratio() for value in values]
    scale = math.lcm(*{below for _, below in ratios})
    integers = np.array([above * (scale // below) for above, below in ratios], object)
    return integers[place].reshape(floats.shape), scale
