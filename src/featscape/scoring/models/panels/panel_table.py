"""Arrange the prepared columns of one split in panels, and multiply them with each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, kernel
from featscape.core.interrupts import raise_if_stopped, stop_flag
from featscape.core.lanes import WIDE
from featscape.scoring.models.arithmetic import aligned, dot, four_dots, round_up

_DOTS_AT_ONCE = 4
# So many columns stay in the cache while all the others pass by.
_ROWS_PER_TILE = 32


class Panels(NamedTuple):
    """The panels say which prepared column each slot holds."""

    widths: NDArray[np.int64]  # [bit]: its number of columns, at least 1; 0 after the last bit
    first_panels: NDArray[np.int64]  # [block]; a last entry ends the last block
    columns: NDArray[np.int64]  # [panel, lane]: its prepared column, or the column of zeros
    own_starts: NDArray[np.int64]  # [panel]: where it begins in `Products.own`; then the end
    has_always: bool
    widest_first: bool  # whether a fit adds the widest features first, or keeps the table's order


class Factors(NamedTuple):
    """A cross-product of two columns is the dot product of two factors, over a divisor.

    A product has one or two *sides*, which sum over different places. Both arrays have one shape,
    and end with the column of zeros.
    """

    earlier: NDArray[np.float64]  # [column, place]: its factor if it is the earlier of the two
    later: NDArray[np.float64]  # likewise, if it is the later
    sides: NDArray[np.int64]  # [side, 2]: where its places begin and end
    divisor: float
    # These two keep the order in which the model's kernel for subcubes adds.
    places_per_sum: int
    sums_are_wide: bool


class Products(NamedTuple):
    """The products hold the cross-products that some runs need."""

    # A panel has a vector for each panel of its block up to itself, which pairs like lanes.
    own: NDArray[np.float64]  # [side, vector x lane]
    # A slot's row holds its products with all slots, up to the end of its block.
    rows: NDArray[np.float64]  # [side, entry]
    row_starts: NDArray[np.int64]  # [slot]: its first entry, if it has a row


def make_panels(
    first_columns: NDArray, widths: NDArray, zeros: int, has_always: bool, widest_first: bool
) -> Panels:
    """Give each prepared column a slot.

    Args:
        first_columns: For `always` and then each feature, the first column that a fit adds.
        widths: Likewise, the number of columns. A feature with none gets the column of zeros.
        zeros: The number of the column of zeros.
        has_always: Whether any column is in every subset.
        widest_first: Whether a fit adds the widest features first. It then also adds a feature's
            columns from the highest number down.
    """
    first_columns, widths = first_columns[::-1], widths[::-1]
    padded_widths = np.zeros(round_up(len(widths), WIDE), np.int64)
    padded_widths[: len(widths)] = widths.clip(min=1)
    block_widths = padded_widths.reshape(-1, WIDE).max(axis=1)
    first_panels = np.append(0, block_widths.cumsum())
    bits, layers = _enumerate_repeats(widths)
    columns = np.full((first_panels[-1], WIDE), zeros)
    steps = -layers if widest_first else layers
    columns[first_panels[bits // WIDE] + layers, bits % WIDE] = first_columns[bits] + steps
    _, panel_layers = _enumerate_repeats(block_widths)
    own_starts = np.append(0, (panel_layers + 1).cumsum())
    return Panels(padded_widths, first_panels, columns, own_starts, has_always, widest_first)


def _enumerate_repeats(counts: NDArray) -> tuple[NDArray, NDArray]:
    """Repeat each index as often as its count says, and number its repeats from 0."""
    indices = np.repeat(np.arange(len(counts)), counts)
    return indices, np.arange(len(indices)) - (counts.cumsum() - counts)[indices]


def in_panels(panels: Panels, by_column: NDArray) -> NDArray[np.float64]:
    """Rearrange numbers by [prepared column, entry] into [panel, entry, lane]."""
    entries = aligned(len(panels.columns), by_column.shape[1], WIDE)
    for lane in range(WIDE):
        entries[:, :, lane] = by_column[panels.columns[:, lane]]
    return entries


def own_products(panels: Panels, factors: Factors) -> NDArray[np.float64]:
    """Return `Products.own`, which pairs each column with itself and its feature's earlier ones."""
    counts = np.diff(panels.own_starts)
    later, layers = _enumerate_repeats(counts)
    earlier = later - (counts[later] - 1) + layers
    return pair_products(factors, panels.columns[earlier].ravel(), panels.columns[later].ravel())


