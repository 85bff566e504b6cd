"""Lay out the memory that the tree kernels read and write, since they allocate none themselves."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from featscape.core.compiling import inline, kernel
from featscape.core.interrupts import raise_if_stopped
from featscape.core.lane_blocks import BLOCK_DEPTH
from featscape.core.lanes import DEPTH, WIDE, WIDTH
from featscape.core.subsets import blocks
from featscape.scoring.losses import Needs
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.ranking import Ranking
from featscape.scoring.losses.sorting_network import GROUP
from featscape.scoring.models.arithmetic import aligned
from featscape.scoring.models.compiled import Cubes

# The most cuts per lane that a node tries side by side.
MAX_CUTS = 256
# A bundle has room for those, for a tile of sole candidates, and for a last block that juts out.
CANDIDATES_PER_BUNDLE = (DEPTH + MAX_CUTS + BLOCK_DEPTH) * WIDTH
# The longest table whose ranks get 16 bits.
MAX_NARROW_ROWS = 2**16 - 1
# The widest digit of the radix sort, whose counts should stay in the fastest cache.
DIGIT_BITS = 11
# The most counts, one for each bucket and class, that a sweep keeps for a column.
MAX_COUNTS = 1024
# The most buckets of sums that a sweep keeps for a column.
MAX_BUCKETS = 512
# With more classes, the ceilings of buckets are too high to be worth the time.
MAX_BUCKETED_CLASSES = 16
# The largest size of a node whose columns are sorted in lanes. It is a power of two.
MAX_SORTED_ROWS = 4096
# A column's *role* in a node says whether none, some or all of the node's subsets may cut it. So no
# subset takes a cut that is worse than a required column's.
UNWANTED, OPTIONAL, REQUIRED = 0, 1, 2
# The integers that a `gini.Cut` and a `nodes.Node` take up in a row of an array.
_CUT_FIELDS, _NODE_FIELDS = 5, 14
# Ctrl-C cannot stop one call of NumPy or of a kernel, so each call ranks about so many cells.
_CELLS_PER_CALL = 2**20

BITS_OF_MASKS = (np.arange(2**WIDTH)[:, np.newaxis] >> np.arange(WIDTH)) & 1
PARTITION_PICKS = BITS_OF_MASKS.argsort(kind="stable").astype(np.int32)
# These two say which lane of a bundle each slot holds, and the reverse (see candidate_cuts.py).
_PERIODS = np.array([1 << max(mask.bit_count() - 1, 0).bit_length() for mask in range(2**WIDTH)])
_SLOT_LANES = np.take_along_axis(PARTITION_PICKS[::-1], np.arange(WIDTH) % _PERIODS[:, None], 1)
_LANE_SLOTS = (BITS_OF_MASKS.cumsum(axis=1) - BITS_OF_MASKS).astype(np.int32)
_SLOT_LANES[_PERIODS == WIDTH] = _LANE_SLOTS[_PERIODS == WIDTH] = np.arange(WIDTH)


class Table(NamedTuple):
    """A Table holds the data, with each column coded as the ranks of its distinct values."""

    ranks: NDArray  # [row, column]; the narrower its type, the more lanes an instruction takes
    flat_ranks: NDArray  # the same memory, row after row
    values: NDArray[np.float64]  # column c's rank r is values[value_starts[c] + r]; padded
    value_starts: NDArray[np.int64]  # [column]
    labels: NDArray[np.int32]  # [row]: its class, or the rank of its number
    numbers: NDArray[np.float64]  # [row]: as `CompiledLoss.truths`
    weights: NDArray[np.float64]  # [row]: the user's weight, or 1
    row_units: NDArray[np.int64]  # [row]: what it adds if its label is wrong
    is_numeric: bool  # whether the target is a number
    is_balanced: bool  # whether all classes are to weigh the same
    n_outputs: int  # the number of classes, or 1 for numbers
    max_depth: int
    min_leaf: int


class Fit(NamedTuple):
    """A Fit holds one split's rows, with the columns in use packed into *tracks*.

    WIDTH tracks make a *bundle*, and each is one lane of its vectors. If there are several
    bundles, a *spare* one follows them, for the nodes that need no more than WIDTH tracks.

    Training rows are numbered in class order. Splitting a node keeps that order, so each class of
    a node is one *run* of its rows. Numbers are in rising order, and all make one run.

    A node's rows are listed in one *level* of `rows`, and its children's in another. Training rows
    come first and have these numbers. Test rows follow, and keep their numbers in the table. The
    last level is scratch space.

    A forest may draw a row several times for one tree. It is listed once, and counts that often in
    the *size* of a node, of a class and of a side.
    """

    ranks: NDArray  # [bundle, training row x WIDTH + lane]
    flat_ranks: NDArray  # the same memory, bundle after bundle
    rank_offsets: NDArray[np.int64]  # [lane of the spare bundle]: where its track begins there
    labels: NDArray[np.int32]  # [training row]
    label_ends: NDArray[np.uint32]  # [training row]: the first that has a higher label
    draws: NDArray[np.uint32] | None  # [training row]: how often it was drawn; None in a plain tree
    columns: NDArray[np.int64]  # [track]: its column of the table
    bits: NDArray[np.int64]  # [track]: its bit in a subset's code, or 0 if every subset holds it
    tie_ranks: NDArray[np.int64]  # [track]: of two equal cuts, that with the lower one wins
    first_fan_bit: int  # that of a fan's first subset, or 0 for subcubes
    predictions: NDArray[np.int32]  # [row of the table]; empty unless they are asked for
    test_of: NDArray[np.int64]  # [row of the table]: its place among the test rows
    rows: NDArray[np.uint32]  # [level, place]
    partition_picks: NDArray[np.int32]  # [mask as bits]: the false lanes in order, then the true
    stopped: NDArray[np.bool_]  # the scorer's flag; a large node looks at it between its columns


class Cuts(NamedTuple):
    """Cuts holds what the current node knows of its classes and its candidate cuts."""

    class_ends: NDArray[np.int64]  # [run]: where it ends in the node's rows
    weights: NDArray[np.float64]  # [run]: the weight of one row, if classes are balanced
    shares: NDArray[np.float64]  # [class]: its share of a leaf's weight
    bundles: NDArray[np.int64]  # the first track of each bundle that the node looks at
    is_listed: NDArray[np.bool_]  # [bundle]: whether a forest's node has it among those
    roles: NDArray  # [track]
    lowest: NDArray  # [track]: the lowest rank
    spans: NDArray  # [track]: the highest rank less the lowest
    slot_lanes: NDArray[np.int32]  # [wanted lanes as bits, lane]: the lane that its slot holds
    lane_slots: NDArray[np.int32]  # [wanted lanes as bits, lane]: its slot
    node_ranks: NDArray  # [place in the node x WIDTH + lane]: the rank in that lane's slot
    firsts: NDArray[np.int32]  # [track]: where its candidates begin, among its bundle's
    ends: NDArray[np.int32]  # [track]: where they end
    own_bits: NDArray[np.int64]  # [bundle]: a bit for each of 64 places that the first slot has
    top_scores: NDArray[np.float32]  # [track]: its best score, or 0 if it has no cut
    priorities: NDArray[np.int64]  # [track]: the higher, the earlier it is ranked
    # The next six describe the candidates, as candidate_cuts.py lays them out.
    ranks: NDArray  # the highest rank that goes left
    scores: NDArray[np.float32]
    weighted_scores: NDArray[np.float64]
    left_sizes: NDArray
    left_squares: NDArray  # the sum of the squared class counts on the left
    right_squares: NDArray
    ranking: NDArray[np.int64]  # [place, field of Cut]: the columns' best cuts, best first


class Sweep(NamedTuple):
    """A Sweep holds the room to sort a node's rows by one column, and to count their classes."""

    keys: NDArray[np.int64]  # [2, place]: each pass of the sort copies one half to the other
    digit_starts: NDArray[np.uint32]  # [digit]: where its next key goes
    class_sizes: NDArray[np.int64]  # [run]
    class_lefts: NDArray[np.int64]  # [run]: its rows on the left of the current cut
    buckets: NDArray[np.uint16]  # [place in the node, lane]: the row's bucket
    runs: NDArray[np.uint16]  # [place in the node]: the row's run
    counts: NDArray[np.int32]  # [bucket, run, lane]: the rows in all lower buckets
    ceilings: NDArray[np.float32]  # [bucket, lane]: no cut in it gains more
    floors: NDArray[np.float32]  # [lane]: a cut that gains less does not matter
    is_open: NDArray[np.uint8]  # [bucket]: whether it may hold the best cut


