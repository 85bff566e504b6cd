"""Grow the trees of lone subsets whose columns have at most 16 levels, and count their mistakes.

A row is one *word* of 64 bits: a *field* of four bits for its rank in each of the subset's columns,
and its class in the highest byte. The words themselves are split, and keep the order of their
classes. So a node's rows lie side by side, and a node has nothing to set up (see word_cuts.py).
The trees are those of walk.py.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import kernel
from featscape.core.lane_blocks import BLOCK, can_pick_bytes
from featscape.core.lanes import DEPTH, WIDE, WIDTH
from featscape.core.short_loops import inline, number_if
from featscape.scoring.draws import Splitting, begin_split, tie_rank
from featscape.scoring.models.arithmetic import round_up
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.tree.word_cuts import CLASS_SHIFT, NO_LANE, WordCuts, best_lane
from featscape.scoring.models.tree.workspace import (
    BITS_OF_MASKS,
    MAX_NARROW_ROWS,
    Table,
    aligned_zeros,
    as_int,
)

_FIELD_BITS = 4
_MAX_LEVELS = 1 << _FIELD_BITS
_FIELD = _MAX_LEVELS - 1
MAX_COLUMNS = CLASS_SHIFT // _FIELD_BITS
_MAX_CLASSES = 128  # so that no word is negative
_MAX_LANES = 2 * BLOCK
# A node waits only beside one of at most half its parent's rows.
_MOST_WAITING = MAX_NARROW_ROWS.bit_length() + 2
_TILE = DEPTH * WIDTH
# Words are moved as halves of 32 bits, so a vector holds four words.
_FOUR = WIDTH // 2
_ALL_FOUR = (1 << _FOUR) - 1
_CHOSEN_FIRST = (1 - BITS_OF_MASKS[: 1 << _FOUR, :_FOUR]).repeat(2, axis=1).argsort(kind="stable")


class _Rows(NamedTuple):
    """Some rows are a stretch of `Words.words`."""

    begin: int
    size: int


class Words(NamedTuple):
    """Words holds a table's ranks, and the nodes of the tree that is being grown."""

    column_ranks: NDArray[np.uint8]  # [column, row of the table]; padded to whole tiles
    class_words: NDArray[np.int64]  # [row of the table]: its word with no field; padded likewise
    row_words: NDArray[np.int64]  # [row of the table]
    columns: NDArray[np.int64]  # [field]: its column of the table; the first wins ties
    words: NDArray[np.int64]  # [position]: the nodes' training rows, and then their test rows
    halves: NDArray[np.int32]  # the same memory
    first_test: int  # the position of the root's test rows
    chosen_first: NDArray[np.int32]  # [four words as bits]: the halves of those, then the others
    stack: NDArray[np.int64]  # [place]: a node's training rows, test rows and depth
    cuts: WordCuts


def suits(table: Table) -> bool:
    """Tell whether a table's rows fit in words, and the CPU is quick with those."""
    return (
        can_pick_bytes()
        and np.diff(table.value_starts).max(initial=0) <= _MAX_LEVELS
        and table.n_outputs <= _MAX_CLASSES
        and len(table.labels) <= MAX_NARROW_ROWS
    )


def ranks_by_column(table: Table) -> NDArray[np.uint8]:
    """Return the `column_ranks` of a table that suits."""
    n_rows, n_columns = table.ranks.shape
    column_ranks = np.zeros((n_columns, round_up(n_rows, _TILE)), np.uint8)
    column_ranks[:, :n_rows] = table.ranks.T
    return column_ranks


def make_words(table: Table, column_ranks: NDArray, n_train: int, n_test: int) -> Words:
    """Make room for splits of up to so many rows."""
    class_words = np.zeros(column_ranks.shape[1], np.int64)
    class_words[: len(table.labels)] = table.labels.astype(np.int64) << CLASS_SHIFT
    first_test = 2 * n_train + _MOST_WAITING * WIDE
    words = aligned_zeros(first_test + _MOST_WAITING * (n_test + WIDE), np.int64)
    return Words(
        column_ranks=column_ranks,
        class_words=class_words,
        row_words=aligned_zeros(len(class_words), np.int64),
        columns=np.zeros(MAX_COLUMNS, np.int64),
        words=words,
        halves=words.view(np.int32),
        first_test=first_test,
        chosen_first=_CHOSEN_FIRST.astype(np.int32),
        stack=np.zeros((_MOST_WAITING, 2 * len(_Rows._fields) + 1), np.int64),
        cuts=WordCuts(
            bytes=aligned_zeros(_MAX_LANES, np.uint8),
            masks=aligned_zeros(_MAX_LANES, np.uint8),
            limits=aligned_zeros(_MAX_LANES, np.uint8),
            fields=np.zeros(_MAX_LANES, np.int64),
            ranks=np.zeros(_MAX_LANES, np.int64),
            scores=aligned_zeros(_MAX_LANES, np.float32),
            left_sizes=aligned_zeros(_MAX_LANES, np.uint16),
            left_squares=aligned_zeros(_MAX_LANES, np.uint32),
            right_squares=aligned_zeros(_MAX_LANES, np.uint32),
        ),
    )


