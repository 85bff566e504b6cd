"""Where each subset moves: to its best neighbour, by the leftmost bit on a tie.

All neighbours with one more feature pay the same price, and so do all with one fewer. So the best
of each kind follows from the counts alone, whatever epsilon is.
"""

import math

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.passes import for_blocks

# A move is the position of the bit to flip, or one of these.
NOWHERE = 253  # the empty subset, where it is no solution
LEVEL = 254  # a local optimum with an equal neighbour
STRICT = 255  # a local optimum better than every neighbour

# A neighbour is its count, and in these last bits how far right its bit is. So one minimum finds
# the best and breaks its ties.
TIE_BITS = 6
_LAST = 2**TIE_BITS - 1
# A subset's neighbours lie at powers of two from it, and visited together they would evict one
# another from the cache. So passes take one bit at a time within a *run* of this many subsets.
RUN = 4096
_TILE = lanes.WIDTH * lanes.DEPTH
# Up to here, all landscapes have the same types, so that one compiled version serves them.
ROOMY = 2**22


def compact(counts: NDArray) -> NDArray:
    return counts.astype(np.int64, copy=False) if len(counts) <= ROOMY else counts


def best_neighbours(counts: NDArray, highest: int, with_empty: bool, block: slice) -> NDArray:
    """For each subset of the block, its best larger neighbour and its best smaller one.

    Where there is none, the count is above the `highest`.
    """
    none = (highest + 1 << TIE_BITS) + _LAST
    dtype = np.int64 if counts.itemsize == 8 else np.min_scalar_type(-max(none, 2**14))
    found = np.empty((2, block.stop - block.start + _TILE), dtype)
    own = np.zeros(min(RUN, block.stop - block.start) + 3 * _TILE, dtype)
    _find_neighbours(counts, block.start, none, own, found[0], found[1])
    for single in () if with_empty else 1 << np.arange(len(counts).bit_length() - 1):
        if block.start <= single < block.stop:
            found[1, single - block.start] = none
    return found[:, :-_TILE]


@kernel
def _find_neighbours(
    counts: NDArray, start: int, none: int, own: NDArray, larger: NDArray, smaller: NDArray
) -> None:
    n, run = lanes.bit_length(len(counts)) - 1, len(own) - 3 * _TILE
    for at in range(0, len(larger) - _TILE, run):
        first = start + at
        for i in range(run):
            own[_TILE + i] = np.int64(counts[np.uint64(first + i)]) << TIE_BITS
        inside = lanes.bit_length(run) - 1
        for i in range(0, run, _TILE):
            up = down = lanes.filled(lanes.load_tile(own, 0), none)
            for bit in range(5):
                if bit < inside:
                    has = (lanes.numbered(up) & 1 << bit) != 0
                    above = lanes.load_tile(own, _TILE + i + (1 << bit)) | _LAST - bit
                    below = lanes.load_tile(own, _TILE + i - (1 << bit)) | _LAST - bit
                    up = lanes.minimum(up, lanes.where(has, none, above))
                    down = lanes.minimum(down, lanes.where(has, below, none))
            for bit in range(5, inside):
                other = lanes.load_tile(own, _TILE + (i ^ 1 << bit)) | _LAST - bit
                down = lanes.minimum(down, other) if i >> bit & 1 else down
                up = up if i >> bit & 1 else lanes.minimum(up, other)
            lanes.store(larger, at + i, up)
            lanes.store(smaller, at + i, down)
        for bit in range(inside, n):
            best = (smaller if first >> bit & 1 else larger)[at : at + run]
            _take_better(best, counts[first ^ 1 << bit :], _LAST - bit)


@inline
def _take_better(best: NDArray, counts: NDArray, tie: int) -> None:
    kind = best.dtype.type
    for i in range(len(best)):
        best[i] = min(best[i], kind(np.int64(counts[i]) << TIE_BITS | tie))


def best_moves(energy: Energy) -> NDArray[np.uint8]:
    counts, price, highest = compact(energy.counts), energy.price, energy.highest
    moves = np.empty(len(counts), np.uint8)
    # With these, whole numbers compare as if with the price, and with twice the price.
    bounds = tuple(rounded(k * price) for k in (1, 2) for rounded in (math.floor, math.ceil))

    def fill(block: slice) -> None:
        larger, smaller = best_neighbours(counts, highest, energy.with_empty, block)
        _choose(counts[block], larger, smaller, highest, bounds, moves[block])

    for_blocks(fill, len(moves))
    if not energy.with_empty:
        moves[0] = NOWHERE
    return moves


@kernel
def _choose(
    counts: NDArray, larger: NDArray, smaller: NDArray, highest: int, bounds: tuple, moves: NDArray
) -> None:
    floor, ceiling, double_floor, double_ceiling = bounds
    for i in range(len(moves)):
        own, up, down = np.int64(counts[i]), larger[i] >> TIE_BITS, smaller[i] >> TIE_BITS
        up_bit, down_bit = _LAST - (larger[i] & _LAST), _LAST - (smaller[i] & _LAST)
        rises, falls = (
            (up <= highest) & (own - up > floor),
            (down <= highest) & (down - own < ceiling),
        )
        is_level = (up <= highest) & (own - up >= ceiling) | (down <= highest) & (
            down - own <= floor
        )
        up_wins = (down - up > double_floor) | (down - up >= double_ceiling) & (up_bit > down_bit)
        move = up_bit if rises & (up_wins | (not falls)) else down_bit
        moves[i] = move if rises | falls else LEVEL if is_level else STRICT
