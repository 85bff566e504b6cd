"""Sweep a column in rank order, as rank_sweep.py does, for the scores of variance.py.

The rows are first added up in buckets of neighbouring ranks. If a cut has the weights L and R on
its two sides, then

    surplus = sum, over the rows on the left, of weight x (number - the node's mean),
    score = surplus**2 / (L x R).

A bucket's *spread* is the sum of the sizes of its rows' terms. Inside the bucket, the surplus stays
within half of that of the midpoint of its values at the two ends, which gives a ceiling. Each class
has a surplus of its own, by numbers that are 1 in it and 0 elsewhere, and their squares add up.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core.lanes import WIDTH
from featscape.core.short_loops import inline
from featscape.scoring.models.tree import candidate_cuts, variance
from featscape.scoring.models.tree.rank_sweep import (
    END_KEY,
    NO_BUCKET,
    RANK_SHIFT,
    assign_buckets,
    make_keys,
    sort_by_rank,
)
from featscape.scoring.models.tree.workspace import (
    MAX_BUCKETED_CLASSES,
    MAX_BUCKETS,
    REQUIRED,
    Cuts,
    Fit,
    Sums,
    Sweep,
    as_int,
    times_drawn,
)

# `Sums.buckets[b, 0]` holds a bucket's size and weight, and `[b, 1 + run]` a run's other two.
_SIZE, _WEIGHT = 0, 1
_MOMENT, _SPREAD = 0, 1
_ROWS_PER_BUCKET = 6
_EXTRA_BUCKETS = 2
# These margins cover the rounding of a surplus, as a share of the moment that the node would have
# with no negative numbers, and that of a score to float32.
_SURPLUS_MARGIN = 1e-13
_FLOOR_SHARE = 0.999


@inline
def sweep_bundle(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    sums: Sums,
    rows: NDArray,
    size: int,
    n_runs: int,
    first_track: int,
    swept_lanes: int,
    min_leaf: int,
) -> None:
    """Sweep each column of a bundle that has its bit in `swept_lanes`, and keep its best cut."""
    n_buckets = 1
    if n_runs <= MAX_BUCKETED_CLASSES:
        n_buckets = min(len(rows) // (_ROWS_PER_BUCKET * n_runs) + _EXTRA_BUCKETS, MAX_BUCKETS)
    assign_buckets(fit, cuts, sweep, rows, first_track, n_buckets)

    # A cut that is worse than a required column's does not matter in any column.
    best_required = 0.0
    for lane in range(WIDTH):
        if (swept_lanes >> lane) & 1 and not fit.stopped[0]:
            track, buckets = first_track + lane, sweep.buckets[:, lane]
            if n_buckets == 1:
                sweep.is_open[0] = True
            else:
                _add_up_buckets(sums, fit.draws, rows, cuts.class_ends[:n_runs], buckets, n_buckets)
                _open_buckets(sums, sweep.is_open[:n_buckets], n_runs, min_leaf, best_required)
            n_keys = make_keys(fit, cuts, sweep, rows, track)
            _sweep_column(cuts, sweep, sums, fit.draws, rows, size, n_keys, n_runs, track, min_leaf)
            if cuts.roles[track] == REQUIRED:
                best_required = max(best_required, cuts.top_scores[track])


@inline
def _add_up_buckets(
    sums: Sums,
    draws: NDArray | None,
    rows: NDArray,
    run_ends: NDArray,
    buckets: NDArray,
    n_buckets: int,
) -> None:
    """Fill `sums.buckets[b + 1]` with the totals of bucket b. A spread has only its run's rows."""
    totals, begin = sums.buckets, 0
    totals[: n_buckets + 1] = 0
    for run, end in enumerate(run_ends):
        mean = sums.run_moments[run] / sums.node_weight[0]
        for place in range(begin, end):
            row = rows[np.uint64(place)]
            times = times_drawn(draws, row)
            weight, moment = sums.weights[row] * times, sums.moments[row] * times
            own = totals[np.uint64(buckets[np.uint64(place)]) + np.uint64(1)]
            own[0, _SIZE] += times
            own[0, _WEIGHT] += weight
            own[1 + run, _MOMENT] += moment
            own[1 + run, _SPREAD] += abs(moment - weight * mean)
        begin = end


@inline
def _accumulate_totals(sums: Sums, n_buckets: int, n_runs: int) -> float:
    """Complete the spreads, and make the other totals running ones.

    Returns by how much rounding may have changed a surplus.
    """
    totals, all_terms = sums.buckets, 0.0
    for run in range(n_runs):
        mean, moment = sums.run_moments[run] / sums.node_weight[0], 0.0
        for after in range(1, n_buckets + 1):
            own = totals[after, 1 + run]
            if n_runs > 1:  # the rows of the other classes have the number 0
                own[_SPREAD] += (totals[after, 0, _WEIGHT] - own[_MOMENT]) * mean
            all_terms += own[_SPREAD]
            own[_MOMENT] = moment = moment + own[_MOMENT]
        all_terms += abs(moment)
    size = weight = 0.0
    for after in range(1, n_buckets + 1):
        totals[after, 0, _SIZE] = size = size + totals[after, 0, _SIZE]
        totals[after, 0, _WEIGHT] = weight = weight + totals[after, 0, _WEIGHT]
    return _SURPLUS_MARGIN * all_terms


