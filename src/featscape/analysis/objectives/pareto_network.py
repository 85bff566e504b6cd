"""Join the Pareto local optima that are neighbours, compress that network, and measure it.

A flip joins an optimum to one of its faces. A swap joins two optima that have a face in common.
Neither of those dominates the other, so they tie, and all the optima around one face have one rank.
A chain through them therefore merges the same nodes as all their pairs, which are only counted.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from featscape.analysis.layered.neighbours import by_size, exchanges
from featscape.analysis.objectives.pareto_optima import FRONT_RANK, ParetoOptima
from featscape.core.limits import refuse_too_much_memory
from featscape.core.spaces import UpToSize
from featscape.core.subsets import blocks, single_features

# A network takes up to about this much memory for each face of each optimum.
_BYTES_PER_FACE = 80
_OPTIMA_AT_ONCE = 2**16


class ParetoNetwork:
    """This network joins Pareto local optima, and merges the joined ones of equal rank.

    The merged optima are a *group*, which is a node of the compressed network. Groups are numbered
    in the order of their best optima.

    Attributes:
        optima: The nodes.
        flips: A column for each edge that a flip makes, with the rows of its two optima.
        group: The group of each optimum.
        leaders: The row of each group's first optimum, by size and then by index.
        compressed: By `[source, target]`, how many edges lead from a group to one of better rank.
    """

    def __init__(self, optima: ParetoOptima) -> None:
        needed = _BYTES_PER_FACE * int(optima.sizes.sum())
        refuse_too_much_memory(needed, "the network of the Pareto local optima")
        self.optima = optima
        self.flips = _find_flips(optima)
        self._around_faces, self._faces = _sort_by_face(optima)
        self.group, self.leaders = self._merge_equal_ranks()
        ends = self.group[self.flips]
        ends = ends[:, ends[0] != ends[1]]
        # Of two joined groups, the one with the lower number has the better rank.
        self.compressed = _adjacency(ends.max(axis=0), ends.min(axis=0), len(self.leaders))

    def _merge_equal_ranks(self) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Return the attributes `group` and `leaders`."""
        ranks, best_first = self.optima.ranks, self.optima.best_first
        level_flips = self.flips[:, ranks[self.flips[0]] == ranks[self.flips[1]]]
        one, other = np.hstack([level_flips, self._swaps_apart(1)])
        _, labels = connected_components(_adjacency(one, other, len(ranks)), directed=False)
        _, first_places = np.unique(labels[best_first], return_index=True)
        leaders = best_first[np.sort(first_places)]
        group_of_label = np.argsort(labels[leaders]).astype(np.int32)
        return group_of_label[labels], leaders

    def _swaps_apart(self, gap: int) -> NDArray[np.int32]:
        """Return the edges between the optima that lie `gap` places apart around a face."""
        places = np.flatnonzero(self._faces[gap:] == self._faces[:-gap])
        return self._around_faces[np.array([places, places + gap])]

    @cached_property
    def _optima_per_face(self) -> NDArray[np.int64]:
        return np.unique(self._faces, return_counts=True)[1]

    @property
    def edge_count(self) -> int:
        """Count the edges before compression."""
        swaps = self._optima_per_face * (self._optima_per_face - 1) // 2
        return self.flips.shape[1] + int(swaps.sum())

    def edges(self) -> NDArray[np.int32]:
        """Return a column for each edge before compression, with the rows of its two optima."""
        gaps = range(1, self._optima_per_face.max(initial=1))
        return np.hstack([self.flips, *map(self._swaps_apart, gaps)])

    @cached_property
    def _is_on_front(self) -> NDArray[np.bool_]:
        return self.optima.ranks[self.leaders] == FRONT_RANK

    @cached_property
    def group_columns(self) -> dict[str, NDArray]:
        """Return each group's `component`, and whether it `is_sink` and `reaches_front`."""
        front = np.flatnonzero(self._is_on_front)
        steps = dijkstra(self.compressed.T, indices=front, unweighted=True, min_only=True)
        return {
            "component": connected_components(self.compressed, directed=False)[1],
            "is_sink": np.diff(self.compressed.indptr) == 0,
            "reaches_front": np.isfinite(steps),
        }

    def measure(self) -> dict[str, float]:
        """Return the numbers that describe the network and its front."""
        component, is_sink, reaches_front = self.group_columns.values()
        is_joined_to_front = np.isin(component, component[self._is_on_front])
        front_rows = np.flatnonzero(self.optima.ranks == FRONT_RANK)
        # The front has one point at most for each size.
        front_sizes = self.optima.sizes[front_rows]
        group_of_point, _ = np.unique([self.group[front_rows], front_sizes], axis=1)
        return {
            "optima": len(self.group),
            "edges": self.edge_count,
            "components": int(component.max()) + 1,
            "compressed_nodes": len(self.leaders),
            "compressed_edges": self.compressed.nnz,
            "sinks": int(is_sink.sum()),
            "reach_front": float(reaches_front[self.group].mean()),
            "joined_to_front": float(is_joined_to_front[self.group].mean()),
            "front_subsets": len(front_rows),
            "front_components": int(self._is_on_front.sum()),
            "front_points": len(np.unique(front_sizes)),
            "connected_points": int(np.bincount(group_of_point).max()),
        }


def _adjacency(sources: NDArray, targets: NDArray, nodes: int) -> csr_array:
    """Return the matrix that counts the edges from each node to each other."""
    return csr_array((np.ones(len(sources)), (sources, targets)), shape=(nodes, nodes))


def _faces_of(optima: ParetoOptima) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int64]]]:
    """Yield every face of every optimum, a block at a time, as the optima's rows and the ids."""
    space = optima.space
    for block in blocks(len(optima.ids), _OPTIMA_AT_ONCE):
        ids, rows = optima.ids[block], np.arange(block.start, block.stop, dtype=np.int32)
        if isinstance(space, UpToSize):
            for of_size in by_size(space, ids):
                faces = exchanges(space, ids[of_size], dropped=1, added=0)
                yield np.repeat(rows[of_size], faces.shape[1]), faces.ravel()
        else:
            for feature in single_features(space.n):
                has_feature = (ids & feature) != 0
                yield rows[has_feature], ids[has_feature] ^ feature


def _find_flips(optima: ParetoOptima) -> NDArray[np.int32]:
    """Return a column of two rows for each optimum and each of its faces that is one too."""
    edges = []
    for rows, faces in _faces_of(optima):
        # A face has a lower id than its optimum, so its place is never past the end.
        face_rows = np.searchsorted(optima.ids, faces).astype(np.int32)
        is_optimum = optima.ids[face_rows] == faces
        edges.append(np.array([rows[is_optimum], face_rows[is_optimum]]))
    return np.hstack(edges)


def _sort_by_face(optima: ParetoOptima) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Return the pairs of an optimum's row and a face, by face. Flips need none of them."""
    if optima.neighbourhood != "swap":
        return np.empty(0, np.int32), np.empty(0, np.int64)
    rows, faces = map(np.concatenate, zip(*_faces_of(optima), strict=True))
    order = np.argsort(faces, kind="stable")
    return rows[order], faces[order]
