"""Walk through consecutive subsets of a capped space, up to sixteen at a step.

A *step* takes the subsets of a run whose last features lie in one block and are equally wide. It
lists their terms, and says how many of the first ones the step before it has already fitted.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.interrupts import stop_flag
from featscape.core.lanes import WIDE, Lanes
from featscape.core.spaces import NO_FEATURE, UpToSize
from featscape.scoring.losses.row_losses import stored_lanes
from featscape.scoring.models.panels.panel_table import Panels

# A block's term has this bit, which is lower than any of the prefix, and its columns this lane.
BLOCK_BIT = -1
EVERY_LANE = WIDE
_FULL_MASK = (1 << WIDE) - 1


class Walk(NamedTuple):
    """A walk holds the terms of its current step, and where their errors go."""

    # Entry 1 is the bit of `always`, and the prefix follows. So a run of subsets of size k has
    # `bits[k]` last features. Entry 0 makes that hold for the empty subset: `always` alone.
    bits: NDArray[np.int64]
    prefix: NDArray[np.int64]  # the bits of the prefix, in the order in which a fit adds them
    term_bits: NDArray[np.int64]  # [term]
    term_starts: NDArray[np.int64]  # [term]: its first position; a last entry ends the last term
    position_terms: NDArray[np.int64]  # [position]
    position_panels: NDArray[np.int64]  # [position]
    position_lanes: NDArray[np.int64]  # [position]
    first_size: int
    first_bit: int  # of the first subset's last feature
    ratio: float  # for `row_losses.stored`
    most: float  # likewise
    lane_errors: NDArray[np.int64]  # [lane]
    errors: NDArray  # [subset of the walk]
    stopped: NDArray[np.bool_]


class Step(NamedTuple):
    """A step says where a walk is. The walk is over when it takes no lane."""

    size: int
    run_start: int  # where in `Walk.errors` the run's subset with bit 0 belongs
    block: int
    waiting: int  # a mask of the block's lanes that later steps will take
    taken: int  # a mask of the lanes that this one takes
    n_kept: int  # terms that are as in the step before; the block is never one of them
    n_terms: int


def bits_of(space: UpToSize, id_: int) -> list[int]:
    """Return the bits of a subset's features, from the highest down."""
    members = space.members([id_])[0]
    return (space.n - 1 - members[members != NO_FEATURE]).tolist()


def count_positions(panels: Panels, space: UpToSize) -> int:
    """Return the most positions that a subset of the space has."""
    widest = np.sort(panels.widths[: space.n])[::-1][: space.max_size]
    return int(widest.sum() + panels.widths[space.n])


def make_walk(
    panels: Panels, space: UpToSize, first_id: int, rounding: tuple[float, float], errors: NDArray
) -> Walk:
    """Return a walk that fills `errors` from `first_id` on, with a ratio and a ceiling."""
    first_bits = [space.n + 1, space.n, *bits_of(space, first_id)]
    bits, prefix, term_starts = np.zeros((3, space.max_size + 2), np.int64)
    bits[: len(first_bits)] = first_bits
    terms, position_panels, position_lanes = np.zeros((3, count_positions(panels, space)), np.int64)
    return Walk(
        bits=bits,
        prefix=prefix,
        term_bits=np.full(space.max_size + 1, BLOCK_BIT),
        term_starts=term_starts,
        position_terms=terms,
        position_panels=position_panels,
        position_lanes=position_lanes,
        first_size=len(first_bits) - 2,
        first_bit=first_bits[-1],
        ratio=rounding[0],
        most=rounding[1],
        lane_errors=np.zeros(WIDE, np.int64),
        errors=errors,
        stopped=stop_flag(),
    )


