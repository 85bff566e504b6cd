"""Measure how hard a landscape is to search. docs/difficulty.md defines the numbers."""

import math

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.funnels import find_funnels
from featscape.analysis.layered.layered_terrain import LayeredTerrain
from featscape.analysis.layered.pair_measures import PairMeasures, measure_pairs, ratio
from featscape.analysis.layered.swap_terrain import SwapTerrain
from featscape.analysis.moves import BATCH, compact
from featscape.analysis.terrain import Terrain
from featscape.core import lanes
from featscape.core.compiling import kernel
from featscape.core.passes import by_block
from featscape.core.subsets import single_features


def measure(terrain: Terrain, spectrum: NDArray[np.float64]) -> dict[str, float]:
    """Return every measure of difficulty by name.

    `spectrum` is the Walsh spectrum at the terrain's epsilon, from order 1 up.
    """
    if isinstance(terrain, SwapTerrain):
        found = measure_pairs(terrain.layered, terrain.energy.value(terrain.layers.indices))
    else:
        found = _measure_in_one_pass(terrain.energy, terrain.distance_field)
    funnels = find_funnels(terrain)
    return _of_any_space(terrain, found, terrain.energy.solutions) | {
        "compressed_optima": funnels.nodes,
        "funnels": len(funnels.sinks["subset"]),
        "global_funnel": min(1.0, funnels.sinks["share"][funnels.sinks["is_global"]].sum()),
        "walsh_linear": spectrum[0],
        "walsh_order": spectrum @ np.arange(1, terrain.n + 1),
    }


def measure_capped(terrain: LayeredTerrain, energies: NDArray[np.float64]) -> dict[str, float]:
    """Return the measures that need no whole cube, given the energy of each id."""
    solutions = len(energies) - terrain.layers.first_solution
    return _of_any_space(terrain, measure_pairs(terrain, energies), solutions)


def _of_any_space(
    terrain: Terrain | LayeredTerrain, found: PairMeasures, solutions: int
) -> dict[str, float]:
    is_flat = terrain.global_optima == solutions
    return {
        "fdc": math.nan if is_flat else found.fdc,
        "autocorrelation": math.nan if is_flat else found.autocorrelation,
        "neutrality": found.neutrality,
        "global_basin": int(terrain.basin_sizes(terrain.global_optima).sum()) / solutions,
        "deception": found.deception,
    }


def _measure_in_one_pass(energy: Energy, distances: NDArray) -> PairMeasures:
    """Compute the measures that compare a solution with its neighbours and with the best.

    Energies are centred and scaled, so that their squares neither cancel nor overflow:

        e = (total - mean_total) x scale + (size - mean_size) x price
    """
    n, first, solutions = energy.n, energy.first_solution, energy.solutions
    counts = compact(energy.counts)
    totals = energy.totals if energy.has_floats else counts
    lowest, highest = float(totals[first:].min()), float(totals[first:].max())
    unscaled_price = float(energy.epsilon * energy.denominator)
    scale = 1 / (max(highest - lowest, unscaled_price) or 1)
    price = unscaled_price * scale

    def part_of_mean(block: slice) -> float:
        return (totals[first:][block] - lowest).sum() / solutions

    mean_total = lowest + sum(by_block(part_of_mean, solutions))
    mean_size = n * 2 ** (n - 1) / solutions
    means = (mean_total, mean_size, distances[first:].mean())
    price_bounds = (math.floor(energy.price), math.ceil(energy.price))

    def sum_block(block: slice) -> tuple[float, ...]:
        start, stop = max(block.start, first), block.stop
        return (
            *_sum_over_solutions(totals, distances, start, stop, scale, price, means),
            *_sum_over_pairs(totals, counts, distances, start, stop, scale, price, price_bounds),
        )

    sums = np.sum(list(by_block(sum_block, len(counts))), axis=0)
    energy_squares, products, distance_squares, level_pairs, deceptive_pairs, step_squares = sums
    fdc = ratio(products, math.sqrt(distance_squares * energy_squares))

    # A solution starts n ordered pairs. A single feature starts one fewer if the empty subset is
    # no solution, so its energy is taken out of the pairs' variance once.
    short_of_one = np.empty(0, np.int64) if energy.with_empty else single_features(n)
    surplus = (totals[short_of_one] - mean_total) * scale + (1 - mean_size) * price
    ordered_pairs = n * solutions - len(surplus)
    variation = n * energy_squares - surplus @ surplus - ratio(surplus.sum() ** 2, ordered_pairs)
    autocorrelation = 1 - ratio(step_squares, variation)
    pairs = ordered_pairs / 2
    return PairMeasures(
        fdc=float(np.clip(fdc, -1, 1)),
        autocorrelation=float(np.clip(autocorrelation, -1, 1)),
        neutrality=ratio(level_pairs, pairs),
        deception=ratio(deceptive_pairs, pairs - level_pairs),
    )


@kernel
def _sum_over_solutions(
    totals: NDArray,
    distances: NDArray,
    start: int,
    stop: int,
    scale: float,
    price: float,
    means: tuple[float, float, float],
) -> tuple[float, float, float]:
    """Sum e**2, e x d and d**2 over `start:stop`, for the centred energy e and distance d."""
    mean_total, mean_size, mean_distance = means
    energy_squares = products = distance_squares = 0.0
    for subset in range(start, stop):
        size = lanes.bit_count(subset)
        energy = (totals[subset] - mean_total) * scale + (size - mean_size) * price
        distance = distances[subset] - mean_distance
        energy_squares += energy**2
        products += energy * distance
        distance_squares += distance**2
    return energy_squares, products, distance_squares


@kernel
def _sum_over_pairs(
    totals: NDArray,
    counts: NDArray,
    distances: NDArray,
    start: int,
    stop: int,
    scale: float,
    price: float,
    price_bounds: tuple[int, int],
) -> tuple[float, float, float]:
    """Sum three things over the pairs of neighbours whose smaller subset is in `start:stop`.

    They are the pairs of equal energy, the pairs whose better subset is further from a global
    optimum, and the squared differences in energy. The larger subset is the better one if its
    feature saves more than the price, which for whole counts means more than its floor.
    """
    price_floor, price_ceiling = price_bounds
    n = lanes.bit_length(len(counts)) - 1
    level_pairs = deceptive_pairs = 0
    step_squares = 0.0
    for first in range(start - (start % BATCH), stop, BATCH):
        for bit in range(n):
            flip = 1 << bit
            subset = max(first, start)
            if subset & flip:  # skip to the next subset that lacks the bit
                subset = (subset | (flip - 1)) + 1
            while subset < min(first + BATCH, stop):
                smaller, larger = np.uint64(subset), np.uint64(subset | flip)
                saved = np.int64(counts[smaller]) - np.int64(counts[larger])
                level_pairs += int((saved >= price_ceiling) & (saved <= price_floor))
                larger_wins, smaller_wins = saved > price_floor, saved < price_ceiling
                deceptive_pairs += larger_wins & (distances[larger] > distances[smaller])
                deceptive_pairs += smaller_wins & (distances[smaller] > distances[larger])
                step = (np.float64(totals[larger]) - totals[smaller]) * scale + price
                step_squares += step**2
                # Count up by one, with the carry passing over the bit.
                subset = ((subset | flip) + 1) & ~flip
    return float(level_pairs), float(deceptive_pairs), step_squares
