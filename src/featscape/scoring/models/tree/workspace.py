"""The memory that the tree kernel reads and writes. It allocates none itself."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import kernel
from featscape.core.lanes import WIDTH

# The most cuts per column that a node tries side by side.
MAX_CUTS = 128
# The widest digit of the radix sort, whose counts should stay in the fastest cache.
DIGIT_BITS = 11
# The most counts that a histogram has for each column.
MAX_COUNTS = 1024
# What a node wants of a column. No subset there takes a cut that is worse than a required one's.
OPTIONAL, REQUIRED = 1, 2
_PARTINGS = (
    (np.arange(2**WIDTH)[:, np.newaxis] >> np.arange(WIDTH) & 1)
    .argsort(kind="stable")
    .astype(np.int32)
)


class Table(NamedTuple):
    """The data, with each column coded as the ranks of its distinct values."""

    ranks: NDArray  # [row, column]; the narrower its type, the more lanes an instruction takes
    values: NDArray[np.float64]  # column c's rank r is values[value_starts[c] + r]
    value_starts: NDArray[np.int64]
    labels: NDArray[np.int32]
    columns_by_levels: NDArray[np.int64]  # so that columns side by side need as many cuts
    mistake_counts: NDArray[np.int64]  # what one misclassified row of each class counts
    max_depth: int
    min_leaf: int


class Fit(NamedTuple):
    """One split, with the columns in use packed into *slots*, WIDTH to a *block*.

    Training rows are numbered in class order. Splitting a node keeps that order, so a class is
    always one run of rows.
    """

    ranks: NDArray  # [block, training row x WIDTH + lane]
    labels: NDArray[np.int32]  # [training row]
    columns: NDArray[np.int64]  # [slot]
    bits: NDArray[np.int64]  # [slot]: its bit in the subcube, or 0 if every subset holds it
    tie_places: NDArray[np.int64]  # [slot]
    predictions: NDArray[np.int32]  # [row of the table]; empty unless they are asked for
    rows: NDArray[np.uint32]  # [level, place]: the nodes' training rows, then their test rows
    partings: NDArray[np.int32]  # [the lanes that go right, as bits]: the lanes, those last


class Cuts(NamedTuple):
    """What one node knows of its candidate cuts."""

    class_ends: NDArray[np.int64]
    weights: NDArray[np.float64]  # of one row of each class, if classes are balanced
    roles: NDArray  # [slot]: OPTIONAL, REQUIRED, or 0 if it is not wanted
    lowest: NDArray  # [slot]: the lowest rank
    spans: NDArray  # [slot]: highest rank less lowest
    tried: NDArray[np.int64]  # [slot]: how many candidates
    is_folded: NDArray[np.bool_]  # [block]
    top_scores: NDArray[np.float32]  # [slot]
    # [block, candidate, lane]
    ranks: NDArray  # the highest rank that goes left
    scores: NDArray[np.float32]
    weighted_scores: NDArray[np.float64]
    lefts: NDArray
    left_squares: NDArray
    right_squares: NDArray
    ranking: NDArray[np.int64]  # [place, field of Cut]


class Sweep(NamedTuple):
    """Room to sort a node's rows by one column, and to count their classes."""

    keys: NDArray[np.int64]  # [2, place]: each pass of the sort copies one row to the other
    digit_starts: NDArray[np.uint32]
    class_sizes: NDArray[np.int64]
    class_lefts: NDArray[np.int64]
    buckets: NDArray[np.uint16]  # [place, lane]
    counts: NDArray[np.int32]  # [1 + bucket, class, lane]: the rows up to that bucket's end
    ceilings: NDArray[np.float32]  # [bucket, lane]: no cut in it gains more
    floors: NDArray[np.float32]  # [lane]: a cut that gains less does not matter
    is_open: NDArray[np.uint8]  # [bucket]


class Workspace(NamedTuple):
    fit: Fit
    cuts: Cuts
    sweep: Sweep
    tasks: NDArray[np.int64]


