"""Boil a landscape down to a survey, a block at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.survey import Survey
from featscape.analysis.terrain import Terrain
from featscape.analysis.transitions import build_network
from featscape.core.subsets import blocks, hinge

MAP_BITS = 10


def take_survey(
    energy: Energy,
    feature_names: Sequence[str],
    *,
    max_optima: int = 100_000,
    max_nodes: int = 100,
    near: int = 3,
    escape: int = 2,
) -> Survey:
    """List the `max_optima` best optima, and keep `max_nodes` of them in the networks."""
    cells = _best_in_cells(energy)
    terrain = Terrain(energy)
    global_optima = terrain.optima[terrain.is_global]
    cells["local_optima"] = _count_in_cells(terrain.optima, energy.n)
    cells["global_optima"] = _count_in_cells(global_optima, energy.n)
    spread = _spread(terrain)  # before the basins take their memory
    basin = build_network(terrain, "basin", limit=max_nodes)
    return Survey(
        feature_names=list(feature_names),
        epsilon=energy.epsilon,
        counts=terrain.counts(),
        best=terrain.describe(terrain.best(max_optima)),
        cells=cells,
        spread=spread,
        shares={
            "local": _shares(terrain.optima, energy.n),
            "global": _shares(global_optima, energy.n),
        },
        networks={
            "basin": basin,
            "near": basin.near(near),
            "escape": build_network(terrain, "escape", escape, max_nodes),
        },
    )


def _grid(n: int) -> tuple[int, int, int, int]:
    """Cells across, subsets across a cell, cells up, subsets up a cell."""
    across, up = (2 ** min(bits, MAP_BITS) for bits in hinge(n))
    return across, 2 ** hinge(n)[0] // across, up, 2 ** hinge(n)[1] // up


def _best_in_cells(energy: Energy) -> dict[str, NDArray]:
    across, wide, up, tall = _grid(energy.n)
    subsets = np.empty((across, up), np.int64)
    for x, column in enumerate(energy.keys().reshape(across, wide, up, tall)):
        inner_x, inner_y = np.divmod(column.swapaxes(0, 1).reshape(up, -1).argmin(axis=1), tall)
        subsets[x] = ((x * wide + inner_x) * up + np.arange(up)) * tall + inner_y
    blank = np.where((subsets == 0) & (not energy.with_empty), np.nan, 0)
    return {
        "subset": subsets,
        "error": energy.error(subsets) + blank,
        "energy": energy.value(subsets) + blank,
    }


def _count_in_cells(subsets: NDArray, n: int) -> NDArray[np.int64]:
    across, wide, up, tall = _grid(n)
    counts = np.zeros(across * up, np.int64)
    for block in blocks(len(subsets)):
        x, y = np.divmod(subsets[block].astype(np.int64), up * tall)
        counts += np.bincount(x // wide * up + y // tall, minlength=len(counts))
    return counts.reshape(across, up)


def _spread(terrain: Terrain) -> dict[str, NDArray]:
    parts = []
    for block in blocks(len(terrain.optima)):
        energies, distances = terrain.energy.value(terrain.optima[block]), terrain.distances[block]
        for distance in np.flatnonzero(np.bincount(distances)):
            levels, counts = np.unique(energies[distances == distance], return_counts=True)
            parts.append(np.c_[np.full(len(levels), distance), levels, counts])
    found = np.concatenate(parts)
    pairs, pair_of = np.unique(found[:, :2], axis=0, return_inverse=True)
    return {
        "distance": pairs[:, 0].astype(np.int64),
        "energy": pairs[:, 1],
        "count": np.bincount(pair_of, found[:, 2]).astype(np.int64),
    }


def _shares(subsets: NDArray, n: int) -> NDArray[np.float64]:
    holding = np.zeros(n)
    for block in blocks(len(subsets)):
        holding += [np.count_nonzero(subsets[block] & 1 << bit) for bit in reversed(range(n))]
    return holding / len(subsets)
