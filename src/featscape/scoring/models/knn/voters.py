"""Narrow down the training rows that can be among one test row's nearest, whatever they predict.

A squared distance is a sum over the features. Within a subcube, a training row is at least as far
as the fixed features make it, and at most as far as all allowed ones do. So a walk can fix one
feature after another, and drop the rows that can no longer be among the nearest. The table's last
four features are its *tail*, and the others are its *head*. The walk fixes only the head, and the
subsets of the tail are finished side by side in the lanes of a wide vector. Before that, a long
list of rows is cut to those that may be near in some lane.

A fan has no walk. Each lane has one of its subsets, whose last feature counts as part of the tail.

Every way to score adds up the head's features in order, and the tail's, and then the two sums. So
all get the same bits. All distances here are squared.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import DEPTH, WIDE, WIDTH, Lanes
from featscape.scoring.models.arithmetic import aligned, aligned_float32, round_up
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design, Shape
from featscape.scoring.models.knn.nearest import SLACK, bound_kth_smallest, kth_smallest, tie_range

_TAIL_FEATURES = WIDE.bit_length() - 1
# With more voters than this at the last depth, it pays to drop them lane by lane.
_MANY_VOTERS = 48
# One pass of `_limits_of_lanes` holds this many groups in registers.
_GROUPS_PER_PASS = 4
_TILE = WIDTH * DEPTH


class Search(NamedTuple):
    """A search holds one test row's distances, and the state of its walk.

    A *voter* is a training row that may be among the nearest. The walk's *depth* is how many of
    the head's free features it has fixed.
    """

    k: int
    is_fan: bool
    n_groups: int  # for `_limits_of_lanes`
    first_tail_feature: int

    voter_places: NDArray[np.int64]  # [voter]
    voter_labels: NDArray[np.int32]  # [voter]
    term_distances: NDArray[np.float64]  # [voter]: in the term that is being measured
    next_distances: NDArray[np.float32]  # [depth, voter]: what the next free feature would add
    open_distances: NDArray[np.float32]  # [depth, voter]: what all features not yet fixed would add
    tail_distances: NDArray[np.float32]  # [voter, lane]: under each subset of the tail
    fan_values: NDArray[np.float64]  # [column of a term, place, lane]: see `spread_fan`

    n_remaining: NDArray[np.int64]  # [depth]: how many voters remain
    remaining: NDArray[np.uint32]  # [depth, index]: those voters, sorted by label
    head_distances: NDArray[np.float32]  # [depth, index]: theirs in the features added so far
    limits: NDArray[np.float32]  # [depth]: no subset's k-th neighbour is further

    near_lanes: NDArray[np.uint16]  # [index]: a bit for each lane where it may be near
    distances: NDArray[np.float32]  # the input of the functions in `nearest`
    scratch: NDArray[np.float32]  # for those functions


def make_search(design: Design, cubes: Cubes, n_features: int, n_train: int, k: int) -> Search:
    """Allocate a search among up to `n_train` rows, for some subcubes or fans."""
    free = cubes.free
    n_depths = max(free - _TAIL_FEATURES, 0) + 1
    max_voters = n_train + WIDE
    return Search(
        k=k,
        is_fan=cubes.are_fans,
        n_groups=round_up(k + k // 2 + 1, _GROUPS_PER_PASS),
        first_tail_feature=max(n_features - _TAIL_FEATURES, 0),
        voter_places=np.arange(max_voters),
        voter_labels=np.zeros(max_voters, np.int32),
        term_distances=np.zeros(max_voters),
        next_distances=np.zeros((n_depths, max_voters), np.float32),
        open_distances=np.zeros((n_depths, max_voters), np.float32),
        tail_distances=aligned_float32(max_voters * WIDE),
        fan_values=aligned(_widest_free_term(design, cubes), design.Z.shape[1], WIDE),
        n_remaining=np.zeros(n_depths, np.int64),
        remaining=np.zeros((n_depths, max_voters), np.uint32),
        head_distances=np.zeros((n_depths, max_voters), np.float32),
        limits=np.full(n_depths, np.inf, np.float32),
        near_lanes=np.zeros(n_train + _TILE, np.uint16),
        distances=aligned_float32(max_voters * WIDE),
        scratch=aligned_float32(max_voters * WIDE),
    )


def _widest_free_term(design: Design, cubes: Cubes) -> int:
    """Return the most prepared columns of a free feature of any fan, or 0 for subcubes."""
    if not cubes.are_fans:
        return 0
    free_columns = np.unique(cubes.columns[cubes.bits != 0])
    widths = np.bincount(design.feature_of[free_columns], design.table.widths[free_columns])
    return int(widths.max())


@inline
def spread_fan(design: Design, search: Search, shape: Shape) -> tuple[int, int]:
    """Copy each free term of a fan into the lane of its subset, and pad it with columns of 0.

    Returns:
        The number of fixed terms, and the most prepared columns of a free one.
    """
    n_fixed = n_layers = 0
    for term in range(shape.n_terms):
        if design.term_bits[term] == 0:
            n_fixed += 1
            continue
        lane = np.uint64(lanes.lowest_bit(design.term_bits[term]) - _TAIL_FEATURES)
        first = design.term_starts[term]
        for layer in range(design.term_starts[term + 1] - first):
            if layer == n_layers:
                search.fan_values[layer] = 0
                n_layers += 1
            values, spread = design.Z[first + layer], search.fan_values[layer]
            for place in range(shape.n_places):
                spread[place, lane] = values[place]
    return n_fixed, n_layers


@inline
def add_fan_distances(search: Search, place: int, n_voters: int, n_layers: int) -> None:
    """Add to the tail of each lane what its free term adds to a test row's distances."""
    if n_layers == 0:
        return
    values, layer_size = search.fan_values, search.fan_values.shape[1] * WIDE
    first_test_values = lanes.load_wide(values, place * WIDE)
    for offset in range(0, n_voters * WIDE, WIDE):
        differences = lanes.load_wide(values, offset) - first_test_values
        distances = differences * differences
        for layer in range(1, n_layers):
            test_values = lanes.load_wide(values, layer * layer_size + place * WIDE)
            differences = lanes.load_wide(values, layer * layer_size + offset) - test_values
            distances += differences * differences
        sums = lanes.load_wide(search.tail_distances, offset)
        lanes.store(search.tail_distances, offset, sums + lanes.converted(distances, np.float32))


