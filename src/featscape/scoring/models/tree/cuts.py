"""Find each column's best cut in a node, and rank the columns.

A cut that sends L rows left and R right has the lowest Gini impurity when it has the highest

    score = (sum of squared class counts on the left) / L + (the same on the right) / R.

Counting is done in one of two ways:

- *Side by side*, where there are few cuts to try, because the node has few rows or the columns
  have few ranks in it. One pass over the rows tries DEPTH cuts in each of WIDTH columns, with no
  sorting and no branches.
- *Sweeping* one column in rank order, where there are many.

Scores in float32 only rule out clear losers. Whatever comes close is compared as a fraction of
integers, so ties are true ties.

`sizes` is None, or the training rows of each class if the classes are to weigh the same (see
weighted.py). Numba compiles the two cases apart.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline
from featscape.scoring.models.tree import lanes, weighted
from featscape.scoring.models.tree.lanes import DEPTH, WIDTH
from featscape.scoring.models.tree.workspace import DIGIT_BITS, MAX_CUTS, Cuts, Fit, Sweep

# A float32 score is within 1e-6 of the truth.
_CLOSE = np.float32(1 - 1e-5)
# Sweeping one column costs about as much as trying this many cuts side by side.
_SWEEP_COST = 32
# Up to here, a squared count fits 32 bits.
_SMALL_NODE = 46_340
# A sweep sorts *keys*: a row's rank above the node's lowest, and in these last bits its class.
_LABEL_BITS = 32


class Cut(NamedTuple):
    slot: int
    rank: int  # the highest that goes left
    lefts: int
    numerator: int
    denominator: int


@inline
def rank_cuts(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    rows: NDArray,
    classes: int,
    slots: int,
    min_leaf: int,
    required: int,
    forbidden: int,
    sizes: NDArray | None,
) -> int:
    """Fill `cuts.ranking`, best first, at least as far as the first required column."""
    if sizes is not None:
        weighted.weigh_classes(sizes, fit.labels, rows, classes, cuts)
    for first in range(0, slots, WIDTH):
        last = min(first + WIDTH, slots)
        _try_block(fit, cuts, sweep, rows, classes, first, last, min_leaf, forbidden, sizes)
    to_beat = np.float32(0)
    for slot in range(slots):
        is_required = fit.bits[slot] & ~required == 0
        to_beat = max(to_beat, cuts.top_scores[slot] if is_required else np.float32(0))
    ranked = 0
    for slot in range(slots):
        if cuts.top_scores[slot] > to_beat * _CLOSE:
            cut, place = _best_cut(cuts, slot, len(rows), sizes), ranked
            while place and _comes_before(cut, ranked_cut(cuts, place - 1), fit.tie_places, sizes):
                _place_cut(cuts, place, ranked_cut(cuts, place - 1))
                place -= 1
            _place_cut(cuts, place, cut)
            ranked += 1
    return ranked


@inline
def ranked_cut(cuts: Cuts, place: int) -> Cut:
    fields = cuts.ranking[np.uint64(place)]
    return Cut(fields[0], fields[1], fields[2], fields[3], fields[4])


@inline
def _place_cut(cuts: Cuts, place: int, cut: Cut) -> None:
    fields = cuts.ranking[np.uint64(place)]
    fields[0], fields[1], fields[2], fields[3], fields[4] = cut


@inline
def _beats(cut: Cut, other: Cut, sizes: NDArray | None) -> bool:
    if sizes is not None:
        return cut.numerator > other.numerator + weighted.ROUNDING
    return lanes.product_exceeds(cut.numerator, other.denominator, other.numerator, cut.denominator)


@inline
def _comes_before(cut: Cut, other: Cut, tie_places: NDArray, sizes: NDArray | None) -> bool:
    wins_ties = tie_places[np.uint64(cut.slot)] < tie_places[np.uint64(other.slot)]
    return _beats(cut, other, sizes) | (wins_ties & ~_beats(other, cut, sizes))


@inline
def _cut(
    slot: int, rank: int, lefts: int, rights: int, left_squares: int, right_squares: int
) -> Cut:
    return Cut(slot, rank, lefts, left_squares * rights + right_squares * lefts, lefts * rights)


@inline
def _candidate(slot: int, number: int) -> np.uint64:
    return np.uint64(((slot // WIDTH) * MAX_CUTS + number) * WIDTH + slot % WIDTH)


@inline
def _best_cut(cuts: Cuts, slot: int, size: int, sizes: NDArray | None) -> Cut:
    """The exact best of a column's candidates, and the lowest of those that tie."""
    best, close = Cut(slot, 0, 0, 0, 1), cuts.top_scores[slot] * _CLOSE
    for number in range(cuts.tried[slot]):
        at = _candidate(slot, number)
        if cuts.scores[at] >= close:
            rank, lefts = int(np.int64(cuts.ranks[at])), int(np.int64(cuts.lefts[at]))
            if sizes is None:
                squares = cuts.left_squares[at], cuts.right_squares[at]
                cut = _cut(slot, rank, lefts, size - lefts, *squares)
            else:
                cut = Cut(slot, rank, lefts, weighted.as_ordinal(cuts.weighted_scores[at]), 1)
            if _beats(cut, best, sizes) | ((cut.rank < best.rank) & ~_beats(best, cut, sizes)):
                best = cut
    return best


