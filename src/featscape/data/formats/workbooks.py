"""Excel and OpenDocument workbooks."""

import warnings
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd
import python_calamine as calamine

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_unpacked_size
from featscape.data.phrases import listed, option

# By its name: whether a sheet is visible, and what gives its rows.
_Sheets = dict[str, tuple[bool, Callable[[], Iterable]]]


def read_workbook(path: Path, sheet: str | int | None, decimal: str) -> Cells:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        try:
            if zipfile.is_zipfile(file):
                check_unpacked_size(
                    sum(part.file_size for part in zipfile.ZipFile(file).infolist())
                )
            file.seek(0)
            is_xlsx = path.suffix.lower() in (".xlsx", ".xlsm")
            sheets = _xlsx_sheets(file) if is_xlsx else _other_sheets(file)
            return _read_first_table(sheets, _candidates(sheets, sheet), decimal)
        except FeatscapeError:
            raise
        except (
            zipfile.BadZipFile,
            calamine.CalamineError,
            KeyError,
            SyntaxError,
            ValueError,
        ) as error:
            raise FeatscapeError(f"It is not a readable workbook: {error}.") from None


def _xlsx_sheets(file: IO[bytes]) -> _Sheets:
    """Unlike calamine, openpyxl tells an error such as #DIV/0! from an empty cell."""
    import openpyxl

    sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs record a wrong size
    return {
        s.title: (s.sheet_state == "visible", partial(s.iter_rows, values_only=True))
        for s in sheets
    }


def _other_sheets(file: IO[bytes]) -> _Sheets:
    book: Any = calamine.CalamineWorkbook.from_filelike(file)

    def rows(name: str) -> list:
        return book.get_sheet_by_name(name).to_python(skip_empty_area=False)

    visible = calamine.SheetVisibleEnum.Visible
    return {s.name: (s.visible == visible, partial(rows, s.name)) for s in book.sheets_metadata}


def _candidates(sheets: _Sheets, wanted: str | int | None) -> list[str]:
    if wanted is None:
        return [name for name, (visible, _) in sheets.items() if visible]
    named = [name for name in sheets if name.casefold() == str(wanted).casefold()]
    numbered = [name for number, name in enumerate(sheets, 1) if str(number) == str(wanted)]
    if not named and not numbered:
        raise FeatscapeError(
            f"It has no sheet {wanted!r}. Set {option('sheet')} to one of: {listed([*sheets])}."
        )
    return named or numbered


def _read_first_table(sheets: _Sheets, names: list[str], decimal: str) -> Cells:
    """Read the first sheet with enough rows to be data, past any cover sheet; else the longest."""
    title, longest, most_rows = "", pd.DataFrame(), 0
    for name in names:
        rows = [[_as_text(value, decimal) for value in row] for row in sheets[name][1]()]
        table_rows = sum(len(row) - row.count("") > 1 for row in rows)
        if table_rows > most_rows:
            title, most_rows = name, table_rows
            longest = pd.DataFrame(rows, range(1, len(rows) + 1), dtype="str").fillna("")
        if most_rows >= limits.MIN_ROWS:
            break
    if not most_rows:
        raise FeatscapeError(
            f"There is no table of two or more columns in {listed(names)}. "
            f"The choices for {option('sheet')} are {listed([*sheets])}."
        )
    cells = Cells(longest)
    if others := [name for name in sheets if name != title]:
        cells.notes.append(
            f"Read the sheet {title!r}; {option('sheet')} picks another: {listed(others)}."
        )
    return cells


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return "" if value is None else str(value).strip()
