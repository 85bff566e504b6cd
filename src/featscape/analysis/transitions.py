"""Count the moves between basins, on the whole landscape whichever optima are kept."""

from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from featscape.analysis import EDGE_KINDS
from featscape.analysis.moves import RUN
from featscape.analysis.network import Network
from featscape.analysis.terrain import Terrain
from featscape.core import lanes
from featscape.core.compiling import kernel
from featscape.core.errors import FeatscapeError
from featscape.core.limits import MAX_EDGES, MAX_NODES
from featscape.core.passes import by_block

DEFAULT_DISTANCE = {"basin": None, "near": 3, "escape": 2}
MAX_ESCAPES = 10**7

# Up to this many nodes, one pass over the space fills a table of all pairs of them.
_TABLE_NODES = 1024
# For each of the five bits within a tile of 32 subsets, those that lack it.
_LACKING = (0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0x0000FFFF)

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
    if min(limit or terrain.local_optima, terrain.local_optima) > MAX_NODES:
        raise _too_large(terrain, f"{MAX_NODES:,} nodes")
    nodes = terrain.describe(limit)
    kept, sizes = nodes["subset"], nodes["basin_size"]
    if edges == "escape":
        assert distance is not None
        tally = _tally(terrain, kept, np.arange(len(kept) + 1), flips_within(terrain.n, distance))
    elif len(kept) <= _TABLE_NODES:
        tally = _tally_in_table(terrain, sizes)
    else:
        tally = _tally(terrain, *_members(terrain, sizes), flips_within(terrain.n, 1))
    source, target, count, moves = tally
    network = Network(
        n=terrain.n,
        edges="escape" if edges == "escape" else "basin",
        distance=distance,
        total_optima=terrain.local_optima,
        nodes=nodes,
        source=source,
        target=target,
        weight=count / moves[source],
    )
    return network.near(distance) if edges == "near" and distance else network


def _too_large(terrain: Terrain, size: str) -> FeatscapeError:
    return FeatscapeError(
        f"the network of these {terrain.local_optima:,} optima has over {size}, the limit; "
        "keep only the best with a lower max_nodes, such as 1000"
    )


def flips_within(n: int, distance: int) -> NDArray[np.int64]:
    """Every mask of 1 to `distance` bits."""
    sizes = range(1, min(distance, n) + 1)
    if sum(comb(n, size) for size in sizes) > MAX_ESCAPES:
        raise FeatscapeError(
            f"distance {distance} reaches over {MAX_ESCAPES:,} subsets from each optimum; lower it"
        )
    bits = [1 << bit for bit in range(n)]
    return np.array([sum(flip) for size in sizes for flip in combinations(bits, size)], np.int64)


def _members(terrain: Terrain, sizes: NDArray) -> tuple[NDArray, NDArray]:
    """The subsets in the kept basins, basin by basin, and where each basin starts."""
    starts = np.r_[0, np.cumsum(sizes)]
    members = np.empty(starts[-1], np.int64)
    _group(terrain.basins(len(sizes)), starts[:-1].copy(), members)
    return members, starts


@kernel
def _group(basins: NDArray, cursors: NDArray, members: NDArray) -> None:
    for subset in range(len(basins)):
        if basins[subset] < len(cursors):
            members[cursors[basins[subset]]] = subset
            cursors[basins[subset]] += 1


def _tally(terrain: Terrain, origins: NDArray, starts: NDArray, flips: NDArray) -> Tally:
    """Count where each flip of each node's origins lands."""
    nodes, first = len(starts) - 1, 0 if terrain.energy.with_empty else 1
    moves, landed = np.zeros(nodes, np.int64), np.zeros(nodes + 1, np.int64)
    room = np.empty((3, 2**20 + nodes), np.int64)
    found, done, basins = [], 0, terrain.basins(nodes)
    while done < nodes:
        done, used = _follow(basins, first, origins, starts, flips, done, landed, moves, room)
        found.append(room[:, :used].copy())
        if sum(part.shape[1] for part in found) > MAX_EDGES:
            raise _too_large(terrain, f"{MAX_EDGES:,} edges")
    source, target, count = np.concatenate(found, axis=1)
    return source, target, count, moves


@kernel
def _follow(
    basins: NDArray,
    first_solution: int,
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
                if origin ^ flip >= first_solution:
                    moves[node] += 1
                    target = min(int(np.int64(basins[origin ^ flip])), nodes)
                    if target < nodes and landed[target] == 0:
                        room[1, used] = target
                        used += 1
                    landed[target] += 1
        for edge in range(first, used):
            room[0, edge], room[2, edge] = node, landed[room[1, edge]]
            landed[room[1, edge]] = 0
        node += 1
    return node, used


def _tally_in_table(terrain: Terrain, sizes: NDArray) -> Tally:
    """Only moves between two basins are counted. All the others stay in their own."""
    nodes, basins = len(sizes), terrain.basins(len(sizes))

    def count(block: slice) -> NDArray:
        table = np.zeros((nodes + 1, nodes + 1), np.int64)
        _count_crossings(basins, block.start, block.stop, table)
        return table

    table = sum(by_block(count, len(basins)), np.zeros((nodes + 1, nodes + 1), np.int64))
    table, moves = (table + table.T)[:nodes], terrain.n * sizes
    table[np.arange(nodes), np.arange(nodes)] = moves - table.sum(axis=1)
    if not terrain.energy.with_empty:
        moves -= np.bincount(basins[1 << np.arange(terrain.n)], minlength=nodes)[:nodes]
    source, target = np.nonzero(table[:, :nodes])
    return source, target, table[source, target], moves


@kernel
def _count_crossings(basins: NDArray, start: int, stop: int, table: NDArray) -> None:
    """Each pair of neighbours once, from the side that lacks the bit."""
    other, inside = len(table) - 1, (1 << min(stop - start, 32)) - 1
    for first in range(start, stop, RUN):
        for bit in range(lanes.bit_length(len(basins)) - 1):
            for at in range(first, min(first + RUN, stop), 32):
                if at >> bit & 1:
                    continue
                ones = lanes.minimum(lanes.load_tile(basins, at), other)
                twos = lanes.minimum(lanes.load_tile(basins, at + (1 << bit)), other)
                crossings = (
                    lanes.as_bits(ones != twos) & inside & (_LACKING[bit] if bit < 5 else -1)
                )
                while crossings:
                    subset, crossings = at + lanes.lowest_bit(crossings), crossings & crossings - 1
                    one, two = basins[np.uint64(subset)], basins[np.uint64(subset + (1 << bit))]
                    table[
                        np.uint64(min(int(np.int64(one)), other)),
                        np.uint64(min(int(np.int64(two)), other)),
                    ] += 1
