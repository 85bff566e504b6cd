"""Write CSV files in which users' text stays text when a spreadsheet opens them."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from featscape.core.atomic import replacing

if TYPE_CHECKING:
    import pandas as pd

# This goes between the names of a subset's features.
SEPARATOR = ", "
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MAX_CELL_LENGTH = 2**31 - 1


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a header and rows as a whole CSV file in UTF-8."""
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        write_rows(file, header, rows)


def write_rows(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a header and rows as CSV to a file that is open."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_escape_formula, header))
    writer.writerows(map(_escape_formula, row) for row in rows)


def write_frame(path: Path, table: "pd.DataFrame") -> None:
    """Write a DataFrame as CSV, with missing cells empty and the names in `features` joined."""
    if "features" in table:
        table = table.assign(features=table["features"].map(SEPARATOR.join))
    cells = table.astype(object).where(table.notna(), "")
    write_csv(path, list(table.columns), cells.itertuples(index=False, name=None))


def read_csv(path: Path) -> list[dict[str, str]]:
    """Read the rows that `write_csv` wrote. Escaped text keeps its leading apostrophe."""
    # A cell that names all the columns of a wide table is past the usual limit.
    usual_limit = csv.field_size_limit(_MAX_CELL_LENGTH)
    try:
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))
    finally:
        csv.field_size_limit(usual_limit)


def _escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
