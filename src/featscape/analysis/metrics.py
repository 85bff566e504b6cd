"""Numbers that say how hard a landscape is to search. docs/difficulty.md defines them."""

import math

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.climbing import distances_to
from featscape.analysis.cube import halves
from featscape.analysis.energy import Energy
from featscape.analysis.funnels import find_funnels
from featscape.analysis.terrain import Terrain
from featscape.core.subsets import blocks


def measure(terrain: Terrain, spectrum: NDArray[np.float64]) -> dict[str, float]:
    """`spectrum` is the Walsh spectrum at the terrain's epsilon, from order 1 up."""
    energy = terrain.energy
    solutions = len(energy.totals) - (not energy.with_empty)
    distances = distances_to(terrain.optima[terrain.is_global], terrain.n)
    neutrality, deception = _judge_moves(energy, distances)
    is_flat = np.count_nonzero(terrain.is_global) == solutions
    fdc, autocorrelation = (math.nan, math.nan) if is_flat else _correlations(energy, distances)
    funnels = find_funnels(terrain)
    return {
        "fdc": fdc,
        "autocorrelation": autocorrelation,
        "neutrality": neutrality,
        "global_basin": int(terrain.basin_sizes[terrain.is_global].sum()) / solutions,
        "deception": deception,
        "compressed_optima": funnels.nodes,
        "funnels": len(funnels.sinks["subset"]),
        "global_funnel": min(1.0, funnels.sinks["share"][funnels.sinks["is_global"]].sum()),
        "walsh_linear": spectrum[0],
        "walsh_order": spectrum @ np.arange(1, terrain.n + 1),
    }


def _judge_moves(energy: Energy, distances: NDArray) -> tuple[float, float]:
    """The share of moves that are level, and of improving moves that lead away from the best."""
    keys = energy.keys()
    pairs, level, away = energy.n * len(keys) // 2, 0, 0
    for bit in range(energy.n):
        (without, having), (far_without, far_having) = halves(keys, bit), halves(distances, bit)
        level += int(np.count_nonzero(without == having))
        away += int(np.count_nonzero((having < without) & (far_having > far_without)))
        away += int(np.count_nonzero((without < having) & (far_without > far_having)))
    if not energy.with_empty:
        # Its key is the highest, so each move out of the empty subset was taken for an improvement.
        pairs -= energy.n
        away -= int(np.count_nonzero(distances[1 << np.arange(energy.n)] > distances[0]))
    return _ratio(level, pairs), _ratio(away, pairs - level)


def _correlations(energy: Energy, distances: NDArray) -> tuple[float, float]:
    """Pearson's r of energy with distance, and with a neighbour's energy."""
    n, first = energy.n, 0 if energy.with_empty else 1
    # The empty subset stays 0 where it is no solution, and so adds nothing to any product.
    centred = np.zeros(len(distances))
    values, distances = centred[first:], distances[first:]
    for block in blocks(len(values)):
        values[block] = energy.value(np.r_[block] + first)
    values -= values.min()
    values /= values.max() or 1
    values -= values.mean()
    squares = float(values @ values)

    mean_distance, covariance, spread = distances.mean(), 0.0, 0.0
    for block in blocks(len(values)):
        offsets = distances[block] - mean_distance
        covariance += offsets @ values[block]
        spread += offsets @ offsets
    fdc = _ratio(covariance, math.sqrt(spread * squares))

    # A solution starts n ordered pairs, or one fewer if the empty subset is cut off from it.
    cut_off = centred[1 << np.arange(n * first)]
    pairs = n * len(values) - len(cut_off)
    correction = cut_off.sum() ** 2 / pairs
    products = 2 * sum(np.einsum("ij,ij->", *halves(centred, bit)) for bit in range(n))
    autocorrelation = _ratio(products - correction, n * squares - cut_off @ cut_off - correction)
    return float(np.clip(fdc, -1, 1)), float(np.clip(autocorrelation, -1, 1))


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
