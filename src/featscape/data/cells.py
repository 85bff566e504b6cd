"""A table's cells: the form that every format is brought to before it is interpreted."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.phrases import listed, option

# More than may be features, since some will be ignored.
MOST_COLUMNS = limits.MAX_COLUMNS + 1000


def locate_first(rows: ArrayLike, index: pd.Index, unit: str) -> str:
    """Say where the first of the selected rows is in its source, as in "line 7"."""
    return f"{unit} {index[np.argmax(rows)]}"


@dataclass
class Cells:
    """The cells of a table, with what its format says about them.

    Attributes:
        text: Trimmed strings, with "" for an empty cell, indexed by line or row in the file.
            A column that the format itself has typed keeps its numbers, dates or categories.
        unit: What the index counts, such as "line".
        notes: What was skipped or assumed so far.
        has_header: Whether the columns' names come from the file.
        separator: What separated the cells of a text file.
        nominal: The columns that the format declares to hold labels.
        value_labels: For a column of a statistics file, the names of its stored codes.
        ragged: The number of cells in each line that has more or fewer than most lines.
    """

    text: pd.DataFrame
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    separator: str | None = None
    nominal: set[str] = field(default_factory=set)
    value_labels: dict[str, dict[object, str]] = field(default_factory=dict)
    ragged: dict[int, int] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns."""
        return self.text.columns.tolist()

    def first(self, rows: ArrayLike) -> str:
        """Say where the first of the selected rows is."""
        return locate_first(rows, self.text.index, self.unit)

    def without_rows(self, rows: Collection[int | str]) -> "Cells":
        """Return the cells without these lines or rows, which are numbered as in messages."""
        if not rows:
            return self
        for row in rows:
            if row not in self.text.index:
                raise FeatscapeError(f"There is no {self.unit} {row!r} for {option('skip_rows')}.")
        return replace(
            self,
            text=self.text.drop(index=list(rows)),
            notes=[*self.notes, f"Skipped {self.unit} {listed(list(rows))}, as asked."],
            ragged={line: count for line, count in self.ragged.items() if line not in rows},
        )


def check_row_count(rows: int, max_rows: int | None) -> None:
    """Stop if a table has more rows than it may."""
    if max_rows is not None and rows > max_rows:
        raise FeatscapeError(f"It has more than {max_rows:,} rows, the limit. Use a sample of it.")


def check_column_count(columns: int) -> None:
    """Stop if a table has more columns than it may."""
    if columns > MOST_COLUMNS:
        raise FeatscapeError(
            f"It has {columns:,} columns; the limit is {MOST_COLUMNS:,}, of which "
            f"{limits.MAX_COLUMNS:,} may be features."
        )


def check_unpacked_size(size: int) -> None:
    """Stop if a compressed file holds more bytes than any file may."""
    if size > limits.MAX_FILE_BYTES:
        raise FeatscapeError(f"It unpacks to more than {limits.MAX_FILE_BYTES:,} bytes, the limit.")


def check_names(names: list[str], advice: str = "") -> None:
    """Stop if two columns have one name."""
    if len(set(names)) == len(names):
        return
    for name, count in Counter(names).items():
        if count > 1:
            first = names.index(name)
            raise FeatscapeError(
                f"The column name {name!r} is a duplicate: columns {first + 1} and "
                f"{names.index(name, first + 1) + 1} both have it. Rename one{advice}."
            )


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Put the file's name before the message of whatever stops the reading."""
    try:
        yield
    except FeatscapeError as error:
        raise FeatscapeError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise FeatscapeError(f"{path}: There is no such file.") from None
    except OSError as error:
        raise FeatscapeError(f"{path}: It cannot be read: {error.strerror or error}.") from None


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an error that names the format."""
    try:
        yield
    except (FeatscapeError, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        reason = str(error).rstrip(".") or type(error).__name__
        raise FeatscapeError(f"It is not a readable {kind}: {reason}.") from None