class Sums(NamedTuple):
    """Sums holds what the scores of variance.py are made of, and the current node's totals."""

    is_weighted: bool  # if not, every weight is 1
    weights: NDArray[np.float64]  # [training row]
    numbers: NDArray[np.float64]  # [training row]
    moments: NDArray[np.float64]  # [training row]; with classes, this is `weights` itself
    node_weight: NDArray[np.float64]  # [0]
    run_moments: NDArray[np.float64]  # [run]
    left_moments: NDArray[np.float64]  # [run]: those on the left of a sweep's cut
    right_moments: NDArray[np.float64]  # [run, lane]: those on the right of a tile of cuts
    buckets: NDArray[np.float64]  # [bucket, 0 or 1 + run, kind of total]: see variance_sweep.py
    stride: NDArray[np.float64]  # [0]: see lane_sort.py
    sorted_keys: NDArray[np.float64]  # [place, lane]


class Outputs(NamedTuple):
    """Outputs holds the loss that leaves hand their predictions to, and the room to do so."""

    loss: CompiledLoss
    units_if_wrong: NDArray[np.int64]  # [row]: what it adds if another class is taken for certain
    predictions: NDArray[np.float64]  # as `Cubes.outputs`
    scores: NDArray[np.float64]  # [test row, subset's place in the batch], if a tree needs scores
    ranking: Ranking


