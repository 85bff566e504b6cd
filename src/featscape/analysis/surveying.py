"""Boil a landscape down to a survey, a block at a time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.moves import compact
from featscape.analysis.shuffling import shuffled_optima
from featscape.analysis.survey import Survey
from featscape.analysis.terrain import Terrain
from featscape.analysis.transitions import build_network
from featscape.core import lanes, subsets
from featscape.core.compiling import kernel
from featscape.core.passes import for_blocks
from featscape.core.subsets import bit_table, hinge

MAP_BITS = 10


def take_survey(
    terrain: Terrain,
    feature_names: Sequence[str],
    *,
    max_optima: int = 100_000,
    max_nodes: int = 100,
    near: int = 3,
    escape: int = 2,
) -> Survey:
    """List the `max_optima` best optima, and keep `max_nodes` of them in the networks."""
    counts, cells = terrain.counts(), _best_in_cells(terrain.energy)
    terrain.best(max(max_optima, max_nodes))
    in_cells, shares, spread = _sum_up_optima(terrain)
    best = terrain.describe(max_optima)
    basin = build_network(terrain, "basin", limit=max_nodes)
    return Survey(
        feature_names=list(feature_names),
        epsilon=terrain.energy.epsilon,
        counts=counts,
        best=best,
        cells=cells | {"local_optima": in_cells[0], "global_optima": in_cells[1]},
        spread=spread,
        shares={"local": shares[0], "global": shares[1]},
        networks={
            "basin": basin,
            "near": basin.near(near),
            "escape": build_network(terrain, "escape", escape, max_nodes),
        },
        shuffled_optima=shuffled_optima(terrain.energy),
    )


def _grid(n: int) -> tuple[int, int, int, int]:
    """Cells across, subsets across a cell, cells up, subsets up a cell."""
    across, up = (2 ** min(bits, MAP_BITS) for bits in hinge(n))
    return across, 2 ** hinge(n)[0] // across, up, 2 ** hinge(n)[1] // up


def _best_in_cells(energy: Energy) -> dict[str, NDArray]:
    across, wide, up, tall = _grid(energy.n)
    found, counts = np.zeros((across, up), np.int64), compact(energy.counts)
    first = 0 if energy.with_empty else 1

    def fill(part: slice) -> None:
        lowest = np.full(found[part].shape, np.iinfo(np.int64).max)
        _find_best(counts, *energy.scaling, first, part.start, wide, tall, lowest, found[part])

    for_blocks(fill, across, max(1, subsets.BLOCK * across // len(counts)))
    blank = np.where(found < first, np.nan, 0)
    return {
        "subset": found,
        "error": energy.error(found) + blank,
        "energy": energy.value(found) + blank,
    }


@kernel
def _find_best(
    counts: NDArray,
    scale: int,
    penalties: NDArray,
    first: int,
    column: int,
    wide: int,
    tall: int,
    lowest: NDArray,
    found: NDArray,
) -> None:
    up = found.shape[1]
    for line in range(len(found) * wide):
        x = line // wide
        for y in range(up):
            start, least = ((column * wide + line) * up + y) * tall, lowest[x, y]
            for subset in range(max(start, first), start + tall):
                key = (
                    np.int64(counts[np.uint64(subset)]) * scale
                    + penalties[np.uint64(lanes.bit_count(subset))]
                )
                if key < least:
                    lowest[x, y], found[x, y], least = key, subset, key


def _sum_up_optima(terrain: Terrain) -> tuple[NDArray, NDArray, dict[str, NDArray]]:
    """For the local and the global optima, how many lie in each cell, and the share that hold each
    feature. And how many optima have each distance and energy."""
    (across, wide, up, tall), measure = _grid(terrain.n), terrain.measurer()
    in_cells, parts = np.zeros((2, across * up), np.int64), []
    in_columns, in_rows = np.zeros((2, across * wide)), np.zeros((2, up * tall))

    def spread_of(optima: NDArray) -> tuple:
        keys, distances = terrain.energy.keys(optima), measure(optima)
        kinds, distinct = pd.factorize(keys * 64 + distances)
        examples = np.empty(len(distinct), np.int64)
        examples[kinds] = optima
        part = np.c_[distinct % 64, terrain.energy.value(examples), np.bincount(kinds)]
        return optima, optima[keys == terrain.lowest_key], part

    for *both, part in terrain.over_optima(spread_of):
        parts.append(part)
        for kind, optima in enumerate(both):
            x, y = optima >> hinge(terrain.n)[1], optima & up * tall - 1
            np.add.at(in_cells[kind], x // wide * up + y // tall, 1)
            np.add.at(in_columns[kind], x, 1.0)
            np.add.at(in_rows[kind], y, 1.0)
    leading, trailing = map(bit_table, hinge(terrain.n))
    shares = np.c_[in_columns @ leading, in_rows @ trailing] / in_rows.sum(axis=1, keepdims=True)
    table = pd.DataFrame(np.concatenate(parts), columns=["distance", "energy", "count"])
    table = table.groupby(["distance", "energy"], as_index=False).sum()
    spread = {
        name: column.to_numpy(float if name == "energy" else np.int64)
        for name, column in table.items()
    }
    return in_cells.reshape(2, across, up), shares, spread
