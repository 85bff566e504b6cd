"""Find the best cut of a column that has many values in a node, by sweeping it in rank order.

Sorting takes longer than all the rest, so the rows are first counted into *buckets* of neighbouring
ranks. The counts give the cuts between buckets, and a ceiling for those inside each. Only the
buckets whose ceiling reaches the best cut so far are sorted and swept.

The bounds are on a cut's *gain*, which is its score less a constant, over the node's rows. If the
cut sends L rows left and R right, then

    surplus of a class = (its rows on the left) - L x (its share of the node),
    gain = (sum of the squared surpluses) / (L x R).
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.short_loops import inline
from featscape.scoring.models.tree import balanced, candidate_cuts, gini
from featscape.scoring.models.tree.workspace import (
    DIGIT_BITS,
    MAX_BUCKETED_CLASSES,
    MAX_COUNTS,
    REQUIRED,
    Cuts,
    Fit,
    Sweep,
    as_int,
    size_of,
    times_drawn,
)

# A row's *key* is (rank << RANK_SHIFT) | (its place in the node), so that keys sort by rank. The
# rank is counted from the node's lowest.
RANK_SHIFT = 32
# This key follows the last, and has the rank of no row.
END_KEY = -1
# No bucket is next to this one.
NO_BUCKET = -2

# A node gets a bucket for so many rows for each class, and a few more.
_ROWS_PER_BUCKET = 4
_EXTRA_BUCKETS = 4

# These margins cover the rounding of float32: in a row's bucket, in a surplus, and in a gain.
_BUCKET_MARGIN = 0.01
_SURPLUS_MARGIN_PER_ROW = 1e-6
_FLOOR_SHARE = 0.999
# A bucket that holds no allowed cut gets this ceiling, which is below every floor.
_BELOW_ANY_GAIN = -1


@inline
def sweep_bundle(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    rows: NDArray,
    size: int,
    n_classes: int,
    first_track: int,
    swept_lanes: int,
    min_leaf: int,
    train_counts: NDArray | None,
) -> None:
    """Sweep each column of a bundle that has its bit in `swept_lanes`, and keep its best cut."""
    begin = 0
    for run, end in enumerate(cuts.class_ends[:n_classes]):
        sweep.class_sizes[run] = size_of(fit.draws, rows[begin:end])
        sweep.runs[begin:end] = run
        begin = end

    n_buckets = 0  # without buckets, every row is sorted
    if train_counts is None and n_classes <= MAX_BUCKETED_CLASSES:
        wanted_buckets = len(rows) // (_ROWS_PER_BUCKET * n_classes) + _EXTRA_BUCKETS
        n_buckets = min(wanted_buckets, MAX_COUNTS // n_classes)
        _count_buckets(fit, cuts, sweep, rows, n_classes, first_track, swept_lanes, n_buckets)
        floors = _bound_gains(sweep, size, n_classes, n_buckets, min_leaf)
        # A cut that is worse than a required column's does not matter in any column.
        is_required = lanes.load(cuts.roles, first_track) == REQUIRED
        required_floor = lanes.greatest(lanes.where(is_required, floors, 0))
        lanes.store(sweep.floors, 0, lanes.maximum(floors, required_floor))

    for lane in range(WIDTH):
        if (swept_lanes >> lane) & 1 and not fit.stopped[0]:
            track = first_track + lane
            any_open = _open_buckets(sweep, lane, len(rows), n_buckets)
            n_keys = make_keys(fit, cuts, sweep, rows, track) if any_open else 0
            _sweep_column(
                cuts, sweep, fit.draws, rows, size, n_keys, n_classes, track, min_leaf, train_counts
            )


@inline
def assign_buckets(
    fit: Fit, cuts: Cuts, sweep: Sweep, rows: NDArray, first_track: int, n_buckets: int
) -> None:
    """Fill `sweep.buckets` with each row's bucket in each column of a bundle."""
    # bucket = floor((rank - lowest) x n_buckets / (span + 1))
    ranks = fit.ranks[first_track // WIDTH]
    lowest = lanes.load(cuts.lowest, first_track)
    spans = lanes.converted(lanes.load(cuts.spans, first_track), np.float32)
    buckets_per_rank = lanes.filled(spans, n_buckets - _BUCKET_MARGIN) / (spans + 1)
    for place in range(len(rows)):
        above_lowest = lanes.converted(lanes.load(ranks, rows[place] * WIDTH) - lowest, np.float32)
        row_buckets = lanes.converted(above_lowest * buckets_per_rank, np.int32)
        lanes.store(sweep.buckets, place * WIDTH, row_buckets)


@inline
def make_keys(fit: Fit, cuts: Cuts, sweep: Sweep, rows: NDArray, track: int) -> int:
    """Make the keys of the rows in a column's open buckets, and count them."""
    bundle, lane = track // WIDTH, track % WIDTH
    ranks, buckets, keys = fit.ranks[bundle][lane:], sweep.buckets[:, lane], sweep.keys[0]
    # Every place is written, and the next overwrites a closed one.
    n_keys = 0
    for place in range(len(rows)):
        keys[np.uint64(n_keys)] = place
        n_keys += sweep.is_open[buckets[place]]
    lowest = np.int64(cuts.lowest[track])
    for at in range(n_keys):
        rank = ranks[np.uint64(rows[np.uint64(keys[at])] * WIDTH)] - lowest
        keys[at] |= rank << RANK_SHIFT
    return n_keys


@inline
def _count_buckets(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    rows: NDArray,
    n_classes: int,
    first_track: int,
    swept_lanes: int,
    n_buckets: int,
) -> None:
    """Put each row in its bucket, and count the classes of bucket b in `sweep.counts[b + 1]`."""
    bucket_stride = n_classes * WIDTH
    sweep.counts[: (n_buckets + 1) * bucket_stride] = 0
    assign_buckets(fit, cuts, sweep, rows, first_track, n_buckets)
    buckets, begin = sweep.buckets, 0
    for run, end in enumerate(cuts.class_ends[:n_classes]):
        for lane in range(WIDTH):
            if (swept_lanes >> lane) & 1:
                counts = sweep.counts[bucket_stride + run * WIDTH + lane :]
                for place in range(begin, end):
                    at = np.uint64(buckets[np.uint64(place), lane] * bucket_stride)
                    counts[at] += times_drawn(fit.draws, rows[np.uint64(place)])
        begin = end


@inline
def _bound_gains(sweep: Sweep, size: int, n_classes: int, n_buckets: int, min_leaf: int) -> Lanes:
    """Fill the ceilings, and return each lane's best gain between buckets, rounded down.

    On the way, `sweep.counts` become running totals over the buckets.
    """
    bucket_stride = n_classes * WIDTH
    margin = np.float32(size * _SURPLUS_MARGIN_PER_ROW)
    zero = lanes.filled(lanes.load(sweep.floors, 0), 0)
    all_rows = lanes.filled(zero, size)
    share_per_row = 1 / size
    floors = zero
    left_before = zero  # L of the cut just before the bucket
    for bucket in range(n_buckets):
        before_at = bucket * bucket_stride
        after_at = before_at + bucket_stride
        left_after = zero  # L of the cut just after it
        for offset in range(before_at, after_at, WIDTH):
            in_bucket = lanes.load(sweep.counts, offset + bucket_stride)
            running_total = lanes.load(sweep.counts, offset) + in_bucket
            lanes.store(sweep.counts, offset + bucket_stride, running_total)
            left_after += lanes.converted(running_total, np.float32)

        # Sum the squared surpluses: at least so much after the bucket, at most so much inside it.
        least_squares = most_squares = zero
        for run in range(n_classes):
            share = np.float32(sweep.class_sizes[run] * share_per_row)
            before = lanes.converted(lanes.load(sweep.counts, before_at + run * WIDTH), np.float32)
            after = lanes.converted(lanes.load(sweep.counts, after_at + run * WIDTH), np.float32)
            surplus = after - left_after * share
            least = lanes.maximum(lanes.maximum(surplus, zero - surplus) - margin, 0)
            # At the extremes, the class's rows in the bucket all come first, or all last.
            surplus_if_first = after - (left_before + after - before) * share
            deficit_if_last = (left_after - (after - before)) * share - before
            most = lanes.maximum(surplus_if_first, deficit_if_last) + margin
            least_squares += least * least
            most_squares += most * most

        right_after = all_rows - left_after
        is_allowed = lanes.minimum(left_after, right_after) >= min_leaf
        gains = least_squares / (left_after * right_after)
        floors = lanes.where(is_allowed, lanes.maximum(gains, floors), floors)

        # L x R is smallest at one end of the range of L that the bucket allows.
        min_left = lanes.maximum(left_before + 1, min_leaf)
        max_left = lanes.minimum(left_after, size - min_leaf)
        max_right, min_right = all_rows - min_left, all_rows - max_left
        ceilings = most_squares / lanes.minimum(min_left * max_right, max_left * min_right)
        # A short side has small surpluses too: gain <= 2 x min(L / R, R / L).
        short_side_bound = lanes.minimum(max_left / min_right, max_right / min_left) * 2
        ceilings = lanes.minimum(ceilings, short_side_bound)
        ceilings = lanes.where(min_left <= max_left, ceilings, _BELOW_ANY_GAIN)
        lanes.store(sweep.ceilings, bucket * WIDTH, ceilings)
        left_before = left_after
    return floors * _FLOOR_SHARE


@inline
def _open_buckets(sweep: Sweep, lane: int, n_rows: int, n_buckets: int) -> bool:
    """Mark the buckets of a column that may hold the best cut, and tell whether there are any."""
    if n_buckets == 0:
        sweep.buckets[:n_rows, lane] = 0
        sweep.is_open[0] = True
        return True
    any_open = False
    for bucket in range(n_buckets):
        is_open = sweep.ceilings[bucket * WIDTH + lane] >= sweep.floors[lane]
        sweep.is_open[bucket] = is_open
        any_open |= is_open
    return any_open


@inline
def _sweep_column(
    cuts: Cuts,
    sweep: Sweep,
    draws: NDArray | None,
    rows: NDArray,
    size: int,
    n_keys: int,
    n_classes: int,
    track: int,
    min_leaf: int,
    train_counts: NDArray | None,
) -> None:
    """Move the rows from right to left in rank order, and keep the best cut as sole candidate."""
    lane = track % WIDTH
    sorted_half = sort_by_rank(sweep, n_keys, as_int(cuts.spans[track])) if n_keys else 0
    keys = sweep.keys[sorted_half]
    keys[n_keys] = END_KEY

    best, best_squares, best_score = gini.no_cut(track), (0, 0), 0.0
    previous_bucket = NO_BUCKET
    left_size = left_squares = right_squares = 0
    for at in range(n_keys):
        rank, place = keys[at] >> RANK_SHIFT, np.uint32(keys[at])
        bucket, run = as_int(sweep.buckets[place, lane]), sweep.runs[place]
        if bucket > previous_bucket + 1:
            left_size, left_squares, right_squares = _skip_to_bucket(sweep, bucket, lane, n_classes)
        previous_bucket = bucket

        # Move the row, using (k + t)**2 = k**2 + (2k + t) t and (k - t)**2 = k**2 - (2k - t) t.
        class_left, times = sweep.class_lefts[run], times_drawn(draws, rows[place])
        sweep.class_lefts[run] = class_left + times
        class_right = sweep.class_sizes[run] - class_left
        left_squares += (2 * class_left + times) * times
        right_squares -= (2 * class_right - times) * times
        left_size += times
        right_size = size - left_size

        is_last_of_rank = rank != (keys[at + 1] >> RANK_SHIFT)
        is_allowed = is_last_of_rank & (min(left_size, right_size) >= min_leaf)
        if train_counts is None:
            cut = gini.make_cut(track, rank, left_size, right_size, left_squares, right_squares)
            if gini.beats(cut, best, train_counts) & is_allowed:
                best, best_squares = cut, (left_squares, right_squares)
        elif is_allowed:
            score = balanced.swept_score(sweep, cuts.weights, n_classes)
            cut = gini.make_weighted_cut(track, rank, left_size, score)
            if gini.beats(cut, best, train_counts):
                best, best_score = cut, score

    if train_counts is None:
        best_score = best.numerator / best.denominator
    best_rank = cuts.lowest[track] + best.rank
    candidate = candidate_cuts.keep_only(cuts, track, best_rank, best.left_size, best_score)
    cuts.left_squares[candidate], cuts.right_squares[candidate] = best_squares
    cuts.weighted_scores[candidate] = best_score


@inline
def _skip_to_bucket(sweep: Sweep, bucket: int, lane: int, n_classes: int) -> tuple[int, int, int]:
    """Put the rows of all lower buckets on the left, and return L and both sums of squares."""
    offset = bucket * n_classes * WIDTH + lane
    left_size = left_squares = right_squares = 0
    for run in range(n_classes):
        # A sweep without buckets has no counts, and only ever starts at bucket 0.
        class_left = sweep.counts[offset + run * WIDTH] if bucket > 0 else 0
        class_right = sweep.class_sizes[run] - class_left
        sweep.class_lefts[run] = class_left
        left_size += class_left
        left_squares += class_left * class_left
        right_squares += class_right * class_right
    return left_size, left_squares, right_squares


@inline
def sort_by_rank(sweep: Sweep, n_keys: int, span: int) -> int:
    """Radix-sort the first half of `sweep.keys`, and return which half holds the result.

    A digit has about as many values as there are keys, so the time follows the node's size.
    """
    rank_bits = lanes.bit_length(span)
    n_passes = _divide_rounding_up(rank_bits, min(lanes.bit_length(n_keys) + 1, DIGIT_BITS))
    digit_bits = _divide_rounding_up(rank_bits, n_passes)
    digit_mask = (1 << digit_bits) - 1
    starts = sweep.digit_starts[: 1 << digit_bits]
    for done in range(n_passes):
        source, target = sweep.keys[done & 1][:n_keys], sweep.keys[(done + 1) & 1]
        shift = RANK_SHIFT + done * digit_bits
        # Count the keys of each digit, turn the counts into starts, and move each key to its own.
        starts[:] = 0
        for key in source:
            starts[np.uint64((key >> shift) & digit_mask)] += 1
        start = np.uint32(0)
        for digit in range(len(starts)):
            count = starts[digit]
            starts[digit] = start
            start = np.uint32(start + count)
        for key in source:
            digit_of_key = np.uint64((key >> shift) & digit_mask)
            place = starts[digit_of_key]
            target[place] = key
            starts[digit_of_key] = place + 1
    return n_passes & 1


@inline
def _divide_rounding_up(dividend: int, divisor: int) -> int:
    return (dividend + divisor - 1) // divisor
