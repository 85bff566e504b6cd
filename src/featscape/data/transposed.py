"""Recognise a table that has a row for each feature, as expression data often does."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.numbers import looks_numeric, parse_numbers
from featscape.data.phrases import listed, option

# So many rows and columns are looked at, and a table of genes has no fewer rows.
_SAMPLE_SIZE = 200
# A few rows may hold the classes, and a few cells may be missing.
_LEAST_NUMBERS = 0.8


@contextmanager
def suggesting_transpose(grid: pd.DataFrame, from_file: bool) -> Iterator[None]:
    """Put a warning before whatever stops the reading, if the table seems to lie on its side."""
    try:
        yield
    except FeatscapeError as error:
        if not _looks_transposed(grid):
            raise
        remedy = f"set {option('transpose')}" if from_file else "pass the frame's transpose"
        raise FeatscapeError(
            f"The table may be transposed: its {len(grid):,} rows have names "
            f"({listed(grid.iloc[:, 0].tolist(), 3)}), and its other columns are all on one "
            f"scale. If each column is a sample, {remedy}. One row must then hold the target.\n"
            f"If it is the right way round: {error}"
        ) from None


def _looks_transposed(grid: pd.DataFrame) -> bool:
    """Tell whether many rows have a name each, and then numbers that are alike in all columns."""
    rows, columns = grid.shape
    if columns <= limits.MIN_ROWS or rows < max(_SAMPLE_SIZE, columns):
        return False
    sample = grid.iloc[:: rows // _SAMPLE_SIZE, :_SAMPLE_SIZE].astype("str").fillna("").to_numpy()
    names, cells = sample[:, 0], sample[:, 1:]
    if len({name for name in names if not looks_numeric(name)}) < _LEAST_NUMBERS * len(names):
        return False
    numbers = parse_numbers([cell.replace(",", ".") for cell in cells.ravel()], ".")
    numbers = np.where(np.isfinite(numbers), numbers, np.nan).reshape(cells.shape)
    if (np.isfinite(numbers).mean(axis=0) < _LEAST_NUMBERS).any():
        return False
    low, middle, high = np.nanquantile(numbers, [0.1, 0.5, 0.9], axis=0)
    return bool(np.ptp(middle) < np.min(high - low) / 2)
