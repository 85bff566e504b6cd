"""Find the Pareto local optima of a space, and sort them into non-dominated ranks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.layered.layers import Layers
from featscape.analysis.moves import TIE_BITS, best_neighbours, compact
from featscape.core.errors import FeatscapeError
from featscape.core.limits import refuse_too_much_memory
from featscape.core.passes import by_block, for_blocks
from featscape.core.spaces import Cube, UpToSize

MAX_PARETO_OPTIMA = 2**26
# Ranking and ordering take up to about this much memory for each optimum.
_BYTES_PER_OPTIMUM = 80
# This is the rank of the optima that nothing dominates.
FRONT_RANK = 1

# This holds the ids and the counts of the optima in one block.
_Found = tuple[NDArray[np.int64], NDArray]


@dataclass(frozen=True, eq=False)
class ParetoOptima:
    """These are all the Pareto local optima of a space. An optimum's *row* is its place in `ids`.

    Attributes:
        space: The space.
        neighbourhood: `flip` or `swap`.
        ids: The optima, in rising order.
        counts: Whole numbers with the order and the ties of their errors.
    """

    space: Cube | UpToSize
    neighbourhood: str
    ids: NDArray[np.int64]
    counts: NDArray

    @classmethod
    def of_cube(cls, energy: Energy, neighbourhood: str) -> "ParetoOptima":
        """Find those of a cube, from its energy at an epsilon of 0."""
        return cls(Cube(energy.n), neighbourhood, *_collect(_search_cube(energy, neighbourhood)))

    @classmethod
    def of_layers(cls, layers: Layers, neighbourhood: str) -> "ParetoOptima":
        """Find those of a capped space."""
        return cls(layers.space, neighbourhood, *_collect(_search_layers(layers, neighbourhood)))

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """Return each optimum's number of features."""
        return self.space.sizes(self.ids)

    @cached_property
    def ranks(self) -> NDArray[np.int64]:
        """Return each optimum's non-dominated rank among the optima."""
        return non_dominated_ranks(self.sizes, self.counts)

    @cached_property
    def best_first(self) -> NDArray[np.int64]:
        """Return the rows by rank, then size, then index."""
        return np.argsort(self.ranks * (self.space.max_size + 1) + self.sizes, kind="stable")


def _search_cube(energy: Energy, neighbourhood: str) -> Iterator[_Found]:
    """Yield the optima of each block of a cube."""
    counts, highest = compact(energy.counts), energy.highest
    best_extensions = _best_extensions(counts, highest) if neighbourhood == "swap" else None

    def search(block: slice) -> _Found:
        own = counts[block]
        _, faces = best_neighbours(counts, highest, energy.with_empty, block)
        is_optimum = (faces >> TIE_BITS) > own
        if best_extensions is not None:
            # A subset's swaps are the extensions of its faces, of which the empty subset is one.
            _, swaps = best_neighbours(best_extensions, highest, True, block)
            is_optimum &= (swaps >> TIE_BITS) >= own
        if block.start < energy.first_solution:
            is_optimum[0] = False
        positions = np.flatnonzero(is_optimum)
        return block.start + positions, own[positions]

    return by_block(search, len(counts))


def _best_extensions(counts: NDArray, highest: int) -> NDArray:
    """Return the lowest count among each subset's extensions, or `highest` if it has none."""
    refuse_too_much_memory(2 * counts.nbytes, "finding Pareto local optima under swaps")
    lowest = np.empty_like(counts)

    def fill(block: slice) -> None:
        extensions, _ = best_neighbours(counts, highest, True, block)
        lowest[block] = np.minimum(extensions >> TIE_BITS, highest)

    for_blocks(fill, len(counts))
    return lowest


def _search_layers(layers: Layers, neighbourhood: str) -> Iterator[_Found]:
    """Yield the optima of each batch of a capped space."""
    for around in layers.around_all(neighbourhood):
        # An empty subset that is no solution has the same count as its absent faces, so it fails.
        is_optimum = (around.dropped > around.own) & (around.swapped >= around.own)
        yield around.ids[is_optimum], around.own[is_optimum]


def _collect(found: Iterable[_Found]) -> _Found:
    """Join the optima of all the blocks, and refuse as soon as they are too many."""
    ids, counts, total = [], [], 0
    for block_ids, block_counts in found:
        total += len(block_ids)
        if total > MAX_PARETO_OPTIMA:
            raise FeatscapeError(
                f"there are over {MAX_PARETO_OPTIMA:,} Pareto local optima, which is the limit; "
                "swaps leave fewer than flips, and pareto_front and hypervolume need none"
            )
        ids.append(block_ids)
        counts.append(block_counts)
    refuse_too_much_memory(_BYTES_PER_OPTIMUM * total, "ranking the Pareto local optima")
    return np.concatenate(ids), np.concatenate(counts)


def non_dominated_ranks(sizes: NDArray, counts: NDArray) -> NDArray[np.int64]:
    """Give each point a rank one above the highest of those that dominate it, or else rank 1.

    Sizes are taken in rising order. Among the distinct counts c[0] < c[1] < ... of one size,
    rank[i] = 1 + max(rank[i - 1], the highest rank of a smaller subset with a count up to c[i]).
    """
    ranks = np.empty(len(sizes), np.int64)
    # This holds the lowest count of each rank so far, which never falls as the rank rises.
    lowest_of_rank = np.empty(0, np.int64)
    for size in np.flatnonzero(np.bincount(sizes)):
        rows = np.flatnonzero(sizes == size)
        distinct, place_of_row = np.unique(counts[rows].astype(np.int64), return_inverse=True)
        places = np.arange(len(distinct))
        highest_smaller = np.searchsorted(lowest_of_rank, distinct, side="right")
        distinct_ranks = 1 + places + np.maximum.accumulate(highest_smaller - places)
        ranks[rows] = distinct_ranks[place_of_row]
        new_ranks = max(0, distinct_ranks[-1] - len(lowest_of_rank))
        lowest_of_rank = np.pad(lowest_of_rank, (0, new_ranks))
        lowest_of_rank[distinct_ranks - 1] = distinct
    return ranks
