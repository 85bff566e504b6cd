"""Grow the random forests of many subsets together.

Each node has a random order of the table's columns, and a subset tries the first few that it holds.
How many is its *quota*. The order follows from the node's place in its tree, so subsets that have
made the same cuts reach the same node. It ranks its cuts once, and sorts its subsets by the cut
that each would take.

Subsets are grown in batches. A *member* is one subset of a batch, packed into 32 bits as
(quota << _QUOTA_SHIFT) | (its code). A node's `subsets` are a range of
`Forest.members`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import kernel
from featscape.core.lanes import WIDTH
from featscape.core.short_loops import inline
from featscape.scoring.draws import Splitting, begin_split, child_state, hashed_rank, random_below
from featscape.scoring.losses.row_losses import LABEL
from featscape.scoring.members import shell_sort
from featscape.scoring.models.cubes import Cubes, code_of, own_subsets
from featscape.scoring.models.tree import nodes, variance, voting
from featscape.scoring.models.tree.cuts import list_bundles, rank_cuts, ranked_cut, want_track
from featscape.scoring.models.tree.nodes import MIXED, UNDECIDED, Node
from featscape.scoring.models.tree.voting import Ballot
from featscape.scoring.models.tree.workspace import (
    OPTIONAL,
    REQUIRED,
    Fit,
    Outputs,
    Sums,
    Table,
    Workspace,
    as_int,
)

# Each node takes one of so many random orders of the columns.
N_ORDERS = 1024
# Tree t takes the child state with this number less t. Those from 0 up belong to the rows.
FIRST_TREE_STATE = -2
# A uniform draw from [0, 1) is one of so many equal steps.
_UNIFORM_STEPS = 2**53

_QUOTA_SHIFT = 20
_MAX_QUOTA = (1 << (31 - _QUOTA_SHIFT)) - 1
_ALL_BITS = -1
# A sort key is (a column's rank in an order << _TRACK_BITS) | its track.
_TRACK_BITS = 30
# Hashed ranks lie evenly below this.
_RANK_BOUND = 2**32
# An order is sorted this many times as far as it is known to be needed, and a few places further.
_ORDER_GROWTH, _SPARE_PLACES = 1.5, 32


class Forest(NamedTuple):
    """A Forest holds the settings of a random forest, and the room to grow a batch of them."""

    n_trees: int
    bootstrap: bool
    draws_by_weight: bool  # if not, all rows are as likely to be drawn
    quotas: NDArray[np.int64]  # [how many columns a subset has]
    seed: int
    column_ranks: NDArray[np.int32]  # [order, column of the table]; empty if they are hashed
    orders: NDArray[np.int32]  # [order, place]: a track
    n_ordered: NDArray[np.int64]  # [order]: how many places of its row of `orders` are up to date
    sort_keys: NDArray[np.int64]  # [track]
    tried_tracks: NDArray[np.int64]  # the tracks that the node tries, in its order
    ranking_places: NDArray[np.int64]  # [track]: its cut's place in the ranking
    group_ends: NDArray[np.int64]  # [place in the ranking]: where the members that take it end
    weight_up_to: NDArray[np.float64]  # [training row]: its weight and that of all before it
    # The next three have WIDTH more places than a batch, so that a last vector fits.
    members: NDArray[np.int32]
    choices: NDArray[np.int32]  # [member]: the cut that it takes
    scratch: NDArray[np.int32]  # [member]
    ballot: Ballot


@kernel
def score_forests(
    table: Table,
    work: Workspace,
    forest: Forest,
    splitting: Splitting,
    cubes: Cubes,
    train_counts: NDArray[np.int64] | None,
    sums: Sums | None,
    outputs: Outputs | None,
    totals: NDArray,
) -> None:
    """Add the test loss of this worker's part of the subsets to `totals[cube, subset]`."""
    fit, ballot, batch_size = work.fit, forest.ballot, forest.ballot.votes.shape[2]
    n_train = len(splitting.train)
    for cube in range(len(totals)):
        own_begin, own_end = own_subsets(cubes, cube)
        rng_state = begin_split(splitting, cubes.keys[cube])
        n_tracks = nodes.pack(table, fit, splitting, cubes, cube)
        nodes.number_test_rows(fit, splitting.test)
        nodes.count_classes(fit.labels[:n_train], train_counts)
        variance.prepare(table, splitting.train, work.cuts.shares, sums)
        weigh_rows(table, work, forest, splitting.train)
        forget_orders(forest)

        for batch_begin in range(own_begin - own_begin % batch_size, own_end, batch_size):
            first, end = max(batch_begin, own_begin), min(batch_begin + batch_size, own_end)
            if first == end:
                continue
            _begin_batch(fit, forest, cubes, n_tracks, first, end - first)
            # Only a batch's first subset can have no column.
            is_first_empty = (forest.members[0] >> _QUOTA_SHIFT) == 0
            places, own_totals = (first - batch_begin, end - batch_begin), totals[cube, first:end]
            undecided = ballot.undecided[: len(splitting.test)]
            for place, row in enumerate(splitting.test):
                undecided[place] = row
            for tree in range(forest.n_trees):
                tree_state = child_state(rng_state, FIRST_TREE_STATE - tree)
                n_distinct = draw_rows(fit, forest, n_train, undecided, tree_state)
                root = nodes.make_root(
                    n_distinct, n_train, len(undecided), as_int(tree_state), (0, end - first)
                )
                _grow(table, work, forest, root, n_tracks, train_counts, sums, outputs)
                voting.add_listed_votes(ballot)
                if cubes.stopped[0]:
                    return
                trees_left = forest.n_trees - 1 - tree
                # No vote is decided before half of the trees have voted.
                if outputs is None and 0 < trees_left <= tree:
                    n_undecided = voting.keep_undecided(fit, ballot, undecided, places, trees_left)
                    undecided = undecided[:n_undecided]
                    if n_undecided == 0:
                        break
            if is_first_empty:
                voting.vote_without_columns(ballot, forest.n_trees, outputs)
            if outputs is None or outputs.loss.needs == LABEL:
                voting.add_mistakes(table, fit, ballot, splitting, rng_state, places, own_totals)
            if outputs is not None and outputs.loss.needs != LABEL:
                voting.add_losses(
                    table, ballot, forest.n_trees, splitting.test, places, outputs, own_totals
                )


