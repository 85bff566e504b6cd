"""Count the moves between basins, on the whole landscape whichever optima are kept."""

from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from featscape.analysis import EDGE_KINDS
from featscape.analysis.layered.edge_counts import BasinEdges, EscapeEdges
from featscape.analysis.layered.layered_terrain import LayeredTerrain
from featscape.analysis.layered.swap_terrain import SwapTerrain
from featscape.analysis.listing import max_listed
from featscape.analysis.moves import BATCH, TILE, TILE_BITS
from featscape.analysis.network import MAX_ESCAPES, Network, Transitions
from featscape.analysis.terrain import Terrain
from featscape.core import lanes
from featscape.core.compiling import kernel
from featscape.core.errors import FeatscapeError
from featscape.core.interrupts import interruptible, raise_if_stopped, stop_flag
from featscape.core.limits import MAX_EDGES, MAX_NODES
from featscape.core.passes import by_block
from featscape.core.subsets import single_features

DEFAULT_DISTANCE = {"basin": None, "near": 3, "escape": 2}

# Up to this many nodes, one pass over the space fills a table of all pairs of them.
_TABLE_NODES = 1024
# With more nodes, about this many edges are found between two checks of their number.
_EDGES_AT_ONCE = 2**20
# For each of the five bits within a tile of 32 subsets, the mask of those that lack it.
_LANES_LACKING = (0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0x0000FFFF)


@interruptible
def build_network(
    terrain: Terrain | LayeredTerrain,
    edges: str = "basin",
    distance: int | None = None,
    limit: int | None = None,
) -> Network:
    """Build the network of the `limit` best optima, or of all, with one kind of edge."""
    check_network(terrain, edges, distance, limit)
    if distance is None or edges == "basin":
        distance = DEFAULT_DISTANCE[edges]
    nodes = terrain.describe(limit)
    if edges == "escape":
        assert distance is not None
        found = _count_escapes(terrain, terrain.best(limit), distance)
    else:
        found = _count_moves(terrain, terrain.best(limit), nodes["basin_size"])
    network = found.network(terrain.n, edges, distance, terrain.local_optima, nodes)
    if edges == "near":
        assert distance is not None
        return network.near(distance)
    return network


def check_network(
    terrain: Terrain | LayeredTerrain, edges: str, distance: int | None, limit: int | None
) -> None:
    """Raise if the arguments of a network are wrong, or it would have too many nodes."""
    if edges not in EDGE_KINDS:
        raise FeatscapeError(f"edges must be one of {', '.join(EDGE_KINDS)}, not {edges!r}")
    if distance is not None and edges != "basin" and distance < 1:
        raise FeatscapeError(f"distance must be 1 or more, not {distance}")
    if limit is not None and limit < 1:
        raise FeatscapeError(f"max_nodes must be 1 or more, not {limit}")
    max_nodes = min(MAX_NODES, max_listed(terrain.n))
    if min(limit or terrain.local_optima, terrain.local_optima) > max_nodes:
        raise _too_large(terrain, f"{max_nodes:,} nodes")


def _count_escapes(
    terrain: Terrain | LayeredTerrain, optima: NDArray, distance: int
) -> Transitions:
    """Count the basins of the solutions that are 1 to `distance` bits from each optimum."""
    if isinstance(terrain, LayeredTerrain):
        return _count_in_layers(terrain, EscapeEdges(terrain, optima, distance))
    starts = np.arange(len(optima) + 1)  # a node's only origin is its optimum
    return _count_by_node(terrain, optima, starts, flips_within(terrain.n, distance))


def _count_moves(
    terrain: Terrain | LayeredTerrain, optima: NDArray, basin_sizes: NDArray
) -> Transitions:
    """Count the basins that the moves from the members of each optimum's basin lead to."""
    if isinstance(terrain, SwapTerrain):
        optima = terrain.layers.ids[optima]
        terrain = terrain.layered
    if isinstance(terrain, LayeredTerrain):
        return _count_in_layers(terrain, BasinEdges(terrain, optima))
    if len(optima) <= _TABLE_NODES:
        return _count_in_table(terrain, basin_sizes)
    members, starts = _basin_members(terrain, basin_sizes)
    return _count_by_node(terrain, members, starts, flips_within(terrain.n, 1))


def _count_in_layers(terrain: LayeredTerrain, counter: BasinEdges | EscapeEdges) -> Transitions:
    terrain.layers.show([counter], terrain.neighbourhood)
    return counter.transitions()


def _too_large(terrain: Terrain | LayeredTerrain, size: str) -> FeatscapeError:
    return FeatscapeError(
        f"the network of these {terrain.local_optima:,} optima has over {size}, the limit; "
        "keep only the best with a lower max_nodes, such as 1000"
    )


def flips_within(n: int, distance: int) -> NDArray[np.int64]:
    """List every mask of 1 to `distance` of the n bits."""
    sizes = range(1, min(distance, n) + 1)
    if sum(comb(n, size) for size in sizes) > MAX_ESCAPES:
        raise FeatscapeError(
            f"distance {distance} reaches over {MAX_ESCAPES:,} subsets from each optimum; lower it"
        )
    bits = single_features(n).tolist()
    masks = [sum(chosen) for size in sizes for chosen in combinations(bits, size)]
    return np.array(masks, np.int64)


