"""Count how often values recur in each column of a table, many columns at a time."""

import numpy as np
from numpy.typing import NDArray

# So many cells are sorted at once, which bounds the memory.
_BATCH_CELLS = 2**20


def count_repeats(cells: NDArray, columns: NDArray[np.int64]) -> NDArray[np.int64]:
    """Count the cells of each of some columns that repeat an earlier one. NaN repeats nothing."""
    repeats = np.empty(len(columns), np.int64)
    step = max(1, _BATCH_CELLS // len(cells))
    for start in range(0, len(columns), step):
        ordered = np.sort(cells.T[columns[start : start + step]])
        repeats[start : start + step] = (ordered[:, 1:] == ordered[:, :-1]).sum(axis=1)
    return repeats
