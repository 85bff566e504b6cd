"""Stop at rows that lie among the data but belong to the header."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featscape.data.data_rows import MOST_HEADER_ROWS, SAMPLE_ROWS, holds_numbers
from featscape.data.faults import Fault
from featscape.data.grids import stacked
from featscape.data.numbers import LIMIT_SIGN, looks_numeric
from featscape.data.phrases import listed, option, quoted
from featscape.data.raw_columns import RawColumn

# A word that occurs once is odd only in a column where at most this share of the cells do so.
_RARE_SHARE = 0.05
# A row of data may well have fewer rare labels than this.
_FEWEST_RARE_LABELS = 3


def check_no_extra_headers(
    text_columns: list[RawColumn], target: RawColumn, has_typed_numbers: bool
) -> None:
    """Stop if the header is repeated further down, or goes on into the first rows of data.

    `has_typed_numbers` says whether the first row has a number or a date in another column.
    """
    unit, index = target.unit, target.cells.index
    cells = stacked(column.cells for column in text_columns)
    names = pa.array([column.name for column in text_columns], cells.type)
    name_of_cell = pc.index_in(cells, names).fill_null(-1).to_numpy().reshape(len(names), -1)
    is_own_name = name_of_cell == np.arange(len(names))[:, np.newaxis]
    repeats = is_own_name.sum(axis=0) > len(text_columns) / 2
    if repeats.any():
        raise Fault(
            f"The header is repeated in {target.first(repeats)}. "
            f"Leave it out with {option('skip_rows')}.",
            _skip_flags(list(index[repeats])),
        )
    if target.nominal or has_typed_numbers:
        return
    count = 0
    while count < MOST_HEADER_ROWS and _is_header_row(count, text_columns, target):
        count += 1
    if count:
        rows = list(index[:count])
        words = [quoted(column.cells.iloc[0]) for column in text_columns if column.cells.iloc[0]]
        also = f", and so does {unit} {listed(rows[1:])}" if count > 1 else ""
        raise Fault(
            f"{unit.capitalize()} {rows[0]} ({listed(words, 4)}) looks like more of the header, "
            f"such as questions or units{also}. Leave it out with {option('skip_rows')}, or name "
            f"the target under {option('categorical')} if it is data.",
            _skip_flags(rows),
        )


def _skip_flags(rows: list) -> list[str]:
    return [word for row in rows for word in ("--skip-rows", str(row))]


def _is_header_row(position: int, text_columns: list[RawColumn], target: RawColumn) -> bool:
    """Tell whether a row has many odd words, which are more than a few rare labels."""
    if position >= len(target.cells) - MOST_HEADER_ROWS:
        return False
    filled = [
        column
        for column in text_columns
        if column.cells.iloc[position] not in column.usual_markers | column.markers
    ]
    odd = [column for column in filled if _is_odd_word(position, column)]
    has_odd_class = any(column.name == target.name for column in odd)
    if len(odd) <= len(filled) / 2 and not (has_odd_class and len(odd) > 1):
        return False
    if any(holds_numbers(_filled_sample(column)) for column in odd):
        return True
    # Survey tools write each column's question, or one word such as "Response" in all of them.
    words = [column.cells.iloc[position] for column in odd]
    if any(word.endswith("?") for word in words) or len(set(words)) < len(words):
        return True
    has_number = any(looks_numeric(column.cells.iloc[position]) for column in filled)
    return len(odd) >= _FEWEST_RARE_LABELS and not has_number


def _is_odd_word(position: int, column: RawColumn) -> bool:
    """Tell whether a cell is a word found once, in a column of numbers or of repeating labels."""
    cells = column.cells
    cell = re.sub(LIMIT_SIGN, "", cells.iloc[position])
    if looks_numeric(cell) or cell in cells.iloc[position + 1 : SAMPLE_ROWS].tolist():
        return False
    below = cells.iloc[MOST_HEADER_ROWS:SAMPLE_ROWS].tolist()
    single_words = [
        other for other, count in Counter(below).items() if count == 1 and not looks_numeric(other)
    ]
    is_single = (cells == cells.iloc[position]).sum() == 1
    return is_single and len(single_words) <= _RARE_SHARE * len(below)


def _filled_sample(column: RawColumn) -> list[str]:
    missing = column.usual_markers | column.markers
    return [cell for cell in column.cells.iloc[MOST_HEADER_ROWS:SAMPLE_ROWS] if cell not in missing]
