"""Grow the trees of a fan whose subsets have at most three columns, for two classes.

With so few columns, most lanes of a bundle would idle. Here the lanes hold rows instead. A row is
one *word*: its class in the lowest bit, and above that a *field* for its rank in each column. A
node has a list of its words for each column, sorted by that column, and a list of its test rows.
The columns are sorted once for the fan, and splitting a node keeps the lists in order.

If a node has m rows, P of them of class 1, and a cut sends L rows left, p of them of class 1, then
the score of gini.py rises with

    gain = (p x m - P x L)**2 / (L x (m - L)).

Two such fractions that differ do so by more than float64 rounds away, so ties are true ties.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE, WIDTH
from featscape.scoring.draws import Splitting, tie_rank
from featscape.scoring.models.cubes import Cubes, code_of
from featscape.scoring.models.tree.workspace import BITS_OF_MASKS, PARTITION_PICKS, Table, as_int

MAX_COLUMNS = 3
_FIELD_BITS = 10
MAX_ROWS = 1 << _FIELD_BITS
# Gains differ by at least 64 / m**6 of their size, which must exceed 2**-52.
MAX_TRAINING_ROWS = 800
_FIELD = MAX_ROWS - 1
_ALL_LANES = (1 << WIDTH) - 1
_NO_GAIN = -1.0
_ABOVE_ALL_KEYS = 2**31 - 1
# A node waits only beside one of at most half its parent's rows.
_MOST_WAITING = _FIELD_BITS + 2
_RUNNING_COUNTS = BITS_OF_MASKS.cumsum(axis=1).astype(np.int32)


class _Rows(NamedTuple):
    """Some rows are a stretch of a list of words."""

    begin: int
    size: int
    n_ones: int  # how many have class 1


class Lists(NamedTuple):
    """The lists hold one fan's columns, and the nodes of the tree that is being grown."""

    class_units: NDArray[np.int64]  # [class]: what a mistake on one of its rows adds
    ranks: NDArray[np.int32]  # [column of the fan, place]; the test rows follow the training rows
    sorted_places: NDArray[np.uint32]  # [column of the fan, turn]: the training places, by rank
    rank_starts: NDArray[np.uint32]  # [rank]: for the counting sort
    labels: NDArray[np.int32]  # [place]
    words: NDArray[np.int32]  # [place]
    fields: NDArray[np.int64]  # [field]: its column of the fan; the first wins ties
    value_starts: NDArray[np.int64]  # [field]: as in the table
    train: NDArray[np.int32]  # [field, position]: words
    test: NDArray[np.int32]  # [position]: words
    stack: NDArray[np.int64]  # [place]: a node's training rows, test rows and depth
    running_counts: NDArray[np.int32]  # [mask as bits, lane]: the true lanes up to that one
    partition_picks: NDArray[np.int32]  # as in a Fit


def make_lists(cubes: Cubes, n_train: int, n_test: int, class_units: NDArray) -> Lists:
    """Make room for some fans, on splits of up to so many rows."""
    n_columns, n_places = cubes.columns.shape[1], n_train + n_test
    return Lists(
        class_units=class_units,
        ranks=np.zeros((n_columns, n_places), np.int32),
        sorted_places=np.zeros((n_columns, n_train), np.uint32),
        rank_starts=np.zeros(MAX_ROWS + 1, np.uint32),
        labels=np.zeros(n_places, np.int32),
        words=np.zeros(n_places, np.int32),
        fields=np.zeros(MAX_COLUMNS, np.int64),
        value_starts=np.zeros(MAX_COLUMNS, np.int64),
        train=np.zeros((MAX_COLUMNS, 2 * n_train + _MOST_WAITING * WIDE), np.int32),
        test=np.zeros(_MOST_WAITING * (n_test + WIDE), np.int32),
        stack=np.zeros((_MOST_WAITING, 2 * len(_Rows._fields) + 1), np.int64),
        running_counts=_RUNNING_COUNTS,
        partition_picks=PARTITION_PICKS,
    )