@inline
def measure_distances(
    design: Design, search: Search, n_terms: int, place: int, n_voters: int, all_rows_vote: bool
) -> None:
    """Measure each voter's distance to a test row in the first terms, and set up depth 0."""
    search.n_remaining[0] = n_voters
    search.head_distances[0, :n_voters] = 0
    search.tail_distances[: n_voters * WIDE] = 0
    for voter in range(n_voters):
        search.remaining[0, voter] = voter
        search.voter_labels[voter] = design.labels[np.uint64(search.voter_places[voter])]

    depth = 0
    for term in range(n_terms):
        # distance = sum over the term's columns of (voter's value - test row's value)^2
        distances = search.term_distances[:n_voters]
        distances[:] = 0
        for column in range(design.term_starts[term], design.term_starts[term + 1]):
            values, test_value = design.Z[column], design.Z[column, place]
            for voter in range(n_voters):
                # If all rows vote, a voter's number is its place, and this loop is vectorised.
                if all_rows_vote:
                    difference = values[voter] - test_value
                else:
                    difference = values[np.uint64(search.voter_places[voter])] - test_value
                distances[voter] += difference * difference
        bit = design.term_bits[term]
        if design.term_features[term] >= search.first_tail_feature:
            # Lane i is subset i of the tail. A fixed term has no bit, and so is in every lane.
            tail_subsets = lanes.numbered(lanes.load_wide(search.tail_distances, 0))
            has_term = (tail_subsets & bit) == bit
            for voter in range(n_voters):
                sums = lanes.load_wide(search.tail_distances, voter * WIDE)
                added = lanes.where(has_term, lanes.filled(sums, distances[voter]), 0)
                lanes.store(search.tail_distances, voter * WIDE, sums + added)
        elif bit:
            for voter in range(n_voters):
                search.next_distances[depth, voter] = distances[voter]
            depth += 1
        else:
            for voter in range(n_voters):
                search.head_distances[0, voter] += np.float32(distances[voter])

    # open(last depth) = the whole tail, which is the last lane
    # open(depth) = open(depth + 1) + next(depth)
    last_depth = len(search.n_remaining) - 1
    for voter in range(n_voters):
        search.open_distances[last_depth, voter] = search.tail_distances[voter * WIDE + WIDE - 1]
    for depth in range(last_depth - 1, -1, -1):
        open_here, open_below = search.open_distances[depth], search.open_distances[depth + 1]
        next_distances = search.next_distances[depth]
        for voter in range(n_voters):
            open_here[voter] = open_below[voter] + next_distances[voter]


