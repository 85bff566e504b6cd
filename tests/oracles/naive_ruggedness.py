"""Compute the extended measures from their definitions, on a dict of exact energies."""

from itertools import combinations, pairwise
from math import inf, nan, sqrt
from statistics import mean, pvariance

import naive_analysis as naive
import networkx as nx
import numpy as np
from scipy.stats import rankdata


def pearson(pairs):
    """Correlate exact numbers, or give NaN if either is constant."""
    if len({x for x, _ in pairs}) < 2 or len({y for _, y in pairs}) < 2:
        return nan
    xs, ys = zip(*pairs, strict=True)
    covariance = mean(x * y for x, y in pairs) - mean(xs) * mean(ys)
    return float(covariance) / sqrt(pvariance(xs) * pvariance(ys))


def ratio(part, whole):
    """Divide, giving NaN for nothing over nothing."""
    return float(part / whole) if whole else nan


def sign(number):
    """Return -1, 0 or 1."""
    return (number > 0) - (number < 0)


def flips(energy):
    """List the bits as powers of two."""
    return [1 << bit for bit in range(max(energy).bit_length())]


def squares(energy):
    """List the squares of solutions, as their corners: neither, one, other and both."""
    return [
        (b, b | i, b | j, b | i | j)
        for b in energy
        for i, j in combinations(flips(energy), 2)
        if not b & (i | j)
    ]


def parallel_effects(square, energy):
    """Return each feature's two effects in a square."""
    neither, one, other, both = (energy[b] for b in square)
    return [(one - neither, both - other), (other - neither, both - one)]


def epistasis(energy):
    """Classify every square, and correlate the parallel effects."""
    turns, surpluses, pairs = [], [], []
    for square in squares(energy):
        sides = parallel_effects(square, energy)
        pairs += sides
        if all(a and b for a, b in sides):
            turns.append(sum(a * b < 0 for a, b in sides))
            best = min(square, key=energy.get)
            diagonal = energy[best] + energy[best ^ square[0] ^ square[3]]
            surpluses.append(sign(sum(energy[b] for b in square) - 2 * diagonal))

    def gamma(pairs):
        return ratio(2 * sum(a * b for a, b in pairs), sum(a * a + b * b for a, b in pairs))

    return {
        "magnitude_epistasis": ratio(turns.count(0), len(turns)),
        "sign_epistasis": ratio(turns.count(1), len(turns)),
        "reciprocal_sign_epistasis": ratio(turns.count(2), len(turns)),
        "positive_epistasis": ratio(surpluses.count(1), len(turns)),
        "negative_epistasis": ratio(surpluses.count(-1), len(turns)),
        "tied_squares": 1 - ratio(len(turns), len(squares(energy))),
        "gamma": gamma(pairs),
        "gamma_star": gamma([(sign(a), sign(b)) for a, b in pairs]),
    }


def roughness_over_slope(energy):
    """Fit an additive model by least squares."""
    if len(set(energy.values())) == 1:
        return nan
    design = np.array([[1] + [bool(b & flip) for flip in flips(energy)] for b in energy], float)
    lowest = min(energy.values())
    values = np.array([float(value - lowest) for value in energy.values()])
    values /= values.max()
    fit = np.linalg.lstsq(design, values)[0]
    slope = np.abs(fit[1:]).mean()
    return sqrt(np.mean((values - design @ fit) ** 2)) / slope if slope > 1e-13 else inf


def improving_graph(energy):
    """Return the graph of the strictly improving moves."""
    graph = nx.empty_graph(energy, nx.DiGraph)
    for b in energy:
        graph.add_edges_from((b, o) for o in naive.neighbours(b, energy) if energy[o] < energy[b])
    return graph


