"""Find each column's best cut in a node, and rank the columns.

Counting is done in one of two ways:

- *Side by side* (side_by_side.py), where there are few cuts to try, because the node has few rows
  or the columns have few ranks in it. One pass over the rows tries a tile or a block of cuts
  in up to WIDTH columns, with no sorting and no branches.
- *Sweeping* one column in rank order (rank_sweep.py), where there are many.

Numbers without weights have a third way, which sorts WIDTH columns at once (lane_sort.py).

A node of two rows needs no counting.

All leave *candidates* in `Cuts`. Their scores in float32 only rule out clear losers. Whatever
comes close is compared exactly. No second look is needed in a small node, nor for the float32
scores of variance.py.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.short_loops import inline
from featscape.scoring.models.tree import (
    balanced,
    candidate_cuts,
    gini,
    lane_sort,
    rank_sweep,
    variance,
    variance_sweep,
)
from featscape.scoring.models.tree.candidate_cuts import Run
from featscape.scoring.models.tree.gini import Cut
from featscape.scoring.models.tree.side_by_side import score_candidates
from featscape.scoring.models.tree.workspace import (
    MAX_CUTS,
    MAX_SORTED_ROWS,
    REQUIRED,
    UNWANTED,
    Cuts,
    Fit,
    Sums,
    Sweep,
    Workspace,
    as_int,
    times_drawn,
)

# Sweeping one column takes about as long as trying this many cuts side by side, in 16-bit lanes.
_CUTS_PER_SWEEP = 80
# Sums of floats take wider lanes, whatever the ranks are.
_SUMMED_CUTS_PER_SWEEP = 24
# A node with so few rows is sorted in lanes, unless its slots repeat many times. With 2**b rows,
# sorting takes about as long as trying b**2 / _SORT_DIVISOR + _CUTS_PER_SORT cuts side by side.
_FEW_ROWS, _MANY_REPEATS = 32, 4
_SORT_DIVISOR, _CUTS_PER_SORT = 4, 4
# These pack two numbers into one, so that one comparison decides.
_SCORE_SHIFT = _SIZE_SHIFT = 32
_NO_CUT_PRIORITY = 0
_ABOVE_ALL_KEYS = 2**62


@inline
def rank_cuts(
    work: Workspace,
    rows: NDArray,
    size: int,
    n_classes: int,
    n_bundles: int,
    min_leaf: int,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> int:
    """Fill `cuts.ranking` with the best cut of each wanted column, and return how many there are.

    The caller has filled `cuts.class_ends`, so many of `cuts.bundles`, and their `cuts.roles`.
    Cuts that are clearly worse than a required column's are left out.
    """
    fit, cuts, sweep = work.fit, work.cuts, work.sweep
    if train_counts is not None:
        balanced.weigh_classes(train_counts, fit.labels, rows, n_classes, cuts)
    skipped = _run_to_skip(cuts.class_ends[:n_classes], len(rows), min_leaf)
    if sums is not None:
        skipped = Run(0, 0)  # a cut within a run can round to the same score as the best
    bundles = cuts.bundles[:n_bundles]
    for first_track in bundles:
        if not lanes.as_bits(lanes.load(cuts.roles, first_track) > UNWANTED):
            zeros = lanes.filled(lanes.load(cuts.top_scores, first_track), 0)
            lanes.store(cuts.top_scores, first_track, zeros)
        elif len(rows) == 2:
            _cut_two_rows(fit, cuts, rows, size, first_track, min_leaf)
        elif sums is not None and _is_sort_quickest(fit, cuts, sums, rows, size, first_track):
            lane_sort.sweep_bundle(fit, cuts, sums, rows, size, first_track, min_leaf)
        else:
            _try_bundle(
                fit,
                cuts,
                sweep,
                rows,
                size,
                n_classes,
                skipped,
                first_track,
                min_leaf,
                train_counts,
                sums,
            )
        if fit.stopped[0]:
            return 0
    if sums is not None:
        return _rank_by_scores(cuts, fit.tie_ranks, bundles)
    if len(rows) == 2 or (train_counts is None and size <= gini.MAX_ROWS_EXACT_IN_FLOAT32):
        return _rank_by_scores(cuts, fit.tie_ranks, bundles)

    best_required = np.float32(0)
    for first_track in bundles:
        is_required = lanes.load(cuts.roles, first_track) == REQUIRED
        required_scores = lanes.where(is_required, lanes.load(cuts.top_scores, first_track), 0)
        best_required = max(best_required, lanes.greatest(required_scores))

    n_ranked = 0
    for first_track in bundles:
        contenders = lanes.as_bits(
            lanes.load(cuts.top_scores, first_track) > best_required * gini.CLOSE
        )
        while contenders:
            track = first_track + lanes.lowest_bit(contenders)
            contenders &= contenders - 1  # clears the lowest bit
            cut = _best_cut(cuts, track, size, train_counts)
            _insert_cut(cuts, n_ranked, cut, fit.tie_ranks, train_counts)
            n_ranked += 1
    return n_ranked


@inline
def list_bundles(cuts: Cuts, tracks: NDArray) -> int:
    """List the bundles of some tracks in `cuts.bundles`, with no track wanted, and count them."""
    unwanted, n_bundles = lanes.filled(lanes.load(cuts.roles, 0), UNWANTED), 0
    if len(cuts.roles) == WIDTH:  # `cuts.bundles` always lists the only one
        lanes.store(cuts.roles, 0, unwanted)
        return 1
    # Every bundle is written, and the next overwrites one that was listed before.
    for track in tracks:
        bundle = np.uint64(track) // np.uint64(WIDTH)
        cuts.bundles[np.uint64(n_bundles)] = first_track = as_int(bundle) * WIDTH
        lanes.store(cuts.roles, first_track, unwanted)
        n_bundles += int(not cuts.is_listed[bundle])
        cuts.is_listed[bundle] = True
    for first_track in cuts.bundles[:n_bundles]:
        cuts.is_listed[np.uint64(first_track) // np.uint64(WIDTH)] = False
    return n_bundles


@inline
def want_track(fit: Fit, cuts: Cuts, track: int, role: int, tie_rank: int) -> None:
    """Give a track of a listed bundle its role and its place in the tie order."""
    # Whole vectors are written, since the CPU would wait to read one that was written in parts.
    first_track = track & -WIDTH
    roles, tie_ranks = lanes.load(cuts.roles, first_track), lanes.load(fit.tie_ranks, first_track)
    is_own = lanes.numbered(roles) == track - first_track
    lanes.store(cuts.roles, first_track, lanes.where(is_own, role, roles))
    lanes.store(fit.tie_ranks, first_track, lanes.where(is_own, tie_rank, tie_ranks))


@inline
def _cut_two_rows(
    fit: Fit, cuts: Cuts, rows: NDArray, size: int, first_track: int, min_leaf: int
) -> None:
    """Keep the only cut of each wanted column in which the two rows differ. These all tie."""
    bundle = as_int(np.uint64(first_track) // np.uint64(WIDTH))
    ranks = fit.ranks[np.uint64(bundle)]
    first, second = lanes.load(ranks, rows[0] * WIDTH), lanes.load(ranks, rows[1] * WIDTH)
    first_size = times_drawn(fit.draws, rows[0])
    score = int(min(first_size, size - first_size) >= min_leaf)
    has_cut = (first != second) & (lanes.load(cuts.roles, first_track) > UNWANTED)
    scores = lanes.where(has_cut, lanes.filled(lanes.load(cuts.top_scores, 0), score), 0)
    sizes = lanes.filled(lanes.numbered(first), first_size)
    left_sizes = lanes.where(first < second, sizes, size - first_size)
    lower = lanes.converted(lanes.minimum(first, second), np.int32)
    candidate_cuts.keep_one_each(cuts, bundle, lower, left_sizes, scores)


@inline
def _is_sort_quickest(
    fit: Fit, cuts: Cuts, sums: Sums, rows: NDArray, size: int, first_track: int
) -> bool:
    """Tell whether to sort the columns of a bundle in lanes."""
    is_wanted = lanes.load(cuts.roles, first_track) > UNWANTED
    if sums.is_weighted or size > MAX_SORTED_ROWS:
        return False
    repeats = WIDTH >> candidate_cuts.period_bits(lanes.as_bits(is_wanted))
    if len(rows) <= _FEW_ROWS:
        return (repeats < _MANY_REPEATS) | (len(rows) <= lane_sort.TINY_NODE)
    lowest, highest = _rank_range(fit.ranks[first_track // WIDTH], rows)
    spans = lanes.where(is_wanted, highest - lowest, 0)
    n_cuts = min(as_int(lanes.greatest(spans)), len(rows))
    _, _, break_even = _wide_columns(spans, _SUMMED_CUTS_PER_SWEEP, repeats)
    bits = lanes.bit_length(len(rows))
    return min(break_even, n_cuts) > repeats * (bits * bits // _SORT_DIVISOR + _CUTS_PER_SORT)


@inline
def _wide_columns(spans: Lanes, cuts_per_sweep: int, repeats: int) -> tuple[int, int, int]:
    """Work out what it takes to sweep a bundle's wide columns, and try the others side by side.

    Returns:
        A bit for each wide column, the most cuts of any other, and how many cuts of every column
        could be tried side by side in the same time.
    """
    is_wide = spans > cuts_per_sweep
    wide_lanes = lanes.as_bits(is_wide)
    narrow_cuts = as_int(lanes.greatest(lanes.where(is_wide, 0, spans)))
    sweeps = lanes.bit_count(wide_lanes) * cuts_per_sweep * repeats
    return wide_lanes, narrow_cuts, narrow_cuts + sweeps


@inline
def _rank_by_scores(cuts: Cuts, tie_ranks: NDArray, bundles: NDArray) -> int:
    """Rank the columns by their float32 scores, as far as the first required one, and count them.

    A column's *priority* holds the bits of its score, which rise with it, above its tie order.
    """
    least_priority = _NO_CUT_PRIORITY + 1
    for first_track in bundles:
        score_bits = lanes.viewed(lanes.load(cuts.top_scores, first_track), np.int32)
        priorities = lanes.converted(score_bits, np.int64) << _SCORE_SHIFT
        priorities -= lanes.load(tie_ranks, first_track)
        priorities = lanes.where(score_bits > 0, priorities, _NO_CUT_PRIORITY)
        lanes.store(cuts.priorities, first_track, priorities)
        is_required = lanes.load(cuts.roles, first_track) == REQUIRED
        least_priority = max(
            least_priority, lanes.greatest(lanes.where(is_required, priorities, 0))
        )

    n_ranked = 0
    for first_track in bundles:
        contenders = lanes.as_bits(lanes.load(cuts.priorities, first_track) >= least_priority)
        while contenders:
            track = first_track + lanes.lowest_bit(contenders)
            contenders &= contenders - 1  # clears the lowest bit
            place = 0
            for others in bundles:
                is_ahead = lanes.load(cuts.priorities, others) > cuts.priorities[np.uint64(track)]
                place += lanes.bit_count(lanes.as_bits(is_ahead))
            _set_ranked_cut(cuts, place, _lowest_top_cut(cuts, track))
            n_ranked += 1
    return n_ranked


@inline
def _lowest_top_cut(cuts: Cuts, track: int) -> Cut:
    """Return the lowest of a column's candidates that have its top score."""
    first, end = candidate_cuts.extent(cuts, track)
    if end == first + 1:
        only = np.uint64(first)
        return Cut(track, candidate_cuts.rank_at(cuts, only), as_int(cuts.left_sizes[only]), 0, 1)

    # The left size is in the high bits of a key, so the lowest cut has the least key.
    least_key, top_score = _ABOVE_ALL_KEYS, cuts.top_scores[np.uint64(track)]
    for start in range(first, end, candidate_cuts.AT_ONCE):
        top_bits = candidate_cuts.scoring_at_least(cuts, track, start, end, top_score)
        while top_bits:
            at = np.uint64(start + lanes.lowest_bit(top_bits))
            top_bits &= top_bits - 1  # clears the lowest bit
            key = (as_int(cuts.left_sizes[at]) << _SIZE_SHIFT) | candidate_cuts.rank_at(cuts, at)
            least_key = min(least_key, key)
    return Cut(track, as_int(np.uint32(least_key)), least_key >> _SIZE_SHIFT, 0, 1)


