"""Define optima, basins and networks in any set of subsets, with flips or with swaps too."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

import networkx as nx


def subsets_up_to(n, max_size):
    """List the subsets of up to `max_size` features, by size and then by index."""
    chosen = (bits for size in range(max_size + 1) for bits in combinations(range(n), size))
    subsets = [sum(1 << bit for bit in bits) for bits in chosen]
    return sorted(subsets, key=lambda subset: (subset.bit_count(), subset))


class Terrain:
    """The solutions of a landscape, with their exact energies and their neighbours in order."""

    def __init__(self, land, epsilon, neighbourhood):
        subsets = subsets_up_to(land.n, land.space.max_size) if land.is_capped else range(2**land.n)
        self.energy = {
            b: Fraction(str(total)) / land.denominator + Fraction(epsilon) * b.bit_count()
            for b, total in zip(subsets, land.totals.tolist(), strict=True)
            if b or land.with_empty
        }
        leftmost_first = [1 << bit for bit in reversed(range(land.n))]
        self.neighbours = {}
        for b in self.energy:
            reached = [b ^ bit for bit in leftmost_first]
            if neighbourhood == "swap":
                own = [bit for bit in leftmost_first if b & bit]
                reached += [b ^ out ^ new for out in own for new in leftmost_first if not b & new]
            self.neighbours[b] = [other for other in reached if other in self.energy]
        self.basin = {b: self.descend(b) for b in self.energy}
        self.ranked = sorted(self.energy, key=lambda b: (self.energy[b], b.bit_count(), b))
        self.optima = [b for b in self.ranked if self.basin[b] == b]
        self.best = [b for b in self.optima if self.energy[b] == self.energy[self.optima[0]]]

    def descend(self, b):
        """Move to the first best neighbour while that is better, and return the end."""
        while True:
            best = min(self.neighbours[b], key=self.energy.get, default=b)
            if self.energy[best] >= self.energy[b]:
                return b
            b = best

    def is_strict(self, b):
        return all(self.energy[b] < self.energy[other] for other in self.neighbours[b])

    def distance(self, b):
        return min((b ^ best).bit_count() for best in self.best)

    def plateaus(self):
        return nx.number_connected_components(nx.Graph(self.neighbours).subgraph(self.optima))

    def lon(self, edges, distance):
        """Map each edge of the local optima network to its weight."""
        weights = {}
        for optimum in self.optima:
            if edges == "escape":
                reached = [b for b in self.energy if 1 <= (b ^ optimum).bit_count() <= distance]
            else:
                members = [b for b in self.energy if self.basin[b] == optimum]
                reached = [other for b in members for other in self.neighbours[b]]
            for target, count in Counter(self.basin[b] for b in reached).items():
                if edges != "near" or (optimum ^ target).bit_count() <= distance:
                    weights[optimum, target] = count / len(reached)
        return weights
