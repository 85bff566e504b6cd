"""Summarise a landscape as a survey, a block at a time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import WORST_KEY, Energy
from featscape.analysis.moves import compact
from featscape.analysis.shuffling import shuffled_optima
from featscape.analysis.survey import Bounds, Survey
from featscape.analysis.terrain import BIT_COUNT_LIMIT, Terrain
from featscape.analysis.transitions import build_network
from featscape.core import lanes, subsets
from featscape.core.compiling import kernel
from featscape.core.passes import for_blocks
from featscape.core.subsets import bit_table, hinge

# The map has at most 2**MAP_BITS cells a side.
MAP_BITS = 10
# With a fine loss, nearly every optimum has its own energy. So a spread has at most so many rows.
_MAX_SPREAD_ROWS = 2**18


def take_survey(terrain: Terrain, feature_names: Sequence[str], bounds: Bounds) -> Survey:
    """Survey the terrain of a whole landscape."""
    max_optima, max_nodes, near, escape = bounds
    counts = terrain.counts()
    best_in_cells = _best_in_cells(terrain.energy)
    terrain.best(max(max_optima, max_nodes))  # ranks the optima once, for both uses
    local_optima, global_optima, spread = _tally_optima(terrain)
    best = terrain.describe(max_optima)
    basin = build_network(terrain, "basin", limit=max_nodes)
    local_shares, global_shares = _feature_shares([local_optima, global_optima], terrain.n)
    return Survey(
        feature_names=list(feature_names),
        epsilon=terrain.energy.epsilon,
        counts=counts,
        best=best,
        cells={
            **best_in_cells,
            "local_optima": local_optima.by_cell(),
            "global_optima": global_optima.by_cell(),
        },
        spread=spread,
        shares={"local": local_shares, "global": global_shares},
        networks={
            "basin": basin,
            "near": basin.near(near),
            "escape": build_network(terrain, "escape", escape, max_nodes),
        },
        shuffled_optima=shuffled_optima(terrain.energy)
        if terrain.neighbourhood == "flip"
        else None,
        neighbourhood=terrain.neighbourhood,
    )


class _Grid(NamedTuple):
    """A grid divides the hinged map into cells, each `cell_width` by `cell_height` subsets."""

    columns: int
    rows: int
    cell_width: int
    cell_height: int


def _grid(n: int) -> _Grid:
    x_bits, y_bits = hinge(n)
    columns, rows = 2 ** min(x_bits, MAP_BITS), 2 ** min(y_bits, MAP_BITS)
    return _Grid(columns, rows, 2**x_bits // columns, 2**y_bits // rows)


def _best_in_cells(energy: Energy) -> dict[str, NDArray]:
    """Return the best `subset` of each cell of the map, with its `error` and `energy`."""
    grid, counts = _grid(energy.n), compact(energy.counts)
    scale, penalties = energy.scaling
    best = np.zeros((grid.columns, grid.rows), np.int64)

    def fill(columns: slice) -> None:
        lowest_keys = np.full(best[columns].shape, WORST_KEY)
        _find_best_in_cells(
            counts,
            scale,
            penalties,
            energy.first_solution,
            columns.start,
            grid.cell_width,
            grid.cell_height,
            lowest_keys,
            best[columns],
        )

    for_blocks(fill, grid.columns, max(1, subsets.BLOCK * grid.columns // len(counts)))
    is_solution = best >= energy.first_solution
    return {
        "subset": best,
        "error": np.where(is_solution, energy.error(best), np.nan),
        "energy": np.where(is_solution, energy.value(best), np.nan),
    }


@kernel
def _find_best_in_cells(
    counts: NDArray,
    scale: int,
    penalties: NDArray,
    first_solution: int,
    first_column: int,
    cell_width: int,
    cell_height: int,
    lowest_keys: NDArray,
    best: NDArray,
) -> None:
    """Find the first subset with the lowest key in each cell of some columns of the map.

    A key is count x scale + penalties[size]. The subsets are read in the order of their indices,
    which is up the map for each x in turn.
    """
    columns, rows = best.shape
    for x_offset in range(columns * cell_width):
        column = x_offset // cell_width
        x = first_column * cell_width + x_offset
        for row in range(rows):
            start = (x * rows + row) * cell_height
            lowest = lowest_keys[column, row]
            for subset in range(max(start, first_solution), start + cell_height):
                size = np.uint64(lanes.bit_count(subset))
                key = np.int64(counts[np.uint64(subset)]) * scale + penalties[size]
                if key < lowest:
                    lowest = key
                    lowest_keys[column, row] = key
                    best[column, row] = subset


class _MapTally:
    """A tally counts subsets by their cell of the map, by their x and by their y."""

    def __init__(self, n: int) -> None:
        x_bits, self._y_bits = hinge(n)
        self._grid = _grid(n)
        self._by_cell = np.zeros(self._grid.columns * self._grid.rows, np.int64)
        self.by_x = np.zeros(2**x_bits)
        self.by_y = np.zeros(2**self._y_bits)

    def add(self, found: NDArray) -> None:
        """Count some more subsets."""
        x, y = found >> self._y_bits, found & ((1 << self._y_bits) - 1)
        column, row = x // self._grid.cell_width, y // self._grid.cell_height
        np.add.at(self._by_cell, column * self._grid.rows + row, 1)
        np.add.at(self.by_x, x, 1.0)
        np.add.at(self.by_y, y, 1.0)

    def by_cell(self) -> NDArray[np.int64]:
        """Return the counts indexed by [column, row]."""
        return self._by_cell.reshape(self._grid.columns, self._grid.rows)


def _feature_shares(tallies: Sequence[_MapTally], n: int) -> list[NDArray[np.float64]]:
    """Return, for each tally, the share of its subsets that hold each feature."""
    leading, trailing = map(bit_table, hinge(n))
    return [
        np.r_[tally.by_x @ leading, tally.by_y @ trailing] / tally.by_y.sum() for tally in tallies
    ]


def _tally_optima(terrain: Terrain) -> tuple[_MapTally, _MapTally, dict[str, NDArray]]:
    """Tally the local and the global optima, and count the optima by distance and energy."""
    distances_of = terrain.distance_function()

    def examine(optima: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Return the optima, the global ones, and rows of a distance, an energy and a count."""
        keys = terrain.energy.keys(optima)
        groups, codes = pd.factorize(keys * BIT_COUNT_LIMIT + distances_of(optima))
        examples = np.empty(len(codes), np.int64)
        examples[groups] = optima
        rows = np.c_[codes % BIT_COUNT_LIMIT, terrain.energy.value(examples), np.bincount(groups)]
        return optima, optima[keys == terrain.lowest_key], rows

    local_tally, global_tally = _MapTally(terrain.n), _MapTally(terrain.n)
    parts: list[NDArray] = []
    for optima, global_optima, rows in terrain.map_optima(examine):
        local_tally.add(optima)
        global_tally.add(global_optima)
        parts.append(rows)
        if sum(map(len, parts)) > 2 * _MAX_SPREAD_ROWS:
            parts = [_join_spreads(parts).to_numpy()]
    table = _join_spreads(parts)
    spread = {
        "distance": table["distance"].to_numpy(np.int64),
        "energy": table["energy"].to_numpy(np.float64),
        "count": table["count"].to_numpy(np.int64),
    }
    return local_tally, global_tally, spread


def _join_spreads(parts: list[NDArray]) -> pd.DataFrame:
    """Join rows of a distance, an energy and a count. If they are too many, close ones merge."""
    table = pd.DataFrame(np.concatenate(parts), columns=["distance", "energy", "count"])
    table = table.groupby(["distance", "energy"], as_index=False).sum()
    if len(table) <= _MAX_SPREAD_ROWS:
        return table
    # Runs of rows merge, so the steps in energy are finest where the optima lie thickest.
    rows_per_run = math.ceil(2 * len(table) / _MAX_SPREAD_ROWS)
    table["run"] = np.arange(len(table)) // rows_per_run
    table["energy"] *= table["count"]
    table = table.groupby(["distance", "run"], as_index=False).sum()
    table["energy"] /= table["count"]
    return table.drop(columns="run")