@kernel
def score_fans(
    table: Table, lists: Lists, splitting: Splitting, cubes: Cubes, totals: NDArray
) -> None:
    """Add the mistakes of each subset's tree on a shared split to `totals[fan, subset]`."""
    n_train, n_test = len(splitting.train), len(splitting.test)
    train = _Rows(0, n_train, _copy_labels(table, splitting.train, lists.labels))
    test = _Rows(0, n_test, _copy_labels(table, splitting.test, lists.labels[n_train:]))
    for fan in range(len(totals)):
        if cubes.stopped[0]:
            return
        for listed in range(cubes.n_columns[fan]):
            _sort_column(table, lists, splitting, cubes.columns[fan, listed], listed)
        for subset in range(cubes.n_subsets[fan]):
            n_fields = _choose_fields(table, lists, splitting, cubes, fan, code_of(cubes, subset))
            _list_root(lists, n_fields, n_train, n_test)
            totals[fan, subset] += _grow(table, lists, n_fields, train, test)


@inline
def _copy_labels(table: Table, rows: NDArray, labels: NDArray) -> int:
    """Copy the classes of some rows, and count those of class 1."""
    n_ones = 0
    for place, row in enumerate(rows):
        labels[place] = table.labels[row]
        n_ones += labels[place]
    return n_ones


@inline
def _sort_column(
    table: Table, lists: Lists, splitting: Splitting, column: int, listed: int
) -> None:
    """Copy the ranks of one of a fan's columns, and sort its training places by counting."""
    ranks, n_train = lists.ranks[listed], len(splitting.train)
    n_levels = table.value_starts[column + 1] - table.value_starts[column]
    starts = lists.rank_starts[: n_levels + 1]
    starts[:] = 0
    for place, row in enumerate(splitting.train):
        ranks[place] = table.ranks[np.uint64(row), np.uint64(column)]
        starts[np.uint64(ranks[place] + 1)] += 1
    for place, row in enumerate(splitting.test):
        ranks[np.uint64(n_train + place)] = table.ranks[np.uint64(row), np.uint64(column)]
    n_lower = 0
    for rank in range(n_levels):
        n_lower += starts[rank]
        starts[rank] = n_lower
    for place in range(n_train):
        own_rank = np.uint64(ranks[place])
        lists.sorted_places[np.uint64(listed), starts[own_rank]] = place
        starts[own_rank] += 1


@inline
def _choose_fields(
    table: Table, lists: Lists, splitting: Splitting, cubes: Cubes, fan: int, code: int
) -> int:
    """Give each column of the subset with a code its field, in the tie order, and count them."""
    columns, key, n_fields = cubes.columns[fan], cubes.keys[fan], 0
    for listed in range(cubes.n_columns[fan]):
        if (cubes.bits[fan, listed] & ~code) == 0:
            field, rank = n_fields, tie_rank(splitting, key, columns[listed])
            while field > 0 and tie_rank(splitting, key, columns[lists.fields[field - 1]]) > rank:
                lists.fields[field] = lists.fields[field - 1]
                field -= 1
            lists.fields[field] = listed
            n_fields += 1
    for field in range(n_fields):
        lists.value_starts[field] = table.value_starts[columns[lists.fields[field]]]
    return n_fields


@inline
def _shift_of(field: int) -> int:
    """Return the lowest bit of a field in a word."""
    return 1 + _FIELD_BITS * field


@inline
def _list_root(lists: Lists, n_fields: int, n_train: int, n_test: int) -> None:
    """Make the words of all rows, and put them at the start of each list."""
    words = lists.words[: n_train + n_test]
    for place in range(len(words)):
        words[place] = lists.labels[place]
    for field in range(n_fields):
        ranks = lists.ranks[lists.fields[field]]
        for place in range(len(words)):
            words[place] |= ranks[place] << _shift_of(field)
    for field in range(n_fields):
        sorted_places, sorted_words = lists.sorted_places[lists.fields[field]], lists.train[field]
        for turn in range(n_train):
            sorted_words[turn] = words[sorted_places[turn]]
    test_words = words[n_train:]
    for place in range(n_test):
        lists.test[place] = test_words[place]


