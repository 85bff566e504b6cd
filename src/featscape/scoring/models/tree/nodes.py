"""Keep and split the rows of nodes, in the same way for a tree and for a forest.

Many subsets reach one node, and they may take different cuts there. A *fork* is a node with one
such cut and the subsets that take it. Nodes and forks wait on one stack until they are grown.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import DEPTH, WIDTH
from featscape.core.short_loops import inline
from featscape.scoring.draws import Splitting, tie_rank
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.tree.gini import Cut
from featscape.scoring.models.tree.workspace import Fit, Sums, Table, as_int

# The track of a node that has no cut yet.
UNDECIDED = -1
# What `only_class` returns for a node with several classes, or several numbers.
MIXED = -1

_ALL_LANES = (1 << WIDTH) - 1
# Read as unsigned, this lies above every positive distance and below every negative one.
_NO_DISTANCE = np.uint64(2**63)
# In 16 bits, this becomes their highest number.
_ABOVE_ALL_RANKS = 2**31 - 1
# With fewer rows, looking at each finds the ends of the classes sooner than looking at tiles does.
_MIN_ROWS_FOR_TILES = 17
_TILE = DEPTH * WIDTH


class Node(NamedTuple):
    """A Node holds some rows and the subsets that reach them. With a cut, it is a fork."""

    level: int  # its rows are listed in `fit.rows[level]`
    begin: int  # the range of its training rows there
    end: int
    size: int  # its training rows, counted by their draws; it owns so many places from `begin`
    test_begin: int  # the range of its test rows there
    test_end: int
    depth: int
    rng_state: int  # only a forest draws from it
    subsets: tuple[int, int]  # walk.py and forest.py each say what the two numbers mean
    # The rest matter only in a fork.
    track: int
    rank: int  # the highest that goes left
    left_size: int
    child_level: int  # where its children's rows will be listed


@inline
def make_root(
    n_distinct: int, n_train: int, n_test: int, rng_state: int, subsets: tuple[int, int]
) -> Node:
    """Return the root, whose level lists `n_distinct` training rows for `n_train` draws."""
    tests = (n_train, n_train + n_test)
    return _make_node(0, (0, n_distinct, n_train), tests, 0, rng_state, subsets)


@inline
def _make_node(
    level: int,
    train_range: tuple[int, int, int],
    test_range: tuple[int, int],
    depth: int,
    rng_state: int,
    subsets: tuple[int, int],
) -> Node:
    begin, end, size = train_range
    test_begin, test_end = test_range
    return Node(
        level, begin, end, size, test_begin, test_end, depth, rng_state, subsets, UNDECIDED, 0, 0, 0
    )


@inline
def make_fork(node: Node, subsets: tuple[int, int], cut: Cut) -> Node:
    """Return the fork in which some of a node's subsets take a cut.

    Levels come in pairs: 0 and 1, 2 and 3, and so on. The node's other forks still need its rows,
    so this one lists its children in the next pair. See `run_last` for the exception.
    """
    return Node(
        level=node.level,
        begin=node.begin,
        end=node.end,
        size=node.size,
        test_begin=node.test_begin,
        test_end=node.test_end,
        depth=node.depth,
        rng_state=node.rng_state,
        subsets=subsets,
        track=cut.track,
        rank=cut.rank,
        left_size=cut.left_size,
        child_level=(node.level | 1) + 1,
    )


@inline
def make_sole_fork(node: Node, cut: Cut) -> Node:
    """Return the fork in which all of a node's subsets take a cut."""
    return _in_own_levels(make_fork(node, node.subsets, cut))


@inline
def _in_own_levels(fork: Node) -> Node:
    """Return a fork like this one that lists its children in the other level of its own pair."""
    return Node(*fork[:-1], fork.level ^ 1)


