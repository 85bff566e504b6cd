"""A landscape at one epsilon: its optima, basins and plateaus."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from featscape.analysis import climbing
from featscape.analysis.energy import Energy
from featscape.core.subsets import blocks


class Terrain:
    """Flat arrays with an entry per subset (`moves`, `basins`) or per optimum (the rest).

    `optima` lists the local optima by rising index. A *position* is a place in that list.
    """

    def __init__(self, energy: Energy) -> None:
        self.energy = energy
        self.n = energy.n
        keys = energy.keys()
        self.moves = climbing.best_moves(keys, energy.with_empty)
        dtype = np.uint32 if self.n < 32 else np.int64
        self.optima = np.concatenate(
            [
                (np.flatnonzero(self.moves[block] >= climbing.LEVEL) + block.start).astype(dtype)
                for block in blocks(len(keys))
            ]
        )
        self.keys = keys[self.optima]
        self.is_global = self.keys == self.keys.min()

    @cached_property
    def _climbed(self) -> tuple[NDArray[np.uint32], NDArray]:
        return climbing.climb(self.moves, self.optima)

    @property
    def basins(self) -> NDArray[np.uint32]:
        """The position of the optimum that each subset climbs to."""
        return self._climbed[0]

    @property
    def basin_sizes(self) -> NDArray:
        return self._climbed[1]

    @cached_property
    def distances(self) -> NDArray[np.uint8]:
        """From each optimum to its closest global optimum."""
        return climbing.distances_to(self.optima[self.is_global], self.n)[self.optima]

    def plateaus(self) -> NDArray[np.uint32]:
        """For each optimum, the position of the first optimum of its plateau."""
        return climbing.join_plateaus(self.moves, self.optima, self.basins)

    def counts(self) -> dict[str, int]:
        plateaus = self.plateaus()
        return {
            "local_optima": len(self.optima),
            "global_optima": int(np.count_nonzero(self.is_global)),
            "strict_optima": int(np.count_nonzero(self.moves[self.optima] == climbing.STRICT)),
            "plateaus": sum(
                int(np.count_nonzero(plateaus[block] == np.arange(block.start, block.stop)))
                for block in blocks(len(plateaus))
            ),
        }

    def best(self, limit: int | None = None) -> NDArray[np.int64]:
        """Positions of the best optima: by energy, then fewest features, then index."""
        limit = len(self.optima) if limit is None else min(limit, len(self.optima))
        worst_kept = np.partition(self.keys, limit - 1)[limit - 1]
        kept = np.empty(0, np.int64)
        for block in blocks(len(self.keys), max(2**20, limit)):
            kept = np.r_[kept, np.flatnonzero(self.keys[block] <= worst_kept) + block.start]
            order = np.lexsort((np.bitwise_count(self.optima[kept]), self.keys[kept]))
            kept = kept[order[:limit]]
        return kept

    def describe(self, positions: NDArray) -> dict[str, NDArray]:
        """Columns of facts about the optima at `positions`."""
        subsets = self.optima[positions].astype(np.int64)
        return {
            "subset": subsets,
            "size": np.bitwise_count(subsets).astype(np.int64),
            "error": self.energy.error(subsets),
            "energy": self.energy.value(subsets),
            "is_global": self.is_global[positions],
            "basin_size": self.basin_sizes[positions].astype(np.int64),
            "distance": self.distances[positions].astype(np.int64),
            "is_strict": self.moves[subsets] == climbing.STRICT,
        }
