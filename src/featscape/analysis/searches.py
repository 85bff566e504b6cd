"""Where three common searches end, as exact probabilities and with no simulation."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import Energy
from featscape.analysis.terrain import Terrain
from featscape.core.errors import FeatscapeError


def judge_searches(terrain: Terrain, restarts: int | Iterable[int]) -> pd.DataFrame:
    """A row for each greedy search, and one for each number of hill climbs."""
    restarts = list(restarts) if isinstance(restarts, Iterable) else [restarts]
    if not all(isinstance(count, Integral) and count >= 1 for count in restarts):
        raise FeatscapeError(f"restarts must be whole numbers, 1 or more, not {restarts}")
    energy, ends = terrain.energy, terrain.best()
    best = ends[:1]

    def judge(search: str, runs: int, ends: NDArray, chances: NDArray) -> tuple:
        is_global = terrain.is_global(ends)
        gaps = np.where(is_global, 0, np.maximum(energy.value(ends) - energy.value(best), 0))
        success = chances[is_global].sum() / chances.sum()
        return search, runs, success, gaps @ chances, gaps.max(), np.bitwise_count(ends) @ chances

    rows = [
        judge("forward selection", 1, *_greedy_ends(energy, forward=True)),
        judge("backward elimination", 1, *_greedy_ends(energy, forward=False)),
    ]
    solutions = np.cumsum(terrain.basin_sizes()[::-1])[::-1]
    # The best of k climbs is this optimum or a worse one if all k are.
    this_or_worse = np.r_[solutions / solutions[0], 0]
    for count in restarts:
        rows.append(judge("hill climbing", count, ends, -np.diff(this_or_worse**count)))
    columns = ["search", "restarts", "success", "mean_gap", "worst_gap", "mean_size"]
    return pd.DataFrame(rows, columns=columns)


def _greedy_ends(energy: Energy, forward: bool) -> tuple[NDArray, NDArray[np.float64]]:
    """Where the search can stop, and its chance of each, if it breaks ties at random.

    Forward selection adds the best feature while that is strictly better. Backward elimination
    drops the best one to lose while that is no worse. An empty subset that is no solution has the
    highest key, so the one always leaves it and the other never gets there.
    """
    flips, start = [1 << bit for bit in range(energy.n)], 0 if forward else 2**energy.n - 1
    chances: NDArray = np.ones(1)
    front, ends = np.array([start]), []
    while len(front):
        own = lowest = energy.keys(front)
        ties = np.zeros(len(front), np.uint8)
        for flip in flips:
            allowed, reached = (front ^ start) & flip == 0, energy.keys(front ^ flip)
            ties *= ~(allowed & (reached < lowest))
            ties += allowed & (reached <= lowest)
            lowest = np.where(allowed, np.minimum(lowest, reached), lowest)
        moves = lowest < own if forward else ties > 0
        ends.append((front[~moves], chances[~moves]))
        front, lowest, shares, found = front[moves], lowest[moves], chances[moves] / ties[moves], []
        for flip in flips:
            chosen = ((front ^ start) & flip == 0) & (energy.keys(front ^ flip) == lowest)
            found.append((front[chosen] ^ flip, shares[chosen]))
        targets, shares = map(np.concatenate, zip(*found, strict=True))
        places, front = pd.factorize(targets, sort=True)
        chances = np.bincount(places, shares)
    stops, chances = map(np.concatenate, zip(*ends, strict=True))
    return stops, chances
