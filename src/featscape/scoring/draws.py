"""Random splits and tie orders, each a pure function of (seed, subset, repeat).

The generator is SplitMix64. It has no state to share between ranks, costs nothing to start, and
does not change with a library's version.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)


class Strata(NamedTuple):
    """Stratum s is `rows[starts[s] : starts[s + 1]]`, and gives `quotas[s]` test rows."""

    rows: NDArray[np.int64]
    starts: NDArray[np.int64]
    quotas: NDArray[np.int64]


@inline
def _mix(word: np.uint64) -> np.uint64:
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@inline
def _below(state: np.uint64, bound: int) -> int:
    return int((_mix(state) >> np.uint64(11)) * 2.0**-53 * bound)


@inline
def draw(
    seed: int, subset: np.uint64, repeat: int, strata: Strata, is_test: NDArray, tie_places: NDArray
) -> None:
    """Mark the test rows, and give each column its place in the tie order."""
    state = _mix(_mix(_mix(np.uint64(seed) + _STEP) + subset) + np.uint64(repeat))
    for column in range(len(tie_places)):
        state += _STEP
        swap = _below(state, column + 1)
        tie_places[column] = tie_places[swap]
        tie_places[swap] = column
    is_test[:] = False
    for stratum, quota in enumerate(strata.quotas):
        rows = strata.rows[strata.starts[stratum] : strata.starts[stratum + 1]]
        for last in range(len(rows) - quota, len(rows)):  # Floyd's sampling
            state += _STEP
            row = rows[_below(state, last + 1)]
            is_test[rows[last] if is_test[row] else row] = True


@kernel
def draw_into(
    seed: int, subset: np.uint64, repeat: int, strata: Strata, is_test: NDArray, tie_places: NDArray
) -> None:
    draw(seed, subset, repeat, strata, is_test, tie_places)
