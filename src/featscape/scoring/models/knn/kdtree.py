"""A k-d tree over the training rows, which finds the few that can vote for one lone subset."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import DEPTH, WIDTH
from featscape.scoring.models.design import Shape
from featscape.scoring.preprocessing import select

LEAF = WIDTH * DEPTH


class Tree(NamedTuple):
    """Node i has the children 2i and 2i + 1, which halve its leaves."""

    order: NDArray[np.int64]  # the places, leaf by leaf
    keys: NDArray[np.float64]
    points: NDArray[np.float64]  # [leaf, column, row]
    boxes: NDArray[np.float64]  # [node, lowest or highest, column]
    query: NDArray[np.float64]
    waiting: NDArray[np.int64]
    gaps: NDArray[np.float64]  # to the boxes of those nodes
    nearest: NDArray[np.float64]  # the k least distances so far
    distances: NDArray[np.float64]  # of a leaf's rows


def make_tree(trains: int, columns: int, k: int) -> Tree:
    leaves, width = 1 << (-(-trains // LEAF) - 1).bit_length(), columns + -columns % WIDTH
    return Tree(
        np.zeros(trains, np.int64),
        np.zeros(trains),
        np.zeros((leaves, columns, LEAF)),
        np.zeros((2 * leaves, 2, width)),
        np.zeros(width),
        np.zeros(64, np.int64),
        np.zeros(64),
        np.zeros(k),
        np.zeros(LEAF),
    )


@inline
def _rows_of(node: int, trains: int) -> tuple[int, int]:
    depth = lanes.bit_length(node) - 1
    return (node - (1 << depth)) * trains >> depth, (node + 1 - (1 << depth)) * trains >> depth


@inline
def build(tree: Tree, Z: NDArray, shape: Shape) -> None:
    leaves = len(tree.points)
    tree.boxes[:], tree.query[:] = 0, 0
    for place in range(shape.trains):
        tree.order[place] = place
    for node in range(1, 2 * leaves):
        begin, end = _rows_of(node, shape.trains)
        rows, box, widest = tree.order[begin:end], tree.boxes[node], 0
        # A sample shows well enough which way an inner node is widest.
        step = 1 if node >= leaves else 1 + len(rows) // 16
        for column in range(shape.columns):
            lowest, highest = np.inf, -np.inf
            for at in range(0, len(rows), step):
                value = Z[column, np.uint64(rows[at])]
                lowest, highest = min(lowest, value), max(highest, value)
                if node >= leaves:
                    tree.points[node - leaves, column, at] = value
            box[0, column], box[1, column] = lowest, highest
            widest = column if highest - lowest > box[1, widest] - box[0, widest] else widest
        if node < leaves and len(rows):
            for at in range(len(rows)):
                tree.keys[at] = Z[widest, np.uint64(rows[at])]
            select(tree.keys[: len(rows)], rows, _rows_of(2 * node, shape.trains)[1] - begin)
    for node in range(leaves - 1, 0, -1):
        for column in range(shape.columns):
            box, left, right = tree.boxes[node], tree.boxes[2 * node], tree.boxes[2 * node + 1]
            box[0, column] = min(left[0, column], right[0, column])
            box[1, column] = max(left[1, column], right[1, column])


@inline
def _gap(tree: Tree, node: int, columns: int) -> float:
    width = tree.boxes.shape[2]
    squares = lanes.filled(lanes.load(tree.query, 0), 0)
    for at in range(0, columns, WIDTH):
        query = lanes.load(tree.query, at)
        below = lanes.load(tree.boxes, 2 * node * width + at) - query
        gaps = lanes.maximum(below, query - lanes.load(tree.boxes, (2 * node + 1) * width + at))
        gaps = lanes.maximum(gaps, 0)
        squares += gaps * gaps
    return lanes.total(squares)


@inline
def find_near(
    tree: Tree, Z: NDArray, shape: Shape, place: int, slack: float, found: NDArray
) -> int:
    """Fill `found` with the places that are within `slack` times the k-th least distance."""
    for column in range(shape.columns):
        tree.query[column] = Z[column, place]
    nearest, leaves = tree.nearest, len(tree.points)
    nearest[:], tree.waiting[0], tree.gaps[0] = np.inf, 1, 0
    waiting, count, limit = 1, 0, np.inf
    while waiting:
        waiting -= 1
        node = tree.waiting[waiting]
        if tree.gaps[waiting] > limit:
            continue
        if node < leaves:
            left, right = (
                _gap(tree, 2 * node, shape.columns),
                _gap(tree, 2 * node + 1, shape.columns),
            )
            tree.waiting[waiting], tree.gaps[waiting] = 2 * node + (left <= right), max(left, right)
            tree.waiting[waiting + 1] = 2 * node + (left > right)
            tree.gaps[waiting + 1] = min(left, right)
            waiting += 2
            continue
        squares, points = (
            lanes.filled(lanes.load_tile(tree.distances, 0), 0),
            tree.points[node - leaves],
        )
        for column in range(shape.columns):
            gaps = lanes.load_tile(points, column * LEAF) - tree.query[column]
            squares += gaps * gaps
        lanes.store(tree.distances, 0, squares)
        begin, end = _rows_of(node, shape.trains)
        hits = lanes.as_bits(squares <= limit) & (1 << end - begin) - 1
        while hits:
            at = lanes.lowest_bit(hits)
            distance = tree.keys[count] = tree.distances[at]
            found[count], count, hits = tree.order[begin + at], count + 1, hits & hits - 1
            if distance < nearest[-1]:
                for rank in range(len(nearest)):
                    nearest[rank], distance = (
                        min(nearest[rank], distance),
                        max(nearest[rank], distance),
                    )
        limit = nearest[-1] * slack + 1e-30
    kept = 0
    for at in range(count):
        found[kept] = found[at]
        kept += tree.keys[at] <= limit
    return kept
