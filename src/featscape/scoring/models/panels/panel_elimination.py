"""Add a column to the fits of sixteen subsets, by Gaussian elimination.

A subcube's kernel updates all later columns as it adds one. A capped space has too many of those,
so here a new column j catches up with the earlier ones. With G[a, j] the cross-product of two
columns once those before a are eliminated, and c[a, j] = G[a, j] / G[a, a],

    G[a, j] = product(a, j) - sum over b < a of G[b, j] c[b, a]
    entry(j) = its first value - sum over b < j of entry(b) c[b, j]

A column's *entries* are whatever else the model eliminates with it, such as its test values.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.models.arithmetic import aligned
from featscape.scoring.models.panels.panel_table import Panels, Products
from featscape.scoring.models.panels.panel_walk import EVERY_LANE, Walk, read, read_entry


class Elimination(NamedTuple):
    """An elimination holds the columns of a walk's current step, as far as they are added."""

    # A column's *precision* is 1 / (max(G[a, a], floor) + penalty).
    floor: float
    penalty: float
    precisions: NDArray[np.float64]  # [position, lane]
    products: NDArray[np.float64]  # [j, a, lane]: G[a, j]
    multipliers: NDArray[np.float64]  # [j, a, lane]: c[a, j]
    entries: NDArray[np.float64]  # [position, entry, lane]


def make_elimination(n_positions: int, n_entries: int, floor: float, penalty: float) -> Elimination:
    """Allocate an elimination of up to so many columns."""
    products, multipliers = aligned(2, n_positions, n_positions, WIDE)
    entries = aligned(n_positions, n_entries, WIDE)
    return Elimination(floor, penalty, aligned(n_positions, WIDE), products, multipliers, entries)


@inline
def at(array: NDArray, row: int, column: int) -> Lanes:
    """Return `array[row, column]`, of an array whose third axis is the lanes."""
    return lanes.load_wide(array, (row * array.shape[1] + column) * WIDE)


@inline
def put(array: NDArray, row: int, column: int, vector: Lanes) -> None:
    """Set `array[row, column]`, of an array whose third axis is the lanes."""
    lanes.store(array, (row * array.shape[1] + column) * WIDE, vector)


@inline
def product(walk: Walk, panels: Panels, products: Products, side: int, a: int, j: int) -> Lanes:
    """Return the cross-product of the columns at two positions, a <= j, before any elimination."""
    owner, other = np.uint64(a), np.uint64(j)
    term_a, term_j = np.uint64(walk.position_terms[owner]), np.uint64(walk.position_terms[other])
    if term_a == term_j:
        vector = panels.own_starts[np.uint64(walk.position_panels[other] + 1)] - 1 - (j - a)
        offset = side * products.own.shape[1] + vector * WIDE
        return read(products.own, offset, walk.position_lanes[other])
    # Only the row of the higher bit is sure to reach the other.
    if walk.term_bits[term_a] < walk.term_bits[term_j]:
        owner, other = other, owner
    slot = walk.position_panels[owner] * WIDE + walk.position_lanes[owner]
    row_start = side * products.rows.shape[1] + products.row_starts[np.uint64(slot)]
    offset = row_start + walk.position_panels[other] * WIDE
    return read(products.rows, offset, walk.position_lanes[other])


@inline
def add_column(
    walk: Walk, panels: Panels, products: Products, entries: NDArray, done: Elimination, j: int
) -> Lanes:
    """Eliminate the earlier columns from that at position `j`, and return its precision."""
    for a in range(j):
        g = _eliminated_product(walk, panels, products, done, a, j)
        put(done.products, j, a, g)
        put(done.multipliers, j, a, g * lanes.load_wide(done.precisions, a * WIDE))
    pivot = _eliminated_product(walk, panels, products, done, j, j)
    precision = lanes.filled(pivot, 1) / (lanes.maximum(pivot, done.floor) + done.penalty)
    lanes.store(done.precisions, j * WIDE, precision)
    _eliminate_entries(walk, entries, done, j)
    return precision


@inline
def _eliminated_product(
    walk: Walk, panels: Panels, products: Products, done: Elimination, a: int, j: int
) -> Lanes:
    """Return G[a, j]."""
    g = product(walk, panels, products, 0, a, j)
    for b in range(a):
        g -= at(done.products, j, b) * at(done.multipliers, a, b)
    return g


@inline
def _eliminate_entries(walk: Walk, entries: NDArray, done: Elimination, j: int) -> None:
    """Fill the entries of position `j`. One pass takes two earlier columns."""
    results, n_entries = done.entries, done.entries.shape[1]
    source, row = entries, walk.position_panels[np.uint64(j)]
    if j == 0 or walk.position_lanes[np.uint64(j)] != EVERY_LANE:
        for entry in range(n_entries):
            put(results, j, entry, read_entry(walk, entries, j, entry))
        source, row = results, j
    for b in range(0, j - 1, 2):
        c, next_c = at(done.multipliers, j, b), at(done.multipliers, j, b + 1)
        for entry in range(n_entries):
            value = at(source, row, entry) - at(results, b, entry) * c
            put(results, j, entry, value - at(results, b + 1, entry) * next_c)
        source, row = results, j
    if j & 1:
        c = at(done.multipliers, j, j - 1)
        for entry in range(n_entries):
            put(results, j, entry, at(source, row, entry) - at(results, j - 1, entry) * c)
