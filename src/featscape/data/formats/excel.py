"""Excel workbooks."""

import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells
from featscape.data.phrases import listed, option


def read_excel(path: Path, sheet: str | int | None, decimal: str) -> Cells:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if unpacked > limits.MAX_FILE_BYTES:
                raise FeatscapeError(
                    f"It unpacks to more than {limits.MAX_FILE_BYTES:,} bytes, the limit."
                )
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                return _read_first_table(book, _candidates(book, sheet), decimal)
        except FeatscapeError:
            raise
        except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
            raise FeatscapeError(f"It is not a readable Excel workbook: {error}.") from None


def _candidates(book: Any, wanted: str | int | None) -> list[Any]:
    sheets = book.worksheets
    if wanted is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    named = [sheet for sheet in sheets if sheet.title.casefold() == str(wanted).casefold()]
    numbered = [sheet for number, sheet in enumerate(sheets, 1) if str(number) == str(wanted)]
    if not named and not numbered:
        raise FeatscapeError(
            f"It has no sheet {wanted!r}. Set {option('sheet')} to one of: "
            f"{listed(book.sheetnames)}."
        )
    return named or numbered


def _read_first_table(book: Any, sheets: list[Any], decimal: str) -> Cells:
    """Read the first sheet with enough rows to be data, past any cover sheet; else the longest."""
    title, longest, most_rows = "", pd.DataFrame(), 0
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs record a wrong size
        rows = [[_as_text(value, decimal) for value in row] for row in sheet.values]
        table_rows = sum(len(row) - row.count("") > 1 for row in rows)
        if table_rows > most_rows:
            title, most_rows = sheet.title, table_rows
            longest = pd.DataFrame(rows, range(1, len(rows) + 1), dtype="str").fillna("")
        if most_rows >= limits.MIN_ROWS:
            break
    if not most_rows:
        raise FeatscapeError(
            f"There is no table of two or more columns in {listed([s.title for s in sheets])}. "
            f"The choices for {option('sheet')} are {listed(book.sheetnames)}."
        )
    cells = Cells(longest)
    if others := [name for name in book.sheetnames if name != title]:
        cells.notes.append(
            f"Read the sheet {title!r}; {option('sheet')} picks another: {listed(others)}."
        )
    return cells


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else str(value).strip()
