"""A terrain holds the optima, basins and plateaus of a landscape at one epsilon."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from featscape.analysis import moves
from featscape.analysis.climbing import climb
from featscape.analysis.distances import distances_to
from featscape.analysis.energy import WORST_KEY, Energy
from featscape.analysis.leaders import Leaders
from featscape.analysis.plateaus import count_plateaus
from featscape.core.passes import by_block
from featscape.core.subsets import blocks

Result = TypeVar("Result")

# Every size and distance is below this, so key x BIT_COUNT_LIMIT + size sorts by both.
BIT_COUNT_LIMIT = 64
# In a large space, basins are sized this many at a time, so that a label takes two bytes.
_BASINS_AT_ONCE = 2**16 - 2
# If that would take this many passes over the space, one pass with wider labels is made instead.
_MAX_BASIN_PASSES = 4
# With up to this many global optima, a distance may be found by trying each of them.
_FEW_TARGETS = 64


class _BlockCounts(NamedTuple):
    """These count one block's optima: all, the strict ones, and those with its lowest key."""

    optima: int
    strict: int
    lowest_key: int
    at_lowest: int


class Terrain:
    """A terrain knows each subset's best move, and finds optima and basins from the moves.

    Half of all subsets may be optima, so they are not listed but found again in each block.
    Optima are *ranked* by energy, then fewest features, then index.

    Attributes:
        energy: The energies of the subsets.
        n: The number of features.
        epsilon: The price of one feature.
        neighbourhood: Which subsets are neighbours.
        moves: Each subset's move, as `best_moves` gives it.
        lowest_key: The key of the global optima.
        local_optima: How many local optima there are.
        strict_optima: How many of them are better than every neighbour.
        global_optima: How many of them have the lowest energy.
    """

    neighbourhood = "flip"

    def __init__(self, energy: Energy, best_moves: NDArray[np.uint8] | None = None) -> None:
        self.energy = energy
        self.n, self.epsilon = energy.n, energy.epsilon
        self.moves = moves.best_moves(energy) if best_moves is None else best_moves
        found = list(self.map_optima(self._count_in_block))
        self.lowest_key = min(block.lowest_key for block in found)
        self.local_optima = sum(block.optima for block in found)
        self.strict_optima = sum(block.strict for block in found)
        self.global_optima = sum(
            block.at_lowest for block in found if block.lowest_key == self.lowest_key
        )
        # These are kept by rank, for as many of the best optima as have been asked for.
        self._ranked = np.empty(0, np.int64)
        self._basin_sizes = np.empty(0, np.int64)
        self._distances = np.empty(0, np.int64)
        # The labels of the last climb, and how many optima they tell apart.
        self._basins: NDArray | None = None
        self._labelled = 0

    def _count_in_block(self, optima: NDArray) -> _BlockCounts:
        keys = self.energy.keys(optima)
        lowest_key = int(keys.min(initial=WORST_KEY))
        return _BlockCounts(
            optima=len(optima),
            strict=int(np.count_nonzero(self.moves[optima] == moves.STRICT)),
            lowest_key=lowest_key,
            at_lowest=int(np.count_nonzero(keys == lowest_key)),
        )

    def optima_in(self, block: slice) -> NDArray[np.int64]:
        """List the local optima in one block, by index."""
        return np.flatnonzero(moves.is_optimum(self.moves[block])) + (block.start or 0)

    def map_optima(self, work: Callable[[NDArray], Result]) -> Iterator[Result]:
        """Yield what `work` returns for the optima of each block."""
        return by_block(lambda block: work(self.optima_in(block)), len(self.moves))

    def is_global(self, subsets: NDArray) -> NDArray[np.bool_]:
        """Tell which of the subsets have the lowest energy."""
        return self.energy.keys(subsets) == self.lowest_key

    def counts(self) -> dict[str, int]:
        """Count the optima of each kind, and the plateaus. A strict optimum is a plateau of one."""
        return {
            "local_optima": self.local_optima,
            "global_optima": self.global_optima,
            "strict_optima": self.strict_optima,
            "plateaus": self.strict_optima + count_plateaus(self.moves),
        }

    def best(self, limit: int | None = None) -> NDArray[np.int64]:
        """List the `limit` best optima, or all, by rank."""
        limit = min(limit or self.local_optima, self.local_optima)
        if limit > len(self._ranked):
            self._ranked = self._rank(limit)
        return self._ranked[:limit]

    def _rank(self, limit: int) -> NDArray[np.int64]:
        """Find the `limit` best optima, without holding many more than twice that at a time."""

        def with_sort_keys(optima: NDArray) -> tuple[NDArray, NDArray]:
            return self.energy.keys(optima) * BIT_COUNT_LIMIT + np.bitwise_count(optima), optima

        leaders = Leaders(limit)
        for keys, optima in self.map_optima(with_sort_keys):
            leaders.add(keys, optima)
        return leaders.best()[1]

    @cached_property
    def distance_field(self) -> NDArray[np.uint8]:
        """Return every subset's distance to the closest global optimum."""

        def global_optima_in(block: slice) -> NDArray:
            optima = self.optima_in(block)
            return optima[self.is_global(optima)]

        return distances_to(global_optima_in, self.n)

    def distance_function(self) -> Callable[[NDArray], NDArray]:
        """Return a function from some optima to their distances to the closest global optimum.

        If the global optima are few, it tries each, which is quicker than `distance_field`.
        """
        comparisons = self.global_optima * self.local_optima
        if self.global_optima > _FEW_TARGETS or comparisons > len(self.moves) // 2:
            return self.distance_field.take
        targets = self.best(self.global_optima)[:, np.newaxis]
        return lambda optima: np.bitwise_count(optima ^ targets).min(axis=0)

    def basins(self, limit: int | None = None) -> NDArray:
        """Return the rank of the optimum that each subset climbs to.

        A value of `limit` or more says only that it is none of the `limit` best.
        """
        return self.padded_basins(limit)[: len(self.moves)]

    def padded_basins(self, limit: int | None = None) -> NDArray:
        """Return `basins` with padding at the end, for kernels that load whole tiles."""
        best = self.best(limit)
        if len(best) > self._labelled:
            self._forget_basins()
            self._basins, sizes = self._climb(best)
            self._labelled = len(best)
            if len(sizes) > len(self._basin_sizes):
                self._basin_sizes = sizes
        assert self._basins is not None
        return self._basins

    def _forget_basins(self) -> None:
        """Free the labels before a new climb, so that two sets are never in memory together."""
        self._basins = None
        self._labelled = 0

    @property
    def _is_small(self) -> bool:
        return len(self.moves) <= moves.MAX_SMALL_SPACE

    def _climb(self, optima: NDArray) -> tuple[NDArray, NDArray]:
        """Return the padded labels and the sizes of the basins of some optima."""
        if self._is_small:
            return climb(self.moves, optima, np.uint32)
        vars(self).pop("distance_field", None)  # frees a byte for each subset
        return climb(self.moves, optima, np.min_scalar_type(len(optima) + 1))

    def basin_sizes(self, limit: int | None = None) -> NDArray[np.int64]:
        """Count the solutions that climb to each of the `limit` best optima."""
        best = self.best(limit)
        if len(best) > len(self._basin_sizes):
            if self._is_small or len(best) >= _MAX_BASIN_PASSES * _BASINS_AT_ONCE:
                per_pass = len(best)
            else:
                per_pass = _BASINS_AT_ONCE
            first, *later = blocks(len(best), per_pass)
            self._forget_basins()
            self._basin_sizes = np.empty(0, np.int64)
            later_sizes = [self._climb(best[ranks])[1] for ranks in later]
            # The best optima are climbed last, since a network needs their labels next.
            self.basins(first.stop)
            self._basin_sizes = np.concatenate([self._basin_sizes, *later_sizes])
        return self._basin_sizes[: len(best)]

    def describe(self, limit: int | None = None) -> dict[str, NDArray]:
        """Return the columns of a table with a row for each of the `limit` best optima."""
        subsets = self.best(limit)
        if len(subsets) > len(self._distances):
            self._distances = self.distance_function()(subsets).astype(np.int64)
        return {
            **self.energy.describe(subsets),
            "is_global": self.is_global(subsets),
            "basin_size": self.basin_sizes(limit),
            "distance": self._distances[: len(subsets)],
            "is_strict": self.moves[subsets] == moves.STRICT,
        }
