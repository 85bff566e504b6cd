"""Find the best cuts of numbers that all weigh the same, by sorting a bundle's columns at once.

Each column has a lane, and a sorting network orders all lanes with no branch. A row's *key* is

    rank x stride + moment,

which is exact, as the stride is a power of two above twice any moment. So the moments travel with
the ranks, and one pass over the sorted keys scores every cut of every column, as in variance.py.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import WIDTH
from featscape.core.short_loops import inline
from featscape.scoring.losses.sorting_network import fill_spare_rows, sort_lanes
from featscape.scoring.models.tree import candidate_cuts, variance
from featscape.scoring.models.tree.workspace import UNWANTED, Cuts, Fit, Sums, times_drawn

# Adding so many strides and taking them away again rounds a key to a whole number of strides.
_ROUNDER_IN_STRIDES = 1.5 * 2.0**52
# Most nodes have no more rows than this.
TINY_NODE = 4
# A forest seldom draws a row more often than this.
_USUAL_DRAWS = 3


@inline
def sweep_bundle(
    fit: Fit, cuts: Cuts, sums: Sums, rows: NDArray, size: int, first_track: int, min_leaf: int
) -> None:
    """Keep the best cut of each wanted column of a bundle as its sole candidate."""
    bundle = first_track // WIDTH
    ranks, keys, stride = fit.ranks[bundle], sums.sorted_keys, sums.stride[0]
    node_moment, place = 0.0, 0
    for row in rows:
        row_ranks = lanes.converted(lanes.load(ranks, row * WIDTH), np.float64)
        times = times_drawn(fit.draws, row)
        # The next row overwrites any copies too many.
        for copy in range(1 if fit.draws is None else max(times, _USUAL_DRAWS)):
            lanes.store(keys, (place + copy) * WIDTH, row_ranks * stride + sums.moments[row])
        node_moment += sums.moments[row] * times
        place += times
    if size <= TINY_NODE:
        _sort_tiny_node(keys, size)
    else:
        fill_spare_rows(keys, size)
        sort_lanes(keys, keys, size, False)

    # A key's base is its rank x stride.
    rounder = _ROUNDER_IN_STRIDES * stride
    key = lanes.load(keys, 0)
    base = (key + rounder) - rounder
    left_moments = best_bases = best_lefts = lanes.filled(key, 0)
    best_scores = lanes.converted(left_moments, np.float32)
    for left_size in range(1, size - min_leaf + 1):
        left_moments += key - base
        key = lanes.load(keys, left_size * WIDTH)
        next_base = (key + rounder) - rounder
        if left_size >= min_leaf:
            left, right = float(left_size), float(size - left_size)
            squared_gaps = variance.squared_gap(left_moments, node_moment, left, right)
            unrounded = variance.unrounded_score(squared_gaps, left, right, float(size))
            scores = lanes.maximum(lanes.converted(unrounded, np.float32), variance.MIN_SCORE)
            scores = lanes.where(next_base > base, scores, 0)
            is_better = scores > best_scores
            best_scores = lanes.maximum(scores, best_scores)
            best_bases = lanes.where(is_better, base, best_bases)
            best_lefts = lanes.where(is_better, left, best_lefts)
        base = next_base

    is_wanted = lanes.load(cuts.roles, first_track) > UNWANTED
    best_ranks = lanes.converted(best_bases * (1 / stride), np.int32)
    best_scores = lanes.where(is_wanted, best_scores, 0)
    left_sizes = lanes.converted(best_lefts, np.int32)
    candidate_cuts.keep_one_each(cuts, bundle, best_ranks, left_sizes, best_scores)


@inline
def _sort_tiny_node(keys: NDArray, size: int) -> None:
    """Sort two, three or four vectors of keys, with five comparisons and no branch."""
    a, b = lanes.load(keys, 0), lanes.load(keys, WIDTH)
    sizes = lanes.filled(a, size)
    c = lanes.where(sizes > 2, lanes.load(keys, 2 * WIDTH), np.inf)
    d = lanes.where(sizes > 3, lanes.load(keys, 3 * WIDTH), np.inf)
    a, b, c, d = lanes.minimum(a, b), lanes.maximum(a, b), lanes.minimum(c, d), lanes.maximum(c, d)
    a, b, c, d = lanes.minimum(a, c), lanes.minimum(b, d), lanes.maximum(a, c), lanes.maximum(b, d)
    lanes.store(keys, 0, a)
    lanes.store(keys, WIDTH, lanes.minimum(b, c))
    lanes.store(keys, 2 * WIDTH, lanes.maximum(b, c))
    lanes.store(keys, 3 * WIDTH, d)
