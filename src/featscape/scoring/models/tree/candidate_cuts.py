"""Lay out the cuts that a node tries side by side, and find the good ones among them again.

A node often wants only some of a bundle's columns, and a forest's node only one or two. So their
ranks are copied into *slots*. There are 1, 2, 4 or 8 slots, which is the *period*, and they repeat
to fill a vector. Each repeat tries other cuts, so few lanes idle. A column's candidates then lie
one period apart in `Cuts`. With 8 slots, each column keeps its lane.

Any rank is a true cut. So what an earlier node has left past the last candidate does no harm.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import DEPTH, WIDTH, Lanes
from featscape.core.short_loops import inline, number_if
from featscape.scoring.models.tree.workspace import CANDIDATES_PER_BUNDLE, Cuts, as_int

_TILE = DEPTH * WIDTH
# One 64-bit integer has a bit for each lane of two tiles.
AT_ONCE = 2 * _TILE
_EVERY_EIGHTH_BIT = 0x0101010101010101
_ALL_BITS = np.uint64(2**64 - 1)


class Run(NamedTuple):
    """A Run is a stretch of a node's rows."""

    start: int
    length: int


@inline
def rank_bias(cuts: Cuts) -> int:
    """Return by how much `cuts.ranks` and `cuts.node_ranks` lie below the true ranks.

    That makes 16-bit ranks signed, which most CPUs compare sooner.
    """
    return 2**15 if lanes.item_bits(cuts.ranks) == 16 else 0


@inline
def widened_counts(counts: Lanes, node_ranks: NDArray) -> Lanes:
    """Return in 32 bits what was counted in lanes like `node_ranks`, where it may look negative."""
    return lanes.converted(counts, np.int32) & ((1 << lanes.item_bits(node_ranks)) - 1)


@inline
def period_bits(wanted_lanes: int) -> int:
    """Return the base-2 logarithm of the period, given a bit for each wanted column of a bundle."""
    return lanes.bit_length(lanes.bit_count(wanted_lanes) - 1)


@inline
def first_offset(bundle: int) -> int:
    """Return where a bundle's candidates begin, past those that `keep_only` writes."""
    return bundle * CANDIDATES_PER_BUNDLE + _TILE


@inline
def _in_slots(cuts: Cuts, ranks: Lanes, slot_lanes: Lanes) -> Lanes:
    """Return the wanted columns' ranks in their slots, as `cuts.ranks` is to hold them."""
    return lanes.picked(lanes.converted(ranks, np.int32), slot_lanes) - rank_bias(cuts)


@inline
def copy_ranks(cuts: Cuts, ranks: NDArray, rows: NDArray, wanted_lanes: int) -> tuple[Lanes, Lanes]:
    """Fill `cuts.node_ranks`, and return the lowest and highest rank in each column of a bundle."""
    slot_lanes = lanes.load(cuts.slot_lanes, wanted_lanes * WIDTH)
    lowest = highest = lanes.load(ranks, rows[0] * WIDTH)
    keeps_lanes = (1 << period_bits(wanted_lanes)) == WIDTH
    # Two rows at a time, from both ends. The middle row may be taken twice.
    for place in range((len(rows) + 1) >> 1):
        other_place = len(rows) - 1 - place
        one = lanes.load(ranks, rows[np.uint64(place)] * WIDTH)
        other = lanes.load(ranks, rows[np.uint64(other_place)] * WIDTH)
        lowest = lanes.minimum(lowest, lanes.minimum(one, other))
        highest = lanes.maximum(highest, lanes.maximum(one, other))
        if keeps_lanes:
            lanes.store(cuts.node_ranks, place * WIDTH, one - rank_bias(cuts))
            lanes.store(cuts.node_ranks, other_place * WIDTH, other - rank_bias(cuts))
        else:
            lanes.store(cuts.node_ranks, place * WIDTH, _in_slots(cuts, one, slot_lanes))
            lanes.store(cuts.node_ranks, other_place * WIDTH, _in_slots(cuts, other, slot_lanes))
    return lowest, highest


@inline
def list_every_rank(cuts: Cuts, offset: int, lowest: Lanes, n_cuts: int, wanted_lanes: int) -> None:
    """List so many ranks of each wanted column as its candidates, from its lowest on."""
    bits = period_bits(wanted_lanes)
    slot_lowest = _in_slots(cuts, lowest, lanes.load(cuts.slot_lanes, wanted_lanes * WIDTH))
    tile_lowest = lanes.tiled(slot_lowest)
    for at in range(0, n_cuts << bits, _TILE):
        numbers = (lanes.numbered(tile_lowest) + at) >> bits
        lanes.store(cuts.ranks, offset + at, tile_lowest + numbers)


