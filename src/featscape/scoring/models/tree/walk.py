"""Grow the trees of a whole subcube of subsets at once.

At a node, rank the columns by their best cuts. A subset splits on the first of them that it
holds, so the subsets that reach the node fork into subcubes: those that have the first column,
those that lack it and have the second, and so on, up to a column that all of them have. Each
fork is grown once for all its subsets, and a leaf adds its test errors to every subset of its
subcube. One tree is the same walk on a subcube of one. Branches with no test row are not grown.
A node's `subsets` are the bits that all of them have, and those that none has.

Several workers can share one walk. Each grows the top of it, and only every so many of the forks
at some depth. Their counts add up to those of the whole.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE
from featscape.scoring.draws import Splitting, begin_split
from featscape.scoring.models.compiled import Cubes
from featscape.scoring.models.tree import nodes
from featscape.scoring.models.tree.cuts import rank_cuts, ranked_cut
from featscape.scoring.models.tree.nodes import UNDECIDED, Node
from featscape.scoring.models.tree.workspace import OPTIONAL, REQUIRED, Fit, Table, Workspace


@kernel
def score_subcubes(
    table: Table,
    work: Workspace,
    splitting: Splitting,
    cubes: Cubes,
    sizes: NDArray[np.int64] | None,
    errors: NDArray,
) -> None:
    """`sizes` is room to count each class's training rows, if the classes are to weigh the same."""
    trains, tests = len(splitting.train), len(splitting.test)
    for cube in range(len(errors)):
        begin_split(splitting, cubes.keys[cube])
        slots = nodes.pack(table, work.fit, splitting, cubes.used[cube], cubes.bits)
        nodes.count_classes(work.fit.labels[:trains], sizes)
        root = Node(0, 0, trains, trains, trains + tests, 0, 0, (0, 0), UNDECIDED, 0, 0)
        _walk(table, work, root, slots, cubes, sizes, errors[cube])
        if cubes.stopped[0]:
            return


@inline
def _walk(
    table: Table,
    work: Workspace,
    root: Node,
    slots: int,
    cubes: Cubes,
    sizes: NDArray | None,
    errors: NDArray,
) -> None:
    waiting, dealt = nodes.push(work.tasks, 0, root), 0
    # Deep enough for many forks to deal, and no deeper, since every worker grows the top.
    top = max(2, 5 - cubes.free // 2) + (cubes.parts > 32)
    while waiting and not cubes.stopped[0]:
        waiting -= 1
        node = nodes.task(work.tasks, waiting)
        is_fork = node.slot != UNDECIDED
        # All workers meet the leaves at the top, and the first one counts them.
        counts = errors if node.depth + is_fork > top or cubes.part == 0 else errors[:0]
        if not is_fork:
            waiting = _fork(table, work, node, slots, waiting, sizes, counts)
            continue
        dealt += node.depth == top
        if node.depth == top and dealt % cubes.parts != cubes.part:
            continue
        for child in nodes.split(table, work.fit, node):
            if child.test_begin == child.test_end:
                continue
            label = nodes.only_class(work.fit, child)
            if label >= 0:
                _add_leaf(table, work.fit, child, child.subsets[1], label, counts)
            else:
                waiting = nodes.push(work.tasks, waiting, child)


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
    fit, cuts, (required, lacking) = work.fit, work.cuts, node.subsets
    rows = fit.rows[np.uint64(node.level), node.begin : node.end]
    classes = nodes.find_class_ends(fit.labels, rows, cuts.class_ends)
    ranked = 0
    can_split = classes > 1 and node.depth < table.max_depth and len(rows) >= 2 * table.min_leaf
    if can_split and (
        len(fit.predictions) or _has_a_chance(table, fit, node, rows, cuts.class_ends[:classes])
    ):
        for first in range(0, slots, lanes.WIDTH):
            bits = lanes.load(fit.bits, first)
            roles = lanes.where((bits & ~required) == 0, REQUIRED, lanes.filled(bits, OPTIONAL))
            is_wanted = ((bits & lacking) == 0) & (lanes.numbered(bits) < slots - first)
            lanes.store(cuts.roles, first, lanes.where(is_wanted, roles, 0))
        ranked = rank_cuts(fit, cuts, work.sweep, rows, classes, slots, table.min_leaf, sizes)
    forks, stops = waiting, True
    for place in range(ranked):
        cut = ranked_cut(cuts, place)
        bit = fit.bits[np.uint64(cut.slot)]
        if bit & lacking:  # a column of a group that an earlier fork has covered
            continue
        fork = Node(*node[:7], (required | bit, lacking), cut.slot, cut.rank, cut.lefts)
        waiting = nodes.push(work.tasks, waiting, fork)
        stops = bit & ~required != 0
        if not stops:
            break
        lacking |= bit
    if stops:
        label = _commonest(fit.labels, rows, cuts.class_ends[:classes], sizes)
        _add_leaf(table, fit, node, lacking, label, errors)
    if waiting > forks:
        nodes.run_last(work.tasks, waiting - 1, forks)
    return waiting


@inline
def _has_a_chance(table: Table, fit: Fit, node: Node, rows: NDArray, class_ends: NDArray) -> bool:
    """If no test row's class is among the training rows, any subtree would get them all wrong."""
    if node.test_end - node.test_begin > 4:
        return True
    trained = tested = 0
    for end in class_ends:
        trained |= 1 << (fit.labels[rows[np.uint64(end - 1)]] & 63)
    for place in range(node.test_begin, node.test_end):
        tested |= 1 << (table.labels[fit.rows[np.uint64(node.level), np.uint64(place)]] & 63)
    return trained & tested != 0


@inline
def _add_leaf(
    table: Table, fit: Fit, node: Node, forbidden: int, label: int, errors: NDArray
) -> None:
    wrong, required = 0, node.subsets[0]
    for place in range(node.test_begin, node.test_end):
        truth = table.labels[fit.rows[np.uint64(node.level), np.uint64(place)]]
        wrong += table.mistake_counts[np.uint32(truth)] * (truth != label)
    if len(fit.predictions):
        for row in fit.rows[node.level, node.test_begin : node.test_end]:
            fit.predictions[row] = label
    if not wrong:
        return
    decided = required | forbidden
    if len(errors) < WIDE:
        for subset in range(len(errors)):
            errors[subset] += wrong * (subset & decided == required)
        return
    # The last bits are lanes.
    some = lanes.load_wide(errors, 0)
    reaches = (lanes.numbered(some) & decided) == required % WIDE
    added = lanes.where(reaches, lanes.filled(some, wrong), 0)
    free = chosen = (len(errors) - WIDE) & ~decided
    while True:
        at = required & -WIDE | chosen
        lanes.store(errors, at, lanes.load_wide(errors, at) + added)
        if chosen == 0:
            break
        chosen = (chosen - 1) & free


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