@inline
def divide_subsets(
    fit: Fit, subsets: tuple[int, int], bit: int
) -> tuple[tuple[int, int], tuple[int, int], bool]:
    """Divide the subsets of walk.py by a column that some of them hold, given its bit.

    Returns:
        Those that hold the column, those that do not, and whether there are any of the latter.
    """
    required, lacking = subsets
    fan_bits = -fit.first_fan_bit  # which are that bit and all above it
    other_fan_bits = (fan_bits & ~bit) if bit else 0
    is_last_of_fan = (fan_bits & ~lacking) == bit
    any_remain = ((bit & ~required) != 0) & (not is_last_of_fan)
    return (required | bit, lacking | other_fan_bits), (required, lacking | bit), any_remain


@inline
def push(stack: NDArray, place: int, node: Node) -> int:
    """Write a node at a place on the stack, and return the next place."""
    # The two numbers of `subsets` lie side by side with the other fields.
    fields = node[:8] + node.subsets + node[9:]
    for field in range(len(fields)):
        stack[np.uint64(place), field] = fields[field]
    return place + 1


@inline
def node_at(stack: NDArray, place: int) -> Node:
    """Return the node that `push` wrote at a place on the stack."""
    fields = stack[np.uint64(place)]
    return Node(
        level=fields[0],
        begin=fields[1],
        end=fields[2],
        size=fields[3],
        test_begin=fields[4],
        test_end=fields[5],
        depth=fields[6],
        rng_state=fields[7],
        subsets=(fields[8], fields[9]),
        track=fields[10],
        rank=fields[11],
        left_size=fields[12],
        child_level=fields[13],
    )


@inline
def run_last(stack: NDArray, place: int, first_fork: int) -> None:
    """Make the fork at `place` run last of its node's forks, which wait from `first_fork` on.

    No other fork needs the node's rows after it, so it stays in the node's own pair of levels.
    """
    fork = node_at(stack, place)
    push(stack, place, node_at(stack, first_fork))
    push(stack, first_fork, _in_own_levels(fork))


