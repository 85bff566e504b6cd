"""Grow the trees of a whole subcube of subsets at once.

At a node, rank the columns by their best cuts. A subset splits on the first of them that it
holds, so the subsets that reach the node fork into subcubes: those that have the first column,
those that lack it and have the second, and so on, up to a column that all of them have. Each
fork is grown once for all its subsets, and a leaf adds its test loss to every subset of its
subcube. One tree is the same walk on a subcube of one. Branches with no test row are not grown.
A node's `subsets` are the bits that all of them have (`required`), and those that none has
(`lacking`).

A fan is walked in the same way. A subset that has one of its free columns lacks all the others.

Several workers can divide one walk. Each grows the top of it, and only every so many of the forks
at some depth. Their counts add up to those of the whole.

A loss that ranks scores needs those of all test rows at once. The subcube is then walked in
*batches*, which are smaller subcubes whose scores fit in memory.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import kernel
from featscape.core.lanes import WIDTH
from featscape.core.short_loops import inline
from featscape.scoring.draws import Splitting, begin_split
from featscape.scoring.losses.ranking import add_misranked
from featscape.scoring.losses.row_losses import SCORE
from featscape.scoring.models.compiled import Cubes
from featscape.scoring.models.tree import leaves, nodes, two_rows, variance
from featscape.scoring.models.tree.cuts import rank_cuts, ranked_cut
from featscape.scoring.models.tree.nodes import MIXED, UNDECIDED, Node
from featscape.scoring.models.tree.workspace import (
    OPTIONAL,
    REQUIRED,
    UNWANTED,
    Cuts,
    Fit,
    Outputs,
    Sums,
    Table,
    Workspace,
)

# Workers divide the forks at a depth in this range, and one deeper if the workers are many.
_MIN_DIVIDING_DEPTH, _MAX_DIVIDING_DEPTH = 2, 5
_MANY_WORKERS = 32
# A smaller node has too few nodes below it to repay the copying of its tracks.
_MIN_ROWS_TO_REPACK = 6
# With more test rows, one of them nearly always has a class that the training rows have.
_FEW_TEST_ROWS = 4
# A set of classes is kept in 64 bits, and a class takes the bit `label & _CLASS_BIT_MASK`.
_CLASS_BIT_MASK = 63


@kernel
def score_subcubes(
    table: Table,
    work: Workspace,
    splitting: Splitting,
    cubes: Cubes,
    train_counts: NDArray[np.int64] | None,
    sums: Sums | None,
    outputs: Outputs | None,
    totals: NDArray,
) -> None:
    """Add the test loss of each subset's tree to `totals[cube, subset]`."""
    fit, n_subsets = work.fit, totals.shape[1]
    n_train, n_test = len(splitting.train), len(splitting.test)
    for cube in range(len(totals)):
        begin_split(splitting, cubes.keys[cube])
        n_tracks = nodes.pack(table, fit, splitting, cubes, cube)
        nodes.count_classes(fit.labels[:n_train], train_counts)
        variance.prepare(table, splitting.train, work.cuts.shares, sums)
        batch_size = n_subsets
        if outputs is not None and outputs.loss.needs == SCORE:
            batch_size = outputs.scores.shape[1]
            nodes.number_test_rows(fit, splitting.test)

        for first in range(0, n_subsets, batch_size):
            batch = (first, (n_subsets - batch_size) & ~first)
            if cubes.are_fans:  # which lack the bits past their last subset
                batch = (0, -(fit.first_fan_bit << cubes.n_subsets[cube]))
            root = nodes.make_root(n_train, n_train, n_test, rng_state=0, subsets=batch)
            if first > 0:  # the last walk has written over the root's rows
                nodes.list_root_rows(fit, splitting)
            _walk(table, work, root, n_tracks, cubes, train_counts, sums, outputs, totals[cube])
            if cubes.stopped[0]:
                return
            if outputs is not None and outputs.loss.needs == SCORE:
                scores, batch_totals = outputs.scores.T, totals[cube, first:]
                add_misranked(outputs.loss, outputs.ranking, splitting.test, scores, batch_totals)
                outputs.scores[:] = 0


@inline
def _walk(
    table: Table,
    work: Workspace,
    root: Node,
    n_tracks: int,
    cubes: Cubes,
    train_counts: NDArray | None,
    sums: Sums | None,
    outputs: Outputs | None,
    totals: NDArray,
) -> None:
    """Grow this worker's part of the trees of one subcube, depth first."""
    dividing_depth = _dividing_depth(cubes)
    forks_divided = 0
    # The nodes from place `repacked_from` of the stack on have their tracks in the spare bundle.
    tracks, repacked_from = (0, n_tracks), 0
    n_waiting = nodes.push(work.stack, 0, root)
    while n_waiting and not cubes.stopped[0]:
        n_waiting -= 1
        if n_waiting < repacked_from:
            tracks, repacked_from = (0, n_tracks), 0
        node = nodes.node_at(work.stack, n_waiting)
        is_fork = node.track != UNDECIDED
        # All workers meet the leaves at the top, and only the first one counts them.
        leaf_depth = node.depth + int(is_fork)
        own_totals = totals if leaf_depth > dividing_depth or cubes.part == 0 else totals[:0]
        if not is_fork:
            if _is_worth_repacking(work.fit, node, tracks):
                tracks, repacked_from = nodes.repack(work.fit, node, n_tracks), n_waiting
            n_waiting = _fork(
                table, work, node, tracks, n_waiting, train_counts, sums, outputs, own_totals
            )
            continue
        if node.depth == dividing_depth:
            forks_divided += 1
            if forks_divided % cubes.parts != cubes.part:
                continue
        for child in nodes.split(table, work.fit, node):
            if child.test_begin == child.test_end:
                continue
            label, subsets = nodes.only_class(work.fit, child), child.subsets
            if label == MIXED:
                if sums is not None and outputs is not None:  # noqa: SIM102 (so Numba prunes it)
                    if two_rows.can_finish(table, child, outputs):
                        two_rows.finish(table, work.fit, child, tracks, sums, outputs, own_totals)
                        continue
                n_waiting = nodes.push(work.stack, n_waiting, child)
            elif outputs is None:
                leaves.add_mistakes(table, work.fit, child, subsets, label, own_totals)
            else:
                leaves.add_losses(table, work, child, subsets, label, sums, outputs, own_totals)


