"""Sort each lane of a list of vectors, with Batcher's bitonic network.

A network orders all lanes by the same minima and maxima, so it needs no branch. It doubles the
length of the sorted runs until one is left. To merge two runs, a first *stage* compares rows that
mirror each other, and each later stage compares rows half as far apart. A *group* is eight rows
that three stages compare only with each other, so they are loaded and stored once for all three.

The list has a power of two of rows. The spare ones hold the highest key, and are mostly skipped. A
row is one cache line: eight floats, or sixteen keys of 32 bits.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import Lanes

GROUP = 8
MAX_SHORT_KEY = 2**31 - 1
_STAGES = 3
_ROW_BITS = 512

# A row is its keys, and the numbers that travel with them if the sort `carries` any.
Row: TypeAlias = tuple[Lanes, Lanes]
Four: TypeAlias = tuple[Row, Row, Row, Row]
# This is `lanes.load` or `lanes.load_wide`, whichever reads one row.
Load: TypeAlias = Callable[..., Lanes]
# The keys, the numbers that may travel with them, whether they do, and how a row is read.
Table: TypeAlias = tuple[NDArray, NDArray, bool, Load]


@inline
def fill_spare_rows(keys: NDArray, n_rows: int) -> None:
    """Put infinity in the rows from `n_rows` to a power of two. Sorting leaves it there."""
    _fill_spare_rows(keys, n_rows, lanes.filled(lanes.load(keys, 0), np.inf))


@inline
def sort_lanes(keys: NDArray, payloads: NDArray, n_rows: int, carries: bool) -> None:
    """Sort the first `n_rows` of `keys[row, lane]`. If it `carries`, `payloads` move with them."""
    _sort((keys, payloads, carries, lanes.load), n_rows)


@inline
def sort_short_keys(keys: NDArray[np.int32], n_rows: int) -> None:
    """Fill the spare rows of `keys[row, lane]`, which are wide vectors, and sort the others."""
    _fill_spare_rows(keys, n_rows, lanes.filled(lanes.load_wide(keys, 0), MAX_SHORT_KEY))
    _sort((keys, keys, False, lanes.load_wide), n_rows)


@inline
def _fill_spare_rows(keys: NDArray, n_rows: int, highest: Lanes) -> None:
    for row in range(n_rows, 1 << lanes.bit_length(max(n_rows, GROUP) - 1)):
        lanes.store(keys, _offset(keys, row), highest)


@inline
def _sort(table: Table, n_rows: int) -> None:
    for start in range(0, n_rows, GROUP):
        _sort_group(table, start)
    run = GROUP
    while run < n_rows:
        # The rows from `end` on are a sorted run that has no partner.
        end = min(n_rows, (n_rows + run - 1) & -(2 * run))
        step = run // 4
        for start in range(0, end, 2 * run):
            for offset in range(step):
                _merge_mirrored(table, start + offset, start + run + step - 1 - offset, step)
        while step > 1:
            n_stages = min(_STAGES, lanes.bit_length(step) - 1)
            step >>= n_stages
            for start in range(0, end, GROUP * step):
                for offset in range(step):
                    _merge_further(table, start + offset, step, n_stages)
        run *= 2


@inline
def _sort_group(table: Table, start: int) -> None:
    """Sort eight adjacent rows with 19 comparisons, which is the fewest that can."""
    a, b, c, d = _sort_four(_load_four(table, start, 1))
    e, f, g, h = _sort_four(_load_four(table, start + 4, 1))
    (a, e), (b, f), (c, g), (d, h) = _ordered(a, e), _ordered(b, f), _ordered(c, g), _ordered(d, h)
    (c, e), (d, f) = _ordered(c, e), _ordered(d, f)
    (b, c), (d, e), (f, g) = _ordered(b, c), _ordered(d, e), _ordered(f, g)
    _store_four(table, start, 1, (a, b, c, d))
    _store_four(table, start + 4, 1, (e, f, g, h))


@inline
def _merge_mirrored(table: Table, low: int, high: int, step: int) -> None:
    """Do the first three stages of a merge, for four rows from `low` and four from `high`."""
    a, b, c, d = _load_four(table, low, step)
    e, f, g, h = _load_four(table, high, step)
    (a, h), (b, g), (c, f), (d, e) = _ordered(a, h), _ordered(b, g), _ordered(c, f), _ordered(d, e)
    _store_four(table, low, step, _order_pairs(_order_halves((a, b, c, d))))
    _store_four(table, high, step, _order_pairs(_order_halves((e, f, g, h))))


@inline
def _merge_further(table: Table, first: int, step: int, n_stages: int) -> None:
    """Do the last `n_stages` of the stages that compare rows 4, 2 and 1 `step` apart."""
    low, high = _load_four(table, first, step), _load_four(table, first + 4 * step, step)
    if n_stages == _STAGES:
        (a, e), (b, f) = _ordered(low[0], high[0]), _ordered(low[1], high[1])
        (c, g), (d, h) = _ordered(low[2], high[2]), _ordered(low[3], high[3])
        low, high = (a, b, c, d), (e, f, g, h)
    if n_stages > 1:
        low, high = _order_halves(low), _order_halves(high)
    _store_four(table, first, step, _order_pairs(low))
    _store_four(table, first + 4 * step, step, _order_pairs(high))


@inline
def _sort_four(rows: Four) -> Four:
    a, b, c, d = _order_halves(_order_pairs(rows))
    b, c = _ordered(b, c)
    return a, b, c, d


@inline
def _order_halves(rows: Four) -> Four:
    (a, c), (b, d) = _ordered(rows[0], rows[2]), _ordered(rows[1], rows[3])
    return a, b, c, d


@inline
def _order_pairs(rows: Four) -> Four:
    (a, b), (c, d) = _ordered(rows[0], rows[1]), _ordered(rows[2], rows[3])
    return a, b, c, d


@inline
def _ordered(one: Row, other: Row) -> tuple[Row, Row]:
    """Return the lower key of each lane and the higher, each with its payload."""
    is_lower = one[0] < other[0]
    low = lanes.minimum(one[0], other[0]), lanes.where(is_lower, one[1], other[1])
    high = lanes.maximum(one[0], other[0]), lanes.where(is_lower, other[1], one[1])
    return low, high


@inline
def _load_four(table: Table, first: int, step: int) -> Four:
    a, b = _load(table, first), _load(table, first + step)
    return a, b, _load(table, first + 2 * step), _load(table, first + 3 * step)


@inline
def _store_four(table: Table, first: int, step: int, rows: Four) -> None:
    _store(table, first, rows[0])
    _store(table, first + step, rows[1])
    _store(table, first + 2 * step, rows[2])
    _store(table, first + 3 * step, rows[3])


@inline
def _offset(keys: NDArray, row: int) -> int:
    return row * (_ROW_BITS // lanes.item_bits(keys))


@inline
def _load(table: Table, row: int) -> Row:
    keys, payloads, _, load = table
    return load(keys, _offset(keys, row)), load(payloads, _offset(keys, row))


@inline
def _store(table: Table, row: int, values: Row) -> None:
    """Store a row. Where payloads are not stored, the compiler drops all the work on them."""
    keys, payloads, carries, _ = table
    lanes.store(keys, _offset(keys, row), values[0])
    if carries:
        lanes.store(payloads, _offset(keys, row), values[1])