@inline
def pack(table: Table, fit: Fit, splitting: Splitting, cubes: Cubes, cube: int) -> int:
    """Fill `fit` with a split's rows and the columns in use, and return the number of tracks."""
    n_tracks = cubes.n_columns[cube]
    for track in range(n_tracks):
        column = fit.columns[track] = cubes.columns[cube, track]
        fit.bits[track] = cubes.bits[cube, track]
        fit.tie_ranks[track] = tie_rank(splitting, cubes.keys[cube], column)

    n_train = len(splitting.train)
    for first_track in range(0, n_tracks, WIDTH):
        if fit.stopped[0]:
            break
        bundle_ranks = fit.ranks[first_track // WIDTH]
        for place in range(n_train):
            row_ranks = table.ranks[np.uint64(splitting.train[place])]
            packed = lanes.gathered(row_ranks, fit.columns, first_track, 1)
            lanes.store(bundle_ranks, place * WIDTH, packed)
    for place in range(n_train):
        fit.labels[place] = table.labels[np.uint64(splitting.train[place])]
    label_end = n_train
    for place in range(n_train - 1, -1, -1):
        if fit.labels[np.uint64(place)] != fit.labels[np.uint64(label_end - 1)]:
            label_end = place + 1
        fit.label_ends[np.uint64(place)] = label_end
    list_root_rows(fit, splitting)
    return n_tracks


@inline
def count_held(fit: Fit, n_tracks: int, lacking: int) -> int:
    """Count the tracks that have none of the `lacking` bits."""
    n_held = 0
    for first_track in range(0, n_tracks, WIDTH):
        bits = lanes.load(fit.bits, first_track)
        is_held = ((bits & lacking) == 0) & (lanes.numbered(bits) < n_tracks - first_track)
        n_held += lanes.bit_count(lanes.as_bits(is_held))
    return n_held


@inline
def repack(fit: Fit, node: Node, n_tracks: int) -> tuple[int, int]:
    """Copy the tracks that a node's subsets hold into the spare bundle, for the node's rows.

    There must be at most WIDTH of them. Returns the range of their new tracks.
    """
    first_spare = end = len(fit.bits) - WIDTH
    for track in range(n_tracks):
        if not fit.bits[track] & node.subsets[1]:
            fit.rank_offsets[end - first_spare] = (
                track // WIDTH * fit.ranks.shape[1] + track % WIDTH
            )
            fit.columns[end], fit.bits[end] = fit.columns[track], fit.bits[track]
            fit.tie_ranks[end] = fit.tie_ranks[track]
            end += 1
    for row in fit.rows[np.uint64(node.level), node.begin : node.end]:
        row_ranks = lanes.gathered(fit.flat_ranks[row * WIDTH :], fit.rank_offsets, 0, 1)
        lanes.store(fit.ranks[-1], row * WIDTH, row_ranks)
    return first_spare, end


@inline
def list_root_rows(fit: Fit, splitting: Splitting) -> None:
    """List all the rows of a split in level 0."""
    n_train = len(splitting.train)
    for place in range(n_train):
        fit.rows[0, place] = place
    root_tests = fit.rows[0, n_train:]
    for place in range(len(splitting.test)):
        root_tests[place] = splitting.test[place]


@inline
def count_classes(labels: NDArray, train_counts: NDArray | None) -> None:
    """Count the rows of each class into `train_counts`, unless it is None."""
    if train_counts is not None:
        train_counts[:] = 0
        for label in labels:
            train_counts[label] += 1


@inline
def number_test_rows(fit: Fit, test: NDArray) -> None:
    """Fill `fit.test_of` for a split's test rows."""
    for place, row in enumerate(test):
        fit.test_of[np.uint64(row)] = place


@inline
def only_class(fit: Fit, node: Node) -> int:
    """Return the label of all the node's training rows, or MIXED if they have several."""
    rows = fit.rows[np.uint64(node.level)]
    first_label = fit.labels[rows[np.uint64(node.begin)]]
    last_label = fit.labels[rows[np.uint64(node.end - 1)]]
    return first_label if first_label == last_label else MIXED


@inline
def find_runs(table: Table, fit: Fit, node: Node, ends: NDArray, sums: Sums | None) -> int:
    """Fill `ends` with where each run ends in a node's rows, and count the runs."""
    if sums is not None and table.is_numeric:
        ends[0] = node.end - node.begin
        return 1
    return find_class_ends(fit, node, ends)


@inline
def find_class_ends(fit: Fit, node: Node, class_ends: NDArray) -> int:
    """Fill `class_ends` with where each class ends in a node's rows, and count the classes."""
    # These go on past the node's rows, so that a last tile fits.
    rows, n_rows = fit.rows[np.uint64(node.level), node.begin :], node.end - node.begin
    if n_rows < _MIN_ROWS_FOR_TILES:
        run, previous_label = 0, fit.labels[rows[0]]
        for place in range(n_rows):
            label = fit.labels[rows[place]]
            run += int(label != previous_label)
            class_ends[np.uint64(run)] = place + 1
            previous_label = label
        return run + 1

    run = place = 0
    last_row = rows[np.uint64(n_rows - 1)]
    while True:
        label_end = fit.label_ends[rows[np.uint64(place)]]
        if last_row < label_end:
            class_ends[np.uint64(run)] = n_rows
            return run + 1
        later_classes = lanes.as_bits(lanes.load_tile(rows, place) >= label_end)
        while not later_classes:
            place += _TILE
            later_classes = lanes.as_bits(lanes.load_tile(rows, place) >= label_end)
        place += lanes.lowest_bit(later_classes)
        class_ends[np.uint64(run)] = place
        run += 1


@inline
def may_split(table: Table, fit: Fit, node: Node) -> bool:
    """Tell whether a node has several labels, and the limits on depth and leaves allow a cut."""
    is_mixed = only_class(fit, node) == MIXED
    return is_mixed and node.depth < table.max_depth and node.size >= 2 * table.min_leaf


@inline
def split(table: Table, fit: Fit, fork: Node) -> tuple[Node, Node]:
    """Divide a fork's rows by its cut, and return its two children.

    The larger child comes first. It then runs last, which bounds the nodes that wait.
    """
    rows, child_rows = fit.rows[np.uint64(fork.level)], fit.rows[np.uint64(fork.child_level)]
    left_end, right_end, highest_left, lowest_right = _split_training_rows(
        fit, fork, rows, child_rows
    )
    column = fit.columns[np.uint64(fork.track)]
    test_middle = _split_test_rows(
        table, fit, fork, column, highest_left, lowest_right, rows, child_rows
    )

    middle = fork.begin + fork.left_size
    if fit.draws is None:  # the ends are then known, and the CPU need not wait for the split
        left_end, right_end = middle, fork.end
    left_rows = (fork.begin, left_end, fork.left_size)
    right_rows = (middle, right_end, fork.size - fork.left_size)
    level, depth, subsets = fork.child_level, fork.depth + 1, fork.subsets
    # A child's random state follows from the turns that lead to it, whatever the cuts were.
    left_state, right_state = 5 * fork.rng_state + 1, 5 * fork.rng_state + 3
    left_tests, right_tests = (fork.test_begin, test_middle), (test_middle, fork.test_end)
    left = _make_node(level, left_rows, left_tests, depth, left_state, subsets)
    right = _make_node(level, right_rows, right_tests, depth, right_state, subsets)
    is_left_larger = 2 * fork.left_size > fork.size
    return (left, right) if is_left_larger else (right, left)


@inline
def _split_training_rows(
    fit: Fit, fork: Node, rows: NDArray, child_rows: NDArray
) -> tuple[int, int, int, int]:
    """List each child's training rows in order, and return where each ends and its nearest rank.

    A row's *distance* is its rank less the lowest that could go right, so it is negative on the
    left. Read as unsigned, the greatest distance is then that of the nearest row on the left, and
    the least is that of the nearest on the right. That finds both with no jump.
    """
    # A row's rank in the cut's column is ranks[row x WIDTH].
    ranks = fit.ranks[np.uint64(fork.track // WIDTH)][np.uint64(fork.track % WIDTH) :]
    first_right_rank = fork.rank + 1
    done, next_left, next_right = fork.begin, fork.begin, fork.begin + fork.left_size
    nearest_left = nearest_right = _NO_DISTANCE
    if fork.end - fork.begin >= 2 * WIDTH:
        done = fork.end - (fork.end - fork.begin) % WIDTH
        next_left, next_right, highest_left, lowest_right = _split_whole_vectors(
            fit, fork, done, ranks, rows, child_rows
        )
        nearest_left = np.uint64(highest_left - first_right_rank)
        nearest_right = np.uint64(lowest_right - first_right_rank)
    for place in range(done, fork.end):
        row = rows[np.uint64(place)]
        distance = ranks[np.uint64(row * WIDTH)] - first_right_rank
        nearest_left = max(nearest_left, np.uint64(distance))
        nearest_right = min(nearest_right, np.uint64(distance))
        goes_left = distance < 0
        child_rows[np.uint64(next_left if goes_left else next_right)] = row
        next_left += int(goes_left)
        next_right += int(not goes_left)
    highest_left, lowest_right = as_int(nearest_left), as_int(nearest_right)
    return next_left, next_right, first_right_rank + highest_left, first_right_rank + lowest_right


@inline
def _split_whole_vectors(
    fit: Fit, fork: Node, stop: int, ranks: NDArray, rows: NDArray, child_rows: NDArray
) -> tuple[int, int, int, int]:
    """Split the training rows up to `stop`, WIDTH at a time.

    Returns:
        The next free places on the left and on the right, the highest rank that went left, and
        the lowest that went right.
    """
    # A store writes all its lanes, and could spill from the left child into the right one. So the
    # rows that go right wait in the scratch level.
    scratch = fit.rows[-1]
    next_left, n_right = fork.begin, 0
    highest_left = lanes.filled(lanes.load(ranks, 0), 0)
    lowest_right = lanes.filled(highest_left, _ABOVE_ALL_RANKS)
    for place in range(fork.begin, stop, WIDTH):
        row_ranks = lanes.gathered(ranks, rows, place, WIDTH)
        goes_right = row_ranks > fork.rank
        highest_left = lanes.where(goes_right, highest_left, lanes.maximum(row_ranks, highest_left))
        lowest_right = lanes.where(goes_right, lanes.minimum(row_ranks, lowest_right), lowest_right)

        some_rows = lanes.load(rows, place)
        right_lanes = lanes.as_bits(goes_right)
        lefts_first = lanes.load(fit.partition_picks, right_lanes * WIDTH)
        lanes.store(child_rows, next_left, lanes.picked(some_rows, lefts_first))
        rights_first = lanes.load(fit.partition_picks, (right_lanes ^ _ALL_LANES) * WIDTH)
        lanes.store(scratch, n_right, lanes.picked(some_rows, rights_first))
        going_right = lanes.bit_count(right_lanes)
        next_left += WIDTH - going_right
        n_right += going_right

    middle = fork.begin + fork.left_size
    right_rows = child_rows[middle:]
    for place in range(n_right):
        right_rows[place] = scratch[place]
    return next_left, middle + n_right, lanes.greatest(highest_left), lanes.least(lowest_right)


@inline
def _split_test_rows(
    table: Table,
    fit: Fit,
    fork: Node,
    column: int,
    highest_left: int,
    lowest_right: int,
    rows: NDArray,
    child_rows: NDArray,
) -> int:
    """List each child's test rows, and return where those of the right child begin.

    The threshold lies midway in value between the nearest training rows of the two sides.
    """
    done = next_left = fork.test_begin
    next_right = fork.test_end - 1
    # A row's rank in the cut's column is ranks[row x n_columns].
    n_columns, ranks = table.ranks.shape[1], table.flat_ranks[np.uint64(column) :]
    # Fill from both ends. The rows are written at both, and each side moves on past its own.
    while fork.test_end - done >= 2 * WIDTH:
        row_ranks = lanes.gathered(ranks, rows, done, n_columns)
        right_lanes = lanes.as_bits(row_ranks >= lowest_right)
        lanes_between = lanes.as_bits(row_ranks > highest_left) ^ right_lanes
        while lanes_between:
            lane = lanes.lowest_bit(lanes_between)
            lanes_between &= lanes_between - 1  # clears the lowest bit
            rank = ranks[np.uint64(rows[np.uint64(done + lane)] * n_columns)]
            goes_left = _is_nearer_left(table, column, rank, highest_left, lowest_right)
            right_lanes |= int(not goes_left) << lane
        picks = lanes.load(fit.partition_picks, right_lanes * WIDTH)
        lefts_first = lanes.picked(lanes.load(rows, done), picks)
        lanes.store(child_rows, next_left, lefts_first)
        lanes.store(child_rows, next_right + 1 - WIDTH, lefts_first)
        next_left += WIDTH - lanes.bit_count(right_lanes)
        next_right -= lanes.bit_count(right_lanes)
        done += WIDTH

    ranks_between = np.uint64(lowest_right - highest_left - 1)
    for place in range(done, fork.test_end):
        row = rows[np.uint64(place)]
        rank = ranks[np.uint64(row * n_columns)]
        goes_left = rank <= highest_left
        # This is highest_left < rank < lowest_right, in one unsigned comparison.
        if np.uint64(rank - highest_left - 1) < ranks_between:
            goes_left = _is_nearer_left(table, column, rank, highest_left, lowest_right)
        child_rows[np.uint64(next_left)] = child_rows[np.uint64(next_right)] = row
        next_left += int(goes_left)
        next_right -= int(not goes_left)
    return next_left


@inline
def _is_nearer_left(table: Table, column: int, rank: int, left_rank: int, right_rank: int) -> bool:
    """Tell whether the value of a rank is at most midway between those of two others."""
    values, start = table.values, table.value_starts[np.uint64(column)]
    midpoint = values[np.uint64(start + left_rank)] / 2 + values[np.uint64(start + right_rank)] / 2
    return values[np.uint64(start + rank)] <= midpoint
