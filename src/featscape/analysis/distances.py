"""Each subset's Hamming distance to the closest of some targets, in n passes however many."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from featscape.core import subsets
from featscape.core.compiling import inline, kernel
from featscape.core.passes import for_blocks

_GROUP = 64
# From the subsets of a group to one another.
_WITHIN = np.bitwise_count(np.arange(_GROUP)[:, np.newaxis] ^ np.arange(_GROUP))
# Bits that lie beyond a block are passed over together, on strips that fit in the cache.
_BITS_AT_ONCE = 5


def distances_to(targets_in: Callable[[slice], NDArray], n: int) -> NDArray[np.uint8]:
    field, size = np.empty(2**n, np.uint8), min(subsets.BLOCK, 2**n)
    inside = size.bit_length() - 1

    def begin(block: slice) -> None:
        field[block] = n
        if len(targets := targets_in(block)):
            _spread_inside(field[block], targets - block.start, _WITHIN)

    for_blocks(begin, len(field))
    for low in range(inside, n, _BITS_AT_ONCE):
        bits = min(_BITS_AT_ONCE, n - low)
        width = max(1, size >> bits + 2)
        for_blocks(
            lambda part, low=low, bits=bits, width=width: _spread_across(
                field, part.start, part.stop, low, bits, width
            ),  # type: ignore[misc]
            len(field) >> bits,
        )
    return field


@kernel
def _spread_inside(field: NDArray, targets: NDArray, within: NDArray) -> None:
    size = min(_GROUP, len(field))
    for target in targets:
        group, own = field[target & -size :], within[target & size - 1]
        for i in range(size):
            group[i] = min(group[i], own[i])
    half = size
    while half < len(field):
        for start in range(0, len(field), 2 * half):
            _relax(field[start : start + half], field[start + half :])
        half *= 2


@kernel
def _spread_across(field: NDArray, start: int, stop: int, low: int, bits: int, width: int) -> None:
    """`start` and `stop` count the subsets that have none of the `bits` from `low` up."""
    for strip in range(start, stop, width):
        base = (strip >> low << low + bits) | strip & (1 << low) - 1
        for bit in range(bits):
            for corner in range(1 << bits):
                if not corner >> bit & 1:
                    at = base | corner << low
                    _relax(field[at : at + width], field[at + (1 << low + bit) :])


@inline
def _relax(without: NDArray, having: NDArray) -> None:
    for i in range(len(without)):
        low, high = without[i], having[i]
        without[i], having[i] = min(low, np.uint8(high + 1)), min(high, np.uint8(low + 1))