@kernel
def score_subsets(
    table: Table, room: Words, splitting: Splitting, cubes: Cubes, totals: NDArray
) -> None:
    """Add to `totals[subset, 0]` the mistakes of each subset's tree, if its columns fit a word."""
    train, test = _Rows(0, len(splitting.train)), _Rows(room.first_test, len(splitting.test))
    for subset in range(len(totals)):
        if cubes.stopped[0]:
            return
        n_fields = cubes.n_columns[subset]
        if n_fields <= MAX_COLUMNS:
            begin_split(splitting, cubes.keys[subset])
            _choose_fields(room, splitting, cubes.keys[subset], cubes.columns[subset, :n_fields])
            n_lanes = _list_cuts(table, room, n_fields)
            _list_root(room, splitting, n_fields)
            totals[subset, 0] += _grow(table, room, n_lanes, train, test)


@inline
def _choose_fields(room: Words, splitting: Splitting, key: np.uint64, columns: NDArray) -> None:
    """Give each of a subset's columns its field, in the tie order."""
    for n_placed, column in enumerate(columns):
        field, rank = n_placed, tie_rank(splitting, key, column)
        while field > 0 and tie_rank(splitting, key, room.columns[field - 1]) > rank:
            room.columns[field] = room.columns[field - 1]
            field -= 1
        room.columns[field] = column


@inline
def _list_cuts(table: Table, room: Words, n_fields: int) -> int:
    """Give each cut of each field its lane, and count them."""
    cuts, lane = room.cuts, 0
    cuts.masks[:] = 0
    for field, column in enumerate(room.columns[:n_fields]):
        shift_in_byte = (field & 1) * _FIELD_BITS
        for rank in range(table.value_starts[column + 1] - table.value_starts[column] - 1):
            cuts.bytes[lane], cuts.masks[lane] = field >> 1, _FIELD << shift_in_byte
            cuts.limits[lane] = rank << shift_in_byte
            cuts.fields[lane], cuts.ranks[lane] = field, rank
            lane += 1
    return lane


@inline
def _list_root(room: Words, splitting: Splitting, n_fields: int) -> None:
    """Make the words of all rows, and list those of the split as the root's."""
    for first_row in range(0, len(room.row_words), _TILE):
        words = lanes.load_tile(room.class_words, first_row)
        for field in range(n_fields):
            ranks = lanes.load_tile(room.column_ranks[np.uint64(room.columns[field])], first_row)
            words |= lanes.converted(ranks, np.int64) << (field * _FIELD_BITS)
        lanes.store(room.row_words, first_row, words)
    for place, row in enumerate(splitting.train):
        room.words[np.uint64(place)] = room.row_words[np.uint64(row)]
    for place, row in enumerate(splitting.test):
        room.words[np.uint64(room.first_test + place)] = room.row_words[np.uint64(row)]


@inline
def _grow(table: Table, room: Words, n_lanes: int, train: _Rows, test: _Rows) -> int:
    """Grow one tree from its root's rows, depth first, and count its mistakes."""
    n_waiting, mistakes = _push_or_settle(room, 0, train, test, 0)
    while n_waiting:
        n_waiting -= 1
        node = room.stack[np.uint64(n_waiting)]
        train, test, depth = _Rows(node[0], node[1]), _Rows(node[2], node[3]), node[4]
        words, lane = room.words[np.uint64(train.begin) :][: np.uint64(train.size)], NO_LANE
        if (depth < table.max_depth) & (train.size >= 2 * table.min_leaf):
            lane = best_lane(room.cuts, n_lanes, words, table.min_leaf)
        if lane == NO_LANE:
            mistakes += _count_mistakes(room, test, _majority_class(words))
            continue

        # The larger child stays in its parent's place, and the other moves past all that wait.
        field, rank = room.cuts.fields[np.uint64(lane)], room.cuts.ranks[np.uint64(lane)]
        left_moves = 2 * as_int(room.cuts.left_sizes[np.uint64(lane)]) < train.size
        kept_test, moved_test = _split(room, test, field, _threshold(table, room, lane), left_moves)
        kept_train, moved_train = _split(room, train, field, rank, left_moves)
        n_waiting, kept = _push_or_settle(room, n_waiting, kept_train, kept_test, depth + 1)
        n_waiting, moved = _push_or_settle(room, n_waiting, moved_train, moved_test, depth + 1)
        mistakes += kept + moved
    return mistakes


