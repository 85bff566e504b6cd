"""Excel and OpenDocument workbooks."""

import datetime
import zipfile
from pathlib import Path

import pandas as pd
import python_calamine as calamine

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_unpacked_size, parsing
from featscape.data.formats.foreign import refuse_text_as_workbook
from featscape.data.formats.merged_cells import fill_merged_cells, merged_ranges_of_ods
from featscape.data.formats.sheets import find_sheet, note_of_other_sheets
from featscape.data.phrases import listed, option

# So much of a file's start shows whether it is text, and of what kind.
_TELLING_BYTES = 2**16


def read_workbook(
    path: Path, sheet: str | int | None, decimal: str, fewest_columns: int = 2
) -> Cells:
    """Read the sheet that is asked for, or else the first visible one that is long enough.

    That passes over a cover sheet. If no sheet is long enough, the longest is read.
    """
    with path.open("rb") as file, parsing("workbook"):
        is_ods = False
        if zipfile.is_zipfile(file):
            archive = zipfile.ZipFile(file)
            check_unpacked_size(sum(part.file_size for part in archive.infolist()))
            is_ods = "content.xml" in archive.namelist()
        else:
            file.seek(0)
            refuse_text_as_workbook(file.read(_TELLING_BYTES))
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets]
        if sheet is None:
            candidates = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        else:
            candidates = [find_sheet(names, sheet)]

        chosen, chosen_rows, merge_notes, most_table_rows = "", [], [], 0
        for name in candidates:
            content = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            values = content.to_python(skip_empty_area=False, preserve_errors=True)
            rows = [[_as_text(value, decimal) for value in row] for row in values]
            merged = merged_ranges_of_ods(archive, name) if is_ods else content.merged_cell_ranges
            notes = fill_merged_cells(rows, merged)
            table_rows = sum(len(row) - row.count("") >= fewest_columns for row in rows)
            if table_rows > most_table_rows:
                chosen, chosen_rows, merge_notes, most_table_rows = name, rows, notes, table_rows
            if most_table_rows >= limits.MIN_ROWS:
                break
    if not most_table_rows:
        raise FeatscapeError(
            f"There is no table of two or more columns in {listed(candidates)}. "
            f"The choices for {option('sheet')} are {listed(names)}."
        )
    grid = pd.DataFrame(chosen_rows, range(1, len(chosen_rows) + 1), dtype="str")
    return Cells(grid, notes=note_of_other_sheets(chosen, names) + merge_notes)


def _as_text(value: object, decimal: str) -> str:
    """Spell a cell as a text file would: dates in ISO form, and errors such as #DIV/0! by name."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, calamine.CellError):
        return value.value
    if isinstance(value, datetime.timedelta):
        return _as_text(value.total_seconds(), decimal)
    return str(value).strip()
