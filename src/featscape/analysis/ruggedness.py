"""Gather the extended measures of difficulty, over every move, square and path of a cube.

docs/difficulty.md defines the numbers.
"""

import math

import numpy as np
import pandas as pd

from featscape.analysis.accessibility import measure_flattening, measure_paths
from featscape.analysis.effects import Effects
from featscape.analysis.epistasis import measure_epistasis
from featscape.analysis.terrain import Terrain
from featscape.analysis.walsh import Decomposition
from featscape.core.limits import refuse_too_much_memory

# With more features, the extended measures are computed only when they are asked for.
MAX_EXTENDED_BY_DEFAULT = 20
# They hold up to three floats for each subset, and a bit for each of its moves.
_BYTES_PER_SUBSET = 28


def measure_ruggedness(terrain: Terrain, decomposition: Decomposition) -> dict[str, float]:
    """Return every extended measure by name."""
    refuse_too_much_memory(
        _BYTES_PER_SUBSET * 2**terrain.n, "extended=True", lambda: "Leave it out."
    )
    effects = Effects(terrain.energy)
    first, solutions = terrain.energy.first_solution, terrain.energy.solutions
    return {
        **measure_epistasis(effects),
        "roughness_over_slope": _roughness_over_slope(terrain, decomposition),
        **effects.measures(),
        **measure_paths(terrain, effects),
        "flattening": measure_flattening(terrain, effects),
        "mean_distance": float(terrain.distance_field[first:].mean()),
        "optima_share": terrain.local_optima / solutions,
        "basin_correlation": _basin_correlation(terrain),
    }


def _roughness_over_slope(terrain: Terrain, decomposition: Decomposition) -> float:
    """Divide the residual of the best additive fit by its mean absolute slope.

    That fit is the Walsh terms of order 1, and its squared residual is the power of all the rest.
    """
    energy = terrain.energy
    if terrain.global_optima == energy.solutions:
        return math.nan
    # An empty subset that is no solution was put on the fit, so it adds no residual.
    roughness = math.sqrt(decomposition.power.sum() * 2**energy.n / energy.solutions)
    slopes = float(energy.epsilon) / decomposition.unit - 2 * decomposition.linear
    slope = float(np.abs(slopes).mean())
    return roughness / slope if slope > decomposition.rounding else math.inf


def _basin_correlation(terrain: Terrain) -> float:
    """Return Spearman's correlation of how good an optimum is and how large its basin is."""
    goodness, sizes = -terrain.energy.keys(terrain.best()), terrain.basin_sizes()
    if np.ptp(goodness) == 0 or np.ptp(sizes) == 0:
        return math.nan
    return float(np.corrcoef(pd.Series(goodness).rank(), pd.Series(sizes).rank())[0, 1])
