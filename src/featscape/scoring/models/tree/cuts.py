"""Find each column's best cut in a node, and rank the columns.

Counting is done in one of two ways:

- *Side by side* (side_by_side.py), where there are few cuts to try, because the node has few rows
  or the columns have few ranks in it. One pass over the rows tries DEPTH cuts in each of WIDTH
  columns, with no sorting and no branches.
- *Sweeping* one column in rank order (rank_sweep.py), where there are many.

Numbers without weights have a third way, which sorts WIDTH columns at once (lane_sort.py).

All leave *candidates* in `Cuts`. Their scores in float32 only rule out clear losers. Whatever
comes close is compared exactly. The scores of variance.py are float32, and need no second look.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import DEPTH, WIDTH, Lanes
from featscape.scoring.models.tree import (
    balanced,
    gini,
    lane_sort,
    rank_sweep,
    variance,
    variance_sweep,
)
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
    as_int,
    candidate_offset,
)

# A float32 score is within 1e-6 of the truth, so one below this share of another is truly lower.
_CLOSE = np.float32(1 - 1e-5)
# Sweeping one column takes about as long as trying this many cuts side by side, in 16-bit lanes.
_CUTS_PER_SWEEP = 56
# Sums of floats take wider lanes, whatever the ranks are.
_SUMMED_CUTS_PER_SWEEP = 24
# A node with so few rows is sorted in lanes, whatever its ranks. For a larger one with 2**b rows,
# that takes about as long as trying b**2 / _SORT_DIVISOR + _CUTS_PER_SORT cuts side by side.
_FEW_ROWS = 32
_SORT_DIVISOR, _CUTS_PER_SORT = 4, 4
_HALF = WIDTH // 2
_TILE = DEPTH * WIDTH
# One 64-bit integer has a bit for each lane of two tiles.
_CANDIDATES_AT_ONCE = 2 * DEPTH
# Of those bits, these belong to the first track of a bundle, and to that of a doubled bundle.
_EVERY_EIGHTH_BIT = 0x0101010101010101
_EVERY_FOURTH_BIT = 0x1111111111111111
# These pack two numbers into one, so that one comparison decides.
_SCORE_SHIFT = _SIZE_SHIFT = 32
_NO_CUT_PRIORITY = 0
_ABOVE_ALL_KEYS = 2**62


class _Run(NamedTuple):
    """A _Run is a stretch of a node's rows."""

    start: int
    length: int


