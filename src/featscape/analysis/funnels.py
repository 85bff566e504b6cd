"""Find the funnels of the compressed monotonic LON, without storing its edges.

Escape edges that lead to a worse optimum are dropped, and optima of equal energy that an edge
joins become one node. A node with no way down is a *sink*. Taken from the best energy to the
worst, each node finds the best sink that it can reach among its targets, which are all settled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.plateaus import find_root, singleton_sets
from featscape.analysis.terrain import Terrain
from featscape.analysis.transitions import flips_within
from featscape.core import subsets
from featscape.core.compiling import inline, kernel
from featscape.core.errors import FeatscapeError
from featscape.core.passes import by_block


@dataclass(frozen=True, eq=False)
class Funnels:
    """The funnels of a landscape are described by the sinks of its compressed network.

    Attributes:
        nodes: How many nodes the compressed network has.
        sinks: The columns of a table with a row for each sink, best first. It counts the optima
            and the solutions for which that sink is the best one within reach.
    """

    nodes: int
    sinks: dict[str, NDArray]


def find_funnels(terrain: Terrain, distance: int = 2) -> Funnels:
    """Find the funnels under escape edges that flip up to `distance` bits."""
    if distance < 1:
        raise FeatscapeError(f"distance must be 1 or more, not {distance}")
    optima, basins = terrain.best(), terrain.basins()
    # A tier is a range of ranks with equal energy.
    keys_rise = np.flatnonzero(np.diff(terrain.energy.keys(optima))) + 1
    tier_starts = np.r_[0, keys_rise, len(optima)]
    # The last rank is for a flip that leads to no solution.
    ranks = singleton_sets(len(optima) + 1)
    node_of = ranks.copy()
    sink_of = np.full_like(ranks, len(optima))  # worse than any sink
    flips = flips_within(terrain.n, distance)

    def find_targets(block: slice) -> tuple[int, NDArray]:
        targets = np.empty((block.stop - block.start, len(flips)), ranks.dtype)
        _find_targets(basins, optima[block], flips, targets)
        return block.start, targets

    optima_at_once = max(1, subsets.BLOCK // len(flips))
    for first_rank, targets in by_block(find_targets, len(optima), optima_at_once):
        _find_sinks(first_rank, targets, tier_starts, node_of, sink_of)
    ranks, node_of, sink_of = ranks[:-1], node_of[:-1], sink_of[:-1]

    sinks = np.flatnonzero(sink_of == ranks)
    solutions = np.bincount(sink_of, terrain.basin_sizes())[sinks]
    return Funnels(
        nodes=int(np.count_nonzero(node_of == ranks)),
        sinks={
            **terrain.energy.describe(optima[sinks]),
            "is_global": terrain.is_global(optima[sinks]),
            "sink_optima": np.bincount(node_of)[sinks],
            "optima": np.bincount(sink_of)[sinks],
            "share": solutions / solutions.sum(),
        },
    )


@kernel
def _find_targets(basins: NDArray, optima: NDArray, flips: NDArray, targets: NDArray) -> None:
    """Fill `targets[optimum, flip]` with the basin that the flip leads to."""
    for row, optimum in enumerate(optima):
        for column, flip in enumerate(flips):
            targets[row, column] = basins[np.uint64(optimum ^ flip)]


@kernel
def _find_sinks(
    first_rank: int, targets: NDArray, tier_starts: NDArray, node_of: NDArray, sink_of: NDArray
) -> None:
    """Give each optimum of a block its node and its best sink, both named by their best optimum.

    `targets` has a row for each, from the one at `first_rank` on. Blocks must come in rank order.
    """
    tier = np.searchsorted(tier_starts, first_rank, "right") - 1
    for rank in range(first_rank, first_rank + len(targets)):
        start, stop = tier_starts[tier], tier_starts[tier + 1]
        node, own_targets = find_root(node_of, rank), targets[rank - first_rank]
        # A worse optimum has no sink yet, and an equal one's is to be this node's anyway.
        sink = sink_of[rank]
        for target in own_targets:
            sink = min(sink, sink_of[target])
        sink_of[rank] = sink
        for target in own_targets:
            is_equal = (start <= target) & (target < stop)
            if is_equal & (node_of[target] != node):
                other = find_root(node_of, target)
                node_of[max(node, other)] = min(node, other)
                node = min(node, other)
        if rank + 1 == stop:
            _settle_tier(start, stop, node_of, sink_of)
            tier += 1


@inline
def _settle_tier(start: int, stop: int, node_of: NDArray, sink_of: NDArray) -> None:
    """Give each node of a tier the best of its optima's sinks, or itself if they have none."""
    for rank in range(start, stop):
        node_of[rank] = node_of[node_of[rank]]
        root = node_of[rank]
        sink_of[root] = min(sink_of[root], sink_of[rank], root)
    for rank in range(start, stop):
        sink_of[rank] = sink_of[node_of[rank]]
