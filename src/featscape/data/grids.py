"""Work on all the cells of a grid of text at once. pandas would go column by column."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# So few rows are quicker to take one by one.
_FEW_ROWS = 4


def stacked(columns: Iterable[pd.Series]) -> pa.ChunkedArray:
    """Return the cells of columns of text, one column after another, without copying them."""
    arrays = [pa.array(column.array, pa.large_string()) for column in columns]
    chunks = [chunk for array in arrays for chunk in getattr(array, "chunks", [array])]
    return pa.chunked_array(chunks, pa.large_string())


def is_filled(grid: pd.DataFrame) -> NDArray[np.bool_]:
    """Tell which cells of a grid are not empty, as [row, column]."""
    filled = pc.not_equal(stacked(column for _, column in grid.items()), "")
    return filled.to_numpy().reshape(grid.shape[::-1]).T


def rows_of(grid: pd.DataFrame, start: int, stop: int) -> list[list[str]]:
    """Return the rows of a grid from one position to before another."""
    rows = range(len(grid))[start:stop]
    if len(rows) <= _FEW_ROWS:
        return [grid.iloc[row].tolist() for row in rows]
    cells = stacked(column for _, column in grid.iloc[start:stop].items())
    return cells.to_numpy().reshape(-1, len(rows)).T.tolist()