@inline
def _holds(subset: int, bit: int) -> bool:
    """Tell whether a subset holds the column with this bit, which is 0 for a fixed column."""
    return (bit & ~subset) == 0


@inline
def _begin_batch(
    fit: Fit, forest: Forest, cubes: Cubes, n_tracks: int, first_subset: int, n_members: int
) -> None:
    """Clear the votes, and list the subsets from `first_subset` on as the members."""
    forest.ballot.votes[:] = 0
    for subset in range(first_subset, first_subset + n_members):
        code, n_columns = code_of(cubes, subset), 0
        for track in range(n_tracks):
            n_columns += int(_holds(code, fit.bits[track]))
        quota = min(forest.quotas[n_columns], _MAX_QUOTA)
        forest.members[subset - first_subset] = (quota << _QUOTA_SHIFT) | code


@inline
def weigh_rows(table: Table, work: Workspace, forest: Forest, train: NDArray) -> None:
    """Fill `forest.weight_up_to`, and find what a subset with no column predicts."""
    weights = forest.weight_up_to[: len(train)]
    variance.weigh_rows(table, train, work.cuts.shares, weights)
    voting.find_baseline(table, train, weights, forest.ballot.baseline)
    for place in range(1, len(train)):
        weights[place] += weights[place - 1]


@inline
def _draw_by_weight(rng_state: np.uint64, weight_up_to: NDArray) -> int:
    """Draw a training row, with a probability in proportion to its weight."""
    point = random_below(rng_state, _UNIFORM_STEPS) / _UNIFORM_STEPS * weight_up_to[-1]
    # Bisect: the first row whose running total exceeds the point is among the `remaining`.
    row, remaining = 0, len(weight_up_to)
    while remaining > 1:
        half = remaining >> 1
        row += half if weight_up_to[np.uint64(row + half - 1)] <= point else 0
        remaining -= half
    return row


@inline
def draw_rows(fit: Fit, forest: Forest, n_train: int, test: NDArray, rng_state: np.uint64) -> int:
    """List the root's rows for one tree: its bootstrap sample in class order, and the test rows.

    Returns how many different training rows were drawn.
    """
    draws: Any = fit.draws  # which a forest always has
    if forest.bootstrap:
        draws[:] = 0
        for draw in range(n_train):
            draw_state = rng_state + np.uint64(draw)
            if forest.draws_by_weight:
                row = _draw_by_weight(draw_state, forest.weight_up_to[:n_train])
            else:
                row = random_below(draw_state, n_train)
            draws[np.uint64(row)] += 1
    else:
        draws[:] = 1
    # Every row is written, and the next overwrites one that was not drawn.
    n_distinct = 0
    for row in range(n_train):
        fit.rows[0, np.uint64(n_distinct)] = row
        n_distinct += int(draws[row] > 0)
    for place, row in enumerate(test):
        fit.rows[0, n_train + place] = row
    return n_distinct