@inline
def drop_far_voters(
    search: Search, depth: int, adds_feature: bool, can_settle: bool, truth: int
) -> tuple[bool, int]:
    """Keep at `depth` those voters of the depth above that may still be among the k nearest.

    At the last two depths, dropping by the head takes longer than it saves. It is then done only if
    the voters are few, and their classes `can_settle` the prediction.

    Returns:
        Whether the walk should look at the voters, or else go deeper at once. If so, and if they
        `can_settle` it, also how many have the label `truth`. It is quickest to count them here.
    """
    n_open = len(search.n_remaining) - 1 - depth
    are_many = search.n_remaining[max(depth - 1, 0)] > max(_MANY_VOTERS, 2 * search.n_groups)
    if search.is_fan:  # whose head drops too few
        return True, _drop_by_lanes(search, depth, truth)
    if depth == 0 or n_open > 1 or (can_settle and not are_many):
        return True, _drop_by_head(search, depth, adds_feature, truth)
    _keep_all(search, depth, adds_feature)
    if n_open == 0 and are_many:
        return True, _drop_by_lanes(search, depth, truth)
    return n_open == 0, 0


@inline
def _drop_by_head(search: Search, depth: int, adds_feature: bool, truth: int) -> int:
    """Keep the voters that the head so far leaves in reach, and count those labelled `truth`."""
    above = max(depth - 1, 0)
    voters = search.remaining[above, : search.n_remaining[above]]
    head_distances = search.head_distances[above]
    # The limit is the k-th distance under the subcube's largest subset. A subcube that adds the
    # feature has the same largest subset as its parent.
    limit = search.limits[above]
    if not adds_feature:
        open_distances = search.open_distances[depth]
        for index in range(len(voters)):
            search.distances[index] = head_distances[index] + open_distances[voters[index]]
        bound = bound_kth_smallest(search.distances, len(voters), search.k, search.scratch)
        limit = np.float32(bound * SLACK)
    kept_voters, kept_distances = search.remaining[depth], search.head_distances[depth]
    next_distances = search.next_distances[above]
    n_kept, n_true = np.uint64(0), 0
    for index in range(len(voters)):
        voter, distance = voters[index], head_distances[index]
        if adds_feature:
            distance += next_distances[voter]
        # Always write, and advance only to keep it, as a branch would often be mispredicted.
        kept_voters[n_kept] = voter
        kept_distances[n_kept] = distance
        is_near = distance <= limit
        n_kept += np.uint64(is_near)
        n_true += is_near & (search.voter_labels[voter] == truth)
    search.n_remaining[depth] = n_kept
    search.limits[depth] = limit
    return n_true


