"""Count the moves between basins, on the whole landscape whichever optima are kept."""

from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from featscape.analysis import EDGE_KINDS
from featscape.analysis.climbing import CACHE_BLOCK, NO_BASIN
from featscape.analysis.network import Network
from featscape.analysis.terrain import Terrain
from featscape.core.compiling import kernel
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import blocks

DEFAULT_DISTANCE = {"basin": None, "near": 3, "escape": 2}
MAX_ESCAPES = 10**7

# Up to this many nodes, one pass over the space fills a table of all pairs of them.
_TABLE_NODES = 1024

Tally = tuple[NDArray, NDArray, NDArray, NDArray]  # source, target, count; all moves per source


def build_network(
    terrain: Terrain, edges: str = "basin", distance: int | None = None, limit: int | None = None
) -> Network:
    """The network of the `limit` best optima, or of all."""
    if edges not in EDGE_KINDS:
        raise FeatscapeError(f"edges must be one of {', '.join(EDGE_KINDS)}, not {edges!r}")
    distance = DEFAULT_DISTANCE[edges] if distance is None or edges == "basin" else distance
    if distance is not None and distance < 1:
        raise FeatscapeError(f"distance must be 1 or more, not {distance}")
    if limit is not None and limit < 1:
        raise FeatscapeError(f"max_nodes must be 1 or more, not {limit}")
    kept = terrain.best(limit)
    # Optima that are not kept all count as the one node after the last.
    node_of = np.full(len(terrain.optima), len(kept), np.uint32)
    node_of[kept] = np.arange(len(kept))
    if edges == "escape":
        assert distance is not None
        origins, starts = terrain.optima[kept].astype(np.int64), np.arange(len(kept) + 1)
        tally = _tally(terrain, node_of, origins, starts, flips_within(terrain.n, distance))
    elif len(kept) <= _TABLE_NODES:
        tally = _tally_in_table(terrain, node_of, len(kept))
    else:
        tally = _tally(
            terrain, node_of, *_members(terrain, node_of, kept), flips_within(terrain.n, 1)
        )
    source, target, count, moves = tally
    network = Network(
        n=terrain.n,
        edges="escape" if edges == "escape" else "basin",
        distance=distance,
        total_optima=len(terrain.optima),
        nodes=terrain.describe(kept),
        source=source,
        target=target,
        weight=count / moves[source],
    )
    return network.near(distance) if edges == "near" and distance else network


def flips_within(n: int, distance: int) -> NDArray[np.int64]:
    """Every mask of 1 to `distance` bits."""
    sizes = range(1, min(distance, n) + 1)
    if sum(comb(n, size) for size in sizes) > MAX_ESCAPES:
        raise FeatscapeError(
            f"distance {distance} reaches over {MAX_ESCAPES:,} subsets from each optimum; lower it"
        )
    bits = [1 << bit for bit in range(n)]
    return np.array([sum(flip) for size in sizes for flip in combinations(bits, size)], np.int64)


def _members(terrain: Terrain, node_of: NDArray, kept: NDArray) -> tuple[NDArray, NDArray]:
    """The subsets in the kept basins, basin by basin, and where each basin starts."""
    starts = np.r_[0, np.cumsum(terrain.basin_sizes[kept], dtype=np.int64)]
    members = np.empty(starts[-1], np.int64)
    _group(terrain.basins, node_of, starts[:-1].copy(), members)
    return members, starts


@kernel
def _group(basins: NDArray, node_of: NDArray, cursors: NDArray, members: NDArray) -> None:
    for subset in range(len(basins)):
        if basins[subset] != NO_BASIN and node_of[basins[subset]] < len(cursors):
            node = node_of[basins[subset]]
            members[cursors[node]] = subset
            cursors[node] += 1


def _tally(
    terrain: Terrain, node_of: NDArray, origins: NDArray, starts: NDArray, flips: NDArray
) -> Tally:
    """Count where each flip of each node's origins lands."""
    nodes = len(starts) - 1
    moves, landed = np.zeros(nodes, np.int64), np.zeros(nodes + 1, np.int64)
    room = np.empty((3, 2**20 + nodes), np.int64)
    found, done = [], 0
    while done < nodes:
        done, used = _follow(
            terrain.basins, node_of, origins, starts, flips, done, landed, moves, room
        )
        found.append(room[:, :used].copy())
    source, target, count = np.concatenate(found, axis=1)
    return source, target, count, moves


@kernel
def _follow(
    basins: NDArray,
    node_of: NDArray,
    origins: NDArray,
    starts: NDArray,
    flips: NDArray,
    node: int,
    landed: NDArray,
    moves: NDArray,
    room: NDArray,
) -> tuple[int, int]:
    """Write edges from `node` on until `room` may be full. Returns the next node and the count."""
    nodes, used = len(moves), 0
    while node < nodes and used + nodes <= room.shape[1]:
        first = used
        for origin in origins[starts[node] : starts[node + 1]]:
            for flip in flips:
                basin = basins[origin ^ flip]
                if basin != NO_BASIN:
                    moves[node] += 1
                    target = node_of[basin]
                    if target < nodes and landed[target] == 0:
                        room[1, used] = target
                        used += 1
                    landed[target] += 1
        for edge in range(first, used):
            room[0, edge], room[2, edge] = node, landed[room[1, edge]]
            landed[room[1, edge]] = 0
        node += 1
    return node, used


def _tally_in_table(terrain: Terrain, node_of: NDArray, nodes: int) -> Tally:
    located = np.empty(len(terrain.basins), np.uint16)
    for block in blocks(len(located)):
        located[block] = node_of.take(terrain.basins[block], mode="clip")
    if not terrain.energy.with_empty:
        located[0] = nodes + 1
    table = np.zeros((nodes + 2, nodes + 2), np.int64)
    _count_pairs(located, terrain.n, table)
    table = (table + table.T)[:nodes, : nodes + 1]
    source, target = np.nonzero(table[:, :nodes])
    return source, target, table[source, target], table.sum(axis=1)


@kernel
def _count_pairs(located: NDArray, n: int, table: NDArray) -> None:
    """Count each pair of neighbours once, from the side that lacks the bit."""
    size = min(len(located) // 2, CACHE_BLOCK)
    for start in range(0, len(located) // 2, size):
        for bit in range(n):
            below = (1 << bit) - 1
            for pair in range(start, start + size):
                without = (pair & ~below) << 1 | pair & below
                table[located[np.uint64(without)], located[np.uint64(without | 1 << bit)]] += 1