@inline
def _push_or_settle(
    room: Words, n_waiting: int, train: _Rows, test: _Rows, depth: int
) -> tuple[int, int]:
    """Push a node with test rows and several classes. Return the height, and a leaf's mistakes."""
    node = room.stack[np.uint64(n_waiting)]
    node[0], node[1], node[2], node[3], node[4] = train[:] + test[:] + (depth,)
    label = room.words[np.uint64(train.begin)] >> CLASS_SHIFT
    is_pure = label == (room.words[np.uint64(train.begin + train.size - 1)] >> CLASS_SHIFT)
    waits = (not is_pure) & (test.size > 0)
    settled = _Rows(test.begin, number_if(is_pure, test.size))
    return n_waiting + int(waits), _count_mistakes(room, settled, label)


@inline
def _own_lanes(n_rows: int) -> int:
    """Return a bit for each lane of a vector that holds one of so many rows."""
    return (1 << min(n_rows, WIDTH)) - 1


@inline
def _count_mistakes(room: Words, test: _Rows, label: int) -> int:
    """Count the test rows that have another class. With one vector or none, no jump is taken."""
    mistakes = offset = 0
    while True:
        is_wrong = (lanes.load(room.words, test.begin + offset) >> CLASS_SHIFT) != label
        mistakes += lanes.bit_count(lanes.as_bits(is_wrong) & _own_lanes(test.size - offset))
        offset += WIDTH
        if offset >= test.size:
            return mistakes


@inline
def _majority_class(words: NDArray) -> int:
    """Return the class with the most rows, and the first of those that tie."""
    best_label = best_count = previous_label = count = 0
    for word in words:
        label = word >> CLASS_SHIFT
        count = number_if(label == previous_label, count) + 1
        best_label += number_if(count > best_count, label - best_label)
        best_count, previous_label = max(best_count, count), label
    return best_label


@inline
def _threshold(table: Table, room: Words, lane: int) -> int:
    """Return the highest rank of a test row that the best cut, in a lane, sends left.

    The threshold lies midway in value between the nearest training rows of the two sides.
    """
    cuts, at = room.cuts, np.uint64(lane)
    column = room.columns[np.uint64(cuts.fields[at])]
    start, end = table.value_starts[np.uint64(column)], table.value_starts[np.uint64(column + 1)]
    # The cuts up to the nearest rank on the right all send the same rows left.
    other_cuts = lanes.as_bits(lanes.load_wide(cuts.left_sizes, lane) != cuts.left_sizes[at])
    low = start + cuts.ranks[at]
    high = min(low + lanes.lowest_bit(other_cuts), end - 1)
    midpoint = table.values[np.uint64(low)] / 2 + table.values[np.uint64(high)] / 2
    goes_left = lanes.as_bits(lanes.load_wide(table.values, low + 1) <= midpoint)
    in_gap = (1 << (high - low - 1)) - 1
    return cuts.ranks[at] + lanes.bit_count(goes_left & in_gap)


@inline
def _split(
    room: Words, rows: _Rows, field: int, rank: int, left_moves: bool
) -> tuple[_Rows, _Rows]:
    """Move one side of a cut past some rows and close the gaps. Return those kept and those moved.

    Both sides keep their order. Each store writes a whole vector, whose spare lanes do no harm.
    """
    shift, flipped_lanes = field * _FIELD_BITS, number_if(left_moves, -1)
    first_moved = rows.begin + rows.size + WIDTH
    next_kept, next_moved = rows.begin, first_moved
    for offset in range(0, rows.size, WIDTH):
        place = rows.begin + offset
        goes_right = (lanes.load(room.words, place) & (_FIELD << shift)) > (rank << shift)
        own_lanes = _own_lanes(rows.size - offset)
        moving = (lanes.as_bits(goes_right) ^ flipped_lanes) & own_lanes
        staying = moving ^ own_lanes
        low, high = lanes.load(room.halves, 2 * place), lanes.load(room.halves, 2 * place + WIDTH)
        next_kept = _append(room, next_kept, low, staying & _ALL_FOUR)
        next_kept = _append(room, next_kept, high, staying >> _FOUR)
        next_moved = _append(room, next_moved, low, moving & _ALL_FOUR)
        next_moved = _append(room, next_moved, high, moving >> _FOUR)
    return _Rows(rows.begin, next_kept - rows.begin), _Rows(first_moved, next_moved - first_moved)


@inline
def _append(room: Words, place: int, four_words: lanes.Lanes, chosen: int) -> int:
    """Write some of four words, given a bit for each, from a place on. Return the next place."""
    picks = lanes.load(room.chosen_first, chosen * WIDTH)
    lanes.store(room.halves, 2 * place, lanes.picked(four_words, picks))
    return place + lanes.bit_count(chosen)