@inline
def rank_cuts(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    rows: NDArray,
    n_classes: int,
    n_tracks: int,
    min_leaf: int,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> int:
    """Fill `cuts.ranking` with the best cut of each wanted column, and return how many there are.

    The caller has filled `cuts.class_ends` and `cuts.roles`. Cuts that are clearly worse than a
    required column's are left out.
    """
    if train_counts is not None:
        balanced.weigh_classes(train_counts, fit.labels, rows, n_classes, cuts)
    skipped = _run_to_skip(cuts.class_ends[:n_classes], len(rows), min_leaf)
    if sums is not None:
        skipped = _Run(0, 0)  # a cut within a run can round to the same score as the best
    for first_track in range(0, n_tracks, WIDTH):
        tracks = (first_track, n_tracks)
        if sums is not None and _is_sort_quickest(fit, cuts, sums, rows, first_track):
            lane_sort.sweep_bundle(fit, cuts, sums, rows, first_track, min_leaf)
        else:
            _try_bundle(
                fit, cuts, sweep, rows, n_classes, skipped, tracks, min_leaf, train_counts, sums
            )
        if fit.stopped[0]:
            return 0
    if sums is not None:
        return _rank_by_scores(cuts, fit.tie_ranks, n_tracks)

    best_required = np.float32(0)
    for first_track in range(0, n_tracks, WIDTH):
        is_required = lanes.load(cuts.roles, first_track) == REQUIRED
        required_scores = lanes.where(is_required, lanes.load(cuts.top_scores, first_track), 0)
        best_required = max(best_required, lanes.greatest(required_scores))

    n_ranked = 0
    for first_track in range(0, n_tracks, WIDTH):
        contenders = lanes.as_bits(
            lanes.load(cuts.top_scores, first_track) > best_required * _CLOSE
        )
        while contenders:
            track = first_track + lanes.lowest_bit(contenders)
            contenders &= contenders - 1  # clears the lowest bit
            cut = _best_cut(cuts, track, len(rows), train_counts)
            _insert_cut(cuts, n_ranked, cut, fit.tie_ranks, train_counts)
            n_ranked += 1
    return n_ranked


@inline
def _is_sort_quickest(fit: Fit, cuts: Cuts, sums: Sums, rows: NDArray, first_track: int) -> bool:
    """Tell whether to sort the columns of a bundle in lanes."""
    is_wanted = lanes.load(cuts.roles, first_track) > UNWANTED
    if sums.is_weighted or len(rows) > MAX_SORTED_ROWS or not lanes.as_bits(is_wanted):
        return False
    if len(rows) <= _FEW_ROWS:
        return True
    lowest, highest = _rank_range(fit.ranks[first_track // WIDTH], rows)
    spans = lanes.where(is_wanted, highest - lowest, 0)
    is_wide = spans > _SUMMED_CUTS_PER_SWEEP
    narrow_cuts = lanes.greatest(lanes.where(is_wide, 0, spans))
    other_cuts = narrow_cuts + lanes.bit_count(lanes.as_bits(is_wide)) * _SUMMED_CUTS_PER_SWEEP
    bits = lanes.bit_length(len(rows))
    return min(other_cuts, lanes.greatest(spans)) > bits * bits // _SORT_DIVISOR + _CUTS_PER_SORT


@inline
def _rank_by_scores(cuts: Cuts, tie_ranks: NDArray, n_tracks: int) -> int:
    """Rank the columns by their float32 scores, as far as the first required one, and count them.

    A column's *priority* holds the bits of its score, which rise with it, above its tie order.
    """
    least_priority = _NO_CUT_PRIORITY + 1
    for first_track in range(0, n_tracks, WIDTH):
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
    for first_track in range(0, n_tracks, WIDTH):
        contenders = lanes.as_bits(lanes.load(cuts.priorities, first_track) >= least_priority)
        while contenders:
            track = first_track + lanes.lowest_bit(contenders)
            contenders &= contenders - 1  # clears the lowest bit
            place = 0
            for others in range(0, n_tracks, WIDTH):
                is_ahead = lanes.load(cuts.priorities, others) > cuts.priorities[np.uint64(track)]
                place += lanes.bit_count(lanes.as_bits(is_ahead))
            _set_ranked_cut(cuts, place, _lowest_top_cut(cuts, track))
            n_ranked += 1
    return n_ranked


@inline
def _lowest_top_cut(cuts: Cuts, track: int) -> Cut:
    """Return the lowest of a column's candidates that have its top score."""
    bundle, lane = np.uint64(track) // np.uint64(WIDTH), track & (WIDTH - 1)
    if cuts.n_candidates[np.uint64(track)] == 1 and not cuts.is_doubled[bundle]:
        only = np.uint64(candidate_offset(as_int(bundle), 0) + lane)
        return Cut(track, as_int(cuts.ranks[only]), as_int(cuts.left_sizes[only]), 0, 1)

    # The left size is in the high bits of a key, so the lowest cut has the least key.
    least_key = _ABOVE_ALL_KEYS
    for number in range(0, cuts.n_candidates[np.uint64(track)], _CANDIDATES_AT_ONCE):
        offset, top_bits = _candidates_from(cuts, track, number, cuts.top_scores[np.uint64(track)])
        while top_bits:
            at = np.uint64(offset + lanes.lowest_bit(top_bits))
            top_bits &= top_bits - 1  # clears the lowest bit
            key = (as_int(cuts.left_sizes[at]) << _SIZE_SHIFT) | as_int(cuts.ranks[at])
            least_key = min(least_key, key)
    return Cut(track, as_int(np.uint32(least_key)), least_key >> _SIZE_SHIFT, 0, 1)


@inline
def _candidates_from(cuts: Cuts, track: int, number: int, least_score: float) -> tuple[int, int]:
    """Find which of a column's next few candidates, from `number` on, have at least a score.

    Returns:
        An offset in `cuts`, and an integer whose bit i is set if one of them lies i places further.
    """
    bundle, lane = track // WIDTH, track % WIDTH
    own_bits = _EVERY_FOURTH_BIT if cuts.is_doubled[bundle] else _EVERY_EIGHTH_BIT
    offset = candidate_offset(bundle, number)
    first_tile = lanes.as_bits(lanes.load_tile(cuts.scores, offset) >= least_score)
    second_tile = lanes.as_bits(lanes.load_tile(cuts.scores, offset + _TILE) >= least_score)
    bits = first_tile | (second_tile << _TILE)
    # Keep the bits of this track, up to its last candidate.
    past_the_end = max(number + _CANDIDATES_AT_ONCE - cuts.n_candidates[track], 0)
    return offset + lane, (bits >> lane) & (own_bits >> (WIDTH * past_the_end))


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
def _best_cut(cuts: Cuts, track: int, n_rows: int, train_counts: NDArray | None) -> Cut:
    """Return the exact best of a column's candidates, and the lowest of those that tie."""
    close_score = cuts.top_scores[track] * _CLOSE
    best = gini.no_cut(track)
    for number in range(0, cuts.n_candidates[track], _CANDIDATES_AT_ONCE):
        offset, close_bits = _candidates_from(cuts, track, number, close_score)
        while close_bits:
            at = np.uint64(offset + lanes.lowest_bit(close_bits))
            close_bits &= close_bits - 1  # clears the lowest bit
            rank, left_size = as_int(cuts.ranks[at]), as_int(cuts.left_sizes[at])
            if train_counts is None:
                left_squares, right_squares = cuts.left_squares[at], cuts.right_squares[at]
                right_size = n_rows - left_size
                cut = gini.make_cut(track, rank, left_size, right_size, left_squares, right_squares)
            else:
                cut = gini.make_weighted_cut(track, rank, left_size, cuts.weighted_scores[at])
            if gini.is_preferred(cut, best, cut.rank < best.rank, train_counts):
                best = cut
    return best


@inline
def _run_to_skip(class_ends: NDArray, n_rows: int, min_leaf: int) -> _Run:
    """Return the rows of a majority class, which need give no cuts, or else an empty run.

    Between two rows of one class, a cut is never the best (Fayyad and Irani, 1992), unless a
    leaf's size rules out the others. So the cuts on both sides of the other rows suffice.
    """
    begin = start = length = 0
    for end in class_ends:
        if 2 * (end - begin) > n_rows:
            start, length = begin, end - begin
        begin = end
    return _Run(start, length if min_leaf == 1 else 0)


@inline
def _try_bundle(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    rows: NDArray,
    n_classes: int,
    skipped: _Run,
    tracks: tuple[int, int],
    min_leaf: int,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> None:
    """Score the candidates of a bundle of tracks in the quicker way, and note their top scores.

    `tracks` holds the bundle's first track, and the number of tracks in all bundles.
    """
    first_track, n_tracks = tracks
    bundle = first_track // WIDTH
    ranks = fit.ranks[bundle]
    is_wanted = lanes.load(cuts.roles, first_track) > UNWANTED
    if not lanes.as_bits(is_wanted):
        zeros = lanes.filled(lanes.load(cuts.top_scores, first_track), 0)
        lanes.store(cuts.top_scores, first_track, zeros)
        return
    lowest, highest = _rank_range(ranks, rows)
    spans = lanes.where(is_wanted, highest - lowest, 0)
    lanes.store(cuts.lowest, first_track, lowest)
    lanes.store(cuts.spans, first_track, spans)

    # Side by side, we try either the cuts beside the rows or every rank, whichever are fewer.
    cuts_beside_rows = 2 * (len(rows) - skipped.length) if skipped.length > 0 else len(rows)
    n_cuts = min(lanes.greatest(spans), cuts_beside_rows)

    # The other way is to sweep the wide columns, and to try only the narrow ones side by side.
    cuts_per_sweep = _CUTS_PER_SWEEP * 16 // lanes.item_bits(ranks)
    most_cuts = MAX_CUTS * cuts_per_sweep // _CUTS_PER_SWEEP
    if sums is not None:
        cuts_per_sweep = _SUMMED_CUTS_PER_SWEEP
        variance.add_up_node(sums, rows, cuts.class_ends[:n_classes])
    is_wide = spans > cuts_per_sweep
    wide_lanes = lanes.as_bits(is_wide)
    narrow_cuts = lanes.greatest(lanes.where(is_wide, 0, spans))
    break_even = narrow_cuts + lanes.bit_count(wide_lanes) * cuts_per_sweep
    most_per_lane = min(break_even, most_cuts)
    # A doubled bundle has two lanes for each column, and each tries half of the cuts.
    is_doubled = n_tracks - first_track <= _HALF
    is_swept = n_cuts > (2 * most_per_lane if is_doubled else most_per_lane)
    if is_swept:
        n_cuts, is_doubled = narrow_cuts, False
    per_lane = (n_cuts + 1) >> 1 if is_doubled else n_cuts
    cuts.is_doubled[bundle] = is_doubled

    # Fill whole tiles. Candidates past the last are repeats, or send no row right.
    offset = candidate_offset(bundle, 0)
    is_upper_half = lanes.numbered(lowest) >= _HALF
    upper_start = per_lane if is_doubled else 0
    padding = (-per_lane) % DEPTH
    for number in range(per_lane + padding):
        upper_number = upper_start + number
        if n_cuts == cuts_beside_rows:
            lower = _cut_beside_row(ranks, rows, skipped, min(number, cuts_beside_rows - 1))
            upper = _cut_beside_row(ranks, rows, skipped, min(upper_number, cuts_beside_rows - 1))
        else:
            lower, upper = lowest + number, lowest + upper_number
        lanes.store(cuts.ranks, offset + number * WIDTH, lanes.where(is_upper_half, upper, lower))

    top = score_candidates(
        ranks, cuts, rows, n_classes, offset, per_lane, min_leaf, train_counts, sums
    )
    if is_doubled:
        other_half = (lanes.numbered(top) + _HALF) & (WIDTH - 1)
        top = lanes.maximum(top, lanes.picked(top, other_half))
    lanes.store(cuts.top_scores, first_track, lanes.where(spans > 0, top, 0))
    n_candidates = lanes.filled(lanes.load(cuts.n_candidates, first_track), per_lane)
    lanes.store(cuts.n_candidates, first_track, n_candidates)
    if is_swept:
        if sums is None:
            rank_sweep.sweep_bundle(
                fit, cuts, sweep, rows, n_classes, first_track, wide_lanes, min_leaf, train_counts
            )
        else:
            variance_sweep.sweep_bundle(
                fit, cuts, sweep, sums, rows, n_classes, first_track, wide_lanes, min_leaf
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


@inline
def _cut_beside_row(ranks: NDArray, rows: NDArray, skipped: _Run, number: int) -> Lanes:
    """Return each column's candidate with this number, among those beside the node's rows.

    Each row gives the cut just above it. If a run is skipped, each of the other rows gives the cut
    just below it too, and the lowest bit of `number` says which of the two is meant.
    """
    side_bits = int(skipped.length > 0)
    place = number >> side_bits
    is_below = number & side_bits
    place += skipped.length if place >= skipped.start else 0
    return lanes.load(ranks, rows[np.uint64(place)] * WIDTH) - is_below
