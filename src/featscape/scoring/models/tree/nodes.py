"""What a tree and a forest both do with a node's rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDTH
from featscape.scoring.draws import Splitting
from featscape.scoring.models.tree.workspace import Fit, Table

UNDECIDED = -1
_FAR = np.uint64(2**63)


class Node(NamedTuple):
    """Rows `begin` to `end`, and `test_begin` to `test_end`, of `fit.rows[level]`.

    `subsets` are two numbers that say which subsets reach it, and `path` is a forest's dice. Its
    cut sends `lefts` rows left: those with at most `rank` in `slot`.
    """

    level: int
    begin: int
    end: int
    test_begin: int
    test_end: int
    depth: int
    path: int
    subsets: tuple[int, int]
    slot: int
    rank: int
    lefts: int


@inline
def pack(table: Table, fit: Fit, splitting: Splitting, used: NDArray, bits: NDArray) -> int:
    slots = 0
    for column in table.columns_by_levels:
        if used[column]:
            fit.columns[slots], fit.bits[slots] = column, bits[column]
            fit.tie_places[slots] = (
                splitting.tie_places[column] if splitting.shuffle_ties else column
            )
            slots += 1
    if 0 < slots % WIDTH <= WIDTH // 2:
        for slot in range(slots & -WIDTH, slots):
            fit.columns[slot + WIDTH // 2] = fit.columns[slot]
    for first in range(0, slots, WIDTH):
        packed = fit.ranks[first // WIDTH]
        for place in range(len(splitting.train)):
            ranks = table.ranks[np.uint64(splitting.train[place])]
            lanes.store(packed, place * WIDTH, lanes.gathered(ranks, fit.columns, first, 1))
    for place in range(len(splitting.train)):
        fit.labels[place] = table.labels[np.uint64(splitting.train[place])]
        fit.rows[0, place] = place
    tests = fit.rows[0, len(splitting.train) :]
    for place in range(len(splitting.test)):
        tests[place] = splitting.test[place]
    return slots


@inline
def count_classes(labels: NDArray, sizes: NDArray | None) -> None:
    if sizes is not None:
        sizes[:] = 0
        for label in labels:
            sizes[label] += 1


@inline
def run_last(tasks: NDArray, fork: int, first: int) -> None:
    """Of a node's forks, which wait from `first` on, make this one run after the others.

    A split reads its rows from one level and writes them to another. The fork that runs last may
    reuse this pair of levels. The others must leave it be, and use the next.
    """
    last = task(tasks, fork)
    push(tasks, fork, task(tasks, first))
    push(tasks, first, Node(~last.level, *last[1:]))


@inline
def split(table: Table, fit: Fit, node: Node) -> tuple[Node, Node]:
    """The larger child comes first. It then runs last, which bounds the tasks that wait."""
    is_last_fork = node.level < 0
    source = ~node.level if is_last_fork else node.level
    level = source ^ 1 if is_last_fork else (source | 1) + 1
    rows, sorted_rows = fit.rows[np.uint64(source)], fit.rows[np.uint64(level)]

    ranks = fit.ranks[np.uint64(node.slot // WIDTH)][np.uint64(node.slot % WIDTH) :]
    middle = node.begin + node.lefts
    rest, left, right, under, over = node.begin, node.begin, middle, _FAR, _FAR
    if node.end - rest >= 2 * WIDTH:
        rest, left, right, under, over = _split_in_lanes(fit, node, ranks, rows, sorted_rows)
    for place in range(rest, node.end):
        row = rows[np.uint64(place)]
        # Without its sign, this is huge for the rows that go left.
        beyond = ranks[np.uint64(row * WIDTH)] - (node.rank + 1)
        under, over = max(under, np.uint64(beyond)), min(over, np.uint64(beyond))
        sorted_rows[np.uint64(left if beyond < 0 else right)] = row
        left, right = left + (beyond < 0), right + (beyond >= 0)

    column = np.uint64(fit.columns[np.uint64(node.slot)])
    low, high = node.rank + 1 + int(np.int64(under)), node.rank + 1 + int(np.int64(over))
    left, right = node.test_begin, node.test_end - 1
    for place in range(node.test_begin, node.test_end):
        row = rows[np.uint64(place)]
        rank = table.ranks[row, column]
        goes_left = rank <= low
        if np.uint64(rank - low - 1) < np.uint64(high - low - 1):
            # It lies between two training rows, and the cut is midway in value.
            values = table.values[table.value_starts[column] :]
            goes_left = values[rank] <= values[low] / 2 + values[high] / 2
        sorted_rows[np.uint64(left)] = sorted_rows[np.uint64(right)] = row
        left, right = left + goes_left, right - (not goes_left)

    depth, path, undecided = node.depth + 1, node.path, (node.subsets, UNDECIDED, 0, 0)
    one = Node(level, node.begin, middle, node.test_begin, left, depth, 5 * path + 1, *undecided)
    other = Node(level, middle, node.end, left, node.test_end, depth, 5 * path + 3, *undecided)
    return (one, other) if 2 * node.lefts > node.end - node.begin else (other, one)


@inline
def _split_in_lanes(
    fit: Fit, node: Node, ranks: NDArray, rows: NDArray, sorted_rows: NDArray
) -> tuple:
    """Do the whole vectors of rows. Stores overrun, so those that go right wait elsewhere."""
    stop = node.end - (node.end - node.begin) % WIDTH
    spare, left, rights = fit.rows[-1], node.begin, 0
    lower = lanes.filled(lanes.load(ranks, 0), 0)
    higher = lanes.filled(lower, (1 << lanes.item_bits(ranks) - 1) - 1)
    for place in range(node.begin, stop, WIDTH):
        found = lanes.gathered(ranks, rows, place, WIDTH)
        lower = lanes.where(found > node.rank, lower, lanes.maximum(found, lower))
        higher = lanes.where(found > node.rank, lanes.minimum(found, higher), higher)
        bits = lanes.as_bits(found > node.rank)
        some, picks, count = (
            lanes.load(rows, place),
            lanes.load(fit.partings, bits * WIDTH),
            lanes.bit_count(bits),
        )
        lanes.store(sorted_rows, left, lanes.picked(some, picks))
        picks = lanes.load(fit.partings, (bits ^ (1 << WIDTH) - 1) * WIDTH)
        lanes.store(spare, rights, lanes.picked(some, picks))
        left, rights = left + WIDTH - count, rights + count
    target = sorted_rows[node.begin + node.lefts :]
    for place in range(rights):
        target[place] = spare[place]
    under, over = lanes.greatest(lower) - node.rank - 1, lanes.least(higher) - node.rank - 1
    return stop, left, node.begin + node.lefts + rights, np.uint64(under), np.uint64(over)


@inline
def only_class(fit: Fit, node: Node) -> int:
    """Or -1 if it has several."""
    rows = fit.rows[np.uint64(node.level)]
    label = fit.labels[rows[np.uint64(node.begin)]]
    return label if label == fit.labels[rows[np.uint64(node.end - 1)]] else -1


@inline
def find_class_ends(labels: NDArray, rows: NDArray, ends: NDArray) -> int:
    run, previous = 0, labels[rows[0]]
    if len(rows) < 12 * (labels[rows[-1]] - previous + 1):
        for place in range(len(rows)):
            label = labels[rows[place]]
            run += label != previous
            ends[np.uint64(run)], previous = place + 1, label
        return run + 1
    last = 0
    while last < len(rows):
        label, size = labels[rows[np.uint64(last)]], len(rows) - last
        while size > 1:
            half = size >> 1
            last += half * (labels[rows[np.uint64(last + half)]] == label)
            size -= half
        last += 1
        ends[np.uint64(run)], run = last, run + 1
    return run


@inline
def push(tasks: NDArray, place: int, node: Node) -> int:
    fields = node[:7] + node.subsets + node[8:]
    for field in range(len(fields)):
        tasks[np.uint64(place), field] = fields[field]
    return place + 1


@inline
def task(tasks: NDArray, place: int) -> Node:
    t = tasks[np.uint64(place)]
    return Node(t[0], t[1], t[2], t[3], t[4], t[5], t[6], (t[7], t[8]), t[9], t[10], t[11])
