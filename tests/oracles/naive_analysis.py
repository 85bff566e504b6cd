"""Define the landscape's optima, basins and networks, slowly and obviously."""

from collections import Counter
from fractions import Fraction
from math import nan

import networkx as nx
import numpy as np


def energies(totals, denominator, epsilon, with_empty):
    """Map each solution to its exact energy."""
    return {
        subset: Fraction(str(total)) / denominator + Fraction(epsilon) * subset.bit_count()
        for subset, total in enumerate(totals.tolist())
        if subset or with_empty
    }


def neighbours(subset, energy):
    """List the solutions one bit away, leftmost bit first."""
    flipped = (subset ^ (1 << bit) for bit in reversed(range(max(energy).bit_length())))
    return [other for other in flipped if other in energy]


def local_optima(energy):
    """List the solutions that no neighbour beats."""
    return [b for b in energy if all(energy[b] <= energy[o] for o in neighbours(b, energy))]


def global_optima(energy):
    """List the solutions with the lowest energy."""
    lowest = min(energy.values())
    return [b for b in energy if energy[b] == lowest]


def strict_optima(energy):
    """List the solutions that beat every neighbour."""
    return [b for b in energy if all(energy[b] < energy[o] for o in neighbours(b, energy))]


def plateaus(energy):
    """List the sets of equal optima that one-bit moves connect."""
    graph = nx.empty_graph(local_optima(energy))
    for b in list(graph):
        level = [o for o in neighbours(b, energy) if o in graph and energy[o] == energy[b]]
        graph.add_edges_from((b, other) for other in level)
    return list(nx.connected_components(graph))


def climb(subset, energy):
    """Move to the best neighbour while that is better, and return the end."""
    while True:
        best = min(neighbours(subset, energy), key=energy.get, default=subset)
        if energy[best] >= energy[subset]:
            return subset
        subset = best


def lon(energy, edges, distance):
    """Map each edge of the local optima network to its weight."""
    basin = {b: climb(b, energy) for b in energy}
    weights = {}
    for optimum in local_optima(energy):
        if edges == "escape":
            reached = [b for b in energy if 1 <= (b ^ optimum).bit_count() <= distance]
        else:
            reached = [o for b in energy if basin[b] == optimum for o in neighbours(b, energy)]
        for target, count in Counter(basin[b] for b in reached).items():
            if edges != "near" or (optimum ^ target).bit_count() <= distance:
                weights[optimum, target] = count / len(reached)
    return weights


def pearson(pairs):
    """Return the correlation of some pairs of numbers, or NaN if either side is constant."""
    if len({x for x, _ in pairs}) < 2 or len({y for _, y in pairs}) < 2:
        return nan
    return np.corrcoef(np.array(pairs, float).T)[0, 1]


def share(flags):
    """Return the share of the flags that are set, or NaN if there are none."""
    return sum(flags) / len(flags) if flags else nan
