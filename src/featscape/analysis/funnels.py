"""Funnels of the compressed monotonic LON, found without storing its edges.

Escape edges that lead to a worse optimum are dropped, and optima of equal energy that an edge
joins become one node. A node with no way down is a *sink*. Taken from the best energy to the
worst, each node finds the best sink that it can reach among its targets, which are all settled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.plateaus import find_root
from featscape.analysis.terrain import Terrain
from featscape.analysis.transitions import flips_within
from featscape.core.compiling import kernel
from featscape.core.errors import FeatscapeError


@dataclass(frozen=True, eq=False)
class Funnels:
    # How many nodes the compressed network has.
    nodes: int
    # A row per sink, best first, with the optima and the solutions for which it is the best sink.
    sinks: dict[str, NDArray]


def find_funnels(terrain: Terrain, distance: int = 2) -> Funnels:
    if distance < 1:
        raise FeatscapeError(f"distance must be 1 or more, not {distance}")
    optima, ends = terrain.best(), terrain.basins()
    ranks = np.arange(len(optima), dtype=np.uint32 if len(optima) < 2**32 else np.int64)
    levels = np.r_[0, np.flatnonzero(np.diff(terrain.energy.keys(optima))) + 1, len(optima)]
    node, sink = ranks.copy(), np.full_like(ranks, len(optima))
    flips = flips_within(terrain.n, distance)
    _drain(ends, optima, levels, flips, np.empty_like(flips), node, sink)

    sinks = np.flatnonzero(sink == ranks)
    solutions = np.bincount(sink, terrain.basin_sizes())[sinks]
    return Funnels(
        nodes=int(np.count_nonzero(node == ranks)),
        sinks={
            "subset": optima[sinks],
            "size": np.bitwise_count(optima[sinks]).astype(np.int64),
            "error": terrain.energy.error(optima[sinks]),
            "energy": terrain.energy.value(optima[sinks]),
            "is_global": terrain.is_global(optima[sinks]),
            "sink_optima": np.bincount(node)[sinks],
            "optima": np.bincount(sink)[sinks],
            "share": solutions / solutions.sum(),
        },
    )


@kernel
def _drain(
    ends: NDArray,
    optima: NDArray,
    levels: NDArray,
    flips: NDArray,
    targets: NDArray,
    node: NDArray,
    sink: NDArray,
) -> None:
    """Give each optimum its `node` and its best `sink`, both named by their best optimum's rank."""
    for level in range(len(levels) - 1):
        start, stop = levels[level], levels[level + 1]
        for rank in range(start, stop):
            own = find_root(node, rank)
            # In a loop of their own, these reads wait for memory together.
            for i in range(len(flips)):
                targets[i] = ends[np.uint64(optima[rank] ^ flips[i])]
            for target in targets:
                if target < start:
                    sink[rank] = min(sink[rank], sink[target])
                elif target < stop and node[target] != own:
                    other = find_root(node, target)
                    node[max(own, other)] = min(own, other)
                    own = min(own, other)
        for rank in range(start, stop):
            node[rank] = node[node[rank]]
            sink[node[rank]] = min(sink[node[rank]], sink[rank], node[rank])
        for rank in range(start, stop):
            sink[rank] = sink[node[rank]]
