"""Read numbers from text cells, exactly, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from featscape.data.faults import Fault
from featscape.data.phrases import option, quoted

if TYPE_CHECKING:
    from featscape.data.kinds import Raw

MISSING_MARKERS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"]
)

_SIGN = "[-+−]?"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_INFINITY = "(?i:inf|infinity)"
_EITHER_MARK = re.compile(f"{_SIGN}(?:[.,]?[0-9][0-9.,]*{_EXPONENT}|{_INFINITY})")
_FRACTION = {mark: re.compile(f"{_SIGN}[0-9]*[{mark}][0-9]+{_EXPONENT}") for mark in ".,"}
_GROUPED = {mark: re.compile(f"{_SIGN}[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}") for mark in ".,"}
_EVIDENCE_CELLS = 10_000


def looks_numeric(cell: str) -> bool:
    return _EITHER_MARK.fullmatch(cell.strip("'")) is not None


def find_decimal_mark(columns: Iterable["Raw"], separator: str | None) -> str:
    """Tell the decimal mark from the numbers in these columns, or stop if 1,234 is all there is."""
    certain = {".": 0, ",": 0}
    doubtful: dict[str, str] = {}
    for column in columns:
        cells = pa.array(column.cells)
        for mark in certain:
            for cell in cells.filter(pc.match_substring(cells, mark))[:_EVIDENCE_CELLS].to_pylist():
                if _GROUPED[mark].fullmatch(cell):
                    if mark not in doubtful:
                        where = column.first(column.cells == cell)
                        doubtful[mark] = f"{quoted(cell)} in column {column.name!r}, {where}"
                elif _FRACTION[mark].fullmatch(cell):
                    certain[mark] += 1
    if any(certain.values()):
        return max(certain, key=certain.__getitem__)
    # Semicolons come from places where a point groups thousands.
    if doubt := doubtful.get(",") or (doubtful.get(".") if separator == ";" else None):
        raise Fault(
            f"The number {doubt}, could have decimals or thousands. "
            f"Set {option('decimal')} to the decimal mark, '.' or ','."
        )
    return "."


def plain_numbers(cells: pd.Series, mark: str = ".") -> NDArray[np.float64] | None:
    """The quick way, for a column that is typed or has only numbers and empty cells."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return cells.to_numpy(np.float64, na_value=np.nan)
    text = pa.array(cells)
    try:
        return _cast(pc.if_else(pc.equal(text, ""), None, text)) if mark == "." else None
    except pa.ArrowInvalid:
        return None


def parse_numbers(cells: Any, mark: str, *, grouped: bool = False) -> NDArray[np.float64]:
    """NaN for each cell that is no number.

    With `grouped`, thousands may be set apart by the other mark, a space or an apostrophe.
    """
    text = pa.array(cells, pa.large_string())
    if grouped:
        gap = "[{} '\u00a0\u202f]".format("," if mark == "." else ".")
        pattern = f"^{_SIGN}[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+(?:[{mark}][0-9]*)?$"
        joined = pc.replace_substring_regex(text, gap, "")
        text = pc.if_else(pc.match_substring_regex(text, pattern), joined, text)
    digits = f"(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)"
    is_number = pc.match_substring_regex(text, f"^{_SIGN}(?:{digits}{_EXPONENT}|{_INFINITY})$")
    text = pc.replace_substring(pc.if_else(is_number, text, None), mark, ".")
    return _cast(pc.replace_substring(text, "−", "-"))


def _cast(text: Any) -> NDArray[np.float64]:
    return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