@inline
def _grow(
    table: Table,
    work: Workspace,
    forest: Forest,
    root: Node,
    n_tracks: int,
    train_counts: NDArray | None,
    sums: Sums | None,
    outputs: Outputs | None,
) -> None:
    """Grow one tree for each member, depth first, and add the votes of its leaves."""
    n_waiting = nodes.push(work.stack, 0, root)
    while n_waiting and not work.fit.stopped[0]:
        n_waiting -= 1
        node = nodes.node_at(work.stack, n_waiting)
        if node.track == UNDECIDED:
            n_waiting = _fork(
                table, work, forest, node, n_tracks, n_waiting, train_counts, sums, outputs
            )
            continue
        for child in nodes.split(table, work.fit, node):
            if child.test_begin == child.test_end:
                continue
            label = nodes.only_class(work.fit, child)
            if label == MIXED:
                n_waiting = nodes.push(work.stack, n_waiting, child)
            else:
                voters = forest.members[child.subsets[0] : child.subsets[1]]
                voting.vote_for_label(table, work.fit, forest.ballot, child, voters, label, sums)


@inline
def _fork(
    table: Table,
    work: Workspace,
    forest: Forest,
    node: Node,
    n_tracks: int,
    n_waiting: int,
    train_counts: NDArray | None,
    sums: Sums | None,
    outputs: Outputs | None,
) -> int:
    """Push a fork for each cut that a member takes, and return the new height of the stack.

    The members that find no cut stop at a leaf.
    """
    fit, cuts = work.fit, work.cuts
    first_member, member_end = node.subsets
    rows = fit.rows[np.uint64(node.level), node.begin : node.end]
    n_runs = nodes.find_runs(table, fit, node, cuts.class_ends, sums)
    n_with_cut = 0
    if nodes.may_split(table, fit, node):
        members, n_ranked = forest.members[first_member:member_end], 0
        # A member that finds no cut within its quota goes on to its other columns.
        for past_quotas in (False, True):
            n_tried, n_bundles = _list_tried_tracks(
                work, forest, node, n_tracks, members, past_quotas
            )
            n_ranked = rank_cuts(
                work, rows, node.size, n_runs, n_bundles, table.min_leaf, train_counts, sums
            )
            if n_ranked and cuts.roles[np.uint64(ranked_cut(cuts, 0).track)] == REQUIRED:
                sole_fork = nodes.make_sole_fork(node, ranked_cut(cuts, 0))
                return nodes.push(work.stack, n_waiting, sole_fork)
            all_have_cuts = _group_by_cut(work, forest, node.subsets, n_tried, n_ranked)
            if all_have_cuts:
                break

        first_fork = largest_fork = n_waiting
        largest_size = 0
        for place in range(n_ranked):
            group_begin, group_end = n_with_cut, forest.group_ends[place]
            if group_end > group_begin:
                if group_end - group_begin > largest_size:
                    largest_fork, largest_size = n_waiting, group_end - group_begin
                group = (first_member + group_begin, first_member + group_end)
                fork = nodes.make_fork(node, group, ranked_cut(cuts, place))
                n_waiting = nodes.push(work.stack, n_waiting, fork)
            n_with_cut = group_end
        if n_waiting > first_fork:
            nodes.run_last(work.stack, largest_fork, first_fork)

    if first_member + n_with_cut < member_end:
        voters = forest.members[first_member + n_with_cut : member_end]
        voting.vote_by_shares(
            table, work, forest.ballot, node, voters, n_runs, train_counts, sums, outputs
        )
    return n_waiting


@inline
def forget_orders(forest: Forest) -> None:
    """Note that the tracks hold other columns now."""
    forest.n_ordered[:] = 0


@inline
def _extend_order(fit: Fit, forest: Forest, number: np.uint64, n_tracks: int, needed: int) -> None:
    """Sort at least the first `needed` places of an order. A wide table's is sorted no further."""
    keys, n_keys = forest.sort_keys[:n_tracks], 0
    state = child_state(np.uint64(forest.seed), as_int(number))
    aim = float(needed)
    while n_keys < needed:
        aim = _ORDER_GROWTH * aim + _SPARE_PLACES
        if forest.column_ranks.shape[1]:
            for track in range(n_tracks):
                keys[track] = forest.column_ranks[number, fit.columns[track]]
        else:
            for track in range(n_tracks):
                keys[track] = hashed_rank(state, fit.columns[track])
        # About `aim` of the hashed ranks lie below this, and all that are not hashed.
        rank_limit = int(min(aim / n_tracks, 1.0) * _RANK_BOUND)
        n_keys = 0
        for track in range(n_tracks):
            if keys[track] < rank_limit:
                keys[np.uint64(n_keys)] = (keys[track] << _TRACK_BITS) | track
                n_keys += 1
    shell_sort(keys[:n_keys])
    for place in range(n_keys):
        forest.orders[number, place] = keys[place] & ((1 << _TRACK_BITS) - 1)
    forest.n_ordered[number] = n_keys


