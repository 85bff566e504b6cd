"""A layered terrain holds the optima, basins and plateaus of a capped space at one epsilon."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.energy import energy_value, key_scaling
from featscape.analysis.layered.census import Census
from featscape.analysis.layered.descent import Descent
from featscape.analysis.layered.faces import NO_COUNT, Extensions, find_runs, lowest_of_faces
from featscape.analysis.layered.layers import Layers
from featscape.analysis.listing import refuse_long_list
from featscape.core.subsets import all_printable, blocks

# A census keeps at least this many optima, so that a later question seldom needs another pass.
_MIN_RANKED = 100_000


class LayeredTerrain:
    """A layered terrain answers as a `Terrain` does, but names subsets by their ids.

    Optima are ranked by energy, then fewest features, then index. Counting and ranking them reads
    the space once.

    Attributes:
        layers: The layers of the space.
        n: The number of features.
        epsilon: The price of one feature.
        neighbourhood: `flip` or `swap`.
        descent: Where each subset moves.
        lowest_key: The key of the global optima, which are the best that the space holds.
        global_optima: How many they are.
    """

    def __init__(
        self, layers: Layers, epsilon: Fraction, denominator: int, neighbourhood: str
    ) -> None:
        self.layers, self.n = layers, layers.space.n
        self.epsilon, self._denominator, self.neighbourhood = epsilon, denominator, neighbourhood
        # A price above every difference of counts orders the subsets as any higher one does.
        price = min(epsilon * denominator, Fraction(layers.highest + 1))
        self._scale, self._penalties = key_scaling(price, layers.space.max_size)
        self.descent = Descent(layers, price, neighbourhood)
        sizes = slice(layers.first_solution, None)
        keys = layers.front.lowest[sizes] * self._scale + self._penalties[sizes]
        self.lowest_key = int(keys.min())
        self.global_optima = int(layers.front.ties[sizes][keys == self.lowest_key].sum())
        self._census: Census | None = None

    @staticmethod
    def count_together(terrains: Sequence["LayeredTerrain"], limit: int) -> None:
        """Count and rank the optima of the same layers at several epsilons, in one pass."""
        limit = max(limit, _MIN_RANKED)
        censuses = {
            terrain: Census(terrain.descent, (terrain._scale, terrain._penalties), limit)
            for terrain in terrains
            if terrain._census is None or terrain._census.limit < min(limit, terrain.local_optima)
        }
        terrains[0].layers.show(censuses.values(), terrains[0].neighbourhood)
        for terrain, census in censuses.items():
            terrain._census = census

    def _counted(self, limit: int = 0) -> Census:
        """Return a census that has ranked at least `limit` optima, or all."""
        if self._census is None or self._census.limit < limit:
            self.count_together([self], limit)
        assert self._census is not None
        return self._census

    @property
    def strict_optima(self) -> int:
        """Return how many optima are better than every neighbour."""
        return int(self._counted().arrivals[self.descent.strict])

    @property
    def local_optima(self) -> int:
        """Return how many local optima there are, with those at the cap."""
        return self.strict_optima + int(self._counted().arrivals[self.descent.on_plateau])

    def counts(self) -> dict[str, int]:
        """Count the optima of each kind and the plateaus, and any optima at a cap."""
        counts = {
            "local_optima": self.local_optima,
            "global_optima": self.global_optima,
            "strict_optima": self.strict_optima,
            "plateaus": self.strict_optima + self._counted().level_plateaus,
        }
        if self.layers.space.max_size < self.n:
            counts["at_cap"] = self.local_optima - int(self.descent.is_held_optimum.sum())
        return counts

    def keys(self, ids: NDArray, counts: NDArray) -> NDArray[np.int64]:
        """Return integers with the order and the ties of the energies of some solutions."""
        return counts * self._scale + self._penalties[self.layers.space.sizes(ids)]

    def _ranked(self, limit: int | None) -> tuple[NDArray, NDArray]:
        """Return the keys and the ids of the `limit` best optima, or of all."""
        limit = min(limit or self.local_optima, self.local_optima)
        keys, ids = self._counted(limit).leaders.best()
        return keys[:limit], ids[:limit]

    def best(self, limit: int | None = None) -> NDArray[np.int64]:
        """List the ids of the `limit` best optima, or of all, by rank."""
        return self._ranked(limit)[1]

    def basin_sizes(self, limit: int | None = None) -> NDArray[np.int64]:
        """Count the solutions that descend to each of the `limit` best optima."""
        optima = self.best(limit)
        sizes = np.ones(len(optima) + 1, np.int64)
        np.add.at(sizes, self.descent.slot_labels(optima), self._counted().arrivals)
        return sizes[:-1]

    @cached_property
    def _held_distances(self) -> NDArray[np.int64]:
        """Return each held subset's distance in bits to the closest global optimum.

        A shortest way from a global optimum first drops features and then adds others. So one pass
        down the sizes and one pass up find all the distances.
        """
        layers, space = self.layers, self.layers.space
        from_above = Extensions.unknown(layers.held)
        distances = from_above.lowest
        for size in reversed(range(space.max_size)):
            for ids in layers.held_ids(size):
                extensions = layers.extensions.best[ids]
                extension_keys = self.keys(extensions, layers.extensions.lowest[ids])
                distances[ids[extension_keys == self.lowest_key]] = 1
                if size >= layers.first_solution:
                    distances[ids[self.keys(ids, layers.counts[ids]) == self.lowest_key]] = 0
                from_above.offer(ids, find_runs(space, ids), distances[ids] + 1)
        for size in range(1, space.max_size):
            for ids in layers.held_ids(size):
                of_faces, _ = lowest_of_faces(find_runs(space, ids), distances)
                distances[ids] = np.minimum(distances[ids], of_faces + 1)
        return distances.copy()  # which frees the other two arrays

    def distances(self, ids: NDArray, keys: NDArray) -> NDArray[np.int64]:
        """Return the bits from each of some distinct solutions to the closest global optimum."""
        layers, order = self.layers, np.argsort(ids)
        distances = np.full(len(ids), NO_COUNT)
        for block in blocks(len(ids)):
            runs = find_runs(layers.space, ids[order[block]])
            distances[order[block]] = lowest_of_faces(runs, self._held_distances)[0] + 1
        is_held = ids < layers.held
        distances[is_held] = self._held_distances[ids[is_held]]
        distances[keys == self.lowest_key] = 0
        return distances

    def describe(self, limit: int | None = None) -> dict[str, NDArray]:
        """Return the columns of a table with a row for each of the `limit` best optima."""
        space = self.layers.space
        rows = min(limit or self.local_optima, self.local_optima)
        refuse_long_list(rows, self.n, "optima", "list only the best, with a limit")
        keys, ids = self._ranked(limit)
        sizes = space.sizes(ids)
        counts = (keys - self._penalties[sizes]) // self._scale
        return {
            "subset": all_printable(space.subsets(ids), self.n),
            "size": sizes,
            "error": counts / self._denominator,
            "energy": energy_value(counts, sizes, self._denominator, self.epsilon),
            "is_global": keys == self.lowest_key,
            "basin_size": self.basin_sizes(limit),
            "distance": self.distances(ids, keys),
            "is_strict": self.descent.moves_of(ids, counts) == self.descent.strict,
            "at_cap": sizes == space.max_size,
        }