def make_table(
    X: NDArray, labels: NDArray, mistake_counts: NDArray, max_depth: int, min_leaf: int
) -> Table:
    cells = np.ascontiguousarray(X.T)
    cells = np.where(np.isnan(cells), -np.inf, cells)
    ranks = np.empty(X.shape, np.int16 if len(X) < 2**15 - 3 * MAX_CUTS else np.int32)
    values, starts = np.empty(X.size), np.zeros(len(cells) + 1, np.int64)
    _rank(cells, cells.argsort(axis=1), ranks, values, starts)
    return Table(
        ranks=ranks,
        values=values[: starts[-1]].copy(),
        value_starts=starts,
        labels=labels.astype(np.int32),
        columns_by_levels=(starts[1:] - starts[:-1]).argsort(kind="stable"),
        mistake_counts=mistake_counts.astype(np.int64),
        max_depth=max_depth,
        min_leaf=min_leaf,
    )


@kernel
def _rank(
    cells: NDArray, orders: NDArray, ranks: NDArray, values: NDArray, starts: NDArray
) -> None:
    count = 0
    for column in range(len(cells)):
        for row in orders[column]:
            if count == starts[column] or cells[column, row] != values[count - 1]:
                values[count], count = cells[column, row], count + 1
            ranks[row, column] = count - 1 - starts[column]
        starts[column + 1] = count


def make_workspace(table: Table, places: int, free_bits: int, predictions: NDArray) -> Workspace:
    """Room for splits of up to `places` rows, and subcubes of 2**`free_bits` subsets."""
    blocks = -(-table.ranks.shape[1] // WIDTH)
    slots, candidates = blocks * WIDTH, blocks * MAX_CUTS * WIDTH
    fit = Fit(
        ranks=np.zeros((blocks, (places + 1) * WIDTH), table.ranks.dtype),
        labels=np.zeros(places, np.int32),
        columns=np.zeros(slots, np.int64),
        bits=np.zeros(slots, np.int64),
        tie_places=np.zeros(slots, np.int64),
        predictions=predictions,
        rows=np.zeros((2 * free_bits + 3, places + WIDTH), np.uint32),
        partings=_PARTINGS,
    )
    classes, count_type = len(table.mistake_counts), f"i{2 * table.ranks.itemsize}"
    cuts = Cuts(
        class_ends=np.zeros(classes + 1, np.int64),
        weights=np.zeros(classes),
        roles=np.zeros(slots, table.ranks.dtype),
        lowest=np.zeros(slots, table.ranks.dtype),
        spans=np.zeros(slots, table.ranks.dtype),
        tried=np.zeros(slots, np.int64),
        is_folded=np.zeros(blocks, bool),
        top_scores=np.zeros(slots, np.float32),
        ranks=np.zeros(candidates, table.ranks.dtype),
        scores=np.zeros(candidates, np.float32),
        weighted_scores=np.empty(candidates),
        lefts=np.zeros(candidates, count_type),
        left_squares=np.zeros(candidates, count_type),
        right_squares=np.zeros(candidates, count_type),
        ranking=np.zeros((slots, 5), np.int64),
    )
    sweep = Sweep(
        keys=np.empty((2, places + 1), np.int64),
        digit_starts=np.zeros(2**DIGIT_BITS, np.uint32),
        class_sizes=np.zeros(classes, np.int64),
        class_lefts=np.zeros(classes, np.int64),
        buckets=np.empty((places, WIDTH), np.uint16),
        counts=np.empty(2 * MAX_COUNTS * WIDTH, np.int32),
        ceilings=np.empty(MAX_COUNTS * WIDTH, np.float32),
        floors=np.empty(WIDTH, np.float32),
        is_open=np.empty(MAX_COUNTS, np.uint8),
    )
    # Tasks wait only beside a fork of at most half the subsets, or a child of half the rows.
    tasks = np.zeros(((free_bits + 2) * (slots + places.bit_length() + 2), 12), np.int64)
    return Workspace(fit, cuts, sweep, tasks)