@inline
def ranked_cut(cuts: Cuts, place: int) -> Cut:
    """Return the cut at a place in the ranking."""
    fields = cuts.ranking[np.uint64(place)]
    return Cut(fields[0], fields[1], fields[2], fields[3], fields[4])


@inline
def _set_ranked_cut(cuts: Cuts, place: int, cut: Cut) -> None:
    fields = cuts.ranking[np.uint64(place)]
    fields[0], fields[1], fields[2], fields[3], fields[4] = cut


@inline
def _insert_cut(
    cuts: Cuts, n_ranked: int, cut: Cut, tie_ranks: NDArray, train_counts: NDArray | None
) -> None:
    """Add a cut to the ranking, by one step of insertion sort."""
    place = n_ranked
    while place:
        above = ranked_cut(cuts, place - 1)
        wins_ties = tie_ranks[np.uint64(cut.track)] < tie_ranks[np.uint64(above.track)]
        if not gini.is_preferred(cut, above, wins_ties, train_counts):
            break
        _set_ranked_cut(cuts, place, above)
        place -= 1
    _set_ranked_cut(cuts, place, cut)


@inline
def _best_cut(cuts: Cuts, track: int, size: int, train_counts: NDArray | None) -> Cut:
    """Return the exact best of a column's candidates, and the lowest of those that tie."""
    close_score = cuts.top_scores[track] * gini.CLOSE
    best = gini.no_cut(track)
    first, end = candidate_cuts.extent(cuts, track)
    for start in range(first, end, candidate_cuts.AT_ONCE):
        close_bits = candidate_cuts.scoring_at_least(cuts, track, start, end, close_score)
        while close_bits:
            at = np.uint64(start + lanes.lowest_bit(close_bits))
            close_bits &= close_bits - 1  # clears the lowest bit
            rank, left_size = candidate_cuts.rank_at(cuts, at), as_int(cuts.left_sizes[at])
            if train_counts is None:
                left_squares = as_int(cuts.left_squares[at])
                right_squares = as_int(cuts.right_squares[at])
                right_size = size - left_size
                cut = gini.make_cut(track, rank, left_size, right_size, left_squares, right_squares)
            else:
                cut = gini.make_weighted_cut(track, rank, left_size, cuts.weighted_scores[at])
            if gini.is_preferred(cut, best, cut.rank < best.rank, train_counts):
                best = cut
    return best


