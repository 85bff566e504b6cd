"""Find the best subset of each size, and what follows from it: Pareto front and global path."""

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.leaders import Leaders
from featscape.analysis.moves import compact
from featscape.core.compiling import kernel
from featscape.core.passes import by_block
from featscape.core.spaces import UpToSize
from featscape.core.subsets import blocks

# The lowest count of a size that no subset has.
_NO_COUNT = np.iinfo(np.int64).max


class BestOfEachSize(NamedTuple):
    """These arrays hold, for each size from 0, what is known of its best subsets.

    Attributes:
        lowest: Their count.
        ties: How many they are. It is 0 for a size that no subset has.
        first: The position of the first of them among the counts that were searched.
    """

    lowest: NDArray[np.int64]
    ties: NDArray[np.int64]
    first: NDArray[np.int64]


def best_among(counts: NDArray, sizes: NDArray, largest_size: int) -> BestOfEachSize:
    """Find the best of each size among some subsets, given each one's whole count and its size."""
    lowest = np.full(largest_size + 1, _NO_COUNT)
    ties, first = np.zeros((2, largest_size + 1), np.int64)
    _find_best(counts, sizes.astype(np.uint16, copy=False), lowest, ties, first)
    return BestOfEachSize(lowest, ties, first)


@kernel
def _find_best(
    counts: NDArray, sizes: NDArray, lowest: NDArray, ties: NDArray, first: NDArray
) -> None:
    """Fill in the arrays of a `BestOfEachSize`."""
    # lowest[k] = min of counts[i] over all i with sizes[i] = k
    for position in range(len(counts)):
        size, count = sizes[position], np.int64(counts[position])
        if count < lowest[size]:
            lowest[size], ties[size], first[size] = count, 0, position
        ties[size] += count == lowest[size]


def best_among_all(counts: NDArray) -> BestOfEachSize:
    """Find the best of each size among all 2**n subsets, a block at a time."""
    counts = compact(counts)
    n = len(counts).bit_length() - 1
    # Every block has the same trailing bits, and its leading bits add one number to each size.
    trailing_bits = next(blocks(len(counts))).stop.bit_length() - 1
    trailing_sizes = np.bitwise_count(np.arange(2**trailing_bits, dtype=np.uint32))
    trailing_sizes = trailing_sizes.astype(np.uint16)

    def search(block: slice) -> NDArray:
        lowest, ties, first = best_among(counts[block], trailing_sizes, n)
        # The sizes that roll round to the start are those that no subset of the block has.
        return np.roll([lowest, ties, first + block.start], block.start.bit_count(), axis=1)

    # Each of these has a row for each block, and a column for each size.
    lowests, ties, firsts = np.stack(list(by_block(search, len(counts), 2**trailing_bits)), axis=1)
    lowest = lowests.min(axis=0)
    return BestOfEachSize(
        lowest=lowest,
        ties=np.where(lowests == lowest, ties, 0).sum(axis=0),
        first=firsts[lowests.argmin(axis=0), np.arange(n + 1)],
    )


class FrontTally:
    """A tally finds the best of each size in a capped space, from its blocks in rising order.

    Attributes:
        best: What is known so far. The positions in it are ids.
    """

    def __init__(self, space: UpToSize) -> None:
        self._starts = space.starts
        ties, first = np.zeros((2, space.max_size + 1), np.int64)
        self.best = BestOfEachSize(np.full(space.max_size + 1, _NO_COUNT), ties, first)

    def add(self, first_id: int, counts: NDArray) -> None:
        """Take in the counts of consecutive ids."""
        lowest, ties, first = self.best
        bounds = np.clip(self._starts - first_id, 0, len(counts))
        for size in np.flatnonzero(np.diff(bounds)):
            of_size = counts[bounds[size] : bounds[size + 1]]
            least = of_size.min()
            if least < lowest[size]:
                lowest[size], ties[size] = least, 0
                first[size] = first_id + bounds[size] + of_size.argmin()
            if least == lowest[size]:
                ties[size] += np.count_nonzero(of_size == least)


def best_up_to_size(space: UpToSize, read: Callable[[slice], NDArray]) -> BestOfEachSize:
    """Find the best of each size in a capped space. `read` gives the counts of a block of ids."""
    tally = FrontTally(space)
    for first_id, counts in by_block(lambda block: (block.start, read(block)), space.size):
        tally.add(first_id, counts)
    return tally.best


def lowest_of_each_size(
    space: UpToSize, read: Callable[[slice], NDArray], limit: int
) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield the counts and the ids of the `limit` best subsets of each size, from size 0 up."""

    def read_from(start: int, block: slice) -> tuple[int, NDArray]:
        return start + block.start, read(slice(start + block.start, start + block.stop))

    for start, stop in pairwise(space.starts.tolist()):
        leaders = Leaders(limit)
        for first_id, counts in by_block(partial(read_from, start), stop - start):
            rows = np.flatnonzero(counts < leaders.key_to_beat)
            leaders.add(counts[rows].astype(np.int64), first_id + rows)
        yield leaders.best()


def lowest_of_cube(energy: Energy, limit: int) -> NDArray[np.int64]:
    """List the `limit` best solutions of a cube, by energy, then fewest features, then index."""

    def with_sort_keys(block: slice) -> tuple[NDArray, NDArray]:
        subsets = np.arange(max(block.start, energy.first_solution), block.stop)
        return energy.keys(subsets) * (energy.n + 1) + np.bitwise_count(subsets), subsets

    leaders = Leaders(limit)
    for keys, subsets in by_block(with_sort_keys, len(energy.counts)):
        leaders.add(keys, subsets)
    return leaders.best()[1]


def is_pareto(errors: NDArray) -> NDArray[np.bool_]:
    """Mark each error that is below all those before it. They are in order of size or of cost."""
    marks = np.ones(len(errors), bool)
    marks[1:] = errors[1:] < np.minimum.accumulate(errors)[:-1]
    return marks


def global_path(best: pd.DataFrame, errors: Mapping[int, Fraction]) -> pd.DataFrame:
    """List the sizes that are ever globally optimal, each from epsilon `low` to `high` included.

    `best` has a row for each size, and `errors` gives each size's lowest error exactly.
    """
    best = best.drop(columns="is_pareto")

    def crossing(size: int, other: int) -> Fraction:
        """Return the epsilon at which the best subsets of two sizes have the same energy."""
        return (errors[size] - errors[other]) / (other - size)

    lows, highs = [], []
    for size in errors:
        with_larger = [crossing(size, other) for other in errors if other > size]
        with_smaller = [crossing(size, other) for other in errors if other < size]
        lows.append(max([Fraction(0), *with_larger]))
        highs.append(min(with_smaller, default=math.inf))
    best["low"], best["high"] = np.array(lows, object), np.array(highs, object)
    return best[best["low"] <= best["high"]][::-1].reset_index(drop=True)