@inline
def _grow(table: Table, lists: Lists, n_fields: int, train: _Rows, test: _Rows) -> int:
    """Grow one tree from its root's rows, depth first, and return what its mistakes add."""
    n_waiting, units = _push_or_settle(table, lists, 0, train, test, 0)
    while n_waiting:
        n_waiting -= 1
        node = lists.stack[np.uint64(n_waiting)]
        train, test = _Rows(node[0], node[1], node[2]), _Rows(node[3], node[4], node[5])
        child_depth = node[6] + 1
        field, left_size, left_ones = _best_cut(lists, n_fields, train, table.min_leaf)
        if left_size == 0:
            units += _leaf_units(lists, train, test)
            continue

        # The larger child stays in its parent's place, and the other moves past all that wait.
        shift = _shift_of(field)
        threshold = _threshold(table, lists, field, train.begin + left_size)
        left_moves = 2 * left_size < train.size
        for other in range(n_fields):
            _partition(lists, lists.train[other], train, shift, threshold, left_moves)
        moved_test = _partition(lists, lists.test, test, shift, threshold, left_moves)
        moved_train = _Rows(
            _place_after(train),
            left_size if left_moves else train.size - left_size,
            left_ones if left_moves else train.n_ones - left_ones,
        )
        n_waiting, kept_units = _push_or_settle(
            table, lists, n_waiting, _rest(train, moved_train), _rest(test, moved_test), child_depth
        )
        n_waiting, moved_units = _push_or_settle(
            table, lists, n_waiting, moved_train, moved_test, child_depth
        )
        units += kept_units + moved_units
    return units


@inline
def _place_after(rows: _Rows) -> int:
    """Return the first position that no vector of these rows reaches."""
    return rows.begin + rows.size + WIDTH


@inline
def _rest(rows: _Rows, moved: _Rows) -> _Rows:
    """Return the rows that stay when some are moved."""
    return _Rows(rows.begin, rows.size - moved.size, rows.n_ones - moved.n_ones)


@inline
def _push_or_settle(
    table: Table, lists: Lists, n_waiting: int, train: _Rows, test: _Rows, depth: int
) -> tuple[int, int]:
    """Push a node if it is worth a cut. Return the stack's height, and else what the leaf adds."""
    node = lists.stack[np.uint64(n_waiting)]
    node[0], node[1], node[2], node[3], node[4], node[5], node[6] = train[:] + test[:] + (depth,)
    is_mixed = (train.n_ones > 0) & (train.n_ones < train.size)
    is_allowed = (depth < table.max_depth) & (train.size >= 2 * table.min_leaf)
    waits = is_mixed & is_allowed & (test.size > 0)
    units = _leaf_units(lists, train, test)
    return n_waiting + int(waits), 0 if waits else units


@inline
def _leaf_units(lists: Lists, train: _Rows, test: _Rows) -> int:
    """Return what a leaf's mistakes add. If the classes tie, it predicts class 0."""
    if_one = (test.size - test.n_ones) * lists.class_units[0]
    if_zero = test.n_ones * lists.class_units[1]
    return if_one if 2 * train.n_ones > train.size else if_zero