def _basin_members(terrain: Terrain, basin_sizes: NDArray) -> tuple[NDArray, NDArray]:
    """List the subsets of the best basins, basin by basin, and where each basin starts."""
    starts = np.r_[0, np.cumsum(basin_sizes)]
    members = np.empty(starts[-1], np.int64)
    _sort_by_basin(terrain.basins(len(basin_sizes)), starts[:-1].copy(), members)
    return members, starts


@kernel
def _sort_by_basin(basins: NDArray, cursors: NDArray, members: NDArray) -> None:
    """Write each subset into `members` at its basin's cursor, if its basin has one."""
    for subset in range(len(basins)):
        basin = basins[subset]
        if basin < len(cursors):
            members[cursors[basin]] = subset
            cursors[basin] += 1


def _count_by_node(
    terrain: Terrain, origins: NDArray, starts: NDArray, flips: NDArray
) -> Transitions:
    """Count the basins that the flips lead to from `origins[starts[node] : starts[node + 1]]`."""
    nodes = len(starts) - 1
    basins, first_solution = terrain.basins(nodes), terrain.energy.first_solution
    moves_from = np.zeros(nodes, np.int64)
    arrivals = np.zeros(nodes + 1, np.int64)
    edges = np.empty((3, _EDGES_AT_ONCE + nodes), np.int64)
    parts = []
    node = total_edges = 0
    while node < nodes:
        node, written = _write_edges(
            basins,
            first_solution,
            origins,
            starts,
            flips,
            node,
            arrivals,
            moves_from,
            edges,
            stop_flag(),
        )
        raise_if_stopped()
        parts.append(edges[:, :written].copy())
        total_edges += written
        if total_edges > MAX_EDGES:
            raise _too_large(terrain, f"{MAX_EDGES:,} edges")
    source, target, moves_along = np.concatenate(parts, axis=1)
    return Transitions(source, target, moves_along, moves_from)


@kernel
def _write_edges(
    basins: NDArray,
    first_solution: int,
    origins: NDArray,
    starts: NDArray,
    flips: NDArray,
    node: int,
    arrivals: NDArray,
    moves_from: NDArray,
    edges: NDArray,
    stopped: NDArray,
) -> tuple[int, int]:
    """Write the edges of each node from `node` on, until another node's might not fit.

    `arrivals` counts one node's moves into each basin, and its last entry those into any basin
    that is not kept. Returns the next node and the number of edges written.
    """
    sources, targets, moves_along = edges[0], edges[1], edges[2]
    nodes, written = len(moves_from), 0
    while node < nodes and written + nodes <= len(sources):
        first_edge = written
        for origin in origins[starts[node] : starts[node + 1]]:
            if stopped[0]:
                return node, written
            for flip in flips:
                reached = origin ^ flip
                if reached >= first_solution:
                    moves_from[node] += 1
                    target = min(int(np.int64(basins[reached])), nodes)
                    if target < nodes and arrivals[target] == 0:
                        targets[written] = target
                        written += 1
                    arrivals[target] += 1
        for edge in range(first_edge, written):
            sources[edge] = node
            moves_along[edge] = arrivals[targets[edge]]
            arrivals[targets[edge]] = 0
        node += 1
    return node, written


def _count_in_table(terrain: Terrain, basin_sizes: NDArray) -> Transitions:
    """Count the one-bit moves between the best basins, in a table of all pairs of them."""
    nodes = len(basin_sizes)
    basins = terrain.padded_basins(nodes)
    shape = (nodes + 1, nodes + 1)  # the last row and column are for all the other basins

    def count(block: slice) -> NDArray:
        crossings = np.zeros(shape, np.int64)
        _count_crossings(basins, terrain.n, block.start, block.stop, crossings)
        return crossings

    one_way = sum(by_block(count, 2**terrain.n), np.zeros(shape, np.int64))
    table = (one_way + one_way.T)[:nodes]
    # Every move that does not leave its basin stays in it.
    moves_from = terrain.n * basin_sizes
    table[np.arange(nodes), np.arange(nodes)] = moves_from - table.sum(axis=1)
    if not terrain.energy.with_empty:  # a single feature has no move to the empty subset
        moves_from -= np.bincount(basins[single_features(terrain.n)], minlength=nodes)[:nodes]
    source, target = np.nonzero(table[:, :nodes])
    return Transitions(source, target, table[source, target], moves_from)


@kernel
def _count_crossings(basins: NDArray, n: int, start: int, stop: int, table: NDArray) -> None:
    """Count the neighbours in different basins, by the basins of the smaller and the larger.

    The last tiles reach into the padding of `basins`, in lanes that are masked out.
    """
    elsewhere = len(table) - 1
    lanes_in_block = (1 << min(stop - start, TILE)) - 1
    for first in range(start, stop, BATCH):
        for bit in range(n):
            flip = 1 << bit
            for tile in range(first, min(first + BATCH, stop), TILE):
                if (tile >> bit) & 1:
                    continue
                smaller = lanes.minimum(lanes.load_tile(basins, tile), elsewhere)
                larger = lanes.minimum(lanes.load_tile(basins, tile + flip), elsewhere)
                crossings = lanes.as_bits(smaller != larger) & lanes_in_block
                if bit < TILE_BITS:
                    crossings &= _LANES_LACKING[bit]
                while crossings:
                    subset = tile + lanes.lowest_bit(crossings)
                    crossings &= crossings - 1  # clears that lowest bit
                    source = min(int(np.int64(basins[np.uint64(subset)])), elsewhere)
                    target = min(int(np.int64(basins[np.uint64(subset + flip)])), elsewhere)
                    table[np.uint64(source), np.uint64(target)] += 1
