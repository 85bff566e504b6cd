"""A force layout with no random start, so the same network always gets the same picture."""

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.network import Network

_STEPS, _SPREADING_STEPS = 150, 40
_SPRINGS_PER_NODE = 3
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def strongest_edges(network: Network, most: int) -> NDArray[np.int64]:
    """Up to `most` edges that are not loops: each node's heaviest, then its second, and so on."""
    edges = np.flatnonzero(network.source != network.target)
    edges = edges[np.lexsort((-network.weight[edges], network.source[edges]))]
    source = network.source[edges]
    rank = np.arange(len(edges)) - np.searchsorted(source, source)
    return edges[np.lexsort((-network.weight[edges], rank))[:most]]


def force_layout(network: Network) -> NDArray[np.float64]:
    """An (x, y) in [-1, 1] for each node: all repel each other, and heavy edges attract."""
    count = len(network.nodes["subset"])
    if count == 1:
        return np.zeros((1, 2))
    # With every edge as a spring, a dense network collapses into a ball.
    edges = strongest_edges(network, _SPRINGS_PER_NODE * count)
    springs = np.zeros((count, count))
    if len(edges):
        weight = network.weight[edges]
        springs[network.source[edges], network.target[edges]] = weight / weight.mean()
    springs += springs.T

    rank = np.arange(count)
    places = np.sqrt(rank + 0.5) * np.exp(1j * _GOLDEN_ANGLE * rank)
    for heat in np.geomspace(np.sqrt(count) / 2, 0.01, _STEPS):
        apart = places[:, np.newaxis] - places
        squared = apart.real**2 + apart.imag**2 + 1e-6
        force = (apart * (1 / squared - springs)).sum(axis=1) - places
        places += force * np.minimum(0.2, heat / (np.abs(force) + 1e-12))

    gap = min(1.3 / np.sqrt(count), 0.6)
    for _ in range(_SPREADING_STEPS):
        places = _fitted(places)
        apart = places[:, np.newaxis] - places
        length = np.abs(apart) + 1e-9
        places += 0.4 * (apart / length * np.maximum(gap - length, 0)).sum(axis=1)
    places = _fitted(places)
    return np.c_[places.real, places.imag]


def _fitted(places: NDArray) -> NDArray:
    x, y = (part - (part.max() + part.min()) / 2 for part in (places.real, places.imag))
    return (x + 1j * y) / max(x.max(), y.max())
