"""Define Pareto local optima, their networks and the hypervolume, straight from domination."""

from collections import Counter
from fractions import Fraction

import networkx as nx
from naive_layers import Terrain


class Objectives:
    """The Pareto local optima of a landscape, with their ranks and both of their networks."""

    def __init__(self, land, neighbourhood):
        terrain = Terrain(land, 0, neighbourhood)
        self.n, self.error = land.n, terrain.energy
        optima = [b for b in self.error if self.is_undominated(b, terrain.neighbours[b])]
        self.front = [b for b in self.error if self.is_undominated(b, self.error)]

        self.rank, rest, rank = {}, set(optima), 1
        while rest:
            layer = {b for b in rest if self.is_undominated(b, rest)}
            self.rank |= dict.fromkeys(layer, rank)
            rest, rank = rest - layer, rank + 1
        self.optima = sorted(optima, key=lambda b: (self.rank[b], b.bit_count(), b))

        self.network = nx.Graph(terrain.neighbours).subgraph(optima)
        level = nx.Graph((a, b) for a, b in self.network.edges if self.rank[a] == self.rank[b])
        level.add_nodes_from(optima)
        self.leader = {
            b: min(nx.node_connected_component(level, b), key=self.optima.index) for b in optima
        }
        steps = [ends for ends in self.network.to_directed().edges if self.is_no_worse(*ends)]
        self.weights = Counter(
            (self.leader[a], self.leader[b]) for a, b in steps if self.rank[a] != self.rank[b]
        )
        self.sinks = set(self.leader.values()) - {source for source, _ in self.weights}
        backwards = nx.DiGraph((b, a) for a, b in steps)
        backwards.add_nodes_from(optima)
        self.reaching = set(self.front).union(*(nx.descendants(backwards, b) for b in self.front))

    def is_no_worse(self, source, target):
        return self.rank[target] <= self.rank[source]

    def point(self, b):
        return b.bit_count(), self.error[b]

    def is_undominated(self, b, others):
        size, error = self.point(b)
        points = map(self.point, others)
        return not any(s <= size and e <= error and (s, e) != (size, error) for s, e in points)

    def hypervolume(self, reference=1):
        """Add up a strip for each size, from the lowest error so far to the reference."""
        strips = (
            min([reference, *(self.error[b] for b in self.error if b.bit_count() <= size)])
            for size in range(self.n)
        )
        return float(sum(Fraction(reference) - lowest for lowest in strips) / self.n)

    def metrics(self):
        pieces = list(nx.connected_components(self.network.subgraph(self.front)))
        joined = set().union(*(nx.node_connected_component(self.network, b) for b in self.front))
        return {
            "optima": len(self.optima),
            "edges": self.network.number_of_edges(),
            "components": nx.number_connected_components(self.network),
            "compressed_nodes": len(set(self.leader.values())),
            "compressed_edges": len(self.weights),
            "sinks": len(self.sinks),
            "reach_front": len(self.reaching) / len(self.optima),
            "joined_to_front": len(joined) / len(self.optima),
            "front_subsets": len(self.front),
            "front_components": len(pieces),
            "front_points": len(set(map(self.point, self.front))),
            "connected_points": max(len(set(map(self.point, piece))) for piece in pieces),
            "hypervolume": self.hypervolume(),
        }