@inline
def _best_cut(lists: Lists, n_fields: int, rows: _Rows, min_leaf: int) -> tuple[int, int, int]:
    """Return the field, L and p of a node's best cut. L is 0 if it has none.

    The three are packed into a *key*, so that of cuts that tie, the one with the least key wins.
    """
    best_keys = lanes.filled(lanes.load(lists.test, 0), 0)
    best_gains = lanes.filled(lanes.converted(best_keys, np.float64), _NO_GAIN)
    for field in range(n_fields):
        sorted_words, field_bits = lists.train[field], _FIELD << _shift_of(field)
        ones_before = lanes.filled(best_keys, 0)
        for offset in range(0, rows.size - min_leaf, WIDTH):
            words = lanes.load(sorted_words, rows.begin + offset)
            next_words = lanes.load(sorted_words, rows.begin + offset + 1)
            ones = lanes.as_bits((words & 1) != 0)
            left_ones = ones_before + lanes.load(lists.running_counts, ones * WIDTH)
            ones_before += lanes.bit_count(ones)
            left = lanes.numbered(words) + (offset + 1)
            right = lanes.filled(left, rows.size) - left

            surplus = lanes.converted(left_ones * rows.size - left * rows.n_ones, np.float64)
            gains = (surplus * surplus) / lanes.converted(left * right, np.float64)
            is_last_of_rank = (words & field_bits) != (next_words & field_bits)
            is_allowed = is_last_of_rank & (lanes.minimum(left, right) >= min_leaf)
            gains = lanes.where(is_allowed, gains, _NO_GAIN)
            keys = (left << _FIELD_BITS) | left_ones | (field << (2 * _FIELD_BITS))
            best_keys = lanes.where(gains > best_gains, keys, best_keys)
            best_gains = lanes.maximum(gains, best_gains)
    is_best = best_gains == lanes.greatest(best_gains)
    key = as_int(lanes.least(lanes.where(is_best, best_keys, _ABOVE_ALL_KEYS)))
    return key >> (2 * _FIELD_BITS), (key >> _FIELD_BITS) & _FIELD, key & _FIELD


@inline
def _threshold(table: Table, lists: Lists, field: int, middle: int) -> int:
    """Return the highest rank that goes left at the cut before a position of a field's list.

    The threshold lies midway in value between the nearest training rows of the two sides.
    """
    sorted_words, shift = lists.train[np.uint64(field)], _shift_of(field)
    highest_left = (sorted_words[np.uint64(middle - 1)] >> shift) & _FIELD
    lowest_right = (sorted_words[np.uint64(middle)] >> shift) & _FIELD
    start = lists.value_starts[np.uint64(field)]
    low, high = start + highest_left, start + lowest_right
    midpoint = table.values[np.uint64(low)] / 2 + table.values[np.uint64(high)] / 2
    threshold, offset = highest_left, low + 1
    while True:
        values = lanes.load_wide(table.values, offset)
        goes_left = (values <= midpoint) & (lanes.numbered(values) < high - offset)
        n_left = lanes.bit_count(lanes.as_bits(goes_left))
        threshold += n_left
        if n_left < WIDE:
            return threshold
        offset += WIDE


@inline
def _partition(
    lists: Lists, words: NDArray, rows: _Rows, shift: int, threshold: int, left_moves: bool
) -> _Rows:
    """Move one side of a cut past some rows of a list, close the gaps, and return the moved rows.

    Both sides keep their order. Each store writes a whole vector, whose spare lanes do no harm.
    """
    flipped_lanes = _ALL_LANES if left_moves else 0
    n_moved = n_ones = 0
    for offset in range(0, rows.size, WIDTH):
        some_words = lanes.load(words, rows.begin + offset)
        goes_right = (some_words & (_FIELD << shift)) > (threshold << shift)
        own_lanes = (1 << min(rows.size - offset, WIDTH)) - 1
        moving = (lanes.as_bits(goes_right) ^ flipped_lanes) & own_lanes
        staying_first = lanes.load(lists.partition_picks, moving * WIDTH)
        moving_first = lanes.load(lists.partition_picks, (moving ^ _ALL_LANES) * WIDTH)
        lanes.store(words, rows.begin + offset - n_moved, lanes.picked(some_words, staying_first))
        lanes.store(words, _place_after(rows) + n_moved, lanes.picked(some_words, moving_first))
        n_moved += lanes.bit_count(moving)
        n_ones += lanes.bit_count(moving & lanes.as_bits((some_words & 1) != 0))
    return _Rows(_place_after(rows), n_moved, n_ones)
