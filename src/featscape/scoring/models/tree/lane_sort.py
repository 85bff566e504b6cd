"""Find the best cuts of numbers that all weigh the same, by sorting a bundle's columns at once.

Each column has a lane, and a sorting network orders all lanes with no branch. A row's *key* is

    rank x stride + moment,

which is exact, as the stride is a power of two above twice any moment. So the moments travel with
the ranks, and one pass over the sorted keys scores every cut of every column, as in variance.py.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDTH
from featscape.scoring.losses.sorting_network import fill_spare_rows, sort_lanes
from featscape.scoring.models.tree import variance
from featscape.scoring.models.tree.workspace import UNWANTED, Cuts, Fit, Sums, candidate_offset

# Adding so many strides and taking them away again rounds a key to a whole number of strides.
_ROUNDER_IN_STRIDES = 1.5 * 2.0**52


@inline
def sweep_bundle(
    fit: Fit, cuts: Cuts, sums: Sums, rows: NDArray, first_track: int, min_leaf: int
) -> None:
    """Keep the best cut of each wanted column of a bundle as its sole candidate."""
    bundle, n_rows = first_track // WIDTH, len(rows)
    ranks, keys, stride = fit.ranks[bundle], sums.sorted_keys, sums.stride[0]
    node_moment = 0.0
    for place, row in enumerate(rows):
        row_ranks = lanes.converted(lanes.load(ranks, row * WIDTH), np.float64)
        lanes.store(keys, place * WIDTH, row_ranks * stride + sums.moments[row])
        node_moment += sums.moments[row]
    if n_rows == 2:  # which is the commonest size
        one, other = lanes.load(keys, 0), lanes.load(keys, WIDTH)
        lanes.store(keys, 0, lanes.minimum(one, other))
        lanes.store(keys, WIDTH, lanes.maximum(one, other))
    else:
        fill_spare_rows(keys, n_rows)
        sort_lanes(keys, keys, n_rows, False)

    # A key's base is its rank x stride.
    rounder = _ROUNDER_IN_STRIDES * stride
    key = lanes.load(keys, 0)
    base = (key + rounder) - rounder
    left_moments = best_bases = best_lefts = lanes.filled(key, 0)
    best_scores = lanes.converted(left_moments, np.float32)
    for left_size in range(1, n_rows - min_leaf + 1):
        left_moments += key - base
        key = lanes.load(keys, left_size * WIDTH)
        next_base = (key + rounder) - rounder
        if left_size >= min_leaf:
            left, right = float(left_size), float(n_rows - left_size)
            squared_gaps = variance.squared_gap(left_moments, node_moment, left, right)
            unrounded = variance.unrounded_score(squared_gaps, left, right, float(n_rows))
            scores = lanes.maximum(lanes.converted(unrounded, np.float32), variance.MIN_SCORE)
            scores = lanes.where(next_base > base, scores, 0)
            is_better = scores > best_scores
            best_scores = lanes.maximum(scores, best_scores)
            best_bases = lanes.where(is_better, base, best_bases)
            best_lefts = lanes.where(is_better, left, best_lefts)
        base = next_base

    is_wanted = lanes.load(cuts.roles, first_track) > UNWANTED
    lanes.store(cuts.top_scores, first_track, lanes.where(is_wanted, best_scores, 0))
    lanes.store(cuts.ranks, candidate_offset(bundle, 0), best_bases * (1 / stride))
    lanes.store(cuts.left_sizes, candidate_offset(bundle, 0), best_lefts)
    lanes.store(cuts.n_candidates, first_track, lanes.filled(lanes.load(cuts.n_candidates, 0), 1))
    cuts.is_doubled[bundle] = False
