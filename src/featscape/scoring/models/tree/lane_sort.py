"""Find the best cuts of numbers that all weigh the same, by sorting a bundle's columns at once.

Each column has a lane, and a sorting network orders all lanes with no branch. A row's *key* is

    (rank x DRAWS_RADIX + draws - DRAWS_RADIX / 2) x stride + moment,

which is exact, as the stride is a power of two above twice any moment. So the moments travel with
the ranks, and one pass over the sorted keys scores every cut of every column, as in variance.py. A
row that was drawn too often for one key gets several.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.short_loops import inline
from featscape.scoring.losses.sorting_network import fill_spare_rows, sort_lanes
from featscape.scoring.models.tree import candidate_cuts, variance
from featscape.scoring.models.tree.variance import DRAWS_RADIX
from featscape.scoring.models.tree.workspace import UNWANTED, Cuts, Fit, Sums, times_drawn

# Adding so many strides and taking them away again rounds a key to a whole number of strides.
_ROUNDER_IN_STRIDES = 1.5 * 2.0**52
# Most nodes have no more keys than this.
TINY_NODE = 4


@inline
def sweep_bundle(
    fit: Fit, cuts: Cuts, sums: Sums, rows: NDArray, size: int, first_track: int, min_leaf: int
) -> None:
    """Keep the best cut of each wanted column of a bundle as its sole candidate."""
    bundle, keys, stride = first_track // WIDTH, sums.sorted_keys, sums.stride[0]
    n_keys, node_moment = _make_keys(fit.ranks[bundle], fit.draws, sums, rows)
    if n_keys <= TINY_NODE:
        _sort_tiny_node(keys, n_keys)
    else:
        fill_spare_rows(keys, n_keys)
        sort_lanes(keys, keys, n_keys, False)

    base, times, moments = _parts_of(lanes.load(keys, 0), stride, fit.draws)
    left = left_moments = best_bases = best_lefts = lanes.filled(base, 0)
    best_scores = lanes.converted(left_moments, np.float32)
    for place in range(1, n_keys):
        left += times
        left_moments += moments * times
        right = lanes.filled(left, size) - left
        next_base, times, moments = _parts_of(lanes.load(keys, place * WIDTH), stride, fit.draws)
        squared_gaps = variance.squared_gap(left_moments, node_moment, left, right)
        unrounded = variance.unrounded_score(squared_gaps, left, right, float(size))
        scores = lanes.maximum(lanes.converted(unrounded, np.float32), variance.MIN_SCORE)
        is_allowed = (next_base > base) & (lanes.minimum(left, right) >= min_leaf)
        scores = lanes.where(is_allowed, scores, 0)
        is_better = scores > best_scores
        best_scores = lanes.maximum(scores, best_scores)
        best_bases = lanes.where(is_better, base, best_bases)
        best_lefts = lanes.where(is_better, left, best_lefts)
        base = next_base

    is_wanted = lanes.load(cuts.roles, first_track) > UNWANTED
    best_ranks = lanes.converted(best_bases * (1 / (DRAWS_RADIX * stride)), np.int32)
    best_scores = lanes.where(is_wanted, best_scores, 0)
    left_sizes = lanes.converted(best_lefts, np.int32)
    candidate_cuts.keep_one_each(cuts, bundle, best_ranks, left_sizes, best_scores)


@inline
def _make_keys(
    ranks: NDArray, draws: NDArray | None, sums: Sums, rows: NDArray
) -> tuple[int, float]:
    """Fill `sums.sorted_keys` for a bundle, and return their number and the node's moment."""
    stride, n_keys, node_moment = sums.stride[0], 0, 0.0
    for row in rows:
        row_ranks = lanes.converted(lanes.load(ranks, row * WIDTH), np.float64)
        without_draws = row_ranks * (DRAWS_RADIX * stride) + sums.moments[row]
        draws_left = times_drawn(draws, row)
        node_moment += float(sums.moments[row]) * draws_left
        while draws_left:
            times = min(draws_left, DRAWS_RADIX - 1)
            key = without_draws + (times - DRAWS_RADIX // 2) * stride
            lanes.store(sums.sorted_keys, n_keys * WIDTH, key)
            n_keys, draws_left = n_keys + 1, draws_left - times
    return n_keys, node_moment


@inline
def _parts_of(keys: Lanes, stride: float, draws: NDArray | None) -> tuple[Lanes, Lanes, Lanes]:
    """Take keys apart into their *bases* (rank x DRAWS_RADIX x stride), draws and moments."""
    rounder = _ROUNDER_IN_STRIDES * stride
    without_moments = (keys + rounder) - rounder
    if draws is None:
        bases = without_moments + (DRAWS_RADIX // 2 - 1) * stride
        return bases, lanes.filled(keys, 1), keys - without_moments
    bases = (keys + DRAWS_RADIX * rounder) - DRAWS_RADIX * rounder
    times = (without_moments - bases) * (1 / stride) + DRAWS_RADIX // 2
    return bases, times, keys - without_moments


@inline
def _sort_tiny_node(keys: NDArray, n_keys: int) -> None:
    """Sort two, three or four vectors of keys, with five comparisons and no branch."""
    a, b = lanes.load(keys, 0), lanes.load(keys, WIDTH)
    sizes = lanes.filled(a, n_keys)
    c = lanes.where(sizes > 2, lanes.load(keys, 2 * WIDTH), np.inf)
    d = lanes.where(sizes > 3, lanes.load(keys, 3 * WIDTH), np.inf)
    a, b, c, d = lanes.minimum(a, b), lanes.maximum(a, b), lanes.minimum(c, d), lanes.maximum(c, d)
    a, b, c, d = lanes.minimum(a, c), lanes.minimum(b, d), lanes.maximum(a, c), lanes.maximum(b, d)
    lanes.store(keys, 0, a)
    lanes.store(keys, WIDTH, lanes.minimum(b, c))
    lanes.store(keys, 2 * WIDTH, lanes.maximum(b, c))
    lanes.store(keys, 3 * WIDTH, d)
