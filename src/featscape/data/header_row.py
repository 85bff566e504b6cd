"""Find the table in a sheet or text file: past titles and blank rows, with or without a header."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import MOST_COLUMNS, Cells, check_column_count
from featscape.data.data_rows import SAMPLE_ROWS, holds_numbers
from featscape.data.grids import is_filled, rows_of
from featscape.data.numbers import MISSING_MARKERS, looks_numeric
from featscape.data.phrases import counted, listed, option, quoted
from featscape.data.stacked_headers import join_stacked_header

_MOST_TITLE_ROWS = 100
# A header is judged by this many columns at each end.
_SAMPLE_COLUMNS = 500


def default_name(position: int) -> str:
    """Return the name of a column that has none in the file. Positions count from 1."""
    return f"column_{position}"


def name_key(name: str) -> str:
    """Return a column's name without letter case and the spacing between words, for matching."""
    return re.sub(r"[\s_]+", " ", name).strip(" '").casefold()


def find_table(cells: Cells, header: bool | None, known_name: str | None) -> Cells:
    """Return the data rows under their column names, with a note of everything skipped."""
    cells = _without_blank_rows(cells)
    start = _first_table_row(cells.text, cells.ragged, known_name)
    _check_not_transposed(cells, start, known_name)
    if header is not False:
        grid, start = join_stacked_header(cells.text, start)
        cells = replace(cells, text=grid)
    if header is None:
        header = _is_header(cells.text.iloc[start:], cells.unit, known_name)
    if not header:
        # With no header to mark the start, a sparse row may be data: only a caption is skipped.
        rows_above = rows_of(cells.text, 0, start)
        start = next((i for i, row in enumerate(rows_above) if not _is_caption(row)), start)
    cells = _without_titles(cells, start)

    if header and _header_lacks_first_name(cells):
        grid = cells.text
        names = grid.iloc[:1, :-1].set_axis(grid.columns[1:], axis="columns")
        note = "Skipped the first column: the header has no name for it, so it names rows."
        grid = pd.concat([names, grid.iloc[1:, 1:]])
        cells = replace(cells, text=grid, ragged={}, notes=[*cells.notes, note])
    return _with_names(_without_margins(cells), header)


def find_transposed_table(cells: Cells, header: bool | None, known_name: str | None) -> Cells:
    """Return the table of a file that has a column for each sample and a row for each feature."""
    cells = _without_blank_rows(cells)
    start = _first_table_row(cells.text, cells.ragged, None)
    cells = _without_titles(cells, start)
    first_row = cells.text.iloc[0].tolist()
    samples = [cell for cell in first_row[1:] if cell]
    are_names = len(set(samples)) == len(samples) and not any(map(looks_numeric, samples))
    if are_names or not first_row[0] or _header_lacks_first_name(cells):
        line = cells.text.index[0]
        cells = cells.without_rows([line])
        cells.notes[-1] = f"Skipped {cells.unit} {line}, which names the samples."
    check_column_count(len(cells.text))
    grid = cells.text.set_axis(range(1, cells.text.shape[1] + 1), axis="columns")
    grid = _without_margins(replace(cells, text=grid)).text.T.astype("str")
    cells = replace(cells, text=grid[is_filled(grid).any(axis=1)], unit="column", ragged={})
    if header is None:
        header = _is_header(cells.text, cells.unit, known_name)
    return _with_names(cells, header)


def _without_blank_rows(cells: Cells) -> Cells:
    is_used = pd.Series(is_filled(cells.text).any(axis=1), cells.text.index)
    if not is_used.any():
        raise FeatscapeError("The file is empty.")
    width = cells.text.shape[1]
    is_used[[line for line, count in cells.ragged.items() if count > width]] = True
    if is_used.all():
        return cells
    blank = is_used.index[~is_used]
    note = f"Skipped {counted(len(blank), 'blank ' + cells.unit)}: {listed(blank)}."
    return replace(cells, text=cells.text[is_used], notes=[*cells.notes, note])


def _without_titles(cells: Cells, start: int) -> Cells:
    if start == 0:
        return cells
    notes = list(cells.notes)
    for line, row in zip(cells.text.index, rows_of(cells.text, 0, start), strict=False):
        title = " ".join(cell for cell in row if cell)
        notes.append(f"Skipped {cells.unit} {line}, above the table: {quoted(title)}.")
    return replace(cells, text=cells.text.iloc[start:], notes=notes)


def _without_margins(cells: Cells) -> Cells:
    """Drop the empty columns at both sides, and stop at a line with too few or too many cells."""
    grid, width = cells.text, cells.text.shape[1]
    occupied = np.flatnonzero(is_filled(grid).any(axis=0))
    if len(occupied) == 0:
        raise FeatscapeError("The file has no rows of data.")
    for line, count in cells.ragged.items():
        if line in grid.index and not occupied[-1] < count <= width:
            raise FeatscapeError(
                f"Line {line} has {counted(count, 'cell')}, but most lines have {width}. Fix it, "
                f"leave it out with {option('skip_rows')}, or set {option('separator')} if the "
                "lines are split wrongly."
            )
    return replace(cells, text=grid.iloc[:, occupied[0] : occupied[-1] + 1])


