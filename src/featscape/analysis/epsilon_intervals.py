"""Find, for all epsilons at once, the interval on which each subset is a local optimum.

A subset is no worse than its best neighbour with one feature more once epsilon reaches the error
which that feature saves. It is no worse than its best neighbour with one fewer until epsilon
passes the error which that feature's loss adds.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import ROUNDING_SLACK, Energy
from featscape.analysis.layered.faces import NO_COUNT
from featscape.analysis.layered.layers import Layers
from featscape.analysis.moves import TIE_BITS, best_neighbours, compact
from featscape.analysis.tally import Tally
from featscape.core.passes import by_block


@dataclass(frozen=True, eq=False)
class Intervals:
    """Each of the ids is a local optimum from epsilon `low` / `scale` to `high` / `scale`.

    Where `is_bounded` is false, it stays one for ever, and `high` means nothing.
    """

    ids: NDArray
    low: NDArray
    high: NDArray
    is_bounded: NDArray
    scale: int

    def ends(self) -> tuple[NDArray, NDArray]:
        """Return the lower and the upper ends as Fractions, with infinity for no upper end."""
        codes, distinct = pd.factorize(np.r_[self.low, self.high])
        fractions = np.array([Fraction(end, self.scale) for end in distinct.tolist()], object)
        low, high = np.split(fractions[codes], 2)
        return low, np.where(self.is_bounded, high, math.inf)


# A sweep yields what a function returns for the intervals of each block. All have the same scale.
Sweep = Callable[[Callable[[Intervals], Any]], Iterator[Any]]


def list_intervals(sweep: Sweep) -> Iterator[pd.DataFrame]:
    """Yield tables of each `id` that is ever a local optimum, from `low` to `high` inclusive."""

    def tabulate(found: Intervals) -> pd.DataFrame:
        low, high = found.ends()
        return pd.DataFrame({"id": found.ids, "low": low, "high": high})

    return sweep(tabulate)


def count_by_epsilon(sweep: Sweep) -> pd.DataFrame:
    """Count the optima at each breakpoint of epsilon, and after it until the next."""

    def count_ends(found: Intervals) -> tuple[pd.Series, pd.Series, int]:
        opening = pd.Series(found.low).value_counts(sort=False)
        closing = pd.Series(found.high[found.is_bounded]).value_counts(sort=False)
        return opening, closing, found.scale

    openings, closings, scale = Tally(), Tally(), 1
    for opening, closing, block_scale in sweep(count_ends):
        openings.add(opening)
        closings.add(closing)
        scale = block_scale
    opened, closed = openings.total().align(closings.total(), fill_value=0)
    order = np.argsort(opened.index.to_numpy())
    breakpoints = [Fraction(int(end), scale) for end in opened.index[order]]
    closed_at = closed.to_numpy(np.int64)[order]
    open_after = np.cumsum(opened.to_numpy(np.int64)[order] - closed_at)
    return pd.DataFrame(
        {
            "epsilon": np.array(breakpoints, object),
            "next_epsilon": np.array([*breakpoints[1:], math.inf], object),
            "optima_at": open_after + closed_at,
            "optima_after": open_after,
        }
    )


def sweep_layers(
    layers: Layers, denominator: int, neighbourhood: str, work: Callable[[Intervals], Any]
) -> Iterator[Any]:
    """Sweep a capped space. A subset that a swap improves is never an optimum."""
    for around in layers.around_all(neighbourhood):
        is_unbeaten = np.minimum(around.dropped, around.swapped) >= around.own
        rows = np.flatnonzero(is_unbeaten & (around.ids >= layers.first_solution))
        own, dropped = around.own[rows], around.dropped[rows]
        low, high = _ends(np.stack([own, np.minimum(around.added[rows], own), dropped]))
        keep = low <= high
        is_bounded = dropped[keep] < NO_COUNT
        high = np.where(is_bounded, high[keep], 0)
        yield work(Intervals(around.ids[rows[keep]], low[keep], high, is_bounded, denominator))


def sweep_cube(
    energy: Energy, is_eligible: NDArray[np.bool_] | None, work: Callable[[Intervals], Any]
) -> Iterator[Any]:
    """Sweep a whole landscape, or only those of its subsets that are eligible."""
    counts, values, block_size = energy.totals, None, None
    if energy.has_floats:
        # Ranks stand in for the floats. One block holds them all, so that they have one scale.
        values, counts = np.unique(counts, return_inverse=True)
        block_size = len(counts)
    counts, highest = compact(counts), int(counts.max())

    def find(block: slice) -> Any:
        larger, smaller = best_neighbours(counts, highest, energy.with_empty, block) >> TIE_BITS
        # No smaller neighbour may beat an optimum, as epsilon cannot be negative.
        offsets = np.flatnonzero(smaller >= counts[block])
        offsets = offsets[offsets + block.start >= energy.first_solution]
        if is_eligible is not None:
            offsets = offsets[is_eligible[block][offsets]]
        is_bounded = smaller[offsets] <= highest
        own = counts[block][offsets].astype(np.int64)
        # A column for each subset: its own total, and its best with one feature more and one fewer.
        totals = np.stack(
            [own, np.minimum(larger[offsets], own), np.minimum(smaller[offsets], highest)]
        )
        scale = energy.denominator
        if values is not None:
            # Floats rule out the clearly empty intervals, which spares most exact arithmetic.
            totals = values[totals]
            low, high = _ends(totals)
            slack = ROUNDING_SLACK * np.spacing(np.abs(values).max())
            possible = ~is_bounded | (low <= high + slack)
            offsets, is_bounded = offsets[possible], is_bounded[possible]
            totals, scale = _as_decimals(totals[:, possible])
        low, high = _ends(totals)
        keep = ~is_bounded | (low <= high)
        subsets = offsets[keep] + block.start
        return work(Intervals(subsets, low[keep], high[keep], is_bounded[keep], scale))

    return by_block(find, len(counts), block_size)


def _ends(totals: NDArray) -> tuple[NDArray, NDArray]:
    """Return the most that one more feature saves, and the least that one fewer adds."""
    own, with_one_more, with_one_fewer = totals
    return own - with_one_more, with_one_fewer - own


def _as_decimals(floats: NDArray) -> tuple[NDArray[np.object_], int]:
    """Return the decimals that `floats` print as, as integers over a common denominator."""
    values, codes = np.unique(floats, return_inverse=True)
    ratios = [Decimal(str(value)).as_integer_ratio() for value in values]
    scale = math.lcm(*{denominator for _, denominator in ratios})
    integers = [numerator * (scale // denominator) for numerator, denominator in ratios]
    return np.array(integers, object)[codes].reshape(floats.shape), scale