class Workspace(NamedTuple):
    """A Workspace holds all that one thread writes while it grows trees."""

    fit: Fit
    cuts: Cuts
    sweep: Sweep
    stack: NDArray[np.int64]  # [place, field of Node]: the nodes that wait to be grown


@inline
def as_int(number: np.integer) -> int:
    """Convert to a signed 64-bit integer. In compiled code, `int` alone would keep the type."""
    return int(np.int64(number))


@inline
def times_drawn(draws: NDArray | None, row: int) -> int:
    """Return how often a training row counts, given `Fit.draws`."""
    return 1 if draws is None else as_int(draws[row])


@inline
def size_of(draws: NDArray | None, rows: NDArray) -> int:
    """Count some training rows, each as often as it was drawn."""
    size = 0
    for row in rows:
        size += times_drawn(draws, row)
    return size


def make_table(
    X: NDArray,
    labels: NDArray,
    n_outputs: int,
    loss: CompiledLoss,
    is_balanced: bool,
    max_depth: int,
    min_leaf: int,
) -> Table:
    """Code the data as ranks, with a missing value below all others."""
    ranks = np.empty(X.shape, np.uint16 if len(X) <= MAX_NARROW_ROWS else np.int32)
    values = np.empty(X.size)
    value_starts = np.zeros(X.shape[1] + 1, np.int64)
    for block in blocks(X.shape[1], max(1, _CELLS_PER_CALL // len(X))):
        raise_if_stopped()
        columns = np.ascontiguousarray(X[:, block].T)
        columns = np.where(np.isnan(columns), -np.inf, columns)
        _rank_values(columns, columns.argsort(axis=1), block.start, ranks, values, value_starts)
    return Table(
        ranks=ranks,
        flat_ranks=ranks.ravel(),
        values=np.append(values[: value_starts[-1]], np.zeros(WIDE)),
        value_starts=value_starts,
        labels=labels.astype(np.int32),
        numbers=loss.truths,
        weights=loss.weights,
        row_units=loss.row_units.astype(np.int64),
        is_numeric=loss.needs == Needs.VALUE,
        is_balanced=is_balanced,
        n_outputs=n_outputs,
        max_depth=max_depth,
        min_leaf=min_leaf,
    )


@kernel
def _rank_values(
    columns: NDArray,
    sorted_rows: NDArray,
    first_column: int,
    ranks: NDArray,
    values: NDArray,
    value_starts: NDArray,
) -> None:
    """Fill a Table's `ranks`, `values` and `value_starts`, for the columns from the first on."""
    n_values = value_starts[first_column]
    for place in range(len(columns)):
        column = first_column + place
        for row in sorted_rows[place]:
            value = columns[place, row]
            if n_values == value_starts[column] or value != values[n_values - 1]:
                values[n_values] = value
                n_values += 1
            ranks[row, column] = n_values - 1 - value_starts[column]
        value_starts[column + 1] = n_values


def aligned_zeros(length: int, dtype: DTypeLike) -> NDArray:
    """Return zeros that begin at a cache line, so that no vector of them lies across two."""
    n_floats = math.ceil(length * np.dtype(dtype).itemsize / np.dtype(np.float64).itemsize)
    return aligned(n_floats).view(dtype)[:length]


def make_workspace(table: Table, n_rows: int, free_bits: int, cubes: Cubes) -> Workspace:
    """Make room for splits of up to `n_rows` rows, and subcubes of 2**`free_bits` subsets."""
    n_bundles = math.ceil(max(cubes.columns.shape[1], 1) / WIDTH)
    n_bundles += n_bundles > 1  # the spare one
    n_tracks = n_bundles * WIDTH
    n_candidates = n_bundles * CANDIDATES_PER_BUNDLE
    n_classes = table.n_outputs
    rank_type = table.ranks.dtype
    signed_rank_type = np.int16 if rank_type == np.uint16 else np.int32
    count_type = np.uint32 if rank_type == np.uint16 else np.int64  # it must hold a squared count
    # The root has a pair of levels, and only a fork of at most half the subsets takes another.
    n_levels = 2 * (free_bits + 1) + 1
    ranks = np.zeros((n_bundles, (n_rows + 1) * WIDTH), rank_type)
    fit = Fit(
        ranks=ranks,
        flat_ranks=ranks.ravel(),
        rank_offsets=np.zeros(WIDTH, np.int64),
        labels=np.zeros(n_rows, np.int32),
        label_ends=np.zeros(n_rows, np.uint32),
        draws=None,
        columns=np.zeros(n_tracks, np.int64),
        bits=np.zeros(n_tracks, np.int64),
        tie_ranks=np.zeros(n_tracks, np.int64),
        first_fan_bit=2**cubes.free if cubes.are_fans else 0,
        predictions=cubes.predictions,
        test_of=np.zeros(len(table.labels), np.int64),
        rows=np.zeros((n_levels, n_rows + DEPTH * WIDTH), np.uint32),
        partition_picks=PARTITION_PICKS,
        stopped=cubes.stopped,
    )
    cuts = Cuts(
        class_ends=np.zeros(n_classes + 1, np.int64),
        weights=np.zeros(n_classes),
        shares=np.zeros(n_classes),
        bundles=np.arange(n_bundles + 1) * WIDTH,
        is_listed=np.zeros(n_bundles, bool),
        roles=np.zeros(n_tracks, rank_type),
        lowest=np.zeros(n_tracks, rank_type),
        spans=np.zeros(n_tracks, rank_type),
        slot_lanes=_SLOT_LANES,
        lane_slots=_LANE_SLOTS,
        node_ranks=aligned_zeros(n_rows * WIDTH, signed_rank_type),
        firsts=np.zeros(n_tracks, np.int32),
        ends=np.zeros(n_tracks, np.int32),
        own_bits=np.ones(n_bundles, np.int64),
        top_scores=np.zeros(n_tracks, np.float32),
        priorities=np.zeros(n_tracks, np.int64),
        ranks=aligned_zeros(n_candidates, signed_rank_type),
        scores=aligned_zeros(n_candidates, np.float32),
        weighted_scores=np.empty(n_candidates),
        left_sizes=aligned_zeros(n_candidates, count_type),
        left_squares=aligned_zeros(n_candidates, count_type),
        right_squares=aligned_zeros(n_candidates, count_type),
        ranking=np.zeros((n_tracks, _CUT_FIELDS), np.int64),
    )
    sweep = Sweep(
        keys=np.empty((2, n_rows + 1), np.int64),
        digit_starts=np.zeros(2**DIGIT_BITS, np.uint32),
        class_sizes=np.zeros(n_classes, np.int64),
        class_lefts=np.zeros(n_classes, np.int64),
        buckets=np.empty((n_rows, WIDTH), np.uint16),
        runs=np.empty(n_rows, np.uint16),
        counts=np.empty(2 * MAX_COUNTS * WIDTH, np.int32),
        ceilings=np.empty(MAX_COUNTS * WIDTH, np.float32),
        floors=np.empty(WIDTH, np.float32),
        is_open=np.empty(MAX_COUNTS, np.uint8),
    )
    # Nodes wait only beside a fork of at most half the subsets, or a child of half the rows.
    most_waiting = (free_bits + 2) * (n_tracks + n_rows.bit_length() + 2)
    return Workspace(fit, cuts, sweep, np.zeros((most_waiting, _NODE_FIELDS), np.int64))


def make_sums(table: Table, n_train: int, is_weighted: bool) -> Sums:
    """Make room for the weights and the moments of up to `n_train` training rows."""
    weights = np.ones(n_train)
    return Sums(
        is_weighted=is_weighted,
        weights=weights,
        numbers=np.zeros(n_train),
        moments=np.zeros(n_train) if table.is_numeric else weights,
        node_weight=np.zeros(1),
        run_moments=np.zeros(table.n_outputs),
        left_moments=np.zeros(table.n_outputs),
        right_moments=aligned(table.n_outputs, DEPTH * WIDTH),
        buckets=aligned(MAX_BUCKETS + 1, 1 + min(table.n_outputs, MAX_BUCKETED_CLASSES), 2),
        stride=np.zeros(1),
        sorted_keys=aligned(min(2 * n_train + GROUP, MAX_SORTED_ROWS), WIDTH),
    )
