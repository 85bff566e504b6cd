"""Find the few training rows that can vote under one lone subset, with a k-d tree.

The training rows are cut in two again and again, until each *leaf* is one tile of rows. Sixteen
leaves that follow one another are the children of a *node*, sixteen such nodes those of a higher
one, and so on. So one vector measures the boxes of all of a node's children.

A test row is a *query*. The cuts lead it to a leaf, and the few leaves around that are its *home*.
The home's k-th nearest row sets a limit, which stays fixed while the tree is searched level by
level. No step then depends on the one before it, and there is hardly a branch to mispredict.
Queries are taken in the order of their leaves, so each finds most of what it needs in the cache.

All distances here are squared and in float32. Limits are widened by more than that can round, so
the rows found include all those that tie with the k-th or are nearer.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import DEPTH, WIDE, WIDTH, Lanes
from featscape.scoring.models.arithmetic import aligned_float32
from featscape.scoring.models.design import Shape
from featscape.scoring.models.knn.nearest import SLACK, bound_kth_smallest
from featscape.scoring.preprocessing import quickselect

_LEAF_SIZE = WIDTH * DEPTH
# A level with no more nodes than this is searched whole, and needs none above it.
_MAX_TOP_NODES = 6
# So many rows show well enough in which column some rows are widest.
_SAMPLE_SIZE = 16
# A home has at least so many rows for each neighbour and column, up to `_MAX_HOME_COLUMNS`.
_HOME_ROWS = 6
_MAX_HOME_COLUMNS = 8
# Rounding to float32 moves a row by up to 2^-24 of its length. That acts on both ends of the k-th
# distance and of the one that it is compared with, and this is twice their sum.
_BLUR = 2.0**-21
# Smaller distances are 0 or nearly so in float32.
_NEGLIGIBLE_DISTANCE = 1e-30
# A *key* holds a place in these low bits, and above them a number that sorts as its value does.
_PLACE_BITS = 32
_PLACE_MASK = 2**_PLACE_BITS - 1
_ALL_BUT_THE_SIGN = 2**31 - 1
# Row b lists the bits that are set in the byte b, and then the others.
_SET_BITS = np.array(
    [sorted(range(8), key=lambda bit: not (byte >> bit) & 1) for byte in range(256)], np.uint8
)


class KDTree(NamedTuple):
    """A k-d tree holds the training rows of one subset, its queries, and the state of a search.

    Level 0 has the parents of the leaves. Node i has the children 16 i to 16 i + 15, in the level
    below. Empty lanes hold infinities, which are beyond any limit.
    """

    k: int
    values: NDArray[np.float32]  # [column, place]
    keys: NDArray[np.int64]  # those of the training rows, leaf by leaf
    cut_columns: NDArray[np.int32]  # [leaf]: the column of the cut just before it
    cuts: NDArray[np.float32]  # [leaf]: a greater value lies after that cut
    points: NDArray[np.float32]  # [leaf x column x row of the leaf]
    level_starts: NDArray[np.int64]  # [level]: its first node in the boxes; then their end
    lowers: NDArray[np.float32]  # [node x column x child]: the lower corner of that child's box
    uppers: NDArray[np.float32]  # likewise

    own_leaves: NDArray[np.int32]  # [test row]: the leaf that the cuts lead it to
    query_starts: NDArray[np.int32]  # [leaf]: its first query, while they are sorted
    query_places: NDArray[np.int64]  # [query]
    queries: NDArray[np.float32]  # [query, column]
    blurs: NDArray[np.float64]  # [query]: how far rounding can change the root of a distance
    limits: NDArray[np.float32]  # [query]: all rows that can vote are nearer

    reached: NDArray[np.int32]  # [level + 1, index]: nodes within the limit; in row 0, leaves
    near_lanes: NDArray[np.int64]  # [index]: a bit for each row of that leaf within the limit
    leaf_distances: NDArray[np.float32]  # [index x row of the leaf]
    near_rows: NDArray[np.int32]  # their offsets in `leaf_distances`
    near_distances: NDArray[np.float32]
    scratch: NDArray[np.float32]


def make_tree(n_train: int, n_test: int, n_columns: int, k: int) -> KDTree:
    """Allocate a tree for up to so many rows and columns, to find `k` neighbours."""
    n_leaves = (n_train + _LEAF_SIZE - 1) // _LEAF_SIZE
    level_sizes = [(n_leaves + WIDE - 1) // WIDE]
    while level_sizes[-1] > _MAX_TOP_NODES:
        level_sizes.append((level_sizes[-1] + WIDE - 1) // WIDE)
    padded_rows = (n_leaves + 1) * _LEAF_SIZE
    return KDTree(
        k=k,
        values=np.zeros((n_columns, n_train + n_test), np.float32),
        keys=np.zeros(n_train, np.int64),
        cut_columns=np.zeros(2 * n_leaves, np.int32),
        cuts=np.zeros(2 * n_leaves, np.float32),
        points=aligned_float32(n_leaves * n_columns * _LEAF_SIZE),
        level_starts=np.cumsum([0, *level_sizes]),
        lowers=aligned_float32(sum(level_sizes) * n_columns * WIDE),
        uppers=aligned_float32(sum(level_sizes) * n_columns * WIDE),
        own_leaves=np.zeros(n_test, np.int32),
        query_starts=np.zeros(n_leaves + 1, np.int32),
        query_places=np.zeros(n_test, np.int64),
        queries=np.zeros((n_test, n_columns), np.float32),
        blurs=np.zeros(n_test),
        limits=np.zeros(n_test, np.float32),
        reached=np.zeros((len(level_sizes) + 1, n_leaves + WIDE), np.int32),
        near_lanes=np.zeros(n_leaves, np.int64),
        leaf_distances=aligned_float32(padded_rows),
        near_rows=np.zeros(padded_rows, np.int32),
        near_distances=aligned_float32(padded_rows),
        scratch=aligned_float32(padded_rows),
    )


@inline
def _count_columns(shape: Shape) -> int:
    """Return the tree's number of columns. A subset that has none gets one of zeros."""
    return max(shape.n_columns, 1)


