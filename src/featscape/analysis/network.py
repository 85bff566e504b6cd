"""A local optima network is held as flat arrays, and handed out as a NetworkX graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.subsets import bitstring, features_of

if TYPE_CHECKING:
    import networkx as nx

# The most subsets that the escape edges of one optimum may try, or in a capped space those of all.
MAX_ESCAPES = 10**7


@dataclass(frozen=True, eq=False)
class Network:
    """A network holds the best optima of a landscape and the weighted edges between them.

    Attributes:
        n: The number of features.
        edges: The kind of edge: `basin`, `near`, `escape` or `sampled`.
        distance: How many bits a `near` or `escape` edge may span.
        total_optima: How many optima there are, including those that are not nodes.
        nodes: The columns of a table with a row for each node, best first.
        source: The row of `nodes` at which each edge starts.
        target: The row at which it ends.
        weight: The share of its source's moves that take it.
    """

    n: int
    edges: str
    distance: int | None
    total_optima: int
    nodes: dict[str, NDArray]
    source: NDArray
    target: NDArray
    weight: NDArray

    def near(self, distance: int) -> "Network":
        """Keep only the edges between optima that are at most `distance` bits apart."""
        subsets = self.nodes["subset"]
        keep = np.bitwise_count(subsets[self.source] ^ subsets[self.target]) <= distance
        return replace(
            self,
            edges="near",
            distance=distance,
            source=self.source[keep],
            target=self.target[keep],
            weight=self.weight[keep],
        )

    def to_networkx(self, feature_names: Sequence[str]) -> "nx.DiGraph":
        """Build a graph whose nodes are subset indices, with attributes that GraphML can hold."""
        import networkx as nx

        graph = nx.DiGraph(n=self.n, edges=self.edges, total_optima=self.total_optima)
        if self.distance is not None:
            graph.graph["distance"] = self.distance
        columns = {name: column.tolist() for name, column in self.nodes.items()}
        subsets = columns.pop("subset")
        columns["bits"] = [bitstring(subset, self.n) for subset in subsets]
        columns["features"] = [", ".join(features_of(subset, feature_names)) for subset in subsets]
        for row, subset in enumerate(subsets):
            graph.add_node(subset, **{name: column[row] for name, column in columns.items()})
        sources = self.nodes["subset"][self.source].tolist()
        targets = self.nodes["subset"][self.target].tolist()
        graph.add_weighted_edges_from(zip(sources, targets, self.weight.tolist(), strict=True))
        return graph


class Transitions(NamedTuple):
    """Transitions count the moves along each edge, and all the moves from each node."""

    source: NDArray
    target: NDArray
    moves_along: NDArray
    moves_from: NDArray

    def network(
        self, n: int, edges: str, distance: int | None, total_optima: int, nodes: dict[str, NDArray]
    ) -> Network:
        """Return the network with these edges. The arguments are its other attributes."""
        weight = self.moves_along / self.moves_from[self.source]
        return Network(n, edges, distance, total_optima, nodes, self.source, self.target, weight)