@inline
def _surplus(sums: Sums, bucket: int, run: int, share_of_weight: float) -> float:
    """Return a run's surplus for the cut just before a bucket, once the totals are running ones."""
    return sums.buckets[bucket, 1 + run, _MOMENT] - share_of_weight * sums.run_moments[run]


@inline
def _open_buckets(sums: Sums, is_open: NDArray, n_runs: int, min_leaf: int, floor: float) -> None:
    """Mark the buckets that may hold the best cut, if it scores at least `floor`."""
    totals, n_buckets, node_weight = sums.buckets, len(is_open), sums.node_weight[0]
    margin, per_weight = _accumulate_totals(sums, n_buckets, n_runs), 1 / node_weight
    size = totals[n_buckets, 0, _SIZE]
    for after in range(1, n_buckets):
        left_size, left = totals[after, 0, _SIZE], totals[after, 0, _WEIGHT]
        least_squares = 0.0
        for run in range(n_runs):
            least = max(abs(_surplus(sums, after, run, left * per_weight)) - margin, 0.0)
            least_squares += least * least
        score = least_squares / (left * (node_weight - left))
        floor = max(floor, score if min(left_size, size - left_size) >= min_leaf else 0.0)
    # All cuts tie at the lowest score, so none of them may be passed over.
    floor = floor * _FLOOR_SHARE if floor > variance.MIN_SCORE / _FLOOR_SHARE else 0.0

    for bucket in range(n_buckets):
        before, after = totals[bucket, 0, _WEIGHT], totals[bucket + 1, 0, _WEIGHT]
        most_squares = 0.0
        for run in range(n_runs):
            at_ends = _surplus(sums, bucket, run, before * per_weight)
            at_ends += _surplus(sums, bucket + 1, run, after * per_weight)
            most = (abs(at_ends) + totals[bucket + 1, 1 + run, _SPREAD]) / 2 + margin
            most_squares += most * most
        # L x R is smallest at one end of the bucket.
        least_product = min(before * (node_weight - before), after * (node_weight - after))
        is_open[bucket] = most_squares >= floor * least_product


@inline
def _sweep_column(
    cuts: Cuts,
    sweep: Sweep,
    sums: Sums,
    draws: NDArray | None,
    rows: NDArray,
    size: int,
    n_keys: int,
    n_runs: int,
    track: int,
    min_leaf: int,
) -> None:
    """Move the rows from right to left in rank order, and keep the best cut as sole candidate."""
    lane = track % WIDTH
    keys = sweep.keys[sort_by_rank(sweep, n_keys, as_int(cuts.spans[track]))]
    keys[n_keys] = END_KEY
    node_weight, left_moments = sums.node_weight[0], sums.left_moments[:n_runs]
    left_moments[:] = 0

    best_score, best_rank, best_left_size = np.float32(0), 0, 0
    previous_bucket, left_size, left = NO_BUCKET, 0, 0.0
    for at in range(n_keys):
        rank, place = keys[at] >> RANK_SHIFT, np.uint32(keys[at])
        bucket = as_int(sweep.buckets[place, lane])
        if bucket > previous_bucket + 1:  # the rows of all lower buckets are on the left
            left_size = int(sums.buckets[bucket, 0, _SIZE])
            left = sums.buckets[bucket, 0, _WEIGHT]
            # A sweep without buckets has no totals, and only ever starts at bucket 0.
            for run in range(n_runs if bucket else 0):
                left_moments[run] = sums.buckets[bucket, 1 + run, _MOMENT]
        previous_bucket = bucket

        times = times_drawn(draws, rows[place])
        left_size += times
        left += sums.weights[rows[place]] * times
        right = node_weight - left
        begin, squared_gaps = 0, 0.0
        for run in range(n_runs):
            is_in_run = (begin <= place) & (place < cuts.class_ends[run])
            left_moments[run] += sums.moments[rows[place]] * times if is_in_run else 0.0
            squared_gaps += variance.squared_gap(
                left_moments[run], sums.run_moments[run], left, right
            )
            begin = cuts.class_ends[run]
        score = np.float32(variance.unrounded_score(squared_gaps, left, right, node_weight))
        score = max(score, variance.MIN_SCORE)

        is_last_of_rank = rank != (keys[at + 1] >> RANK_SHIFT)
        is_allowed = is_last_of_rank & (min(left_size, size - left_size) >= min_leaf)
        if is_allowed & (score > best_score):
            best_score, best_rank, best_left_size = score, rank, left_size

    candidate_cuts.keep_only(
        cuts, track, cuts.lowest[track] + best_rank, best_left_size, best_score
    )
