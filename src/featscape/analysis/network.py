"""A local optima network as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from featscape.core.subsets import bitstring, features_of

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False)
class Network:
    """The best optima, best first, with edges whose ends are row numbers of `nodes`."""

    n: int
    edges: str
    distance: int | None
    total_optima: int
    nodes: dict[str, NDArray]
    source: NDArray
    target: NDArray
    weight: NDArray

    def near(self, distance: int) -> "Network":
        """The edges between optima that are at most `distance` bits apart."""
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
        """Nodes are subset indices. Every attribute is of a type that GraphML can hold."""
        import networkx as nx

        graph = nx.DiGraph(n=self.n, edges=self.edges, total_optima=self.total_optima)
        if self.distance is not None:
            graph.graph["distance"] = self.distance
        columns = {name: column.tolist() for name, column in self.nodes.items()}
        subsets = columns.pop("subset")
        columns["bits"] = [bitstring(subset, self.n) for subset in subsets]
        columns["features"] = [", ".join(features_of(s, feature_names)) for s in subsets]
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        graph.add_nodes_from(zip(subsets, rows, strict=True))
        ends = self.nodes["subset"][[self.source, self.target]].tolist()
        graph.add_weighted_edges_from(zip(*ends, self.weight.tolist(), strict=True))
        return graph