@inline
def _is_worth_repacking(fit: Fit, node: Node, tracks: tuple[int, int]) -> bool:
    """Tell whether a node looks at several bundles, though its subsets' tracks would fit one."""
    first_track, end = tracks
    if end - first_track <= WIDTH or node.end - node.begin < _MIN_ROWS_TO_REPACK:
        return False
    return nodes.count_held(fit, end, node.subsets[1]) <= WIDTH


@inline
def _dividing_depth(cubes: Cubes) -> int:
    """Return the depth at which the workers take the forks in turn.

    It is deep enough for many forks, and no deeper, since every worker grows the top. A larger
    subcube forks more often at each depth.
    """
    depth = max(_MIN_DIVIDING_DEPTH, _MAX_DIVIDING_DEPTH - cubes.free // 2)
    return depth + 1 if cubes.parts > _MANY_WORKERS else depth


@inline
def _fork(
    table: Table,
    work: Workspace,
    node: Node,
    tracks: tuple[int, int],
    n_waiting: int,
    train_counts: NDArray | None,
    sums: Sums | None,
    outputs: Outputs | None,
    totals: NDArray,
) -> int:
    """Push a fork for each subcube that has a cut here, and return the new height of the stack.

    The remaining subsets stop at a leaf.
    """
    fit, cuts = work.fit, work.cuts
    required, lacking = node.subsets
    rows = fit.rows[np.uint64(node.level), node.begin : node.end]
    n_runs = nodes.find_runs(table, fit, node, cuts.class_ends, sums)
    class_ends = cuts.class_ends[:n_runs]
    only_counts_mistakes = outputs is None and len(fit.predictions) == 0
    n_ranked = 0
    if nodes.may_split(table, fit, node) and (
        not only_counts_mistakes or _may_get_a_test_row_right(table, fit, node, rows, class_ends)
    ):
        n_bundles = _assign_roles(fit, cuts, tracks, required, lacking)
        n_ranked = rank_cuts(
            work, rows, node.size, n_runs, n_bundles, table.min_leaf, train_counts, sums
        )

    if n_ranked and cuts.roles[np.uint64(ranked_cut(cuts, 0).track)] == REQUIRED:
        return nodes.push(work.stack, n_waiting, nodes.make_sole_fork(node, ranked_cut(cuts, 0)))

    first_fork = n_waiting
    subsets, subsets_remain = node.subsets, True
    for place in range(n_ranked):
        cut = ranked_cut(cuts, place)
        bit = fit.bits[np.uint64(cut.track)]
        if bit & subsets[1]:  # a column of a group that an earlier fork has covered
            continue
        holders, subsets, subsets_remain = nodes.divide_subsets(fit, subsets, bit)
        n_waiting = nodes.push(work.stack, n_waiting, nodes.make_fork(node, holders, cut))
        if not subsets_remain:
            break
    if subsets_remain:
        if outputs is None:
            label = leaves.majority_class(fit.labels, rows, class_ends, train_counts)
            leaves.add_mistakes(table, fit, node, subsets, label, totals)
        else:
            label = nodes.only_class(fit, node)
            leaves.add_losses(table, work, node, subsets, label, sums, outputs, totals)
    if n_waiting > first_fork:
        # Only the last fork can have more than half of the node's subsets.
        nodes.run_last(work.stack, n_waiting - 1, first_fork)
    return n_waiting


@inline
def _assign_roles(
    fit: Fit, cuts: Cuts, tracks: tuple[int, int], required: int, lacking: int
) -> int:
    """Mark each of some tracks by whether all, some or none of a node's subsets hold its column.

    Their bundles are listed in `cuts.bundles`. Returns how many those are.
    """
    n_bundles = 0
    for first_track in range(tracks[0], tracks[1], WIDTH):
        cuts.bundles[np.uint64(n_bundles)] = first_track
        n_bundles += 1
        bits = lanes.load(fit.bits, first_track)
        is_in_all = (bits & ~required) == 0
        is_in_some = (bits & lacking) == 0
        is_in_use = lanes.numbered(bits) < tracks[1] - first_track
        if_wanted = lanes.where(is_in_all, REQUIRED, lanes.filled(bits, OPTIONAL))
        roles = lanes.where(is_in_some & is_in_use, if_wanted, UNWANTED)
        lanes.store(cuts.roles, first_track, roles)
    return n_bundles


@inline
def _may_get_a_test_row_right(
    table: Table, fit: Fit, node: Node, rows: NDArray, class_ends: NDArray
) -> bool:
    """Return False only if no test row has a class of the training rows, so no cut can help."""
    if node.test_end - node.test_begin > _FEW_TEST_ROWS:
        return True
    train_classes = test_classes = 0
    for end in class_ends:
        label = fit.labels[rows[np.uint64(end - 1)]]
        train_classes |= 1 << (label & _CLASS_BIT_MASK)
    for place in range(node.test_begin, node.test_end):
        label = table.labels[fit.rows[np.uint64(node.level), np.uint64(place)]]
        test_classes |= 1 << (label & _CLASS_BIT_MASK)
    return (train_classes & test_classes) != 0