@inline
def _count_leaves(shape: Shape) -> int:
    return (shape.n_train + _LEAF_SIZE - 1) // _LEAF_SIZE


@inline
def _first_cut(shape: Shape) -> int:
    """Return how many leaves lie before the first cut. Each later cut has half as many."""
    return (1 << lanes.bit_length(_count_leaves(shape) - 1)) // 2


@inline
def build(tree: KDTree, Z: NDArray, shape: Shape, stopped: NDArray) -> None:
    """Build the tree over the training rows. Once the stop flag is set, it must not be used."""
    if shape.n_columns == 0:
        tree.values[0] = 0
    for column in range(shape.n_columns):
        # An outlier can put the mean far from most rows, where float32 could not tell them apart.
        origin = Z[column, shape.n_train // 2]
        for place in range(shape.n_places):
            tree.values[column, place] = Z[column, place] - origin
    for place in range(shape.n_train):
        tree.keys[place] = place
    half = _first_cut(shape)
    while half:
        for middle in range(half, _count_leaves(shape), 2 * half):
            if stopped[0]:
                return
            _cut(tree, shape, middle, half)
        half //= 2
    _fill_leaves(tree, shape)
    _fill_boxes(tree, shape)


@inline
def _cut(tree: KDTree, shape: Shape, middle: int, half: int) -> None:
    """Divide rows by their widest column, between the `half` leaves on each side of `middle`."""
    begin, end = (middle - half) * _LEAF_SIZE, min((middle + half) * _LEAF_SIZE, shape.n_train)
    keys = tree.keys[begin:end]
    widest, widest_range = 0, np.float32(0)
    step = 1 + len(keys) // _SAMPLE_SIZE
    for column in range(shape.n_columns):
        lowest, highest = np.float32(np.inf), np.float32(-np.inf)
        for index in range(0, len(keys), step):
            value = tree.values[column, keys[np.uint64(index)] & _PLACE_MASK]
            lowest, highest = min(lowest, value), max(highest, value)
        if highest - lowest > widest_range:
            widest, widest_range = column, highest - lowest
    value_bits = tree.values[widest].view(np.int32)
    for index in range(len(keys)):
        place = keys[index] & _PLACE_MASK
        bits = np.int64(value_bits[place])
        # As integers, the bits of negative floats are in reverse order.
        ordered = bits ^ ((bits >> 31) & _ALL_BUT_THE_SIGN)
        keys[index] = (ordered << _PLACE_BITS) | place
    quickselect(keys, half * _LEAF_SIZE)
    tree.cut_columns[middle] = widest
    tree.cuts[middle] = tree.values[widest, keys[half * _LEAF_SIZE] & _PLACE_MASK]


@inline
def _fill_leaves(tree: KDTree, shape: Shape) -> None:
    """Copy the training rows' values into their leaves."""
    n_columns = _count_columns(shape)
    for column in range(n_columns):
        values = tree.values[column]
        for leaf in range(_count_leaves(shape)):
            keys = tree.keys[leaf * _LEAF_SIZE : min((leaf + 1) * _LEAF_SIZE, shape.n_train)]
            points = tree.points[(leaf * n_columns + column) * _LEAF_SIZE :]
            for lane in range(len(keys)):
                points[lane] = values[keys[lane] & _PLACE_MASK]
            points[len(keys) : _LEAF_SIZE] = np.inf


@inline
def _fill_boxes(tree: KDTree, shape: Shape) -> None:
    """Find the box of each leaf and node, from the leaves up."""
    n_columns, n_children = _count_columns(shape), _count_leaves(shape)
    tree.lowers[:] = np.inf
    tree.uppers[:] = -np.inf
    for level, level_start in enumerate(tree.level_starts[:-1]):
        for child in range(n_children):
            for column in range(n_columns):
                if level == 0:
                    points = lanes.load_tile(tree.points, (child * n_columns + column) * _LEAF_SIZE)
                    lower, upper = lanes.least(points), lanes.greatest(points)
                else:
                    below = ((tree.level_starts[level - 1] + child) * n_columns + column) * WIDE
                    lower = lanes.least(lanes.load_wide(tree.lowers, below))
                    upper = lanes.greatest(lanes.load_wide(tree.uppers, below))
                offset = ((level_start + child // WIDE) * n_columns + column) * WIDE + child % WIDE
                tree.lowers[offset], tree.uppers[offset] = lower, upper
        n_children = (n_children + WIDE - 1) // WIDE


@inline
def set_queries(tree: KDTree, shape: Shape, places: NDArray, stopped: NDArray) -> None:
    """Make queries of some test places, in the order of their leaves, and give each its limit."""
    n_leaves, n_columns = _count_leaves(shape), _count_columns(shape)
    _sort_queries(tree, shape, places)
    wanted_leaves = _HOME_ROWS * tree.k * min(n_columns, _MAX_HOME_COLUMNS) // _LEAF_SIZE
    # A power of two of leaves are all those between some cuts.
    home_size = max(1 << lanes.bit_length(wanted_leaves), 2)
    n_home = min(home_size, n_leaves)
    query = 0
    for own_leaf in range(n_leaves):
        home = min(own_leaf & -home_size, n_leaves - n_home)
        while query < tree.query_starts[own_leaf] and not stopped[0]:
            for index in range(n_home):
                distances = _measure_leaf(tree, home + index, tree.queries[query], n_columns)
                lanes.store(tree.leaf_distances, index * _LEAF_SIZE, distances)
            tree.limits[query] = _limit(tree, query, tree.leaf_distances, n_home * _LEAF_SIZE)
            query += 1


@inline
def _sort_queries(tree: KDTree, shape: Shape, places: NDArray) -> None:
    """Fill the queries, by a counting sort that leaves each leaf's end in `query_starts`."""
    n_leaves, own_leaves, starts = _count_leaves(shape), tree.own_leaves, tree.query_starts
    own_leaves[:] = 0
    tree.cuts[n_leaves:] = np.inf
    half = _first_cut(shape)
    while half:
        for index in range(len(places)):
            middle = np.uint64(own_leaves[index] + half)
            value = tree.values[np.uint64(tree.cut_columns[middle]), np.uint64(places[index])]
            own_leaves[index] += half * (value > tree.cuts[middle])
        half //= 2
    starts[:] = 0
    for leaf in own_leaves[: len(places)]:
        starts[leaf + 1] += 1
    for leaf in range(n_leaves):
        starts[leaf + 1] += starts[leaf]
    for index, place in enumerate(places):
        query = starts[own_leaves[index]]
        starts[own_leaves[index]] += 1
        tree.query_places[query] = place
        sum_of_squares = 0.0
        for column in range(_count_columns(shape)):
            value = tree.queries[query, column] = tree.values[column, place]
            sum_of_squares += value * value
        tree.blurs[query] = _BLUR * np.sqrt(sum_of_squares)


@inline
def _limit(tree: KDTree, query: int, distances: NDArray, count: int) -> np.float32:
    """Return a distance that no voter reaches, given those from a query to `count` rows."""
    bound = bound_kth_smallest(distances, count, tree.k, tree.scratch)
    reach = np.sqrt(bound) + tree.blurs[np.uint64(query)]
    return np.float32(reach * reach * SLACK + _NEGLIGIBLE_DISTANCE)


@inline
def _measure_leaf(tree: KDTree, leaf: int, point: NDArray, n_columns: int) -> Lanes:
    """Return the distances from a point to the rows of a leaf."""
    # distance = sum over the columns of (row - point)^2
    start = leaf * n_columns * _LEAF_SIZE
    differences = lanes.load_tile(tree.points, start) - point[0]
    distances = differences * differences
    for column in range(1, n_columns):
        differences = lanes.load_tile(tree.points, start + column * _LEAF_SIZE) - point[column]
        distances += differences * differences
    return distances


@inline
def _measure_children(tree: KDTree, node: int, point: NDArray, n_columns: int) -> Lanes:
    """Return the distances from a point to the boxes of a node's children."""
    # distance = sum over the columns of (x brought into [lower, upper] - x)^2
    distances = lanes.filled(lanes.load_wide(tree.lowers, 0), 0)
    for column in range(n_columns):
        offset = (node * n_columns + column) * WIDE
        raised = lanes.maximum(lanes.load_wide(tree.lowers, offset), point[column])
        gaps = lanes.minimum(lanes.load_wide(tree.uppers, offset), raised) - point[column]
        distances += gaps * gaps
    return distances


@inline
def _append_lanes(numbers: NDArray, count: int, first: int, bits: int, width: int) -> int:
    """Append `first + i` to `count` numbers for each bit i that is set, and return their count."""
    for shift in range(0, width, WIDTH):
        byte = (bits >> shift) & 255
        set_bits = lanes.converted(lanes.load(_SET_BITS, byte * WIDTH), np.int32)
        lanes.store(numbers, count, set_bits + (first + shift))
        count += lanes.bit_count(byte)
    return count


@inline
def _reach_leaves(tree: KDTree, point: NDArray, n_columns: int, limit: float) -> int:
    """List in `reached[0]` the leaves whose boxes are within the limit, and count them."""
    n_levels = len(tree.level_starts) - 1
    n_reached = tree.level_starts[n_levels] - tree.level_starts[n_levels - 1]
    lanes.store(tree.reached[n_levels], 0, lanes.numbered(lanes.load(tree.lowers, 0)))
    for level in range(n_levels - 1, -1, -1):
        nodes, children = tree.reached[level + 1, :n_reached], tree.reached[level]
        level_start, n_reached = tree.level_starts[level], 0
        for node in nodes:
            distances = _measure_children(tree, level_start + node, point, n_columns)
            near_lanes = lanes.as_bits(distances < limit)
            n_reached = _append_lanes(children, n_reached, node * WIDE, near_lanes, WIDE)
    return n_reached


@inline
def find_near(tree: KDTree, shape: Shape, query: int, found: NDArray) -> int:
    """Put in `found` the places of a query's voters, and return their number."""
    point, limit, n_columns = tree.queries[query], tree.limits[query], _count_columns(shape)
    leaves, n_near_leaves = tree.reached[0], 0
    for index in range(_reach_leaves(tree, point, n_columns, limit)):
        leaf = leaves[index]
        distances = _measure_leaf(tree, leaf, point, n_columns)
        near_lanes = lanes.as_bits(distances < limit)
        # Always write, and advance only to keep it, as a branch would often be mispredicted.
        lanes.store(tree.leaf_distances, n_near_leaves * _LEAF_SIZE, distances)
        leaves[np.uint64(n_near_leaves)] = leaf
        tree.near_lanes[np.uint64(n_near_leaves)] = near_lanes
        n_near_leaves += near_lanes != 0

    near_rows, near_distances, n_near = tree.near_rows, tree.near_distances, 0
    for index in range(n_near_leaves):
        first = index * _LEAF_SIZE
        n_near = _append_lanes(near_rows, n_near, first, tree.near_lanes[index], _LEAF_SIZE)
    for index in range(n_near):
        near_distances[index] = tree.leaf_distances[np.uint64(near_rows[index])]

    # These rows set a lower limit than the home did. Of one vector of rows, it is the exact one.
    while n_near > tree.k:
        limit, n_before, n_near = _limit(tree, query, near_distances, n_near), n_near, 0
        for index in range(n_before):
            distance = near_distances[index]
            near_rows[np.uint64(n_near)] = near_rows[index]
            near_distances[np.uint64(n_near)] = distance
            n_near += distance < limit
        if n_before <= WIDE or n_near > WIDE:
            break
    for voter in range(n_near):
        leaf = leaves[np.uint64(near_rows[voter] // _LEAF_SIZE)]
        lane = near_rows[voter] % _LEAF_SIZE
        found[voter] = tree.keys[np.uint64(leaf * _LEAF_SIZE + lane)] & _PLACE_MASK
    return n_near
