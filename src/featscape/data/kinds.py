"""A column coded as numbers, whatever its kind: numeric, categorical or a date."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.data.column_form import PLAIN_NUMBERS, ColumnForm
from featscape.data.dates import earliest, seconds_since


class Coded(NamedTuple):
    """A coded column holds one number per row.

    Attributes:
        values: The numbers, or the positions in `labels`. A missing cell is NaN.
        labels: The categories in the order of their codes, or None for a column of numbers.
        is_date: Whether the numbers are dates, as seconds since the column's earliest.
        note: What was assumed in coding the column, for the user to read.
        reading: How the cells were read, apart from the labels.
    """

    values: NDArray[np.float64]
    labels: list | None = None
    is_date: bool = False
    note: str = ""
    reading: ColumnForm = PLAIN_NUMBERS

    @property
    def form(self) -> ColumnForm:
        """All that it takes to code new cells in the same way."""
        if self.labels is None:
            return self.reading
        return self.reading._replace(levels=tuple(self.labels))

    def take(self, rows: NDArray) -> "Coded":
        """Return the column with only these rows, and only the labels that they use."""
        return self._replace(values=self.values[rows]).without_unused_labels()

    def without_unused_labels(self) -> "Coded":
        """Return the column with the labels that no row uses removed, and the rest renumbered."""
        if self.labels is None:
            return self
        used = code_labels(self.values)
        labels = [self.labels[code] for code in used.labels or ()]
        return self._replace(values=used.values, labels=labels)


def code_moments(times: pd.Series) -> Coded:
    """Code dates or durations as seconds since the earliest."""
    origin = earliest(times)
    is_date = isinstance(origin, str)
    return Coded(seconds_since(times, origin), is_date=is_date, reading=ColumnForm(origin=origin))


def code_labels(cells: pd.Series | NDArray) -> Coded:
    """Code each cell by its label's position in sorted order, or in a categorical's own order."""
    if isinstance(cells, pd.Series) and isinstance(cells.dtype, pd.CategoricalDtype):
        categorical = cells.array
        # The code of a missing cell is -1, so it is counted first and looked up last.
        counts = np.bincount(
            categorical.codes + np.int64(1), minlength=len(categorical.categories) + 1
        )
        is_used = counts[1:] > 0
        codes = np.append(is_used.cumsum() - 1, -1)[categorical.codes]
        distinct = np.asarray(categorical.categories)[is_used]
    elif isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biu":
        numbers = cells.to_numpy() if isinstance(cells, pd.Series) else cells
        distinct = np.unique(numbers)
        codes = distinct.searchsorted(numbers)
    else:
        codes, distinct = pd.factorize(cells, sort=True)
    labels = distinct.tolist()
    if all(isinstance(label, float) and label.is_integer() for label in labels):
        labels = [int(label) for label in labels]
    return Coded(np.where(codes < 0, np.nan, codes), labels)