@inline
def _keep_all(search: Search, depth: int, adds_feature: bool) -> None:
    """Keep at `depth` all the voters of the depth above."""
    n_voters = search.n_remaining[depth] = search.n_remaining[depth - 1]
    search.limits[depth] = search.limits[depth - 1]
    voters, kept_voters = search.remaining[depth - 1], search.remaining[depth]
    distances, kept_distances = search.head_distances[depth - 1], search.head_distances[depth]
    for index in range(0, n_voters, WIDE):
        lanes.store(kept_voters, index, lanes.load_wide(voters, index))
        lanes.store(kept_distances, index, lanes.load_wide(distances, index))
    if adds_feature:
        next_distances = search.next_distances[depth - 1]
        for index in range(n_voters):
            kept_distances[index] = distances[index] + next_distances[voters[index]]


@inline
def _distances(search: Search, depth: int, index: int) -> Lanes:
    """Return the distances of a voter that remains at `depth`, under each subset of the tail."""
    # distance = head + tail
    position = np.uint64(index)
    voter = np.int64(search.remaining[depth][position])
    tail = lanes.load_wide(search.tail_distances, voter * WIDE)
    return tail + search.head_distances[depth][position]


@inline
def _limits_of_lanes(search: Search, depth: int) -> Lanes:
    """Return a limit on the k-th distance under each subset of the tail.

    The voters are dealt into groups. The k-th least of the groups' least distances is never below
    the k-th distance, seldom far above it, and much quicker to find.
    """
    least_of_groups, n_groups = search.distances, search.n_groups
    infinities = lanes.filled(lanes.load_wide(least_of_groups, 0), np.inf)
    for group in range(0, n_groups, _GROUPS_PER_PASS):
        first = second = third = fourth = infinities
        # Leaving out the last few voters can only raise the limit.
        for index in range(group, search.n_remaining[depth] - _GROUPS_PER_PASS + 1, n_groups):
            first = lanes.minimum(first, _distances(search, depth, index))
            second = lanes.minimum(second, _distances(search, depth, index + 1))
            third = lanes.minimum(third, _distances(search, depth, index + 2))
            fourth = lanes.minimum(fourth, _distances(search, depth, index + 3))
        lanes.store(least_of_groups, group * WIDE, first)
        lanes.store(least_of_groups, (group + 1) * WIDE, second)
        lanes.store(least_of_groups, (group + 2) * WIDE, third)
        lanes.store(least_of_groups, (group + 3) * WIDE, fourth)
    return kth_smallest(least_of_groups, n_groups, search.k, search.scratch) * SLACK


@inline
def _drop_by_lanes(search: Search, depth: int, truth: int) -> int:
    """Keep the voters that some subset of the tail may need, and count those labelled `truth`."""
    limits = _limits_of_lanes(search, depth)
    voters, head_distances = search.remaining[depth], search.head_distances[depth]
    n_voters, near_lanes = search.n_remaining[depth], search.near_lanes
    for index in range(n_voters):
        near_lanes[index] = lanes.as_bits(_distances(search, depth, index) <= limits)
    near_lanes[n_voters : n_voters + _TILE] = 0
    n_kept, n_true = np.uint64(0), 0
    for start in range(0, n_voters, _TILE):
        near_voters = lanes.as_bits(lanes.load_tile(near_lanes, start) != 0)
        while near_voters:
            position = np.uint64(start + lanes.lowest_bit(near_voters))
            near_voters &= near_voters - 1  # clears that bit
            n_true += search.voter_labels[voters[position]] == truth
            voters[n_kept] = voters[position]
            head_distances[n_kept] = head_distances[position]
            n_kept += np.uint64(1)
    search.n_remaining[depth] = n_kept
    return n_true


@inline
def finish_distances(search: Search, depth: int) -> tuple[Lanes, Lanes]:
    """Fill `search.distances[index, lane]` for the voters at `depth`, and return the `tie_range`.

    Lane i is subset i of the tail, with the head's features that have been added so far.
    """
    n_voters = search.n_remaining[depth]
    for index in range(n_voters):
        lanes.store(search.distances, index * WIDE, _distances(search, depth, index))
    return tie_range(search.distances, n_voters, search.k, search.scratch)
