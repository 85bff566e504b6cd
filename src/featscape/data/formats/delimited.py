"""Text files whose cells are separated by a character or by runs of whitespace."""

import bz2
import codecs
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import webencodings

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_column_count, check_row_count, check_unpacked_size
from featscape.data.phrases import listed, option, quoted

PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WHITESPACE = " "
# Commas come after tabs and semicolons, beside which they are decimal marks.
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|"}
_SPELLINGS = {**SEPARATORS, "whitespace": WHITESPACE, "space": WHITESPACE, "\\t": "\t"}
_SAMPLE_LINES = 2000
_SAMPLE_CHARS = 2**21
_MOST_RAGGED_LINES = 10_000


def read_text(path: Path, encoding: str | None) -> str:
    """A byte order mark, as in Excel's "Unicode text", overrides `encoding`."""
    advice = f"Set {option('encoding')}: files from Windows are often cp1252."
    try:
        with PACKED.get(path.suffix.lower(), open)(path, "rb") as file:
            check_unpacked_size(len(content := file.read(limits.MAX_FILE_BYTES + 1)))
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise FeatscapeError(f"It cannot be unpacked: {error}.") from None
    try:
        codec = codecs.lookup(encoding or "utf-8")
        unmarked = webencodings.Encoding(codec.name, codec)
        text, _ = webencodings.decode(content, unmarked, errors="strict")
    except LookupError:
        raise FeatscapeError(f"The encoding {encoding!r} is unknown. {advice}") from None
    except UnicodeError as error:
        where = ""
        if isinstance(error, UnicodeDecodeError):
            line = error.object.count(b"\n", 0, error.start) + 1
            where = f" at line {line}"
        raise FeatscapeError(f"It is not {encoding or 'UTF-8'} text{where}. {advice}") from None
    if "\0" in text:
        raise FeatscapeError(
            f"It holds zero bytes, so it is not {encoding or 'UTF-8'} text. {advice}"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_delimited(text: str, separator: str | None, max_rows: int | None) -> Cells:
    text = text.rstrip("\n\x1a") + "\n"
    # An early refusal, with room for titles; the rows are counted exactly once they are parsed.
    check_row_count(text.count("\n") - text.count("\n\n") - _SAMPLE_LINES, max_rows)
    filled = islice(re.finditer(r"(?m)^.*\S.*", text), _SAMPLE_LINES)
    sample = [line[0] for line in takewhile(lambda line: line.start() < _SAMPLE_CHARS, filled)]
    if not sample:
        raise FeatscapeError("The file is empty.")
    separator = _detect_separator(sample) if separator is None else _spell_out(separator)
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


def _spell_out(separator: str) -> str:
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
    scores = {separator: _regularity(lines, separator) for separator in SEPARATORS.values()}
    best = max(scores, key=lambda separator: scores[separator][0])
    count, width = _regularity(lines, WHITESPACE)
    # Spaces also occur in and around cells, so they must explain the file strictly better.
    return WHITESPACE if count > scores[best][0] and width >= scores[best][1] else best


def _parse(text: str, separator: str, width: int) -> Cells:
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

    grid = table.to_pandas()
    records = len(grid) + len(irregular)
    grid.index = np.delete(np.arange(1, records + 1), [number - 1 for number in irregular])
    breaks = np.zeros(records + 1, dtype=np.int64)
    if text.count("\n") != records:
        breaks[grid.index] = sum(grid[name].str.count("\n") for name in names)
        breaks[list(irregular)] = [line.count("\n") for line in irregular.values()]
    lines = np.arange(records + 1) + breaks.cumsum() - breaks
    if text.count("\n") < records + breaks.sum() or _ends_in_open_quote(irregular, records):
        raise FeatscapeError(f"A quote on line {lines[-1]} is never closed.")

    ragged = {}
    if irregular:
        rows = {number: _split(line, separator) for number, line in irregular.items()}
        for number, row in rows.items():
            if len(row) < width or any(cell.strip() for cell in row[width:]):
                ragged[int(lines[number])] = len(row)
        padded = [(row + [""] * width)[:width] for row in rows.values()]
        grid = pd.concat([grid, pd.DataFrame(padded, list(rows), names, dtype="str")]).sort_index()
    grid.index = lines[grid.index]
    grid = pd.DataFrame({name: column.str.strip() for name, column in grid.items()})
    notes = []
    if len(spanning := lines[breaks > 0]):
        # Two stray quotes join the rows between them into one cell.
        notes.append(f"A quoted cell runs over several lines from line {listed(list(spanning))}.")
    return Cells(grid, unit="line", notes=notes, separator=separator, ragged=ragged)


def _ends_in_open_quote(irregular: dict[int, str], last_record: int) -> bool:
    last = irregular.get(last_record, "")
    return "\n" in last and last.count('"') % 2 == 1
