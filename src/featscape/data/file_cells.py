"""Read the cells of a file in any format, chosen by its suffix, and name their columns."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_names, check_row_count
from featscape.data.formats import suffixes
from featscape.data.formats.delimited import read_delimited, read_single_column
from featscape.data.formats.text import read_text
from featscape.data.grids import is_filled
from featscape.data.header_row import find_table, find_transposed_table, name_key
from featscape.data.phrases import option
from featscape.data.transposed import suggesting_transpose

# ARFF is known by its first statement too, since KEEL calls its files .dat.
_ARFF_START = r"(?i)(\s|%.*\n)*+@relation\s"


def read_cells(
    path: Path,
    *,
    known_name: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    skip_rows: Collection[int | str] = (),
    transpose: bool = False,
    max_rows: int | None = None,
    may_be_alone: bool = False,
    keeps_empty_rows: bool = False,
) -> Cells:
    """Return a table's data rows.

    `known_name`, a column's name, helps to find the header. If it `may_be_alone`, the table needs
    no other column. If it `keeps_empty_rows`, a row whose cells are all missing is data too.
    """
    suffix = path.suffix.lower()
    inner_suffix = Path(path.stem).suffix.lower() if suffix in suffixes.PACKED else suffix
    _check_file(path, suffix, inner_suffix)
    if decimal not in (None, ".", ","):
        raise FeatscapeError(f"{option('decimal')} must be '.' or ',', not {decimal!r}.")
    if sheet is not None and suffix not in suffixes.WORKBOOKS + suffixes.R_DATA:
        raise FeatscapeError(f"{option('sheet')} is set, but this is not a workbook.")

    # Cells that the format stores as numbers are spelled like those it stores as text.
    mark = decimal or "."
    is_grid = True  # as opposed to a format that names its columns
    text = None
    if suffix in suffixes.TYPED:
        from featscape.data.formats.typed import read_typed

        cells, is_grid = read_typed(path, encoding, sheet, max_rows), False
    elif suffix in suffixes.WORKBOOKS:
        from featscape.data.formats.workbooks import read_workbook

        cells = read_workbook(path, sheet, mark, fewest_columns=1 if may_be_alone else 2)
    else:
        text = read_text(path, encoding)
        if inner_suffix == ".arff" or re.match(_ARFF_START, text):
            from featscape.data.formats.weka import read_arff

            cells, is_grid = read_arff(text, mark, max_rows), False
        elif may_be_alone and _starts_with_name(text, known_name):
            cells = read_single_column(text)
        else:
            cells = read_delimited(text, separator, max_rows)

    if transpose and not is_grid:
        raise FeatscapeError(f"{option('transpose')} is only for delimited text and workbooks.")
    if transpose:
        cells = find_transposed_table(cells, header, known_name).without_rows(skip_rows)
    elif is_grid:
        grid = cells.without_rows(skip_rows)
        cells = find_table(grid, header, known_name)
        if keeps_empty_rows and len(cells.text):
            _refuse_shifted_columns(cells, grid)
            cells = _with_empty_rows(cells, grid.text, text)
    else:
        cells = cells.without_rows(skip_rows)
    check_row_count(len(cells.text), max_rows)
    advice = ", or set `header` to false (--no-header) if that is data" if is_grid else ""
    with suggesting_transpose(cells.text, from_file=True):
        check_names(cells.text.columns.tolist(), advice)
    return cells


def _refuse_shifted_columns(table: Cells, grid: Cells) -> None:
    """Refuse new rows that have no header, and lost an empty column at one side of their `grid`."""
    if not table.has_header and table.text.shape[1] < grid.text.shape[1]:
        raise FeatscapeError(
            "The file has no header, and its first or last column is empty. That may be a margin "
            "or a column of missing cells, so the others cannot be told by their places. Add a "
            "header, or delete that column if it is none of the table's."
        )


def _with_empty_rows(table: Cells, grid: pd.DataFrame, text: str | None) -> Cells:
    """Put the empty rows of a `grid` back in the `table` that was found in it.

    A blank line of a `text` is no row, unless that has only one column.
    """
    is_empty, first_row = ~is_filled(grid).any(axis=1), table.text.index[0]
    if table.has_header:
        first_row = grid.index[~is_empty & (grid.index < first_row)].max() + 1
    empty = grid.index[is_empty & (grid.index >= first_row)].tolist()
    if empty and text is not None and grid.shape[1] > 1:
        lines = text.split("\n")
        empty = [line for line in empty if lines[line - 1].strip(" ")]
    if not empty:
        return table
    return replace(table, text=table.text.reindex(table.text.index.union(empty), fill_value=""))


def _starts_with_name(text: str, name: str | None) -> bool:
    """Tell whether the first line of a text is this name and no more."""
    first_line = text.lstrip().partition("\n")[0]
    return name is not None and name_key(first_line.strip('" ')) == name_key(name)


def _check_file(path: Path, suffix: str, inner_suffix: str) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise FeatscapeError("It is not a file.")
    if size > limits.MAX_FILE_BYTES:
        raise FeatscapeError(f"It has {size:,} bytes; the limit is {limits.MAX_FILE_BYTES:,}.")
    if size == 0:
        raise FeatscapeError("The file is empty.")
    is_binary = inner_suffix in suffixes.TYPED or inner_suffix in suffixes.WORKBOOKS
    if inner_suffix in suffixes.ARCHIVES or (is_binary and suffix in suffixes.PACKED):
        raise FeatscapeError("It is compressed. Unpack it first.")
