"""Grow one whole tree by the scorers' own cuts, and write down its nodes.

The scorers grow the trees of many subsets together, skip the branches that no test row reaches, and
keep no node. Here there is one subset, so a node takes the first cut of the ranking.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDTH
from featscape.fitted.tree_arrays import LEAF, Tree
from featscape.scoring.draws import Splitting, child_state, hashed_rank
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.tree import forest as forests
from featscape.scoring.models.tree import leaves, nodes, variance
from featscape.scoring.models.tree.cuts import list_bundles, rank_cuts, ranked_cut, want_track
from featscape.scoring.models.tree.forest import Forest
from featscape.scoring.models.tree.nodes import MIXED, Node
from featscape.scoring.models.tree.workspace import (
    REQUIRED,
    Sums,
    Table,
    Workspace,
    as_int,
)


class Growth(NamedTuple):
    """A growth says which columns a node tries, and has room for the tree that results."""

    n_train: int
    orders: NDArray[
        np.int64
    ]  # [order, turn]: a track. A node draws an order, which breaks its ties
    quota: int  # how many tracks of its order a node tries, if one of them has a cut
    waiting: NDArray[np.int64]  # [place on the stack]: the node's number in the tree
    bounds: NDArray[np.float64]  # [node, side]: the training value that is nearest to its cut
    tree: Tree


@kernel
def hash_column_ranks(seed: int, columns: NDArray, ranks: NDArray) -> None:
    """Fill `ranks[order, place]` with the ranks that a wide table's forests give some columns."""
    for order in range(len(ranks)):
        rng_state = child_state(np.uint64(seed), order)
        for place, column in enumerate(columns):
            ranks[order, place] = hashed_rank(rng_state, column)


@kernel
def load_rows(
    table: Table,
    work: Workspace,
    splitting: Splitting,
    cubes: Cubes,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> None:
    """Pack the training rows into the workspace, and list them all as the root's."""
    nodes.pack(table, work.fit, splitting, cubes, 0)
    nodes.count_classes(work.fit.labels[: len(splitting.train)], train_counts)
    variance.prepare(table, splitting.train, work.cuts.shares, sums)


@kernel
def draw_sample(
    table: Table,
    work: Workspace,
    forest: Forest,
    splitting: Splitting,
    rng_state: np.uint64,
    tree: int,
) -> tuple[int, int]:
    """List the sample of one of a forest's trees as the root's rows.

    Returns:
        The tree's random state, and how many different rows it drew.
    """
    tree_state = child_state(rng_state, forests.FIRST_TREE_STATE - tree)
    forests.weigh_rows(table, work, forest, splitting.train)
    return as_int(tree_state), forests.draw_rows(
        work.fit, forest, len(splitting.train), splitting.test, tree_state
    )


@kernel
def grow(
    table: Table,
    work: Workspace,
    growth: Growth,
    rng_state: int,
    n_distinct: int,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> int:
    """Grow a tree from the root's rows, depth first, and return how many leaves it has."""
    fit, tree, stack = work.fit, growth.tree, work.stack
    n_nodes, n_leaves = 1, 0
    growth.waiting[0] = 0
    n_waiting = nodes.push(
        stack, 0, nodes.make_root(n_distinct, growth.n_train, 0, rng_state, (0, 0))
    )
    while n_waiting and not fit.stopped[0]:
        n_waiting -= 1
        node, number = nodes.node_at(stack, n_waiting), growth.waiting[n_waiting]
        rows = fit.rows[np.uint64(node.level), node.begin : node.end]
        n_runs = nodes.find_runs(table, fit, node, work.cuts.class_ends, sums)
        if not (
            nodes.may_split(table, fit, node)
            and _find_cut(table, work, growth, node, rows, n_runs, train_counts, sums)
        ):
            tree.columns[number], tree.links[number] = LEAF, n_leaves
            tree.sizes[n_leaves] = node.size
            outputs = tree.outputs[n_leaves]
            _write_leaf(table, work, node, rows, n_runs, train_counts, sums, outputs)
            n_leaves += 1
            continue

        fork = nodes.make_sole_fork(node, ranked_cut(work.cuts, 0))
        tree.columns[number], tree.links[number] = fit.columns[fork.track], n_nodes
        for child in nodes.split(table, fit, fork):
            side = int(child.begin != fork.begin)  # 0 is left, and 1 is right
            growth.bounds[number, side] = _nearest_value(table, work, fork.track, child, side)
            growth.waiting[n_waiting] = n_nodes + side
            n_waiting = nodes.push(stack, n_waiting, child)
        n_nodes += 2
    return n_leaves


@inline
def _find_cut(
    table: Table,
    work: Workspace,
    growth: Growth,
    node: Node,
    rows: NDArray,
    n_runs: int,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> bool:
    """Put a node's cut first in the ranking, and tell whether it has one.

    If no column within the quota has a cut, the others are tried one by one.
    """
    fit, cuts = work.fit, work.cuts
    draw = child_state(np.uint64(node.rng_state), 0)
    order = growth.orders[draw % np.uint64(len(growth.orders))]
    n_tracks, first_turn = len(order), 0
    for end in range(growth.quota, n_tracks + 1):
        n_bundles = list_bundles(cuts, order[first_turn:end])
        for turn in range(first_turn, end):
            want_track(fit, cuts, order[turn], REQUIRED, turn)
        if rank_cuts(work, rows, node.size, n_runs, n_bundles, table.min_leaf, train_counts, sums):
            return True
        first_turn = end
    return False


@inline
def _write_leaf(
    table: Table,
    work: Workspace,
    node: Node,
    rows: NDArray,
    n_runs: int,
    train_counts: NDArray | None,
    sums: Sums | None,
    outputs: NDArray,
) -> None:
    """Fill `outputs` with the classes' shares of a leaf, or with its number."""
    if table.is_numeric:
        is_pure = nodes.only_class(work.fit, node) != MIXED
        outputs[0] = leaves.find_number(work.fit, node, is_pure, sums)
        return
    work.cuts.shares[:] = 0
    leaves.find_shares(work, rows, work.cuts.class_ends[:n_runs], train_counts, sums)
    for label in range(len(outputs)):
        outputs[label] = work.cuts.shares[label]


@inline
def _nearest_value(table: Table, work: Workspace, track: int, child: Node, side: int) -> float:
    """Return a track's highest value in a left child, or its lowest in a right one."""
    fit = work.fit
    # A row's rank in the column is ranks[row x WIDTH].
    ranks = fit.ranks[track // WIDTH][track % WIDTH :]
    rows = fit.rows[np.uint64(child.level), child.begin : child.end]
    lowest = highest = ranks[np.uint64(rows[0] * WIDTH)]
    for row in rows:
        rank = ranks[np.uint64(row * WIDTH)]
        lowest, highest = min(lowest, rank), max(highest, rank)
    return table.values[table.value_starts[fit.columns[track]] + (lowest if side else highest)]
