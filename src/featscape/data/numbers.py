"""Read numbers from text cells, exactly, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from featscape.data.faults import Fault
from featscape.data.grids import stacked
from featscape.data.phrases import option, quoted

if TYPE_CHECKING:
    from featscape.data.raw_columns import RawColumn

MISSING_MARKERS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"]
)
# What a spreadsheet shows, and exports, where a formula has failed.
ERROR_CELLS = frozenset(
    ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"]
)
# What comes before the limit in a measurement that was out of range, such as <5.
LIMIT_SIGN = "^(?:[<>]=?|[≤≥]) ?"
# From here on, a float cannot hold every whole number. It holds all of so many digits.
EXACT_LIMIT, EXACT_DIGITS = 2**53, 15

_SIGN = "[-+−]?"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_INFINITY = "(?i:inf|infinity)"
_EITHER_MARK = re.compile(f"{_SIGN}(?:[.,]?[0-9][0-9.,]*{_EXPONENT}|{_INFINITY})")
_FRACTION = {mark: f"^{_SIGN}[0-9]*[{mark}][0-9]+{_EXPONENT}$" for mark in ".,"}
# A number such as 1,234, whose mark may set apart either decimals or thousands.
_AMBIGUOUS = {mark: f"^{_SIGN}[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$" for mark in ".,"}
_EVIDENCE_CELLS = 10_000
_NO_TEXT = pa.scalar(None, pa.large_string())


def looks_numeric(cell: str) -> bool:
    """Tell whether a cell could be a number, with either decimal mark."""
    return _EITHER_MARK.fullmatch(cell.strip("'")) is not None


def find_decimal_mark(columns: Iterable["RawColumn"], separator: str | None) -> str:
    """Tell the decimal mark from the numbers in these columns, or stop if 1,234 is all there is."""
    columns = list(columns)
    if not columns:
        return "."
    cells = stacked(column.cells for column in columns)
    has_mark = {mark: pc.match_substring(cells, mark) for mark in ".,"}
    if separator != ";" and not pc.any(has_mark[","]).as_py():
        return "."
    certain = {".": 0, ",": 0}
    doubtful: dict[str, str] = {}
    for mark in certain:
        with_mark = has_mark[mark].to_numpy().reshape(len(columns), -1)
        is_evidence = with_mark & (with_mark.cumsum(axis=1, dtype=np.int32) <= _EVIDENCE_CELLS)
        numbers = pc.utf8_ltrim(cells.filter(is_evidence.ravel()), "<>=≤≥ ")
        is_ambiguous = pc.match_substring_regex(numbers, _AMBIGUOUS[mark]).to_numpy()
        is_fraction = pc.match_substring_regex(numbers, _FRACTION[mark]).to_numpy()
        certain[mark] = int((is_fraction & ~is_ambiguous).sum())
        if is_ambiguous.any():
            position = np.flatnonzero(is_evidence)[is_ambiguous.argmax()]
            column, cell = columns[position // with_mark.shape[1]], cells[position].as_py()
            where = column.first(column.cells == cell)
            doubtful[mark] = f"{quoted(cell)} in column {column.name!r}, {where}"
    if any(certain.values()):
        return max(certain, key=certain.__getitem__)
    doubt = doubtful.get(",")
    if doubt is None and separator == ";":
        # Semicolons come from places where a point groups thousands.
        doubt = doubtful.get(".")
    if doubt is not None:
        raise Fault(
            f"The number {doubt}, could have decimals or thousands. "
            f"Set {option('decimal')} to the decimal mark, '.' or ','."
        )
    return "."


def plain_numbers(
    cells: pd.Series, mark: str = ".", missing: frozenset[str] = frozenset([""])
) -> NDArray[np.float64] | None:
    """Convert a column at once if it is typed, or has only numbers and `missing` cells."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return cells.to_numpy(np.float64, na_value=np.nan)
    if len(cells) and _is_word(cells.array[0]) and cells.array[0] not in missing:
        return None
    text = stacked([cells])
    text = pc.if_else(pc.is_in(text, options=_lookup_of(missing)), _NO_TEXT, text)
    if mark != ".":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, mark, ".")
    try:
        return _to_floats(text)
    except pa.ArrowInvalid:
        return None


@lru_cache(maxsize=16)
def _lookup_of(words: frozenset[str]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(words, pa.large_string()))


def parse_numbers(
    cells: NDArray | pd.Series | list[str], mark: str, *, grouped: bool = False
) -> NDArray[np.float64]:
    """Return the number that each cell spells with the decimal `mark`, or NaN.

    With `grouped`, thousands may be set apart by the other mark, a space or an apostrophe.
    """
    if not isinstance(cells, pd.Series) and all(map(_is_word, cells)):
        return np.full(len(cells), np.nan)  # which spares a few labels the slower passes below
    text = pa.array(cells, pa.large_string())
    if grouped:
        gap = "[{} '\u00a0\u202f]".format("," if mark == "." else ".")
        pattern = f"^{_SIGN}[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+(?:[{mark}][0-9]*)?$"
        joined = pc.replace_substring_regex(text, gap, "")
        text = pc.if_else(pc.match_substring_regex(text, pattern), joined, text)
    digits = f"(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)"
    is_number = pc.match_substring_regex(text, f"^{_SIGN}(?:{digits}{_EXPONENT}|{_INFINITY})$")
    text = pc.replace_substring(pc.if_else(is_number, text, None), mark, ".")
    return _to_floats(pc.replace_substring(text, "−", "-"))


def _is_word(cell: object) -> bool:
    """Tell whether a cell starts with a letter, as no number does but infinity and NaN."""
    return isinstance(cell, str) and cell[:1].isalpha() and cell[:3].lower() not in ("inf", "nan")


def _to_floats(text: pa.Array) -> NDArray[np.float64]:
    return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
