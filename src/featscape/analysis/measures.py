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
    # The narrower the type of a difference of counts, the more pairs a vector holds.
    signed = np.dtype(f"i{min(2 * counts.itemsize, 8)}")
    price_bounds = np.array([math.floor(energy.price), math.ceil(energy.price)], signed)

    def sum_block(block: slice) -> tuple[float, ...]:
        start, stop = max(block.start, first), block.stop
        step_squares = np.zeros(min(BATCH, stop))
        _add_step_squares(totals, start, stop, scale, price, step_squares)
        return (
            *_sum_over_solutions(totals, distances, start, stop, scale, price, means),
            *_count_pairs(counts, distances, start, stop, price_bounds),
            step_squares.sum(),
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
def _count_pairs(
    counts: NDArray, distances: NDArray, start: int, stop: int, price_bounds: NDArray
) -> tuple[float, float]:
    """Count two kinds of pairs of neighbours whose smaller subset is in `start:stop`.

    They are the pairs of equal energy, and those whose better subset is further from a global
    optimum. The larger subset is the better one if its feature saves more than the price, which
    for whole counts means more than its floor.
    """
    price_floor, price_ceiling, signed = price_bounds[0], price_bounds[1], price_bounds.dtype.type
    level_pairs = deceptive_pairs = 0
    for first in range(start - (start % BATCH), stop, BATCH):
        for bit in range(lanes.bit_length(len(counts)) - 1):
            flip = 1 << bit
            if first & flip:  # all of the batch has the bit
                continue
            begin, end = max(first, start), min(first + BATCH, stop, len(counts) - flip)
            # A batch's sums fit 16 bits, and the loop has no branch, so it is done in vectors.
            level = deceptive = np.int16(0)
            for i in range(end - begin):
                smaller, larger = np.uint64(begin + i), np.uint64(begin + i + flip)
                lacks_bit = np.uint16((begin + i) & flip) == 0
                saved = signed(np.int64(counts[smaller]) - np.int64(counts[larger]))
                larger_wins, smaller_wins = saved > price_floor, saved < price_ceiling
                larger_misleads = larger_wins & (distances[larger] > distances[smaller])
                smaller_misleads = smaller_wins & (distances[smaller] > distances[larger])
                level = np.int16(level + (lacks_bit & (not (larger_wins | smaller_wins))))
                deceptive = np.int16(deceptive + (lacks_bit & (larger_misleads | smaller_misleads)))
            level_pairs += int(level)
            deceptive_pairs += int(deceptive)
    return float(level_pairs), float(deceptive_pairs)


@kernel
def _add_step_squares(
    totals: NDArray, start: int, stop: int, scale: float, price: float, sums: NDArray
) -> None:
    """Add to `sums` the squared steps in energy of the pairs whose smaller is in `start:stop`.

    Each place of a batch has a sum of its own, so vectors of any width give the same bits.
    """
    for first in range(start - (start % BATCH), stop, BATCH):
        for bit in range(lanes.bit_length(len(totals)) - 1):
            flip = 1 << bit
            if first & flip:  # all of the batch has the bit
                continue
            begin, end = max(first, start), min(first + BATCH, stop, len(totals) - flip)
            for i in range(end - begin):
                smaller, larger = np.uint64(begin + i), np.uint64(begin + i + flip)
                step = (np.float64(totals[larger]) - totals[smaller]) * scale + price
                sums[i] += 0.0 if (begin + i) & flip else step**2