def pair_products(factors: Factors, earlier: NDArray, later: NDArray) -> NDArray[np.float64]:
    """Return the products of two lists of columns, by [side, pair]."""
    products = aligned(len(factors.sides), len(earlier))
    _multiply_pairs(factors, earlier, later.repeat(_DOTS_AT_ONCE), products, stop_flag())
    raise_if_stopped()
    products /= factors.divisor
    return products


def count_row_entries(panels: Panels) -> int:
    """Count the entries on one side of `Products.rows`, if every column has a row."""
    return int(panels.widths.reshape(-1, WIDE).sum(axis=1) @ panels.first_panels[1:]) * WIDE


def products_of(panels: Panels, factors: Factors, own: NDArray, bits: NDArray) -> Products:
    """Return products with a row for each column of some features, whose bits rise."""
    owners, layers = _enumerate_repeats(panels.widths[bits])
    blocks, lanes = np.divmod(bits[owners], WIDE)
    slots = (panels.first_panels[blocks] + layers) * WIDE + lanes
    starts = np.append(0, (panels.first_panels[blocks + 1] * WIDE).cumsum())
    rows, columns = aligned(len(factors.sides), starts[-1]), panels.columns.ravel()
    _multiply_rows(factors, columns[slots], columns, starts, rows, stop_flag())
    raise_if_stopped()
    rows /= factors.divisor
    row_starts = np.zeros(len(columns), np.int64)
    row_starts[slots] = starts[:-1]
    return Products(own, rows, row_starts)


@kernel
def _multiply_pairs(
    factors: Factors, earlier: NDArray, fours: NDArray, products: NDArray, stopped: NDArray
) -> None:
    """Add up `products[side, pair]`. `fours` lists the later column of each pair four times."""
    for pair in range(len(earlier)):
        if stopped[0]:
            return
        four = fours[pair * _DOTS_AT_ONCE :]
        for side in range(len(products)):
            end = factors.sides[side, 1]
            for first in range(factors.sides[side, 0], end, factors.places_per_sum):
                products[side, pair] += _four_sums(factors, earlier[pair], four, first, end)[0]


@kernel
def _multiply_rows(
    factors: Factors,
    earlier: NDArray,
    columns: NDArray,
    starts: NDArray,
    rows: NDArray,
    stopped: NDArray,
) -> None:
    """Add up the rows of the `earlier` columns, of which none is longer than the next."""
    zeros = len(factors.later) - 1
    for side in range(len(rows)):
        end = factors.sides[side, 1]
        for first in range(factors.sides[side, 0], end, factors.places_per_sum):
            for tile in range(0, len(earlier), _ROWS_PER_TILE):
                tile_end = min(tile + _ROWS_PER_TILE, len(earlier))
                for slot in range(0, starts[tile_end] - starts[tile_end - 1], _DOTS_AT_ONCE):
                    four = columns[slot:]
                    if stopped[0] or min(four[0], four[1], four[2], four[3]) == zeros:
                        continue
                    for row in range(tile, tile_end):
                        entry = starts[row] + slot
                        if entry < starts[row + 1]:
                            sums = _four_sums(factors, earlier[row], four, first, end)
                            for k in range(_DOTS_AT_ONCE):
                                rows[side, np.uint64(entry + k)] += sums[k]


@inline
def _four_sums(
    factors: Factors, column: int, four: NDArray, first: int, end: int
) -> tuple[float, float, float, float]:
    """Return a column's dot products with four later ones, over one sum's places from `first`."""
    earlier, later, stride = factors.earlier, factors.later, factors.later.shape[1]
    start, count = column * stride + first, min(factors.places_per_sum, end - first)
    if not factors.sums_are_wide:
        return four_dots(earlier, start, later, four, first, count)
    return (
        dot(earlier, start, later, four[0] * stride + first, count),
        dot(earlier, start, later, four[1] * stride + first, count),
        dot(earlier, start, later, four[2] * stride + first, count),
        dot(earlier, start, later, four[3] * stride + first, count),
    )
