"""Compiled passes over the whole space: where each subset moves, and where it ends."""

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, kernel

# A move is the position of the bit to flip, or one of these.
NOWHERE = 253  # the empty subset, where it is no solution
LEVEL = 254  # a local optimum with an equal neighbour
STRICT = 255  # a local optimum better than every neighbour

NO_BASIN = np.iinfo(np.uint32).max

# Passes take one bit at a time within a block. A subset's n neighbours lie at powers of two
# from it, and visited together they would evict one another from the cache.
CACHE_BLOCK = 4096


def best_moves(keys: NDArray, with_empty: bool) -> NDArray[np.uint8]:
    """Each subset's move to its best neighbour, by the leftmost bit on a tie."""
    moves = np.zeros(len(keys), np.uint8)
    lowest = np.empty(min(len(keys), CACHE_BLOCK), keys.dtype)
    _fill_moves(keys, len(keys).bit_length() - 1, lowest, moves)
    if not with_empty:
        moves[0] = NOWHERE
    return moves


@kernel
def _fill_moves(keys: NDArray, n: int, lowest: NDArray, moves: NDArray) -> None:
    for start in range(0, len(keys), len(lowest)):
        move = moves[start : start + len(lowest)]
        for bit in range(n - 1, -1, -1):
            for i in range(len(lowest)):
                neighbour = keys[np.uint64((start + i) ^ (1 << bit))]
                better = (neighbour < lowest[i]) | (bit == n - 1)
                lowest[i] = neighbour if better else lowest[i]
                move[i] = bit if better else move[i]
        for i in range(len(lowest)):
            if lowest[i] >= keys[start + i]:
                move[i] = LEVEL if lowest[i] == keys[start + i] else STRICT


def climb(moves: NDArray, optima: NDArray) -> tuple[NDArray[np.uint32], NDArray]:
    """Each subset's basin, as a position in `optima`, and the size of each basin."""
    basins = np.full(len(moves), NO_BASIN, np.uint32)
    sizes = np.zeros(len(optima), optima.dtype)
    _fill_basins(moves, optima, basins, sizes)
    return basins, sizes


@kernel
def _fill_basins(moves: NDArray, optima: NDArray, basins: NDArray, sizes: NDArray) -> None:
    for position in range(len(optima)):
        basins[optima[position]] = position
    for start in range(1 if moves[0] == NOWHERE else 0, len(moves)):
        known = start
        while basins[known] == NO_BASIN:
            known ^= 1 << int(np.int64(moves[known]))
        step = start
        while step != known:
            basins[step] = basins[known]
            step ^= 1 << int(np.int64(moves[step]))
        sizes[basins[known]] += 1


def join_plateaus(moves: NDArray, optima: NDArray, basins: NDArray) -> NDArray[np.uint32]:
    """For each optimum, the position of the first optimum of its plateau."""
    parents = np.arange(len(optima), dtype=np.uint32)
    _join(moves, optima, basins, len(moves).bit_length() - 1, parents)
    return parents


@kernel
def _join(moves: NDArray, optima: NDArray, basins: NDArray, n: int, parents: NDArray) -> None:
    # Two optima that are neighbours are each no worse than the other, so they are level.
    for first in range(0, len(optima), CACHE_BLOCK):
        for bit in range(n):
            for position in range(first, min(first + CACHE_BLOCK, len(optima))):
                neighbour = np.int64(optima[position]) ^ (1 << bit)
                if neighbour < optima[position] and moves[neighbour] == LEVEL:
                    one = find_root(parents, position)
                    other = find_root(parents, np.int64(basins[neighbour]))
                    parents[max(one, other)] = min(one, other)
    for position in range(len(optima)):
        parents[position] = parents[parents[position]]


@inline
def find_root(parents: NDArray, node: int | np.int64) -> int | np.int64:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = np.int64(parents[node])
    return node


def distances_to(targets: NDArray, n: int) -> NDArray[np.uint8]:
    """Each subset's Hamming distance to the closest target, in n passes however many there are."""
    distances = np.full(2**n, n, np.uint8)
    distances[targets] = 0
    _spread(distances, n)
    return distances


@kernel
def _spread(distances: NDArray, n: int) -> None:
    for bit in range(n):
        half = 1 << bit
        for start in range(0, len(distances), 2 * half):
            for i in range(half):
                without, having = np.uint64(start + i), np.uint64(start + half + i)
                low, high = distances[without], distances[having]
                distances[without] = min(low, np.uint8(high + 1))
                distances[having] = min(high, np.uint8(low + 1))