def _with_names(cells: Cells, header: bool) -> Cells:
    """Name the columns by the first row if it is a header, and by their positions otherwise."""
    grid, notes = cells.text, list(cells.notes)
    names = [default_name(position + 1) for position in range(grid.shape[1])]
    if header:
        for position, cell in enumerate(rows_of(grid, 0, 1)[0]):
            unquoted = re.sub("^'(.*)'$", r"\1", cell)
            names[position] = " ".join(unquoted.split()) or names[position]
        grid = grid.iloc[1:]
    else:
        notes.append(f"No header: the columns are named {names[0]} to {names[-1]}.")
    return replace(cells, text=grid.set_axis(names, axis="columns"), notes=notes, has_header=header)


def _header_lacks_first_name(cells: Cells) -> bool:
    """Tell whether rows have names as R writes them: only the header is short, by one cell."""
    grid = cells.text
    ragged = {line: count for line, count in cells.ragged.items() if line >= grid.index[0]}
    is_short = ragged == {grid.index[0]: grid.shape[1] - 1}
    return is_short and grid.iloc[1:, 0].is_unique and (grid.iloc[1:, -1] != "").any()


def _is_caption(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) == 1 and not looks_numeric(filled[0])


def _holds(row: list[str], name: str | None) -> bool:
    """Tell whether any cell of a row is this name."""
    if name is None:
        return False
    key = name_key(name)
    # Searching the whole row for one word is far quicker than making each cell's key.
    return key.split(" ")[0] in "".join(row).casefold() and key in map(name_key, row)


def _check_not_transposed(cells: Cells, start: int, known_name: str | None) -> None:
    """Stop if the name of a column starts a row of repeating labels, as in expression data."""
    if known_name is None or cells.text.shape[1] <= limits.MIN_ROWS:
        return
    grid = cells.text
    if _holds(rows_of(grid, start, start + 1)[0][1:], known_name):
        return
    first_cells = grid.iloc[start : start + MOST_COLUMNS, 0].tolist()
    for position, first_cell in enumerate(first_cells, start):
        if _holds([first_cell], known_name):
            labels = [cell for cell in grid.iloc[position, 1:] if cell]
            if labels and len(set(labels)) <= len(labels) / 2:
                raise FeatscapeError(
                    f"{known_name!r} names {cells.unit} {grid.index[position]}, and not a column. "
                    f"If each column is a sample, set {option('transpose')}."
                )
            return


def _first_table_row(grid: pd.DataFrame, ragged: dict[int, int], known_name: str | None) -> int:
    """Count the rows of titles: those too sparse, or too long, to belong to the table."""
    rows, width = rows_of(grid, 0, _MOST_TITLE_ROWS), grid.shape[1]
    lengths = [ragged.get(line, width) for line in grid.index[:_MOST_TITLE_ROWS]]
    filled = [
        0 if length > width else width - row.count("")
        for length, row in zip(lengths, rows, strict=True)
    ]
    fullest = max(filled)
    wide = [position for position, count in enumerate(filled) if count > max(1, fullest / 2)]
    for position in wide:
        row = rows[position]
        if filled[position] >= fullest - 1 and _holds(row, known_name):
            below = (other for other in rows[position + 1 :] if other != row)
            if not any(_holds(other, known_name) for other in below):
                return position
        if filled[position] == fullest:
            break  # nothing below a full row is a header: that row would be lost
    # A header may lack a name or two, but a short line of details is no header.
    return next((position for position in wide if lengths[position] >= fullest - 1), 0)


def _is_header(grid: pd.DataFrame, unit: str, known_name: str | None) -> bool:
    """Decide whether the first row is names, by how it differs from the rows below."""
    (first,) = rows_of(grid, 0, 1)
    if _holds(first, known_name):
        return True
    if len(grid) == 1:
        return not any(map(looks_numeric, first))
    if len(first) > 2 * _SAMPLE_COLUMNS:
        # The target and the IDs, which tell the most, are at either end.
        grid = grid.iloc[:, [*range(_SAMPLE_COLUMNS), *range(-_SAMPLE_COLUMNS, 0)]]
    judged, *below = rows_of(grid, 0, SAMPLE_ROWS)
    words_over_numbers = numbers_over_numbers = new_labels = known_labels = 0
    for position, cell in enumerate(judged):
        column = [row[position] for row in below if row[position] not in MISSING_MARKERS]
        if cell in MISSING_MARKERS or not column:
            continue
        if holds_numbers(column):
            if looks_numeric(cell):
                numbers_over_numbers += 1
            else:
                words_over_numbers += 1
        elif (grid.iloc[1:, position] == cell).any():
            known_labels += 1
        elif len(set(column)) <= len(column) / 2:
            new_labels += 1

    signs_of_names = words_over_numbers + new_labels
    signs_of_data = numbers_over_numbers + known_labels
    if signs_of_names > signs_of_data and (words_over_numbers or not numbers_over_numbers):
        return True
    column_numbers = [[str(start + i) for i in range(len(first))] for start in (0, 1)]
    if signs_of_data and not signs_of_names and first not in column_numbers:
        return False
    raise FeatscapeError(
        f"{unit.capitalize()} {grid.index[0]} ({listed(first, 6)}) could be column names or data. "
        "Set `header` to true (--header) or false (--no-header)."
    )