@inline
def list_beside_rows(cuts: Cuts, offset: int, n_rows: int, skipped: Run, wanted_lanes: int) -> int:
    """List the cut just above each row, and return how many cuts each column has.

    If a run is skipped, each of the other rows gives the cut just below it too.
    """
    bits = period_bits(wanted_lanes)
    period = 1 << bits
    step = 2 * period if skipped.length else period
    # Each vector is written over all but the first period of the one before.
    at = offset
    for number in range(n_rows - skipped.length):
        place = number + number_if(number >= skipped.start, skipped.length)
        above = lanes.load(cuts.node_ranks, place * WIDTH)
        lanes.store(cuts.ranks, at, above)
        if skipped.length:
            lanes.store(cuts.ranks, at + period, above - 1)
        at += step
    return (at - offset) >> bits


@inline
def note_columns(cuts: Cuts, bundle: int, n_cuts: int, wanted_lanes: int, tops: Lanes) -> Lanes:
    """Note where each column's candidates lie, and return its top score, given each lane's."""
    period, own_bits = 1 << period_bits(wanted_lanes), _EVERY_EIGHTH_BIT
    for distance in (4, 2, 1):
        step = max(distance, period)
        tops = lanes.maximum(tops, lanes.picked(tops, (lanes.numbered(tops) + step) & (WIDTH - 1)))
        own_bits |= own_bits << step
    cuts.own_bits[np.uint64(bundle)] = own_bits
    slots = lanes.load(cuts.lane_slots, wanted_lanes * WIDTH)
    lanes.store(cuts.firsts, bundle * WIDTH, slots + _TILE)
    lanes.store(cuts.ends, bundle * WIDTH, lanes.filled(slots, _TILE + n_cuts * period))
    return lanes.picked(tops, slots)


@inline
def keep_only(
    cuts: Cuts, track: int, rank: int, left_size: int, score: float | np.float32
) -> np.uint64:
    """Make a cut the only candidate of its column, and return its place in `Cuts`."""
    bundle, lane = track // WIDTH, track % WIDTH
    at = np.uint64(bundle * CANDIDATES_PER_BUNDLE + lane)
    cuts.firsts[track], cuts.ends[track] = lane, lane + 1
    cuts.ranks[at], cuts.left_sizes[at] = rank - rank_bias(cuts), left_size
    cuts.top_scores[track] = cuts.scores[at] = score
    return at


@inline
def keep_one_each(cuts: Cuts, bundle: int, ranks: Lanes, left_sizes: Lanes, scores: Lanes) -> None:
    """Do as `keep_only` does, for all the columns of a bundle."""
    offset, own_lanes = bundle * CANDIDATES_PER_BUNDLE, lanes.numbered(scores)
    lanes.store(cuts.firsts, bundle * WIDTH, own_lanes)
    lanes.store(cuts.ends, bundle * WIDTH, own_lanes + 1)
    lanes.store(cuts.ranks, offset, ranks - rank_bias(cuts))
    lanes.store(cuts.left_sizes, offset, left_sizes)
    lanes.store(cuts.top_scores, bundle * WIDTH, scores)


@inline
def extent(cuts: Cuts, track: int) -> tuple[int, int]:
    """Return the place in `Cuts` of a column's first candidate, and a place just past its last."""
    offset = as_int(np.uint64(track) // np.uint64(WIDTH)) * CANDIDATES_PER_BUNDLE
    return offset + cuts.firsts[np.uint64(track)], offset + cuts.ends[np.uint64(track)]


@inline
def scoring_at_least(cuts: Cuts, track: int, start: int, end: int, least_score: float) -> int:
    """Find which of a column's next few candidates, from one at `start` on, reach a score.

    Returns:
        An integer whose bit i is set if one of them lies i places further.
    """
    slot = start & (WIDTH - 1)
    offset = start - slot
    first_tile = lanes.as_bits(lanes.load_tile(cuts.scores, offset) >= least_score)
    second_tile = lanes.as_bits(lanes.load_tile(cuts.scores, offset + _TILE) >= least_score)
    before_end = _ALL_BITS >> np.uint64(max(offset + AT_ONCE - end, 0))
    bits = np.uint64(first_tile | (second_tile << _TILE)) & before_end
    return as_int(bits >> np.uint64(slot)) & cuts.own_bits[np.uint64(track) // np.uint64(WIDTH)]


@inline
def rank_at(cuts: Cuts, at: np.uint64) -> int:
    """Return the highest rank that a candidate sends left."""
    return as_int(cuts.ranks[at]) + rank_bias(cuts)