def enhancing(energy):
    """Tell for each move between subsets with all their neighbours whether it enhances."""
    bits = flips(energy)
    whole = {b for b in energy if all(b ^ flip in energy for flip in bits)}
    return [
        mean(energy[b ^ i ^ j] - energy[b ^ j] for j in bits if j != i)
        < min(0, energy[b ^ i] - energy[b])
        for b in whole
        for i in bits
        if b ^ i in whole and len(bits) > 1
    ]


def effects(energy):
    """Measure the single moves, and the distribution of the energies."""
    gains = [(b, o, energy[b] - energy[o]) for b, o in improving_graph(energy).edges]
    centre, variance = mean(energy.values()), pvariance(energy.values())
    of_adding = [[energy[b | i] - energy[b] for b in energy if not b & i] for i in flips(energy)]
    spread = mean(sqrt(pvariance(each)) for each in of_adding) if variance else nan
    around = [
        (energy[b], mean(energy[o] for o in neighbours))
        for b in energy
        if (neighbours := naive.neighbours(b, energy))
    ]
    return {
        "diminishing_returns": pearson([(-energy[b], gain) for b, _, gain in gains]),
        "increasing_costs": pearson([(-energy[o], gain) for _, o, gain in gains]),
        "gradient_intensity": ratio(sum(gain for *_, gain in gains), len(gains) * abs(centre)),
        "idiosyncrasy": ratio(spread, sqrt(2 * variance)),
        "evolvability_enhancing": ratio(sum(enhancing(energy)), len(enhancing(energy))),
        "neighbour_correlation": pearson(around),
        "skewness": ratio(mean((e - centre) ** 3 for e in energy.values()), variance**1.5),
        "kurtosis": ratio(mean((e - centre) ** 4 for e in energy.values()), variance**2),
    }


def climb_path(subset, energy):
    """List the subsets that a climb passes through."""
    best = min(naive.neighbours(subset, energy), key=energy.get, default=subset)
    return [subset, *climb_path(best, energy)] if energy[best] < energy[subset] else [subset]


def paths(energy):
    """Measure the paths to the global optima, and the basins."""
    best, optima = naive.global_optima(energy), naive.local_optima(energy)
    lengths = nx.multi_source_dijkstra_path_length(improving_graph(energy).reverse(), set(best))
    climbs = [climb_path(b, energy) for b in energy]
    trends = [
        pearson(list(enumerate(energy[b] - energy[o] for b, o in pairwise(path))))
        for path in climbs
        if path[-1] in best
    ]
    defined = [trend for trend in trends if not np.isnan(trend)]
    sizes = [sum(path[-1] == optimum for path in climbs) for optimum in optima]
    tiers = sorted({energy[optimum] for optimum in optima}, reverse=True)
    goodness = [tiers.index(energy[optimum]) for optimum in optima]
    return {
        "accessibility": len(lengths) / len(energy),
        "mean_path_length": mean(lengths.values()),
        "flattening": ratio(sum(defined), len(defined)),
        "mean_distance": mean(min((b ^ g).bit_count() for g in best) for b in energy),
        "optima_share": len(optima) / len(energy),
        "basin_correlation": pearson(list(zip(rankdata(goodness), rankdata(sizes), strict=True))),
    }


def extended_measures(energy):
    """Return them all by name."""
    roughness = {"roughness_over_slope": roughness_over_slope(energy)}
    return epistasis(energy) | roughness | effects(energy) | paths(energy)


def bypasses(energy):
    """Search from the worse peak of each reciprocal square for the better one."""
    graph, lengths = improving_graph(energy), []
    reciprocal = [
        square
        for square in squares(energy)
        if all(a * b < 0 for a, b in parallel_effects(square, energy))
    ]
    for square in reciprocal:
        better, worse = sorted(square, key=energy.get)[:2]
        if nx.has_path(graph, worse, better):
            lengths.append(nx.shortest_path_length(graph, worse, better))
    return {
        "squares": len(reciprocal),
        "share": ratio(len(lengths), len(reciprocal)),
        "mean_length": ratio(sum(lengths), len(lengths)),
    }
