"""Join a header of several rows, in which one heading spans the columns that the next row names.

Age   Blood           Outcome
      Iron  Albumin
"""

from collections import Counter

import pandas as pd

from featscape.data.data_rows import MOST_HEADER_ROWS, SAMPLE_ROWS, could_be_data
from featscape.data.grids import rows_of


def join_stacked_header(grid: pd.DataFrame, start: int) -> tuple[pd.DataFrame, int]:
    """Return the grid with all names in the header's last row, and that row's position.

    `start` is the position of the first row that is full enough to belong to the table. The upper
    row of a header may be just above it.
    """
    rows = rows_of(grid, 0, start + MOST_HEADER_ROWS)
    end = start + SAMPLE_ROWS
    names, last = rows[start], start
    if start > 0:
        names = _joined(rows[start - 1], names, grid, slice(start + 1, end)) or names
    while last + 1 < len(rows):
        joined = _joined(names, rows[last + 1], grid, slice(last + 2, end))
        # A row of data is as likely to follow a header with unnamed columns, unless some heading
        # has nothing of its own below it.
        stands_alone = any(
            upper and lower in ("", upper)
            for upper, lower in zip(names, rows[last + 1], strict=True)
        )
        if joined is None or not stands_alone:
            break
        names, last = joined, last + 1
    if names != rows[last]:
        grid = grid.copy()
        grid.iloc[last] = names
    return grid, last


def _joined(
    upper: list[str], lower: list[str], grid: pd.DataFrame, below: slice
) -> list[str] | None:
    """Return the names that two rows of a header give, or None if they are no such rows.

    A name is the lower cell, or else the upper. Names that repeat get their heading in front.
    """
    width = len(upper)
    first_heading = next((i for i in range(width) if upper[i]), width)
    is_continued = [not upper[i] and bool(lower[i]) and i > first_heading for i in range(width)]
    if not any(is_continued) or width - upper.count("") < 2:
        return None
    headings, heading = [], ""
    for i, (top, cell) in enumerate(zip(upper, lower, strict=True)):
        heading = top or heading
        headings.append(heading)
        if cell in ("", top):
            continue
        starts_a_span = i + 1 < width and is_continued[i + 1]
        is_data = could_be_data(cell, grid.iloc[below, i].tolist())
        if is_data or (top and not starts_a_span):
            return None
    names = [cell or top for top, cell in zip(upper, lower, strict=True)]
    uses = Counter(names)
    return [
        f"{heading} {name}".strip() if name and uses[name] > 1 and name != heading else name
        for heading, name in zip(headings, names, strict=True)
    ]
