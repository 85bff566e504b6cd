"""Follow *accessible* paths, on which every one-bit move strictly improves.

A breadth-first search walks back from the ends of the paths. A subset joins the next frontier if
one of its improving moves lands on this one, which takes n operations for a word of 64 subsets.
"""

import math

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.effects import LACKING, MARGIN, WORD, WORD_BITS, Effects
from featscape.analysis.moves import NO_SOLUTION
from featscape.analysis.terrain import Terrain
from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.errors import FeatscapeError
from featscape.core.passes import by_block

# Bypasses take a search from each subset, so their work grows as 4**n.
MAX_BYPASS_FEATURES = 16


def measure_paths(terrain: Terrain, effects: Effects) -> dict[str, float]:
    """Return the share of the solutions with a path to a global optimum, and its mean length."""
    ends = terrain.best(terrain.global_optima)
    every_subset = np.full(len(effects.improving), -1)
    reached, moves = _walk_back(effects, ends, every_subset)
    return {
        "accessibility": reached / terrain.energy.solutions,
        "mean_path_length": moves / reached,
    }


def measure_flattening(terrain: Terrain, effects: Effects) -> float:
    """Return the mean correlation of step number and gain, over the climbs to a global optimum."""
    basins = terrain.basins(terrain.global_optima)

    def sum_block(block: slice) -> tuple[float, int]:
        starts = block.start + np.flatnonzero(basins[block] < terrain.global_optima)
        return _sum_flattening(effects.heights, terrain.moves, starts, effects.price, effects.slack)

    correlations, climbs = np.sum(list(by_block(sum_block, len(basins))), axis=0)
    return float(np.clip(correlations / climbs, -1, 1)) if climbs else math.nan


def refuse_too_many_for_bypasses(n: int) -> None:
    """Raise if the bypasses of n features would take too long to find."""
    if n > MAX_BYPASS_FEATURES:
        raise FeatscapeError(
            f"bypasses take a search from every subset, and so up to {MAX_BYPASS_FEATURES} "
            f"features; this landscape has {n}"
        )


def measure_bypasses(effects: Effects) -> dict[str, float]:
    """Count the squares with two peaks, and measure the accessible paths from one to the other."""
    peaks = bypasses = moves = 0
    for end in range(effects.energy.first_solution, 2**effects.energy.n):
        opposite = np.zeros(len(effects.improving), np.int64)
        if found := _mark_opposite_peaks(effects.improving, end, opposite):
            reached, length = _walk_back(effects, np.array([end]), opposite)
            peaks, bypasses, moves = peaks + found, bypasses + reached, moves + length
    squares = peaks // 2
    return {
        "squares": squares,
        "share": bypasses / squares if squares else math.nan,
        "mean_length": moves / bypasses if bypasses else math.nan,
    }


def _walk_back(effects: Effects, ends: NDArray, starts: NDArray) -> tuple[int, int]:
    """Count the marked `starts` with a path to any of the `ends`, and sum their shortest paths."""
    frontier, following, reached = np.zeros((3, len(effects.improving)), np.int64)
    return _search(effects.improving, ends, starts, frontier, following, reached)


@kernel
def _search(
    improving: NDArray,
    ends: NDArray,
    starts: NDArray,
    frontier: NDArray,
    following: NDArray,
    reached: NDArray,
) -> tuple[int, int]:
    """Do the search of `_walk_back`. The last three arrays are room to work in, and start at 0."""
    words, n = improving.shape
    for end in ends:
        frontier[end >> WORD_BITS] |= 1 << (end & (WORD - 1))
    found = moves = length = 0
    has_frontier = True
    while has_frontier:
        has_frontier = False
        for word in range(words):
            marks = frontier[word]
            reached[word] |= marks
            arrived = lanes.bit_count(marks & starts[word])
            found += arrived
            moves += arrived * length

            joining = 0
            if marks:
                for bit in range(min(n, WORD_BITS)):
                    flip, lacking = 1 << bit, LACKING[bit]
                    beside = ((marks >> flip) & lacking) | ((marks & lacking) << flip)
                    joining |= improving[word, bit] & beside
            for bit in range(WORD_BITS, n):
                joining |= improving[word, bit] & frontier[word ^ (1 << (bit - WORD_BITS))]
            following[word] = joining & ~reached[word]
            has_frontier |= following[word] != 0
        frontier, following = following, frontier
        length += 1
    return found, moves


@inline
def _improves(improving: NDArray, subset: int, bit: int) -> int:
    return (improving[subset >> WORD_BITS, bit] >> (subset & (WORD - 1))) & 1


@kernel
def _mark_opposite_peaks(improving: NDArray, peak: int, marks: NDArray) -> int:
    """Mark and count the subsets that share with `peak` a square whose other corners are worse."""
    found = 0
    for one in range(improving.shape[1]):
        for other in range(one):
            valley, other_valley = peak ^ (1 << one), peak ^ (1 << other)
            if (
                _improves(improving, valley, one)
                & _improves(improving, valley, other)
                & _improves(improving, other_valley, one)
                & _improves(improving, other_valley, other)
            ):
                opposite = valley ^ (1 << other)
                marks[opposite >> WORD_BITS] |= 1 << (opposite & (WORD - 1))
                found += 1
    return found


@kernel
def _sum_flattening(
    heights: NDArray, best_moves: NDArray, starts: NDArray, price: float, slack: float
) -> tuple[float, int]:
    """Sum Pearson's r of step number and gain over the climbs from `starts`, and count them.

    A climb whose gains are all equal has none. Gains are taken less the first, so that their
    squares do not cancel. For m steps that are numbered from 0:

        r = (sum(step x gain) - (m - 1) / 2 x sum(gain)) / sqrt(m (m**2 - 1) / 12 x variation)
        variation = sum(gain**2) - sum(gain)**2 / m
    """
    correlations, climbs = 0.0, 0
    for start in starts:
        subset, steps = start, 0
        first_gain = gains = squares = products = 0.0
        while best_moves[subset] < NO_SOLUTION:
            following = subset ^ (1 << np.int64(best_moves[subset]))
            gain = heights[MARGIN + subset] - heights[MARGIN + following]
            gain += price if following < subset else -price
            if steps == 0:
                first_gain = gain
            gain -= first_gain
            gains += gain
            squares += gain * gain
            products += steps * gain
            subset, steps = following, steps + 1
        if squares > steps * slack * slack:
            variation = squares - gains * gains / steps
            step_variation = steps * (steps * steps - 1) / 12
            covariation = products - (steps - 1) / 2 * gains
            correlations += covariation / math.sqrt(step_variation * variation)
            climbs += 1
    return correlations, climbs
