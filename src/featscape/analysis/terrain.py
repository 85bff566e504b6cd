"""A landscape at one epsilon: its optima, basins and plateaus."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.analysis import moves
from featscape.analysis.climbing import climb
from featscape.analysis.distances import distances_to
from featscape.analysis.energy import Energy
from featscape.analysis.plateaus import count_plateaus
from featscape.core.passes import by_block
from featscape.core.subsets import blocks

# In a large space, basins are sized this many at a time, so that a label takes two bytes.
_BASINS_AT_ONCE = 2**16 - 2
_FEW_TARGETS = 64


class Terrain:
    """Half of all subsets may be optima, so they are not listed but found again in each block.

    Optima are *ranked* by energy, then fewest features, then index.
    """

    def __init__(self, energy: Energy) -> None:
        self.energy, self.n = energy, energy.n
        self.moves = moves.best_moves(energy)
        found = np.array([each for each in self.over_optima(self._tally) if each])
        self.lowest_key = int(found[:, 2].min())
        self.local_optima, self.strict_optima = map(int, found[:, :2].sum(axis=0))
        self.global_optima = int(found[found[:, 2] == self.lowest_key, 3].sum())
        self._ranked = self._sizes = self._distances = np.empty(0, np.int64)
        self._basins: NDArray | None = None
        self._labelled = 0

    def _tally(self, optima: NDArray) -> tuple:
        if not len(optima):
            return ()
        keys, strict = (
            self.energy.keys(optima),
            np.count_nonzero(self.moves[optima] == moves.STRICT),
        )
        return len(optima), strict, keys.min(), np.count_nonzero(keys == keys.min())

    def optima_in(self, block: slice) -> NDArray[np.int64]:
        return np.flatnonzero(self.moves[block] >= moves.LEVEL) + (block.start or 0)

    def over_optima(self, work: Callable[[NDArray], Any]) -> Iterator[Any]:
        """What `work` makes of the optima of each block."""
        return by_block(lambda block: work(self.optima_in(block)), len(self.moves))

    def is_global(self, subsets: NDArray) -> NDArray[np.bool_]:
        return self.energy.keys(subsets) == self.lowest_key

    def counts(self) -> dict[str, int]:
        return {
            "local_optima": self.local_optima,
            "global_optima": self.global_optima,
            "strict_optima": self.strict_optima,
            "plateaus": self.strict_optima + count_plateaus(self.moves),
        }

    def best(self, limit: int | None = None) -> NDArray[np.int64]:
        """The optima of the first ranks."""
        limit = min(limit or self.local_optima, self.local_optima)
        if limit > len(self._ranked):
            self._ranked = self._rank(limit)
        return self._ranked[:limit]

    def _rank(self, limit: int) -> NDArray[np.int64]:
        parts: list[tuple[NDArray, NDArray]] = []
        to_beat = np.iinfo(np.int64).max

        def merged() -> tuple[NDArray, NDArray]:
            keys, optima = map(np.concatenate, zip(*parts, strict=True))
            order = np.argsort(keys, kind="stable")[:limit]
            return keys[order], optima[order]

        for keys, optima in self.over_optima(
            lambda s: (self.energy.keys(s) * 64 + np.bitwise_count(s), s)
        ):
            parts.append((keys[keys < to_beat], optima[keys < to_beat]))
            if sum(len(kept) for kept, _ in parts) > 2 * limit:
                parts = [merged()]
                to_beat = parts[0][0][-1]
        return merged()[1]

    @cached_property
    def distance_field(self) -> NDArray[np.uint8]:
        """From each subset to its closest global optimum."""
        return distances_to(lambda block: (s := self.optima_in(block))[self.is_global(s)], self.n)

    def measurer(self) -> Callable[[NDArray], NDArray]:
        """Gives the same for some optima, which is quicker if the global ones are few."""
        work = self.global_optima * self.local_optima
        if self.global_optima > _FEW_TARGETS or work > len(self.moves) // 2:
            return self.distance_field.take
        targets = self.best(self.global_optima)[:, np.newaxis]
        return lambda optima: np.bitwise_count(optima ^ targets).min(axis=0)

    def basins(self, limit: int | None = None) -> NDArray:
        """The rank of the optimum that each subset climbs to. From `limit` up, all mean another."""
        best = self.best(limit)
        if len(best) > self._labelled:
            self._basins, self._labelled = None, 0  # so that two are never in memory together
            self._basins, sizes = self._climb(best)
            self._labelled = len(best)
            self._sizes = max(self._sizes, sizes, key=len)
        assert self._basins is not None
        return self._basins

    def _climb(self, optima: NDArray) -> tuple[NDArray, NDArray]:
        is_small = len(self.moves) <= moves.ROOMY
        if not is_small:
            vars(self).pop("distance_field", None)
        return climb(
            self.moves, optima, np.uint32 if is_small else np.min_scalar_type(len(optima) + 1)
        )

    def basin_sizes(self, limit: int | None = None) -> NDArray[np.int64]:
        best = self.best(limit)
        if len(best) > len(self._sizes):
            in_turns = len(self.moves) > moves.ROOMY and len(best) < 4 * _BASINS_AT_ONCE
            first, *later = blocks(len(best), _BASINS_AT_ONCE if in_turns else len(best))
            self._basins, self._labelled, self._sizes = None, 0, self._sizes[:0]
            sizes = [self._climb(best[turn])[1] for turn in later]
            self.basins(first.stop)
            self._sizes = np.concatenate([self._sizes, *sizes])
        return self._sizes[: len(best)]

    def describe(self, limit: int | None = None) -> dict[str, NDArray]:
        """Columns of facts about the best optima."""
        subsets = self.best(limit)
        if len(subsets) > len(self._distances):
            self._distances = self.measurer()(subsets).astype(np.int64)
        return {
            "subset": subsets,
            "size": np.bitwise_count(subsets).astype(np.int64),
            "error": self.energy.error(subsets),
            "energy": self.energy.value(subsets),
            "is_global": self.is_global(subsets),
            "basin_size": self.basin_sizes(limit),
            "distance": self._distances[: len(subsets)],
            "is_strict": self.moves[subsets] == moves.STRICT,
        }