@inline
def _try_block(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    rows: NDArray,
    classes: int,
    first: int,
    last: int,
    min_leaf: int,
    forbidden: int,
    sizes: NDArray | None,
) -> None:
    """Score the candidates of slots `first` to `last`. A slot with no cut has a top score of 0."""
    ranks, start = fit.ranks[first // WIDTH], _candidate(first, 0)
    lowest = highest = lanes.load(ranks, rows[0] * WIDTH)
    for row in rows:
        lowest = lanes.minimum(lowest, lanes.load(ranks, row * WIDTH))
        highest = lanes.maximum(highest, lanes.load(ranks, row * WIDTH))
    lanes.store(cuts.lowest, first, lowest)
    lanes.store(cuts.spans, first, highest - lowest)

    widest = widest_narrow = wide = 0
    for slot in range(first, last):
        span = cuts.spans[slot] if fit.bits[slot] & forbidden == 0 else 0
        cuts.spans[slot] = span
        widest = max(widest, span)
        widest_narrow = max(widest_narrow, span if span <= _SWEEP_COST else 0)
        wide += span > _SWEEP_COST
    tried = min(widest, len(rows))
    sweeping = tried > min(widest_narrow + wide * _SWEEP_COST, MAX_CUTS)
    if sweeping:
        tried = widest_narrow

    # The candidates are the rows' own ranks, or else each rank from the lowest up.
    for number in range(tried + -tried % DEPTH):
        if tried == len(rows):
            candidate = lanes.load(ranks, rows[min(number, tried - 1)] * WIDTH)
        else:
            candidate = lowest + lanes.filled(lowest, number)
        lanes.store(cuts.ranks, np.int64(start) + number * WIDTH, candidate)
    top = lanes.converted(lanes.filled(lowest, 0), np.float32)
    for number in range(0, tried, DEPTH):
        at = np.int64(start) + number * WIDTH
        if sizes is not None:
            _try_weighted_tile(ranks, cuts, rows, classes, at, min_leaf)
        # The first test is settled at compile time, and spares small tables the wide code.
        elif lanes.item_bits(ranks) == 16 or len(rows) <= _SMALL_NODE:
            _try_tile(ranks, cuts, rows, classes, at, min_leaf, np.int32)
        else:
            _try_tile(ranks, cuts, rows, classes, at, min_leaf, np.int64)
        for depth in range(DEPTH):
            top = lanes.maximum(top, lanes.load(cuts.scores, at + depth * WIDTH))
    has_cut = lanes.above(lanes.load(cuts.spans, first), lanes.filled(lowest, 0))
    lanes.store(cuts.top_scores, first, top * _floats(has_cut))

    for slot in range(first, last):
        cuts.tried[slot] = tried
        if sweeping and cuts.spans[slot] > _SWEEP_COST:
            _sweep(fit, cuts, sweep, rows, classes, slot, min_leaf, sizes)


@inline
def _try_tile(
    ranks: NDArray, cuts: Cuts, rows: NDArray, classes: int, at: Any, min_leaf: int, count_type: Any
) -> None:
    candidates = lanes.load_tile(cuts.ranks, at)
    zero = lanes.converted(lanes.filled(candidates, 0), count_type)
    rights = left_squares = right_squares = zero
    begin = 0
    for end in cuts.class_ends[:classes]:
        right = lanes.converted(_going_right(ranks, rows, begin, end, candidates), count_type)
        left = lanes.filled(zero, end - begin) - right
        rights = rights + right
        left_squares = left_squares + left * left
        right_squares = right_squares + right * right
        begin = end
    lefts = lanes.filled(zero, len(rows)) - rights
    lanes.store(cuts.lefts, at, lefts)
    lanes.store(cuts.left_squares, at, left_squares)
    lanes.store(cuts.right_squares, at, right_squares)

    allowed = lanes.above(lanes.minimum(lefts, rights), lanes.filled(zero, min_leaf - 1))
    left, right = _floats(lefts), _floats(rights)
    numerator = _floats(left_squares) * right + _floats(right_squares) * left
    denominator = lanes.maximum(left * right, lanes.filled(left, 1))
    lanes.store(cuts.scores, at, _floats(allowed) * numerator / denominator)


@inline
def _try_weighted_tile(
    ranks: NDArray, cuts: Cuts, rows: NDArray, classes: int, at: Any, min_leaf: int
) -> None:
    candidates = lanes.load_tile(cuts.ranks, at)
    rights, begin = lanes.filled(candidates, 0), 0
    zero = lanes.converted(rights, np.float64)
    sums = (zero, zero, zero, zero)
    for run, end in enumerate(cuts.class_ends[:classes]):
        going_right = _going_right(ranks, rows, begin, end, candidates)
        right, weight = (
            lanes.converted(going_right, np.float64),
            lanes.filled(zero, cuts.weights[run]),
        )
        left = lanes.filled(zero, end - begin) - right
        sums = weighted.add_class(sums, left * weight, right * weight)
        rights, begin = rights + going_right, end
    lefts = lanes.filled(rights, len(rows)) - rights
    allowed = lanes.above(lanes.minimum(lefts, rights), lanes.filled(rights, min_leaf - 1))
    scores = lanes.converted(allowed, np.float64) * weighted.tile_scores(sums)
    lanes.store(cuts.lefts, at, lefts)
    lanes.store(cuts.weighted_scores, at, scores)
    lanes.store(cuts.scores, at, scores)


@inline
def _going_right(ranks: NDArray, rows: NDArray, begin: int, end: int, candidates: Any) -> Any:
    counts = lanes.filled(candidates, 0)
    for place in range(begin, end):
        row_ranks = lanes.tiled(lanes.load(ranks, rows[np.uint64(place)] * WIDTH))
        counts = counts + lanes.above(row_ranks, candidates)
    return counts


@inline
def _floats(vector: Any) -> Any:
    return lanes.converted(vector, np.float32)


@inline
def _sweep(
    fit: Fit,
    cuts: Cuts,
    sweep: Sweep,
    rows: NDArray,
    classes: int,
    slot: int,
    min_leaf: int,
    sizes: NDArray | None,
) -> None:
    """Move the rows from right to left in rank order, and keep the best cut as sole candidate."""
    ranks, keys = fit.ranks[slot // WIDTH][slot % WIDTH :], sweep.keys[0]
    lowest, size = np.int64(cuts.lowest[slot]), len(rows)
    begin = left_squares = right_squares = 0
    for label, end in enumerate(cuts.class_ends[:classes]):
        for place in range(np.uint64(begin), np.uint64(end)):
            keys[place] = (ranks[np.uint64(rows[place] * WIDTH)] - lowest) << _LABEL_BITS | label
        sweep.class_sizes[label], sweep.class_lefts[label] = end - begin, 0
        right_squares += (end - begin) ** 2
        begin = end
    keys = sweep.keys[_sort_by_rank(sweep, size, int(np.int64(cuts.spans[slot])))]

    best, best_squares = Cut(slot, 0, 0, 0, 1), (0, 0)
    best_score = 0.0
    for lefts in range(1, size - min_leaf + 1):
        key, next_key = keys[np.uint64(lefts - 1)], keys[np.uint64(lefts)]
        rank, moved = key >> _LABEL_BITS, np.uint64(key & (1 << _LABEL_BITS) - 1)
        left = sweep.class_lefts[moved]
        sweep.class_lefts[moved] = left + 1
        left_squares += 2 * left + 1
        right_squares -= 2 * (sweep.class_sizes[moved] - left) - 1
        is_allowed = (rank != next_key >> _LABEL_BITS) & (lefts >= min_leaf)
        if sizes is None:
            cut = _cut(slot, lowest + rank, lefts, size - lefts, left_squares, right_squares)
            if _beats(cut, best, sizes) & is_allowed:
                best, best_squares = cut, (left_squares, right_squares)
        elif is_allowed:
            score = weighted.swept_score(sweep, cuts.weights, classes)
            cut = Cut(slot, lowest + rank, lefts, weighted.as_ordinal(score), 1)
            if _beats(cut, best, sizes):
                best, best_score = cut, score
    at = _candidate(slot, 0)
    cuts.tried[slot], cuts.ranks[at], cuts.lefts[at] = 1, best.rank, best.lefts
    cuts.left_squares[at], cuts.right_squares[at] = best_squares
    if sizes is None:
        best_score = best.numerator / best.denominator
    cuts.top_scores[slot] = cuts.scores[at] = cuts.weighted_scores[at] = best_score


@inline
def _sort_by_rank(sweep: Sweep, size: int, span: int) -> int:
    """Radix-sort the first row of `sweep.keys`, and tell which row holds the result.

    A digit has about as many values as there are keys, so the time follows the node's size.
    """
    rank_bits = lanes.bit_length(span)
    passes = -(-rank_bits // min(lanes.bit_length(size) + 1, DIGIT_BITS))
    digit_bits = -(-rank_bits // passes)
    starts, mask = sweep.digit_starts[: 1 << digit_bits], (1 << digit_bits) - 1
    for done in range(passes):
        source, target = sweep.keys[done & 1][:size], sweep.keys[~done & 1]
        shift = _LABEL_BITS + done * digit_bits
        starts[:] = 0
        for key in source:
            starts[np.uint64(key >> shift & mask)] += 1
        start = np.uint32(0)
        for digit in range(len(starts)):
            starts[digit], start = start, np.uint32(start + starts[digit])
        for key in source:
            digit_of_key = np.uint64(key >> shift & mask)
            place = starts[digit_of_key]
            target[place], starts[digit_of_key] = key, place + 1
    return passes & 1
