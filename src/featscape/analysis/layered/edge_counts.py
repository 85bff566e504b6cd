"""Count the moves between the best basins of a layered terrain, in one pass.

A basin's *label* is the rank of its optimum. All the basins that are no nodes share the last label.

A flip joins a face to one of its extensions, and a swap joins two extensions of one face. So one
table gives both: E[f, j] counts the extensions of face f in basin j. The flips from basin i up to
basin j are the sum of E[f, j] over the faces f in basin i. The swaps are the sum over all faces of
E[f, i] x E[f, j], less those of a subset with itself. For flips alone, the faces of one basin can
share a row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from featscape.analysis.layered.faces import face_of
from featscape.analysis.layered.layered_terrain import LayeredTerrain
from featscape.analysis.layered.layers import Surroundings
from featscape.analysis.layered.neighbours import by_size, count_within, exchanges, within
from featscape.analysis.network import MAX_ESCAPES, Transitions
from featscape.core import subsets
from featscape.core.blas import one_thread
from featscape.core.compiling import kernel
from featscape.core.errors import FeatscapeError
from featscape.core.limits import MAX_EDGES
from featscape.core.subsets import blocks

# The table is a full array up to these sizes, and beyond them a sparse one, which is far slower.
_MAX_FULL_NODES = 1024
_MAX_FULL_BYTES = 2**30
_MAX_SPARSE_ENTRIES = 2**26
# A table with more cells than this has narrow ones, if they can hold its counts.
_MAX_WIDE_CELLS = 2**22
# Under flips, most subsets add to the same few cells. Each cell then has this many counters, which
# consecutive subsets take in turns, so that none waits for the one before it.
_COUNTERS = 4


class _Labeller:
    """A labeller finds the basins of the subsets of a batch."""

    def __init__(self, terrain: LayeredTerrain, optima: NDArray) -> None:
        self._descent = terrain.descent
        self._slot_labels = terrain.descent.slot_labels(optima)
        self._ranks = np.argsort(optima)
        self._optima = optima[self._ranks]

    def labels(self, around: Surroundings) -> NDArray[np.int64]:
        """Return the label of each subset of a batch of consecutive ids."""
        labels = self._slot_labels.take(self._descent.moves(around))
        here = _among(self._optima, around)
        labels[self._optima[here] - around.ids[0]] = self._ranks[here]
        return labels


def _among(ids: NDArray, around: Surroundings) -> slice:
    """Return the part of some sorted ids that lies in a batch of consecutive ones."""
    return slice(*np.searchsorted(ids, [around.ids[0], around.ids[-1] + 1]))


def swap_table_bytes(held: int, n: int, nodes: int) -> int:
    """Return the memory of the full table of swaps, for so many subsets below the cap."""
    return min(held * (nodes + 1) * np.min_scalar_type(n).itemsize, _MAX_FULL_BYTES)


def most_held_for_swaps(n: int, nodes: int) -> int:
    """Return how many subsets below the cap are sure to fit the table of swaps, full or sparse."""
    in_sparse = _MAX_SPARSE_ENTRIES // min(n, nodes + 1)
    if nodes > _MAX_FULL_NODES:
        return in_sparse
    return max(in_sparse, _MAX_FULL_BYTES // swap_table_bytes(1, n, nodes))


class BasinEdges:
    """This visitor counts the moves from the members of some optima's basins."""

    def __init__(self, terrain: LayeredTerrain, optima: NDArray) -> None:
        self._layers, self._nodes = terrain.layers, len(optima)
        self._labeller = _Labeller(terrain, optima)
        self._with_swaps = terrain.neighbourhood == "swap"
        held, labels = self._layers.held, self._nodes + 1
        # An empty subset that is no solution keeps the label after the last.
        self._held_labels = np.full(held, labels)
        self._row_of = np.arange(held) if self._with_swaps else self._held_labels
        shape = (held if self._with_swaps else labels + 1, labels)
        dtype = np.dtype(np.int64)
        if self._with_swaps and held * labels > _MAX_WIDE_CELLS:
            dtype = np.min_scalar_type(terrain.n)
        is_full = self._nodes <= _MAX_FULL_NODES
        is_full &= shape[0] * shape[1] * dtype.itemsize <= _MAX_FULL_BYTES
        counters = 1 if self._with_swaps else _COUNTERS
        self._table: Any = (
            np.zeros((*shape, counters), dtype) if is_full else sparse.csr_array(shape)
        )
        self._unmerged: list[NDArray] = []

    def visit(self, around: Surroundings) -> None:
        """Count one batch. A face has a lower id than its extensions, so its label is known."""
        labels = self._labeller.labels(around)
        if around.ids[0] < self._layers.held:
            is_face = (around.ids >= self._layers.first_solution) & (around.ids < self._layers.held)
            self._held_labels[around.ids[is_face]] = labels[is_face]
        if isinstance(self._table, np.ndarray):
            _count_extensions(*around.runs, labels, self._row_of, self._table)
            return
        for rows in by_size(self._layers.space, around.ids):
            faces = exchanges(self._layers.space, around.ids[rows], dropped=1, added=0)
            columns = np.repeat(labels[rows], faces.shape[1])
            self._unmerged.append(np.stack([self._row_of[faces.ravel()], columns]))
        if sum(part.shape[1] for part in self._unmerged) > max(subsets.BLOCK, self._table.nnz // 4):
            self._merge()

    def _merge(self) -> None:
        """Add the cells that were noted since the last time to the sparse table."""
        if self._unmerged:
            rows, columns = np.hstack(self._unmerged)
            self._unmerged = []
            cells = (np.ones(len(rows)), (rows, columns))
            self._table = self._table + sparse.csr_array(cells, self._table.shape)
            _refuse_over(self._table.nnz, _MAX_SPARSE_ENTRIES)

    @one_thread()  # these products are too small to gain from more
    def transitions(self) -> Transitions:
        """Return the moves along each edge, once the whole space has been visited."""
        self._merge()
        rows, labels = self._table.shape[:2]
        row_labels = self._held_labels if self._with_swaps else np.arange(rows)
        is_full = isinstance(self._table, np.ndarray)
        moves: Any = np.zeros((labels, labels)) if is_full else sparse.csr_array((labels, labels))
        for block in blocks(rows, max(1, subsets.BLOCK // labels) if is_full else None):
            # Floats hold these counts exactly, and multiply far faster.
            part = self._table[block]
            if is_full:
                part = part.sum(axis=2, dtype=np.float64)
            length = block.stop - block.start
            cells = (np.ones(length), (row_labels[block], np.arange(length)))
            upwards = (sparse.csr_array(cells, (labels + 1, length)) @ part)[:labels]
            moves = moves + upwards + upwards.T
            if self._with_swaps:
                moves = moves + part.T @ part - sparse.diags_array(part.sum(axis=0))
            if not is_full:
                _refuse_over(moves.nnz, _MAX_SPARSE_ENTRIES)
        return _transitions_of(sparse.csr_array(moves), self._nodes)


@kernel
def _count_extensions(
    bounds: NDArray,
    sizes: NDArray,
    faces: NDArray,
    labels: NDArray,
    row_of: NDArray,
    table: NDArray,
) -> None:
    """Add 1 to table[row_of[f], labels[s]] for each face f of each subset s."""
    turns = table.shape[2] - 1  # a mask, since the counters are a power of two
    for run in range(len(sizes)):
        start, size = bounds[run], sizes[run]
        for place in range(size):
            for offset in range(bounds[run + 1] - start):
                row = row_of[face_of(faces, run, size, place, offset)]
                label = labels[np.uint64(start + offset)]
                table[np.uint64(row), np.uint64(label), np.uint64(offset & turns)] += 1


def count_escapes(terrain: LayeredTerrain, optima: NDArray, distance: int) -> int:
    """Count the subsets that the escape edges of some optima would try, in all."""
    space = terrain.layers.space
    of_size = np.bincount(space.sizes(optima)).tolist()
    return sum(count * count_within(space, size, distance) for size, count in enumerate(of_size))


class EscapeEdges:
    """This visitor finds the basins of the solutions 1 to `distance` bits from some optima."""

    def __init__(self, terrain: LayeredTerrain, optima: NDArray, distance: int) -> None:
        if count_escapes(terrain, optima, distance) > MAX_ESCAPES:
            raise FeatscapeError(
                f"distance {distance} reaches over {MAX_ESCAPES:,} subsets from these "
                f"{len(optima):,} optima together; lower it, or max_nodes"
            )
        space, self._nodes = terrain.layers.space, len(optima)
        self._labeller = _Labeller(terrain, optima)
        parts = []
        for nodes in by_size(space, optima):
            rows = within(space, optima[nodes], distance)
            parts.append(np.stack([np.repeat(nodes, rows.shape[1]), rows.ravel()]))
        sources, reached = np.hstack(parts)
        order = np.argsort(reached)
        order = order[reached[order] >= terrain.layers.first_solution]
        self._sources, self._reached = sources[order].astype(np.int32), reached[order]
        self._targets = np.empty_like(self._sources)

    def visit(self, around: Surroundings) -> None:
        """Label those of one batch that are reached."""
        here = _among(self._reached, around)
        if here.stop > here.start:
            labels = self._labeller.labels(around)
            self._targets[here] = labels[self._reached[here] - around.ids[0]]

    def transitions(self) -> Transitions:
        """Return the escapes along each edge, once the whole space has been visited."""
        cells = (np.ones(len(self._sources)), (self._sources, self._targets))
        return _transitions_of(sparse.csr_array(cells, (self._nodes + 1,) * 2), self._nodes)


def _transitions_of(moves: sparse.csr_array, nodes: int) -> Transitions:
    """Read the edges between the nodes from a table of the moves between all the labels."""
    edges = moves[:nodes, :nodes].tocoo()
    edges.sum_duplicates()  # this also sorts them
    edges.eliminate_zeros()
    _refuse_over(edges.nnz, MAX_EDGES)
    source, target = edges.row.astype(np.int64), edges.col.astype(np.int64)
    return Transitions(source, target, edges.data, moves.sum(axis=1)[:nodes])


def _refuse_over(entries: int, limit: int) -> None:
    if entries > limit:
        raise FeatscapeError(
            "this network has too many edges to count; keep only the best optima, with a lower "
            "max_nodes"
        )
