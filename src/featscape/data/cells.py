"""A table's cells: the form that every format is brought to before it is interpreted."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError

# More than may be features, since some will be ignored.
_MOST_COLUMNS = 4 * limits.MAX_SAMPLED_FEATURES


@dataclass
class Cells:
    """Trimmed strings, "" where a cell is empty, indexed by their line or row in the file.

    A column that the format itself has typed keeps its numbers or its categories.
    """

    text: pd.DataFrame
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    separator: str | None = None
    # Columns that the format itself declares to hold labels.
    nominal: set[str] = field(default_factory=set)
    # The number of cells in each line that has more or fewer than most lines.
    ragged: dict[int, int] = field(default_factory=dict)

    def first(self, rows: Any) -> str:
        """Say where the first of the marked rows is, as in "line 7"."""
        return f"{self.unit} {self.text.index[np.argmax(rows)]}"


def check_row_count(rows: int, max_rows: int | None) -> None:
    if max_rows is not None and rows > max_rows:
        raise FeatscapeError(f"It has more than {max_rows:,} rows, the limit. Use a sample of it.")


def check_unpacked_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise FeatscapeError(f"It unpacks to more than {limits.MAX_FILE_BYTES:,} bytes, the limit.")


def check_names(names: list[str], advice: str = "") -> None:
    for name, count in Counter(names).items():
        if count > 1:
            first = names.index(name)
            raise FeatscapeError(
                f"The column name {name!r} is a duplicate: columns {first + 1} and "
                f"{names.index(name, first + 1) + 1} both have it. Rename one{advice}."
            )


def check_column_count(columns: int) -> None:
    if columns > _MOST_COLUMNS:
        raise FeatscapeError(
            f"It has {columns:,} columns; the limit is {_MOST_COLUMNS:,}, of which "
            f"{limits.MAX_SAMPLED_FEATURES:,} may be features. Save fewer of them."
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
