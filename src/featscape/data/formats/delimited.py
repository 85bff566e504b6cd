"""Text files whose cells are separated by a character or by runs of whitespace."""

import csv
import re
from collections import Counter
from itertools import islice, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_column_count, check_row_count
from featscape.data.phrases import listed, option, quoted

WHITESPACE = " "
# Commas come after tabs and semicolons, beside which they are decimal marks.
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|"}
_SPELLINGS = {**SEPARATORS, "whitespace": WHITESPACE, "space": WHITESPACE, "\\t": "\t"}
_FEWEST_SAMPLE_LINES, _SAMPLE_LINES = 10, 2000
_SAMPLE_CHARS = 2**21
_MOST_RAGGED_LINES = 10_000


def read_delimited(text: str, separator: str | None, max_rows: int | None) -> Cells:
    """Split text into a grid of cells, with the separator that is given or detected."""
    text = text.rstrip("\n\x1a") + "\n"  # DOS ended its files with Ctrl-Z
    # An early refusal, with room for titles; the rows are counted exactly once they are parsed.
    check_row_count(text.count("\n") - text.count("\n\n") - _SAMPLE_LINES, max_rows)
    filled = islice(re.finditer(r"(?m)^.*\S.*", text), _SAMPLE_LINES)
    sample = [line[0] for line in islice(filled, _FEWEST_SAMPLE_LINES)]
    sample += [line[0] for line in takewhile(lambda line: line.start() < _SAMPLE_CHARS, filled)]
    if not sample:
        raise FeatscapeError("The file is empty.")
    separator = _detect_separator(sample) if separator is None else _separator_character(separator)
    _, width = _regularity(sample, separator)
    check_column_count(width)
    if width < 2:
        raise FeatscapeError(
            f"Its lines, such as {quoted(sample[-1])}, hold a single column. "
            f"Set {option('separator')} to the character between the cells."
        )
    if separator == WHITESPACE:
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    elif ' "' in text:
        # A quote only opens a cell if no padding comes before it.
        text = re.sub(f'(?<![^{re.escape(separator)}\n]) *("[^"]*(?:""[^"]*)*")', r"\1", text)
    return _parse(text, separator, width)


def read_single_column(text: str) -> Cells:
    """Take each line of a text as one cell, whatever commas or spaces it holds."""
    return _parse(text.rstrip("\n") + "\n", "\t", 1)


def _separator_character(separator: str) -> str:
    separator = _SPELLINGS.get(separator.lower(), separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise FeatscapeError(
            f"{option('separator')} must be one character, 'tab' or 'whitespace', "
            f"not {separator!r}."
        )
    return separator


def _split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        line = " ".join(line.split())
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """Return how many of the lines have the commonest number of cells, and that number."""
    widths = Counter(len(_split(line, separator)) for line in lines)
    count, width = max((count, width) for width, count in widths.items())
    return (count, width) if width > 1 else (0, 1)


def _detect_separator(lines: list[str]) -> str:
    """Return the separator that splits the most lines into the same number of cells."""
    scores = {separator: _regularity(lines, separator) for separator in SEPARATORS.values()}
    best = max(scores, key=lambda separator: scores[separator][0])
    count, width = _regularity(lines, WHITESPACE)
    # Spaces also occur in and around cells, so they must explain the file strictly better.
    return WHITESPACE if count > scores[best][0] and width >= scores[best][1] else best


def _parse(text: str, separator: str, width: int) -> Cells:
    """Return `width` cells for each record, indexed by the line on which the record starts."""
    table, irregular = _read_records(text, separator, width)
    records = len(table) + len(irregular)
    grid = pa.table(
        list(map(pc.utf8_trim_whitespace, table.columns)), table.column_names
    ).to_pandas()
    grid.index = np.delete(np.arange(1, records + 1), [number - 1 for number in irregular])

    # A record has line breaks of its own where a quoted cell runs over several lines.
    breaks = np.zeros(records + 1, dtype=np.int64)
    if text.count("\n") != records:
        breaks[grid.index] = sum(
            pc.count_substring(cells, "\n").to_numpy() for cells in table.columns
        )
        breaks[list(irregular)] = [record.count("\n") for record in irregular.values()]
    first_lines = np.arange(records + 1) + breaks.cumsum() - breaks
    last_record = irregular.get(records, "")
    ends_in_open_quote = "\n" in last_record and last_record.count('"') % 2 == 1
    if ends_in_open_quote or text.count("\n") < records + breaks.sum():
        raise FeatscapeError(f"A quote on line {first_lines[-1]} is never closed.")

    ragged = {}
    if irregular:
        rows = {number: _split(record, separator) for number, record in irregular.items()}
        for number, row in rows.items():
            if len(row) < width or any(cell.strip() for cell in row[width:]):
                ragged[int(first_lines[number])] = len(row)
        padded = [[cell.strip() for cell in (row + [""] * width)[:width]] for row in rows.values()]
        padded_grid = pd.DataFrame(padded, list(rows), grid.columns, dtype="str")
        grid = pd.concat([grid, padded_grid]).sort_index()
    grid.index = first_lines[grid.index]
    notes = []
    if breaks.any():
        # Two stray quotes join the rows between them into one cell.
        lines = listed(list(first_lines[breaks > 0]))
        notes.append(f"A quoted cell runs over several lines from line {lines}.")
    return Cells(grid, unit="line", notes=notes, separator=separator, ragged=ragged)


def _read_records(text: str, separator: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """Return the records of `width` cells, and the text of the others by their number from 1."""
    irregular: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        irregular[row.number] = row.text
        return "skip" if len(irregular) <= _MOST_RAGGED_LINES else "error"

    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            # Arrow numbers the irregular rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        raise FeatscapeError(
            f"Its lines do not form a table ({error}). "
            f"Look for an unclosed quote, or set {option('separator')}."
        ) from None
    return table, irregular