@inline
def before_first_step(walk: Walk, panels: Panels) -> Step:
    """Return the step from which `next_step` comes to the first subsets."""
    _order_prefix(walk, panels, walk.first_size)
    return Step(walk.first_size, -walk.first_bit, walk.first_bit // WIDE - 1, 0, 0, 0, 0)


@inline
def next_step(walk: Walk, panels: Panels, step: Step) -> Step:
    """Go on to the next subsets, and list their terms in the walk."""
    size, run_start, block, waiting = step.size, step.run_start, step.block, step.waiting
    if waiting == 0:
        block += 1
        run_length = walk.bits[np.uint64(size)]
        if block * WIDE >= run_length:
            run_start, block = run_start + run_length, 0
        first = run_start + block * WIDE
        if first >= len(walk.errors) or walk.stopped[0]:
            return Step(size, run_start, block, 0, 0, 0, 0)
        if run_start != step.run_start:
            size = _next_prefix(walk.bits, size)
            _order_prefix(walk, panels, size)
        n_lanes = min(WIDE, walk.bits[np.uint64(size)] - block * WIDE, len(walk.errors) - first)
        waiting = (1 << n_lanes) - (1 << max(-first, 0))
    width = panels.widths[np.uint64(block * WIDE + lanes.lowest_bit(waiting))]
    taken = waiting & lanes.as_bits(lanes.load_wide(panels.widths, block * WIDE) == width)
    n_terms = max(size + panels.has_always, 1)
    n_kept = _list_terms(walk, panels, n_terms, block, width)
    return Step(size, run_start, block, waiting - taken, taken, n_kept, n_terms)


@inline
def _next_prefix(bits: NDArray, size: int) -> int:
    """Change `bits` to the prefix of the next run, and return the size of that run's subsets."""
    # Raise the lowest bit that has room, or else take one more. Those below it start again.
    raised = size
    while raised > 1 and bits[raised] + 1 == bits[raised - 1]:
        raised -= 1
    if raised > 1:
        bits[raised] += 1
    else:
        raised, size = 1, size + 1
    for index in range(raised + 1, size + 1):
        bits[index] = size + 1 - index
    return size


@inline
def _order_prefix(walk: Walk, panels: Panels, size: int) -> None:
    """Fill `walk.prefix`, by an insertion sort."""
    first = 1 if panels.has_always else 2
    for count in range(size + 1 - first):
        bit = walk.bits[first + count]
        term = _term_for(walk, panels, count, panels.widths[bit])
        for moved in range(count, term, -1):
            walk.prefix[moved] = walk.prefix[moved - 1]
        walk.prefix[term] = bit


@inline
def _term_for(walk: Walk, panels: Panels, count: int, width: int) -> int:
    """Return where a later feature of some width goes among the first `count` of the prefix."""
    term = count
    if panels.widest_first:
        while term > panels.has_always and panels.widths[walk.prefix[term - 1]] < width:
            term -= 1
    return term


@inline
def _list_terms(walk: Walk, panels: Panels, n_terms: int, block: int, block_width: int) -> int:
    """List the prefix and a block as terms, and return how many terms stay as they were."""
    block_term = _term_for(walk, panels, n_terms - 1, block_width)
    n_kept = 0
    while n_kept < block_term and walk.term_bits[n_kept] == walk.prefix[n_kept]:
        n_kept += 1
    position = walk.term_starts[n_kept]
    for term in range(n_kept, n_terms):
        bit, first_panel = BLOCK_BIT, panels.first_panels[np.uint64(block)]
        lane, width = EVERY_LANE, block_width
        if term != block_term:
            bit = walk.prefix[term if term < block_term else term - 1]
            first_panel = panels.first_panels[bit // WIDE]
            lane, width = bit % WIDE, panels.widths[bit]
        for panel in range(first_panel, first_panel + width):
            walk.position_terms[np.uint64(position)] = term
            walk.position_panels[np.uint64(position)] = panel
            walk.position_lanes[np.uint64(position)] = lane
            position += 1
        walk.term_bits[np.uint64(term)] = bit
        walk.term_starts[np.uint64(term + 1)] = position
    return n_kept


@inline
def new_positions(walk: Walk, step: Step) -> tuple[int, int]:
    """Return where the positions that a step must fit begin and end."""
    return walk.term_starts[np.uint64(step.n_kept)], walk.term_starts[np.uint64(step.n_terms)]


@inline
def read(numbers: NDArray, offset: int, lane: int) -> Lanes:
    """Return the wide vector at a flat offset, or one of its lanes in every lane."""
    if lane == EVERY_LANE:
        return lanes.load_wide(numbers, offset)
    return lanes.filled(lanes.load_wide(numbers, offset), numbers.flat[offset + lane])


@inline
def read_entry(walk: Walk, entries: NDArray, position: int, entry: int) -> Lanes:
    """Return one of a position's `entries[panel, entry, lane]`."""
    panel = walk.position_panels[np.uint64(position)]
    lane = walk.position_lanes[np.uint64(position)]
    return read(entries, (panel * entries.shape[1] + entry) * WIDE, lane)


@inline
def write_errors(walk: Walk, step: Step, totals: Lanes) -> None:
    """Round each lane's total, and store it if the step takes the lane."""
    errors = lanes.converted(stored_lanes(totals, walk.ratio, walk.most), np.int64)
    first = step.run_start + step.block * WIDE
    if step.taken == _FULL_MASK:
        lanes.store(walk.errors, first, errors)
        return
    lanes.store(walk.lane_errors, 0, errors)
    unwritten = step.taken
    while unwritten:
        lane = lanes.lowest_bit(unwritten)
        walk.errors[np.uint64(first + lane)] = walk.lane_errors[np.uint64(lane)]
        unwritten &= unwritten - 1
