"""Grow the trees of a whole subcube of subsets at once.

At a node, rank the columns by their best cuts. A subset splits on the first of them that it
holds, so the subsets that reach the node fork into subcubes: those that have the first column,
those that lack it and have the second, and so on, up to a column that all of them have. Each
fork is grown once for all its subsets, and a leaf adds its test errors to every subset of its
subcube. One tree is the same walk on a subcube of one. Branches with no test row are not grown.

Several workers can share one walk. Each grows the top of it, and only every so many of the nodes
at `_DEALT_DEPTH`. Their counts add up to those of the whole.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, kernel
from featscape.scoring.draws import Strata, draw
from featscape.scoring.models.tree.cuts import rank_cuts, ranked_cut
from featscape.scoring.models.tree.lanes import WIDTH
from featscape.scoring.models.tree.workspace import Fit, Table, Workspace

_UNDECIDED = -1
_DEALT_DEPTH = 5
_FAR = np.uint64(2**63)


class Node(NamedTuple):
    """Rows `begin` to `end`, and `test_begin` to `test_end`, of `fit.rows[level]`.

    The subsets that reach it have all the `required` bits and none of the `forbidden`. Its cut
    sends `lefts` rows left: those with at most `rank` in `slot`.
    """

    level: int
    begin: int
    end: int
    test_begin: int
    test_end: int
    depth: int
    required: int
    forbidden: int
    slot: int
    rank: int
    lefts: int


class Splitting(NamedTuple):
    """The split to score on, or how to draw one for each subcube."""

    train: NDArray[np.int64]  # in class order
    test: NDArray[np.int64]
    tie_places: NDArray[np.int64]
    redraw: bool
    shuffle_ties: bool
    seed: int
    repeat: int
    strata: Strata
    is_test: NDArray[np.bool_]


@kernel
def score_subcubes(
    table: Table,
    work: Workspace,
    splitting: Splitting,
    subsets: NDArray[np.uint64],
    used: NDArray[np.bool_],
    bits: NDArray[np.int64],
    part: tuple[int, int],
    sizes: NDArray[np.int64] | None,
    errors: NDArray[np.int64],
) -> None:
    """Add to `errors[i]` the errors of the subcube that may use the columns `used[i]`.

    A column with an entry in `bits` is only in the subsets whose position has that bit. With a
    `part` of (i, k), this is worker i of k. `sizes` is room to count each class's training rows,
    if the classes are to weigh the same.
    """
    for cube in range(len(used)):
        if splitting.redraw:
            _redraw(table, splitting, subsets[cube])
        slots = _pack(table, work.fit, splitting, used[cube], bits)
        trains, tests = len(splitting.train), len(splitting.test)
        if sizes is not None:
            sizes[:] = 0
            for label in work.fit.labels[:trains]:
                sizes[label] += 1
        _walk(table, work, trains, tests, slots, part, sizes, errors[cube])


@inline
def _redraw(table: Table, splitting: Splitting, subset: np.uint64) -> None:
    is_test = splitting.is_test
    draw(splitting.seed, subset, splitting.repeat, splitting.strata, is_test, splitting.tie_places)
    trains = tests = 0
    for row in table.rows_by_class:
        # Write both and advance one, as a branch here would be guessed wrong half the time.
        if trains < len(splitting.train):
            splitting.train[np.uint64(trains)] = row
        if tests < len(splitting.test):
            splitting.test[np.uint64(tests)] = row
        tests += is_test[np.uint64(row)]
        trains += not is_test[np.uint64(row)]


@inline
def _pack(table: Table, fit: Fit, splitting: Splitting, used: NDArray, bits: NDArray) -> int:
    slots = 0
    for column in table.columns_by_levels:
        if used[column]:
            fit.columns[slots], fit.bits[slots] = column, bits[column]
            fit.tie_places[slots] = (
                splitting.tie_places[column] if splitting.shuffle_ties else column
            )
            slots += 1
    for first in range(0, slots, WIDTH):
        packed, columns = fit.ranks[first // WIDTH], fit.columns[first : first + WIDTH]
        for place in range(len(splitting.train)):
            ranks = table.ranks[np.uint64(splitting.train[place])]
            for lane in range(WIDTH):
                packed[place * WIDTH + lane] = ranks[np.uint64(columns[lane])]
    for place in range(len(splitting.train)):
        fit.labels[place] = table.labels[np.uint64(splitting.train[place])]
        fit.rows[0, place] = place
    tests = fit.rows[0, len(splitting.train) :]
    for place in range(len(splitting.test)):
        tests[place] = splitting.test[place]
    return slots


@inline
def _walk(
    table: Table,
    work: Workspace,
    trains: int,
    tests: int,
    slots: int,
    part: tuple[int, int],
    sizes: NDArray | None,
    errors: NDArray,
) -> None:
    root = Node(0, 0, trains, trains, trains + tests, 0, 0, 0, _UNDECIDED, 0, 0)
    waiting, dealt = _push(work.tasks, 0, root), 0
    while waiting:
        waiting -= 1
        node = _task(work.tasks, waiting)
        # All workers meet the leaves at the top, and the first one counts them.
        counts = errors if node.depth >= _DEALT_DEPTH or part[0] == 0 else errors[:0]
        if node.slot == _UNDECIDED:
            dealt += node.depth == _DEALT_DEPTH
            if node.depth != _DEALT_DEPTH or dealt % part[1] == part[0]:
                waiting = _fork(table, work, node, slots, waiting, sizes, counts)
            continue
        left, right = _split(table, work.fit, node)
        # The smaller child goes first, which bounds the tasks that wait.
        for child in (left, right) if 2 * node.lefts > node.end - node.begin else (right, left):
            if child.test_begin == child.test_end:
                continue
            rows = work.fit.rows[np.uint64(child.level)]
            label = work.fit.labels[rows[np.uint64(child.begin)]]
            if label == work.fit.labels[rows[np.uint64(child.end - 1)]]:
                _add_leaf(table, work.fit, child, child.forbidden, label, counts)
            else:
                waiting = _push(work.tasks, waiting, child)


@inline
def _fork(
    table: Table,
    work: Workspace,
    node: Node,
    slots: int,
    waiting: int,
    sizes: NDArray | None,
    errors: NDArray,
) -> int:
    """Queue a split for each subcube that has a cut here. The remaining subsets stop at a leaf."""
    fit, cuts, tasks = work.fit, work.cuts, work.tasks
    rows = fit.rows[np.uint64(node.level), node.begin : node.end]
    classes = _find_class_ends(fit.labels, rows, cuts.class_ends)
    ranked = 0
    if classes > 1 and node.depth < table.max_depth and len(rows) >= 2 * table.min_leaf:
        ranked = rank_cuts(
            fit,
            cuts,
            work.sweep,
            rows,
            classes,
            slots,
            table.min_leaf,
            node.required,
            node.forbidden,
            sizes,
        )
    forks, lacking, stops = waiting, node.forbidden, True
    for place in range(ranked):
        cut = ranked_cut(cuts, place)
        bit = fit.bits[np.uint64(cut.slot)]
        if bit & lacking:  # a column of a group that an earlier fork has covered
            continue
        fork = Node(*node[:6], node.required | bit, lacking, cut.slot, cut.rank, cut.lefts)
        waiting = _push(tasks, waiting, fork)
        stops = bit & ~node.required != 0
        if not stops:
            break
        lacking |= bit
    if stops:
        label = _commonest(fit.labels, rows, cuts.class_ends[:classes], sizes)
        _add_leaf(table, fit, node, lacking, label, errors)
    if waiting > forks:
        # A split reads its rows from one level and writes them to another. The fork that runs
        # last may reuse this pair of levels. The others must leave it be, and use the next.
        last = _task(tasks, waiting - 1)
        _push(tasks, waiting - 1, _task(tasks, forks))
        _push(tasks, forks, Node(~last.level, *last[1:]))
    return waiting


@inline
def _split(table: Table, fit: Fit, node: Node) -> tuple[Node, Node]:
    is_last_fork = node.level < 0
    source = ~node.level if is_last_fork else node.level
    level = source ^ 1 if is_last_fork else (source | 1) + 1
    rows, sorted_rows = fit.rows[np.uint64(source)], fit.rows[np.uint64(level)]

    ranks = fit.ranks[np.uint64(node.slot // WIDTH)][np.uint64(node.slot % WIDTH) :]
    middle = node.begin + node.lefts
    left, right, gap = node.begin, middle, _FAR
    for place in range(node.begin, node.end):
        row = rows[np.uint64(place)]
        # Without its sign, this is huge for the rows that go left.
        beyond = ranks[np.uint64(row * WIDTH)] - (node.rank + 1)
        gap = min(gap, np.uint64(beyond))
        sorted_rows[np.uint64(left if beyond < 0 else right)] = row
        left, right = left + (beyond < 0), right + (beyond >= 0)

    column = np.uint64(fit.columns[np.uint64(node.slot)])
    values = table.values[table.value_starts[column] :]
    cut = _last_rank_left(values, node.rank, node.rank + 1 + int(np.int64(gap)))
    left, right = node.test_begin, node.test_end - 1
    for place in range(node.test_begin, node.test_end):
        row = rows[np.uint64(place)]
        goes_left = table.ranks[row, column] <= cut
        sorted_rows[np.uint64(left)] = sorted_rows[np.uint64(right)] = row
        left, right = left + goes_left, right - (not goes_left)

    inherited = (node.depth + 1, node.required, node.forbidden, _UNDECIDED, 0, 0)
    return (
        Node(level, node.begin, middle, node.test_begin, left, *inherited),
        Node(level, middle, node.end, left, node.test_end, *inherited),
    )


@inline
def _last_rank_left(values: NDArray, low: int, high: int) -> int:
    """Test rows may have ranks between two training ranks. The cut is midway in value."""
    cut = values[np.uint64(low)] / 2 + values[np.uint64(high)] / 2
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if values[np.uint64(middle)] <= cut else (low, middle)
    return low


@inline
def _add_leaf(
    table: Table, fit: Fit, node: Node, forbidden: int, label: int, errors: NDArray
) -> None:
    wrong = 0
    for place in range(node.test_begin, node.test_end):
        truth = table.labels[fit.rows[np.uint64(node.level), np.uint64(place)]]
        wrong += table.mistake_counts[np.uint32(truth)] * (truth != label)
    if len(fit.predictions):
        for row in fit.rows[node.level, node.test_begin : node.test_end]:
            fit.predictions[row] = label
    free = chosen = (len(errors) - 1) & ~(node.required | forbidden)
    while wrong and len(errors):
        errors[np.uint64(node.required | chosen)] += wrong
        if chosen == 0:
            break
        chosen = (chosen - 1) & free


@inline
def _find_class_ends(labels: NDArray, rows: NDArray, ends: NDArray) -> int:
    run, previous = 0, labels[rows[0]]
    for place in range(len(rows)):
        label = labels[rows[place]]
        run += label != previous
        ends[np.uint64(run)], previous = place + 1, label
    return run + 1


@inline
def _commonest(labels: NDArray, rows: NDArray, class_ends: NDArray, sizes: NDArray | None) -> int:
    """With `sizes`, the class that has the largest share of its rows here."""
    begin, best, most, out_of = 0, 0, 0, 1
    for end in class_ends:
        label = labels[rows[begin]]
        size = 1 if sizes is None else sizes[label]
        if (end - begin) * out_of > most * size:
            best, most, out_of = label, end - begin, size
        begin = end
    return best


@inline
def _push(tasks: NDArray, place: int, node: Node) -> int:
    for field in range(len(node)):
        tasks[np.uint64(place), field] = node[field]
    return place + 1


@inline
def _task(tasks: NDArray, place: int) -> Node:
    t = tasks[np.uint64(place)]
    return Node(t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8], t[9], t[10])