@inline
def _run_to_skip(class_ends: NDArray, n_rows: int, min_leaf: int) -> Run:
    """Return the rows of a majority class, which need give no cuts, or else an empty run.

    Between two rows of one class, a cut is never the best (Fayyad and Irani, 1992), unless a
    leaf's size rules out the others. So the cuts on both sides of the other rows suffice.
    """
    begin = start = length = 0
    for end in class_ends:
        if 2 * (end - begin) > n_rows:
            start, length = begin, end - begin
        begin = end
    return Run(start, length if min_leaf == 1 else 0)


@inline
def _try_bundle(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    rows: NDArray,
    size: int,
    n_classes: int,
    skipped: Run,
    first_track: int,
    min_leaf: int,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> None:
    """Score the candidates of a bundle of tracks in the quicker way, and note their top scores."""
    bundle = as_int(np.uint64(first_track) // np.uint64(WIDTH))
    ranks = fit.ranks[np.uint64(bundle)]
    is_wanted = lanes.load(cuts.roles, first_track) > UNWANTED
    wanted_lanes = lanes.as_bits(is_wanted)
    lowest, highest = candidate_cuts.copy_ranks(cuts, ranks, rows, wanted_lanes)
    spans = lanes.where(is_wanted, highest - lowest, 0)
    lanes.store(cuts.lowest, first_track, lowest)
    lanes.store(cuts.spans, first_track, spans)

    # Side by side, we try either the cuts beside the rows or every rank, whichever are fewer.
    cuts_beside_rows = 2 * (len(rows) - skipped.length) if skipped.length > 0 else len(rows)
    n_cuts = min(as_int(lanes.greatest(spans)), cuts_beside_rows)

    # The other way is to sweep the wide columns, and to try only the narrow ones side by side.
    cuts_per_sweep = _CUTS_PER_SWEEP * 16 // lanes.item_bits(ranks)
    most_per_lane = MAX_CUTS * cuts_per_sweep // _CUTS_PER_SWEEP
    if sums is not None:
        cuts_per_sweep = _SUMMED_CUTS_PER_SWEEP
        variance.add_up_node(sums, fit.draws, rows, size, cuts.class_ends[:n_classes])
    period_bits = candidate_cuts.period_bits(wanted_lanes)
    repeats = WIDTH >> period_bits
    wide_lanes, narrow_cuts, break_even = _wide_columns(spans, cuts_per_sweep, repeats)
    is_swept = n_cuts > min(break_even, most_per_lane * repeats)
    if is_swept:
        n_cuts = narrow_cuts

    offset = candidate_cuts.first_offset(bundle)
    if n_cuts == cuts_beside_rows:
        n_cuts = candidate_cuts.list_beside_rows(cuts, offset, len(rows), skipped, wanted_lanes)
    else:
        candidate_cuts.list_every_rank(cuts, offset, lowest, n_cuts, wanted_lanes)
    end = offset + (n_cuts << period_bits)
    lane_tops = score_candidates(
        cuts, fit.draws, rows, size, n_classes, offset, end, min_leaf, train_counts, sums
    )
    tops = candidate_cuts.note_columns(cuts, bundle, n_cuts, wanted_lanes, lane_tops)
    lanes.store(cuts.top_scores, first_track, lanes.where(spans > 0, tops, 0))
    if is_swept:
        if sums is None:
            rank_sweep.sweep_bundle(
                fit,
                cuts,
                sweep,
                rows,
                size,
                n_classes,
                first_track,
                wide_lanes,
                min_leaf,
                train_counts,
            )
        else:
            variance_sweep.sweep_bundle(
                fit, cuts, sweep, sums, rows, size, n_classes, first_track, wide_lanes, min_leaf
            )


@inline
def _rank_range(ranks: NDArray, rows: NDArray) -> tuple[Lanes, Lanes]:
    """Return the lowest and the highest rank that the rows have in each column of a bundle."""
    lowest = highest = lanes.load(ranks, rows[0] * WIDTH)
    for row in rows:
        row_ranks = lanes.load(ranks, row * WIDTH)
        lowest = lanes.minimum(lowest, row_ranks)
        highest = lanes.maximum(highest, row_ranks)
    return lowest, highest
