"""A column as its source gives it, with all that is known of how to read it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from featscape.data.cells import locate_first
from featscape.data.numbers import MISSING_MARKERS, parse_numbers, plain_numbers

# Of the usual markers, only these cannot be the name of a class or a group.
UNKNOWN_MARKERS = frozenset(["", "?", "#N/A"])


class Notation(NamedTuple):
    """A notation says how a table's text spells numbers and dates."""

    decimal_mark: str = "."
    has_thousands_marks: bool = False
    date_format: str | None = None


USUAL_NOTATION = Notation()


@dataclass(frozen=True)
class RawColumn:
    """A raw column holds trimmed text, or the numbers, dates or categories that its source typed.

    Attributes:
        name: The column's name.
        cells: The cells, indexed by their line or row in the source.
        unit: What the index counts, such as "line".
        nominal: Whether the user or the format says that the cells are labels.
        usual_markers: The text that marks a missing cell without the user saying so.
        markers: The user's own markers. They also match numbers, dates and typed categories.
        value_labels: The names that a statistics file gives to stored codes.
        notation: How to read numbers and dates from text.
    """

    name: str
    cells: pd.Series
    unit: str = "row"
    nominal: bool = False
    usual_markers: frozenset[str] = MISSING_MARKERS
    markers: frozenset[str] = frozenset()
    value_labels: Mapping[object, str] = field(default_factory=dict)
    notation: Notation = USUAL_NOTATION

    @property
    def is_text(self) -> bool:
        """Whether the cells are text, which may yet spell numbers or dates."""
        return isinstance(self.cells.dtype, pd.StringDtype)

    def first(self, rows: ArrayLike) -> str:
        """Say where the first of the selected rows is."""
        return locate_first(rows, self.cells.index, self.unit)

    def first_cell(self, rows: ArrayLike) -> str:
        """Return the cell in the first of the selected rows, as text."""
        cell = self.cells.iloc[int(np.argmax(rows))]
        return "" if pd.isna(cell) else str(cell)

    def plain_numbers(self) -> NDArray[np.float64] | None:
        """Return the numbers if all the cells are plainly numbers or missing, and else None."""
        missing = self.usual_markers | self.markers
        return plain_numbers(self.cells, self.notation.decimal_mark, missing)

    def is_marker(self, numbers: NDArray) -> NDArray[np.bool_]:
        """Tell which numbers equal one of the user's markers, so that -999 also marks -999.0."""
        if not self.markers:
            return np.zeros(len(numbers), bool)
        marked = _numbers_of(self.markers, self.notation.decimal_mark)
        if self.cells.dtype == np.float32:
            marked = marked.astype(np.float32)
        return np.isin(numbers, marked)

    def missing_flags(self, cells: Iterable[object]) -> list[str]:
        """Return the flags that mark these cells of the column as missing."""
        return [word for cell in cells for word in ("--missing-in", f"{self.name}={cell}")]


@lru_cache(maxsize=16)
def _numbers_of(markers: frozenset[str], decimal_mark: str) -> NDArray[np.float64]:
    """Return the numbers that markers spell. One that was given as a number has a point."""
    return np.concatenate([parse_numbers(sorted(markers), mark) for mark in {".", decimal_mark}])
