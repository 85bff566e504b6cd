"""Read the cells of a file in any format, chosen by its suffix, and name their columns."""

from collections import Counter
from pathlib import Path

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_row_count
from featscape.data.formats.delimited import read_delimited
from featscape.data.header import find_table
from featscape.data.phrases import option

_EXCEL = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
_ARCHIVES = (".zip", ".gz", ".bz2", ".xz", ".zst", ".7z")
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".feather", ".sav")


def read_cells(
    path: Path,
    *,
    known_name: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    max_rows: int | None = None,
) -> Cells:
    """Return a table's data rows. `known_name`, a column's name, helps to find the header."""
    suffix = path.suffix.lower()
    _check_file(path, suffix)
    if decimal not in (None, ".", ","):
        raise FeatscapeError(f"{option('decimal')} must be '.' or ',', not {decimal!r}.")
    if sheet is not None and suffix not in _EXCEL:
        raise FeatscapeError(f"{option('sheet')} is set, but this is not an Excel workbook.")

    # Cells that the format stores as numbers are spelled like those it stores as text.
    mark = decimal or "."
    if suffix in _PARQUET:
        from featscape.data.formats.parquet import read_parquet

        cells = read_parquet(path, mark, max_rows)
    elif suffix == ".arff":
        from featscape.data.formats.weka import read_arff

        cells = read_arff(path, encoding, mark, max_rows)
    elif suffix in _EXCEL:
        from featscape.data.formats.excel import read_excel

        cells = find_table(read_excel(path, sheet, mark), header, known_name)
    else:
        cells = find_table(read_delimited(path, separator, encoding, max_rows), header, known_name)
    check_row_count(len(cells.text), max_rows)
    _check_names(list(cells.text.columns))
    return cells


def _check_file(path: Path, suffix: str) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise FeatscapeError("It is not a file.")
    if size > limits.MAX_FILE_BYTES:
        raise FeatscapeError(f"It has {size:,} bytes; the limit is {limits.MAX_FILE_BYTES:,}.")
    if size == 0:
        raise FeatscapeError("The file is empty.")
    if suffix in _ARCHIVES:
        raise FeatscapeError("It is compressed. Unpack it first.")
    if suffix in _OTHER_FORMATS:
        raise FeatscapeError(f"{suffix} files are not read. Save it as CSV, xlsx or Parquet.")


def _check_names(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            first = names.index(name)
            raise FeatscapeError(
                f"The column name {name!r} is a duplicate: columns {first + 1} and "
                f"{names.index(name, first + 1) + 1} both have it. Rename one, "
                "or set `header` to false (--no-header) if that row is data."
            )