@inline
def _list_tried_tracks(
    work: Workspace, forest: Forest, node: Node, n_tracks: int, members: NDArray, past_quotas: bool
) -> tuple[int, int]:
    """List the tracks that some member tries, and give them their roles and tie order.

    With `past_quotas`, these are all the tracks that some member holds.

    Returns:
        The number of those tracks, and that of their bundles.
    """
    fit = work.fit
    held_by_any, held_by_all = 0, _ALL_BITS
    max_quota, min_quota = 0, members[0] >> _QUOTA_SHIFT
    for member in members:
        held_by_any |= member
        held_by_all &= member
        max_quota = max(max_quota, member >> _QUOTA_SHIFT)
        min_quota = min(min_quota, member >> _QUOTA_SHIFT)

    # List the tracks until those that all members hold fill the largest quota. Every track is
    # written, and the next overwrites one that no member holds.
    n_tried, quota_left = 0, max_quota
    number = child_state(np.uint64(node.rng_state), 0) % np.uint64(N_ORDERS)
    for place in range(n_tracks):
        if place == forest.n_ordered[number]:
            _extend_order(fit, forest, number, n_tracks, min(max(place + 1, max_quota), n_tracks))
        track = forest.orders[number, np.uint64(place)]
        forest.tried_tracks[np.uint64(n_tried)] = track
        bit = fit.bits[np.uint64(track)]
        n_tried += int(_holds(held_by_any, bit))
        quota_left -= int(_holds(held_by_all, bit))
        if quota_left <= 0 and not past_quotas:
            break

    n_bundles = list_bundles(work.cuts, forest.tried_tracks[:n_tried])
    for turn in range(n_tried):
        track = forest.tried_tracks[turn]
        is_tried_by_all = (turn < min_quota) & _holds(held_by_all, fit.bits[np.uint64(track)])
        want_track(fit, work.cuts, track, REQUIRED if is_tried_by_all else OPTIONAL, turn)
    return n_tried, n_bundles


@inline
def _group_by_cut(
    work: Workspace, forest: Forest, member_range: tuple[int, int], n_tried: int, n_ranked: int
) -> bool:
    """Sort a node's members by the cuts that they take, and tell whether each has one.

    Those with no cut come last. `forest.group_ends` counts from the node's first member.
    """
    first_member, member_end = member_range
    members = forest.members[first_member:member_end]
    _choose_cuts(work, forest, first_member, len(members), n_tried, n_ranked)

    # This is a counting sort. Each group's start moves on as it fills, and so becomes its end.
    starts = forest.group_ends[: n_ranked + 2]
    starts[:] = 0
    for at in range(len(members)):
        starts[np.uint32(forest.choices[at] + 1)] += 1
        forest.scratch[at] = members[at]
    n_without_cut = starts[-1]
    for place in range(n_ranked):
        starts[place + 1] += starts[place]
    for at in range(len(members)):
        choice = np.uint32(forest.choices[at])
        members[np.uint64(starts[choice])] = forest.scratch[at]
        starts[choice] += 1
    return n_without_cut == 0


@inline
def _choose_cuts(
    work: Workspace, forest: Forest, first_member: int, n_members: int, n_tried: int, n_ranked: int
) -> None:
    """Fill `forest.choices` with the place in the ranking of each member's cut, or `n_ranked`."""
    no_cut = n_ranked
    for track in forest.tried_tracks[:n_tried]:
        forest.ranking_places[track] = no_cut
    for place in range(n_ranked):
        forest.ranking_places[ranked_cut(work.cuts, place).track] = place
    # The last vector may reach past the node's members. Those lanes' choices are never read.
    for at in range(0, n_members, WIDTH):
        members = lanes.load(forest.members, first_member + at)
        quota_left = members >> _QUOTA_SHIFT
        best_place = lanes.filled(members, no_cut)
        for track in forest.tried_tracks[:n_tried]:
            bit = work.fit.bits[np.uint64(track)]
            holds = (members & bit) == bit
            tries = holds & ((quota_left > 0) | (best_place == no_cut))
            better_place = lanes.minimum(best_place, forest.ranking_places[np.uint64(track)])
            best_place = lanes.where(tries, better_place, best_place)
            quota_left -= lanes.converted(holds, np.int32)
        lanes.store(forest.choices, at, best_place)
